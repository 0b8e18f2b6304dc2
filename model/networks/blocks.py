"""Small layers that our networks share. Channels come last throughout."""

from typing import Any, Literal

import torch
from torch import Tensor, nn
from torch.nn import functional

from handcue.model.spd.functional import gaussian_map
from handcue.model.spd.layers import LogEig, VecMat

# Added to each Gaussian's diagonal: ten frames cannot fill ten dimensions.
RIDGE = 0.03


class NormedLinear(nn.Module):
    """A linear layer on (rows, n_in) with batch norm, which folds in outside training."""

    def __init__(self, n_in: int, n_out: int) -> None:
        super().__init__()
        self.linear = nn.Linear(n_in, n_out, bias=False)
        self.norm = nn.BatchNorm1d(n_out)

    def forward(self, x: Tensor) -> Tensor:
        if self.training:
            return self.norm(self.linear(x))
        norm = self.norm
        assert norm.running_var is not None and norm.running_mean is not None
        gain = norm.weight / torch.sqrt(norm.running_var + norm.eps)
        bias = norm.bias - gain * norm.running_mean
        return functional.linear(x, gain[:, None] * self.linear.weight, bias)


class TemporalBlock(nn.Module):
    """A residual convolution of three taps. `padded` is `x` with 2 * dilation frames more.

    Written as one matrix product, which ONNX Runtime batches far better than a short Conv.
    """

    def __init__(self, width: int, dilation: int, dropout: float) -> None:
        super().__init__()
        self.dilation = dilation
        self.mix = NormedLinear(3 * width, width)
        self.dropout = nn.Dropout(dropout)

    def forward(self, x: Tensor, padded: Tensor) -> Tensor:
        """`padded` is (batch, frames, width), and `x` is (batch * n, width)."""
        taps = windows(padded, torch.arange(3, device=x.device) * self.dilation)
        return x + self.dropout(self.mix(taps.view(-1, self.mix.linear.in_features)).relu())


def windows(series: Tensor, offsets: Tensor, stride: int = 1) -> Tensor:
    """Of (batch, rows, width), the rows at `offsets` from every `stride`th, while they fit.

    Exported, this is one operator, where a slice for each offset would be many.
    """
    stop: Any = series.shape[1] - offsets[-1]
    starts = torch.arange(0, stop, stride, device=series.device)
    rows = starts[:, None] + offsets
    return series.index_select(1, rows.view(-1))


class SPDPooling(nn.Module):
    """Samples (..., n, channels) to the vectorised logarithm of their Gaussian (..., size)."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.size = (channels + 1) * (channels + 2) // 2
        self.log, self.vectorise = LogEig(1e-4), VecMat(channels + 1)

    def forward(self, samples: Tensor) -> Tensor:
        return self.vectorise(self.log(gaussian_map(samples, ridge=RIDGE)))


class MeanMaxPooling(nn.Module):
    """In `SPDPooling`'s place, to measure what that adds."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.size = 2 * channels

    def forward(self, samples: Tensor) -> Tensor:
        return torch.cat([samples.mean(-2), samples.amax(-2)], -1)


Pooling = Literal["spd", "mean_max"]
POOLINGS: dict[Pooling, type[SPDPooling | MeanMaxPooling]] = {
    "spd": SPDPooling,
    "mean_max": MeanMaxPooling,
}
