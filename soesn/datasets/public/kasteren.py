"""Van Kasteren, Noulas, Englebienne and Kröse (2008): four weeks of one man's home."""

import re
from datetime import datetime
from typing import Literal, NamedTuple

import numpy as np

from soesn.checks import check_choice, check_count
from soesn.datasets.dataset import Dataset, Frames
from soesn.datasets.files import File, Location, collect
from soesn.datasets.sensor_logs import check_size, log_dataset

TITLE = "Kasteren"
FILE_NAMES = ("kasterenSenseData.txt", "kasterenActData.txt")
N_SLICES = 30_000
WINDOW = 10
MAX_SLICES = 2_000_000
"""Nearly four years of minutes."""

Encoding = Literal["last", "change", "raw"]

_NAME = re.compile(r"\[? *(\d{1,9}) *[\]:]\s*'(.{1,100})'")


class _Interval(NamedTuple):
    """A line of either file, with its times in whole seconds. These sort by their start."""

    start: int
    end: int
    id: int
    where: str


def read_kasteren(
    path: Location,
    window: int = WINDOW,
    encoding: Encoding = "last",
    n_slices: int | None = N_SLICES,
) -> Dataset:
    """Read `kasterenSenseData.txt` and `kasterenActData.txt`, and cut them into 60-second slices.

    Each slice is one recording, named by its minute. The first is the minute of the first line in
    either file. A slice is labelled with the activity that overlaps it. If several do, the one that
    starts last counts, and if none does, the label is "idle". The home has one resident, so
    `subjects` numbers the days instead: a confidence interval can treat days as independent, but
    not minutes.

    Parameters
    ----------
    path
        A folder or archive with both files.
    window
        The slices in a recording: the one to label, and those before it.
    encoding
        One of the three encodings of the dataset's authors. Each has a channel for every sensor. A
        channel is 1 if its sensor is on at any time in the slice ("raw"), switches on or off in it
        ("change"), or is the last to have switched by the end of it ("last").
    n_slices
        How many slices to keep, from the start. Tong & Yu take 30,000. None keeps all.
    """
    check_choice("encoding", encoding, ["last", "change", "raw"])
    found = collect(path, "|".join(map(re.escape, FILE_NAMES)))
    files = {name.lower(): file for name, file in found.items()}
    if missing := [name for name in FILE_NAMES if name.lower() not in files]:
        raise FileNotFoundError(f"{path}: no file named {missing[0]}")
    sensors, firings = _read_table(files[FILE_NAMES[0].lower()], has_value=True)
    activities, spells = _read_table(files[FILE_NAMES[1].lower()], has_value=False)

    earliest, latest = min(firings + spells), max(firings + spells, key=lambda line: line.end)
    first = earliest.start // 60
    length = latest.end // 60 - first + 1
    if length > MAX_SLICES:
        raise ValueError(
            f"from {earliest.where} to {latest.where} there are {length:,} minutes; "
            f"the limit is {MAX_SLICES:,}. Check the years on those lines"
        )
    if n_slices is not None:
        length = min(length, check_count("n_slices", n_slices))
    check_size(length, len(sensors), str(path))

    names = ["idle", *(name.lower() for name in activities.values())]
    places, labels = {id_: i for i, id_ in enumerate(activities, 1)}, np.zeros(length, np.intp)
    for spell in spells:
        labels[_slices(spell, first)] = places[spell.id]
    minutes = np.datetime64("0001-01-01T00:00") + first + np.arange(length)
    days = minutes.astype("datetime64[D]")
    return log_dataset(
        "kasteren",
        TITLE,
        _encode(firings, list(sensors), first, length, encoding),
        y=np.array(names)[labels],
        subjects=(days - days[0]).astype(np.int64) + 1,
        ids=np.datetime_as_string(minutes),
        columns=list(sensors.values()),
        shares=(1, 1, 1),
        window=window,
    )


def _slices(interval: _Interval, first: int) -> slice:
    return slice(interval.start // 60 - first, interval.end // 60 - first + 1)


def _encode(
    firings: list[_Interval], sensors: list[int], first: int, length: int, encoding: Encoding
) -> Frames:
    steps, channels = np.zeros((length, len(sensors))), {id_: i for i, id_ in enumerate(sensors)}
    if encoding == "raw":
        for firing in firings:
            steps[_slices(firing, first), channels[firing.id]] = 1
        return steps
    switches = sorted((time, channels[f.id]) for f in firings for time in (f.start, f.end))
    minutes = [time // 60 - first for time, _ in switches]
    for (_, channel), minute, following in zip(
        switches, minutes, [*minutes[1:], length], strict=True
    ):
        steps[minute : following if encoding == "last" else minute + 1, channel] = 1
    return steps


def _read_table(file: File, has_value: bool) -> tuple[dict[int, str], list[_Interval]]:
    """The header's names by id, and the sorted lines between its dashes and `Length: N`."""
    lines = (
        (f"{file.where}, line {number}", line.strip())
        for number, line in enumerate(file.text().splitlines(), start=1)
        if line.strip()
    )
    names = {}
    for _, line in lines:
        if re.fullmatch(r"-[-\s]*", line):
            break
        if entry := _NAME.fullmatch(line):
            names[int(entry[1])] = entry[2]
    else:
        raise ValueError(f"{file.where}: expected a header that ends in a row of dashes")

    intervals: list[_Interval] = []
    where = file.where
    for where, line in lines:
        if stated := re.fullmatch(r"Length:\s*(\d{1,9})", line):
            if int(stated[1]) != len(intervals):
                raise ValueError(f"{where}: says {stated[1]} rows, but {len(intervals)} precede it")
            break
        intervals.append(_parse(line, where, names, has_value))
    else:
        raise ValueError(f"{where}: the file ends without 'Length: N', so it may be cut short")
    for where, line in lines:
        raise ValueError(f"{where}: {line[:40]!r} follows the line 'Length: N', which must be last")
    if not intervals:
        raise ValueError(f"{file.where}: holds no rows")
    return dict(sorted(names.items())), sorted(intervals)


def _parse(line: str, where: str, names: dict[int, str], has_value: bool) -> _Interval:
    cells = line.split()
    if len(cells) != 5 + has_value or cells[5:] not in ([], ["1"]):
        wanted = "start, end, id and the value 1" if has_value else "start, end and id"
        raise ValueError(f"{where}: expected {wanted}, separated by tabs, found {line[:60]!r}")
    start, end = (_seconds(" ".join(cells[i : i + 2]), where) for i in (0, 2))
    if end < start:
        raise ValueError(f"{where}: the interval ends before it starts")
    if not re.fullmatch(r"\d{1,9}", cells[4]) or int(cells[4]) not in names:
        raise ValueError(
            f"{where}: id {cells[4][:20]!r} is not among the ids in the header, {list(names)}"
        )
    return _Interval(start, end, int(cells[4]), where)


def _seconds(stamp: str, where: str) -> int:
    try:
        time = datetime.strptime(stamp, "%d-%b-%Y %H:%M:%S")
    except ValueError:
        raise ValueError(
            f"{where}: {stamp[:40]!r} is not a time like '25-Feb-2008 00:20:14'"
        ) from None
    return int((time - datetime.min).total_seconds())
