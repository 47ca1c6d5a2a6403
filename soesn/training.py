"""The CNN's training loop. It can pause, be stored, and go on as if it had never stopped."""

import copy
from collections.abc import Sequence
from itertools import pairwise
from statistics import fmean
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from scipy.special import log_softmax
from torch import Tensor, nn
from tqdm import trange

from soesn._cpu import cnn as kernel
from soesn._cpu.cnn import KernelEngine
from soesn._utils.threads import in_threads
from soesn._utils.types import Array, Floats, Integers, State
from soesn.checks import check_count, check_number
from soesn.network import Committee, MultiscaleCNN

Network = MultiscaleCNN | Committee

MAX_MAGNITUDE = 1e15  # Sums of squares of larger inputs may overflow float32.


class AutogradEngine:
    """Trains a copy of any module `network(padded, lengths)` with torch's Adam, on any device."""

    def __init__(self, network: nn.Module, device: str | torch.device = "cpu") -> None:
        self._device = device
        self._network = copy.deepcopy(network).to(device)
        self._optimiser = torch.optim.Adam(self._network.parameters())

    def pack(self, sequences: Sequence[Floats]) -> list[Tensor]:
        """Move the sequences to the device."""
        return [torch.tensor(s, dtype=torch.float32, device=self._device) for s in sequences]

    def _forward(self, batch: list[Tensor]) -> Tensor:
        lengths = torch.tensor([len(sequence) for sequence in batch], device=self._device)
        # Left alone, cuDNN may pick algorithms whose rounding differs from run to run.
        with torch.backends.cudnn.flags(enabled=False):
            return self._network(nn.utils.rnn.pad_sequence(batch, batch_first=True), lengths)

    def train(
        self,
        data: list[Tensor],
        labels: Integers,
        order: Integers,
        batch_size: int,
        learning_rate: float,
    ) -> float:
        """Take a step on each batch of `order`, and return the mean loss."""
        self._optimiser.param_groups[0]["lr"] = learning_rate
        targets = torch.tensor(labels[order], device=self._device)
        total = torch.zeros((), device=self._device)
        for first in range(0, len(order), batch_size):
            batch = slice(first, first + batch_size)
            logits = self._forward([data[i] for i in order[batch]])
            loss = nn.functional.cross_entropy(logits, targets[batch])
            self._optimiser.zero_grad()
            loss.backward()
            self._optimiser.step()
            total += loss.detach() * len(logits)
        return float(total) / len(order)

    @torch.no_grad()
    def logits(self, data: list[Tensor]) -> Floats:
        """The `(sequences, classes)` scores, each computed on its own."""
        return torch.cat([self._forward([sequence]) for sequence in data]).cpu().numpy()

    def state(self, slots: Sequence[str] = kernel.SLOTS) -> State:
        """A copy of the weights and of the optimiser's memory, or of the `slots` named."""
        state = {}
        for name, weight in self._network.named_parameters():
            memory = {"weight": weight, **self._optimiser.state.get(weight, {})}
            state["steps"] = np.array(int(memory.get("step", 0)))
            for slot in slots:
                values = memory.get(slot, torch.zeros_like(weight))
                state[f"{slot}/{name}"] = values.detach().cpu().numpy().copy()
        return state

    def restore(self, state: State) -> None:
        """Continue from `state`."""
        load_weights(self._network, state)
        for name, weight in self._network.named_parameters():
            memory = {"step": torch.tensor(float(state["steps"]))}
            for slot in kernel.SLOTS[1:]:
                memory[slot] = torch.tensor(state[f"{slot}/{name}"], device=self._device)
            self._optimiser.state[weight] = memory


class CommitteeEngine:
    """Trains each member of a `Committee` on its own columns, by an engine of its own."""

    def __init__(
        self, engines: Sequence["Engine"], group_sizes: Sequence[int], n_jobs: int
    ) -> None:
        self._engines, self._n_jobs = engines, n_jobs
        self._columns = [slice(*ends) for ends in pairwise(np.cumsum([0, *group_sizes]))]

    def pack(self, sequences: Sequence[Floats]) -> list[Any]:
        """Each member's own form of its columns."""
        members = zip(self._engines, self._columns, strict=True)
        return [engine.pack([s[:, columns] for s in sequences]) for engine, columns in members]

    def train(
        self, data: Any, labels: Integers, order: Integers, batch_size: int, learning_rate: float
    ) -> float:
        """Let each member take a step on each batch of `order`, and return the mean loss."""

        def train(i: int) -> float:
            return self._engines[i].train(data[i], labels, order, batch_size, learning_rate)

        return fmean(in_threads(train, range(len(data)), self._n_jobs))

    def logits(self, data: Any) -> Floats:
        """The members' mean scores."""
        return np.mean([e.logits(own) for e, own in zip(self._engines, data, strict=True)], axis=0)

    def state(self, slots: Sequence[str] = kernel.SLOTS) -> State:
        """The members' states, under the committee's names for their weights."""
        states = enumerate(engine.state(slots) for engine in self._engines)
        return {key.replace("/", f"/members.{i}."): own[key] for i, own in states for key in own}

    def restore(self, state: State) -> None:
        """Continue from `state`."""
        for i, engine in enumerate(self._engines):
            engine.restore({key.replace(f"/members.{i}.", "/"): state[key] for key in state})


# What holds a network's weights while it trains. States pass freely between engines.
Engine = KernelEngine | AutogradEngine | CommitteeEngine


def _engine(network: Any, device: torch.device, n_jobs: int = 1) -> Engine:
    if isinstance(network, Committee):
        engines = [_engine(member, device) for member in network.members]
        return CommitteeEngine(engines, network.group_sizes, n_jobs if device.type == "cpu" else 1)
    return KernelEngine(network) if device.type == "cpu" else AutogradEngine(network, device)


def load_weights(network: nn.Module, state: State) -> None:
    """Give `network` the weights of a training state."""
    network.load_state_dict({n: torch.tensor(state[f"weight/{n}"]) for n in network.state_dict()})


def check_device(device: str) -> torch.device:
    """Return the device of this name, if this machine has it."""
    try:
        target = torch.device(device)
    except (RuntimeError, TypeError):
        raise ValueError(f"device must be like 'cpu' or 'cuda', found {device!r}") from None
    if target.type == "cuda" and not torch.cuda.is_available():
        raise ValueError(f"device={device!r}, but PyTorch finds no CUDA device here")
    return target


class Runner:
    """Runs a network on sequences, by the fastest engine for `device`."""

    def __init__(self, network: Network, device: str = "cpu", n_jobs: int = 1) -> None:
        self._width, self._shortest = sum(network.group_sizes), max(network.kernel_sizes)
        self.engine = _engine(network, check_device(device), n_jobs)

    def pack(self, sequences: Sequence[Floats]) -> Any:
        """Prepare sequences for `log_probabilities`. One too short for a filter holds its end."""
        held = []
        for i, sequence in enumerate(sequences):
            if sequence.ndim != 2 or sequence.shape[1] != self._width or not len(sequence):
                raise ValueError(
                    f"sequence {i}: expected (frames, {self._width}) states, found {sequence.shape}"
                )
            if not float(np.abs(sequence).max()) < MAX_MAGNITUDE:
                raise ValueError(f"sequence {i}: holds NaN, or values too large for float32 sums")
            lacking = self._shortest - len(sequence)
            held.append(
                np.pad(sequence, [(0, lacking), (0, 0)], "edge") if lacking > 0 else sequence
            )
        return self.engine.pack(held)

    def log_probabilities(self, packed: Any) -> Array:
        """The logarithm of the softmax layer's `(sequences, classes)` output."""
        return np.asarray(log_softmax(self.engine.logits(packed).astype(np.float64), axis=1))


class Training(Runner):
    """Minimises cross-entropy by Adam, an epoch at a time.

    An epoch's order depends only on the seed and the epoch's number, so pausing changes nothing.

    Parameters
    ----------
    network
        Gives the initial weights, and is not changed: see `load_weights`.
    sequences, labels
        `(frames, channels)` arrays, and the class index of each.
    n_copies
        `sequences` holds this many versions of the training set, one after another. The epochs
        take them in turn.
    learning_rate, batch_size
        The optimiser's step size, and the sequences in one step.
    seed
        Fixes the order of the sequences.
    device
        On "cpu" the compiled kernel trains; on "cuda", autograd.
    n_jobs
        The threads among which the members of a committee are shared, on the CPU.

    Examples
    --------
    >>> import numpy as np
    >>> from soesn.network import MultiscaleCNN
    >>> from soesn.training import Training
    >>> sequences = [np.full((5, 2), value, np.float32) for value in (-1, 1)]
    >>> training = Training(MultiscaleCNN([2], n_classes=2), sequences, [0, 1])
    >>> losses = training.run(10)
    >>> training.epoch, losses[-1] < losses[0]
    (10, True)
    """

    def __init__(
        self,
        network: Network,
        sequences: Sequence[Floats],
        labels: ArrayLike,
        *,
        n_copies: int = 1,
        learning_rate: float = 0.001,
        batch_size: int = 4,
        seed: int = 0,
        device: str = "cpu",
        n_jobs: int = 1,
    ) -> None:
        super().__init__(network, device, n_jobs)
        self.network, self.seed, self.epoch = network, seed, 0
        self.learning_rate = check_number("learning_rate", learning_rate)
        self.batch_size = check_count("batch_size", batch_size)
        self._labels = np.asarray(labels).astype(np.int64, casting="same_kind")
        self._n_copies = check_count("n_copies", n_copies)
        if self._labels.shape != (len(sequences) / n_copies,) or not len(sequences):
            raise ValueError(
                f"{len(sequences)} sequences, but labels of shape {self._labels.shape}"
            )
        if not 0 <= self._labels.min() <= self._labels.max() < network.n_classes:
            raise ValueError(f"labels must be class indices below {network.n_classes}")
        self._labels = np.tile(self._labels, n_copies)
        self._data = self.pack(sequences)

    def run(self, n_epochs: int = 1, progress: bool = False) -> list[float]:
        """Train for `n_epochs` more, and return the mean loss of each."""
        losses = []
        for _ in trange(n_epochs, desc="epochs", leave=False, delay=2, disable=not progress):
            size = len(self._labels) // self._n_copies
            order = np.random.default_rng([self.seed, self.epoch]).permutation(size)
            order += size * (self.epoch % self._n_copies)
            losses.append(
                self.engine.train(
                    self._data, self._labels, order, self.batch_size, self.learning_rate
                )
            )
            self.epoch += 1
            if not np.isfinite(losses[-1]):
                raise FloatingPointError(
                    f"training diverged in epoch {self.epoch}, "
                    f"at learning_rate={self.learning_rate}"
                )
        return losses

    def state(self, weights_only: bool = False) -> State:
        """A copy of all that is needed to go on: weights, the optimiser's memory and the epoch."""
        state = self.engine.state(["weight"]) if weights_only else self.engine.state()
        return {"epoch": np.array(self.epoch), **state}

    def restore(self, state: State) -> None:
        """Go on from `state`, with this training's own learning rate and batch size."""
        self.engine.restore(state)
        self.epoch = int(state["epoch"])
