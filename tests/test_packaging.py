"""What a reader gets who installs the package, or cites it."""

import shutil
import subprocess
import sys
import tomllib
import zipfile

import pytest
import yaml

import soesn
from builder import ROOT, STORED

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The wheel, unpacked as pip would unpack it."""
    source, target = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("installed")
    for name in ["soesn", "book/results"]:
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ["pyproject.toml", "README.md", "LICENSE"]:
        shutil.copy(ROOT / name, source)
    build = "from setuptools.build_meta import build_wheel; build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True)
    with zipfile.ZipFile(next(source.glob("dist/*.whl"))) as wheel:
        wheel.extractall(target)
    return target


def names(folder, *patterns):
    return {path.relative_to(folder) for pattern in patterns for path in folder.rglob(pattern)}


def test_the_wheel_holds_every_module_and_stored_table(installed):
    code, tables = ["*.py", "*.toml", "py.typed"], ["*.csv", "*.json", "*.npz"]
    assert names(installed / "soesn", *code) == names(ROOT / "soesn", *code)
    assert names(installed / "soesn/stored", *tables) == names(STORED, *tables)
    assert list(installed.glob("*.dist-info/licenses/LICENSE"))


def test_an_installed_package_reads_its_own_stored_tables(installed, monkeypatch):
    monkeypatch.delenv("SOESN_STORED")
    script = (
        "from soesn.results import read, tables; print(tables.stored_folder(), read('baseline'))"
    )
    output = subprocess.check_output([sys.executable, "-c", script], cwd=installed, text=True)
    assert output.startswith(str(installed / "soesn/stored"))
    assert "msr_action3d" in output


def test_conda_is_asked_for_the_same_versions_as_pip():
    renamed = {"matplotlib": "matplotlib-base", "seaborn": "seaborn-base", "torch": "pytorch-cpu"}
    bounds = dict(dependency.split(">=") for dependency in PROJECT["dependencies"])
    wanted = {f"{renamed.get(name, name)}>={version}" for name, version in bounds.items()}
    listed = yaml.safe_load((ROOT / "environment.yml").read_bytes())["dependencies"]
    assert wanted - set(map(str, listed)) == set()


def test_the_version_and_licence_agree_everywhere():
    citation = yaml.safe_load((ROOT / "CITATION.cff").read_bytes())
    assert (citation["version"], citation["license"]) == (soesn.__version__, PROJECT["license"])
    assert f"\n## {soesn.__version__}\n" in (ROOT / "CHANGELOG.md").read_text("utf-8")
