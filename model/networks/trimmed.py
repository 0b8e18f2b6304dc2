"""Our network for trimmed clips: convolutions and attention in time, then SPD pooling."""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn import functional

from handcue.hands.joints import KNUCKLES, TIPS, WRIST, knuckle_distances
from handcue.model.networks.blocks import POOLINGS, NormedLinear, Pooling, TemporalBlock
from handcue.model.networks.features import HandFeatures
from handcue.model.networks.network import ClipNetwork, GraphSpec

_N_CONTEXT = 3 * 3 + 2


class Attention(nn.Module):
    """Lets each frame see the whole clip: a stroke is told from its return only by context."""

    def __init__(self, width: int, dropout: float, n_heads: int = 4) -> None:
        super().__init__()
        self.n_heads = n_heads
        self.norm = nn.LayerNorm(width)
        self.project, self.merge = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.dropout = nn.Dropout(dropout)

    def forward(self, x: Tensor) -> Tensor:
        size = self.merge.in_features // self.n_heads
        heads = self.project(self.norm(x)).unflatten(-1, (3 * self.n_heads, size)).transpose(1, 2)
        query, key, value = heads.split(self.n_heads, 1)
        weights = (query @ key.transpose(-1, -2) * size**-0.5).softmax(-1)
        return x + self.dropout(self.merge((weights @ value).transpose(1, 2).flatten(2)))


class ClipEncoder(nn.Module):
    """Frame features (batch, n, size) to one vector for the clip."""

    def __init__(
        self,
        width: int,
        dilations: Sequence[int],
        n_attention: int,
        groups: int,
        pooling: Pooling,
        dropout: float,
    ) -> None:
        super().__init__()
        self.dilations = dilations
        self.embed = NormedLinear(HandFeatures.size + _N_CONTEXT, width)
        self.blocks = nn.ModuleList(TemporalBlock(width, d, dropout) for d in dilations)
        self.attention = nn.Sequential(*(Attention(width, dropout) for _ in range(n_attention)))
        self.groups, self.channels = (groups, 9) if pooling == "spd" else (1, width)
        self.pool = POOLINGS[pooling](self.channels)
        self.group = NormedLinear(width, self.groups * self.channels)
        self.size = self.groups * self.pool.size

    def forward(self, features: Tensor) -> Tensor:
        batch, n_frames, _ = features.shape
        x = self.embed(features.flatten(0, 1)).relu()
        for block, dilation in zip(self.blocks, self.dilations, strict=True):
            margins = (0, 0, dilation, dilation)
            x = block(x, functional.pad(x.view(batch, n_frames, -1), margins))
        x = self.attention(x.view(batch, n_frames, -1))
        x = self.group(x.flatten(0, 1)).view(batch, n_frames, self.groups, self.channels)
        return self.pool(x.transpose(1, 2)).flatten(1)


class TrimmedNetwork(ClipNetwork):
    """`members` small encoders, each taught alone, vote with their logits.

    Given the `mirror_columns` that each score has in a mirror, they vote on the mirror image too.
    Its graph adds each score to the column of `merged_columns`, if there are any.
    """

    def __init__(
        self,
        n_labels: int,
        n_frames: int,
        has_none: bool,
        width: int = 128,
        dilations: Sequence[int] = (1, 2, 4, 8),
        attention: int = 2,
        groups: int = 12,
        pooling: Pooling = "spd",
        members: int = 1,
        dropout: float = 0.1,
        head_dropout: float = 0.3,
        mirror_columns: Sequence[int] = (),
        merged_columns: Sequence[int] = (),
    ) -> None:
        super().__init__(n_frames, has_none)
        self.mirror_columns, self.merged_columns = list(mirror_columns), list(merged_columns)
        self.features = HandFeatures()
        encoders = [
            ClipEncoder(width, dilations, attention, groups, pooling, dropout)
            for _ in range(members)
        ]
        self.encoders = nn.ModuleList(encoders)
        self.heads = nn.ModuleList(
            nn.Sequential(nn.Dropout(head_dropout), nn.Linear(encoder.size, n_labels + has_none))
            for encoder in encoders
        )

    def prepare(self, joints: Tensor, seconds: Tensor) -> Tensor:
        """Each frame's features, with where and when it lies in the clip."""
        size = knuckle_distances(joints).mean((1, 2), keepdim=True)[..., None] + 1e-12
        points = torch.stack([joints[:, 1:, j] for j in (WRIST, KNUCKLES[1], TIPS[1])], 2)
        place = torch.tanh((points - points.mean(1, keepdim=True)) / size / 2).flatten(2) * 2
        like = torch.zeros_like(place[..., :1])
        phase = torch.linspace(-1, 1, self.n_frames - 1, device=joints.device)[:, None]
        features = self.features(joints)
        return torch.cat([features, place, like + phase, like + seconds.log()[:, None, None]], -1)

    def votes(self, prepared: Tensor) -> Tensor:
        pairs = zip(self.encoders, self.heads, strict=True)
        return torch.stack([head(encoder(prepared)) for encoder, head in pairs])

    def forward(self, joints: Tensor, seconds: Tensor) -> Tensor:
        if not self.mirror_columns:
            return super().forward(joints, seconds)
        both = torch.cat([joints, torch.cat([-joints[..., :1], joints[..., 1:]], -1)])
        scores = super().forward(both, seconds.repeat(2)).reshape(2, -1, len(self.mirror_columns))
        return (scores[0] + scores[1][:, self.mirror_columns]) / 2

    def graphs(self) -> dict[str, GraphSpec]:
        spec = super().graphs()["clip"]
        return {"clip": replace(spec, module=_Merged(self)) if self.merged_columns else spec}


class _Merged(nn.Module):
    merging: Tensor

    def __init__(self, network: TrimmedNetwork) -> None:
        super().__init__()
        self.network = network
        columns = torch.tensor(network.merged_columns)
        self.register_buffer("merging", functional.one_hot(columns).float())

    def forward(self, joints: Tensor, seconds: Tensor) -> Tensor:
        return self.network(joints, seconds) @ self.merging
