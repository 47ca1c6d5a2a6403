"""Finding, downloading and verifying a named dataset, against a server on this machine."""

import hashlib
import shutil
import threading
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest

from soesn import datasets
from soesn.datasets.dataset import content_hash
from soesn.datasets.public import catalogue

NAME = "msr_action3d"
FILES = [f"a01_s0{subject}_e01_skeleton3D.txt" for subject in (1, 2, 3)]


@pytest.fixture
def requests():
    return []


@pytest.fixture(autouse=True)
def mirror(tmp_path, monkeypatch, requests):
    """A dataset of three recordings in place of MSR, served from the returned folder."""
    folder = tmp_path / "mirror"
    folder.mkdir()
    for seed, name in enumerate(FILES):
        np.savetxt(folder / name, np.random.default_rng(seed).uniform(size=(40, 4)), fmt="%.4f")

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            requests.append(self.path)

    server = HTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    hashes = "".join(hashlib.sha256((folder / name).read_bytes()).hexdigest() for name in FILES)
    source = replace(
        catalogue.SOURCES[NAME],
        n_recordings=len(FILES),
        fingerprint=content_hash(datasets.read_msr_action3d(folder)),
        base_url=f"http://127.0.0.1:{server.server_port}/",
        file_names=lambda: FILES,
        download_hash=hashlib.sha256(hashes.encode()).hexdigest(),
    )
    monkeypatch.setitem(catalogue.SOURCES, NAME, source)
    monkeypatch.setenv("SOESN_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("SOESN_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield folder
    server.shutdown()
    server.server_close()


@pytest.fixture
def online(monkeypatch):
    monkeypatch.setenv("SOESN_OFFLINE", "0")


@pytest.fixture
def copy(mirror, tmp_path):
    return shutil.copytree(mirror, tmp_path / "data" / NAME)


def test_offline_says_where_to_get_and_put_the_files(tmp_path, requests):
    assert not datasets.available(NAME)
    assert datasets.n_folds("florence3d") == 10
    assert len(datasets.fingerprint("florence3d")) == 64
    with pytest.raises(datasets.DataNotFoundError) as error:
        datasets.load(NAME)
    for hint in ("SOESN_OFFLINE", "sites.google.com", str(tmp_path / "data"), "skeleton3D.txt"):
        assert hint in str(error.value)
    assert requests == []


def test_a_download_is_made_once(online, requests, mirror):
    np.testing.assert_array_equal(datasets.load(NAME).X, datasets.read_msr_action3d(mirror).X)
    assert datasets.available(NAME)
    datasets.load(NAME)
    assert requests == [f"/{name}" for name in FILES]


def test_an_interrupted_download_is_no_copy_and_resumes(online, requests, mirror):
    (mirror / FILES[2]).rename(mirror / "away")
    with pytest.raises(datasets.DataNotFoundError, match="download failed.*404"):
        datasets.load(NAME)
    assert not datasets.available(NAME)
    (mirror / "away").rename(mirror / FILES[2])
    requests.clear()
    assert len(datasets.load(NAME)) == 3
    assert requests == [f"/{FILES[2]}"]


def test_a_download_with_the_wrong_hash_is_discarded(online, mirror):
    right = (mirror / FILES[1]).read_bytes()
    (mirror / FILES[1]).write_bytes(right + b"\n")
    with pytest.raises(datasets.DataNotFoundError, match="pinned hash"):
        datasets.load(NAME)
    assert not datasets.available(NAME)
    (mirror / FILES[1]).write_bytes(right)
    assert len(datasets.load(NAME)) == 3


def test_the_same_numbers_pass_in_any_spelling_and_packing(online, requests, copy):
    for name in FILES:
        np.savetxt(copy / name, np.loadtxt(copy / name), fmt="%.7e", newline="\r\n")
    shutil.make_archive(copy, "zip", copy)
    shutil.rmtree(copy)
    assert content_hash(datasets.load(NAME)) == datasets.fingerprint(NAME)
    assert requests == []


def drop_a_frame(path):
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:20]))


def change_a_digit(path):
    table = np.loadtxt(path)
    table[7, 1] += 0.0001
    np.savetxt(path, table, fmt="%.4f")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (drop_a_frame, "truncated or altered"),
        (change_a_digit, "truncated or altered"),
        (lambda path: path.rename(path.with_name("a02" + path.name[3:])), "truncated or altered"),
        (lambda path: path.unlink(), "holds 2 recordings, but MSR-Action3D has 3"),
    ],
)
def test_another_copy_is_refused_and_not_replaced(online, requests, copy, damage, message):
    damage(copy / FILES[2])
    with pytest.raises(ValueError, match=message):
        datasets.load(NAME)
    assert requests == []


def test_a_mistyped_name_lists_the_real_ones():
    with pytest.raises(FileNotFoundError, match="florence: .*'florence3d'"):
        datasets.load("florence")
