"""CASAS adlnormal (Cook and Schmitter-Edgecombe, 2009): five scripted tasks in one apartment."""

import re
from collections.abc import Iterator
from datetime import datetime
from itertools import product
from typing import Literal

import numpy as np

from soesn.checks import check_choice
from soesn.datasets.dataset import Dataset, action_names
from soesn.datasets.files import File, Location, collect
from soesn.datasets.sensor_logs import log_dataset, one_hot

TITLE = "CASAS adlnormal"
TASKS = ("phone call", "wash hands", "cook", "eat", "clean")
BLOCKS = (3000, 2000, 1425)
WINDOW = 15

Encoding = Literal["sensor", "event"]

_PARTICIPANTS = (*range(1, 17), 32, *range(40, 44), *range(49, 52))
_STATES = (
    *("ON", "OFF", "OPEN", "CLOSE", "ABSENT", "PRESENT"),
    *("START", "END", "START_INSTRUCT", "STOP_INSTRUCT"),
)
_NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)(E[+-]?\d+)?")


def file_names() -> list[str]:
    """The names of the 120 files."""
    return [f"p{who:02}.t{task}" for who, task in product(_PARTICIPANTS, range(1, 6))]


def read_casas_adlnormal(
    path: Location, window: int = WINDOW, encoding: Encoding = "event"
) -> Dataset:
    """Read the files `pNN.tK`, which hold the events of participant NN during task K.

    A line is `date time sensor value`. The files are joined by participant and then by task, as in
    the combined file that the dataset's authors provide. Each event is one recording, labelled with
    its task. A window may span two files, since a home is not told when a task begins.

    Parameters
    ----------
    path
        A folder or archive with such files, or one of them.
    window
        The events in a recording: the one to label, and those before it.
    encoding
        "sensor": a channel for each sensor that occurs, set to 1 when it fires. "event": a channel
        for each sensor and state, such as "M13 OFF". A water or burner reading counts as its
        sensor firing, whatever its value.
    """
    check_choice("encoding", encoding, ["sensor", "event"])
    files = collect(path, r"p\d{1,9}\.t\d{1,9}")
    if not files:
        raise FileNotFoundError(f"{path}: no file named like p01.t1")
    numbers = {name: [int(n) for n in re.findall(r"\d+", name)] for name in files}

    kinds, y, subjects, ids = [], [], [], []
    for name in sorted(files, key=numbers.__getitem__):
        participant, task = numbers[name]
        (label,) = action_names([task], TASKS, files[name].where)
        for count, (sensor, state) in enumerate(_events(files[name]), start=1):
            kinds.append(f"{sensor} {state}" if state and encoding == "event" else sensor)
            y.append(label)
            subjects.append(participant)
            ids.append(f"p{participant:02}.t{task}:{count}")
    columns, channels = np.unique(kinds, return_inverse=True)
    return log_dataset(
        "casas_adlnormal",
        TITLE,
        one_hot(channels, len(columns), str(path)),
        y=y,
        subjects=subjects,
        ids=ids,
        columns=columns.tolist(),
        shares=BLOCKS,
        window=window,
    )


def _events(file: File) -> Iterator[tuple[str, str]]:
    """Each line's sensor and state. A numeric reading has no state."""
    latest = None
    for number, line in enumerate(file.text().splitlines(), start=1):
        cells, where = line.split(), f"{file.where}, line {number}"
        if not cells:
            continue
        if len(cells) != 4:
            raise ValueError(
                f"{where}: expected 4 values (date, time, sensor, value) separated by tabs or "
                f"spaces, found {len(cells)}"
            )
        stamp, sensor, value = " ".join(cells[:2]), cells[2], cells[3].upper()
        try:
            time = datetime.strptime(stamp, "%Y-%m-%d %H:%M:%S" + ".%f" * ("." in stamp))
        except ValueError:
            raise ValueError(
                f"{where}: {stamp[:40]!r} is not a time like '2008-02-27 12:43:27.41'"
            ) from None
        if latest and time < latest:
            raise ValueError(
                f"{where}: {stamp} is earlier than the event before; sort the lines by time"
            )
        if not re.fullmatch(r"[A-Za-z][\w-]{0,39}", sensor):
            raise ValueError(f"{where}: {sensor[:40]!r} is not a sensor's name, like 'M08'")
        if value not in _STATES and not _NUMBER.fullmatch(value):
            raise ValueError(
                f"{where}: {cells[3][:40]!r} is neither a number like 0.47 nor one of "
                + ", ".join(_STATES)
            )
        latest = time
        yield sensor, value if value in _STATES else ""
    if latest is None:
        raise ValueError(f"{file.where}: the file is empty")
