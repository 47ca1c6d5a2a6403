import subprocess
import sys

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


def test_a_save_clears_what_a_killed_one_left_and_spares_one_in_progress(tmp_path):
    path = tmp_path / "model [1]"
    script = (
        "import pathlib, sys\n"
        "from soesn._utils.atomic import replacing\n"
        "with replacing(pathlib.Path(sys.argv[1])) as file:\n"
        "    print(flush=True)\n"
        "    file.write(sys.stdin.buffer.read())\n"
    )
    command = [sys.executable, "-c", script, path]
    with (
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as killed,
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as slow,
    ):
        killed.stdout.readline()
        slow.stdout.readline()
        killed.kill()
        killed.wait()
        assert len(list(tmp_path.glob("*.partial"))) == 2
        with replacing(path) as file:
            file.write(b"quick")
        assert len(list(tmp_path.glob("*.partial"))) == 1
        slow.communicate(b"slow")
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"slow"]
