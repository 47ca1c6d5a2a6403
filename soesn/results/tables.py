"""Answer a grid from the rows on disk, and compute the rest."""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

import soesn
from soesn._utils.outputs import show
from soesn.results import replay as replaying
from soesn.results.grids import Point
from soesn.results.keys import VERSION, code_hash, point_key
from soesn.results.store import Record, Row, Store, encode, run_name
from soesn.results.workers import Experiment, compute


class Request:
    """The points that are asked of a function, with the keys of their rows."""

    def __init__(self, function: Experiment, points: Sequence[Point]) -> None:
        self.function = function
        self.code = code_hash(function)
        names = sorted({str(point["dataset"]) for point in points if "dataset" in point})
        self.data = {name: soesn.datasets.fingerprint(name) for name in names}
        self.keys = [self.key(point, self.code) for point in points]
        self.points = dict(zip(self.keys, points, strict=True))

    def key(self, point: Point, code: str, version: int = VERSION) -> str:
        """Return a point's key under the function with hash ``code``."""
        return point_key(code, point, self.data.get(str(point.get("dataset"))), version)

    def find(self, records: Mapping[str, Record], runs: Mapping[str, Any]) -> dict[str, Record]:
        """Return the records that answer the points, whichever version of the keys they have."""
        found = {key: records[key] for key in self.points if key in records}
        if early := _with_early_keys(records, runs):
            code = code_hash(self.function, version=1)
            for key, point in self.points.items():
                if record := early.get(self.key(point, code, version=1)):
                    found.setdefault(key, record)
        return found


def stored_folder() -> Path:
    """Return the folder of the book's own rows."""
    if chosen := os.environ.get("SOESN_STORED"):
        return Path(chosen)
    # A wheel holds a copy of the checkout's folder.
    package = Path(soesn.__file__).parent
    return package / "stored" if (package / "stored").is_dir() else package.parent / "book/results"


def run(
    name: str,
    function: Experiment,
    points: Iterable[Mapping[str, Any]],
    n_jobs: int = 1,
    varies: Sequence[str] = (),
    replay: bool = True,
) -> pd.DataFrame:
    """Return ``function(**point)`` for every point, computing only what is not yet on disk.

    Parameters
    ----------
    name : str
        The table's name, which is also that of its files.
    function : callable
        Returns a dictionary (one row) or a list of them. Values are numbers, text, None, lists,
        dictionaries or arrays. Tuples and one-dimensional arrays come back as lists.
    points : iterable of dict
        The arguments of each call, as from :func:`grid`. An argument called ``dataset`` names
        data for :func:`soesn.datasets.load`, whose hash becomes part of the key.
    n_jobs : int
        The number of worker processes, with one thread each; -1 for one per core.
    varies : sequence of str
        The columns, such as an accuracy, that may differ between machines because training
        magnifies rounding errors. If the stored rows were made with other hardware or libraries, a
        replay (see ``SOESN_REPLAY``) compares only the means of these columns. It uses enough
        points to detect a change of 0.05, or of 5% in a value above 1. If no column is named, it
        compares every output, allowing for rounding.
    replay : bool
        Pass False for results that never repeat exactly, such as timings. They are then never
        replayed.

    Returns
    -------
    pandas.DataFrame
        The arguments, the outputs and ``seconds``, which is the point's CPU time divided among its
        rows. ``attrs["book_grid"]`` tells whether the points are exactly those that the book
        stores, and ``attrs["simulated"]`` whether any of them used simulated data.
    """
    points = [dict(point) for point in points]
    if not points:
        raise ValueError(
            f"{name}: the grid has no point, so there is nothing to compute; check whether one of "
            "its lists of values is empty"
        )
    encode(points)  # refuses a parameter that cannot be stored, before any work is done
    request = Request(function, points)
    wanted = request.points
    simulated = any(dataset in soesn.datasets.SIMULATORS for dataset in request.data)
    read_only = os.environ.get("SOESN_READ_ONLY") == "1"

    book = Store(stored_folder(), name)
    own = Store(Path(os.environ.get("SOESN_RESULTS") or "soesn-results"), name)
    with TemporaryDirectory() as scratch:
        if simulated and own.folder == book.folder:
            own = Store(Path(scratch), name)
        if not read_only:
            _update_keys(own, request)
        in_book = book.records()
        stored = request.find(in_book, book.runs())
        known = request.find(own.records(), own.runs()) | stored
        missing = {key: point for key, point in wanted.items() if key not in known}
        if missing and read_only:
            raise LookupError(
                f"{name}: {len(missing)} of {len(wanted)} points are not stored, and "
                "SOESN_READ_ONLY forbids computing them. The first is "
                f"{next(iter(missing.values()))}"
            )
        try:
            known |= _add(own, name, request, missing, n_jobs)
        except BaseException:
            own.compact(wanted)
            raise
        used = dict.fromkeys(known[key].key for key in wanted)
        own.compact(used, prune=os.environ.get("SOESN_PRUNE") == "1")
        rows = {key: (book if key in stored else own).rows(known[key]) for key in wanted}

    timed = [_timed([row | wanted[key] for row in rows[key]], known[key]) for key in request.keys]
    table = _frame([row for point_rows in timed for row in point_rows])
    varies = [varies] if isinstance(varies, str) else list(varies)
    if unknown := sorted(set(varies) - set(table.columns)):
        raise ValueError(f"{name}: varies names {unknown}, but the columns are {list(table)}")
    n_points = int(os.environ.get("SOESN_REPLAY") or 0) if replay else 0
    replayed = replaying.check(book, function, wanted, stored, varies, n_points)

    is_book_grid = used.keys() == (book.records() if own.folder == book.folder else in_book).keys()
    table.attrs = {"name": name, "book_grid": is_book_grid, "simulated": simulated}
    read_records = [known[key] for key in wanted if key not in missing]
    _announce(table, read_records, [known[key] for key in missing], replayed)
    return table


def read(name: str) -> pd.DataFrame:
    """Return the whole of one of the book's stored tables, whichever notebook made it."""
    book = Store(stored_folder(), name)
    records = book.records()
    if not records:
        names = ", ".join(sorted(path.stem for path in book.folder.glob("*.csv"))) or "none"
        raise FileNotFoundError(
            f"no table {name!r} in {book.folder}; the tables there are: {names}"
        )
    table = _frame(
        [row for record in records.values() for row in _timed(book.rows(record), record)]
    )
    table.attrs = {"name": name, "book_grid": True, "simulated": False}
    return table


def _with_early_keys(records: Mapping[str, Record], runs: Mapping[str, Any]) -> dict[str, Record]:
    return {
        key: record for key, record in records.items() if "keys" not in runs.get(record.run, {})
    }


def _update_keys(store: Store, request: Request) -> None:
    """Give rows of version 1 the keys of the grid that first asks for them.

    They do not record whether they were made from a list or a tuple, and would answer both.
    """
    runs = store.runs()
    if any("keys" not in facts for facts in runs.values()):
        early = _with_early_keys(request.find(store.records(), runs), runs)
        if early:
            with suppress(OSError):  # a folder that cannot be written still answers
                store.move({key: record.key for key, record in early.items()}, request.code)


def _add(
    store: Store, name: str, request: Request, points: Mapping[str, Point], n_jobs: int
) -> dict[str, Record]:
    if not points:
        return {}
    records = {}
    for done in compute(name, request.function, points, n_jobs):
        facts = {"code": request.code, "keys": VERSION, "data": request.data} | done.made_with
        records[done.key] = Record(done.key, run_name(facts), done.seconds, done.cells)
        store.add(records[done.key], done.arrays, facts)
    return records


def _timed(rows: list[Row], record: Record) -> list[Row]:
    return [
        row if "seconds" in row else row | {"seconds": record.seconds / len(rows)} for row in rows
    ]


def _frame(rows: Sequence[Row]) -> pd.DataFrame:
    columns = {}
    for column in sorted(dict.fromkeys(name for row in rows for name in row), key="seconds".__eq__):
        values = [row.get(column, np.nan) for row in rows]
        cells = pd.Series(np.fromiter(values, dtype=object, count=len(values)), dtype=object)
        # pandas would turn None into NaN.
        columns[column] = cells if any(value is None for value in values) else cells.infer_objects()
    return pd.DataFrame(columns)


def _announce(
    table: pd.DataFrame,
    read: Sequence[Record],
    computed: Sequence[Record],
    replayed: replaying.Outcome,
) -> None:
    n_read, n_computed = (sum(len(record.cells) for record in part) for part in (read, computed))
    seconds = sum(record.seconds for record in [*read, *computed])
    show(
        f"{table.attrs['name']}: {n_read:,} {'row' if n_read == 1 else 'rows'} read from disk, "
        f"{n_computed:,} computed now. In all, computing this table took {duration(seconds)} on "
        "one core.",
        table=table.attrs | {"read": n_read, "computed": n_computed, "seconds": seconds},
        replay={"name": table.attrs["name"]} | replayed._asdict(),
    )


def duration(seconds: float) -> str:
    """Write a time in the unit that suits it.

    >>> from soesn.results.tables import duration
    >>> duration(4.26), duration(600), duration(9000)
    ('4.3 s', '10 min', '2.5 h')
    """
    if seconds < 100:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"
