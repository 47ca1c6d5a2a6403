"""The mapping between Optuna's distributions and the unit interval.

A search moves in the unit cube, where every parameter has the same range. A uniform draw there
is uniform over the distribution, in the logarithm if it has a log scale. Each value of a discrete
distribution owns a cell of the interval, so the two end values are as likely as the others.
"""

from math import exp, isfinite, log
from typing import Any

from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)


class Axis:
    """One distribution laid along [0, 1], with its constants worked out once.

    Attributes
    ----------
    step : float
        The distance between neighbouring values; 0 for a continuous distribution.
    choices : tuple or None
        The choices of a categorical distribution, which lie along the axis in their order.

    Examples
    --------
    >>> from optuna.distributions import IntDistribution
    >>> from soesn.search.space import Axis
    >>> evens = Axis(IntDistribution(2, 8, step=2))
    >>> evens.value(0.3), evens.position(8)
    (4, 0.875)
    """

    def __init__(self, distribution: BaseDistribution) -> None:
        self.distribution = distribution
        self.choices: tuple[Any, ...] | None = None
        self.low: float
        self.high: float
        if isinstance(distribution, CategoricalDistribution):
            self.choices = tuple(distribution.choices)
            self.low, self.high, self.step, self.log = 0, len(self.choices) - 1, 1.0, False
        elif isinstance(distribution, FloatDistribution | IntDistribution):
            self.low, self.high, self.log = distribution.low, distribution.high, distribution.log
            self.step = float(distribution.step or 0)
        else:
            raise TypeError(f"expected an Optuna distribution, found {distribution!r}")
        start, end = self.low - self.step / 2, self.high + self.step / 2
        if self.log:
            start, end = log(start), log(end)
        self.start, self.width = start, end - start
        if not isfinite(self.width):
            raise ValueError(f"a search needs a finite range, found {distribution}")

    def value(self, u: float) -> Any:
        """The distribution's value at `u`, which is held within [0, 1]."""
        if u != u:
            raise ValueError("a position in the unit interval cannot be NaN")
        if u <= 0 or u >= 1:
            number = self.low if u <= 0 else self.high
        else:
            number = self.start + u * self.width
            if self.log:
                number = exp(number)
            if self.step:
                number = self.low + round((number - self.low) / self.step) * self.step
            # exp(log(0.1)) exceeds 0.1, and Optuna swaps such a value for a random one.
            number = min(max(number, self.low), self.high)
        return self.distribution.to_external_repr(number)

    def position(self, value: Any) -> float:
        """Where `value` lies in [0, 1]; a number outside the range goes to the nearer end."""
        number = self.distribution.to_internal_repr(value)
        if not self.width:
            return 0.5
        u = ((log(number) if self.log else number) - self.start) / self.width
        return min(max(u, 0.0), 1.0)

    def cell(self, u: float) -> float:
        """The distance at `u` from one value to the next; 0 for a continuous distribution."""
        if not self.step:
            return 0.0
        return self.step / self.width / (self.value(u) if self.log else 1)
