"""Lee & Loo's encoder: their preprocessing, and one reservoir for each body part."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from typing import Literal, Self

import numpy as np

from soesn._utils import recordings
from soesn._utils.types import Array, Floats, Sequences
from soesn.checks import MAX_FRAMES, check_choice, check_count
from soesn.models.encoder import Encoder, Parts, place, whitening
from soesn.reservoir import Rescale, Reservoir
from soesn.skeleton import Skeleton
from soesn.sorn import SORN, Distance, Pruning
from soesn.stability import RecurrenceTuner, Tuning

# Model files and studies of format 1 do not list these settings, and were all made with them.
FORMAT_1_READING = {
    "distance": "squared",
    "top_up": False,
    "directed": False,
    "rescale": "matrix",
    "origin": "frame",
}

MAX_PADDING = 1_000_000
"""The most frames of zeros that may be added to the training recordings, all together."""

_BATCH_FRAMES = 50_000
_GROUPS = (
    *(("left_arm", "right_arm"), ("left_leg", "right_leg"), ("trunk",)),
    *(("thumb",), ("index", "middle"), ("ring", "little")),  # ours; the paper has no hands
)
_BODY_SCALE = 0.3  # about the root mean square of an adult's hip-centred coordinates, in metres
_FEWEST_NEURONS = 48  # three for each channel is too few for a series of one or two
_UNIT_RATIO = 30  # bodies differ by far less than this, metres and centimetres by more


@dataclass(eq=False, repr=False)
class EchoStateEncoder(Encoder):
    """The first half of SO-ConvESN (Lee & Loo Fig. 4).

    It turns recordings into echo states. Where the paper can be read in several ways, the defaults
    are the interpretation that the book calls its main reading.

    Parameters
    ----------
    skeleton
        The body parts. With None, all channels form one part, and are not centred on the hips.
    reservoir
        "sorn" grows each part's reservoir from its training frames. "random" draws its weights,
        and None passes the coordinates straight on; both ignore SORN's settings.
    n_neurons
        The number of neurons N in each part's reservoir; by default three for each coordinate of
        the longest limb. With no skeleton, three for each channel and at least 48.
    vigilance
        V of Eq. 7: a frame that is farther than this from every node of SORN becomes a new node.
    distance
        Whether that distance is "euclidean", as the text says, or "squared", as Eq. 4 prints it.
    sorn_learning_rate
        ε of Eq. 8: the fraction of the distance by which the nearest node moves towards a frame.
    noise
        η of Eq. 1: SORN sees frame t shifted by η / t².
    pruning
        Which nodes with no edge SORN removes: "idle" (those that were nearest to no frame since the
        last pruning), "all", or None.
    top_up
        If the training frames run out before SORN has N nodes, it passes over them again, without
        pruning and then at ever lower vigilance. With False, such a reservoir stays smaller.
    directed
        Whether an edge of SORN (Eq. 9) runs only from the nearest node to the second nearest.
    rescale
        Whether Eq. 11 takes one minimum and maximum for the whole "matrix" of SORN's nodes, or
        one for each "coordinate", or for each "node".
    input_scaling
        I_S of Eq. 11: the size of the largest input weight.
    spectral_radius
        S_R of Eq. 12: the size of the largest eigenvalue of the recurrent weights.
    tuner
        A `RecurrenceTuner` chooses I_S and S_R for each part instead. The paper calls this SORN-E.
    origin
        Whether each "frame" is centred on its own hips, or each "recording" on its mean hips.
    smoothing_window
        The length of the Savitzky–Golay filter in frames, which must be odd.
    remove_mean_pose
        Subtract from each recording its own mean over time.
    pad_to
        "longest" pads every recording with zeros to the length of the longest one in training, as
        §4.2 does. A number pads or cuts each to that many frames, and None leaves them as they are.
    normalise
        Bring the training data to a standard size, so that its unit does not matter. Otherwise
        joints must be in metres.
    whiten
        Decorrelate each part's states, by statistics of the training data.
    random_state
        Seeds random reservoirs.

    Attributes
    ----------
    sorns_ : dict
    reservoirs_ : dict
    tunings_ : dict
        The fitted SORN, the reservoir and the result of the tuner, by body part. Each is empty if
        the settings do not use it.
    group_sizes_ : list of int
        How many columns of the output belong to the arms, the legs and the trunk.
    column_parts_ : list of str
        The part that each column belongs to.
    blocks_ : list of index arrays
        The columns of each part.
    """

    skeleton: Skeleton | None = None
    _: KW_ONLY
    reservoir: Literal["sorn", "random"] | None = "sorn"
    n_neurons: int | None = None
    vigilance: float = 0.05
    distance: Distance = "euclidean"
    sorn_learning_rate: float = 0.5
    noise: float = 0.1
    pruning: Pruning = "idle"
    top_up: bool = True
    directed: bool = False
    rescale: Rescale = "matrix"
    input_scaling: float = 0.1
    spectral_radius: float = 0.99
    tuner: RecurrenceTuner | None = None
    origin: Literal["frame", "recording"] = "frame"
    smoothing_window: int = 5
    remove_mean_pose: bool = False
    pad_to: int | Literal["longest"] | None = "longest"
    normalise: bool = False
    whiten: bool = False
    random_state: int | None = None

    def fit(self, X: Sequences, y: object = None) -> Self:
        """Learn the reservoirs from the training sequences, in the order given.

        SORN reads at most their first million frames.
        """
        self.fit_transform(X)
        return self

    def fit_transform(self, X: Sequences, y: object = None) -> list[Floats]:
        """Fit, and return the training sequences' echo states."""
        self._check_own_settings()
        sequences, seen = self._start_fit(X)

        def training(parts: Parts) -> Parts:
            return {part: [parts[part][i] for i in seen] for part in parts}

        cleaned = self._clean(sequences)
        self.body_size_ = float(np.median([_body_size(sequences[i]) for i in seen]))
        self.longest_ = max(len(series) for part in cleaned.values() for series in part)
        self._check_padding(next(iter(cleaned.values())))
        self._fit_scale(training(cleaned))
        inputs = self._pad(self._scale(cleaned))
        self._fit_reservoirs(training(inputs))
        states = self._run(inputs)
        self._fit_states(training(states))
        return self._join(states)

    def inputs(self, X: Sequences) -> Parts:
        """Return what each part's reservoir is fed: a list of `(frames, channels)` by part."""
        return self._pad(self._unpadded_inputs(X))

    def batches(self, X: Sequences) -> Iterator[list[Floats]]:
        """The states of the sequences, a few at a time so that their padding takes little room."""
        inputs = self._unpadded_inputs(X)
        size = max(1, _BATCH_FRAMES // (self._padded_length() or 1))
        for first in range(0, len(next(iter(inputs.values()))), size):
            some = {part: inputs[part][first : first + size] for part in inputs}
            yield self._join(self._run(self._pad(some)))

    def spread(self, values: Array, sequence: Array) -> Array:
        """Hand values at the frames of the states back to the frames of the recording."""
        return place(values, recordings.seen_span(sequence), len(sequence))

    def _unpadded_inputs(self, X: Sequences) -> Parts:
        sequences = self._checked(X)
        for i, sequence in enumerate(sequences if self.skeleton and self.body_size_ else ()):
            ratio = _body_size(sequence) / self.body_size_
            if ratio > _UNIT_RATIO or 0 < ratio < 1 / _UNIT_RATIO:
                raise ValueError(
                    f"sequence {i}: its body is {ratio:.3g} times the size of those in training; "
                    "is it in the same unit?"
                )
        return self._scale(self._clean(sequences))

    def _check_own_settings(self) -> None:
        check_choice("origin", self.origin, ["frame", "recording"])
        if self.pad_to not in (None, "longest"):
            check_count("pad_to, unless it is 'longest',", self.pad_to, high=MAX_FRAMES)
        if self.tuner is not None and self.reservoir is None:
            raise ValueError(
                "a tuner needs a reservoir, but reservoir=None; remove tuner=, or pass "
                "reservoir='sorn'"
            )

    def _padded_length(self) -> int:
        return self.longest_ if self.pad_to == "longest" else self.pad_to or 0

    def _check_padding(self, series: list[Array]) -> None:
        length = self._padded_length()
        if (added := sum(max(length - len(each), 0) for each in series)) > MAX_PADDING:
            raise ValueError(
                f"padding {len(series):,} recordings to {length:,} frames would add {added:,} "
                f"frames, past the limit of {MAX_PADDING:,}; shorten the longest recordings, or "
                "pass pad_to=None"
            )

    def _clean(self, sequences: list[Array]) -> Parts:
        """The steps of §4.2, up to the padding."""
        parts: Parts = {}
        for sequence in sequences:
            filled = recordings.fill_missing(recordings.trim(sequence))
            if self.skeleton:
                centred = recordings.centre_on_hips(filled, self.skeleton, self.origin == "frame")
                smoothed = recordings.smooth(centred, self.smoothing_window)
                split = recordings.body_parts(smoothed, self.skeleton)
            else:
                smoothed = recordings.smooth(filled, self.smoothing_window)
                # A channel that is never seen stays NaN, and later gets the training mean.
                series = np.where(np.isnan(sequence).all(axis=0), np.nan, smoothed)
                split = {"all": series.reshape(len(series), -1)}
            for part, series in split.items():
                mean = series.mean(axis=0) if self.remove_mean_pose else 0.0
                parts.setdefault(part, []).append(series - mean)
        return parts

    def _fit_scale(self, parts: Parts) -> None:
        values = np.hstack([np.concatenate(part) for part in parts.values()])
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
            raise ValueError(
                f"channel {unseen.argmax()} is NaN in every training frame; remove that channel"
            )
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
        def pad(series: Array) -> Array:
            if self.pad_to is None:
                return series
            if self.pad_to == "longest":
                padded = np.zeros((max(self.longest_, len(series)), series.shape[1]))
            else:
                padded = np.zeros((self.pad_to, series.shape[1]))
            padded[: len(series)] = series[: len(padded)]
            return padded

        return {part: list(map(pad, parts[part])) for part in parts}

    def _fit_reservoirs(self, inputs: Parts) -> None:
        self.tunings_: dict[str, Tuning] = {}
        rng = np.random.default_rng(self.random_state)
        widest = max(part[0].shape[1] for part in inputs.values())
        size = self.n_neurons or max(3 * widest, 0 if self.skeleton else _FEWEST_NEURONS)
        scales = self.input_scaling, self.spectral_radius
        for part in inputs if self.reservoir else ():
            frames = np.concatenate(inputs[part])[:MAX_FRAMES]
            if self.reservoir == "random":
                reservoir = Reservoir.random(frames.shape[1], size, *scales, random_state=rng)
            else:
                self.sorns_[part] = self._make_sorn(size).fit(frames)
                reservoir = Reservoir.from_sorn(self.sorns_[part], *scales, rescale=self.rescale)
            if self.tuner is not None:
                self.tunings_[part] = self.tuner.tune(reservoir, inputs[part])
                reservoir = self.tunings_[part].reservoir
            self.reservoirs_[part] = reservoir

    def _make_sorn(self, n_nodes: int) -> SORN:
        return SORN(
            n_nodes,
            vigilance=self.vigilance,
            learning_rate=self.sorn_learning_rate,
            noise=self.noise,
            pruning=self.pruning,
            distance=self.distance,
            directed=self.directed,
            top_up=self.top_up,
        )

    def _fit_states(self, states: Parts) -> None:
        """Whiten the states if asked to, and say which columns of the output belong together."""
        self.whitening_ = {
            part: whitening(np.concatenate(states[part]))
            for part in (states if self.whiten else ())
        }
        widths = {part: states[part][0].shape[1] for part in states}
        self.column_parts_ = [part for part in widths for _ in range(widths[part])]
        self.blocks_ = [np.flatnonzero(np.isin(self.column_parts_, part)) for part in widths]
        groups = _GROUPS if self.skeleton else [tuple(states)]
        sizes = [sum(widths.get(part, 0) for part in group) for group in groups]
        self.group_sizes_ = [size for size in sizes if size]

    def _run(self, inputs: Parts) -> Parts:
        return inputs | {
            part: r.run_unchecked(inputs[part]) for part, r in self.reservoirs_.items()
        }

    def _join(self, states: Parts) -> list[Floats]:
        whitened = states | {
            part: [(sequence - mean) @ matrix for sequence in states[part]]
            for part, (mean, matrix) in self.whitening_.items()
        }
        sequences = zip(*whitened.values(), strict=True)
        return [np.concatenate(parts, axis=1, dtype=np.float32) for parts in sequences]


def _body_size(sequence: Array) -> float:
    """The largest extent of a frame along an axis; 0 if no frame has two joints."""
    extents = np.fmax.reduce(sequence, axis=1) - np.fmin.reduce(sequence, axis=1)
    return float(np.fmax.reduce(extents, axis=None, initial=0))
