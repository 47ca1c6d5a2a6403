"""Every parameter of every notebook must be able to change its run, under either profile."""

import ast
import re

import jupytext
import pytest
from papermill.translators import PythonTranslator

from builder import contents, execution, parameters

NOTEBOOKS = [page for page in contents.pages() if page.is_notebook]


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


def writes(statement):
    """The names that a statement assigns, deletes or changes in place."""
    nodes = list(ast.walk(statement))
    targets = [node for node in nodes if isinstance(getattr(node, "ctx", 0), ast.Store | ast.Del)]
    loop_variables = [node.target for node in nodes if isinstance(node, ast.comprehension)]
    targets = [getattr(node, "value", node) for node in targets if node not in loop_variables]
    match statement:
        case ast.Expr(ast.Call(ast.Attribute(owner, "pop" | "remove" | "clear" | "update"))):
            targets.append(owner)
    return {node.id for node in targets if isinstance(node, ast.Name)}


def code_of(notebook):
    """The statements of the parameters cell, and those of all other cells."""
    sources = {True: [], False: []}
    for cell in notebook.cells:
        if cell.cell_type == "code":
            sources["parameters" in cell.metadata.get("tags", [])].append(cell.source)
    return [ast.parse("\n".join(cells)).body for cells in sources.values()]


def dead_parameters(notebook):
    declared = set(parameters.defaults(notebook))
    used, faults = set(), []
    for statement in code_of(notebook)[1]:
        # `seeds = pick(seeds, ...)` is not yet a use of seeds.
        is_set_up = isinstance(statement, ast.Assign | ast.If)
        used |= reads(statement) - (writes(statement) if is_set_up else set())
        if isinstance(statement, ast.FunctionDef):
            ignored = arguments(statement) - set().union(*map(reads, statement.body))
            faults += [f"{statement.name} ignores {name}" for name in sorted(ignored & declared)]
    return faults + [f"nothing uses {name}" for name in sorted(declared - used)]


def is_stand_in(statement):
    """Whether it only gives each dataset the name of its stand-in."""
    one = r"(\w+) = report\.live_dataset\(\1\)\.name"
    each = r"(\w+) = [\w.([]*report\.live_dataset\((\w+)\)\.name for \2 in \1[])]+"
    return any(re.fullmatch(form, ast.unparse(statement)) for form in (one, each))


def cuts(statement):
    """The names that a statement slices, filters, caps, or takes only on some condition."""
    operands = []
    for node in ast.walk(statement):
        match node:
            case ast.Subscript(value, ast.Slice()) | ast.comprehension(_, value, [_, *_]):
                operands.append(value)
            case ast.Call(ast.Name("min" | "max"), values) if len(values) > 1:
                operands += [part for value in values for part in ast.walk(value)]
            case ast.BoolOp(_, values):
                operands += values
            case ast.IfExp(_, yes, no):
                operands += [yes, no]
    return {node.id for node in operands if isinstance(node, ast.Name)}


def under_profile(statement, flags):
    """The simple statements whose effect depends on ``flags``, which tell the profile."""
    inner = [node for node in ast.walk(statement) if isinstance(node, ast.stmt)]
    branches = [node for node in inner if isinstance(node, ast.If) and reads(node.test) & flags]
    decided = {node for branch in branches for node in ast.walk(branch)}
    simple = [node for node in inner if not hasattr(node, "body")]
    return [node for node in simple if node in decided or reads(node) & flags]


def profile_faults(notebook):
    """How a profile could win over a value that the reader gave."""
    cell, code = code_of(notebook)
    given = {line.targets[0].id: line.value for line in cell}
    flags, from_reader, faults = {"profile"}, given.keys() - {"profile"}, []
    for statement in code:
        for node in ast.walk(statement):
            match node:
                case ast.Call(ast.Name("pick"), [ast.Name(name)], keywords) if name in given:
                    is_in_form = [keyword.arg for keyword in keywords] == ["paper", "quick"]
                    if not is_in_form or name not in writes(statement):
                        faults.append(f"write {name} = pick({name}, paper=..., quick=...)")
                    if ast.literal_eval(given[name]) is not None:
                        faults.append(f"{name} is picked, so it must be None at first")

        for line in under_profile(statement, flags):
            changed = set() if is_stand_in(line) else (writes(line) | cuts(line)) & from_reader
            # There may be fewer folds, but a slice of several datasets' folds could lose one.
            if "dataset_names" not in given or "folds[" not in ast.unparse(line):
                changed -= {"folds"}
            faults += [f"the profile changes {name}" for name in sorted(changed)]

        if isinstance(statement, ast.Assign):
            if isinstance(statement.value, ast.Compare) and reads(statement) & flags:
                flags |= writes(statement)
            elif reads(statement) & from_reader:
                from_reader |= writes(statement)
    return faults


@pytest.mark.parametrize("page", NOTEBOOKS, ids=lambda page: page.short_name)
def test_no_parameter_is_dead(page):
    assert dead_parameters(execution.read_source(page)) == []


@pytest.mark.parametrize("page", NOTEBOOKS, ids=lambda page: page.short_name)
def test_a_profile_sets_parameters_only_through_pick(page):
    assert profile_faults(execution.read_source(page)) == []


@pytest.mark.parametrize("page", NOTEBOOKS, ids=lambda page: page.short_name)
def test_plain_papermill_finds_a_kernel_and_every_parameter(page):
    notebook = execution.read_source(page)
    assert "kernelspec" in notebook.metadata, "copy the first lines of another notebook"
    cells = [cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", [])]
    seen = [found.name for cell in cells for found in PythonTranslator.inspect(cell)]
    assert seen == list(parameters.defaults(notebook))


def notebook_of(parameters_cell, code):
    source = f'# %% tags=["parameters"]\n{parameters_cell}\n\n# %%\n{code}\n'
    return jupytext.reads(source, "py:percent")


@pytest.mark.parametrize(
    ("code", "faults"),
    [
        ("run(seeds)", []),
        ("def fit(): return range(seeds)", []),
        ("run(3)", ["nothing uses seeds"]),
        ("say(f'{seeds} seeds')", ["nothing uses seeds"]),
        ("def fit(seeds): return seeds\nfit(3)", ["nothing uses seeds"]),
        ("def fit(seeds): return 3\nfit(seeds)", ["fit ignores seeds"]),
        ("seeds = pick(seeds, paper=3, quick=1)", ["nothing uses seeds"]),
        ("if is_absent: seeds = stand_in(seeds)", ["nothing uses seeds"]),
    ],
)
def test_dead_parameters_are_found(code, faults):
    assert dead_parameters(notebook_of("seeds = 3", code)) == faults


QUICK = "if profile == 'quick': "
FOLDS = "folds = results.folds(dataset_names)\n"
STAND_INS = "dataset_names = [report.live_dataset(name).name for name in dataset_names"


@pytest.mark.parametrize(
    ("code", "fault"),
    [
        ("seeds = pick(seeds, paper=3, quick=1)", None),
        (f"{QUICK}{STAND_INS}]", None),
        (f"{FOLDS}{QUICK}folds = [point for point in folds if point['fold'] == 0]", None),
        ("grid(dataset=dataset_names, fold=[0] if profile == 'quick' else [0, 1])", None),
        ("if profile == 'paper': run(range(seeds))", None),
        (f"{QUICK}seeds = min(seeds, 2)", "changes seeds"),
        (f"{QUICK}n, seeds = 1, 2", "changes seeds"),
        (f"{QUICK}seeds //= 2", "changes seeds"),
        (f"{QUICK}del dataset_names[1]", "changes dataset_names"),
        (f"{QUICK}dataset_names.pop()", "changes dataset_names"),
        (f"{QUICK}{STAND_INS}[:1]]", "changes dataset_names"),
        (f"{FOLDS}{QUICK}folds = folds[:2]", "changes folds"),
        (f"n = [seeds]\n{QUICK}n = [2]", "changes n"),
        ("run(2 if profile == 'quick' else seeds)", "changes seeds"),
        ("with_peer = seeds and profile != 'quick'", "changes seeds"),
        ("is_quick = profile == 'quick'\nif is_quick: run(dataset_names[:1])", "changes dataset"),
        ("rate = pick(rate, paper=0.1, quick=1.0)", "must be None"),
        ("seeds = pick(seeds, quick=1, paper=3)", "write seeds = "),
        ("n = pick(seeds, paper=3, quick=1)", "write seeds = "),
    ],
)
def test_a_profile_that_could_overrule_the_reader_is_found(code, fault):
    cell = "profile = 'paper'\nseeds = None\ndataset_names = None\nrate = 0.1"
    faults = profile_faults(notebook_of(cell, code))
    assert len(faults) == (fault is not None)
    assert all(fault in found for found in faults)
