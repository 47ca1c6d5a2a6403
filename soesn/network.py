"""The multiscale CNN (Lee & Loo §3.3), in plain PyTorch."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import torch
from torch import Tensor, nn

_GENERATOR_LOCK = threading.Lock()


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Borrow torch's global generator, which layers draw their weights from, and give it back."""
    with _GENERATOR_LOCK, torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield


class MultiscaleCNN(nn.Module):
    """Convolutions over time at several scales, max-over-time pooling and one linear layer.

    Parameters
    ----------
    group_sizes
        Neurons in each group of adjacent input columns. Every group has its own filters. For a
        skeleton the groups are both arms, both legs and the trunk: a filter that spans the left
        and the right states side by side is the paper's dual-channel convolution.
    n_classes
        Outputs. They are logits; softmax turns them into probabilities.
    n_filters
        F, for each group and each scale.
    kernel_sizes
        The scales k, in frames.
    seed
        Fixes the initial weights, and leaves torch's global generator alone.

    Examples
    --------
    >>> import torch
    >>> from soesn.network import MultiscaleCNN
    >>> network = MultiscaleCNN([72, 72, 36], n_classes=8, n_filters=16)
    >>> network(torch.zeros(2, 40, 180), lengths=torch.tensor([40, 25])).shape
    torch.Size([2, 8])
    """

    def __init__(
        self,
        group_sizes: Sequence[int],
        n_classes: int,
        n_filters: int = 128,
        kernel_sizes: Sequence[int] = (2, 3, 4),
        seed: int = 0,
    ) -> None:
        super().__init__()
        self.group_sizes, self.kernel_sizes = list(group_sizes), list(kernel_sizes)
        self.n_filters, self.n_classes = n_filters, n_classes
        with seeded(seed):
            self.convolutions = nn.ModuleList(
                nn.Conv1d(size, n_filters, k) for size in group_sizes for k in kernel_sizes
            )
            self.output = nn.Linear(len(self.convolutions) * n_filters, n_classes)
        for name, parameter in self.named_parameters():
            # Echo states are small: a random bias would switch many filters off for good.
            if name.endswith("bias"):
                nn.init.zeros_(parameter)

    def features(self, states: Tensor, lengths: Tensor) -> Tensor:
        """The strongest response of every filter, from `(batch, frames, neurons)` states.

        Frames past `lengths` are padding and take no part. No length may be below the largest
        kernel size.
        """
        groups = states.transpose(1, 2).split(self.group_sizes, dim=1)
        inputs = [(group, k) for group in groups for k in self.kernel_sizes]
        pooled = []
        for convolution, (group, k) in zip(self.convolutions, inputs, strict=True):
            response = convolution(group).relu()
            starts = torch.arange(response.shape[2], device=states.device)
            inside = starts + k <= lengths[:, None, None]
            pooled.append((response * inside).max(dim=2).values)
        return torch.cat(pooled, dim=1)

    def forward(self, states: Tensor, lengths: Tensor) -> Tensor:
        """The `(batch, classes)` logits."""
        return self.output(self.features(states, lengths))


class Committee(nn.Module):
    """One `MultiscaleCNN` for each group of columns. Their logits are averaged.

    The members are trained separately, because a single network would rely on whichever group fits
    the training data first. The parameters are those of `MultiscaleCNN`.
    """

    def __init__(
        self,
        group_sizes: Sequence[int],
        n_classes: int,
        n_filters: int = 32,
        kernel_sizes: Sequence[int] = (2, 3, 4),
        seed: int = 0,
    ) -> None:
        super().__init__()
        self.group_sizes, self.kernel_sizes = list(group_sizes), list(kernel_sizes)
        self.n_classes = n_classes
        self.members = nn.ModuleList(
            MultiscaleCNN([size], n_classes, n_filters, kernel_sizes, seed + 2**16 * i)
            for i, size in enumerate(group_sizes)
        )

    def forward(self, states: Tensor, lengths: Tensor) -> Tensor:
        """The `(batch, classes)` logits."""
        groups = zip(self.members, states.split(self.group_sizes, dim=2), strict=True)
        return torch.stack([member(group, lengths) for member, group in groups]).mean(dim=0)
