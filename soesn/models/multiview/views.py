"""The default model's encoder: several views of a recording, and a reservoir for each part."""

import math
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from itertools import groupby, islice
from typing import Literal, Self

import numpy as np
import pandas as pd
from sklearn.utils import check_consistent_length

from soesn._utils import recordings
from soesn._utils.types import Array, Floats, Integers, Sequences
from soesn.checks import MAX_FRAMES, check_count, check_flag, check_sequences
from soesn.models.encoder import Encoder, Parts, place, whitening
from soesn.models.multiview import wiring
from soesn.models.multiview.clips import stretching, to_clip, tracked
from soesn.models.multiview.pace import keeps_rate
from soesn.models.multiview.padding import is_padded, without_padding
from soesn.models.multiview.restorer import Restorer
from soesn.models.multiview.signals import BodySignals, ChannelGroups, SeriesSignals, named_groups
from soesn.models.multiview.view_inputs import ViewInputs, by_channel
from soesn.reservoir import Reservoir, run_together
from soesn.skeleton import Skeleton
from soesn.sorn import SORN, Pruning

MAX_CLIP_FRAMES = 4096
MAX_CLIP_VALUES = 1_000_000
MAX_UNSTRETCHED_FRAMES = 100_000
_FEWEST_FRAMES = 24
_CNN_FRAMES = 48
_BATCH_FRAMES = 768  # few enough for a batch's arrays to stay in the processor's cache
_SAMPLE_FRAMES, _SAMPLE_VALUES = 20_000, 300_000  # at most, to learn the scales from
_FEW_FRAMES = 600  # enough for a body, in which every frame shows every joint
_JUDGED_CLIPS = 400  # to judge from whether series keep their rate
_SORNS_OWN = ("vigilance", "sorn_learning_rate", "noise", "pruning")
_STATE_SPREAD = 0.5


@dataclass(eq=False, repr=False)
class ViewEncoder(Encoder):
    """Echo states of several views of a recording.

    A view is a set of signals, such as the directions of the bones together with the joints'
    motion. Every body part, or group of channels, has its own reservoir in every view.

    Parameters
    ----------
    skeleton
        The body parts, or None for any time series.
    views
        What the reservoirs are fed: signals joined by "+", such as `["pose", "bones+motion"]`.
        A body has the signals pose, offset, velocity, motion, speed, bones and distances. A series
        has value, change1 to change4, and time. "auto" takes four views of a body or eight of a
        series.
    channel_groups
        With no skeleton: the channels that belong together, such as each sensor's three axes, as
        lists of indices or a dict of them by name. By default each channel is its own group;
        more than six are split into six runs of neighbours.
    n_frames
        The length that all recordings are stretched to, by default from 24 to 4,096. A series
        takes the median training length. A body takes half of that, or a quarter if it is long;
        raise it to see a fast tremor. By default series are stretched only if the training data
        shows them to be gestures. Those that go on, as walking does, keep their rate.
    trim_padding
        If the training series were padded to one length, with zeros or with their last frame, leave
        out a run of equal frames at the end of any series. A run whose place or value goes with the
        class is not taken for padding. A body's frames of zeros are always left out.
    face_front
        Turn each body in space to face one way, and stand up any body whose tilt the training data
        does not explain, as on a mat that was turned. Switch it off if the direction tells classes
        apart. A hand is turned too, but keeps its tilt and its path. A series has no direction.
    reservoir
        "sorn" grows each reservoir from the shuffled training frames, "random" draws its weights,
        and None passes the signals straight on.
    n_neurons
        The size of each reservoir; by default 32, or 64 if there is only one part.
    vigilance
        With "sorn": a frame whose squared distance from every node exceeds this becomes a new node.
        "auto" scales the frames to length 1, and sets it so that the nodes cover them all. A number
        gives Lee & Loo's form, which takes the frames as they are and its weights from Eq. 11.
    sorn_learning_rate
        With "sorn": the share of the way that a node moves towards a frame that it wins.
    noise
        With "sorn": it sees frame t shifted by noise / t².
    pruning
        With "sorn": which nodes with no edge it removes: the "idle" ones, "all", or None.
    input_scaling
        The size of the largest random input weight. Weights that SORN grows with "auto" drive the
        neurons equally hard. The inputs form a vector of about unit length.
    spectral_radius
        The size of the largest eigenvalue of the recurrent weights. A larger one remembers longer.
    smoothing_window
        Frames in a Savitzky–Golay filter, applied before the stretching; odd.
    remove_mean_pose
        Subtract from each signal of a recording its own mean over time.
    pad_to
        Cut or zero-pad the stretched signals to this many frames.
    normalise
        Measure each body in its own bone lengths, or each channel of a series in its own spread.
    whiten
        Decorrelate each reservoir's states, by statistics of the training data.
    random_state
        Seeds the reservoirs.

    Attributes
    ----------
    sorns_ : dict
    reservoirs_ : dict
        Both by "view/part". A reservoir's last input is a constant 1, which gives it a bias.
    group_sizes_ : list of int
        Columns of the output that belong to each view.
    column_parts_ : list of str
        The part that each column belongs to.
    blocks_ : list of index arrays
        The sets of columns whose covariances the ridge regression reads.
    n_frames_ : int
        The length that recordings are stretched to; if they keep their rate, that of a usual one.
    is_padded_ : bool
        Whether the training series were found to be padded.
    rate_ : float or None
        None if every recording is stretched. Otherwise series keep their rate, and this many frames
        of states stand for one of theirs: 1, unless a usual series is very short or very long.
    restorer_ : Restorer or None
        For a body: what undoes jitter and tilts that the training data did not have.

    Examples
    --------
    >>> from soesn import ViewEncoder, datasets
    >>> data = datasets.load("simulated")
    >>> encoder = ViewEncoder(data.skeleton, random_state=0).fit(data.X)
    >>> encoder.transform(data.X[:1])[0].shape, list(encoder.reservoirs_)[0]
    ((24, 640), 'offset+bones+motion/left_arm')
    """

    skeleton: Skeleton | None = None
    _: KW_ONLY
    views: Sequence[str] | Literal["auto"] = "auto"
    channel_groups: ChannelGroups | None = None
    n_frames: int | None = None
    trim_padding: bool = True
    face_front: bool = True
    reservoir: Literal["sorn", "random"] | None = "sorn"
    n_neurons: int | None = None
    vigilance: float | Literal["auto"] = "auto"
    sorn_learning_rate: float = 0.5
    noise: float = 0.1
    pruning: Pruning = None
    input_scaling: float = 0.6
    spectral_radius: float = 0.6
    smoothing_window: int = 1
    remove_mean_pose: bool = False
    pad_to: int | None = None
    normalise: bool = True
    whiten: bool = False
    random_state: int | None = None

    def fit(self, X: Sequences, y: object = None) -> Self:
        """Learn the reservoirs, and the scales of their inputs and states.

        The labels tell gestures from series that go on, and a tilt that matters from one that does
        not. Without them, all recordings count as one class.
        """
        self._check_own_settings()
        sequences, seen = self._start_fit(X)
        labels = np.zeros(len(sequences)) if y is None else np.asarray(y)
        check_consistent_length(sequences, labels)
        sequences = [sequences[i] for i in seen]
        labels = np.unique(labels[seen], return_inverse=True)[1]
        may_trim = check_flag("trim_padding", self.trim_padding) and not self.skeleton
        self.is_padded_ = may_trim and is_padded([tracked(s, None) for s in sequences], labels)
        self.n_frames_ = self._choose_length(sequences)
        width = sequences[0][0].size
        if self.n_frames_ * width > MAX_CLIP_VALUES:
            raise ValueError(
                f"{self.n_frames_:,} frames of {width:,} channels pass the limit of "
                f"{MAX_CLIP_VALUES:,} values; lower n_frames"
            )
        clips, durations = self._fit_signals(sequences, labels)
        rng = np.random.default_rng(self.random_state)
        sample = self._sample(labels, width, rng)
        clips, durations = self._restored(clips[sample]), durations[sample]
        sides = [False, True] if self.has_mirror_image else [False]
        measured = [self.signals_.measure(clips, durations, mirrored) for mirrored in sides]
        signals = {name: np.concatenate([m[name] for m in measured]) for name in measured[0]}
        self.inputs_ = ViewInputs.fit(self.signals_, self.views, signals)

        inputs = self._inputs(signals)
        for name, stack in inputs.items() if self.reservoir else ():
            bare = self._make_reservoir(name, stack[:, :, :-1], rng)
            self.reservoirs_[name] = wiring.with_bias(bare, rng)
        self._fit_states(self._states({name: x.astype(np.float32) for name, x in inputs.items()}))
        return self

    def fit_transform(self, X: Sequences, y: object = None) -> list[Floats]:
        """Fit, and return the training sequences' echo states."""
        sequences = check_sequences(X)
        return self.fit(sequences, y).transform(sequences)

    def inputs(self, X: Sequences) -> Parts:
        """Return what each reservoir is fed: a list of `(frames, channels)` by "view/part"."""
        batches = [self._inputs(self.signals_.measure(*pair)) for pair in self.clip_batches(X)]
        return {name: [x for batch in batches for x in batch[name]] for name in batches[0]}

    @property
    def has_mirror_image(self) -> bool:
        """Whether `batches` can swap left and right."""
        return self.signals_.has_mirror_image

    def batches(self, X: Sequences, mirrored: bool = False) -> Iterator[list[Floats]]:
        """The states of a few sequences at a time: as they are, or mirrored."""
        for clips, durations in self.clip_batches(X):
            yield list(self.encode(clips, durations, mirrored))

    def clip_batches(self, X: Sequences) -> Iterator[tuple[Array, Array]]:
        """The stretched clips and the durations of a few sequences at a time, for `encode`."""
        for length, alike in groupby(self._checked(X), self._clip_length):
            while batch := list(islice(alike, max(1, _BATCH_FRAMES // length))):
                clips, durations = self._clips(batch, length)
                yield self._restored(clips), durations

    def encode(
        self, clips: Array, durations: Array, mirrored: bool = False, dtype: type = np.float64
    ) -> Floats:
        """The `(clips, frames, neurons)` states of one batch, computed in `dtype`.

        Single precision is quicker, but lets the size of the batch change a state's last digit.
        """
        inputs = self._inputs(self.signals_.measure(clips, durations, mirrored), dtype)
        stacks = list(self._whitened(self._states(inputs)).values())
        states = np.empty((*stacks[0].shape[:2], len(self.state_mean_)), np.float32)
        np.concatenate(stacks, axis=2, out=states)
        states -= self.state_mean_
        states *= self.state_scale_
        return states

    def shorten(self, states: Floats) -> Floats:
        """What the CNN reads of a sequence's states: at most 48 averages for each `n_frames_`."""
        if (usual := self.pad_to or self.n_frames_) <= _CNN_FRAMES:
            return states
        length = math.ceil(len(states) * _CNN_FRAMES / usual)
        return (stretching(len(states), length) @ states).astype(np.float32)

    def spread(self, values: Array, sequence: Array) -> Array:
        """Hand values at the frames of the states, shortened or not, back to the recording's."""
        n_frames = self._clip_length(sequence)
        values = stretching(self.pad_to or n_frames, len(values)).T @ values
        clip = place(values, slice(0, n_frames), n_frames)
        span = recordings.seen_span(self._tracked(sequence))
        return place(stretching(span.stop - span.start, len(clip)).T @ clip, span, len(sequence))

    def _check_own_settings(self) -> None:
        if self.views is None:
            raise ValueError("views must not be None; SOConvESNClassifier.paper(...) has no views")
        if self.skeleton and self.channel_groups is not None:
            raise ValueError("channel_groups is for series with no skeleton; a body has its parts")
        check_flag("face_front", self.face_front)
        if isinstance(self.vigilance, str) and self.vigilance != "auto":
            raise ValueError(f"vigilance must be 'auto' or a number, found {self.vigilance!r}")
        if self.pad_to is not None:
            check_count("pad_to", self.pad_to, high=MAX_FRAMES)
        for name in _SORNS_OWN if self.reservoir != "sorn" else ():
            if getattr(self, name) != getattr(ViewEncoder, name):
                warnings.warn(f"{name} has no effect unless reservoir='sorn'", stacklevel=3)

    def _sample(self, labels: Integers, width: int, rng: np.random.Generator) -> Integers:
        """The recordings that the scales and the reservoirs are learnt from."""
        budget = _SAMPLE_FRAMES if self.skeleton else min(_SAMPLE_FRAMES, _SAMPLE_VALUES // width)
        order, n = rng.permutation(len(labels)), max(4, budget // self.n_frames_)
        if self.reservoir != "sorn" or self.vigilance != "auto":
            return order[:n]  # The CNNs of stored studies were trained on these scales.
        if self.skeleton:
            n = min(n, max(4, labels.max() + 1, _FEW_FRAMES // self.n_frames_))
        turns = pd.Series(order).groupby(labels[order]).cumcount()  # The classes take turns.
        return order[np.argsort(turns, kind="stable")[:n]]

    def _make_reservoir(self, name: str, stack: Array, rng: np.random.Generator) -> Reservoir:
        size = self.n_neurons or (32 if len(self.signals_.parts) > 1 else 64)
        scales = self.input_scaling, self.spectral_radius
        if self.reservoir == "random":
            return Reservoir.random(stack.shape[2], size, *scales, random_state=rng)
        settings = self.sorn_learning_rate, self.noise, self.pruning
        if self.vigilance != "auto":
            frames = rng.permutation(stack.reshape(-1, stack.shape[2]))[:MAX_FRAMES]
            self.sorns_[name] = SORN(size, self.vigilance, *settings).fit(frames)
            return Reservoir.from_sorn(self.sorns_[name], *scales)
        frames = wiring.choose_frames(by_channel(stack).T, size, rng)
        directions = wiring.directions(frames)
        sorn = SORN(size, wiring.choose_vigilance(directions), *settings, top_up=True)
        self.sorns_[name] = sorn.fit(directions)
        return wiring.from_directions(sorn, frames, *scales)

    def _tracked(self, sequence: Array) -> Array:
        marked = tracked(sequence, self.skeleton)
        return without_padding(marked) if self.is_padded_ else marked

    def _choose_length(self, sequences: list[Array]) -> int:
        if self.n_frames is not None:
            return check_count("n_frames", self.n_frames, low=2, high=MAX_CLIP_FRAMES)
        typical = np.median([len(recordings.trim(self._tracked(s))) for s in sequences])
        if self.skeleton:
            typical = max(min(typical / 2, _CNN_FRAMES), typical / 4)
        return int(np.clip(typical, _FEWEST_FRAMES, MAX_CLIP_FRAMES))

    def _fit_signals(self, sequences: list[Array], labels: Integers) -> tuple[Array, Array]:
        """Learn what turns a recording into signals. Return the stretched clips and durations."""
        clips, durations = self._clips(sequences, self.n_frames_)
        self.signals_: BodySignals | SeriesSignals
        self.restorer_: Restorer | None = None
        self.rate_: float | None = None
        if self.skeleton:
            self.signals_ = BodySignals.fit(clips, self.skeleton, self.normalise, self.face_front)
            self.restorer_ = Restorer.fit(clips, labels, self.signals_)
            return clips, durations
        groups = named_groups(self.channel_groups, clips.shape[2])
        self.signals_ = SeriesSignals.fit(clips, labels, groups, self.normalise)
        some = np.argsort(labels, kind="stable")[:: math.ceil(len(labels) / _JUDGED_CLIPS)]
        values = self.signals_.standardise(clips[some])
        if self.n_frames is None and keeps_rate(values, durations[some], labels[some]):
            self.rate_ = self.n_frames_ / int(np.median(durations))
        return clips, durations

    def _clip_length(self, sequence: Array) -> int:
        if self.rate_ is None:
            return self.n_frames_
        duration = len(recordings.trim(self._tracked(sequence)))
        most = min(MAX_UNSTRETCHED_FRAMES, MAX_CLIP_VALUES // sequence[0].size)
        if (length := max(1, round(duration * self.rate_))) > most:
            raise ValueError(
                f"a series has {duration:,} frames; the limit for these series, which keep their "
                f"rate, is {int(most / self.rate_):,}; cut it into shorter ones"
            )
        return length

    def _clips(self, sequences: list[Array], length: int) -> tuple[Array, Array]:
        marked = (self._tracked(sequence) for sequence in sequences)
        pairs = [to_clip(sequence, length, self.smoothing_window) for sequence in marked]
        return np.stack([clip for clip, _ in pairs]), np.array([float(n) for _, n in pairs])

    def _restored(self, clips: Array) -> Array:
        if self.restorer_ and isinstance(self.signals_, BodySignals):
            return self.restorer_.restore(clips, self.signals_)
        return clips

    def _inputs(self, signals: dict[str, Array], dtype: type = np.float64) -> dict[str, Array]:
        values: Array = self.inputs_.standardise(signals).astype(dtype, copy=False)
        if self.remove_mean_pose:
            values -= values.mean(axis=1, keepdims=True)
        if (n := self.pad_to) is not None:
            values = np.pad(values[:, :n], [(0, 0), (0, max(0, n - values.shape[1])), (0, 0)])
        return self.inputs_.deal(values)

    def _states(self, inputs: dict[str, Array]) -> dict[str, Array]:
        if not self.reservoirs_:
            return {name: stack[:, :, :-1] for name, stack in inputs.items()}
        states = run_together([*self.reservoirs_.values()], [*inputs.values()])
        return dict(zip(inputs, states, strict=True))

    def _whitened(self, states: dict[str, Array]) -> dict[str, Array]:
        pairs = self.whitening_.items()
        return states | {name: (states[name] - mean) @ matrix for name, (mean, matrix) in pairs}

    def _fit_states(self, stacks: dict[str, Array]) -> None:
        """Centre the states, give every view one spread, and say which covary in the readout."""
        frames = {
            name: stack.swapaxes(0, 1).reshape(-1, stack.shape[2]) for name, stack in stacks.items()
        }
        self.whitening_ = {
            name: whitening(frames[name]) for name in (frames if self.whiten else ())
        }
        frames = self._whitened(frames)
        parts = self.signals_.parts
        sizes = np.reshape([states.shape[1] for states in frames.values()], (-1, len(parts)))
        self.state_mean_ = np.concatenate([s.mean(axis=0) for s in frames.values()], dtype="f4")
        variances = np.concatenate([states.var(axis=0) for states in frames.values()])
        self.state_scale_ = np.zeros_like(self.state_mean_)
        self.column_parts_ = np.repeat(parts * len(sizes), sizes.ravel()).tolist()
        self.blocks_ = []
        for view in np.split(np.arange(sizes.sum()), sizes.sum(axis=1).cumsum()[:-1]):
            self.state_scale_[view] = _STATE_SPREAD / (np.sqrt(variances[view].mean()) + 1e-6)
            own = [view[np.take(self.column_parts_, view) == part] for part in parts]
            together = [own[:2], own] if self.skeleton else [own] * (len(own) > 1)
            self.blocks_ += own + [_share(members) for members in together]
        self.group_sizes_ = sizes.sum(axis=1).tolist()


def _share(members: list[Integers]) -> Integers:
    """The last few neurons of each member: about as many in all as one of them has."""
    return np.concatenate([own[-max(1, len(own) // len(members)) :] for own in members])
