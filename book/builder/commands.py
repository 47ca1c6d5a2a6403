"""What each command of ``book/build.py`` does."""

import math
import shutil
import subprocess
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from tempfile import TemporaryDirectory
from typing import Any

import joblib
from filelock import FileLock, Timeout

from builder import (
    BUILD,
    ROOT,
    STORED,
    BuildError,
    api,
    assets,
    contents,
    execution,
    parameters,
    rekeying,
    scorecard,
    site,
)
from builder.contents import Page
from soesn.results.store import Store

# Notebooks never wait for the network: the build has already tried it, once.
_OFFLINE = {"SOESN_OFFLINE": "1"}
_READ_ONLY = {"SOESN_READ_ONLY": "1"}
_CHEAP_REPLAY = {"SOESN_REPLAY_SECONDS": "5"}
REPLAYED_POINTS = 1  # of each table, at least; the replay adds more while they are cheap
# What readers search for, and the page that they expect.
SEARCHES = {
    "vigilance": "notebooks/soconvesn/4_3_sorn_effects",
    "Fig. 13": "notebooks/soconvesn/4_6_reproducibility",
    "Table 2": "notebooks/soconvesn/4_7_search_spaces",
    "CuckooSampler": "book/api/soesn.CuckooSampler",
    "Kinect CSV": "book/data",
    "install": "book/installing",
    "levy": "notebooks/cuckoo/2_cuckoo_search",
}


def setup() -> None:
    """Fetch MathJax, so that later commands need no network."""
    if not assets.mathjax():
        raise BuildError("MathJax could not be fetched, through npm or from its CDN")


def book() -> None:
    """Run every notebook, and build the site."""
    present = assets.present_datasets(download=True)
    executed = _build_book(present, _OFFLINE)
    for problem in scorecard.problems(executed, has_data=not assets.absent_titles(present)):
        print(f"Note: {problem}")
    print(f"The book is at {(site.html_folder(ROOT) / 'index.html').as_uri()}")


def publish() -> None:
    """Build the site afresh, from stored rows and real data alone, or fail."""
    html = site.html_folder(ROOT)
    # Figures of an earlier build may show simulated data, and Sphinx never deletes one.
    for folder in (html, site.doctree_folder(ROOT)):
        shutil.rmtree(folder, ignore_errors=True)
    present = assets.present_datasets(download=True)
    if absent := assets.absent_titles(present):
        raise BuildError(
            f"No data for {', '.join(absent)}, and a published site shows real data only. "
            "book/data.md says where the files go."
        )
    with _stored_rows_only() as environment:
        executed = _build_book(present, environment | _READ_ONLY)
    problems = list(scorecard.problems(executed, has_data=True))
    problems += [
        f"{page.short_name}: simulated data stands in for {name}"
        for page, notebook in executed.items()
        for name in execution.gather(notebook, "simulated")
    ]
    _fail_on(problems)
    print(f"The site to publish is in {html}")


def check(minutes: float | None = None) -> None:
    """Build the book from stored rows alone, replay some, browse it, and run the quick profiles.

    With ``minutes``, only cheap points are replayed, and no quick run starts after that time.
    """
    deadline = math.inf if minutes is None else time.monotonic() + 60 * minutes
    replay = {"SOESN_REPLAY": str(REPLAYED_POINTS)} | ({} if minutes is None else _CHEAP_REPLAY)
    present = assets.present_datasets()
    has_data = not assets.absent_titles(present)
    shutil.rmtree(execution.CACHE, ignore_errors=True)
    with _stored_rows_only() as clean, ThreadPoolExecutor(1) as beside:
        executed = _build_book(present, clean | _READ_ONLY | replay)
        _report_replays(executed)
        problems = list(scorecard.problems(executed, has_data))
        lacking = scorecard.pages_named() - executed.keys()
        problems += [f"claims.toml names {page.name}, which is not in the book" for page in lacking]
        visible = beside.submit(execution.execute_visible, list(executed), clean | _READ_ONLY)
        _fail_on(problems + _browse())
        visible.result()
        if has_data:
            profiled = [page for page in executed if "profile" in _declared(page)]
            execution.execute_quick(_last_changed_first(profiled), clean, deadline)


def _browse() -> list[str]:
    from builder import browser

    # The API's pages share one form, so those of the top-level names stand for all.
    names = [page.name for page in contents.pages()]
    names += [name for name in api.pages() if name.count(".") == 1]
    with browser.reading(site.html_folder(ROOT)) as reader:
        problems = [fault for name in names for fault in reader.check(name)]
        problems += [fault for pair in SEARCHES.items() for fault in reader.check_search(*pair)]
        problems += reader.check_download(SEARCHES["vigilance"])
    print(f"Checked {len(names)} pages, the search and a download in Chromium")
    return problems


def _last_changed_first(pages: Sequence[Page]) -> list[Page]:
    def changed(page: Page) -> str:
        command = ["git", "log", "-1", "--format=%ct", "--", str(page.source)]
        return subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout

    return sorted(pages, key=changed, reverse=True)


def page(name: str, given: Mapping[str, Any], phone: bool, dark: bool) -> None:
    """Build one page in a folder of its own, check it, and photograph it."""
    from builder import browser

    chosen = contents.find(name)
    present = assets.present_datasets()
    executed = {
        other: notebook
        for other in contents.complete_pages()
        if other != chosen and (notebook := execution.last_executed(other))
    }
    if given:
        executed[chosen] = execution.execute(chosen, _read(chosen, given), _OFFLINE)
    elif chosen.is_notebook:
        executed |= execution.execute_all([chosen], present, _OFFLINE)
    folder = BUILD / "pages" / chosen.short_name
    problems = site.build(folder, executed, only=[chosen])
    if chosen.is_notebook and not given:
        has_data = not assets.absent_titles(present)
        problems += scorecard.problems({chosen: executed[chosen]}, has_data)
    width = browser.PHONE if phone else browser.WIDE
    with browser.reading(site.html_folder(folder), width, dark) as reader:
        problems += reader.check(chosen.name)
        print(*reader.screenshots(folder / "screenshots"), sep="\n")
    print(site.html_folder(folder) / f"{chosen.name}.html", flush=True)
    _fail_on(problems)


def run(name: str, given: Mapping[str, Any]) -> None:
    """Run one notebook with the given parameters, and print what it found."""
    chosen = contents.find(name)
    notebook = execution.execute(chosen, _read(chosen, given), watched=True)
    for output in execution.outputs(notebook):
        if execution.facts(output) and "image" not in execution.facts(output):
            print(f"\n{output.data['text/plain']}")
    path = BUILD / "runs" / f"{chosen.short_name}.ipynb"
    execution.save(notebook, path)
    print(f"\nThe notebook, with its figures, is {path}")


def reproduce(names: Sequence[str]) -> None:
    """Compute every stored table from nothing, or bring the named notebooks' tables up to date."""
    # A full run works apart, so that the book's tables stay whole until all the new ones are.
    folder = STORED if names else BUILD / "reproduce"
    environment = {"SOESN_STORED": str(folder), "SOESN_RESULTS": str(folder), "SOESN_PRUNE": "1"}

    def failures(pages: Iterable[Page]) -> dict[Page, str]:
        failed = {}
        for page in pages:
            print(page.short_name, flush=True)
            workers = {"n_jobs": joblib.cpu_count()} if "n_jobs" in _declared(page) else {}
            try:
                execution.execute(page, workers, environment, watched=True)
            except BuildError as error:
                failed[page] = str(error)
        return failed

    pages = [contents.find(name) for name in names] or _experiments()
    with nullcontext() if names else _only_full_run():
        # The second pass is for a page that reads a table which a later page makes.
        _fail_on(list(failures(failures(pages)).values()))
        if not names:
            shutil.rmtree(STORED, ignore_errors=True)
            folder.replace(STORED)
    print(f"The tables are in {STORED}")


def rekey(names: Sequence[str]) -> None:
    """Move the named notebooks' rows to their new keys, if every replayed row repeats exactly."""
    moves = rekeying.plan([contents.find(name) for name in names], STORED)
    if not moves:
        raise BuildError("No key has changed, so nothing was replayed or moved.")
    unchecked = []
    for move in moves:
        if move.n_replayed:
            Store(STORED, move.table).move(move.old_keys, move.code)
            print(
                f"{move.table}: {move.n_replayed:,} points repeated, {len(move.old_keys):,} moved"
            )
        else:
            unchecked.append(
                f"{move.table}: not moved, since it has replay=False and cannot be checked. "
                f'Compute it again with `make reproduce NB="{" ".join(names)}"`.'
            )
    _fail_on(unchecked)


def _report_replays(executed: scorecard.Executed) -> None:
    tables = [table for run in executed.values() for table in execution.gather(run, "replay")]
    replayed = [table for table in tables if table["n_points"]]
    print(
        f"Replayed {sum(table['n_points'] for table in replayed)} points of {len(replayed)} of the "
        f"{len(tables)} stored tables, in {sum(table['seconds'] for table in replayed):.0f} s"
    )
    if left_out := [table["name"] for table in tables if not table["n_points"]]:
        print(f"Not replayed: {', '.join(left_out)}")
    if undecided := [table["name"] for table in replayed if not table["decided"]]:
        print(f"Too few points to rule out a change of five points in: {', '.join(undecided)}")


def _only_full_run() -> AbstractContextManager[Any]:
    """Of two runs, the first to end would move the folder, and the other store half a book."""
    BUILD.mkdir(exist_ok=True)
    try:
        return FileLock(BUILD / "reproduce.lock").acquire(blocking=False)
    except Timeout:
        raise BuildError(
            "`build.py reproduce` is already running. It goes on if only `make` was killed."
        ) from None


@contextmanager
def _stored_rows_only() -> Iterator[dict[str, str]]:
    """Yield environment variables under which no row of the user's own reruns is found."""
    with TemporaryDirectory() as scratch:
        yield _OFFLINE | {"SOESN_STORED": str(STORED), "SOESN_RESULTS": scratch}


def _experiments() -> list[Page]:
    notebooks = [page for page in contents.complete_pages() if page.is_notebook]
    return [page for page in notebooks if b"results.run(" in page.source.read_bytes()]


def _build_book(present: list[str], environment: Mapping[str, str]) -> scorecard.Executed:
    notebooks = [page for page in contents.complete_pages() if page.is_notebook]
    if absent := assets.absent_titles(present):
        print(
            f"No data for {', '.join(absent)}: stored results are shown, and live cells use "
            "simulated data (see book/data.md)."
        )
    executed = execution.execute_all(notebooks, present, environment)
    _fail_on(site.build(ROOT, executed))
    return executed


def _declared(page: Page) -> dict[str, Any]:
    try:
        return parameters.defaults(execution.read_source(page))
    except BuildError as error:
        raise BuildError(f"{page.short_name}: {error}") from None


def _read(page: Page, given: Mapping[str, Any]) -> dict[str, Any]:
    return parameters.read(given, _declared(page))


def _fail_on(problems: Sequence[str]) -> None:
    if problems:
        raise BuildError("\n".join(problems))
