"""The papers' claims, figures and tables, beside what the notebooks made of them."""

import re
import tomllib
from collections import Counter
from collections.abc import Iterator, Mapping
from types import SimpleNamespace
from typing import Any

from nbformat import NotebookNode

from builder import ROOT, exhibits
from builder.contents import Page
from builder.execution import gather
from soesn import report

Executed = Mapping[Page, NotebookNode]
Entry = dict[str, Any]

# Only `make page` shows this, as it runs no notebook but its own.
NOT_BUILT = "not built"
NO_DATA = "needs the data"
_BADGES = dict(zip(report.OUTCOMES, ["success", "warning", "danger", "muted"], strict=True))


def read_papers() -> dict[str, Entry]:
    """Return ``claims.toml``, with the papers' values filled into each claim."""
    papers = tomllib.loads((ROOT / "book/claims.toml").read_text("utf-8"))
    for name, paper in papers.items():
        values = vars(_with_attributes(report.published[name]))
        for claim in paper["claims"]:
            claim["text"] = claim["text"].format(**values)
    return papers


def claims() -> dict[str, Entry]:
    """Return the claims of both papers, by id."""
    return {claim["id"]: claim for paper in read_papers().values() for claim in paper["claims"]}


def badge(outcome: str) -> str:
    """Return MyST for an outcome, which is always written out as well as coloured."""
    return f"{{bdg-{_BADGES[outcome]}}}`{outcome}`" if outcome in _BADGES else f"*{outcome}*"


def tally(executed: Executed) -> str:
    """Return a table that counts the outcomes for each paper."""
    counts = {
        paper["title"]: Counter(_outcome(claim, executed) for claim in paper["claims"])
        for paper in read_papers().values()
    }
    gaps = [gap for gap in (NO_DATA, NOT_BUILT) if any(count[gap] for count in counts.values())]
    outcomes = [*report.OUTCOMES, *gaps]
    rows = [[title, *(count[name] for name in outcomes)] for title, count in counts.items()]
    return markdown_table(["Claims of", *map(badge, outcomes)], rows)


def tables(executed: Executed) -> str:
    """Return a table of each paper's claims."""
    header = ["Where", "The paper's claim, and our finding", "Verdict"]
    sections = []
    for paper in read_papers().values():
        rows = [_claim_row(claim, executed) for claim in paper["claims"]]
        sections += [f"## {paper['title']}", markdown_table(header, rows)]
    return "\n\n".join(sections)


def figures(executed: Executed) -> str:
    """Return a list of each paper's figures and tables, with links to ours."""
    header = ["Number", "What it shows", "Verdicts that rest on it"]
    sections = []
    for paper in read_papers().values():
        rows = [_exhibit_row(exhibit, paper, executed) for exhibit in paper["exhibits"]]
        sections += [f"## {paper['title']}", markdown_table(header, rows)]
    return "\n\n".join(sections)


def problems(executed: Executed, has_data: bool) -> Iterator[str]:
    """Yield what keeps these notebooks' results from standing on the scorecard."""
    known = claims()
    for page, notebook in executed.items():
        name, verdicts = page.short_name, gather(notebook, "verdict")
        for claim_id, count in Counter(verdict["id"] for verdict in verdicts).items():
            if claim_id not in known or _page(known[claim_id]) != page:
                yield f"{name}: claims.toml does not give it the claim {claim_id!r}"
            if count > 1:
                yield f"{name}: {count} verdicts on {claim_id}"
        for verdict in verdicts:
            if not verdict["book_grid"]:
                yield f"{name}: the verdict on {verdict['id']} is not from the book's grid"
        for table in gather(notebook, "table"):
            if table["computed"]:
                yield f"{name}: {table['computed']} rows of {table['name']} are not stored"
            elif not table["book_grid"]:
                yield f"{name}: its grid is not the stored table {table['name']}"
    for paper in read_papers().values():
        for claim in paper["claims"]:
            if has_data and _page(claim) in executed and not _verdict(claim, executed):
                yield f"{claim['page']}: no verdict on {claim['id']}"
        for exhibit in paper["exhibits"]:
            if _page(exhibit) in executed and not _anchor(exhibit, executed):
                yield f"{exhibit['page']}: nothing is labelled {exhibit['label']}"


def pages_named() -> set[Page]:
    """Return every page that ``claims.toml`` refers to."""
    papers = read_papers().values()
    entries = [entry for paper in papers for entry in paper["claims"] + paper["exhibits"]]
    return set(map(_page, entries))


def markdown_table(header: list[str], rows: list[list[Any]]) -> str:
    """Return a pipe table."""
    lines = [header, ["---"] * len(header), *rows]
    cells = [[str(cell).replace("|", r"\|") for cell in line] for line in lines]
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def _with_attributes(values: Any) -> Any:
    if not isinstance(values, dict):
        return values
    return SimpleNamespace(**{name: _with_attributes(value) for name, value in values.items()})


def _page(entry: Entry) -> Page:
    return Page(f"notebooks/{entry['page']}")


def _gathered(entry: Entry, executed: Executed, kind: str) -> list[Any]:
    page = _page(entry)
    return gather(executed[page], kind) if page in executed else []


def _verdict(claim: Entry, executed: Executed) -> Entry | None:
    return next((v for v in _gathered(claim, executed, "verdict") if v["id"] == claim["id"]), None)


def _outcome(claim: Entry, executed: Executed) -> str:
    verdict = _verdict(claim, executed)
    return verdict["outcome"] if verdict else NO_DATA if _page(claim) in executed else NOT_BUILT


def _anchor(exhibit: Entry, executed: Executed) -> str | None:
    return exhibits.find(exhibit["label"], _gathered(exhibit, executed, "caption"))


def _link(entry: Entry, text: str) -> str:
    return f"[{text}](/notebooks/{entry['page']}.ipynb)"


def _claim_row(claim: Entry, executed: Executed) -> list[str]:
    verdict = _verdict(claim, executed)
    if not verdict:
        return [_link(claim, claim["where"]), claim["text"], badge(_outcome(claim, executed))]
    # The evidence was written for its own page, so its links start from there.
    folder = claim["page"].partition("/")[0]
    evidence = re.sub(r"\]\((?![/#]|\w+:)", f"](/notebooks/{folder}/", verdict["evidence"])
    where = f"[{claim['where']}](#claim-{claim['id']})"
    return [where, f"**{claim['text']}**<br>{evidence}", badge(verdict["outcome"])]


def _exhibit_row(exhibit: Entry, paper: Entry, executed: Executed) -> list[str]:
    if not (anchor := _anchor(exhibit, executed)):
        return [exhibit["label"], exhibit["text"], badge(NOT_BUILT)]
    resting = [c for c in paper["claims"] if exhibit["label"] in exhibits.named(c["where"])]
    counts = Counter(_outcome(claim, executed) for claim in resting)
    verdicts = "<br>".join(f"{count}\u00a0{badge(outcome)}" for outcome, count in counts.items())
    link = f'<a href="../notebooks/{exhibit["page"]}.html#{anchor}">{exhibit["label"]}</a>'
    return [link, exhibit["text"], verdicts or "–"]
