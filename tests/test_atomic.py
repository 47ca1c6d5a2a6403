import pytest

from soesn._utils.atomic import replacing


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "model"
    path.write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as file:
        file.write(b"new")
        raise KeyboardInterrupt
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


def test_two_writers_do_not_mix(tmp_path):
    with replacing(tmp_path / "model") as outer, replacing(tmp_path / "model") as inner:
        outer.write(b"last")
        inner.write(b"the first")
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"last"]
