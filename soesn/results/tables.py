"""Answer a grid from the rows on disk, and compute the rest."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

import soesn
from soesn._utils.outputs import show
from soesn.results import provenance
from soesn.results import replay as replaying
from soesn.results.grids import Point
from soesn.results.keys import code_hash, digest, point_key
from soesn.results.store import Record, Row, Store, encode
from soesn.results.workers import Experiment, compute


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
        Workers, with one thread each; -1 for one per core.
    varies : sequence of str
        Columns that come from training, whose rounding differs between machines. If there are
        any, a replay compares these alone, to the spread over the parameter ``seed``. Otherwise
        it compares every output, to rounding.
    replay : bool
        False for results that never repeat, such as timings.

    Returns
    -------
    pandas.DataFrame
        Parameters, outputs and ``seconds``, the point's CPU time shared among its rows.
        ``attrs["book_grid"]`` tells whether the points are exactly those that the book stores,
        and ``attrs["simulated"]`` whether any of them used simulated data.
    """
    points = [dict(point) for point in points]
    if not points:
        raise ValueError(f"{name}: the grid has no point")
    encode(points)  # refuses a parameter that cannot be stored, before any work is done
    code = code_hash(function)
    dataset_names = {str(point["dataset"]) for point in points if "dataset" in point}
    data = {dataset: soesn.datasets.fingerprint(dataset) for dataset in sorted(dataset_names)}
    keys = [point_key(code, point, data.get(str(point.get("dataset")))) for point in points]
    simulated = any(dataset in soesn.datasets.SIMULATORS for dataset in data)
    wanted = dict(zip(keys, points, strict=True))

    book = Store(stored_folder(), name)
    own = Store(Path(os.environ.get("SOESN_RESULTS") or "soesn-results"), name)
    stored = book.records()
    with TemporaryDirectory() as scratch:
        if simulated and own.folder == book.folder:
            own = Store(Path(scratch), name)
        known = own.records() | stored
        missing = {key: point for key, point in wanted.items() if key not in known}
        if missing and os.environ.get("SOESN_READ_ONLY") == "1":
            raise LookupError(
                f"{name}: {len(missing)} of {len(wanted)} points are not stored, and "
                f"SOESN_READ_ONLY forbids computing them. The first: {next(iter(missing.values()))}"
            )
        try:
            known |= _add(own, name, function, missing, n_jobs, {"code": code, "data": data})
        except BaseException:
            own.compact(wanted)
            raise
        own.compact(wanted, prune=os.environ.get("SOESN_PRUNE") == "1")
        rows = {key: (book if key in stored else own).rows(known[key]) for key in wanted}

    timed = [_timed([row | wanted[key] for row in rows[key]], known[key]) for key in keys]
    table = _frame([row for point_rows in timed for row in point_rows])
    varies = [varies] if isinstance(varies, str) else list(varies)
    if unknown := sorted(set(varies) - set(table.columns)):
        raise ValueError(f"{name}: varies names {unknown}, but the columns are {list(table)}")
    checkable = {key: stored[key] for key in wanted if key in stored and replay}
    n_replayed = _replay(name, function, wanted, rows, checkable, varies, n_jobs)

    is_book_grid = wanted.keys() == (book.records() if own.folder == book.folder else stored).keys()
    table.attrs = {"name": name, "book_grid": is_book_grid, "simulated": simulated}
    read_records = [known[key] for key in wanted if key not in missing]
    _announce(table, read_records, [known[key] for key in missing], n_replayed)
    return table


def read(name: str) -> pd.DataFrame:
    """Return the whole of one of the book's stored tables, whichever notebook made it."""
    book = Store(stored_folder(), name)
    records = book.records()
    if not records:
        names = ", ".join(sorted(path.stem for path in book.folder.glob("*.csv"))) or "none"
        raise FileNotFoundError(f"no table {name!r} in {book.folder}; the tables there: {names}")
    table = _frame(
        [row for record in records.values() for row in _timed(book.rows(record), record)]
    )
    table.attrs = {"name": name, "book_grid": True, "simulated": False}
    return table


def _add(
    store: Store,
    name: str,
    function: Experiment,
    points: Mapping[str, Point],
    n_jobs: int,
    facts: dict[str, Any],
) -> dict[str, Record]:
    if not points:
        return {}
    facts = facts | provenance.describe()
    run_name = f"r{digest(facts)[:6]}"
    store.add_run(run_name, facts)
    records = {}
    for finished in compute(name, function, points, n_jobs):
        records[finished.key] = Record(finished.key, run_name, finished.seconds, finished.cells)
        store.add(records[finished.key], finished.arrays)
    return records


def _replay(
    name: str,
    function: Experiment,
    points: Mapping[str, Point],
    rows: Mapping[str, list[Row]],
    stored: Mapping[str, Record],
    varies: Sequence[str],
    n_jobs: int,
) -> int:
    n_points = int(os.environ.get("SOESN_REPLAY") or 0)
    if not n_points:
        return 0
    seconds = {key: record.seconds for key, record in stored.items() if _has_data(points[key])}
    chosen = {key: points[key] for key in replaying.sample(seconds, n_points)}
    tolerances = {column: replaying.seed_tolerance(points, rows, column) for column in varies}
    with TemporaryDirectory() as scratch:
        store = Store(Path(scratch), name)
        for key, record in _add(store, name, function, chosen, n_jobs, {}).items():
            if varies:
                found = replaying.trained_differences(rows[key], store.rows(record), tolerances)
            else:
                found = replaying.differences(rows[key], store.rows(record))
            if found:
                raise replaying.ReplayError(
                    f"{name}: the stored result at {points[key]} does not repeat: "
                    + "; ".join(found[:5])
                )
    return len(chosen)


def _has_data(point: Point) -> bool:
    return "dataset" not in point or soesn.datasets.available(point["dataset"])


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
    table: pd.DataFrame, read: Sequence[Record], computed: Sequence[Record], n_replayed: int
) -> None:
    n_read, n_computed = (sum(len(record.cells) for record in part) for part in (read, computed))
    seconds = sum(record.seconds for record in [*read, *computed])
    show(
        f"{table.attrs['name']}: {n_read:,} {'row' if n_read == 1 else 'rows'} read, "
        f"{n_computed:,} computed; the work took {duration(seconds)} on one core.",
        table=table.attrs
        | {"read": n_read, "computed": n_computed, "replayed": n_replayed, "seconds": seconds},
    )


def duration(seconds: float) -> str:
    """Write a time in the unit that suits it.

    >>> duration(4.26), duration(600), duration(9000)
    ('4.3 s', '10 min', '2.5 h')
    """
    if seconds < 100:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"
