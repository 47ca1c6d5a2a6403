"""Time series in the .ts format of the UEA and UCR archives: a header, then a line a case."""

import re
from dataclasses import replace
from itertools import accumulate

import numpy as np

from soesn.datasets import scanning
from soesn.datasets.dataset import Dataset, Frames, Split, check_size, stratified
from soesn.datasets.files import File, Location, collect, is_single_file, read_file

PARTS = ("TRAIN", "TEST")

_DATA_TAG = re.compile(rb"^[ \t]*@data[ \t]*\n", re.IGNORECASE | re.MULTILINE)
_TAG = re.compile(r"^[ \t]*@(\w+)[ \t]*(.*)", re.MULTILINE)
_STRAY_LINE = re.compile(r"^[ \t]*[^#%@\s].*", re.MULTILINE)
_REFUSED = {
    ("timestamps", "true"): "values with time stamps are not read; resample them to even steps",
    ("targetlabel", "true"): "a regression problem, which has no classes",
    ("classlabel", "false"): "the cases have no class labels",
}


def read_ts(path: Location, problem: str | None = None) -> Dataset:
    """Read a .ts file of the UEA or UCR archive, or the training and test files of a problem.

    A case becomes `(frames, channels)`. Cases may differ in length, and `?` or `NaN` is a missing
    value. The format names no subjects, so each case counts as its own. Files with time stamps
    or without class labels are refused.

    Parameters
    ----------
    path
        A file, whose `splits()` are five stratified folds. Or a folder or archive with
        `<problem>_TRAIN.ts` and `<problem>_TEST.ts`, which are then the one fold of `splits()`.
    problem
        Picks a pair of files where the folder holds several.

    Examples
    --------
    >>> import tempfile, pathlib
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     file = pathlib.Path(folder, "own.ts")
    ...     _ = file.write_text("@classLabel true up down\\n@data\\n1,2,?:4,5,6:up\\n2:1:down\\n")
    ...     data = read_ts(file)
    >>> data.X[0].tolist(), data.y.tolist()
    ([[1.0, 4.0], [2.0, 5.0], [nan, 6.0]], ['up', 'down'])
    """
    if is_single_file(path):
        return _read_file(read_file(path), str(path), "case")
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
    train, test = (_read_file(by_part[part], str(path), part.lower()) for part in PARTS)
    if train.X[0].shape[1] != test.X[0].shape[1]:
        raise ValueError(
            f"{by_part['TEST'].where}: has {test.X[0].shape[1]} channels, "
            f"but the training file has {train.X[0].shape[1]}"
        )
    ids = np.concatenate([train.ids, test.ids])
    return replace(
        train,
        title=problems[0],
        X=train.X + test.X,
        y=np.concatenate([train.y, test.y]),
        subjects=ids,
        ids=ids,
        protocols={"official": official, "stratified": stratified},
    )


def official(data: Dataset) -> list[Split]:
    """One split: the cases of the training file, and those of the test file."""
    trains = np.char.startswith(data.ids, "train")
    return [(np.flatnonzero(trains), np.flatnonzero(~trains))]


def _read_file(file: File, name: str, id_prefix: str) -> Dataset:
    content = file.lines()
    tags, start = _header(content, file.where)
    text = np.frombuffer(content, np.uint8, offset=start)
    n_lines, n_values = scanning.count_marks(text)
    check_size(file.where, n_recordings=n_lines)

    def place(offset: int) -> str:
        return f"{file.where}, line {len(content[: start + offset + 1].splitlines())}"

    values, cases = np.empty(n_values), np.empty((5, n_lines), np.int64)
    n_cases, bad_start, bad_end = scanning.scan_cases(text, values, cases)
    if bad_end:
        cell = text[bad_start : bad_end - 1][:40].tobytes().decode(errors="replace")
        raise ValueError(
            f"{place(bad_start)}: {cell!r} is not a finite number; a missing value is written ?"
        )
    if not n_cases:
        raise ValueError(f"{file.where}: has no case after @data")
    channels, least, lengths, label_starts, label_ends = cases[:, :n_cases].tolist()

    written = [
        content[start + a : start + b] for a, b in zip(label_starts, label_ends, strict=True)
    ]
    classes = {}
    for label in dict.fromkeys(written):
        try:
            classes[label] = _class_name(label.decode().strip(), tags)
        except ValueError as error:
            raise ValueError(f"{place(label_ends[written.index(label)])}: {error}") from None
    check_size(file.where, n_frames=max(lengths))
    if fault := _shape_fault(channels, least, lengths, tags):
        raise ValueError(f"{place(label_ends[fault[0]])}: {fault[1]}")

    ids = np.array([f"{id_prefix}_{number}" for number in range(1, n_cases + 1)])
    return Dataset(
        name=name,
        title=tags.get("problemname") or name,
        X=_cut(values, channels[0], lengths),
        y=np.array([classes[label] for label in written]),
        subjects=ids,
        ids=ids,
        skeleton=None,
        protocols={"stratified": stratified},
    )


def _header(content: bytes, where: str) -> tuple[dict[str, str], int]:
    """The value of each tag, by its name in lower case, and where the cases start."""
    end = _DATA_TAG.search(content)
    if not end:
        raise ValueError(f"{where}: has no line @data, so it is not a .ts file")
    header = content[: end.start()].decode()
    if stray := _STRAY_LINE.search(header):
        line = header.count("\n", 0, stray.start()) + 1
        raise ValueError(
            f"{where}, line {line}: {stray[0][:40]!r} stands above @data, "
            "but is neither a # comment nor an @ tag"
        )
    tags = {tag.lower(): " ".join(value.split()) for tag, value in _TAG.findall(header)}
    for (tag, value), cause in _REFUSED.items():
        if tags.get(tag, "").lower() == value:
            raise ValueError(f"{where}: @{tag} is {value}: {cause}")
    return tags, end.end()


def _class_name(label: str, tags: dict[str, str]) -> str:
    """The label as @classLabel spells it. Other readers ignore letter case, so we forgive it."""
    listed = tags.get("classlabel", "").partition(" ")[2]
    if not label:
        raise ValueError("the case does not end with a colon and a class label")
    if not listed or f" {label} " in f" {listed} ":
        return label
    alike = [name for name in listed.split() if name.casefold() == label.casefold()]
    if len(alike) != 1:
        raise ValueError(f"the label {label[:40]!r} is not one of @classLabel {listed[:80]}")
    return alike[0]


def _shape_fault(
    channels: list[int], least: list[int], lengths: list[int], tags: dict[str, str]
) -> tuple[int, str] | None:
    """The first case whose shape is wrong, and why."""
    if 0 in channels:
        return channels.index(0), "the case has a label but no values"
    if least != lengths:
        i = next(i for i, length in enumerate(lengths) if least[i] != length)
        return i, f"one channel has {least[i]} values and another {lengths[i]}; fill up with ?"
    rules = [(channels, "channels", "dimensions")]
    if tags.get("equallength", "").lower() == "true":
        rules.append((lengths, "frames", "serieslength"))
    for counts, unit, tag in rules:
        stated = tags.get(tag, "").isdecimal() and int(tags[tag])
        expected, source = (stated, f"@{tag} says") if stated else (counts[0], "the first case has")
        if counts.count(expected) < len(counts):
            i = next(i for i, count in enumerate(counts) if count != expected)
            return i, f"has {counts[i]} {unit}, but {source} {expected}"
    return None


def _cut(values: Frames, n_channels: int, lengths: list[int]) -> list[Frames]:
    values.flags.writeable = False
    if min(lengths) == max(lengths):
        size = n_channels * sum(lengths)
        return list(values[:size].reshape(len(lengths), n_channels, -1).transpose(0, 2, 1))
    return [
        values[n_channels * (end - length) : n_channels * end].reshape(n_channels, length).T
        for length, end in zip(lengths, accumulate(lengths), strict=True)
    ]
