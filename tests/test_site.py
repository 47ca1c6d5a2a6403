"""Finding things on the site, and taking them away from it."""

import json
import re

import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output
from sphinx.cmd.build import build_main as sphinx_build

from builder import address, api, contents, downloads, execution, exhibits, ranking, rendering


@pytest.mark.parametrize(
    ("label", "named"),
    [
        ("Fig. 8a", {"Fig. 8"}),
        ("§4.4, Figs. 8a, 9a", {"Fig. 8", "Fig. 9"}),
        ("Tables 1–3", {"Table 1", "Table 2", "Table 3"}),
        ("Table 4, Baseline column", {"Table 4"}),
        ("§4.3", set()),
    ],
)
def test_labels_name_exhibits(label, named):
    assert exhibits.named(label) == named


def test_every_caption_has_an_anchor_of_its_own():
    labels = [("table", "Table 4"), ("figure", None), ("table", "Table 4"), ("table", "Tables 1–3")]
    captions = [{"kind": kind, "label": label} for kind, label in labels]
    ids = ["table-4", "our-figure-1", "table-4-2", "tables-1-3"]
    assert exhibits.anchors(captions) == ids
    assert exhibits.find("Table 2", captions) == "tables-1-3"
    assert exhibits.find("Fig. 2", captions) is None

    outputs = [
        new_output("display_data", {"text/markdown": "text"}, metadata={"soesn": {"caption": one}})
        for one in captions
    ]
    page, _ = rendering.for_site(new_notebook(cells=[new_code_cell(outputs=outputs)]), {})
    assert re.findall(r'id="(.*?)"', page.cells[1].source) == ids


def test_each_public_name_has_a_page_that_the_index_links_to():
    index, pages = api.index(), api.pages()
    assert "autofunction:: soesn.rqa" in pages["book/api/soesn.rqa"]
    assert "autoclass:: soesn.datasets.Dataset" in pages["book/api/soesn.datasets.Dataset"]
    assert {f"book/{name}" for name in re.findall(r"\((api/\S+)\.md\)", index)} == pages.keys()
    assert "book/api/soesn.results.picker" in pages
    assert "data:: TITLES" in index and "data:: SOURCES" not in index
    # Some file systems take two names that differ in case alone for one.
    assert len({name.lower() for name in pages}) == len(pages)


def test_a_second_build_keeps_the_figures_of_unchanged_pages_in_the_search(tmp_path):
    (tmp_path / "notebooks").mkdir()
    (tmp_path / "conf.py").write_text("extensions = ['builder.ranking']")
    (tmp_path / "notebooks/a.rst").write_text(":orphan:\n\nA\n=\n\n.. index:: ! Table 2\n\nText")
    for text in ("first", "second"):
        (tmp_path / "index.rst").write_text(f"Front\n=====\n\n{text}")
        assert sphinx_build(["-q", str(tmp_path), str(tmp_path / "html")]) == 0
        index = (tmp_path / "html/searchindex.js").read_text()
        assert text in index and '"table 2"' in index


def test_a_word_weighs_most_on_the_page_that_is_about_it():
    texts = {"about": "Lévy flights: a Lévy flight is long", "aside": "a Lévy and one two three"}
    weights = dict(json.loads(re.search(r"Map\((.*)\);", ranking.script(texts))[1]))
    assert weights["about levi"] > weights["aside levi"]
    assert "aside flight" not in weights


@pytest.mark.parametrize(
    ("remote", "expected"),
    [
        ("git@github.com:ada/soesn.git", "https://github.com/ada/soesn"),
        ("https://ada:secret@github.com/ada/soesn.git", "https://github.com/ada/soesn"),
        ("ssh://git@git.example.org:2222/lab/team/soesn", "https://git.example.org/lab/team/soesn"),
        ("https://github.com/ada/soesn.book/", "https://github.com/ada/soesn.book"),
        ("https://git.example.org:8443/lab/soesn", None),
        ("/home/ada/soesn", None),
        ("soesn.old/copies/one", None),
        ("file:///home/ada/soesn.git", None),
        ("http://127.0.0.1:8000/ada/soesn", None),
        ('https://github.com/ada/"><b>', None),
        ("", None),
    ],
)
def test_an_address_is_shown_only_if_the_remote_gives_one(remote, expected):
    assert address.from_remote(remote) == expected


def test_the_workflows_address_gives_an_install_line_and_colab(monkeypatch):
    monkeypatch.setenv("GITHUB_SERVER_URL", "https://github.com")
    monkeypatch.setenv("GITHUB_REPOSITORY", "ada/soesn")
    found = address.repository()
    assert address.install_line(found).endswith('git+https://github.com/ada/soesn"')
    assert address.colab(found, "notebooks/a").endswith(
        "ada/soesn/blob/executed-notebooks/notebooks/a.ipynb"
    )
    assert address.colab("https://git.example.org/lab/soesn", "notebooks/a") is None
    assert "http" not in address.install_line(None)


def test_a_download_reads_as_the_page_does():
    prose = (
        "{cite:t}`lee2022` and [ConvESN](a.ipynb) {cite:p}`ma2017`\n$$\nx\n$$ (one)\nEq. {eq}`one`"
    )
    verdict = new_output(
        "display_data", {"text/markdown": "> Partly."}, metadata={"soesn": {"verdict": {"id": "a"}}}
    )
    cells = [new_markdown_cell(prose), new_code_cell(outputs=[verdict])]
    text, code = downloads.for_jupyter(
        new_notebook(cells=cells), {"a": {"text": "So."}}, None
    ).cells
    assert text.source == (
        "Lee and Loo (2022) and ConvESN (Ma et al., 2017)\n$$\nx\n\\tag{1}$$\nEq. (1)"
    )
    assert code.outputs[0].data["text/markdown"] == "> The paper's claim: **So.**\n>\n> Partly."


def test_a_surname_keeps_its_particle():
    assert downloads.markdown("{cite:t}`kasteren2008`", []) == "van Kasteren et al. (2008)"


def test_no_download_holds_markup_that_only_the_site_knows():
    for page in contents.pages():
        if page.is_notebook:
            notebook = downloads.for_jupyter(execution.read_source(page), {}, None)
            prose = "\n".join(c.source for c in notebook.cells if c.cell_type == "markdown")
            assert not re.findall(r"\{[a-z:]+\}`|```\{|:::|\.ipynb[)#]|\.md[)#]", prose), page
