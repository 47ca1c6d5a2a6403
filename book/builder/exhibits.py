"""Figures and tables: the anchor of each on its page, and the papers' numbers for them."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

_LABEL = re.compile(r"(Fig|Table)s?\.? ((?:\d+[a-z]?(?:[–-]|, | and )?)+)")


def named(label: str) -> set[str]:
    """Return the single figures and tables that a label names."""
    found = set()
    for kind, numbers in _LABEL.findall(label):
        for first, last in re.findall(r"(\d+)[a-z]?(?:[–-](\d+))?", numbers):
            span = range(int(first), int(last or first) + 1)
            found |= {f"{'Fig.' if kind == 'Fig' else kind} {number}" for number in span}
    return found


def anchors(captions: Iterable[Mapping[str, Any]]) -> list[str]:
    """Return an id for each of a page's captions: from the paper's number, or else a count."""
    ids, seen = [], Counter[str]()
    for caption in captions:
        stem = "-".join(re.findall(r"[a-z0-9]+", (caption["label"] or "").lower()))
        stem = stem or f"our-{caption['kind']}"
        seen[stem] += 1
        ids.append(stem if caption["label"] and seen[stem] == 1 else f"{stem}-{seen[stem]}")
    return ids


def find(exhibit: str, captions: list[Any]) -> str | None:
    """Return the anchor of the first caption that names an exhibit, such as "Fig. 13"."""
    pairs = zip(captions, anchors(captions), strict=True)
    return next((id for caption, id in pairs if exhibit in named(caption["label"] or "")), None)


def index_entries(label: str | None) -> str:
    """Return MyST that makes a search for any spelling of these numbers lead here."""
    spellings = [
        exhibit.replace("Fig.", word)
        for exhibit in sorted(named(label or ""))
        for word in ("Fig.", "Fig", "Figure")
    ]
    entries = "".join(f"   ! {spelling}\n" for spelling in dict.fromkeys(spellings))
    return f"```{{eval-rst}}\n.. index::\n{entries}```" if entries else ""
