"""The LSTM of Tong & Yu §3.2, in plain PyTorch."""

import torch
from torch import Tensor, nn

from soesn.network import seeded


class LSTMNetwork(nn.Module):
    """One LSTM layer, and a linear layer on its state after the last frame.

    The paper does not say how the weights start. Its names for the settings are those of Keras,
    so they start as they do there: Glorot-uniform, but orthogonal between the units, and with the
    forget gate's bias at 1.

    Parameters
    ----------
    n_channels, n_classes
        Inputs in a frame, and outputs. The outputs are logits.
    n_units
        The paper's num_units.
    seed
        Fixes the initial weights, and leaves torch's global generator alone.

    Examples
    --------
    >>> import torch
    >>> from soesn.lstm_network import LSTMNetwork
    >>> network = LSTMNetwork(n_channels=14, n_classes=8, n_units=32)
    >>> network(torch.zeros(2, 10, 14), lengths=torch.tensor([10, 6])).shape
    torch.Size([2, 8])
    """

    def __init__(self, n_channels: int, n_classes: int, n_units: int = 128, seed: int = 0) -> None:
        super().__init__()
        self.n_classes = n_classes
        with seeded(seed):
            self.lstm = nn.LSTM(n_channels, n_units, batch_first=True)
            self.output = nn.Linear(n_units, n_classes)
            weights = self.state_dict()
            nn.init.xavier_uniform_(weights["lstm.weight_ih_l0"])
            nn.init.orthogonal_(weights["lstm.weight_hh_l0"])
            nn.init.xavier_uniform_(weights["output.weight"])
        for name in ("lstm.bias_ih_l0", "lstm.bias_hh_l0", "output.bias"):
            weights[name].zero_()
        weights["lstm.bias_ih_l0"][n_units : 2 * n_units] = 1

    def forward(self, frames: Tensor, lengths: Tensor) -> Tensor:
        """The logits of `(batch, frames, channels)`. Frames past `lengths` take no part."""
        states, (last, _) = self.lstm(frames)
        if lengths.min() == frames.shape[1]:  # With no padding, this spares autograd an indexing.
            return self.output(last[0])
        return self.output(states[torch.arange(len(frames)), lengths - 1])
