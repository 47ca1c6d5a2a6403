"""The package's folders and imports are as the contributing page describes them."""

import ast
import re
import subprocess
import sys
from graphlib import TopologicalSorter

import numpy as np

import soesn
from builder import ROOT

PACKAGE = ROOT / "soesn"
MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts): path
    for path in PACKAGE.rglob("[!_]*.py")
}


def imported(path):
    """The package's modules that a file imports, inside a function or for its types too."""
    names = set()
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom):
            names |= {node.module, *(f"{node.module}.{alias.name}" for alias in node.names)}
    return names & MODULES.keys()


def test_the_layout_page_names_every_folder_and_top_module():
    page = (ROOT / "book/contributing.md").read_text("utf-8")
    table = page.partition("| In `soesn/` |")[2].partition("\n\n")[0]
    first_cells = "".join(line.split("|")[1] for line in table.splitlines()[1:])
    folders = {path.parent.relative_to(PACKAGE).as_posix() for path in MODULES.values()}
    tree = {f"{folder}/" for folder in folders - {"."}}
    tree |= {path.stem for path in PACKAGE.glob("[!_]*.py")}
    assert set(re.findall("`(.+?)`", first_cells)) == tree


def test_imports_form_no_circle():
    graph = {name: imported(path) for name, path in MODULES.items()}
    order = list(TopologicalSorter(graph).static_order())
    assert order.index("soesn.models.storage") < order.index("soesn.models.base")


def test_every_public_name_and_the_covariance_module_import_from_the_package():
    from soesn import covariance

    assert covariance.log_covariances([np.ones((2, 3))], [np.arange(3)]).shape == (1, 6)
    names = [getattr(soesn, name).__name__.removeprefix("soesn.") for name in soesn.__all__]
    assert names == soesn.__all__


def test_the_data_and_the_dynamics_import_no_torch():
    names = "SORN, EchoStateEncoder, RecurrenceTuner, ViewEncoder, datasets, preprocessing, rqa"
    code = f"import sys; from soesn import {names}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "soesn.reservoir" in loaded
    assert "torch" not in loaded
