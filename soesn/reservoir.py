"""Echo state reservoirs, self-organizing and random (Lee & Loo Eq. 11–16)."""

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike

from soesn import reservoir_kernel
from soesn._utils.types import Array, Sequences
from soesn.checks import MAX_NEURONS, check_count, check_frames, check_number

if TYPE_CHECKING:
    from soesn.sorn import SORN


@dataclass(frozen=True, eq=False)
class Reservoir:
    """Fixed weights that turn a sequence into echo states.

    x(t) = tanh(W_res x(t − 1) + W_in u(t)) (Eq. 15), from x = 0.

    Attributes
    ----------
    w_in : (neurons, inputs)
    w_res : (neurons, neurons)
        Both are read-only copies.

    Examples
    --------
    >>> reservoir = Reservoir.random(n_inputs=12, n_neurons=36, random_state=0)
    >>> reservoir.run(np.ones((40, 12))).shape
    (40, 36)
    """

    w_in: Array
    w_res: Array

    def __post_init__(self) -> None:
        for name in ("w_in", "w_res"):
            weights = np.array(getattr(self, name), dtype=np.float64)
            if weights.ndim != 2 or weights.size == 0 or not np.isfinite(weights).all():
                raise ValueError(f"{name} must be a matrix of finite numbers")
            weights.flags.writeable = False
            object.__setattr__(self, name, weights)
        if self.w_res.shape != (self.n_neurons, self.n_neurons):
            raise ValueError(
                f"w_in has {self.n_neurons} neurons, but w_res has shape {self.w_res.shape}"
            )

    def __repr__(self) -> str:
        note = "" if self.has_recurrence else ", no recurrence"
        return f"Reservoir({self.w_in.shape[1]} inputs, {self.n_neurons} neurons{note})"

    @classmethod
    def from_sorn(
        cls, sorn: "SORN", input_scaling: float = 0.1, spectral_radius: float = 0.99
    ) -> Self:
        """Take input weights from SORN's centroids and recurrent weights from its edges.

        Parameters
        ----------
        sorn
            A fitted `SORN`. If it has no edge, Eq. 12 is 0/0 and the reservoir has no recurrence.
        input_scaling
            I_S: the centroids are mapped onto [−I_S, I_S] (Eq. 11). If all their coordinates
            are equal, every weight is I_S.
        spectral_radius
            S_R of Eq. 12.
        """
        from sklearn.utils.validation import check_is_fitted  # slow to import

        check_is_fitted(sorn)
        low, span = sorn.centroids_.min(), np.ptp(sorn.centroids_)
        w_in = 2 * (sorn.centroids_ - low) / span - 1 if span else np.ones_like(sorn.centroids_)
        return cls(w_in, sorn.edges_.astype(float)).rescaled(input_scaling, spectral_radius)

    @classmethod
    def random(
        cls,
        n_inputs: int,
        n_neurons: int,
        input_scaling: float = 0.1,
        spectral_radius: float = 0.99,
        density: float = 0.1,
        random_state: int | np.random.Generator | None = None,
    ) -> Self:
        """Draw uniform weights, and scale them to the same I_S and S_R.

        A share `density` of the recurrent weights is not zero. A draw with no loop has only
        zero eigenvalues and could not be scaled, so it is drawn again.
        """
        check_count("n_inputs", n_inputs)
        check_count("n_neurons", n_neurons, high=MAX_NEURONS)
        n_links = max(1, round(check_number("density", density, high=1) * n_neurons**2))
        rng = np.random.default_rng(random_state)
        w_in = rng.uniform(-1, 1, (n_neurons, n_inputs))
        for _ in range(100):
            w_res = np.zeros((n_neurons, n_neurons))
            w_res.flat[rng.choice(w_res.size, n_links, replace=False)] = rng.uniform(-1, 1, n_links)
            reservoir = cls(w_in, w_res)
            if reservoir.spectral_radius > 0:
                return reservoir.rescaled(input_scaling, spectral_radius)
        raise ValueError(
            f"{n_neurons} neurons at density {density} form no loop; raise the density"
        )

    @property
    def n_neurons(self) -> int:
        """N, the length of an echo state."""
        return len(self.w_in)

    @property
    def has_recurrence(self) -> bool:
        """Whether a state depends on earlier frames at all."""
        return bool(self.w_res.any())

    @property
    def input_scaling(self) -> float:
        """I_S, the size of the largest input weight."""
        return float(np.abs(self.w_in).max())

    @cached_property
    def spectral_radius(self) -> float:
        """S_R, the size of the largest eigenvalue of the recurrent weights."""
        return float(np.abs(np.linalg.eigvals(self.w_res)).max())

    def rescaled(
        self, input_scaling: float | None = None, spectral_radius: float | None = None
    ) -> Self:
        """The same wiring at another I_S, S_R or both. Weights that are all zero stay so."""
        w_in, w_res = self.w_in, self.w_res
        if input_scaling is not None:
            w_in = w_in / (self.input_scaling or 1) * check_number("input_scaling", input_scaling)
        if spectral_radius is not None:
            radius = check_number("spectral_radius", spectral_radius, zero=True)
            w_res = w_res / (self.spectral_radius or 1) * radius
        return type(self)(w_in, w_res)

    def run(self, sequence: ArrayLike, initial_state: ArrayLike | None = None) -> Array:
        """Return the `(frames, neurons)` states of Eq. 16. No call remembers another."""
        inputs = self._checked(sequence, "sequence")
        return self._run(inputs, [len(inputs)], initial_state)

    def run_all(self, sequences: Sequences) -> list[Array]:
        """Run each sequence from the zero state. Many at once are faster, and change no digit."""
        inputs = [self._checked(sequence, f"sequence {i}") for i, sequence in enumerate(sequences)]
        if not inputs:
            return []
        lengths = [len(frames) for frames in inputs]
        states = self._run(np.concatenate(inputs), lengths)
        return [states[start:end] for start, end in pairwise(accumulate(lengths, initial=0))]

    def run_stack(self, stack: ArrayLike) -> Array:
        """As `run_all`, from one `(sequences, frames, channels)` array to another."""
        inputs = np.ascontiguousarray(stack, dtype=np.float64)
        if inputs.shape[2:] != self.w_in.shape[1:] or not np.isfinite(inputs).all():
            raise ValueError(
                f"expected finite values of shape (sequences, frames, {self.w_in.shape[1]}), "
                f"found shape {inputs.shape}"
            )
        n_sequences, n_frames, n_inputs = inputs.shape
        states = self._run(inputs.reshape(-1, n_inputs), [n_frames] * n_sequences)
        return states.reshape(n_sequences, n_frames, self.n_neurons)

    def _checked(self, sequence: ArrayLike, where: str) -> Array:
        inputs = check_frames(sequence, where)
        if inputs.shape[1] != self.w_in.shape[1]:
            raise ValueError(
                f"{where}: has {inputs.shape[1]} channels, "
                f"but the reservoir takes {self.w_in.shape[1]}"
            )
        return inputs

    def _run(self, frames: Array, lengths: list[int], initial: ArrayLike | None = None) -> Array:
        state = np.zeros(self.n_neurons) if initial is None else np.array(initial, dtype=float)
        if initial is not None and (
            state.shape != (self.n_neurons,) or not np.isfinite(state).all()
        ):
            raise ValueError(f"initial_state must be {self.n_neurons} finite numbers")
        return reservoir_kernel.run(self._weights, frames, np.array(lengths, np.int64), state)

    @cached_property
    def _weights(self) -> reservoir_kernel.Weights:
        return reservoir_kernel.pack(self.w_in, self.w_res)
