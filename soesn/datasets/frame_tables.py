"""Your own recordings, from CSV files or a DataFrame with a row for each frame."""

import re
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from soesn.checks import check_choice, check_number
from soesn.datasets.cells import Table, column_name
from soesn.datasets.columns import Columns
from soesn.datasets.dataset import Dataset, check_size
from soesn.datasets.files import Location
from soesn.datasets.recordings import Recording, gather, sort_rows
from soesn.datasets.roles import Roles
from soesn.datasets.spreadsheet import read_tables
from soesn.skeleton import Skeleton

_BOOKKEEPING = re.compile(
    r"index|time([_ ]?(stamp|m?s))?|(frame|subject)[_ ]?(id|idx|no|num|number|index)"
    r"|(person|participant|patient|user|actor)([_ ]?id)?",
    re.IGNORECASE,
)


def read_csv(
    path: Location,
    *,
    sequence: str = "sequence",
    label: str = "label",
    subject: str = "subject",
    frame: str = "frame",
    channels: Sequence[str] | None = None,
    skeleton: Skeleton | str | None = None,
    min_confidence: float | None = None,
    scale: float = 1.0,
    decimal: str | None = None,
    encoding: str = "utf-8",
) -> Dataset:
    """Read recordings from a table with one row for each frame, or from a folder of tables.

    Columns named `<joint>_x`, `_y` and optionally `_z` become joints, and their names give the
    skeleton where they can. Any other table gives `(frames, channels)`. An empty cell is NaN, and
    so is a joint that a tracker did not detect: one with a confidence of 0, or a body's joint at
    exactly the origin. Recordings are sorted by name.

    Parameters
    ----------
    path
        A file, or a folder or archive with a `.csv` or `.tsv` file for each recording. There the
        file names the recording, and without a label column its subfolder names the action.
    sequence, label, subject, frame
        The columns, in any letter case, of the recording's name, its action, its performer and
        the order of its rows (a count or a time). The last two are optional. Without subjects,
        each recording counts as its own, and `splits()` cannot keep people apart.
    channels
        The columns of measurements, in the order wanted. By default, all the others.
    skeleton
        The body parts, where the names of the joints do not tell: a `Skeleton`, or a name for
        `Skeleton.layout`, such as `"coco"`.
    min_confidence
        A joint is lost where its `<joint>_visibility`, `_score` or the like is below this.
    scale
        Multiplies every value: 0.001 turns millimetres into the metres that the paper assumes.
    decimal
        `"."` or `","`. Needed only if thousands are separated, or might be.
    encoding
        Such as `"cp1252"` or `"utf-16"`.

    Examples
    --------
    >>> import tempfile, pathlib
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     file = pathlib.Path(folder, "own.csv")
    ...     _ = file.write_text("Sequence;Label;Frame;grip\\na;lift;2;0,7\\na;lift;1;0,5\\n")
    ...     data = read_csv(file)
    >>> data.X[0].tolist(), data.y.tolist()
    ([[0.5], [0.7]], ['lift'])
    """
    _check_options(channels, min_confidence, scale, decimal)
    roles = Roles(channels, sequence=sequence, label=label, subject=subject, frame=frame)
    tables = read_tables(path, roles, decimal, encoding)
    title = Path(path).expanduser().resolve().stem
    return _to_dataset(str(path), title, tables, roles, skeleton, min_confidence, scale)


def from_frame(
    table: pd.DataFrame,
    *,
    sequence: str = "sequence",
    label: str = "label",
    subject: str = "subject",
    frame: str = "frame",
    channels: Sequence[str] | None = None,
    skeleton: Skeleton | str | None = None,
    min_confidence: float | None = None,
    scale: float = 1.0,
    decimal: str | None = None,
) -> Dataset:
    """Take recordings from a DataFrame with one row for each frame, as `read_csv` does from a file.

    The options are those of `read_csv`. The DataFrame is not changed, and an error names a row by
    its index.

    Parameters
    ----------
    table
        A level of its index may serve as the sequence, label, subject or frame, and the frame may
        be a date or a duration. Column names with several levels are joined, so that
        `("left_elbow", "x")` is `left_elbow_x`.

    Examples
    --------
    >>> table = pd.DataFrame({"sequence": 1, "label": "lift", "grip": [0.5, 0.7]})
    >>> data = from_frame(table)
    >>> data.X[0].tolist(), data.y.tolist()
    ([[0.5], [0.7]], ['lift'])
    """
    if not isinstance(table, pd.DataFrame):
        raise TypeError(f"table must be a pandas DataFrame, found {type(table).__name__}")
    _check_options(channels, min_confidence, scale, decimal)
    roles = Roles(channels, sequence=sequence, label=label, subject=subject, frame=frame)
    cells = table.set_axis(list(map(column_name, table.columns)), axis="columns")
    absent = set(roles.keys.values()) - {name.casefold() for name in cells.columns}
    for level, name in enumerate(map(column_name, table.index.names)):
        if name.casefold() in absent:
            cells[name] = table.index.get_level_values(level)
    named = Table("DataFrame", "row", list(cells), cells, decimal or ".", decimal is not None)
    return _to_dataset(named.where, named.where, [named], roles, skeleton, min_confidence, scale)


def _check_options(
    channels: Sequence[str] | None, min_confidence: float | None, scale: float, decimal: str | None
) -> None:
    check_choice("decimal", decimal, [".", ",", None])
    check_number("scale", scale)
    if min_confidence is not None:
        check_number("min_confidence", min_confidence, zero=True)
    if isinstance(channels, str):
        raise ValueError(f"channels must be a list of column names, found {channels!r}")


def _to_dataset(
    name: str,
    title: str,
    tables: Iterable[Table],
    roles: Roles,
    skeleton: Skeleton | str | None,
    min_confidence: float | None,
    scale: float,
) -> Dataset:
    """The first table decides what is measured. The others have the same, in any order."""
    layout = None
    recordings: list[Recording] = []
    pieces = []
    for table in tables:
        keys = roles.find(table)
        others = {
            column.casefold(): position
            for position, column in enumerate(table.header)
            if column and position not in keys.values()
        }
        written = [table.header[position] for position in others.values()]
        offered = written if roles.channels is None else roles.channels
        layout = layout or Columns(offered, skeleton, table.where)
        _check_columns(layout, table.where, offered, others)
        found, order = sort_rows(table, keys)
        measured = [others[column.casefold()] for column in layout.channels + layout.scores]
        pieces.append(table.numbers(measured)[order])
        recordings += found
        check_size(table.where, n_recordings=len(recordings))
    if layout is None:
        raise FileNotFoundError(f"{name}: holds no .csv or .tsv file")
    suspects = list(filter(_BOOKKEEPING.fullmatch, layout.channels))
    if suspects and roles.channels is None:
        warnings.warn(
            f"{name}: took {suspects} for measurements; see frame=, subject= and channels=",
            stacklevel=3,
        )
    values = np.concatenate(pieces) if len(pieces) > 1 else pieces[0]
    values[:, : len(layout.channels)] *= scale
    return gather(name, title, recordings, layout.frames(values, min_confidence), layout)


def _check_columns(layout: Columns, where: str, offered: list[str], others: Iterable[str]) -> None:
    if differing := sorted({name.casefold() for name in offered} ^ layout.offered):
        raise ValueError(f"{where} and {layout.where}: only one has {differing[0]!r}")
    if missing := sorted(layout.offered.difference(others)):
        raise ValueError(f"{where}: has no column of measurements named {missing[0]!r}")
    if len(layout.offered) < len(offered):
        raise ValueError(f"channels names a column twice: {offered[:20]}")
