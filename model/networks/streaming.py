"""The default Deep SPDNet, which reads a stream step by step, and its TDN."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from handcue.hands.joints import N_JOINTS
from handcue.model.networks.blocks import POOLINGS, NormedLinear, Pooling, TemporalBlock, windows
from handcue.model.networks.features import HandFeatures
from handcue.model.networks.network import GraphSpec, Network, tdn_graph

RATE_HZ = 20
HOP = 2
CLIP_FRAMES = 10
GROUPS, GROUP_CHANNELS = 5, 9
CONTEXT = 16
# In steps. Training sees no longer gap between the heads, nor an older boundary.
MAX_GAP, MAX_LAG = 40, 20
# Each group's clip, among rows that go by frame and then by group.
_CLIP_ROWS = torch.arange(CLIP_FRAMES * GROUPS).view(CLIP_FRAMES, GROUPS).T.flatten()


class Reading(NamedTuple):
    logits: Tensor
    # For the TDN. They describe the last 0.8 s alone, and end in `CONTEXT` numbers from the memory.
    embeddings: Tensor
    # For taught heads: before the Gaussians, after them, and after the memory.
    layers: Tensor
    next_states: list[Tensor]


class StreamingSPDNet(nn.Module):
    """Causal convolutions, five Gaussians over each 10-frame clip, LogEig, and a GRU."""

    def __init__(
        self,
        n_labels: int,
        width: int,
        memory: int,
        dilations: Sequence[int],
        embedding: int,
        dropout: float,
        pooling: Pooling,
    ) -> None:
        super().__init__()
        self.dilations = dilations
        self.features = HandFeatures()
        self.embed = NormedLinear(HandFeatures.size, width)
        self.blocks = nn.ModuleList(TemporalBlock(width, d, dropout) for d in dilations)
        self.group = NormedLinear(width, GROUPS * GROUP_CHANNELS)
        self.pool = POOLINGS[pooling](GROUP_CHANNELS)
        self.join = NormedLinear(GROUPS * self.pool.size + HOP * width, memory)
        self.gru = nn.GRU(memory, memory, batch_first=True)
        self.dropout = nn.Dropout(dropout)
        self.classify = nn.Linear(memory, n_labels + 1)
        self.describe, self.situate = nn.Linear(memory, embedding), nn.Linear(memory, CONTEXT)
        self.state_shapes = {
            **{f"taps{index}": (2 * d, width) for index, d in enumerate(dilations)},
            "clip": ((CLIP_FRAMES - HOP) * GROUPS, GROUP_CHANNELS),
            "memory": (memory,),
        }

    def zero_states(self, batch: int) -> list[Tensor]:
        like = self.classify.weight
        return [like.new_zeros(batch, *shape) for shape in self.state_shapes.values()]

    def read(self, joints: Tensor, *states: Tensor) -> Reading:
        """Of steps (batch, n, HOP + 1, 21, 3)."""
        *taps, clip, memory = states
        batch, width, size = joints.shape[0], self.group.linear.in_features, self.gru.hidden_size
        # In rows of frames and then of steps, a layer is a single operator once it is exported.
        x = self.embed(self.features(joints).view(-1, HandFeatures.size)).relu()
        next_states = []
        for block, dilation, past in zip(self.blocks, self.dilations, taps, strict=True):
            padded = torch.cat([past, x.view(batch, -1, width)], 1)
            next_states.append(padded[:, -2 * dilation :])
            x = block(x, padded)

        recent = torch.cat([clip, self.group(x).view(batch, -1, GROUP_CHANNELS)], 1)
        clips = windows(recent, _CLIP_ROWS.to(x.device), HOP * GROUPS)
        clips = clips.view(-1, CLIP_FRAMES, GROUP_CHANNELS)
        pooled, newest = self.pool(clips).view(-1, GROUPS * self.pool.size), x.view(-1, HOP * width)
        joined = self.join(self.dropout(torch.cat([pooled, newest], -1))).relu()
        remembered, memory = self.gru(joined.view(batch, -1, size), memory[None])
        remembered = remembered.reshape(-1, size)
        known = self.dropout(remembered + joined)
        embeddings = torch.cat([self.describe(joined), self.situate(known)], -1).tanh()
        next_states += [recent[:, (HOP - CLIP_FRAMES) * GROUPS :], memory[0]]
        layers = torch.cat([newest[:, -width:], joined, remembered], -1)
        logits, embeddings, layers = (
            one.view(batch, -1, one.shape[1]) for one in (self.classify(known), embeddings, layers)
        )
        return Reading(logits, embeddings, layers, next_states)

    def forward(self, joints: Tensor, *states: Tensor) -> tuple[Tensor, ...]:
        logits, embeddings, layers, next_states = self.read(joints, *states)
        scores = logits.softmax(-1)
        return scores, torch.cat([embeddings, scores], -1), layers, *next_states


class TDN(nn.Module):
    """Does a boundary lie between two heads, `gap` steps apart, and how many steps before head 2?

    A head is an embedding of `size`, then scores. Of those it reads only how sure and how alike
    they are, so it serves any set of labels. The gap is what lets it cut between two gestures of
    one label, where the heads look alike.
    """

    def __init__(self, size: int, width: int = 64) -> None:
        super().__init__()
        self.size = size
        self.layers = nn.Sequential(
            nn.Linear(3 * size + 6, width),
            nn.ReLU(),
            nn.Linear(width, width),
            nn.ReLU(),
            nn.Linear(width, 2),
        )

    def logits(self, head1: Tensor, head2: Tensor, gap: Tensor) -> tuple[Tensor, Tensor]:
        size = self.size
        (then, none1, labels1), (now, none2, labels2) = (
            (head[..., :size], head[..., size : size + 1], head[..., size + 1 :])
            for head in (head1, head2)
        )
        shared = labels1.minimum(labels2).sum(-1, keepdim=True)
        tops = [labels.amax(-1, keepdim=True) for labels in (labels1, labels2)]
        # Five numbers must hold their own among two hundred.
        scores = 4 * torch.cat([none1, none2, shared, *tops], -1) - 2
        distance = gap.clamp(max=MAX_GAP).log()[..., None]
        out = self.layers(torch.cat([(then - now).abs(), then * now, now, scores, distance], -1))
        return out[..., 0], out[..., 1] * (MAX_LAG / 4)

    def forward(self, head1: Tensor, head2: Tensor, gap: Tensor) -> tuple[Tensor, Tensor]:
        logit, lag = self.logits(head1, head2, gap)
        return logit.sigmoid(), lag


class StreamingNetwork(Network):
    def __init__(
        self,
        n_labels: int,
        width: int = 96,
        memory: int = 128,
        dilations: Sequence[int] = (1, 2),
        embedding: int = 48,
        dropout: float = 0.1,
        pooling: Pooling = "spd",
    ) -> None:
        super().__init__()
        self.spdnet = StreamingSPDNet(
            n_labels, width, memory, dilations, embedding, dropout, pooling
        )
        self.tdn = TDN(embedding + CONTEXT)

    def graphs(self) -> dict[str, GraphSpec]:
        states = self.spdnet.state_shapes
        stream = GraphSpec(
            self.spdnet,
            inputs={
                "joints": ("batch", "steps", HOP + 1, N_JOINTS, 3),
                **{name: ("batch", *shape) for name, shape in states.items()},
            },
            outputs=["scores", "encodings", "features", *(f"next_{name}" for name in states)],
        )
        return {"stream": stream, "tdn": tdn_graph(self.tdn, "size", size=self.tdn.size + 2)}
