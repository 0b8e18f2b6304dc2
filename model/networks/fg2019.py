"""The network of the FG 2019 paper: a Gaussian for each finger in each frame, then over time."""

from typing import Any

import torch
from torch import Tensor, nn

from handcue.model.networks.paper_layers import PYRAMID, PaperNetwork, Spans, equal_parts
from handcue.model.spd import gaussian_map

# Equation 6: the joint itself, the next along its finger, and the one before.
_ALONG_FINGER = ((0, 0), (0, 1), (0, -1))


class FG2019(PaperNetwork):
    """`options` are those of `PaperNetwork`."""

    def __init__(self, n_labels: int, n_frames: int = 171, **options: Any) -> None:
        super().__init__(n_labels, n_frames, _ALONG_FINGER, 56, **options)
        self.levels = nn.ModuleList(Spans(equal_parts(n_frames, level)) for level in PYRAMID)

    def branches(self, features: Tensor) -> Tensor:
        parts = features.split(self.part_sizes, 2)
        gaussians = torch.stack([gaussian_map(part, unbiased=True) for part in parts], 1)
        vectors = self.vectorise_small(self.log_small(gaussians))
        return torch.cat([gaussian_map(spans(vectors)) for spans in self.levels], 2)
