"""Other people, viewpoints and sensors, for batches of joints (batch, n, 21, 3) in torch."""

from collections.abc import Sequence
from functools import cache

import torch
from torch import Tensor

from handcue.hands.variation import Variation, by_others, jittered
from handcue.labels import mirrored
from handcue.model.training.data.faults import (
    TorchSampler,
    glitched,
    some_of,
    through_camera,
    with_gaps,
)


def varied(joints: Tensor, variation: Variation) -> Tensor:
    draw = TorchSampler(joints.device)
    joints, noise = by_others(joints, variation, draw)
    if variation.camera:
        joints = torch.where(some_of(joints, variation.camera), through_camera(joints), joints)
    if variation.noise:
        joints = with_gaps(jittered(joints, noise, draw), variation.noise)
    if variation.glitches and (rows := some_of(joints, variation.glitches).flatten()).any():
        joints = joints.index_put((rows,), glitched(joints[rows], 1))
    return joints


def mirror(
    joints: Tensor, class_ids: Tensor, labels: Sequence[str], share: float
) -> tuple[Tensor, Tensor]:
    """Make a `share` of the batch the other hand's, and swap their score `class_ids` (batch, n)."""
    if not share:
        return joints, class_ids
    chosen = some_of(joints, share)
    flipped = torch.cat([-joints[..., :1], joints[..., 1:]], -1)
    swapped = _mirrored_class_ids(tuple(labels), joints.device)[class_ids]
    return torch.where(chosen, flipped, joints), torch.where(chosen[..., 0, 0], swapped, class_ids)


def interpolated(joints: Tensor, positions: Tensor) -> Tensor:
    """`joints` (n, 21, 3) at fractional `positions` of any shape."""
    before = positions.long()
    weight = (positions - before).to(joints.dtype)[..., None, None]
    return joints[before].lerp(joints[(before + 1).clamp(max=len(joints) - 1)], weight)


@cache
def _mirrored_class_ids(labels: tuple[str, ...], device: torch.device) -> Tensor:
    """Indexed by class_id; the last entry serves the class_id -1, which marks the ignored."""
    twins = [mirrored(label) for label in labels]
    class_ids = [1 + labels.index(twin) if twin in labels else -1 for twin in twins]
    return torch.tensor([0, *class_ids, -1], device=device)
