"""A Sphinx extension that labels the bibliography by author and year, as the pages cite it."""

from collections.abc import Iterable, Iterator

from pybtex.database import Entry
from pybtex.plugin import register_plugin
from pybtex.richtext import Text
from pybtex.style.formatting import plain
from pybtex.style.labels import BaseLabelStyle
from sphinx.application import Sphinx


def authors(entry: Entry) -> str:
    """Return a work's authors as a citation names them."""
    surnames = [" ".join(one.prelast_names + one.last_names) for one in entry.persons["author"]]
    names = [str(Text.from_latex(surname)) for surname in surnames]
    return " and ".join(names) if len(names) < 3 else f"{names[0]} et al."


class _Labels(BaseLabelStyle):
    def format_labels(self, entries: Iterable[Entry]) -> Iterator[str]:
        return (f"{authors(entry)}, {entry.fields['year']}" for entry in entries)


class _Style(plain.Style):
    default_label_style = _Labels


def setup(app: Sphinx) -> None:
    register_plugin("pybtex.style.formatting", "author_year", _Style)
