"""Time series in the .ts format of the UEA and UCR archives: a header, then a line a case."""

import io
import re
from contextlib import suppress
from dataclasses import replace
from itertools import chain

import numpy as np
import pandas as pd

from soesn.datasets.cells import seconds
from soesn.datasets.dataset import Dataset, Frames, Split, check_size, point_out_empty, stratified
from soesn.datasets.files import (
    NAME_THE_ENCODING,
    File,
    Location,
    collect,
    is_number,
    is_single_file,
    read_file,
)
from soesn.datasets.measurements import MAX_ABSENT
from soesn.datasets.timeline import frames_advanced

PARTS = ("TRAIN", "TEST")

_DATA_TAG = re.compile(rb"^[ \t]*@data[ \t]*\n", re.IGNORECASE | re.MULTILINE)
_TAG = re.compile(r"^[ \t]*@(\w+)[ \t]*(.*)", re.MULTILINE)
_STRAY_LINE = re.compile(r"^[ \t]*[^#%@\s].*", re.MULTILINE)
_MISSING = ("?", "na", "n/a", "nan", "null", "none")
_STAMPED_VALUE = re.compile(r"\(([^(),]+),([^(),]+)\)")
_STAMPED_CHANNEL = re.compile(rf"(?:[\s,]*{_STAMPED_VALUE.pattern})++\s*")
_JITTER = 1.5  # The longest step over the shortest. Rounding gives 0.04 s and 0.03 s at 30 Hz.


def read_ts(path: Location, problem: str | None = None, *, encoding: str = "utf-8") -> Dataset:
    """Read a .ts file of the UEA or UCR archive, or the training and test files of a problem.

    A case becomes `(frames, channels)`. Cases may differ in length, and `?` or `NaN` is a missing
    value. The format names no subjects, so each case counts as a subject of its own. Time stamps
    must be evenly spaced, apart from gaps, which become NaN. With `@classLabel false`, `y` is None.

    Parameters
    ----------
    path
        A single file, or a folder or archive with `<problem>_TRAIN.ts` and `<problem>_TEST.ts`. For
        a single file, `splits()` gives five stratified folds. For the pair, it gives the one split
        into the training and the test file.
    problem
        Picks a pair of files where the folder holds several.
    encoding
        The text encoding of the files, such as `"cp1252"` or `"utf-16"`.

    Examples
    --------
    >>> from soesn.datasets import read_ts
    >>> import tempfile, pathlib
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     file = pathlib.Path(folder, "own.ts")
    ...     _ = file.write_text("@classLabel true up down\\n@data\\n1,2,?:4,5,6:up\\n2:1:down\\n")
    ...     data = read_ts(file)
    >>> data.X[0].tolist(), data.y.tolist()
    ([[1.0, 4.0], [2.0, 5.0], [nan, 6.0]], ['up', 'down'])
    """
    if is_single_file(path):
        return _read_file(read_file(path), encoding, str(path), "case")
    prefix = re.escape(problem) if problem else ".+"
    files = collect(path, rf"{prefix}_(TRAIN|TEST)\.ts")
    problems = sorted({name.rpartition("_")[0] for name in files})
    if len(problems) > 1:
        raise ValueError(f"{path}: holds the problems {problems[:8]}; pick one with problem='...'")
    by_part = {name[:-3].rpartition("_")[2].upper(): file for name, file in files.items()}
    for part in PARTS:
        if part not in by_part:
            wanted = problems[0] if problems else problem or "<problem>"
            raise FileNotFoundError(f"{path}: no file named {wanted}_{part}.ts")
    train, test = (_read_file(by_part[part], encoding, str(path), part.lower()) for part in PARTS)
    if train.X[0].shape[1] != test.X[0].shape[1]:
        raise ValueError(
            f"{by_part['TEST'].where}: has {test.X[0].shape[1]} channels, "
            f"but the training file has {train.X[0].shape[1]}"
        )
    if (train.y is None) != (test.y is None):
        raise ValueError(f"{path}: only one of the two files has labels; read each by its own path")
    ids = np.concatenate([train.ids, test.ids])
    return replace(
        train,
        title=problems[0],
        X=train.X + test.X,
        y=None if train.y is None else np.concatenate([train.y, test.y]),
        subjects=ids,
        ids=ids,
        protocols={"official": official, "stratified": stratified},
    )


def official(data: Dataset) -> list[Split]:
    """One split: the cases of the training file, and those of the test file."""
    trains = np.char.startswith(data.ids, "train")
    return [(np.flatnonzero(trains), np.flatnonzero(~trains))]


def _read_file(file: File, encoding: str, name: str, id_prefix: str) -> Dataset:
    content = file.lines(encoding)
    tags, start = _header(content, file.where)
    check_size(file.where, n_recordings=content.count(b"\n", start))
    X: list[Frames] = []
    y = []
    labelled = not tags.get("classlabel", "").lower().startswith("false")
    stamped = tags.get("timestamps", "").lower() == "true"
    n_absent = 0
    lines = io.BytesIO(content)
    lines.seek(start)
    for number, line in enumerate(lines, start=content.count(b"\n", 0, start) + 1):
        if not (case := line.decode().strip()) or case.startswith(("#", "%")):
            continue
        where = f"{file.where}, line {number}"
        # A time of day has colons of its own.
        channels = re.split(r"(?<=\))\s*:", case) if stamped else case.split(":")
        label = channels.pop() if labelled or not channels[-1] else ""
        if stamped:
            X.append(_stamped_frames(channels, where, MAX_ABSENT - n_absent))
            n_absent += X[-1].size - case.count("(")
        else:
            X.append(_frames(channels, where))
        if labelled:
            y.append(_class_name(label.strip(), tags, where))
        _check_shape(X[-1], X[0], tags, where)
    if not X:
        raise ValueError(f"{file.where}: has no case after @data")
    ids = np.array([f"{id_prefix}_{number}" for number in range(1, len(X) + 1)])
    data = Dataset(
        name=name,
        title=tags.get("problemname") or name,
        X=X,
        y=np.array(y) if labelled else None,
        subjects=ids,
        ids=ids,
        skeleton=None,
        protocols={"stratified": stratified},
    )
    return point_out_empty(data)


def _header(content: bytes, where: str) -> tuple[dict[str, str], int]:
    """The value of each tag, by its name in lower case, and where the cases start."""
    end = _DATA_TAG.search(content)
    if not end and b"\0" in content:
        raise ValueError(f"{where}: holds NUL bytes, so it is not UTF-8; {NAME_THE_ENCODING}")
    if not end:
        raise ValueError(f"{where}: has no line @data, so it is not a .ts file")
    header = content[: end.start()].decode()
    if stray := _STRAY_LINE.search(header):
        line = header.count("\n", 0, stray.start()) + 1
        raise ValueError(
            f"{where}, line {line}: {stray[0][:40]!r} comes before @data, but is neither a # "
            "comment nor an @ tag"
        )
    tags = {tag.lower(): " ".join(value.split()) for tag, value in _TAG.findall(header)}
    if tags.get("targetlabel", "").lower() == "true":
        raise ValueError(
            f"{where}: @targetlabel is true, so this is a regression problem; read_ts reads only "
            "classification problems"
        )
    return tags, end.end()


def _frames(channels: list[str], where: str) -> Frames:
    """The channels of one case, as `(frames, channels)`."""
    if not channels:
        raise ValueError(
            f"{where}: the case has a label but no values, or no colon before its label"
        )
    lengths = [channel.count(",") + 1 for channel in channels]
    check_size(where, n_frames=max(lengths))
    if min(lengths) != max(lengths):
        raise ValueError(
            f"{where}: one channel has {min(lengths)} values and another {max(lengths)}; write ? "
            "for each missing value, so that all channels have the same length"
        )
    text = ",".join(channels)
    with suppress(ValueError):  # One call reads nearly every case; the loop below is for the rest.
        values = np.loadtxt([text.replace("?", "nan") or ","], delimiter=",", comments=None)
        if not np.isinf(values).any():
            return values.reshape(len(channels), -1).T
    return np.reshape([_value(cell, where) for cell in text.split(",")], (len(channels), -1)).T


def _stamped_frames(channels: list[str], where: str, room: int) -> Frames:
    """Channels like `(0,1.5),(1,2.5)` on their common clock, with at most `room` values absent."""
    if not channels or not all(map(_STAMPED_CHANNEL.fullmatch, channels)):
        raise ValueError(
            f"{where}: with @timeStamps true, each value must be written as (time,value)"
        )
    check_size(where, n_frames=max(channel.count("(") for channel in channels))
    pairs = [_STAMPED_VALUE.findall(channel) for channel in channels]
    channel = np.repeat(np.arange(len(pairs)), list(map(len, pairs)))
    stamps, cells = zip(*chain.from_iterable(pairs), strict=True)
    times = seconds(pd.Series(stamps))
    if times is None:
        times = np.array([float(stamp) if is_number(stamp) else np.nan for stamp in stamps])
    clock, tick = np.unique(times, return_inverse=True)
    if np.isnan(times).any() or len(np.unique(tick * len(pairs) + channel)) < len(times):
        raise ValueError(
            f"{where}: a time stamp is neither a number nor a time, or occurs twice in one channel"
        )

    advanced = frames_advanced(np.diff(clock))
    steps = np.diff(clock) / advanced
    if len(steps) and steps.max() > _JITTER * steps.min():
        raise ValueError(
            f"{where}: the time stamps are not evenly spaced; resample the values with pandas, "
            "and pass the table to from_frame"
        )
    n_frames = int(advanced.sum()) + 1
    check_size(where, n_frames=n_frames)
    if n_frames * len(pairs) - len(times) > room:
        raise ValueError(
            f"{where}: the gaps between time stamps would be filled with NaN, which takes the data "
            f"past the limit of {MAX_ABSENT:,} absent values; cut the cases at their gaps"
        )
    frames = np.full((n_frames, len(pairs)), np.nan)
    frame = np.r_[0, np.cumsum(advanced)].astype(np.intp)[tick]
    frames[frame, channel] = [_value(cell, where) for cell in cells]
    return frames


def _value(cell: str, where: str) -> float:
    if cell.strip().casefold() in _MISSING:
        return np.nan
    if not is_number(cell):
        raise ValueError(
            f"{where}: {cell.strip()[:40]!r} is not a finite number; write ? for a missing value"
        )
    return float(cell)


def _class_name(label: str, tags: dict[str, str], where: str) -> str:
    """The label as @classLabel spells it. Other readers ignore letter case, so we forgive it."""
    listed = tags.get("classlabel", "").partition(" ")[2]
    if not label or "," in label:
        raise ValueError(f"{where}: the case does not end with a colon and a class label")
    if not listed or f" {label} " in f" {listed} ":
        return label
    alike = [name for name in listed.split() if name.casefold() == label.casefold()]
    if len(alike) != 1:
        raise ValueError(
            f"{where}: the label {label[:40]!r} is not one of @classLabel {listed[:80]}"
        )
    return alike[0]


def _check_shape(x: Frames, first: Frames, tags: dict[str, str], where: str) -> None:
    """A case must have the shape that the tags state, or else that of the first case."""
    rules = [(1, "channels", "dimensions")]
    if tags.get("equallength", "").lower() == "true":
        rules.append((0, "frames", "serieslength"))
    for axis, unit, tag in rules:
        stated = tags.get(tag, "").isdecimal() and int(tags[tag])
        if x.shape[axis] != (expected := stated or first.shape[axis]):
            source = f"@{tag} says" if stated else "the first case has"
            raise ValueError(f"{where}: has {x.shape[axis]} {unit}, but {source} {expected}")
