"""Move stored rows to the keys of experiments that were tidied but give the same results."""

import io
import os
import random
import runpy
import shutil
from collections.abc import Iterable, Mapping, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest import mock

import pandas as pd

from builder import BuildError
from builder.contents import Page
from soesn import results
from soesn.results import provenance, replay, tables
from soesn.results.grids import Point
from soesn.results.store import Record, Store
from soesn.results.workers import Experiment

# A table's CPU time for combinations of settings, once every single value has been replayed.
COMBINATION_SECONDS = 60.0


@dataclass(frozen=True)
class Move:
    """The present key of each point that is to move, under its new key."""

    table: str
    code: str
    old_keys: dict[str, str]
    n_replayed: int


def plan(pages: Sequence[Page], folder: Path) -> list[Move]:
    """Run the notebooks against a copy of ``folder``, and return the moves that they need."""
    moves = []

    def run(
        name: str,
        function: Experiment,
        points: Iterable[Mapping[str, Any]],
        n_jobs: int = 1,
        varies: Sequence[str] = (),
        replay: bool = True,
    ) -> pd.DataFrame:
        request = tables.Request(function, [dict(point) for point in points])
        store = Store(tables.stored_folder(), name)
        if old := _old_records(store, request):
            n_replayed = _replay_sample(store, request, old) if replay else 0
            old_keys = {key: record.key for key, record in old.items()}
            moves.append(Move(name, request.code, old_keys, n_replayed))
            # The notebook's later cells need the table.
            store.move(old_keys, request.code)
        return tables.run(name, function, [request.points[key] for key in request.keys])

    with TemporaryDirectory() as scratch:
        copy = str(shutil.copytree(folder, Path(scratch, "results")))
        environment = {"SOESN_STORED": copy, "SOESN_RESULTS": copy, "SOESN_READ_ONLY": "1"}
        environment |= {"SOESN_REPLAY": "0", "SOESN_PRUNE": "0", "MPLBACKEND": "agg"}
        with mock.patch.dict(os.environ, environment), mock.patch.object(results, "run", run):
            for page in pages:
                print(page.short_name, flush=True)
                try:
                    with redirect_stdout(io.StringIO()):
                        runpy.run_path(str(page.source), run_name="__main__")
                except (BuildError, replay.ReplayError) as error:
                    raise BuildError(
                        f"{error}\nNothing was changed. To compute the rows again, run "
                        f"`make reproduce NB={page.short_name}`."
                    ) from None
    return moves


def sample(points: Mapping[str, Point]) -> tuple[list[str], list[str]]:
    """Return keys that cover every value of each parameter, and keys for the other combinations.

    Seeds are not settings. Two are covered, since many a mistake leaves seed 0 as it is.
    """
    keys = list(points)
    random.Random(0).shuffle(keys)
    values = {
        key: {(name, repr(value)) for name, value in point.items() if name != "seed"}
        for key, point in points.items()
    }
    needed: list[str] = []
    uncovered = set().union(*values.values())
    while uncovered:
        needed.append(max(keys, key=lambda key: len(values[key] & uncovered)))
        uncovered -= values[needed[-1]]
    for key in keys:
        seeds = {repr(points[other].get("seed")) for other in needed}
        if len(seeds) < 2 and repr(points[key].get("seed")) not in seeds:
            needed.append(key)

    settings = {key: frozenset(item for item in values[key] if item[0] != "fold") for key in keys}
    covered = {settings[key] for key in needed}
    return needed, list(
        {settings[key]: key for key in keys if settings[key] not in covered}.values()
    )


def _old_records(store: Store, request: tables.Request) -> dict[str, Record]:
    """Find what an earlier function stored for each point that this one lacks."""
    records, runs = store.records(), store.runs()
    found = request.find(records, runs)
    old = {}
    for key, point in request.points.items():
        if key in found:
            continue
        # The data's hash is part of these keys, so rows from other data are not among them.
        old_keys = [request.key(point, run["code"], run.get("keys", 1)) for run in runs.values()]
        candidates = [records[old_key] for old_key in old_keys if old_key in records]
        if not candidates:
            changed = any(
                run["data"].get(name, fingerprint) != fingerprint
                for run in runs.values()
                for name, fingerprint in request.data.items()
            )
            cause = "its data has changed" if changed else "no function has computed it"
            raise BuildError(f"{store.csv.stem}: the point {point} is not stored, as {cause}.")
        old[key] = candidates[-1]
    return old


def _replay_sample(store: Store, request: tables.Request, old: Mapping[str, Record]) -> int:
    for key in old:
        if not replay.has_data(request.points[key]):
            dataset = request.points[key]["dataset"]
            raise BuildError(f"{store.csv.stem}: {dataset} is absent, so it cannot be replayed.")
    runs = store.runs()

    def repeat(key: str) -> float:
        fresh, seconds = replay.recompute(request.function, request.points[key])
        if found := replay.differences(store.rows(old[key]), fresh, exact=True):
            message = f"{store.csv.stem}: the point {request.points[key]} does not repeat: {found}."
            if not provenance.rounds_as_here(runs[old[key].run]):
                message += "\nOther hardware or libraries made it, which may also be the cause."
            raise BuildError(message)
        return seconds

    # Rows of several earlier functions may share a table, and each of those must be compared.
    needed, further = sample(
        {key: request.points[key] | {"_code": runs[old[key].run]["code"]} for key in old}
    )
    for key in needed:
        repeat(key)
    seconds: list[float] = []
    while further and sum(seconds) < COMBINATION_SECONDS:
        seconds.append(repeat(further.pop()))
    return len(needed) + len(seconds)
