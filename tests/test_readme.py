"""The README is the one page whose figures are typed."""

from pathlib import Path

import pytest

from soesn import evaluation, report, results

ROOT = Path(__file__).parents[1]
NAMES = ["msr_action3d", "florence3d"]


def figures(label):
    lines = (ROOT / "README.md").read_text("utf-8").splitlines()
    (line,) = (line for line in lines if line.startswith(f"| {label} |"))
    return [cell.strip(" *") for cell in line.split("|")[2:-1]]


@pytest.mark.parametrize(
    ("label", "table", "condition"),
    [
        (
            "Main reading with ASHA, paper protocol",
            "optimisers",
            "method == 'ASHA' and protocol == 'paper'",
        ),
        ("Main reading with Bayesian optimisation, paper protocol", "optimisers", "method == 'BO'"),
        ("Kindest reading with ASHA, paper protocol", "reading_searches", "reading == 'kindest'"),
        (
            "Main reading with ASHA, strict protocol",
            "optimisers",
            "method == 'ASHA' and protocol == 'strict'",
        ),
        ("**Our default model**, strict protocol", "default_model", "seed < 5"),
        ("MiniRocket, strict protocol", "peers", "method == 'MiniRocket'"),
        ("MultiRocket, strict protocol", "peers", "method == 'MultiRocket'"),
    ],
)
def test_headlines_equal_the_stored_results(label, table, condition, monkeypatch):
    monkeypatch.setenv("SOESN_STORED", str(ROOT / "book/results"))
    summary = evaluation.summarise(results.read(table).query(condition), by=["dataset"])
    stored = summary.set_index("dataset")["accuracy"]
    assert figures(label) == [f"{stored[name]:.1f}" for name in NAMES]


def test_the_range_of_the_readings_equals_the_stored_results(monkeypatch):
    monkeypatch.setenv("SOESN_STORED", str(ROOT / "book/results"))
    rows = results.read("readings").query("reservoir == 'sorn'")
    choices = ["distance", "pruning", "top_up", "pad_to", "rescale", "origin", "remove_mean_pose"]
    means = 100 * rows.groupby(["dataset", *choices], dropna=False).accuracy.mean()
    assert figures(f"All {len(means) // 2} readings with no search, paper protocol") == [
        f"{means[name].min():.1f} to {means[name].max():.1f}" for name in NAMES
    ]


def test_the_published_headline_is_the_papers():
    table = report.published["lee_loo"]["table4"]
    assert figures("SO-ConvESN with ASHA, published") == [f"{table[n]['ASHA']:.1f}" for n in NAMES]
