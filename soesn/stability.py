"""A direct test of the echo state property, and the two-stage tuning of Lee & Loo §3.2.2."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from soesn._utils.types import Array, Sequences
from soesn.checks import check_count, check_frames, check_number
from soesn.recurrence import MAX_STATES, rqa
from soesn.reservoir import Reservoir

# The paper's settings (§4.2). Stage one holds this radius, and ties go to the nearest value.
PAPER_SETTINGS = {"input_scaling": 0.1, "spectral_radius": 0.99}


@dataclass(frozen=True, eq=False)
class EchoStateTest:
    """What `check_echo_state` found.

    Attributes
    ----------
    passed
        Whether the runs ended closer together than the tolerance.
    frames_to_forget
        The number of frames after which they stayed that close, or None if the test failed.
    gaps : (n_frames,)
        After each frame, the largest difference in any neuron between any two runs.
    """

    passed: bool
    frames_to_forget: int | None
    gaps: Array = field(repr=False)


def check_echo_state(
    reservoir: Reservoir,
    sequences: Sequences,
    *,
    n_frames: int = 3000,
    n_random_starts: int = 3,
    tolerance: float = 1e-6,
) -> EchoStateTest:
    """Test whether a reservoir forgets the state that it started from.

    That is the echo state property. We drive copies of the reservoir with the same input from
    different states, and see whether they meet. The starts are all neurons at 0, all at +1, all at
    -1, and some random corners of that cube, which are the same in every call.

    A pass holds for this input and these starts, and proves nothing about others. A failure means
    that the copies settled apart, or that they need more than `n_frames` to meet.

    Parameters
    ----------
    reservoir
        The reservoir to test.
    sequences : list of (frames, channels)
        Typical inputs. They are joined, and cut or repeated to `n_frames`, with no restart.
    n_frames
        The default is twice what a gap that shrinks by 0.99 a frame needs to pass.
    n_random_starts
        How many random corners to start from.
    tolerance
        The largest gap that counts as having met.

    Examples
    --------
    >>> import numpy as np
    >>> from soesn import Reservoir
    >>> from soesn.stability import check_echo_state
    >>> reservoir = Reservoir.random(n_inputs=1, n_neurons=30, random_state=0)
    >>> wave = [np.sin(np.arange(100) / 5)[:, None]]
    >>> check_echo_state(reservoir.rescaled(spectral_radius=0.5), wave).passed
    True
    >>> check_echo_state(reservoir.rescaled(spectral_radius=5), wave).passed
    False
    """
    check_count("n_frames", n_frames, high=MAX_STATES)
    check_count("n_random_starts", n_random_starts, low=0, high=1000)
    check_number("tolerance", tolerance, high=1)
    frames = np.concatenate(spread_sample(_checked(reservoir, sequences), n_frames))
    drive = frames[np.arange(n_frames) % len(frames)]
    ones = np.ones(reservoir.n_neurons)
    corners = np.random.default_rng(0).choice([-1.0, 1.0], (n_random_starts, reservoir.n_neurons))

    lowest = highest = reservoir.run(drive)
    for start in (ones, -ones, *corners):
        states = reservoir.run(drive, initial_state=start)
        lowest, highest = np.minimum(lowest, states), np.maximum(highest, states)
    gaps = (highest - lowest).max(axis=1)

    passed = bool(gaps[-1] < tolerance)
    last_frame_apart = int(np.flatnonzero(gaps >= tolerance).max(initial=-1)) + 1
    return EchoStateTest(passed, last_frame_apart + 1 if passed else None, gaps)


def spread_sample(sequences: Sequence[Array], max_frames: int) -> list[Array]:
    """Sequences from all along the list, in order, with at most `max_frames` frames in all.

    Datasets are often sorted by class, so the first few sequences would show one action only.
    Each is taken from its first frame; the longest are cut short if the total needs it.

    Examples
    --------
    >>> import numpy as np
    >>> from soesn.stability import spread_sample
    >>> sequences = [np.full((4, 1), number) for number in range(10)]
    >>> [sequence[:, 0].tolist() for sequence in spread_sample(sequences, max_frames=9)]
    [[0, 0, 0], [4, 4, 4], [9, 9, 9]]
    """
    check_count("max_frames", max_frames)
    total = sum(map(len, sequences))
    if total <= max_frames:
        return list(sequences)
    count = -(-max_frames * len(sequences) // total)
    chosen = [sequences[index] for index in np.linspace(0, len(sequences) - 1, count, dtype=int)]
    kept, frames_left = [0] * count, max_frames
    shortest_first = np.argsort([len(sequence) for sequence in chosen], kind="stable")
    for done, index in enumerate(shortest_first):
        kept[index] = min(len(chosen[index]), frames_left // (count - done))
        frames_left -= kept[index]
    return [sequence[:length] for sequence, length in zip(chosen, kept, strict=True)]


@dataclass(frozen=True, eq=False)
class Tuning:
    """What `RecurrenceTuner.tune` chose.

    Attributes
    ----------
    reservoir
        The reservoir at the chosen settings.
    input_scaling, spectral_radius
        I_S and S_R. A reservoir without recurrence has a spectral radius of 0.
    table
        One row for each setting tried: its `stage`, the two settings, the measures of `rqa`, and
        `echo_state`, the result of `check_echo_state`. That test runs from the best setting of
        stage two downwards until one passes, and is missing for the others.
    """

    reservoir: Reservoir = field(repr=False)
    input_scaling: float
    spectral_radius: float
    table: pd.DataFrame = field(repr=False)


class RecurrenceTuner(BaseEstimator):
    """Choose a reservoir's input scaling and spectral radius by L_max, as SORN-E does.

    L_max is the longest diagonal line in the recurrence plot of the echo states (Eq. 20). Stage one
    holds the spectral radius S_R at 0.99 and takes the input scaling I_S with the highest L_max.
    Stage two holds that I_S and does the same for S_R. Ties go to the value nearest the paper's,
    0.1 and 0.99. Each sequence runs from the zero state, and their echo states are joined end to
    end.

    Parameters
    ----------
    input_scalings, spectral_radii
        The values of I_S and of S_R to try.
    threshold
        τ (Eq. 17). At a fixed τ, smaller states score higher, so expect a small I_S.
    recurrence_rate
        If given, it replaces `threshold`: each setting gets the τ that gives this rate.
    theiler
        The Theiler window of `rqa`.
    require_echo_state
        Pass over any setting that fails `check_echo_state`. False gives the paper's rule as
        written, which can choose a reservoir that is stuck in saturation, since states that never
        move have the highest L_max of all.
    max_frames
        Use at most this many frames, chosen by `spread_sample`. Time grows with its square.

    Examples
    --------
    >>> import numpy as np
    >>> from soesn import RecurrenceTuner, Reservoir
    >>> from soesn.stability import check_echo_state
    >>> reservoir = Reservoir.random(n_inputs=1, n_neurons=30, random_state=0)
    >>> waves = [np.sin(np.arange(60) / period)[:, None] for period in (3, 5)]
    >>> tuning = RecurrenceTuner().tune(reservoir, waves)
    >>> check_echo_state(tuning.reservoir, waves).passed
    True
    """

    def __init__(
        self,
        *,
        input_scalings: Sequence[float] = (0.07, 0.08, 0.09, 0.1, 0.2, 0.3, 0.4, 0.5),
        spectral_radii: Sequence[float] = (0.5, 0.7, 0.9, 0.99, 1.1, 1.5, 3.0),
        threshold: float = 0.1,
        recurrence_rate: float | None = None,
        theiler: int = 1,
        require_echo_state: bool = True,
        max_frames: int = 3000,
    ) -> None:
        self.input_scalings = input_scalings
        self.spectral_radii = spectral_radii
        self.threshold = threshold
        self.recurrence_rate = recurrence_rate
        self.theiler = theiler
        self.require_echo_state = require_echo_state
        self.max_frames = max_frames

    def tune(self, reservoir: Reservoir, sequences: Sequences) -> Tuning:
        """Tune `reservoir` on its training inputs, a list of (frames, channels).

        Raises ValueError if the echo state property is required and no spectral radius gives it.
        """
        scalings = _grid("input_scalings", self.input_scalings)
        radii = _grid("spectral_radii", self.spectral_radii)
        check_count("max_frames", self.max_frames, high=MAX_STATES)
        inputs = _checked(reservoir, sequences)
        sample = spread_sample(inputs, self.max_frames)
        held_radius = PAPER_SETTINGS["spectral_radius"]
        if not reservoir.has_recurrence:
            held_radius, radii = 0.0, [0.0]

        first = [self._measure(reservoir, sample, 1, value, held_radius) for value in scalings]
        scaling = _ranked(first, "input_scaling")[0]["input_scaling"]
        second = [self._measure(reservoir, sample, 2, scaling, value) for value in radii]
        for row in _ranked(second, "spectral_radius"):
            radius = row["spectral_radius"]
            tuned = reservoir.rescaled(input_scaling=scaling, spectral_radius=radius)
            row["echo_state"] = check_echo_state(tuned, inputs).passed
            if row["echo_state"] or not self.require_echo_state:
                table = pd.DataFrame(first + second).astype({"echo_state": "boolean"})
                return Tuning(tuned, scaling, radius, table)
        raise ValueError(
            f"at input scaling {scaling}, none of the spectral radii {radii} has the echo state "
            "property; add smaller ones to spectral_radii"
        )

    def _measure(
        self, reservoir: Reservoir, sample: list[Array], stage: int, scaling: float, radius: float
    ) -> dict[str, Any]:
        candidate = reservoir.rescaled(input_scaling=scaling, spectral_radius=radius)
        measures = rqa(
            np.concatenate(candidate.run_unchecked(sample)),
            threshold=self.threshold if self.recurrence_rate is None else None,
            recurrence_rate=self.recurrence_rate,
            theiler=self.theiler,
        )
        settings = {"stage": stage, "input_scaling": scaling, "spectral_radius": radius}
        return settings | measures.as_dict()


def _ranked(rows: list[dict[str, Any]], setting: str) -> list[dict[str, Any]]:
    return sorted(
        rows, key=lambda row: (-row["l_max"], abs(row[setting] - PAPER_SETTINGS[setting]))
    )


def _grid(name: str, values: Sequence[float]) -> list[float]:
    if np.ndim(values) != 1 or len(values) == 0:
        raise ValueError(f"{name} must be a list of values to try, found {values!r}")
    return [check_number(f"each of {name}", value) for value in values]


def _checked(reservoir: Reservoir, sequences: Sequences) -> list[Array]:
    """Check every sequence before sampling, so that an error names it by the caller's number."""
    inputs = [check_frames(sequence, f"sequence {i}") for i, sequence in enumerate(sequences)]
    if not inputs:
        raise ValueError("sequences is empty; give a list of (frames, channels)")
    reservoir.run_all(frames[:1] for frames in inputs)  # refuses a wrong number of channels
    return inputs
