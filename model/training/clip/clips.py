"""Trimmed clips in one tensor, from which batches are cut and stretched to a fixed length."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from handcue.arrays import Array
from handcue.hands.variation import warped_positions
from handcue.model.training.data.augment import interpolated
from handcue.model.training.data.faults import TorchSampler


class Clip(NamedTuple):
    """A cut of `joints` (n, 21, 3) may start anywhere up to `first`, and end from `last` on."""

    joints: Array
    class_id: int
    first: float
    last: float
    weight: float = 1.0


class Batch(NamedTuple):
    joints: Tensor  # (batch, n_frames, 21, 3)
    seconds: Tensor  # (batch,)
    class_ids: Tensor  # (batch,): 0 for no gesture


class Clips:
    def __init__(self, clips: Sequence[Clip], rate_hz: float, device: torch.device) -> None:
        self._rate_hz = rate_hz
        lengths = np.array([len(clip.joints) for clip in clips])
        starts = lengths.cumsum() - lengths
        class_ids, firsts, lasts, weights = map(np.array, list(zip(*clips, strict=True))[1:])
        bounds = np.stack([starts, starts + firsts, starts + lasts, starts + lengths - 1], 1)
        self._joints = torch.as_tensor(np.concatenate([c.joints for c in clips]), device=device)
        self._bounds = torch.as_tensor(bounds, dtype=torch.float64, device=device)
        self._cumulative_odds = torch.as_tensor(weights.cumsum() / weights.sum(), device=device)
        self.class_ids = torch.as_tensor(class_ids, device=device)

    def __len__(self) -> int:
        return len(self.class_ids)

    def draw(self, batch: int, n_frames: int, tempo: float) -> Batch:
        """Random clips, cut at random within their limits and played at an uneven pace."""
        device = self._joints.device
        uniform = torch.rand(3, batch, device=device, dtype=torch.float64)
        chosen = torch.searchsorted(self._cumulative_odds, uniform[0]).clamp(max=len(self) - 1)
        earliest, first, last, latest = self._bounds[chosen].unbind(1)
        pace = warped_positions(batch, n_frames, tempo, TorchSampler(device))
        cut = self._cut(
            chosen,
            first.lerp(earliest, uniform[1]),
            last.lerp(latest, uniform[2]),
            pace / pace[:, -1:],
        )
        return cut._replace(seconds=cut.seconds * (tempo * torch.randn(batch, device=device)).exp())

    def whole(self, n_frames: int, batch: int) -> list[Batch]:
        """Every clip in order, uncut, as `classify` would stretch it."""
        device = self._joints.device
        even = torch.linspace(0, 1, n_frames, device=device)[None]
        return [
            self._cut(chosen, self._bounds[chosen, 0], self._bounds[chosen, 3], even)
            for chosen in torch.arange(len(self), device=device).split(batch)
        ]

    def _cut(self, chosen: Tensor, first: Tensor, last: Tensor, pace: Tensor) -> Batch:
        positions = first[:, None] + pace.double() * (last - first)[:, None]
        seconds = ((last - first).clamp(min=1) / self._rate_hz).float()
        return Batch(interpolated(self._joints, positions), seconds, self.class_ids[chosen])
