"""Turn an executed notebook into one that reads well in Jupyter, which knows no MyST."""

import copy
import functools
import re
from collections.abc import Mapping
from typing import Any

from nbformat import NotebookNode
from nbformat.v4 import new_code_cell
from pybtex.database import parse_file

from builder import ROOT, citations
from builder.execution import facts, outputs

_SITE_ONLY = r"(?m)^(?::{3,}.*|:[\w-]+:.*|\([\w-]+\)=|<!-- generated: .* -->)\n?"


def for_jupyter(
    notebook: NotebookNode, claims: Mapping[str, Any], repository: str | None
) -> NotebookNode:
    """Return the notebook with plain Markdown, and with each verdict under its claim."""
    plain = copy.deepcopy(notebook)
    plain.metadata.pop("soesn", None)
    prose = [cell for cell in plain.cells if cell.cell_type == "markdown"]
    equations = re.findall(r"(?m)\$\$ \(([\w-]+)\)$", "\n".join(cell.source for cell in prose))
    for cell in prose:
        cell.source = markdown(cell.source, equations)
    for output in outputs(plain):
        if text := output.get("data", {}).get("text/markdown"):
            if claim := claims.get(facts(output).get("verdict", {}).get("id")):
                text = f"> The paper's claim: **{claim['text']}**\n>\n{text}"
            output.data["text/markdown"] = markdown(text, equations)
    if repository:
        install = f'get_ipython().run_line_magic("pip", "install git+{repository}")'
        source = (
            f'import importlib.util\n\nif not importlib.util.find_spec("soesn"):\n    {install}'
        )
        plain.cells.insert(1, new_code_cell(source, id="install"))
    return plain


def markdown(myst: str, equations: list[str]) -> str:
    """Return MyST as plain Markdown. ``equations`` are the page's labels, in order."""
    text = re.sub(r"\{cite:([tp])\}`([^`]+)`", _citation, myst)
    text = re.sub(r"\{eq\}`([\w-]+)`", lambda m: f"({equations.index(m[1]) + 1})", text)
    text = re.sub(
        r"(?m)\$\$ \(([\w-]+)\)$", lambda m: rf"\tag{{{equations.index(m[1]) + 1}}}$$", text
    )
    text = re.sub(r"(?m)^:{3,}\{grid-item-card\} (.*)$", r"**\1.**", text)
    text = re.sub(_SITE_ONLY, "", text)
    # The other pages are not beside a downloaded notebook.
    return re.sub(r"\[([^][]+)\]\((?!\w+:|#)[^()\s]+\)", r"\1", text)


def _citation(found: re.Match[str]) -> str:
    works = [_author_and_year(key.strip()) for key in found[2].split(",")]
    if found[1] == "t":
        return ", ".join(f"{author} ({year})" for author, year in works)
    return f"({'; '.join(f'{author}, {year}' for author, year in works)})"


@functools.cache
def _author_and_year(key: str) -> tuple[str, str]:
    entry = parse_file(ROOT / "book/references.bib").entries[key]
    return citations.authors(entry), entry.fields["year"]
