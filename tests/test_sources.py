"""Finding, downloading and verifying a named dataset, against a server on this machine."""

import hashlib
import shutil
import socket
import threading
import time
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import numpy as np
import pytest

from builder import assets
from soesn import datasets
from soesn.datasets.dataset import content_hash
from soesn.datasets.public import catalogue, download

NAME = "msr_action3d"
FILES = [f"a01_s0{subject}_e01_skeleton3D.txt" for subject in (1, 2, 3)]


@pytest.fixture
def requests():
    return []


@pytest.fixture
def faults():
    """For a file's name, what the server does with its next requests in place of answering."""
    return {}


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The seconds that urllib3 would have slept."""
    seconds = []
    clock = SimpleNamespace(sleep=seconds.append, time=time.time)
    monkeypatch.setattr("urllib3.util.retry.time", clock)
    return seconds


def refuse(status, retry_after=None):
    def fault(handler):
        handler.send_response(status)
        if retry_after:
            handler.send_header("Retry-After", retry_after)
        handler.send_header("Content-Length", "0")
        handler.end_headers()

    return fault


def hang_up(handler):
    handler.close_connection = True


def cut_the_body(handler):
    with handler.send_head() as file:
        handler.wfile.write(file.read(100))
    hang_up(handler)


def stay_silent(handler):
    handler.rfile.read(1)  # Until the client leaves.
    hang_up(handler)


@pytest.fixture(autouse=True)
def mirror(tmp_path, monkeypatch, requests, faults):
    """A dataset of three recordings in place of MSR, served from the returned folder."""
    folder = tmp_path / "mirror"
    folder.mkdir()
    for seed, name in enumerate(FILES):
        np.savetxt(folder / name, np.random.default_rng(seed).uniform(size=(40, 4)), fmt="%.4f")

    class Handler(SimpleHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_GET(self):
            requests.append(self.path)
            if pending := faults.get(self.path[1:]):
                pending.pop(0)(self)
            else:
                super().do_GET()

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder))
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
    assert len(requests) == 3  # A file that is not there is asked for once.
    assert not datasets.available(NAME)
    (mirror / "away").rename(mirror / FILES[2])
    requests.clear()
    assert len(datasets.load(NAME)) == 3
    assert requests == [f"/{FILES[2]}"]


@pytest.mark.parametrize(
    ("fault", "expected_waits"),
    [
        (refuse(429, retry_after="7"), [7, 7, 7]),
        (refuse(429), [2, 4]),
        (refuse(500), [2, 4]),
        (hang_up, [2, 4]),
        (cut_the_body, [2, 4]),
    ],
)
def test_a_passing_fault_is_waited_out(online, requests, faults, waits, fault, expected_waits):
    faults[FILES[1]] = [fault] * 3
    assert len(datasets.load(NAME)) == 3
    assert waits == expected_waits
    assert [requests.count(f"/{name}") for name in FILES] == [1, 4, 1]


def test_a_wait_is_announced(online, faults, capsys):
    faults[FILES[0]] = [refuse(429, retry_after="60")]
    datasets.load(NAME)
    assert "Trying again in 60 s, after HTTP 429" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("fault", "cause", "n_tries"),
    [
        (refuse(429, retry_after="1"), "gave HTTP 429 Too Many Requests", 7),
        (refuse(429, retry_after="3600"), "gave HTTP 429, with a request to wait for 3,600 s", 1),
        (refuse(500), "gave HTTP 500 Internal Server Error", 7),
        (refuse(403), "gave HTTP 403 Forbidden", 1),
        (hang_up, "was cut before the file had arrived", 7),
        (cut_the_body, "was cut before the file had arrived", 7),
    ],
)
def test_a_lasting_fault_is_named_and_costs_no_finished_file(
    online, requests, faults, fault, cause, n_tries
):
    faults[FILES[1]] = [fault] * 100
    with pytest.raises(datasets.DataNotFoundError, match=f"{FILES[1]} {cause}.* 1 of 3 files"):
        datasets.load(NAME)
    assert not datasets.available(NAME)
    faults.clear()
    assert len(datasets.load(NAME)) == 3
    assert [requests.count(f"/{name}") for name in FILES] == [1, n_tries + 1, 1]


def test_a_silent_server_is_given_up(online, faults, monkeypatch):
    monkeypatch.setattr(download, "TIMEOUT_SECONDS", (10, 0.05))
    faults[FILES[0]] = [stay_silent] * 100
    with pytest.raises(datasets.DataNotFoundError, match="no answer within 0.05 s"):
        datasets.load(NAME)


@pytest.fixture
def dead_address():
    """A port that this test holds, and on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


def catalogue_of(monkeypatch, **changes):
    """Make the build want only these variations of the mirror's dataset."""
    original = catalogue.SOURCES[NAME]
    sources = {name: replace(original, name=name, title=name, **changes[name]) for name in changes}
    monkeypatch.setattr(assets, "SOURCES", sources)
    for name, source in sources.items():
        monkeypatch.setitem(catalogue.SOURCES, name, source)


def test_a_build_names_one_failure_and_fetches_the_rest(online, faults, monkeypatch, capsys):
    catalogue_of(monkeypatch, throttled={"file_names": lambda: ["busy.txt"]}, sound={})
    faults["busy.txt"] = [refuse(429)] * 100
    assert assets.present_datasets(download=True) == ["sound"]
    (line,) = capsys.readouterr().out.splitlines()
    assert line.startswith("throttled was not found")
    assert "busy.txt gave HTTP 429" in line


def test_a_build_waits_once_for_a_host_that_is_down(
    online, dead_address, waits, monkeypatch, capsys
):
    down = {"base_url": f"http://{dead_address}/"}
    catalogue_of(monkeypatch, first=down, second=down, elsewhere={})
    assert assets.present_datasets(download=True) == ["elsewhere"]
    (line,) = capsys.readouterr().out.splitlines()
    assert line.startswith(f"{dead_address} could not be reached")
    assert waits == [2]


def test_a_build_goes_on_without_a_cache_to_write_to(online, tmp_path, monkeypatch, capsys):
    catalogue_of(monkeypatch, sound={})
    (tmp_path / "cache").write_text("a file, where a folder should be")
    assert assets.present_datasets(download=True) == []
    assert "sound could not be written to the cache" in capsys.readouterr().out


def test_an_offline_build_asks_for_nothing(requests, monkeypatch, capsys):
    catalogue_of(monkeypatch, sound={})
    assert assets.present_datasets(download=True) == []
    assert (requests, capsys.readouterr().out) == ([], "")


def test_mathjax_names_both_failures_and_outlasts_a_passing_one(
    online, mirror, faults, monkeypatch, capsys
):
    script = (mirror / FILES[0]).read_bytes()
    monkeypatch.setenv("PATH", "")  # No npm.
    monkeypatch.setattr(assets, "MATHJAX_CDN", catalogue.SOURCES[NAME].base_url + FILES[0])
    monkeypatch.setattr(assets, "MATHJAX_SHA256", hashlib.sha256(script).hexdigest())
    faults[FILES[0]] = [refuse(403), refuse(429)]
    assert assets.mathjax() is None
    message = capsys.readouterr().out
    assert "Through npm" in message
    assert "HTTP 403" in message
    assert assets.mathjax().read_bytes() == script


def test_a_download_with_the_wrong_hash_is_discarded(online, mirror):
    right = (mirror / FILES[1]).read_bytes()
    (mirror / FILES[1]).write_bytes(right + b"\n")
    with pytest.raises(datasets.DataNotFoundError, match="expected checksum"):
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
