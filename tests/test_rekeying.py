import itertools
import json
import os

import pytest

from builder import BuildError, commands, contents, rekeying
from soesn import datasets, results
from soesn.results.store import Store

NOTEBOOK = """\
import numpy as np
from soesn import results

def power(dataset, kind, x, seed):
    y = x**2 if kind == "square" else x**3
    return {"y": y + seed / 3, "image": np.full((2, 2), y)}

points = results.grid(dataset="florence3d", kind=["square", "cube"], x=range(2, 6), seed=range(5))
table = results.run("NAME", power, points)
assert len(table) == 40
"""
TIDY = ("y + seed / 3", "seed / 3 + y")


class Book:
    """Two notebooks, ``one`` and ``two``, with their stored tables."""

    def __init__(self, root):
        self.root, self.stored = root, root / "stored"

    def edit(self, name, old, new):
        path = self.root / f"notebooks/{name}.py"
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))

    def run(self, name):
        path = self.root / f"notebooks/{name}.py"
        scope = {"__name__": "__main__"}
        exec(compile(path.read_text(), str(path), "exec"), scope)
        return scope["table"]

    def files(self):
        return {path: path.read_bytes() for path in self.stored.rglob("*.*")}


@pytest.fixture
def book(tmp_path, monkeypatch):
    book = Book(tmp_path)
    monkeypatch.setattr(contents, "ROOT", tmp_path)
    monkeypatch.setattr(commands, "STORED", book.stored)
    monkeypatch.setattr(datasets, "available", lambda name: True)
    monkeypatch.setenv("SOESN_RESULTS", str(book.stored))
    (tmp_path / "_toc.yml").write_text("root: notebooks/one\nchapters:\n- file: notebooks/two")
    (tmp_path / "notebooks").mkdir()
    for name in ["one", "two"]:
        (tmp_path / f"notebooks/{name}.py").write_text(NOTEBOOK.replace("NAME", name))
        book.run(name)
    monkeypatch.setenv("SOESN_READ_ONLY", "1")
    return book


def test_tidied_functions_keep_their_rows_arrays_and_provenance(book):
    about = book.stored / "one.json"
    [run] = json.loads(about.read_text())["runs"].values()
    about.write_text(about.read_text().replace(json.dumps(run["hardware"]), '"an abacus"'))
    before = book.run("one")
    for name in ["one", "two"]:
        book.edit(name, *TIDY)
        with pytest.raises(LookupError):
            book.run(name)
    commands.rekey(["one", "two"])

    assert book.run("one").to_csv() == before.to_csv()
    assert book.run("two").attrs["book_grid"]
    assert len(list((book.stored / "one").iterdir())) == 40
    [moved] = json.loads(about.read_text())["runs"].values()
    assert (moved["hardware"], moved["first_code"]) == ("an abacus", run["code"])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("x**3", "x**4", "'cube'.* does not repeat: y was"),
        ("x**3", "x**3 + (x == 4)", "'cube', 'x': 4.* does not repeat"),
        ("seed / 3", "seed / 3 + 1e-12", "does not repeat"),
        ("seed / 3", "seed / 4", "does not repeat"),
        ("(2, 2), y", "(2, 2), -y", "image was"),
        ("x**3", "x / 0", "(?s)now fails.*ZeroDivisionError"),
        ("range(5)", "range(6)", "no function has computed it"),
    ],
)
def test_a_harmful_edit_to_one_notebook_changes_nothing(book, old, new, message):
    before = book.files()
    book.edit("one", *TIDY)
    book.edit("two", old, new)
    with pytest.raises(BuildError, match=message):
        commands.rekey(["one", "two"])
    assert book.files() == before


@pytest.mark.parametrize(
    ("name", "answer", "message"),
    [("available", False, "florence3d is absent"), ("fingerprint", "other", "data has changed")],
)
def test_rows_do_not_move_without_their_data(book, monkeypatch, name, answer, message):
    before = book.files()
    book.edit("one", *TIDY)
    monkeypatch.setattr(datasets, name, lambda dataset: answer)
    with pytest.raises(BuildError, match=message):
        commands.rekey(["one"])
    assert book.files() == before


def test_replaying_nothing_is_never_a_success(book):
    before = book.files()
    with pytest.raises(BuildError, match="No key has changed"):
        commands.rekey(["one"])
    book.edit("one", *TIDY)
    book.edit("one", "power, points)", "power, points, replay=False)")
    with pytest.raises(BuildError, match="one: not moved.*make reproduce"):
        commands.rekey(["one"])
    assert book.files() == before


@pytest.mark.parametrize("n_writes", [0, 20, 40, 41, 42])
def test_a_move_that_is_killed_loses_nothing(book, monkeypatch, n_writes):
    before = book.run("one")
    book.edit("one", *TIDY)
    [move] = rekeying.plan([contents.find("one")], book.stored)
    writes, replace = itertools.count(), os.replace

    def replace_until_killed(*paths):
        if next(writes) == n_writes:
            raise KeyboardInterrupt
        replace(*paths)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(os, "replace", replace_until_killed)
        Store(book.stored, "one").move(move.old_keys, move.code)
    assert results.read("one").to_csv() == before.to_csv()
    if n_writes < 42:  # 40 arrays and the runs come before the table itself
        commands.rekey(["one"])
    assert book.run("one").to_csv() == before.to_csv()


def test_the_sample_covers_every_value_and_then_every_combination():
    grid = results.grid(fold=range(10), kind=["a", "b", "c"], size=[[1], [2]], seed=range(50))
    points = {str(number): point for number, point in enumerate(grid)}
    needed, further = ([points[key] for key in keys] for keys in rekeying.sample(points))
    assert {point["fold"] for point in needed} == set(range(10))
    assert {point["kind"] for point in needed} == set("abc")
    assert len({point["seed"] for point in needed}) > 1
    assert len({(point["kind"], *point["size"]) for point in needed + further}) == 6
    assert len(needed + further) < 15
