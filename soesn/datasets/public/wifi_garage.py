"""WiFi fingerprints from an underground garage (Zhou, 2020)."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from soesn.datasets.dataset import Dataset, Frames, Split
from soesn.datasets.files import File, Location, walk

TITLE = "Garage WiFi"

WEEKS = ("01", "02", "03", "04", "05", "06", "95")
"""The folders. The last is week 5 again, walked in the opposite direction."""

_NOT_HEARD = 100
_SURVEY_FILE = r"(trn|tst)\d+(rss|crd)\.csv"


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Fingerprints(Dataset):
    """WiFi scans at known positions. A recording is one visit to one position.

    `X` holds each visit's `(scans, access points)` in dBm, with NaN for "not heard". `y` is the
    position as text, such as `"3.0, 29.0"`, and `positions` has it as numbers. `subjects` names
    the survey, such as `"01/trn02"`. `splits()` has one fold for each week. Its test surveys visit
    other positions than its training surveys.
    """

    def __repr__(self) -> str:
        n_scans = sum(map(len, self.X))
        return f"<Fingerprints {self.title}: {n_scans} scans at {len(set(self.y))} positions>"

    @property
    def positions(self) -> Frames:
        """The x and y of each visit, in metres."""
        return np.array([label.split(",") for label in self.y], dtype=float).reshape(-1, 2)

    def scans(self, not_heard: float = -105.0) -> tuple[Frames, Frames]:
        """A row for each scan: the signal strengths in dBm, and the position in metres.

        The default for `not_heard` is 10 dB below the weakest signal in the garage.
        """
        signals = np.nan_to_num(np.concatenate(self.X), nan=not_heard)
        return signals, np.repeat(self.positions, [len(visit) for visit in self.X], axis=0)

    def radio_map(self, not_heard: float = -105.0) -> tuple[Frames, Frames]:
        """A row for each position: the mean of its scans in dBm, and the position in metres.

        Examples
        --------
        >>> from soesn import datasets
        >>> data = datasets.simulate_garage()
        >>> train, test = data.splits()[0]
        >>> signals, positions = data.subset(train).radio_map()
        >>> signals.shape, positions.shape
        ((64, 12), (64, 2))
        """
        signals, where = self.scans(not_heard)
        positions, index, counts = np.unique(where, axis=0, return_inverse=True, return_counts=True)
        sums = np.zeros((len(positions), signals.shape[1]))
        np.add.at(sums, index.ravel(), signals)
        return sums / counts[:, None], positions


def weekly(data: Dataset) -> list[Split]:
    """For each week that has both, its training surveys and its test surveys."""
    weeks, _, surveys = np.char.rpartition(data.subjects, "/").T
    trains = np.char.startswith(surveys, "trn")
    splits = [
        (np.flatnonzero((weeks == week) & trains), np.flatnonzero((weeks == week) & ~trains))
        for week in np.unique(weeks)
    ]
    return [(train, test) for train, test in splits if len(train) and len(test)]


def file_names() -> list[str]:
    """The published files that we read. Those of times and ids are not needed."""
    surveys = [f"trn{i:02}" for i in range(1, 5)] + [f"tst{i:02}" for i in range(1, 9)]
    return [f"{w}/{s}{kind}.csv" for w in WEEKS for s in surveys for kind in ("crd", "rss")]


def read_wifi_garage(path: Location, n_access_points: int = 20) -> Fingerprints:
    """Read pairs of files such as `01/trn01rss.csv` and `01/trn01crd.csv`, with one scan per line.

    The first holds a signal strength in dBm for each access point, or 100 for "not heard". The
    second holds x and y in metres, and the floor. Neither has a header. The folder's name is the
    week, and `trn` or `tst` marks a training or a test survey. We ignore the files of ids, one of
    which misnumbers its survey.

    Parameters
    ----------
    path
        A folder or archive with one week or several.
    n_access_points
        The number of columns of signal strengths.
    """
    pairs: dict[str, dict[str, File]] = {}
    for place, file in walk(path, _SURVEY_FILE):
        name = place.stem.lower()
        pair = pairs.setdefault(f"{place.parent.name}/{name[:-3]}".lstrip("/"), {})
        first = pair.setdefault(name[-3:], file)
        if first.content != file.content:
            raise ValueError(
                f"{file.where} and {first.where} differ, although they have the same name; remove "
                "one of them"
            )
    if not pairs:
        raise FileNotFoundError(f"{path}: no files named like trn01rss.csv and trn01crd.csv")

    surveys, floors = [], set()
    for survey, pair in sorted(pairs.items()):
        if len(pair) == 1:
            ((kind, file),) = pair.items()
            partner = "crd" if kind == "rss" else "rss"
            raise ValueError(f"{file.where}: the matching file {survey}{partner}.csv is missing")
        signals, places = pair["rss"].numbers(n_access_points), pair["crd"].numbers(3)
        if len(signals) != len(places):
            raise ValueError(
                f"{pair['rss'].where}: has {len(signals)} scans, but {pair['crd'].where} has "
                f"{len(places)} positions"
            )
        signals[signals == _NOT_HEARD] = np.nan
        _refuse(pair["rss"], signals > 0, 'a signal is above 0 dBm, and not 100 for "not heard"')
        _refuse(pair["crd"], np.isnan(places), "a coordinate is missing")
        floors.add(places[0, 2])
        _refuse(
            pair["crd"],
            (places[:, 2:] != places[0, 2]) | (len(floors) > 1),
            "this scan is on a second floor, but all scans must be on the same one",
        )
        surveys.append((survey, signals, places[:, :2]))
    return cut_into_visits("wifi_garage", TITLE, surveys)


def _refuse(file: File, wrong: NDArray[np.bool_], cause: str) -> None:
    """Name the line of the first row with a wrong value, if there is one."""
    if wrong.any():
        lines = [n for n, line in enumerate(file.text().splitlines(), start=1) if line.strip()]
        raise ValueError(f"{file.where}, line {lines[np.argwhere(wrong)[0, 0]]}: {cause}")


def cut_into_visits(
    name: str, title: str, surveys: Iterable[tuple[str, Frames, Frames]]
) -> Fingerprints:
    """Cut each survey's scans wherever the position changes."""
    X, labels, subjects, ids = [], [], [], []
    for survey, signals, places in surveys:
        moves = np.flatnonzero(np.diff(places, axis=0).any(axis=1)) + 1
        for number, (start, end) in enumerate(pairwise([0, *moves, len(places)]), start=1):
            x, y = (places[start] + 0.0).tolist()
            X.append(signals[start:end])
            labels.append(f"{x}, {y}")
            subjects.append(survey)
            ids.append(f"{survey}/{number:03}")
    return Fingerprints(
        name=name,
        title=title,
        X=X,
        y=np.array(labels),
        subjects=np.array(subjects),
        ids=np.array(ids),
        skeleton=None,
        protocols={"weekly": weekly},
    )
