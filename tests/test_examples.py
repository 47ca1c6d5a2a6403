"""Each block of Python in the prose runs alone, as when a reader pastes it."""

import re
import runpy

import pytest

from builder import ROOT, contents
from soesn.datasets import DataNotFoundError


def blocks():
    """Each distinct block, with a name for it."""
    found = {}
    for path in [ROOT / "README.md", *(page.source for page in contents.pages())]:
        text = path.read_text("utf-8")
        prose = re.sub(r"(?m)^# ?", "", text) if path.suffix == ".py" else text
        for number, code in enumerate(re.findall(r"(?ms)^```python\n(.*?)^```", prose), start=1):
            if "STUDY_DATABASE" not in code:  # test_cluster.py gives those a server.
                found.setdefault(code, f"{path.stem}-{number}")
    return found


@pytest.mark.parametrize("code", blocks(), ids=blocks().get)
def test_a_block_runs_alone(code, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "example.py").write_text(code, "utf-8")
    try:
        runpy.run_path(str(tmp_path / "example.py"), run_name="__main__")
    except DataNotFoundError:
        pytest.skip("needs a public dataset")
