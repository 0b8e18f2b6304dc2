"""The FG 2021 paper: Deep SPDNet, and the online system that joins two of its heads by a TDN."""

from itertools import product
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from handcue.hands.joints import N_JOINTS
from handcue.model.networks.network import GraphSpec, Network, tdn_graph
from handcue.model.networks.paper_layers import PYRAMID, PaperNetwork, Spans, equal_parts
from handcue.model.spd import gaussian_map

CLIP_FRAMES = 10
# Ten frames leave BiMap's output nearly singular, with a norm of some 1,400. At the paper's floor
# float32 rounding would then move the scores by a few hundredths.
_CLIP_FLOOR = 1e-2
_GRID = [(finger, joint) for finger, joint in product((-1, 0, 1), repeat=2)]
# In steps: a critical point is the first frame of head 2's clip.
_LAG = (CLIP_FRAMES - 1) / CLIP_FRAMES


class FG2021(PaperNetwork):
    """Deep SPDNet. `n_pieces` is the paper's N: how many Gaussians a joint gives in a branch.

    `options` are those of `PaperNetwork`.
    """

    def __init__(
        self, n_labels: int, n_frames: int = 500, n_pieces: int = 15, **options: Any
    ) -> None:
        super().__init__(n_labels, n_frames, _GRID, 200, **options)
        subsequences = [equal_parts(n_frames, level) for level in PYRAMID]
        self.levels = nn.ModuleList(
            Spans(frames[:, equal_parts(frames.shape[1], n_pieces)]) for frames in subsequences
        )

    def branches(self, features: Tensor) -> Tensor:
        joints = features.transpose(1, 2).contiguous()
        pieces = torch.cat([gaussian_map(spans(joints)) for spans in self.levels], 2)
        vectors = self.vectorise_small(self.log_small(pieces))  # (batch, joints, 6, n_pieces, 55)
        parts = vectors.split(self.part_sizes, 1)
        return torch.stack([gaussian_map(x.transpose(1, 2).flatten(2, 3)) for x in parts], 1)


class PaperTDN(Network):
    """The MLP on two z-scored encodings, and the softmax layer that names a segment.

    The first layer is one projection that both heads share. So it runs once for each clip, in the
    stream graph, and a head holds `width` numbers in place of the whole encoding.
    """

    mean: Tensor
    deviation: Tensor

    def __init__(self, size: int, n_labels: int, width: int, dropout: float) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(size))
        self.register_buffer("deviation", torch.ones(size))
        self.project, self.classify = nn.Linear(size, width), nn.Linear(size, n_labels)
        # Without it, one step on 20,100 correlated inputs would saturate what follows.
        self.gain = size**-0.5 * 4
        self.compare = nn.Sequential(
            nn.Dropout(dropout), nn.Linear(2 * width, width), nn.ReLU(), nn.Linear(width, 1)
        )

    def read(self, encodings: Tensor) -> tuple[Tensor, Tensor]:
        """Encodings (n, size) to class logits (n, labels) and heads (n, width)."""
        z_scores = (encodings - self.mean) * (self.gain / self.deviation)
        return self.classify(z_scores), self.project(z_scores).tanh()

    def logits(self, head1: Tensor, head2: Tensor) -> Tensor:
        return self.compare(torch.cat([(head1 - head2).abs(), head1 * head2], -1))[..., 0]

    def forward(self, head1: Tensor, head2: Tensor, gap: Tensor) -> tuple[Tensor, Tensor]:
        return self.logits(head1, head2).sigmoid(), gap * 0 + _LAG


class OnlineFG2021(Network):
    """Reads a stream as 10-frame clips that do not overlap, and keeps nothing between them."""

    def __init__(
        self,
        n_labels: int,
        n_pieces: int = 2,
        palm_length: float = 1.0,
        width: int = 64,
        dropout: float = 0.1,
        **options: Any,
    ) -> None:
        super().__init__()
        self.spdnet = FG2021(n_labels, CLIP_FRAMES, n_pieces, palm_length=palm_length, **options)
        self.spdnet.log.floor = _CLIP_FLOOR
        self.tdn = PaperTDN(self.spdnet.classify.in_features, n_labels, width, dropout)

    def forward(self, joints: Tensor) -> tuple[Tensor, Tensor]:
        """Steps (batch, n, 11, 21, 3), each a clip after the frame before it, to scores, heads."""
        clips = joints[:, :, 1:].reshape(-1, CLIP_FRAMES, N_JOINTS, 3)
        logits, heads = self.tdn.read(self.spdnet.encode(self.spdnet.prepare(clips)))
        scores = functional.pad(logits.softmax(-1), (1, 0))
        batch, n_steps = joints.shape[:2]
        return scores.reshape(batch, n_steps, -1), heads.reshape(batch, n_steps, -1)

    def graphs(self) -> dict[str, GraphSpec]:
        steps = ("batch", "steps", CLIP_FRAMES + 1, N_JOINTS, 3)
        return {
            "stream": GraphSpec(self, {"joints": steps}, ["scores", "encodings"], floor_binds=True),
            "tdn": tdn_graph(self.tdn, self.tdn.project.out_features),
        }
