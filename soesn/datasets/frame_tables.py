"""Your own recordings, from CSV files or a DataFrame with a row for each frame."""

import re
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

import pandas as pd

from soesn.checks import check_choice, check_number
from soesn.datasets import paths
from soesn.datasets.bookkeeping import find_bookkeeping
from soesn.datasets.cells import Table, column_name, without_scorer
from soesn.datasets.columns import Columns, coordinate_columns
from soesn.datasets.dataset import Dataset, Frames, check_size, point_out_empty
from soesn.datasets.files import Location, is_single_file
from soesn.datasets.measurements import Measurements
from soesn.datasets.recordings import Recording, gather, sort_rows
from soesn.datasets.roles import Names, Roles
from soesn.datasets.spreadsheet import read_tables
from soesn.skeleton import Skeleton

_OTHER_FORMAT = re.compile(
    r"\.(bvh|c3d|feather|h5|hdf5|jsonl?|mat|mot|np[yz]|ods|parquet|pkl|trc|xls[mx]?|xml)(\.gz)?$",
    re.IGNORECASE,
)
_USE_FROM_FRAME = (
    'read it into a DataFrame and pass that to from_frame. "Your own data" in the book has a cell '
    "for JSON, TRC and Excel"
)


def read_csv(
    path: Location,
    *,
    sequence: Names = "sequence",
    label: str | None = "label",
    frame_label: str | None = "frame_label",
    subject: str | None = "subject",
    frame: str | None = "frame",
    joint: Names = "joint",
    channels: Sequence[str] | None = None,
    skeleton: Skeleton | str | None = None,
    min_confidence: float | None = None,
    scale: float = 1.0,
    decimal: str | None = None,
    encoding: str = "utf-8",
    pattern: str | None = None,
) -> Dataset:
    """Read recordings from a table with one row for each frame, or from a folder of tables.

    Columns named `<joint>_x`, `_y` and optionally `_z` become joints, and their names give the
    skeleton where they can. Any other table gives `(frames, channels)`. Empty cells, frames that
    the frame column skips and joints that a tracker did not detect become NaN. A column that is
    constant within every recording, or only rises, could give away the label, so it is left out
    with a warning. Recordings are sorted by name.

    Parameters
    ----------
    path
        A file, or a folder or archive with a `.csv` or `.tsv` file for each recording. In a folder,
        a recording is named after its file. If there is no label column, the name of the file's
        subfolder is the action.
    sequence, label, subject, frame
        The columns that hold the recording's name, its action, the person and the frame number or
        time. Letter case is ignored. Each may be absent or None, and several columns may make up
        `sequence`. Without a sequence column, a file is one recording, and without labels `y` is
        None. Without subjects, each recording counts as a subject of its own, and `splits()` cannot
        keep people apart.
    frame_label
        For untrimmed recordings, the column that says what happens in each frame. It gives
        `frame_labels`. An empty cell is "rest", and a skipped frame takes the label of the frame
        before it.
    joint
        In a table with a row for each joint of each frame, the column that names the joint.
    channels
        The columns of measurements, in the order wanted. These are always kept, even if they are
        constant or only rise.
    skeleton
        The body parts, if they cannot be found from the joints' names: a `Skeleton`, or a name for
        `Skeleton.layout`, such as `"coco"`.
    min_confidence
        A joint becomes NaN in the frames where its `<joint>_visibility`, `_score` or the like is
        below this.
    scale
        Multiplies every value: 0.001 turns millimetres into the metres that the paper assumes.
    decimal
        The decimal mark, `"."` or `","`. It is needed only if the numbers have a thousands
        separator, or are ambiguous, as `1,234` is.
    encoding
        The text encoding of the files, such as `"cp1252"` or `"utf-16"`.
    pattern
        Takes labels and subjects from each file's path below the folder, such as
        `"{subject}-{label}-*.csv"` or `"{label}/{subject}/*.csv"`. A `*` skips any text.

    Examples
    --------
    >>> from soesn.datasets import read_csv
    >>> import tempfile, pathlib
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     file = pathlib.Path(folder, "own.csv")
    ...     _ = file.write_text("Sequence;Label;Frame;grip\\na;lift;2;0,7\\na;lift;1;0,5\\n")
    ...     data = read_csv(file)
    >>> data.X[0].tolist(), data.y.tolist()
    ([[0.5], [0.7]], ['lift'])
    """
    _check_options(min_confidence, scale, decimal)
    if _OTHER_FORMAT.search(str(path)) and is_single_file(path):
        raise ValueError(f"{path}: is not a CSV file; {_USE_FROM_FRAME}")
    naming = paths.Naming(path, pattern, wants_labels=label is not None)
    keys = {"sequence": sequence, "label": label, "subject": subject, "frame": frame}
    roles = Roles(
        channels, **keys | dict.fromkeys(naming.roles), joint=joint, frame_label=frame_label
    )
    tables = read_tables(naming.files(), roles, decimal, encoding)
    title = Path(path).expanduser().resolve().stem
    return _to_dataset(str(path), title, tables, roles, naming, skeleton, min_confidence, scale)


def from_frame(
    table: pd.DataFrame,
    *,
    sequence: Names = "sequence",
    label: str | None = "label",
    frame_label: str | None = "frame_label",
    subject: str | None = "subject",
    frame: str | None = "frame",
    joint: Names = "joint",
    channels: Sequence[str] | None = None,
    skeleton: Skeleton | str | None = None,
    min_confidence: float | None = None,
    scale: float = 1.0,
    decimal: str | None = None,
) -> Dataset:
    """Take recordings from a DataFrame with one row for each frame, as `read_csv` does from a file.

    The options are those of `read_csv`, except `encoding` and `pattern`. The DataFrame is not
    changed, and an error names a row by its index.

    Parameters
    ----------
    table
        A level of its index may serve as the sequence, label, subject, frame or joint. Column
        names with several levels are joined, so that `("left_elbow", "x")` is `left_elbow_x`.

    Examples
    --------
    >>> import pandas as pd
    >>> from soesn.datasets import from_frame
    >>> table = pd.DataFrame({"sequence": 1, "label": "lift", "grip": [0.5, 0.7]})
    >>> data = from_frame(table)
    >>> data.X[0].tolist(), data.y.tolist()
    ([[0.5], [0.7]], ['lift'])
    """
    if not isinstance(table, pd.DataFrame):
        raise TypeError(f"table must be a pandas DataFrame, found {type(table).__name__}")
    _check_options(min_confidence, scale, decimal)
    keys = {"sequence": sequence, "label": label, "subject": subject, "frame": frame}
    roles = Roles(channels, **keys, joint=joint, frame_label=frame_label)
    columns = list(table.columns)
    if table.columns.nlevels > 2 and "scorer" in (table.columns.names[0], columns[0][0]):
        columns = without_scorer(columns)
    cells = table.set_axis(list(map(column_name, columns)), axis="columns")
    present = {name.casefold() for name in cells.columns}
    for level, name in enumerate(map(column_name, table.index.names)):
        if roles.of(name) and name.casefold() not in present:
            cells[name] = table.index.get_level_values(level)
    where = "DataFrame"
    named = Table(where, "row", list(cells), cells, decimal or ".", decimal is not None)
    return _to_dataset(where, where, [named], roles, None, skeleton, min_confidence, scale)


def _check_options(min_confidence: float | None, scale: float, decimal: str | None) -> None:
    check_choice("decimal", decimal, [".", ",", None])
    check_number("scale", scale)
    if min_confidence is not None:
        check_number("min_confidence", min_confidence, zero=True)


def _to_dataset(
    name: str,
    title: str,
    tables: Iterable[Table],
    roles: Roles,
    naming: paths.Naming | None,
    skeleton: Skeleton | str | None,
    min_confidence: float | None,
    scale: float,
) -> Dataset:
    skeleton = Skeleton.layout(skeleton) if isinstance(skeleton, str) else skeleton
    measured = None
    recordings: list[Recording] = []
    for table in tables:
        keys, offered = roles.find(table)
        rows = sort_rows(table, keys, title, naming.read(table, keys) if naming else {})
        measured = measured or Measurements(table.where, offered, "joint" in keys)
        measured.add(table, offered, rows)
        recordings += rows.recordings
        check_size(table.where, n_recordings=len(recordings))
    if measured is None:
        raise FileNotFoundError(
            f"{name}: holds no .csv or .tsv file. For another format, {_USE_FROM_FRAME}"
        )

    names, values, faults = measured.stack()
    kept = names
    if roles.channels is None:
        kept = _measurements(
            name, dict(zip(names, values.T, strict=True)), faults, recordings, skeleton
        )
    layout = Columns(kept, skeleton, measured.where, measured.is_long)
    used = layout.channels + layout.scores
    for column in (column for column in used if column in faults):
        raise ValueError(faults[column])
    if used != names:
        values = values.take(pd.Index(names).get_indexer(used), axis=1)
    frames = layout.frames(values, min_confidence, scale)
    return point_out_empty(gather(name, title, recordings, frames, layout))


def _measurements(
    where: str,
    columns: dict[str, Frames],
    texts: Collection[str],
    recordings: list[Recording],
    skeleton: Skeleton | None,
) -> list[str]:
    """The columns that are no bookkeeping. A joint is never that, even if it rests."""
    coordinates = coordinate_columns(list(columns))
    untrimmed = recordings[0].frame_labels is not None
    for_training = untrimmed or len({recording.label for recording in recordings}) > 1
    if skeleton and not coordinates:  # Only their number shows which columns are the joints'.
        n_joints = skeleton.n_joints or len(columns) // 3
        if len(columns) in (2 * n_joints, 3 * n_joints):
            return list(columns)
        for_training = False
    spare = find_bookkeeping(
        where,
        {name: values for name, values in columns.items() if name not in coordinates},
        [recording.n_frames for recording in recordings],
        texts=texts,
        for_training=for_training,
        others_remain=bool(coordinates),
    )
    return [name for name in columns if name not in spare]
