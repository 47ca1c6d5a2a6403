"""From signals to the input of each view's reservoirs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from soesn._utils.types import Array, Integers
from soesn.models.multiview.signals import BodySignals, SeriesSignals, mean_seen

_SERIES_GAIN = 5.5  # a few channels need a stronger nonlinearity than a limb's many
_FILL_NOISE = 0.05  # the variance that no other signal explains, when one is predicted from them
_FARTHEST = 1e3  # in standard deviations; tanh has long been flat there


@dataclass(frozen=True, eq=False)
class ViewInputs:
    """Standardises signals, and deals their channels out to the reservoirs.

    Attributes
    ----------
    names
        The signals in use. Their channels stand side by side, in this order.
    mean, scale : (channels,)
        A mean for each channel, but one scale for each signal, which keeps a body's shape.
    columns
        The channels of each "view/part".
    gain
        The typical length of a reservoir's input vector.
    precision : (channels, channels) or None
        For a body, the inverse covariance, which predicts missing channels from the others.
    """

    names: list[str]
    mean: Array
    scale: Array
    columns: dict[str, Integers]
    gain: float
    precision: Array | None = None

    @classmethod
    def fit(
        cls, source: BodySignals | SeriesSignals, views: Sequence[str], signals: dict[str, Array]
    ) -> Self:
        """Learn from `signals`, which `source` measured."""
        views = _checked(views, source)
        names = list(dict.fromkeys(name for view in views for name in view.split("+")))
        means: list[Array] = []
        scales, starts, own = [], {}, source.columns()
        for name in names:
            starts[name] = sum(map(len, means))
            means.append(mean_seen(values := by_channel(signals[name])))
            spread = np.sqrt(mean_seen((values - means[-1][:, None]) ** 2).mean())
            scales.append(np.full(len(means[-1]), 1 / spread if spread > 1e-9 else 0))
        columns = {
            f"{view}/{part}": np.concatenate(
                [starts[name] + np.array(own[name][part]) for name in view.split("+")]
            )
            for view in views
            for part in source.parts
        }
        inputs = cls(names, np.concatenate(means), np.concatenate(scales), columns, _SERIES_GAIN)
        if isinstance(source, SeriesSignals):
            return inputs
        rows = by_channel(inputs.standardise(signals))
        noisy = rows @ rows.T / rows.shape[1] + _FILL_NOISE * np.eye(len(inputs.mean))
        return replace(inputs, gain=1.0, precision=np.asarray(np.linalg.inv(noisy), np.float64))

    def standardise(self, signals: dict[str, Array]) -> Array:
        """All `(clips, frames, channels)`. A missing channel is predicted, or gets its mean."""
        # Each channel lies in one piece, frame by frame, which is quickest to deal and to run.
        shape = signals[self.names[0]].T.shape[1:]
        values = np.empty((len(self.mean), *shape)).T
        np.concatenate([signals[name] for name in self.names], axis=2, out=values)
        values -= self.mean
        values *= self.scale
        values.clip(-_FARTHEST, _FARTHEST, out=values)
        unseen = np.asarray(np.isnan(values).any(axis=1))
        for i in np.flatnonzero(unseen.any(axis=1)):
            values[i][:, unseen[i]] = 0
            if self.precision is not None:
                rows = self.precision[unseen[i]]
                values[i][:, unseen[i]] = -np.linalg.solve(rows[:, unseen[i]], rows @ values[i].T).T
        return np.asarray(values)

    def deal(self, values: Array) -> dict[str, Array]:
        """Each reservoir's share of standardised values, followed by a constant 1."""
        inputs = {}
        for name, columns in self.columns.items():
            inputs[name] = stack = values.T[np.append(columns, 0)].T
            stack *= self.gain / math.sqrt(len(columns))
            stack[:, :, -1] = 1
        return inputs


def by_channel(values: Array) -> Array:
    """`(clips, frames, channels)` as a row for each channel."""
    return values.T.reshape(values.shape[2], -1)


def _checked(views: Sequence[str], source: BodySignals | SeriesSignals) -> list[str]:
    if isinstance(views, str) and views == "auto":
        return list(source.VIEWS)
    if not (
        np.ndim(views) == 1
        and 0 < len(views) == len(set(views))
        and all(isinstance(v, str) and set(v.split("+")) <= set(source.NAMES) for v in views)
    ):
        raise ValueError(
            f"views must be 'auto', or a list like {list(source.VIEWS[:2])} of different "
            f"views of the signals {list(source.NAMES)}; found {views!r}"
        )
    return list(views)
