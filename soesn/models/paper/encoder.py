"""From recordings to echo states: preprocessing, and one reservoir for each body part."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from soesn import preprocessing
from soesn._utils.types import Array, Sequences
from soesn.checks import MAX_FRAMES, MAX_NEURONS, check_count, check_flag, check_sequences
from soesn.reservoir import Reservoir
from soesn.skeleton import Skeleton
from soesn.sorn import SORN, Pruning

if TYPE_CHECKING:
    from soesn.stability import RecurrenceTuner, Tuning

Parts = dict[str, list[Array]]

_GROUPS = (("left_arm", "right_arm"), ("left_leg", "right_leg"), ("trunk",))
_BODY_SCALE = 0.3  # about the root mean square of an adult's hip-centred coordinates, in metres
_FEWEST_NEURONS = 48  # three for each channel is too few for a series of one or two
_UNIT_RATIO = 30  # bodies differ by far less than this, metres and centimetres by more
_WHITENING_FLOOR = 1e-4  # directions with less of the top variance than this are damped


class EchoStateEncoder(TransformerMixin, BaseEstimator):
    """The first half of SO-ConvESN (Lee & Loo Fig. 4). The defaults are the paper's.

    Parameters
    ----------
    skeleton
        The body parts. With None, all channels form one part, and are not hip-centred.
    reservoir
        "sorn", "random", or None to pass the preprocessed coordinates straight on.
    n_neurons
        N for every part; by default three for each coordinate of the longest limb. With no
        skeleton, three for each channel and at least 48. SORN may end with fewer.
    vigilance, sorn_learning_rate, noise, pruning
        V, ε, η and the pruning rule of `SORN`.
    input_scaling, spectral_radius
        I_S and S_R of `Reservoir`.
    tuner
        A `RecurrenceTuner` chooses I_S and S_R for each part instead. That is SORN-E.
    smoothing_window
        Frames in the Savitzky–Golay filter; odd.
    remove_mean_pose
        Subtract from each recording its own mean over time.
    pad_to
        Cut or zero-pad every input to this many frames, as §4.2 does literally.
    normalise
        Bring the training data to a standard size, so that its unit does not matter. Otherwise
        joints must be in metres.
    whiten
        Decorrelate each part's states, by statistics of the training data.
    random_state
        Seeds random reservoirs.

    Attributes
    ----------
    sorns_, reservoirs_, tunings_ : dict
        By body part; empty where unused.
    group_sizes_ : list of int
        Columns of the output that belong to the arms, the legs and the trunk.
    column_parts_ : list of str
        The part that each column belongs to.
    blocks_ : list of index arrays
        The columns whose covariance the closed-form readout takes: each part's own.
    """

    def __init__(
        self,
        skeleton: Skeleton | None = None,
        *,
        reservoir: Literal["sorn", "random"] | None = "sorn",
        n_neurons: int | None = None,
        vigilance: float = 0.05,
        sorn_learning_rate: float = 0.5,
        noise: float = 0.1,
        pruning: Pruning = "idle",
        input_scaling: float = 0.1,
        spectral_radius: float = 0.99,
        tuner: "RecurrenceTuner | None" = None,
        smoothing_window: int = 5,
        remove_mean_pose: bool = False,
        pad_to: int | None = None,
        normalise: bool = False,
        whiten: bool = False,
        random_state: int | None = None,
    ) -> None:
        self.skeleton = skeleton
        self.reservoir = reservoir
        self.n_neurons = n_neurons
        self.vigilance = vigilance
        self.sorn_learning_rate = sorn_learning_rate
        self.noise = noise
        self.pruning = pruning
        self.input_scaling = input_scaling
        self.spectral_radius = spectral_radius
        self.tuner = tuner
        self.smoothing_window = smoothing_window
        self.remove_mean_pose = remove_mean_pose
        self.pad_to = pad_to
        self.normalise = normalise
        self.whiten = whiten
        self.random_state = random_state

    def fit(self, X: Sequences, y: object = None) -> Self:
        """Learn the reservoirs from the training sequences, in the order given.

        SORN reads at most their first `checks.MAX_FRAMES` frames.
        """
        self.fit_transform(X)
        return self

    def fit_transform(self, X: Sequences, y: object = None) -> list[NDArray[np.float32]]:
        """Fit, and return the training sequences' echo states."""
        sequences, seen = self._start_fit(X)

        def training(parts: Parts, part: str) -> list[Array]:
            return [parts[part][i] for i in seen]

        cleaned = self._clean(sequences)
        self.body_size_ = float(np.median([_body_size(sequences[i]) for i in seen]))
        self._fit_scale({part: np.concatenate(training(cleaned, part)) for part in cleaned})
        inputs = self._pad(self._scale(cleaned))
        rng = np.random.default_rng(self.random_state)
        widest = max(part[0].shape[1] for part in inputs.values())
        n_neurons = self.n_neurons or max(3 * widest, 0 if self.skeleton else _FEWEST_NEURONS)
        for part in inputs if self.reservoir else ():
            reservoir = self._build(part, np.concatenate(training(inputs, part)), n_neurons, rng)
            self._keep(part, reservoir, training(inputs, part))

        states = self._run(inputs)
        self.whitening_ = {
            part: whitening(np.concatenate(training(states, part)))
            for part in (states if self.whiten else ())
        }
        groups = _GROUPS if self.skeleton else [tuple(states)]
        widths = {part: states[part][0].shape[1] for part in states}
        self.column_parts_ = [part for part in widths for _ in range(widths[part])]
        self.blocks_ = [np.flatnonzero(np.isin(self.column_parts_, part)) for part in widths]
        sizes = [sum(widths.get(part, 0) for part in group) for group in groups]
        self.group_sizes_ = [size for size in sizes if size]
        return self._join(states)

    def transform(self, X: Sequences) -> list[NDArray[np.float32]]:
        """Return each sequence's `(frames, neurons)` states, the parts side by side."""
        return self._join(self._run(self.inputs(X)))

    def inputs(self, X: Sequences) -> Parts:
        """Return what each part's reservoir is fed: a list of `(frames, channels)` by part."""
        check_is_fitted(self, "group_sizes_")
        sequences = check_sequences(X, self.frame_shape_)
        for i, sequence in enumerate(sequences if self.skeleton and self.body_size_ else ()):
            ratio = _body_size(sequence) / self.body_size_
            if ratio > _UNIT_RATIO or 0 < ratio < 1 / _UNIT_RATIO:
                raise ValueError(
                    f"sequence {i}: its body is {ratio:.3g} times the size of those in training; "
                    "is it in the same unit?"
                )
        return self._pad(self._scale(self._clean(sequences)))

    # What a classifier asks of any encoder.

    def batches(self, X: Sequences) -> Iterator[list[NDArray[np.float32]]]:
        """The states of the sequences, in order, in one or more lists."""
        yield self.transform(X)

    def shorten(self, states: NDArray[np.float32]) -> NDArray[np.float32]:
        """What the CNN reads of a sequence's states: here, all of them."""
        return states

    def spread(self, values: Array, sequence: Array) -> Array:
        """Hand values at the frames of the states back to the frames of the recording."""
        return place(values, preprocessing.seen_span(sequence), len(sequence))

    def _start_fit(self, X: Sequences) -> tuple[list[Array], list[int]]:
        """The checked sequences, and the indices of those that hold anything to learn from."""
        self._check_settings()
        sequences = check_sequences(X)
        self.frame_shape_ = sequences[0].shape[1:]
        if self.skeleton:
            preprocessing.check_joints(sequences[0], self.skeleton, "sequence 0")
        seen = [i for i, s in enumerate(sequences) if not preprocessing.lost_frames(s).all()]
        if not seen:
            raise ValueError("every frame of every sequence is lost (all zeros or NaN)")
        self.sorns_: dict[str, SORN] = {}
        self.reservoirs_: dict[str, Reservoir] = {}
        self.tunings_: dict[str, Tuning] = {}
        return sequences, seen

    def _keep(self, name: str, reservoir: Reservoir, inputs: list[Array]) -> None:
        if self.tuner is not None:
            self.tunings_[name] = self.tuner.tune(reservoir, inputs)
            reservoir = self.tunings_[name].reservoir
        self.reservoirs_[name] = reservoir

    def _check_settings(self) -> None:
        if not isinstance(self.skeleton, Skeleton | None):
            raise ValueError(f"skeleton must be a Skeleton or None, found {self.skeleton!r}")
        if self.reservoir not in ("sorn", "random", None):
            raise ValueError(
                f"reservoir must be 'sorn', 'random' or None, found {self.reservoir!r}"
            )
        if self.tuner is not None and self.reservoir is None:
            raise ValueError("a tuner needs a reservoir, but reservoir=None")
        for name, limit in (("n_neurons", MAX_NEURONS), ("pad_to", MAX_FRAMES)):
            if getattr(self, name) is not None:
                check_count(name, getattr(self, name), high=limit)
        for name in ("remove_mean_pose", "normalise", "whiten"):
            check_flag(name, getattr(self, name))

    def _clean(self, sequences: list[Array]) -> Parts:
        parts: Parts = {}
        for sequence in sequences:
            if self.skeleton:
                joints = preprocessing.preprocess(sequence, self.skeleton, self.smoothing_window)
                split = preprocessing.body_parts(joints, self.skeleton)
            else:
                filled = preprocessing.fill_missing(preprocessing.trim(sequence))
                series = preprocessing.smooth(filled, self.smoothing_window)
                # A channel that is never seen stays NaN, and later gets the training mean.
                series = np.where(np.isnan(sequence).all(axis=0), np.nan, series)
                split = {"all": series.reshape(len(series), -1)}
            for part, series in split.items():
                mean = series.mean(axis=0) if self.remove_mean_pose else 0.0
                parts.setdefault(part, []).append(series - mean)
        return parts

    def _fit_scale(self, frames: dict[str, Array]) -> None:
        values = np.hstack(list(frames.values()))
        self.fill_: Array | float = 0.0
        self.offset_: Array | float = 0.0
        self.scale_: Array | float = 1.0
        if self.skeleton:
            # One factor for all joints keeps the body's shape.
            size = float(np.sqrt(np.mean(values**2)))
            if self.normalise:
                self.scale_ = _BODY_SCALE / (size or 1)
            elif size > 10 * _BODY_SCALE:
                raise ValueError(
                    f"joints lie about {size:.0f} units from the hips, but the paper's settings "
                    "assume metres; convert them, or pass normalise=True"
                )
        elif (unseen := np.isnan(values).all(axis=0)).any():
            raise ValueError(f"channel {unseen.argmax()} is NaN in every training frame")
        else:
            self.fill_, spread = np.nanmean(values, axis=0), np.nanstd(values, axis=0)
            if self.normalise:
                varies = spread > 1e-12 * np.abs(self.fill_)
                self.offset_ = self.fill_
                self.scale_ = _BODY_SCALE / np.where(varies, spread, np.inf)

    def _scale(self, parts: Parts) -> Parts:
        def scale(series: Array) -> Array:
            return (np.where(np.isnan(series), self.fill_, series) - self.offset_) * self.scale_

        return {part: list(map(scale, parts[part])) for part in parts}

    def _pad(self, parts: Parts) -> Parts:
        if (n := self.pad_to) is None:
            return parts
        return {p: [np.pad(s[:n], [(0, n - len(s[:n])), (0, 0)]) for s in parts[p]] for p in parts}

    def _build(self, part: str, frames: Array, size: int, rng: np.random.Generator) -> Reservoir:
        scales = self.input_scaling, self.spectral_radius
        if self.reservoir == "random":
            return Reservoir.random(frames.shape[1], size, *scales, random_state=rng)
        sorn = SORN(size, self.vigilance, self.sorn_learning_rate, self.noise, self.pruning)
        self.sorns_[part] = sorn.fit(frames[:MAX_FRAMES])
        return Reservoir.from_sorn(sorn, *scales)

    def _run(self, inputs: Parts) -> Parts:
        return inputs | {part: r.run_all(inputs[part]) for part, r in self.reservoirs_.items()}

    def _join(self, states: Parts) -> list[NDArray[np.float32]]:
        whitened = states | {
            part: [(sequence - mean) @ matrix for sequence in states[part]]
            for part, (mean, matrix) in self.whitening_.items()
        }
        sequences = zip(*whitened.values(), strict=True)
        return [np.concatenate(parts, axis=1, dtype=np.float32) for parts in sequences]


def place(values: Array, span: slice, n_frames: int) -> Array:
    """Put rows into `span` of `n_frames` rows of zeros. Its last row takes those of any padding."""
    frames = np.zeros((n_frames, values.shape[1]))
    np.add.at(frames, np.minimum(span.start + np.arange(len(values)), span.stop - 1), values)
    return frames


def _body_size(sequence: Array) -> float:
    """The largest extent of a frame along an axis; 0 if no frame has two joints."""
    extents = np.fmax.reduce(sequence, axis=1) - np.fmin.reduce(sequence, axis=1)
    return float(np.fmax.reduce(extents, axis=None, initial=0))


def whitening(states: Array) -> tuple[Array, Array]:
    """The mean, and the symmetric matrix that gives the states equal variance in all directions."""
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(states, rowvar=False, bias=True)))
    floor = _WHITENING_FLOOR * variances.max() + 1e-12
    return states.mean(axis=0), axes / np.sqrt(np.abs(variances) + floor) @ axes.T
