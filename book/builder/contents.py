"""The book's pages, as ``_toc.yml`` lists them."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from builder import ROOT, BuildError


@dataclass(frozen=True)
class Page:
    """A MyST file or a jupytext notebook. ``name`` is its path from the root, with no suffix."""

    name: str

    @property
    def source(self) -> Path:
        prose = ROOT / f"{self.name}.md"
        return prose if prose.exists() else ROOT / f"{self.name}.py"

    @property
    def is_notebook(self) -> bool:
        return self.source.suffix == ".py"

    @property
    def short_name(self) -> str:
        """The name as a user types it, such as ``soconvesn/4_4_tuning``."""
        return self.name.partition("/")[2]


def pages() -> list[Page]:
    """Return the pages in reading order."""
    return [Page(name) for name in _files(yaml.safe_load((ROOT / "_toc.yml").read_bytes()))]


def complete_pages() -> list[Page]:
    """Return the pages, having checked that the contents and the files agree."""
    listed = pages()
    if absent := [page.name for page in listed if not page.source.exists()]:
        raise BuildError(f"_toc.yml lists pages that do not exist: {', '.join(absent)}")
    found = {*ROOT.glob("notebooks/**/*.py"), *ROOT.glob("book/*.md")}
    found = {path for path in found if ".ipynb_checkpoints" not in path.parts}
    if unlisted := sorted(found - {page.source for page in listed}):
        raise BuildError(f"_toc.yml lacks {', '.join(str(p.relative_to(ROOT)) for p in unlisted)}")
    return listed


def find(name: str) -> Page:
    """Return the page that a user means, with or without its top folder and suffix."""
    stem = name.removesuffix(".py").removesuffix(".md")
    for folder in ("notebooks", "book"):
        page = Page(f"{folder}/{stem.removeprefix(f'{folder}/')}")
        if page.source.exists():
            return page
    known = "\n  ".join(page.short_name for page in pages())
    raise BuildError(f"there is no page {name!r}. The pages are:\n  {known}")


def _files(entry: Any) -> Iterator[str]:
    yield from (entry[key] for key in ("root", "file") if key in entry)
    for key in ("parts", "chapters", "sections"):
        for child in entry.get(key, []):
            yield from _files(child)
