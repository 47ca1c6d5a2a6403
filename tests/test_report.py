import base64
from xml.etree import ElementTree

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt

from soesn import datasets, report, results


@pytest.fixture
def shown(monkeypatch):
    outputs = []

    def show(text, rich=None, metadata=None, **facts):
        outputs.append({"text/plain": text, **(rich or {}), "metadata": metadata, **facts})

    monkeypatch.setattr(report, "show", show)
    monkeypatch.setattr(report, "_substituted", set())
    return outputs


@pytest.fixture
def no_data(monkeypatch, tmp_path):
    monkeypatch.setenv("SOESN_DATA", str(tmp_path))
    monkeypatch.setenv("SOESN_CACHE", str(tmp_path))


def verdicts(shown):
    return [output["verdict"] for output in shown if "verdict" in output]


def test_the_published_values_agree_with_each_other():
    paper = report.published["lee_loo"]
    for dataset, gains in paper["relative_gain"].items():
        row = paper["table4"][dataset]
        assert gains == {name: round(100 * (row[name] / row["baseline"] - 1), 2) for name in gains}
    counts = np.array(paper["rehabilitation"]["confusion"])
    assert 100 * counts.trace() / counts.sum() == pytest.approx(paper["rehabilitation"]["mean"])
    rows = 100 * counts.diagonal() / counts.sum(axis=1)
    assert rows.round(2).tolist() == paper["rehabilitation"]["class_accuracy"]


@pytest.mark.parametrize(
    ("ours", "readings", "outcome"),
    [
        ([92.21, 99.0], [], "reproduced"),
        ([92.2, 99.0], [], "partly"),
        ([80.0, 80.0], [], "not reproduced"),
        ([80.0, 80.0], [[95.0, 95.0]], "partly"),
        (pd.Series({"b": 88.0, "a": 93.0}), [], "reproduced"),
    ],
)
def test_the_rule_for_an_accuracy(ours, readings, outcome):
    assert report.judge_accuracy(ours, {"a": 94.21, "b": 89.7}, readings) == outcome


@pytest.mark.parametrize("ours", [0.93, np.nan, [], [93.0, 93.0]])
def test_an_accuracy_that_cannot_be_compared_is_refused(ours):
    with pytest.raises(ValueError):
        report.judge_accuracy(ours, 94.21)


@pytest.mark.parametrize(
    ("intervals", "outcome"),
    [
        ([(2, 1, 3), (2, 0.1, 4)], "reproduced"),
        ([(2, 1, 3), (-2, -3, -1)], "partly"),
        ([(1, -1, 3), (1, 0, 2)], "partly"),
        ([(1, -1, 3), (-1, -3, 1)], "not reproduced"),
        ([(0, 0, 0)], "not reproduced"),
    ],
)
def test_the_rule_for_a_difference(intervals, outcome):
    assert report.judge_difference(intervals) == outcome


AHEAD, LEANING, BEHIND = (2, 1, 3), (1, -1, 3), (-1, -3, 1)


@pytest.mark.parametrize(
    ("first", "second", "outcome"),
    [
        ([AHEAD, AHEAD], [AHEAD, AHEAD, AHEAD], "reproduced"),
        ([AHEAD, AHEAD], [BEHIND, AHEAD], "partly"),
        ([AHEAD, LEANING], [LEANING, LEANING], "partly"),
        ([AHEAD, BEHIND, BEHIND], [BEHIND, BEHIND, BEHIND], "not reproduced"),
        ([AHEAD, BEHIND], [BEHIND, AHEAD], "not reproduced"),
        ({"x": AHEAD, "y": AHEAD}, AHEAD, "reproduced"),
    ],
)
def test_a_dataset_counts_once_however_many_experiments_it_has(first, second, outcome):
    assert report.judge_difference({"a": first, "b": second}) == outcome


@pytest.mark.parametrize(
    ("intervals", "outcome"),
    [
        (AHEAD, "reproduced"),
        (np.array([AHEAD, BEHIND]), "partly"),
        (pd.Series({"a": LEANING, "b": BEHIND}), "not reproduced"),
        (iter([AHEAD, BEHIND]), "partly"),
        ([(1, np.nan, np.nan)], "partly"),  # one subject gives no bounds
    ],
)
def test_intervals_come_in_any_container(intervals, outcome):
    assert report.judge_difference(intervals) == outcome


@pytest.mark.parametrize("intervals", [[], {"a": []}, [(1, 2)]])
def test_what_is_no_interval_is_refused(intervals):
    with pytest.raises(ValueError):
        report.judge_difference(intervals)


@pytest.mark.parametrize(
    ("main", "other", "outcome"),
    [(AHEAD, BEHIND, "reproduced"), (BEHIND, AHEAD, "partly"), (BEHIND, BEHIND, "not reproduced")],
)
def test_another_reading_makes_a_difference_partly_so_at_best(main, other, outcome):
    assert report.judge_difference([main], other_readings=[[other]]) == outcome


@pytest.mark.parametrize(
    ("a", "b", "readings", "outcome"),
    [
        ((3.4, 2, 5), (0.5, 0.1, 0.9), [], "reproduced"),
        ((3.3, 2, 5), (0.5, 0.1, 0.9), [], "partly"),  # real, but too small
        ((6, 4, 8), BEHIND, [], "partly"),
        (LEANING, LEANING, [], "partly"),
        (LEANING, (-0.2, -1, 0.6), [], "not reproduced"),  # within two points of 0.9, but no gain
        (BEHIND, BEHIND, [{"a": AHEAD, "b": AHEAD}], "partly"),
    ],
)
def test_the_rule_for_a_gain(a, b, readings, outcome):
    assert report.judge_gain({"a": a, "b": b}, {"b": 0.9, "a": 5.4}, readings) == outcome


@pytest.mark.parametrize(
    ("holds", "outcome"),
    [((True, True), "reproduced"), ((False, True), "partly"), ((False, False), "not reproduced")],
)
def test_the_rule_for_a_stated_test(holds, outcome):
    assert report.judge(dict(zip("ab", holds, strict=True))) == outcome


def test_a_verdict_says_when_its_grid_is_not_the_books(shown, monkeypatch, tmp_path):
    monkeypatch.setenv("SOESN_RESULTS", str(tmp_path / "stored"))
    for xs in [[1, 2], [1]]:
        table = results.run("t", lambda x: {"y": x}, results.grid(x=xs))
        report.verdict("claim", "partly", "Evidence.", based_on=[table])
    assert [verdict["book_grid"] for verdict in verdicts(shown)] == [True, False]
    assert ["parameters differ" in output["text/markdown"] for output in shown] == [False, True]


@pytest.mark.parametrize(("name", "stand_in"), datasets.STAND_INS.items())
def test_simulated_data_gives_a_banner_and_no_verdict(shown, no_data, name, stand_in):
    data = report.live_dataset(name)
    assert data.name == stand_in
    assert f"{datasets.TITLES[name]} was not found" in shown[0]["text/markdown"]
    table = results.run("t", lambda dataset: {"y": 1}, results.grid(dataset=stand_in))
    for based_on in [[], [data], [table]]:
        report.verdict("claim", "reproduced", "Evidence.", based_on)
    assert not verdicts(shown)
    table = results.run("t", lambda dataset: {"y": 1}, results.grid(dataset=name))
    report.verdict("claim", "reproduced", "Evidence.", [table])
    assert len(verdicts(shown)) == 1


def test_a_verdict_refuses_what_it_cannot_vouch_for(shown):
    with pytest.raises(ValueError, match="one of"):
        report.verdict("claim", "mostly", "Evidence.")
    with pytest.raises(TypeError, match="based_on"):
        report.verdict("claim", "partly", "Evidence.", [pd.DataFrame({"y": [1]})])


def test_a_mistyped_dataset_is_not_replaced_by_simulated_data(shown):
    with pytest.raises((ValueError, FileNotFoundError), match="florance") as error:
        report.live_dataset("florance")
    assert not isinstance(error.value, datasets.DataNotFoundError)


AWKWARD = [
    "<script>alert(1)</script>",
    "=1+1",
    "$x_$",
    r"\(x\) \begin{a}",
    "*a* _b_ `c` [d](e) ![f](g)",
    "# 1. &amp; {{ a }} {ref}`b` |",
    "1 (<b> to 2)",
]


@pytest.mark.parametrize("label", AWKWARD)
def test_a_label_stays_text_in_a_table(shown, label):
    report.table(pd.DataFrame({label: [label]}, index=[label]), None, "Caption.")
    cells = ElementTree.fromstring(shown[1]["text/html"]).iterfind(".//tr/*")
    assert ["".join(cell.itertext()) for cell in cells] == ["", label, label, label]
    assert "<script" not in shown[1]["text/html"] and "<b>" not in shown[1]["text/html"]


@pytest.mark.parametrize("label", AWKWARD)
def test_a_label_stays_text_in_prose_captions_and_verdicts(shown, label):
    report.say(report.literal(label))
    report.say(report.on_each([label], len))
    report.verdict("claim", "partly", report.literal(label))
    report.figure(plt.figure(figsize=(1, 1)), None, report.literal(label))
    assert shown.pop(3)["metadata"]["image/png"]["alt"] == label
    for output in shown:
        page = ElementTree.fromstring(MarkdownIt().render(output["text/markdown"]))
        assert "".join(page.itertext()).strip().endswith(label)
        assert output["text/plain"].endswith(label)
        assert {element.tag for element in page.iter()} <= {"blockquote", "p", "strong", "span"}
        # MathJax looks for a formula within one run of text.
        assert all(run in "$\\" or not {*run} & {*"$\\"} for run in page.itertext())


def test_html_in_prose_is_shown_even_without_literal(shown):
    report.say("<script>alert(1)</script>")
    assert "<script" not in MarkdownIt().render(shown[0]["text/markdown"])


def test_a_table_names_a_group_once_and_marks_its_intervals(shown):
    index = pd.MultiIndex.from_tuples([("p", "a"), ("p", "a"), ("q", "a")])
    columns = {"x": [-0.5, -0.0, 2], "y": ["+1.0 (−2.0 to +4.0)", "a (b)", -3]}
    report.table(pd.DataFrame(columns, index), None, "Caption.")
    rows = ElementTree.fromstring(shown[1]["text/html"]).findall(".//tbody/tr")
    assert [[cell.text for cell in row] for row in rows] == [
        ["p", "a", "−0.5", "+1.0 "],
        [None, "a", "0.0", "a (b)"],
        ["q", "a", "2.0", "−3"],
    ]
    assert rows[0].find(".//span").text == "(−2.0 to +4.0)"


def test_table_cells_keep_the_digits_that_matter(shown):
    columns = {"a": [94.8, 89.71], "b": [100 / 3, np.nan], "c": [0.999905, 1], "d": [1.0, 1e-9]}
    report.table(pd.DataFrame(columns), "Table 1", "Caption.")
    cells = [part.split("<")[0] for part in shown[1]["text/html"].split("<td>")[1:]]
    assert cells == ["94.80", "33.3", "0.999905", "1.00", "89.71", "–", "1.000000", "1e-09"]


def test_a_pivoted_table_keeps_its_headings(shown):
    index = pd.MultiIndex.from_product([["p", "q"], [1, 2]], names=["model", "seed"])
    report.table(pd.DataFrame({"y": range(4)}, index).unstack(), None, "Caption.")
    assert all(text in shown[1]["text/html"] for text in ["<th>model</th>", "<td>q</td>", ">y<"])


def test_a_figure_is_shown_once_with_its_description(shown):
    fig = plt.figure()
    report.figure(fig, "Fig. 7", r"Nothing [changes](a.md) $L_\mathrm{max}$.")
    image, caption = shown
    assert base64.b64decode(image["image/png"]).startswith(b"\x89PNG")
    assert image["metadata"]["image/png"]["alt"] == "Nothing changes L_max."
    assert caption["text/markdown"].startswith("**Fig. 7.** Nothing [changes](a.md)")
    assert not plt.fignum_exists(fig.number)


def test_a_slider_holds_every_figure_and_keeps_text_as_text(shown):
    figures = {text: plt.figure(figsize=(1, 1)) for text in ['<b>"one"', "two", "three"]}
    report.slider(figures, "Move it.", start=1)
    markup = shown[-1]["text/html"]
    assert markup.count("data:image/png") == 3 and markup.count("<div hidden>") == 2
    assert "<div><p>two</p>" in markup and 'max="2" value="1"' in markup
    assert "<b>" not in markup
    assert not any(plt.fignum_exists(fig.number) for fig in figures.values())
    with pytest.raises(ValueError, match="index of one of the 3 figures"):
        report.slider(figures, "Move it.", start=3)
