import shutil

import jupytext
import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from builder import (
    BuildError,
    assets,
    commands,
    contents,
    execution,
    parameters,
    rendering,
    scorecard,
    site,
)
from builder.contents import Page
from soesn import results
from soesn.datasets.public.catalogue import SOURCES

DECLARED = {
    "profile": "paper",
    "n_trials": 5,
    "fresh": True,
    "rate": 0.1,
    "seeds": [0, 1],
    "levels": [0, 0.5],
    "names": ["a"],
    "path": None,
    "label": "wave",
}

NOTEBOOK = """\
# %% [markdown]
# # A page

# %% tags=["parameters"]
size = 2

# %%
from soesn import report, results

def square(x):
    return {"y": x * x}

table = results.run("squares", square, results.grid(x=range(size)))
report.verdict("vigilance", "partly", f"The sum is {table.y.sum()}.", [table])
"""


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [
        ("fresh", "false", False),
        ("rate", "1e-3", 0.001),
        ("rate", "1", 1.0),
        ("seeds", "[1,2]", [1, 2]),
        ("seeds", "3", [3]),
        ("levels", "[1e-3, 1]", [0.001, 1.0]),
        ("names", "[no, 007]", ["no", "007"]),
        ("label", "1e3", "1e3"),
        ("path", "my data.csv", "my data.csv"),
        ("path", "None", None),
    ],
)
def test_a_parameter_is_read_as_its_defaults_type(name, text, value):
    for given in [{name: text}, parameters.from_yaml(f"{name}: {text}")]:
        assert repr(parameters.read(given, DECLARED)) == repr({name: value})


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("n_trails", "5", r"(?s)Did you mean n_trials.*label = 'wave'"),
        ("n_trials", "[1,2]", "n_trials must be a whole number"),
        ("n_trials", "2.5", "n_trials must be a whole number"),
        ("fresh", "1", "fresh must be true or false"),
        ("rate", "nan", "rate must be a number"),
        ("seeds", "[1,", "unfinished list"),
        ("names", "a,b", "with brackets"),
        ("profile", "quik", "paper or quick"),
    ],
)
def test_a_bad_parameter_is_refused(name, text, message):
    with pytest.raises(BuildError, match=message):
        parameters.read({name: text}, DECLARED)


def declared_by(set_up):
    source = (
        '# %% tags=["parameters"]\nprofile = "paper"\nseeds = None\nrates = None\n\n'
        f"# %%\npick = results.picker(profile)\n{set_up}\n"
    )
    return parameters.defaults(jupytext.reads(source, "py:percent"))


def test_a_parameter_that_the_profile_picks_has_the_type_of_the_papers_value():
    declared = declared_by(
        "seeds = pick(seeds, paper=3, quick=1)\n"
        "rates = pick(rates, paper=[0.5, 1.5], quick=[seeds / 2])\n"
        "other = pick(other, paper=7, quick=1)"
    )
    assert declared == {"profile": "paper", "seeds": 3, "rates": [0.5, 1.5]}
    values = parameters.read({"profile": "quick", "seeds": "4", "rates": "2"}, declared)
    assert repr(values) == "{'profile': 'quick', 'seeds': 4, 'rates': [2.0]}"
    with pytest.raises(BuildError, match="seeds must be a whole number"):
        parameters.read({"seeds": "2.5"}, declared)
    with pytest.raises(BuildError, match=r"\n  seeds = 3\n  rates = \[0.5, 1.5\]$"):
        parameters.read({"sedes": "2"}, declared)


def test_the_papers_value_must_be_a_literal():
    with pytest.raises(BuildError, match="the paper's value of seeds must be a literal"):
        declared_by("seeds = pick(seeds, paper=len(rates), quick=1)")


def test_an_unknown_page_is_refused_with_the_known_ones():
    assert contents.find("book/gaps.md") == contents.find("gaps") == Page("book/gaps")
    with pytest.raises(BuildError, match="(?s)no page 'gap'.*gaps"):
        contents.find("gap")


def test_claims_have_distinct_ids_and_quote_the_papers_values():
    papers = scorecard.read_papers()
    assert len(scorecard.claims()) == sum(len(paper["claims"]) for paper in papers.values())
    assert "94.21%" in scorecard.claims()["baseline-accuracy"]["text"]


def showing(*facts):
    data = {"text/plain": "t: text", "text/markdown": "> text"}
    outputs = [new_output("display_data", data, metadata={"soesn": fact}) for fact in facts]
    return new_notebook(cells=[new_markdown_cell("# Title"), new_code_cell("1", outputs=outputs)])


def test_what_cannot_stand_on_the_scorecard_is_found(monkeypatch):
    claim = {"id": "a", "where": "Fig. 1", "page": "part/one", "text": "It works."}
    exhibit = {"label": "Fig. 1", "page": "part/one", "text": "A plot"}
    paper = {"title": "Paper", "claims": [claim], "exhibits": [exhibit]}
    monkeypatch.setattr(scorecard, "read_papers", lambda: {"paper": paper})
    page = Page("notebooks/part/one")
    verdict = {"id": "a", "outcome": "partly", "evidence": "A | B.", "book_grid": True}
    caption = {"caption": {"kind": "figure", "label": "Figs. 1–2"}}
    table = {"name": "t", "computed": 0, "book_grid": True}

    def problems(*facts):
        return " ".join(scorecard.problems({page: showing(*facts)}, has_data=True))

    assert not problems({"verdict": verdict}, caption, {"table": table})
    assert "no verdict on a" in problems(caption)
    assert "nothing is labelled Fig. 1" in problems({"verdict": verdict})
    assert "not from the book's grid" in problems({"verdict": verdict | {"book_grid": False}})
    assert "the claim 'b'" in problems({"verdict": verdict | {"id": "b"}})
    assert "3 rows of t are not stored" in problems({"table": table | {"computed": 3}})
    assert "not the stored table" in problems({"table": table | {"book_grid": False}})
    assert r"A \| B." in scorecard.tables({page: showing({"verdict": verdict})})
    assert "not built" in scorecard.tally({})
    assert "needs the data" in scorecard.tally({page: showing()})


def test_the_banner_for_simulated_data_heads_the_page():
    page, _ = rendering.for_site(showing({"simulated": "florence3d"}), {})
    assert page.cells[0].source.startswith("# Title\n\n:::{warning}\ntext")


@pytest.fixture
def page(tmp_path, monkeypatch):
    """A book of one small notebook."""
    for module in (contents, execution, commands):
        monkeypatch.setattr(module, "ROOT", tmp_path)
    monkeypatch.setattr(execution, "CACHE", tmp_path / "cache")
    monkeypatch.setattr(commands, "BUILD", tmp_path / "build")
    monkeypatch.setattr(commands, "STORED", tmp_path / "stored")
    (tmp_path / "_toc.yml").write_text("root: notebooks/one")
    (tmp_path / "notebooks").mkdir()
    (tmp_path / "notebooks/one.py").write_text(NOTEBOOK)
    return Page("notebooks/one")


def test_a_book_is_reproduced_then_read_then_rerun(page, tmp_path, capsys):
    (tmp_path / "stored").mkdir()
    (tmp_path / "stored/old.csv").touch()
    commands.reproduce([])
    assert [path.name for path in (tmp_path / "stored").glob("*.csv")] == ["squares.csv"]
    assert results.read("squares").y.tolist() == [0, 1]

    notebook = execution.execute_all([page], [], {"SOESN_READ_ONLY": "1"})[page]
    nbformat.validate(notebook)
    [verdict] = execution.gather(notebook, "verdict")
    assert (verdict["evidence"], verdict["book_grid"]) == ("The sum is 1.", True)
    assert "papermill" not in nbformat.writes(notebook)

    commands.run("one", {"size": "4"})
    assert "The sum is 14. *This verdict comes from a run whose" in capsys.readouterr().out
    assert len(results.read("squares")) == 2


def test_no_quick_run_starts_after_the_deadline(page, monkeypatch, capsys):
    monkeypatch.setattr(execution, "execute", lambda *_: pytest.fail("it was started"))
    execution.execute_quick([page], {}, deadline=0)
    assert "quick: not run" in capsys.readouterr().out


def test_a_second_full_run_is_refused_while_one_is_under_way(page, monkeypatch):
    monkeypatch.setattr(execution, "execute", lambda *_, **__: commands.reproduce([]))
    with pytest.raises(BuildError, match="already running"):
        commands.reproduce([])


def test_a_notebook_runs_again_only_when_an_input_changes(page, tmp_path, monkeypatch):
    runs = []

    def execute(page, environment):
        runs.append(page)
        return new_notebook(metadata={"soesn": {"seconds": 0}})

    def count(data=()):
        execution.execute_all([page], data)
        return len(runs)

    monkeypatch.setattr(execution, "execute", execute)
    assert [count(), count()] == [1, 1]
    for number, name in enumerate(["notebooks/one.py", "soesn/new.py", "stored/t.csv"], start=2):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("# changed")
        assert [count(), count()] == [number, number]
    assert count(["florence3d"]) == 5


def test_a_failing_notebook_is_reported_with_its_error(page):
    with pytest.raises(BuildError, match="(?s)one failed.*2 of 2 points are not stored"):
        execution.execute_all([page], [], {"SOESN_READ_ONLY": "1"})


def test_nothing_is_published_without_the_real_data(page, tmp_path, monkeypatch):
    html = site.html_folder(tmp_path)
    html.mkdir(parents=True)
    monkeypatch.setattr(assets, "present_datasets", lambda download: list(SOURCES)[1:])
    with pytest.raises(BuildError, match=f"No data for {next(iter(SOURCES.values())).title}, and"):
        commands.publish()
    assert not html.exists()

    monkeypatch.setattr(assets, "present_datasets", lambda download: list(SOURCES))
    monkeypatch.setattr(commands, "_build_book", lambda *_: {page: showing({"prose": True})})
    commands.publish()
    monkeypatch.setattr(commands, "_build_book", lambda *_: {page: showing({"simulated": "a"})})
    with pytest.raises(BuildError, match="one: simulated data stands in for a"):
        commands.publish()


def test_a_page_is_weighed_with_its_images(tmp_path):
    for folder in ["_images", "book"]:
        (tmp_path / folder).mkdir()
    for name in "ab":
        (tmp_path / f"_images/{name}.png").write_bytes(bytes(1_600_000))
    for name in ["aa", "ab"]:
        images = "".join(f'<img alt="" src="../_images/{letter}.png" />' for letter in name)
        (tmp_path / f"book/{name}.html").write_text(images)
    found = site.overweight(tmp_path, [Page("book/aa"), Page("book/ab")])
    assert list(found) == ["book/ab: 3.20 MB with its images, over 3"]


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_the_browser_finds_faults(tmp_path):
    from builder import browser

    (tmp_path / "good.html").write_text('<p id="here"><a href="good.html#here">a</a>')
    (tmp_path / "bad.html").write_text(
        '<article><a href="good.html#gone">a</a><a href="gone.html">b</a><img src="gone.png">'
        '<span class="math">x</span><div class="output stderr">oops</div><p>**bold</p>'
        f"<div class=cell_input><pre>{'x' * 400}</pre></div><script>null.x</script></article>"
    )
    with browser.reading(tmp_path) as reader:
        assert reader.check("good") == []
        faults = "\n".join(reader.check("bad"))
    kinds = [
        "#gone",
        "gone.html",
        "broken image",
        "not drawn",
        "oops",
        "raw markup",
        "script error",
        "wider than its box",
    ]
    assert [kind for kind in kinds if kind not in faults] == []
