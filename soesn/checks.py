"""Checks of settings and sequences, shared so that every error reads alike."""

import re
from collections.abc import Collection, Iterable, Sequence
from numbers import Integral, Real
from operator import length_hint
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from soesn._utils.types import Array, Sequences

MAX_NEURONS = 5_000
MAX_FILTERS = 8_192
MAX_WEIGHTS = 100_000_000
MAX_FRAMES = 1_000_000


def check_count(name: str, value: Any, low: int = 1, high: float = np.inf) -> int:
    """Return `value` if it is a whole number within the bounds."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        limits = f"of at least {low}" if high == np.inf else f"from {low} to {high:,}"
        raise ValueError(f"{name} must be a whole number {limits}, found {value!r}")
    return int(value)


def check_number(name: str, value: Any, *, zero: bool = False, high: float = np.inf) -> float:
    """Return `value` if it is finite, positive (or zero, if allowed) and at most `high`."""
    number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else np.nan
    if not (np.isfinite(number) and 0 <= number <= high and (zero or number > 0)):
        limits = "of at least 0" if zero else "above 0"
        limits += "" if high == np.inf else f" and at most {high}"
        raise ValueError(f"{name} must be a finite number {limits}, found {value!r}")
    return number


def check_flag(name: str, value: Any) -> bool:
    """Return `value` if it is True or False. The text "false" would count as true."""
    if value not in (True, False):
        raise ValueError(f"{name} must be True or False, found {value!r}")
    return bool(value)


def check_choice(name: str, value: Any, choices: Collection[str | None]) -> None:
    """Refuse a value that is not one of `choices`."""
    if not isinstance(value, str | None) or value not in choices:
        raise ValueError(f"{name} must be one of {list(choices)}, found {value!r}")


def check_window(window: Any) -> int:
    """Return the length of a smoothing window if it is odd."""
    if check_count("the smoothing window", window, high=1001) % 2 == 0:
        raise ValueError(f"the smoothing window must be odd, found {window}")
    return int(window)


def check_weights(network: str, n_weights: int) -> None:
    """Refuse a network past the size limit, before it is allocated."""
    if n_weights > MAX_WEIGHTS:
        raise ValueError(
            f"the {network} would have {n_weights:,} weights; the limit is {MAX_WEIGHTS:,}. Choose "
            "a smaller network"
        )


def draw_seed(random_state: Any) -> int:
    """An estimator's `random_state` as a whole number; a fresh one if it is None."""
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return int((random_state or np.random).randint(2**31))
    return check_count("random_state", random_state, low=0, high=2**32 - 1)


def check_sequence(sequence: ArrayLike, where: str = "sequence") -> Array:
    """Return `(frames, joints, axes)` or `(frames, channels)` as float64. NaN may stay."""
    # First, since the conversion would copy it.
    if (n_frames := length_hint(sequence)) > MAX_FRAMES:
        raise ValueError(
            f"{where}: has {n_frames:,} frames; the limit is {MAX_FRAMES:,}. Cut it into shorter "
            "recordings"
        )
    try:
        array = np.asarray(sequence).astype(np.float64, casting="same_kind", copy=False)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{where}: is not a rectangular array of real numbers ({error})") from None
    if np.ma.isMaskedArray(sequence):
        array = np.where(np.ma.getmaskarray(sequence), np.nan, array)
    if array.size == 0:
        raise ValueError(f"{where}: is empty (shape {array.shape})")
    if array.ndim not in (2, 3):
        raise ValueError(
            f"{where}: expected shape (frames, joints, 3) or (frames, channels), "
            f"found {array.shape}"
        )
    if np.isinf(array).any():
        raise ValueError(
            f"{where}: frame {np.argwhere(np.isinf(array))[0, 0]} holds infinity; replace it with "
            "NaN to mark the value as missing"
        )
    return array


def check_frames(frames: ArrayLike, where: str = "frames") -> Array:
    """Return gap-free frames as contiguous `(frames, channels)`."""
    array = check_sequence(frames, where)
    if np.isnan(array).any():
        raise ValueError(
            f"{where}: frame {np.argwhere(np.isnan(array))[0, 0]} holds NaN; fill the gaps first "
            "with soesn.preprocessing.fill_missing"
        )
    return np.ascontiguousarray(array.reshape(len(array), -1))


class Checked(list[Array]):
    """What `check_sequences` returns, so that public methods which call each other check once.

    Attributes
    ----------
    columns
        The names along the second axis of every sequence; empty if none came with them.
    people
        Who each sequence says that it is of, or None.
    """

    columns: tuple[str, ...] = ()
    people: Sequence[Any] = ()

    def subset(self, indices: Iterable[int]) -> "Checked":
        """Some of the sequences, which need no second check."""
        chosen = list(indices)
        some = Checked(self[i] for i in chosen)
        some.columns, some.people = self.columns, [self.people[i] for i in chosen]
        return some


def check_sequences(
    X: Sequences, frame_shape: tuple[int, ...] | None = None, columns: tuple[str, ...] = ()
) -> Checked:
    """Return a list of sequences whose frames have `frame_shape`, or else the first one's.

    Sequences that name their columns are put in the order of `columns`, or else of the first such
    sequence. A sequence of single numbers is one channel.
    """
    if isinstance(X, Checked) and frame_shape in (None, X[0].shape[1:]):
        return X
    given = list(np.asarray(X) if hasattr(X, "columns") else X)  # A table iterates over its names.
    if not given:
        raise ValueError("X holds no sequence; pass a list with at least one recording")
    sequences = Checked()
    sequences.columns = columns or next(filter(None, map(_column_names, given)), ())
    sequences.people = [getattr(sequence, "person", None) for sequence in given]
    for i, sequence in enumerate(given):
        where = f"sequence {i}"
        if length_hint(sequence) in range(2, MAX_FRAMES + 1) and _is_flat(sequence):
            sequence = np.ma.asarray(sequence)[:, None]
        sequences.append(check_sequence(_in_order(sequence, sequences.columns, where), where))
    source = "the training frames have" if frame_shape else "those of sequence 0 have"
    expected = frame_shape or sequences[0].shape[1:]
    for i, array in enumerate(sequences):
        if array.shape[1:] != expected:
            raise ValueError(
                f"sequence {i}: its frames have shape {array.shape[1:]}, but {source} {expected}"
                + _shape_advice(sequences, expected)
            )
    return sequences


TIME_FIRST = "time must come first; for aeon's (cases, channels, time), pass [x.T for x in X]"


def _is_flat(sequence: Any) -> bool:
    if isinstance(sequence, list | tuple):
        return np.isscalar(sequence[0])
    return getattr(sequence, "ndim", None) == 1


def _column_names(sequence: Any) -> tuple[str, ...]:
    """The names in a DataFrame or in a dataset's recording, if they tell its columns apart."""
    names = tuple(getattr(sequence, "column_names", getattr(sequence, "columns", ())))
    if not all(isinstance(name, str) for name in names) or len(set(names)) < len(names):
        return ()
    return names if names and sequence.shape[1:2] == (len(names),) else ()


def _in_order(sequence: Any, columns: tuple[str, ...], where: str) -> Any:
    if (own := _column_names(sequence)) in ((), columns):
        return sequence
    if missing := [name for name in columns if name not in own]:
        if sequence.ndim == 2 and (axes := _axes_of_points(own, columns)):
            return np.take(np.asarray(sequence), axes, axis=1)
        spare = [name for name in own if name not in columns]
        raise ValueError(
            f"{where}: lacks the columns {missing} of the training data"
            + f", and has {spare} instead" * bool(spare)
            + "; add them, filled with NaN if they were not measured, or pass np.asarray(x) to "
            "match the columns by position"
        )
    return sequence.take([own.index(name) for name in columns], axis=1)


def _axes_of_points(channels: tuple[str, ...], points: tuple[str, ...]) -> list[list[int]]:
    """Where channels like `wrist_x` hold each point's axes; empty unless every point is there."""
    places = {re.sub(r"[. ](?=.$)", "_", name.casefold()): i for i, name in enumerate(channels)}
    axes = "xyz" if f"{points[0]}_z" in places else "xy"
    found = [[places.get(f"{point}_{axis}", -1) for axis in axes] for point in points]
    return found if min(map(min, found)) >= 0 else []


def _shape_advice(sequences: list[Array], expected: tuple[int, ...]) -> str:
    """How the two commonest mistakes in the shape of `X` are put right."""
    shapes = {sequence.shape for sequence in sequences}
    if shapes <= {expected, (*expected, 1)}:
        return "; for a single recording x, pass [x]"
    if len({shape[0] for shape in shapes}) == 1 == len(expected):
        return f"; {TIME_FIRST}" * (len(shapes) > 1 or (len(sequences[0]),) == expected)
    return ""


def encode_labels(y: ArrayLike, n_sequences: int) -> tuple[NDArray[Any], NDArray[np.int64]]:
    """The sorted classes, and the index of each label among them."""
    import pandas as pd  # here, so that the samplers and timed processes do without it

    labels = np.asarray(y)
    if labels.shape != (n_sequences,):
        raise ValueError(
            f"X holds {n_sequences} sequences, but y has shape {labels.shape}; give one label for "
            "each sequence"
        )
    for i, label in enumerate(np.asarray(y, dtype=object)):
        if pd.isna(label):
            raise ValueError(f"sequence {i}: its label is missing ({label})")
        if isinstance(label, float) and not label.is_integer():
            raise ValueError(
                f"sequence {i}: its label {label} is continuous, not a class; labels must be text "
                "or whole numbers"
            )
    classes, indices = np.unique(labels, return_inverse=True)
    if len(classes) < 2:
        raise ValueError(f"training needs at least two classes, but y holds {classes.tolist()}")
    return classes, indices.astype(np.int64)
