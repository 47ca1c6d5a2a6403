"""The first command of a new reader, before anything is installed."""

import ast
import sys
from types import SimpleNamespace

import pytest

from builder import ROOT, BuildError, environment


@pytest.fixture
def pip(tmp_path, monkeypatch):
    """A Linux machine without soesn or `.venv`, whose pip only records its calls."""
    pip = SimpleNamespace(calls=[], returncode=0)
    monkeypatch.setattr(environment, "VENV", tmp_path / "venv")
    monkeypatch.setattr(environment.metadata, "distributions", lambda name: [])
    monkeypatch.setattr(environment.venv, "create", lambda path, **_: path.mkdir(exist_ok=True))
    monkeypatch.setattr(environment.subprocess, "run", lambda c, **_: pip.calls.append(c) or pip)
    pretend(monkeypatch)
    monkeypatch.delenv("PIP_EXTRA_INDEX_URL", raising=False)
    return pip


def pretend(monkeypatch, version=(3, 11), platform="linux"):
    system = SimpleNamespace(version_info=version, platform=platform)
    system.prefix, system.stdout = sys.prefix, sys.stdout
    monkeypatch.setattr(environment, "sys", system)


@pytest.mark.parametrize("version", [(3, 9), (3, 10), (3, 15)])
def test_a_python_without_the_pinned_versions_is_refused_at_once(pip, monkeypatch, version):
    pretend(monkeypatch, version)
    with pytest.raises(BuildError, match=rf"3\.11 to 3\.14, and this is 3\.{version[1]}\."):
        environment.interpreter(["book"])
    assert not environment.VENV.exists()
    assert pip.calls == []


@pytest.mark.parametrize("name", ["build.py", "builder/__init__.py", "builder/environment.py"])
def test_the_python_of_macos_can_read_as_far_as_that_refusal(name):
    ast.parse((ROOT / "book" / name).read_bytes(), feature_version=(3, 9))


@pytest.mark.parametrize(
    ("platform", "index", "offered"),
    [("linux", "", True), ("linux", environment.CPU_INDEX, False), ("darwin", "", False)],
)
def test_the_cpu_build_is_offered_before_cuda_is_fetched(
    pip, monkeypatch, capsys, platform, index, offered
):
    pretend(monkeypatch, (3, 14), platform)
    monkeypatch.setenv("PIP_EXTRA_INDEX_URL", index)
    environment.interpreter(["book"])
    assert (environment.CPU_INDEX in capsys.readouterr().out) == offered


def test_a_failed_install_is_explained_and_tried_again_but_a_good_one_is_not(pip):
    pip.returncode = 1
    with pytest.raises(BuildError, match="C compiler"):
        environment.interpreter(["book", "peers"])
    pip.returncode = 0
    environment.interpreter(["book", "peers"])
    environment.interpreter(["book"])
    assert len(pip.calls) == 2
