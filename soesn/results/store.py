"""A table on disk.

``NAME.csv``
    One row a line. ``_key`` ties together the rows of a point, ``_seconds`` is the point's CPU
    time, and ``_run`` names an entry of ``NAME.json``.
``NAME.json``
    The format's version, and the commit, data, libraries and hardware of each run.
``NAME.journal``
    Points finished since the CSV file was last written, one JSON line each.
``NAME/KEY.npz``
    A point's arrays, if it has any.

A cell holds JSON, except that plain words go without quotes. So text never begins with a sign
that a spreadsheet would run, and ``"001"``, ``1`` and ``true`` stay apart.
"""

import json
import os
import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from filelock import FileLock

from soesn._utils.atomic import flush, replacing

FORMAT = 1
BOOKKEEPING = ("_key", "_run", "_seconds")

_WORDS = re.compile(r"(?!(true|false|null|NaN|Infinity)$)[A-Za-z]([\w .()/+-]*[\w.)])?")
_ARRAY = "npz:"

Row = dict[str, Any]


@dataclass(frozen=True)
class Record:
    """The rows of one point, as the text of their cells."""

    key: str
    run: str
    seconds: float
    cells: list[dict[str, str]]


def encode(rows: Sequence[Mapping[str, Any]]) -> tuple[list[dict[str, str]], list[np.ndarray]]:
    """Return the rows' cells, and the arrays of two or more dimensions that they refer to."""
    arrays: list[np.ndarray] = []

    def cell(column: str, value: Any) -> str:
        if not isinstance(column, str) or not column[:1].isalpha():
            raise ValueError(f"a column's name must begin with a letter, not {column!r}")
        if isinstance(value, np.ndarray) and value.ndim > 1 and not value.dtype.hasobject:
            arrays.append(value)
            return f"{_ARRAY}arr_{len(arrays) - 1}"
        value = _plain(value, column)
        if isinstance(value, str) and _WORDS.fullmatch(value):
            return value
        return json.dumps(value, separators=(",", ":"))

    return [{column: cell(column, value) for column, value in row.items()} for row in rows], arrays


def _plain(value: Any, column: str) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, list | tuple | range):
        return [_plain(item, column) for item in value]
    if isinstance(value, Mapping) and all(isinstance(name, str) for name in value):
        return {name: _plain(item, column) for name, item in value.items()}
    raise TypeError(
        f"{column} holds a {type(value).__name__}; a table stores numbers, text, None, lists, "
        "arrays, and dictionaries with text keys"
    )


class Store:
    """The files of one table in one folder. Several processes may write to it at once."""

    def __init__(self, folder: Path, name: str) -> None:
        if not re.fullmatch(r"[A-Za-z0-9][\w.-]*", name):
            raise ValueError(f"a table's name may hold letters, digits, _ . and -, not {name!r}")
        self.folder = folder.resolve()
        self.csv = self.folder / f"{name}.csv"
        self.about = self.folder / f"{name}.json"
        self.journal = self.folder / f"{name}.journal"
        self.arrays = self.folder / name

    def runs(self) -> dict[str, Any]:
        """Return what is known of each run that added rows, by the run's name."""
        if not self.about.exists():
            return {}
        try:
            about = json.loads(self.about.read_bytes())
            version, runs = about["format"], about["runs"]
        except (ValueError, KeyError, TypeError) as error:
            raise ValueError(f"{self.about} is damaged: {error!r}") from error
        if version != FORMAT:
            raise ValueError(f"{self.about} has format {version}; this soesn reads format {FORMAT}")
        return runs

    def records(self) -> dict[str, Record]:
        """Return every finished point, by key."""
        self.runs()  # refuses another format
        # The journal comes first, since compaction deletes it only after writing the CSV file.
        recent = self._read_journal()
        return self._read_csv() | recent

    def rows(self, record: Record) -> list[Row]:
        """Return the values of a point's rows."""
        try:
            return [
                {column: self._decode(cell, record.key) for column, cell in row.items()}
                for row in record.cells
            ]
        except (ValueError, OSError) as error:
            raise ValueError(f"{self.csv}, point {record.key} is damaged: {error}") from error

    def add_run(self, run: str, facts: dict[str, Any]) -> None:
        """Note the circumstances of a run, before its first point."""
        with self._lock():
            self._write_runs(self.runs() | {run: facts})

    def add(self, record: Record, arrays: Sequence[np.ndarray]) -> None:
        """Save a finished point, so that it survives whatever ends the process next."""
        with self._lock():
            if arrays:
                self.arrays.mkdir(exist_ok=True)
                with replacing(self.arrays / f"{record.key}.npz") as file:
                    np.savez_compressed(file, *arrays)
            with self.journal.open("ab") as file:
                # The leading newline closes a line that a killed process left unfinished.
                file.write(f"\n{json.dumps(vars(record))}".encode())
                flush(file)

    def compact(self, keys: Collection[str], prune: bool = False) -> None:
        """Move the journal into the CSV file, with ``keys`` first, or alone if ``prune``."""
        if not (self.journal.exists() or (prune and self.csv.exists())):
            return
        with self._lock():
            records = self.records()
            kept = {key: records[key] for key in keys if key in records}
            if not prune:
                kept |= records
            self._write_csv(kept.values())
            self.journal.unlink(missing_ok=True)
            # Every writer holds the lock, so these are what a killed one left.
            for partial in [
                *self.folder.glob(f"{self.csv.stem}.*.partial"),
                *self.arrays.glob("*.partial"),
            ]:
                partial.unlink()
            if prune:
                used = {record.run for record in kept.values()}
                self._write_runs({run: facts for run, facts in self.runs().items() if run in used})
                for key in records.keys() - kept.keys():
                    (self.arrays / f"{key}.npz").unlink(missing_ok=True)

    def _lock(self) -> FileLock:
        self.folder.mkdir(parents=True, exist_ok=True)
        return FileLock(self.folder / ".lock")

    def _decode(self, cell: str, key: str) -> Any:
        if cell.startswith(_ARRAY):
            with np.load(self.arrays / f"{key}.npz", allow_pickle=False) as arrays:
                return arrays[cell.removeprefix(_ARRAY)]
        return cell if _WORDS.fullmatch(cell) else json.loads(cell)

    def _read_journal(self) -> dict[str, Record]:
        records = {}
        with suppress(FileNotFoundError):
            for line in self.journal.read_bytes().splitlines():
                with suppress(ValueError):  # a line cut short by a kill: its point is run again
                    record = Record(**json.loads(line))
                    records[record.key] = record
        return records

    def _read_csv(self) -> dict[str, Record]:
        if not self.csv.exists():
            return {}
        records: dict[str, Record] = {}
        try:
            for row in pd.read_csv(self.csv, dtype=object, na_filter=False).to_dict("records"):
                key, run, seconds = (row.pop(column) for column in BOOKKEEPING)
                record = records.setdefault(key, Record(key, run, float(seconds), []))
                record.cells.append({column: cell for column, cell in row.items() if cell})
        except (ValueError, KeyError) as error:
            raise ValueError(f"{self.csv} is cut short or damaged: {error!r}") from error
        return records

    def _write_csv(self, records: Collection[Record]) -> None:
        lines = [
            row | {"_key": record.key, "_run": record.run, "_seconds": repr(record.seconds)}
            for record in records
            for row in record.cells
        ]
        columns = dict.fromkeys(name for record in records for row in record.cells for name in row)
        table = pd.DataFrame(lines, columns=[*columns, *BOOKKEEPING])
        with replacing(self.csv) as file:
            table.to_csv(file, index=False, lineterminator="\n")

    def _write_runs(self, runs: dict[str, Any]) -> None:
        with replacing(self.about) as file:
            file.write(f"{json.dumps({'format': FORMAT, 'runs': runs}, indent=1)}\n".encode())
