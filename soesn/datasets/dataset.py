"""Recordings with their labels, and the ways to split them."""

import hashlib
import json
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from soesn._utils.named import recording
from soesn.checks import MAX_FRAMES
from soesn.skeleton import Skeleton

Frames = NDArray[np.float64]
Split = tuple[NDArray[np.intp], NDArray[np.intp]]
Splitter = Callable[["Dataset"], list[Split]]

MAX_RECORDINGS = 200_000
_N_STRATIFIED_FOLDS = 5


def unseen_subjects(data: "Dataset", max_folds: int = 10) -> list[Split]:
    """Hold out each subject once: alone, or dealt in turn into `max_folds` folds."""
    people, person = np.unique(data.subjects, return_inverse=True)
    if len(people) < 2:
        raise ValueError(
            f"{data.name}: a split by subject needs 2 subjects or more, found {len(people)}"
        )
    return hold_out_each(person % max_folds)


def odd_subjects_train(data: "Dataset") -> list[Split]:
    """One split: odd-numbered subjects train and even-numbered ones test."""
    odd = data.subjects % 2 == 1
    return [(np.flatnonzero(odd), np.flatnonzero(~odd))]


def stratified(data: "Dataset") -> list[Split]:
    """Deal each action's recordings in turn into folds, for data that names no subjects."""
    if data.frame_labels is not None:  # An untrimmed recording has no one action.
        return hold_out_each(np.arange(len(data)) % _N_STRATIFIED_FOLDS)
    if data.y is None:
        raise ValueError(
            f"{data.name}: has no labels to split by; name the column of labels with label= when "
            "you read the data"
        )
    folds = np.empty(len(data), dtype=np.intp)
    folds[np.argsort(data.y, kind="stable")] = np.arange(len(data)) % _N_STRATIFIED_FOLDS
    return hold_out_each(folds)


def hold_out_each(folds: NDArray[np.intp]) -> list[Split]:
    """One split for each value in `folds`, which tests the sequences that have it."""
    return [(np.flatnonzero(folds != k), np.flatnonzero(folds == k)) for k in np.unique(folds)]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Dataset:
    """Recordings with their actions and performers. The arrays are read-only.

    Attributes
    ----------
    name, title
        The name to pass to `load`, and the name to print.
    X
        One float64 array for each recording: `(frames, joints, 3)`, or `(frames, channels)` for a
        table without joints. The named datasets are in metres. A missing value is NaN.
    y, subjects, ids
        Each recording's action, the person who performed it, and its identifier. `y` is None if the
        files hold no labels, or if the recordings are untrimmed.
    frame_labels : list of arrays, or None
        For untrimmed recordings, an array for each recording, with the label of every frame.
        Otherwise None.
    skeleton
        The body parts, or None if the joints are not known.
    columns
        For a table of your own, the names of the joints or channels, in the order of `X`.
    protocols
        The ways to split the data, by name. The first is the default of `splits`.
    """

    name: str
    title: str
    X: list[Frames]
    y: NDArray[np.str_] | Any  # Any stands for None, which only unlabelled files give.
    frame_labels: list[NDArray[np.str_]] | Any = None
    subjects: NDArray
    ids: NDArray[np.str_]
    skeleton: Skeleton | None
    columns: tuple[str, ...] = ()
    protocols: Mapping[str, Splitter] = field(
        default_factory=lambda: {"unseen_subjects": unseen_subjects}
    )

    def __post_init__(self) -> None:
        for column in ("subjects", "ids") if self.y is None else ("y", "subjects", "ids"):
            values = _read_only(getattr(self, column))
            if values.shape != (len(self.X),):
                raise ValueError(
                    f"{self.name}: {column} has shape {values.shape}, "
                    f"but there are {len(self.X)} recordings"
                )
            object.__setattr__(self, column, values)
        names, pairs = tuple(self.columns), zip(self.X, self.subjects.tolist(), strict=True)
        X = [recording(_read_only(x, np.float64), names, person) for x, person in pairs]
        object.__setattr__(self, "X", X)
        if self.frame_labels is not None:
            labels = list(map(_read_only, self.frame_labels))
            if [own.shape for own in labels] != [x.shape[:1] for x in X]:
                raise ValueError(f"{self.name}: frame_labels must have a label for every frame")
            object.__setattr__(self, "frame_labels", labels)

    def __len__(self) -> int:
        return len(self.X)

    def __repr__(self) -> str:
        actions = "no labels" if self.y is None else f"{len(set(self.y))} actions"
        if self.frame_labels:
            actions = f"{len(set().union(*map(np.unique, self.frame_labels)))} frame labels"
        return (
            f"<Dataset {self.title}: {len(self)} recordings, {actions}, "
            f"{len(set(self.subjects))} subjects>"
        )

    def splits(self, protocol: str | None = None) -> list[Split]:
        """The `(train, test)` index arrays of each fold, as scikit-learn's `cv=` takes them."""
        if protocol is None:
            protocol = next(iter(self.protocols))
        if protocol not in self.protocols:
            raise ValueError(
                f"{self.name} has no split named {protocol!r}; choose from {list(self.protocols)}"
            )
        return self.protocols[protocol](self)

    def subset(self, indices: ArrayLike) -> "Dataset":
        """The recordings that `indices` (positions or a mask) select, with the same protocols."""
        selection = np.atleast_1d(indices)
        chosen = np.arange(len(self))[selection if selection.size else []]
        frame_labels = self.frame_labels and [self.frame_labels[i] for i in chosen]
        return replace(
            self,
            X=[self.X[i] for i in chosen],
            y=None if self.y is None else self.y[chosen],
            frame_labels=frame_labels,
            subjects=self.subjects[chosen],
            ids=self.ids[chosen],
        )


def content_hash(data: Dataset) -> str:
    """SHA-256 of the names, labels and numbers, whatever kind of file they came from."""
    labels = None if data.y is None else data.y.tolist()
    header = [data.ids.tolist(), labels, data.subjects.tolist(), [x.shape for x in data.X]]
    header += [labels.tolist() for labels in data.frame_labels or ()]
    digest = hashlib.sha256(json.dumps(header).encode())
    for x in data.X:
        # NaN and zero each have several bit patterns.
        digest.update(np.where(np.isnan(x), np.nan, x + 0.0).astype("<f8", order="C").data)
    return digest.hexdigest()


def point_out_empty(data: Dataset) -> Dataset:
    """Name the recordings that hold nothing but zeros and NaN, and return the data as it is."""
    pairs = zip(data.ids.tolist(), data.X, strict=True)
    if empty := [name for name, x in pairs if not (np.abs(x) > 0).any()]:
        warnings.warn(
            f"{data.name}: {len(empty)} of {len(data)} recordings hold only zeros or missing "
            f"values: {', '.join(empty[:20])}{', ...' if empty[20:] else ''}",
            stacklevel=2,
        )
    return data


def check_size(where: str, n_recordings: int = 0, n_frames: int = 0) -> None:
    """Refuse too many recordings, or one with too many frames."""
    if n_recordings > MAX_RECORDINGS:
        raise ValueError(
            f"{where}: takes the data past the limit of {MAX_RECORDINGS:,} recordings; read fewer "
            "at a time"
        )
    if n_frames > MAX_FRAMES:
        raise ValueError(
            f"{where}: takes a recording past the limit of {MAX_FRAMES:,} frames; cut it into "
            "shorter recordings"
        )


def mark_lost(frames: Frames) -> Frames:
    """Turn each joint at exactly the origin, which is how a sensor writes "lost", into NaN."""
    return np.where((frames == 0).all(axis=-1, keepdims=True), np.nan, frames)


def action_names(numbers: Iterable[int], names: tuple[str, ...], where: str) -> NDArray[np.str_]:
    """The names of actions that a dataset numbers from 1."""
    by_number = dict(enumerate(names, start=1))
    try:
        return np.array([by_number[number] for number in numbers])
    except KeyError as error:
        raise ValueError(f"{where}: action {error.args[0]} is not in 1 to {len(names)}") from None


def _read_only(values: ArrayLike, dtype: type | None = None) -> NDArray:
    array: NDArray = np.asarray(values, dtype)
    if array.flags.writeable:
        array = array.view()  # So that the caller's own array stays writable.
        array.setflags(write=False)
    return array
