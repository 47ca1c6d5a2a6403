"""What the segmenter sees of a frame: the mean echo states just before it, and just after."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from soesn._utils.recordings import lost_frames
from soesn._utils.types import Array, Integers
from soesn.models.multiview.signals import BodySignals, SeriesSignals, named_groups
from soesn.models.multiview.view_inputs import ViewInputs
from soesn.models.multiview.wiring import with_bias
from soesn.reservoir import Reservoir
from soesn.skeleton import Skeleton

BODY_VIEWS = ("bones+motion", "distances+velocity", "pose+motion", "bones+velocity")
SERIES_VIEWS = ("value", "change1", "value+change1", "value+change2")

_EDGES = np.array([0, 2, 3, 4, 6]) / 6  # of a window's four spans; the middle ones are sharper
_LAGS = {"change1": (1, 2, 3, 4), "change2": (3, 6, 9, 12)}
_HISTORY = 12  # earlier frames that a frame's signals may depend on
_VIEW_NEURONS = 160
_INPUT_SCALING, _SPECTRAL_RADIUS = 1.0, 0.6
_SAMPLE = 3000  # frames to learn the scales from
_BLOCK = 2048  # frames encoded at once, which bounds the memory


@dataclass(frozen=True, eq=False)
class RunningEncoder:
    """A reservoir for each part in each view. No state depends on a later frame."""

    signals: BodySignals | SeriesSignals
    inputs: ViewInputs
    reservoirs: dict[str, Reservoir]

    @classmethod
    def fit(
        cls, X: list[Array], labels: Integers, skeleton: Skeleton | None, rng: np.random.Generator
    ) -> Self:
        """Learn the scales of the signals, and draw the reservoirs. `labels` lie end to end."""
        frames = _tracked(np.concatenate(X), skeleton)
        seen = ~lost_frames(frames)
        frames, labels = frames[seen], np.unique(labels[seen], return_inverse=True)[1]
        clips = _with_history(frames[:0], frames)[rng.permutation(len(frames))[:_SAMPLE]]
        signals: BodySignals | SeriesSignals
        if skeleton:
            signals = BodySignals.fit(clips[:, -1:], skeleton, resize=True, face_front=True)
        else:
            groups = named_groups(None, frames.shape[1])
            signals = SeriesSignals.fit(frames[:, None], labels, groups, standardise=True)
        views = BODY_VIEWS if skeleton else SERIES_VIEWS
        inputs = ViewInputs.fit(signals, views, _measure(signals, clips))
        size, reservoirs = _VIEW_NEURONS // len(signals.parts), {}
        for name, columns in inputs.columns.items():
            scales = _INPUT_SCALING, _SPECTRAL_RADIUS
            bare = Reservoir.random(len(columns), size, *scales, random_state=rng)
            reservoirs[name] = with_bias(bare, rng)
        return cls(signals, inputs, reservoirs)


class Run:
    """An encoder on its way through one recording, which may arrive in pieces of any length."""

    def __init__(self, encoder: RunningEncoder, window: int) -> None:
        self._encoder, self._window = encoder, window
        self._skeleton = getattr(encoder.signals, "skeleton", None)
        self._state = np.array([np.zeros(r.n_neurons) for r in encoder.reservoirs.values()])
        self._history: Array | None = None  # the last frames
        self._states: Array | None = None  # those that windows to come will need
        self._lost = np.empty(0, bool)  # for each frame whose window is not yet full

    def blocks(self, piece: Array, is_last: bool) -> Iterator[tuple[Array, NDArray[np.bool_]]]:
        """The frames whose windows `piece` fills, a block at a time.

        Each block is the `(frames, views, neurons)` states that its windows span, and a mark for
        each of its frames that is lost. The reservoirs stand still while frames are lost.
        """
        n_views = len(self._state) // len(self._encoder.signals.parts)
        for start in range(0, len(piece), _BLOCK):
            frames = _tracked(piece[start : start + _BLOCK], self._skeleton)
            lost, states = lost_frames(frames), self._state[None]
            if not lost.all():
                states = np.concatenate([states, self._step(frames[~lost])])
                self._state = states[-1]
            states = states[np.cumsum(~lost)].reshape(len(frames), n_views, -1)
            if self._states is None:
                self._states = states[:1].repeat(self._window // 2, axis=0)
            self._lost = np.concatenate([self._lost, lost])
            yield self._full(np.concatenate([self._states, states]))
        if is_last and self._states is not None:
            yield self._full(_pad(self._states, 0, (self._window - 1) // 2))

    def _full(self, states: Array) -> tuple[Array, NDArray[np.bool_]]:
        n_full = max(0, len(states) - self._window + 1)
        lost, self._lost, self._states = self._lost[:n_full], self._lost[n_full:], states[n_full:]
        return states, lost

    def _step(self, frames: Array) -> Array:
        encoder, history = self._encoder, frames[:0] if self._history is None else self._history
        if not self._skeleton and np.isnan(frames).any():  # A channel keeps its last reading.
            frames = pd.DataFrame(np.vstack([history, frames])).ffill().to_numpy()[len(history) :]
        clips = _with_history(history, frames)
        self._history = clips[-1, 1:]
        drives = encoder.inputs.deal(encoder.inputs.standardise(_measure(encoder.signals, clips)))
        triples = zip(encoder.reservoirs.values(), drives.values(), self._state, strict=True)
        return np.stack([r.run(drive[:, 0], state) for r, drive, state in triples], axis=1)


def window_means(states: Array, window: int, starts: Integers) -> Array:
    """`(views, windows, features)`: the mean states in each span of the windows at `starts`."""
    edges = np.round(window * _EDGES).astype(int)
    _, n_views, n_neurons = states.shape
    if len(starts) == 1:  # as in a stream, where running sums would be slow for a long window
        sums = np.add.reduceat(states[starts[0] :][:window], edges[:-1]).swapaxes(0, 1)[:, None]
    else:
        running = np.zeros((n_views, len(states) + 1, n_neurons))
        np.cumsum(states.swapaxes(0, 1), axis=1, out=running[:, 1:])
        sums = np.diff(running.take(starts[:, None] + edges, axis=1), axis=2)
    means = sums / np.diff(edges)[:, None]
    return np.asarray(means.reshape(n_views, len(starts), (len(edges) - 1) * n_neurons))


def _pad(frames: Array, before: int, after: int) -> Array:
    """Repeat the first frame and the last."""
    return frames[np.arange(-before, len(frames) + after).clip(0, len(frames) - 1)]


def _tracked(frames: Array, skeleton: Skeleton | None) -> Array:
    """Joints at the origin become NaN, unless they may be its centre. A series comes back flat."""
    if not skeleton:
        return frames.reshape(len(frames), -1)
    lost = (frames == 0).all(axis=2)
    around_origin = np.all(np.any(frames < 0, axis=1), axis=1, keepdims=True)
    lost[:, [*skeleton.trunk, *skeleton.hips]] &= ~around_origin
    return np.where(lost[:, :, None], np.nan, frames)


def _with_history(history: Array, frames: Array) -> Array:
    """For each frame, the clip that ends with it."""
    padded = _pad(np.concatenate([history, frames]), _HISTORY - len(history), 0)
    return np.moveaxis(sliding_window_view(padded, _HISTORY + 1, axis=0), -1, 1)


def _measure(signals: BodySignals | SeriesSignals, clips: Array) -> dict[str, Array]:
    """The signals of each clip's last frame, as `(clips, 1, channels)`."""
    if isinstance(signals, BodySignals):
        measured = signals.measure(clips[:, -2:], np.ones(len(clips)))
        return {name: values[:, 1:] for name, values in measured.items()}
    values = signals.standardise(clips[:, ::-1])
    changes = {name: values[:, lags] - values[:, :1] for name, lags in _LAGS.items()}
    return {"value": values[:, :1]} | {n: c.reshape(len(c), 1, -1) for n, c in changes.items()}
