"""A table on disk.

``NAME.csv``
    One row a line. ``_key`` ties together the rows of a point, ``_seconds`` is the point's CPU
    time, and ``_run`` names an entry of ``NAME.json``.
``NAME.json``
    The format's version, the number of rows in the CSV file, and the commit, data, libraries and
    hardware of each run.
``NAME.journal``
    Points finished since the CSV file was last written, one JSON line each.
``NAME/KEY.npz``
    A point's arrays, if it has any.

A cell holds JSON, except that plain words go without quotes. So text never begins with a sign
that a spreadsheet would run, and ``"001"``, ``1`` and ``true`` stay apart.
"""

import io
import json
import os
import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import pandas as pd
from filelock import FileLock

from soesn._utils.atomic import flush, replacing
from soesn.results.keys import VERSION, digest

FORMAT = 1
BOOKKEEPING = ("_key", "_run", "_seconds")

_WORDS = re.compile(r"(?!(true|false|null|NaN|Infinity)$)[A-Za-z]([\w .()/+-]*[\w.)])?")
_ARRAY = "npz:arr_"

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
            return f"{_ARRAY}{len(arrays) - 1}"
        value = _plain(value, column)
        if isinstance(value, str) and _WORDS.fullmatch(value):
            return value
        return json.dumps(value, separators=(",", ":"))

    return [{column: cell(column, value) for column, value in row.items()} for row in rows], arrays


def decode(cells: Sequence[Mapping[str, str]], arrays: Sequence[np.ndarray]) -> list[Row]:
    """Undo :func:`encode`."""

    def value(cell: str) -> Any:
        if cell.startswith(_ARRAY):
            return arrays[int(cell.removeprefix(_ARRAY))]
        return cell if _WORDS.fullmatch(cell) else json.loads(cell)

    return [{column: value(cell) for column, cell in row.items()} for row in cells]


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
        return self._read_about()[0]

    def records(self) -> dict[str, Record]:
        """Return every finished point, by key."""
        _, n_rows_before = self._read_about()
        # The journal comes first, since compaction deletes it only after writing the CSV file.
        recent = self._read_journal()
        if not self.csv.exists():
            return recent
        records = self._read_csv()
        # Another process may have rewritten the table meanwhile.
        expected = min(n_rows_before, self._read_about()[1])
        if (found := _count_rows(records)) < expected:
            raise ValueError(
                f"{self.csv} is cut short: it has {found:,} of its {expected:,} rows. "
                "Restore it, or delete it to compute the table again."
            )
        return records | recent

    def rows(self, record: Record) -> list[Row]:
        """Return the values of a point's rows."""
        try:
            arrays = []
            if any(cell.startswith(_ARRAY) for row in record.cells for cell in row.values()):
                with self._npz(record.key).open("rb") as file:
                    arrays = list(np.load(file, allow_pickle=False).values())
            return decode(record.cells, arrays)
        except (ValueError, OSError, EOFError, IndexError, BadZipFile) as error:
            raise ValueError(f"{self.csv}, point {record.key} is damaged: {error}") from error

    def add(self, record: Record, arrays: Sequence[np.ndarray], facts: dict[str, Any]) -> None:
        """Save a finished point and its run's facts, to survive whatever ends the process next."""
        with self._lock():
            runs, n_rows = self._read_about()
            if record.run not in runs:
                self._write_about(runs | {record.run: facts}, n_rows)
            if arrays:
                self.arrays.mkdir(exist_ok=True)
                with replacing(self._npz(record.key)) as file:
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
            self._rewrite(kept if prune else kept | records, self.runs())

    def move(self, old_keys: Mapping[str, str], code: str) -> None:
        """Give points new keys, which stand for the function with hash ``code``.

        ``old_keys`` holds the present key under each new one. The rows keep their provenance.
        """
        with self._lock():
            records, runs = self.records(), self.runs()
            moved = {}
            for key, old_key in old_keys.items():
                if old_key not in records:  # another process has moved it
                    continue
                facts = runs.get(records[old_key].run, {})
                facts = {"first_code": facts.get("code")} | facts | {"code": code, "keys": VERSION}
                runs[run_name(facts)] = facts
                moved[key] = replace(records[old_key], key=key, run=run_name(facts))
                if key != old_key and self._npz(old_key).exists():
                    with replacing(self._npz(key)) as file:
                        file.write(self._npz(old_key).read_bytes())
            for old_key in old_keys.values():
                records.pop(old_key, None)
            self._rewrite(records | moved, runs)

    def _rewrite(self, records: Mapping[str, Record], runs: dict[str, Any]) -> None:
        """Replace the table, in an order that leaves it whole wherever the process is killed."""
        n_rows_before = self._read_about()[1] if self.csv.exists() else 0
        self._write_about(runs, min(n_rows_before, _count_rows(records)))
        self._write_csv(records.values())
        self.journal.unlink(missing_ok=True)
        used = {record.run for record in records.values()}
        self._write_about({run: runs[run] for run in runs if run in used}, _count_rows(records))
        # Every writer holds the lock, so a partial file is one that a killed writer left.
        for path in self.arrays.glob("[0-9a-f]" * 16 + ".npz*"):
            if path.name.removesuffix(".npz") not in records:
                path.unlink()

    def _lock(self) -> FileLock:
        self.folder.mkdir(parents=True, exist_ok=True)
        return FileLock(self.folder / ".lock")

    def _npz(self, key: str) -> Path:
        return self.arrays / f"{key}.npz"

    def _read_about(self) -> tuple[dict[str, Any], int]:
        """Return the runs, and how many rows the CSV file has at least."""
        if not self.about.exists():
            return {}, 0
        try:
            about = json.loads(self.about.read_bytes())
            version, runs = about["format"], about["runs"]
        except (ValueError, KeyError, TypeError) as error:
            raise ValueError(f"{self.about} is damaged: {error!r}") from error
        if version != FORMAT:
            raise ValueError(
                f"{self.about} has format {version}, but this version of soesn reads format "
                f"{FORMAT}; upgrade soesn"
            )
        return runs, about.get("rows", 0)

    def _read_journal(self) -> dict[str, Record]:
        records = {}
        with suppress(FileNotFoundError):
            for line in self.journal.read_bytes().splitlines():
                with suppress(ValueError):  # a line cut short by a kill: its point is run again
                    record = Record(**json.loads(line))
                    records[record.key] = record
        return records

    def _read_csv(self) -> dict[str, Record]:
        text = self.csv.read_bytes()
        if not text.endswith(b"\n"):
            raise ValueError(
                f"{self.csv} is cut short: its last line is unfinished. Restore it, or delete it "
                "to compute the table again."
            )
        records: dict[str, Record] = {}
        try:
            table = pd.read_csv(io.BytesIO(text), dtype=object, na_filter=False)
            for row in table.to_dict("records"):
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

    def _write_about(self, runs: dict[str, Any], n_rows: int) -> None:
        about = {"format": FORMAT, "rows": n_rows, "runs": runs}
        with replacing(self.about) as file:
            file.write(f"{json.dumps(about, indent=1)}\n".encode())


def run_name(facts: Mapping[str, Any]) -> str:
    """Return the name under which a run's facts are kept."""
    return f"r{digest(facts)[:6]}"


def _count_rows(records: Mapping[str, Record]) -> int:
    return sum(len(record.cells) for record in records.values())
