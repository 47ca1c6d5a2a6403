"""Trace a class score back to the frames and body parts of one recording."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch

from soesn._utils.types import Array, Floats, Integers
from soesn.checks import Checked
from soesn.models.scorer import Scorer
from soesn.network import Committee, MultiscaleCNN

_OTHER_SIDE = {
    "left_arm": "right_arm",
    "right_arm": "left_arm",
    "left_leg": "right_leg",
    "right_leg": "left_leg",
}


@dataclass(frozen=True, eq=False)
class Explanation:
    """How much each part's echo states, at each frame, add to the score of a class.

    The score is the log-probability of the class, minus the mean log-probability of all classes.
    Values above 0 are evidence for the class. An echo state also remembers earlier frames, and a
    view may measure one part against another, so a value says where the model read the evidence,
    not all of its source.

    Attributes
    ----------
    label
        The class that is explained.
    parts
        The body parts, fingers or groups of channels. The default model counts the head as trunk.
    cnn : (frames, parts)
        The evidence that passes through the CNN. Each filter's contribution is credited to the
        frames at which it responded most strongly.
    ridge : (frames, parts)
        The evidence through the ridge regression, beyond that of an average training recording. It
        is all zero in the paper's model.
    """

    label: Any
    parts: tuple[str, ...]
    cnn: Array = field(repr=False)
    ridge: Array = field(repr=False)

    @property
    def evidence(self) -> Array:
        """`cnn` plus `ridge`, as `(frames, parts)`. It adds up to the score minus the biases."""
        return self.cnn + self.ridge

    @property
    def by_part(self) -> dict[str, float]:
        """Each part's evidence over the whole recording."""
        return dict(zip(self.parts, self.evidence.sum(axis=0).tolist(), strict=True))

    @property
    def frames(self) -> Integers:
        """The recording's frame numbers, from the most evidence to the least."""
        return np.argsort(-self.evidence.sum(axis=1), kind="stable")


def trace(
    alone: Checked,
    label: Any,
    direction: Array,
    scorer: Scorer,
    network: MultiscaleCNN | Committee,
    cnn_share: float,
) -> Explanation:
    """Explain the one sequence in `alone`. The class scores count by `direction`."""
    (((states,), reading),) = scorer.read(alone)
    encoder, ridge = scorer.encoder, scorer.ridge
    for_cnn, for_ridge = np.outer(scorer.factors(cnn_share), direction * reading.trust)
    parts = tuple(dict.fromkeys(encoder.column_parts_))
    shown = [_OTHER_SIDE.get(part, part) for part in parts] if reading.mirrored[0] else parts
    membership = np.array(encoder.column_parts_)[:, None] == np.array(shown)
    shares = (
        _through_pooling(network, encoder.shorten(states), for_cnn),
        ridge.trace(states, encoder.blocks_, for_ridge) if ridge else np.zeros(states.shape),
    )
    return Explanation(label, parts, *(encoder.spread(s @ membership, alone[0]) for s in shares))


def _through_pooling(network: MultiscaleCNN | Committee, states: Floats, direction: Array) -> Array:
    """Once each filter's window is known the CNN is linear, so state times slope is exact."""
    inputs = torch.tensor(states, requires_grad=True)
    length = max(len(states), *network.kernel_sizes)
    with torch.enable_grad():
        held = inputs[torch.arange(length).clamp(max=len(states) - 1)]
        score = network(held[None], torch.tensor([length]))[0].double() @ torch.tensor(direction)
        (slopes,) = torch.autograd.grad(score, inputs)
    return np.asarray(slopes.numpy() * states, np.float64)
