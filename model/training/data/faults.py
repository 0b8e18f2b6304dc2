"""What trackers do to a hand, for batches of joints (batch, n, 21, 3) in palm lengths."""

import torch
from torch import Tensor
from torch.nn import functional

from handcue.arrays import Array
from handcue.hands import variation
from handcue.hands.joints import N_JOINTS
from handcue.hands.variation import Sampler, palm_of


class TorchSampler(Sampler):
    """Draws from torch's own generator."""

    xp = torch

    def __init__(self, device: torch.device) -> None:
        self._device = device

    def normal(self, *shape: int) -> Tensor:
        return torch.randn(shape, device=self._device)

    def uniform(self, *shape: int) -> Tensor:
        return torch.rand(shape, device=self._device)

    def constant(self, values: Array) -> Tensor:
        return torch.as_tensor(values, dtype=torch.float32, device=self._device)


def some_of(joints: Tensor, share: float) -> Tensor:
    return torch.rand(len(joints), 1, 1, 1, device=joints.device) < share


def wander(joints: Tensor, ticks: int, channels: int) -> Tensor:
    return variation.wander(joints, ticks, channels, TorchSampler(joints.device))


def through_camera(joints: Tensor) -> Tensor:
    """As a tracker sees a hand in one image: in perspective, with vague depth from the wrist."""

    def uniform(low: float, high: float, width: int = 1) -> Tensor:
        return low + (high - low) * torch.rand(len(joints), 1, 1, width, device=joints.device)

    # MediaPipe puts the root of the thumb further from the wrist than depth sensors do.
    root = joints[:, :, 1:2].lerp(joints[:, :, 2:3], uniform(0, 0.35))
    joints = torch.cat([joints[:, :, :1], root, joints[:, :, 2:]], 2)
    distance = uniform(4, 10)
    depth = (distance + joints[..., 2:]).clamp(min=2)
    image = (joints[..., :2] + uniform(-1.5, 1.5, 2)) * distance / depth
    relative = (joints[..., 2:] - joints[:, :, :1, 2:]) * distance / depth[:, :, :1]
    flicker = uniform(0, 0.15) * wander(joints, 2, 1)[..., None]
    gain = uniform(0.25, 1.0) * (flicker + 0.12 * wander(joints, 7, 1)[..., None]).exp()
    relative = relative + uniform(0, 0.08) * wander(joints, 3, N_JOINTS)[..., None]
    # Some programs keep x and y alone.
    return torch.cat([image, relative * gain * ~some_of(joints, 0.08)], -1)


def with_gaps(joints: Tensor, amount: float) -> Tensor:
    """Lose frames in some crops and bridge them, as a slow or faltering sensor would."""
    batch, n_ticks = joints.shape[:2]
    ticks = torch.arange(n_ticks, device=joints.device)
    rate = torch.rand(batch, 1, device=joints.device) ** 3 * 0.35 * amount
    is_lost = torch.rand(batch, n_ticks, device=joints.device) < rate
    # A camera loses a hand that blurs, so the middle of a stroke is missing.
    speed = functional.pad(palm_of(joints)[:, :, 0].diff(dim=1).norm(dim=-1), (1, 0))
    too_fast = 0.2 + 0.5 * torch.rand(batch, 1, device=joints.device)
    is_lost |= (speed > too_fast) & (ticks % 6 != 0) & some_of(joints, 0.25 * amount)[:, :, 0, 0]
    before = torch.where(is_lost, 0, ticks).cummax(1).values
    after = torch.where(is_lost, n_ticks - 1, ticks).flip(1).cummin(1).values.flip(1)
    weight = ((ticks - before) / (after - before).clamp(min=1))[..., None, None]
    rows = torch.arange(batch, device=joints.device)[:, None]
    return joints[rows, before].lerp(joints[rows, after], weight)


def glitched(joints: Tensor, share: float) -> Tensor:
    """What a depth tracker does for some frames: mistakes a finger, or jolts the whole hand."""
    rows, device = len(joints), joints.device
    severity = torch.rand(rows, 1, 1, device=device)
    severity = severity * (torch.rand(rows, 1, 1, device=device) < share)

    def spells(ticks: int, channels: int) -> Tensor:
        level = 2.0 - 1.5 * severity
        return (4 * (wander(joints, ticks, channels) - level)).clamp(0, 1) * (severity > 0)

    fingers = joints[:, :, 1:].unflatten(2, (5, 4))
    roots = fingers[:, :, :, :1]
    own = fingers - roots
    is_next = torch.rand(rows, 1, 5, 1, 1, device=device) < 0.5
    mistaken = torch.where(is_next, own.roll(1, 2), own.roll(-1, 2))
    own = own.lerp(mistaken, spells(5, 5)[..., None, None])
    own = own.lerp(own.roll(joints.shape[1] // 4, 1), spells(3, 1)[..., None, None])
    shake = wander(joints, 2, 15).unflatten(2, (5, 1, 3)) * severity[..., None, None]
    own = own + 0.2 * shake * own.norm(dim=-1, keepdim=True)
    joints = torch.cat([joints[:, :, :1], (roots + own).flatten(2, 3)], 2)

    palm = palm_of(joints)
    jolts = spells(2, 1) + 0.12 * severity
    turns = (35 * jolts * wander(joints, 2, 3))[:, :, None] * (torch.pi / 180)
    shape = joints - palm
    turned = shape + torch.linalg.cross(turns.expand_as(shape), shape)
    shape = functional.normalize(turned, dim=-1) * shape.norm(dim=-1, keepdim=True)
    return palm + shape + (0.15 * jolts * wander(joints, 1, 3))[:, :, None]
