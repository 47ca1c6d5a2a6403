"""Echo state reservoirs, self-organizing and random (Lee & Loo Eq. 11–16)."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from soesn._utils.jit import compiled
from soesn._utils.types import Array, Sequences
from soesn.checks import MAX_NEURONS, check_choice, check_count, check_frames, check_number

if TYPE_CHECKING:
    from soesn.sorn import SORN

Rescale = Literal["matrix", "coordinate", "node"]

_RESCALE_AXES = {"matrix": None, "coordinate": 0, "node": 1}
# A sparse product costs about as much as a dense one of this many weights, plus 10 for each edge.
_SPARSE_OVERHEAD = 250_000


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
    >>> import numpy as np
    >>> from soesn import Reservoir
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
        cls,
        sorn: "SORN",
        input_scaling: float = 0.1,
        spectral_radius: float = 0.99,
        rescale: Rescale = "matrix",
    ) -> Self:
        """Take input weights from SORN's centroids and recurrent weights from its edges.

        Parameters
        ----------
        sorn
            A fitted `SORN`. If it has no edge, Eq. 12 is 0/0 and the reservoir has no recurrence.
        input_scaling
            I_S: the centroids are mapped onto [−I_S, I_S] (Eq. 11).
        spectral_radius
            S_R of Eq. 12. A directed graph with no cycle has only zero eigenvalues, so no factor
            gives it that radius. Each of its edges then gets the weight S_R, as it would in a
            graph with one cycle, and the reservoir's `spectral_radius` is exactly 0.
        rescale
            Whether the minimum and maximum of Eq. 11 are those of the whole "matrix" of
            centroids, of each "coordinate", or of each "node". Where the two are equal, the
            weights are I_S.
        """
        from sklearn.utils.validation import check_is_fitted  # only a SORN needs scikit-learn

        check_is_fitted(sorn)
        check_choice("rescale", rescale, _RESCALE_AXES)
        C, axis = sorn.centroids_, _RESCALE_AXES[rescale]
        low, span = C.min(axis, keepdims=True), np.ptp(C, axis, keepdims=True)
        share = np.divide(C - low, span, out=np.ones(C.shape), where=span > 0)
        unscaled = cls(2 * share - 1, sorn.edges_.astype(float))  # Eq. 11, 13, 14
        return unscaled.rescaled(input_scaling, spectral_radius)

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
        # A weight that lies on no cycle changes no eigenvalue, but can magnify their rounding.
        _, component = connected_components(sparse.csr_array(self.w_res), connection="strong")
        on_cycles = np.where(component[:, None] == component, self.w_res, 0)
        return float(np.abs(np.linalg.eigvals(on_cycles)).max())

    def rescaled(
        self, input_scaling: float | None = None, spectral_radius: float | None = None
    ) -> Self:
        """The same wiring at another I_S, S_R or both.

        Weights that are all zero stay so. Recurrent weights with no cycle have a radius of 0 at
        any scale, so the largest of them is brought to S_R instead.
        """
        w_in, w_res = self.w_in, self.w_res
        if input_scaling is not None:
            w_in = w_in / (self.input_scaling or 1) * check_number("input_scaling", input_scaling)
        if spectral_radius is not None:
            radius = check_number("spectral_radius", spectral_radius, zero=True)
            w_res = w_res / (self.spectral_radius or np.abs(w_res).max() or 1) * radius  # Eq. 12
        return type(self)(w_in, w_res)

    def run(self, sequence: ArrayLike, initial_state: ArrayLike | None = None) -> Array:
        """Return the `(frames, neurons)` states of Eq. 16. No call remembers another."""
        inputs = self._checked(sequence, "sequence")
        start = np.zeros(self.n_neurons) if initial_state is None else initial_state
        state = np.array(start, dtype=np.float64)
        if state.shape != (self.n_neurons,) or not np.isfinite(state).all():
            raise ValueError(f"initial_state must be {self.n_neurons} finite numbers")
        return self._run_alone(inputs, state)

    def run_all(self, sequences: Sequences) -> list[Array]:
        """Run each sequence from the zero state. It equals `run` to rounding, and is faster."""
        return self.run_unchecked(
            [self._checked(sequence, f"sequence {i}") for i, sequence in enumerate(sequences)]
        )

    def run_unchecked(self, sequences: Sequence[Array]) -> list[Array]:
        """As `run_all`, for arrays that are known to be finite and `(frames, inputs)`."""
        if len(sequences) <= 1:
            return [self._run_alone(inputs, np.zeros(self.n_neurons)) for inputs in sequences]
        lengths = np.array([len(sequence) for sequence in sequences])
        ends = lengths.cumsum()
        # Longest first, so that the sequences that still run are always the first few.
        starts = (ends - lengths)[np.argsort(-lengths)]
        n_running = len(lengths) - np.bincount(lengths).cumsum()[:-1]

        inputs = np.concatenate(sequences)
        states, x = np.empty((len(inputs), self.n_neurons)), np.zeros((len(starts), self.n_neurons))
        for t, n in enumerate(n_running):
            rows = starts[:n] + t
            states[rows] = x = self._step(x[:n], inputs[rows])
        return [states[start:end] for start, end in zip(ends - lengths, ends, strict=True)]

    def run_stack(self, stack: ArrayLike) -> Array:
        """As `run_all`, from one `(sequences, frames, channels)` array to another."""
        inputs = np.asarray(stack, dtype=np.float64)
        if inputs.shape[2:] != self.w_in.shape[1:] or not np.isfinite(inputs).all():
            raise ValueError(
                f"expected finite values of shape (sequences, frames, {self.w_in.shape[1]}), "
                f"found shape {inputs.shape}"
            )
        return run_together([self], [inputs])[0]

    def _checked(self, sequence: ArrayLike, where: str) -> Array:
        inputs = check_frames(sequence, where)
        if inputs.shape[1] != self.w_in.shape[1]:
            raise ValueError(
                f"{where}: has {inputs.shape[1]} channels, "
                f"but the reservoir takes {self.w_in.shape[1]}"
            )
        return inputs

    def _step(self, x: Array, u: Array) -> Array:
        """The next states, with a row for each sequence."""
        w_in, w_res = self._transposed
        return np.asarray(np.tanh(x @ w_res + u @ w_in))  # Eq. 15

    def _run_alone(self, inputs: Array, x: Array) -> Array:
        w_in, w_res = self._transposed
        if isinstance(w_res, np.ndarray):
            return _run_compiled(inputs @ w_in, w_res, x)
        states = np.empty((len(inputs), self.n_neurons))
        for t, u in enumerate(inputs):
            states[t] = x = self._step(x, u)
        return states

    @cached_property
    def _transposed(self) -> tuple[Array, Array | sparse.csc_array]:
        """W_in and W_res, in the forms that multiply rows of states fastest."""
        if _SPARSE_OVERHEAD + 10 * np.count_nonzero(self.w_res) < self.w_res.size:
            return self.w_in.T.copy(), sparse.csc_array(self.w_res.T)
        return self.w_in.T.copy(), self.w_res.T.copy()


def run_together(reservoirs: Sequence[Reservoir], stacks: Sequence[Array]) -> list[Array]:
    """Run each reservoir on its own stack, all of as many sequences and frames, in one loop."""
    n_sequences, n_frames = stacks[0].shape[:2]
    size = max(reservoir.n_neurons for reservoir in reservoirs)  # Spare neurons stay at zero.
    w_res = np.zeros((len(reservoirs), size, size), dtype := stacks[0].dtype)
    states = np.zeros((len(reservoirs), n_frames, n_sequences, size), dtype)
    for i, (reservoir, stack) in enumerate(zip(reservoirs, stacks, strict=True)):
        n, by_frame = reservoir.n_neurons, stack.swapaxes(0, 1).reshape(-1, stack.shape[2])
        w_res[i, :n, :n] = reservoir.w_res.T
        drives = states[i].reshape(-1, size)[:, :n]
        np.matmul(by_frame, reservoir.w_in.T.astype(dtype), out=drives)
    x = np.zeros((len(reservoirs), n_sequences, size), dtype)
    for drives in states.swapaxes(0, 1):
        x = np.tanh(x @ w_res + drives, out=drives)  # Eq. 15
    return [x.swapaxes(0, 1)[..., : r.n_neurons] for x, r in zip(states, reservoirs, strict=True)]


@compiled(nogil=True)
def _run_compiled(drives: Array, w_res: Array, x: Array) -> Array:
    """Overwrite one sequence's W_in u(t) with x(t). Its steps are too small to repay numpy."""
    for t in range(len(drives)):
        recurrent = x @ w_res
        x = drives[t]
        for neuron in range(len(x)):
            x[neuron] = np.tanh(recurrent[neuron] + x[neuron])  # Eq. 15
    return drives
