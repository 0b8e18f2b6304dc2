"""The network of the FG 2019 paper: a Gaussian for each finger in each frame, then over time."""

import torch
from torch import Tensor, nn

from handcue.model.networks.paper_layers import (
    CHANNELS,
    FINGER_JOINTS,
    N_FINGERS,
    PYRAMID,
    PaperNetwork,
    Parts,
    equal_parts,
)
from handcue.model.spd import gaussian_map

# Equation 6: the joint itself, the next along its finger, and the one before.
_ALONG_FINGER = ((0, 0), (0, 1), (0, -1))


class FG2019(PaperNetwork):
    def __init__(
        self, n_labels: int, n_frames: int = 171, palm_length: float | None = None
    ) -> None:
        super().__init__(n_labels, n_frames, _ALONG_FINGER, 56, palm_length)
        self.levels = nn.ModuleList(Parts(equal_parts(n_frames, level)) for level in PYRAMID)

    def branches(self, features: Tensor) -> Tensor:
        fingers = features.unflatten(-1, (N_FINGERS, FINGER_JOINTS, CHANNELS)).transpose(1, 2)
        vectors = self.vectorise_small(self.log_small(gaussian_map(fingers, unbiased=True)))
        return torch.cat([gaussian_map(parts(vectors)) for parts in self.levels], 2)
