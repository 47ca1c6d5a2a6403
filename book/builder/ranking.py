"""A Sphinx extension that ranks search results by how much a page is about the query.

Sphinx scores only whether a page holds a word, and breaks the many ties alphabetically.
"""

import json
from collections.abc import Mapping
from typing import Any

from sklearn.feature_extraction.text import TfidfVectorizer, strip_accents_unicode
from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment
from sphinx.search.en import SearchEnglish

_WORDS_A_PAGE = 200
_SCALE = 150  # brings a page's main words to the score that Sphinx gives a word in a title
_SCORER = """
document.addEventListener("DOMContentLoaded", () => {
  const query = new URLSearchParams(location.search).get("q") ?? "";
  const plain = query.normalize("NFKD").replace(/\\p{M}/gu, "").toLowerCase();
  const stems = splitQuery(plain).map(word => new Stemmer().stemWord(word));
  Scorer.score = ([page, , , , score]) =>
    stems.reduce((sum, stem) => sum + (WEIGHTS.get(`${page} ${stem}`) ?? 0), score);
  // A figure's anchor holds no text, and Sphinx fails on a result that has no summary.
  const summarise = Search.makeSearchSummary;
  Search.makeSearchSummary = (...given) => summarise(...given) ?? document.createElement("p");
});
"""


class _English(SearchEnglish):
    """Indexes each word without its accents too, so that "levy" finds "Lévy"."""

    def split(self, input: str) -> list[str]:
        words = super().split(input)
        return words + [strip_accents_unicode(word) for word in words if not word.isascii()]


def script(texts: Mapping[str, str]) -> str:
    """Return the search page's script, given the text of each page by its name."""
    english = SearchEnglish({})

    def stems(text: str) -> list[str]:
        words = english.split(strip_accents_unicode(text))
        return [english.stem(word) for word in words if english.word_filter(word.lower())]

    vectoriser = TfidfVectorizer(analyzer=stems, sublinear_tf=True)
    rows = vectoriser.fit_transform(texts.values()).toarray()
    words = vectoriser.get_feature_names_out()
    weights = [
        [f"{page} {words[i]}", round(_SCALE * row[i], 1)]
        for page, row in zip(texts, rows, strict=True)
        for i in row.argsort()[-_WORDS_A_PAGE:]
        if row[i]
    ]
    return f"const WEIGHTS = new Map({json.dumps(weights)});\n{_SCORER}"


def setup(app: Sphinx) -> None:
    app.add_search_language(_English)
    app.connect("html-page-context", _add_script)
    app.connect("env-updated", _pages_with_exhibits)


def _pages_with_exhibits(app: Sphinx, env: BuildEnvironment) -> list[str]:
    """Have these written in every build: Sphinx's search forgets the entries of other pages."""
    entries = env.domaindata["index"]["entries"]
    return [page for page, own in entries.items() if own and page.startswith("notebooks/")]


def _add_script(app: Sphinx, page: str, *_: Any) -> None:
    if page == "search":
        app.add_js_file("ranking.js")
