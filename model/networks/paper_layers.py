"""What the networks of both papers share: all but the Gaussians in the middle."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from handcue.errors import InputError
from handcue.hands.joints import FINGERS, PALM, knuckle_distances
from handcue.model.networks.network import ClipNetwork
from handcue.model.spd import BiMap, LogEig, VecMat

# A skeleton is a list of parts, each a chain of joint numbers.
Skeleton = Sequence[Sequence[int]]
CHANNELS = 9
FLOOR = 1e-4
# The whole sequence, its halves and its thirds.
PYRAMID = (1, 2, 3)


def equal_parts(n_frames: int, n_parts: int) -> Tensor:
    """Frame indices (n_parts, length). Where the frames do not divide, neighbours share one."""
    length = -(-n_frames // n_parts)
    starts = [part * (n_frames - length) // max(1, n_parts - 1) for part in range(n_parts)]
    return torch.tensor(starts)[:, None] + torch.arange(length)


class Spans(nn.Module):
    """Gathers `frames` of any shape: (batch, joints, n, size) -> (batch, joints, *shape, size)."""

    frames: Tensor

    def __init__(self, frames: Tensor) -> None:
        super().__init__()
        self.shape = tuple(frames.shape)
        self.register_buffer("frames", frames.flatten(), persistent=False)

    def forward(self, series: Tensor) -> Tensor:
        return series.index_select(2, self.frames).unflatten(2, self.shape)


class JointConvolution(nn.Module):
    """A filter for each (part, joint) offset: (..., joints, 3) -> (..., joints * CHANNELS).

    Written as one matrix product, which is far faster than a Conv on so small a grid.
    """

    neighbours: Tensor

    def __init__(self, offsets: Sequence[tuple[int, int]], parts: Skeleton) -> None:
        super().__init__()
        grid = torch.tensor(
            [(row, at) for row, part in enumerate(parts) for at in range(len(part))]
        )
        is_at_offset = (grid[:, None] - grid == torch.tensor(offsets)[:, None, None]).all(-1)
        self.register_buffer("neighbours", is_at_offset.float(), persistent=False)
        self.weight = nn.Parameter(torch.randn(len(offsets), 3, CHANNELS) / len(offsets) ** 0.5)

    def forward(self, joints: Tensor) -> Tensor:
        dense = torch.einsum("kji,kac->jaic", self.neighbours, self.weight)
        return joints.flatten(-2) @ dense.flatten(2).flatten(0, 1)


class PreciseLogEig(LogEig):
    """Decomposes in float64, as serving does: BiMap's output has a condition number up to 1e7."""

    def forward(self, matrices: Tensor) -> Tensor:
        return super().forward(matrices.double()).to(matrices.dtype)


class PaperNetwork(ClipNetwork):
    """Convolution, six branches of Gaussians a part, BiMap, LogEig, VecMat and a linear classifier.

    It takes joints (batch, n_frames, joints, 3), of which it reads those that `parts` names: by
    default a hand's five fingers. `palm_length` is the size to which a hand is scaled, about the
    place of its palm in the first frame. None leaves the joints as they were recorded.
    """

    floor_binds = True
    joint_numbers: Tensor

    def __init__(
        self,
        n_labels: int,
        n_frames: int,
        offsets: Sequence[tuple[int, int]],
        out_size: int,
        *,
        parts: Skeleton = FINGERS,
        palm_length: float | None = None,
        is_riemannian: bool = False,
    ) -> None:
        super().__init__(n_frames, has_none=False)
        numbers = [joint for part in parts for joint in part]
        if min(map(len, parts), default=0) < 2 or min(numbers) < 0:
            raise InputError("bad_option", "Each of `parts` must list two or more joints, from 0.")
        if palm_length is not None and parts is not FINGERS:
            raise InputError(
                "bad_option", "`palm_length` is for hands. Scale your joints yourself."
            )
        self.palm_length, self.part_sizes = palm_length, [len(part) for part in parts]
        self.n_joints, self.is_hand = max(numbers) + 1, parts is FINGERS
        self.register_buffer("joint_numbers", torch.tensor(numbers), persistent=False)
        self.convolve = JointConvolution(offsets, parts)
        self.log_small, self.log = LogEig(FLOOR), PreciseLogEig(FLOOR)
        self.vectorise_small, self.vectorise = VecMat(CHANNELS + 1), VecMat(out_size)
        in_size = self.vectorise_small.out_features + 1
        self.bimap = BiMap(
            len(parts) * sum(PYRAMID), in_size, out_size, is_riemannian=is_riemannian
        )
        self.classify = nn.Linear(self.vectorise.out_features, n_labels)

    def prepare(self, joints: Tensor, seconds: Tensor | None = None) -> Tensor:
        """The joints of each part in turn. The papers ignore a clip's duration."""
        if not torch.onnx.is_in_onnx_export():
            self._check(joints)
        if self.palm_length is not None:
            size = knuckle_distances(joints).mean((1, 2), keepdim=True)[..., None]
            origin = joints[:, :1, list(PALM)].mean(2, keepdim=True)
            joints = (joints - origin) * (self.palm_length / (size + 1e-12))
        return joints.index_select(2, self.joint_numbers)

    def _check(self, joints: Tensor) -> None:
        name, shape = type(self).__name__, tuple(joints.shape)
        if len(shape) != 4 or shape[3] != 3:
            advice = "joints of the shape (batch, frames, joints, 3)"
        elif shape[1] != self.n_frames:
            advice = f"{self.n_frames} frames: resample the clips, or build it with `n_frames`"
        elif shape[2] < self.n_joints or (self.is_hand and shape[2] > self.n_joints):
            advice = f"{self.n_joints} joints: give your skeleton as `parts`"
        else:
            return
        raise InputError("bad_option", f"{name} got {shape}, but takes {advice}.")

    def branches(self, features: Tensor) -> Tensor:
        """(batch, n_frames, joints, CHANNELS) to the Gaussians (batch, parts, 6, 56, 56)."""
        raise NotImplementedError

    def encode(self, prepared: Tensor) -> Tensor:
        """The vector that stands for a clip, (batch, size)."""
        features = self.convolve(prepared).unflatten(-1, (sum(self.part_sizes), CHANNELS))
        gaussians = self.branches(features).flatten(1, 2)
        return self.vectorise(self.log(self.bimap(gaussians)))

    def votes(self, prepared: Tensor) -> Tensor:
        return self.classify(self.encode(prepared))[None]

    def forward(self, joints: Tensor, seconds: Tensor | None = None) -> Tensor:
        """Probabilities (batch, 1 + labels). The first column, for "no gesture", is 0."""
        return functional.pad(self.logits(joints).softmax(-1), (1, 0))

    def logits(self, joints: Tensor) -> Tensor:
        """(batch, labels), to train on."""
        return self.votes(self.prepare(joints))[0]
