"""Every parameter of every notebook must be able to change its run."""

import ast

import jupytext
import pytest
from papermill.translators import PythonTranslator

from builder import contents, execution, parameters

NOTEBOOKS = [page for page in contents.pages() if page.is_notebook and page.source.exists()]


def reads(node, hidden=frozenset()):
    """The names that code reads from outside, other than to print them in a string."""
    if isinstance(node, ast.FormattedValue) and isinstance(node.value, ast.Name):
        return set()
    if isinstance(node, ast.Name):
        return {node.id} - hidden if isinstance(node.ctx, ast.Load) else set()
    found = set()
    if isinstance(node, ast.FunctionDef | ast.Lambda):
        found = reads(node.args, hidden)
        hidden = hidden | arguments(node)
    return found.union(*(reads(child, hidden) for child in ast.iter_child_nodes(node)))


def arguments(function):
    return {node.arg for node in ast.walk(function.args) if isinstance(node, ast.arg)}


def assignments(node):
    """Each name that is assigned, with its value. `a, b = 1, 2` counts as two."""
    for statement in ast.walk(node):
        for target in statement.targets if isinstance(statement, ast.Assign) else []:
            pairs = [(target, statement.value)]
            if isinstance(target, ast.Tuple) and isinstance(statement.value, ast.Tuple):
                pairs = zip(target.elts, statement.value.elts, strict=False)
            yield from ((name.id, value) for name, value in pairs if isinstance(name, ast.Name))


def dead_parameters(notebook):
    declared = set(parameters.defaults(notebook))
    cells = [
        cell.source
        for cell in notebook.cells
        if cell.cell_type == "code" and "parameters" not in cell.metadata.get("tags", [])
    ]
    used, derived, faults = set(), set(declared), []
    for statement in ast.parse("\n".join(cells)).body:
        if isinstance(statement, ast.If) and "profile" in reads(statement.test):
            used.add("profile")
            for name, value in assignments(statement):
                if name in derived and not reads(value):
                    faults.append(f"a profile overwrites {name}")
                used |= reads(value) - {name}
            for part in statement.body + statement.orelse:
                used |= set() if isinstance(part, ast.Assign) else reads(part)
            continue
        used |= reads(statement)
        if isinstance(statement, ast.FunctionDef):
            ignored = arguments(statement) - set().union(*map(reads, statement.body))
            faults += [f"{statement.name} ignores {name}" for name in sorted(ignored & declared)]
        else:
            derived |= {name for name, value in assignments(statement) if reads(value) & derived}
    return faults + [f"nothing uses {name}" for name in sorted(declared - used)]


@pytest.mark.parametrize("page", NOTEBOOKS, ids=lambda page: page.short_name)
def test_no_parameter_is_dead(page):
    assert dead_parameters(execution.read_source(page)) == []


@pytest.mark.parametrize("page", NOTEBOOKS, ids=lambda page: page.short_name)
def test_plain_papermill_finds_a_kernel_and_every_parameter(page):
    notebook = execution.read_source(page)
    assert "kernelspec" in notebook.metadata, "copy the first lines of another notebook"
    cells = [cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", [])]
    seen = [found.name for cell in cells for found in PythonTranslator.inspect(cell)]
    assert seen == list(parameters.defaults(notebook))


@pytest.mark.parametrize(
    ("code", "faults"),
    [
        ("run(seeds)", []),
        ("def fit(): return range(seeds)", []),
        ("run(3)", ["nothing uses seeds"]),
        ("say(f'{seeds} seeds')", ["nothing uses seeds"]),
        ("def fit(seeds): return seeds\nfit(3)", ["nothing uses seeds"]),
        ("def fit(seeds): return 3\nfit(seeds)", ["fit ignores seeds"]),
        ("if profile == 'quick': seeds = min(seeds, 2)", ["nothing uses seeds"]),
        ("if profile == 'quick': n, seeds = 1, 2\nrun(seeds)", ["a profile overwrites seeds"]),
        ("n = [seeds]\nif profile == 'quick': n = [2]", ["a profile overwrites n"]),
    ],
)
def test_dead_parameters_are_found(code, faults):
    source = f'# %% tags=["parameters"]\nseeds = 3\n\n# %%\n{code}\n'
    assert dead_parameters(jupytext.reads(source, "py:percent")) == faults
