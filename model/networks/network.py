"""What every trainable network offers: the graphs that a bundle is made of."""

from dataclasses import dataclass

import torch
from torch import nn

from handcue.arrays import Array


@dataclass(frozen=True)
class GraphSpec:
    """A module with named inputs and outputs. It runs as its exported graph will."""

    module: nn.Module
    inputs: dict[str, tuple[int | str, ...]]  # a string names a dynamic axis
    outputs: list[str]
    floor_binds: bool = False  # whether an eigenvalue can fall below a LogEig's floor

    @property
    def input_shapes(self) -> dict[str, tuple[int | str, ...]]:
        return self.inputs

    @torch.no_grad()
    def run(self, feeds: dict[str, Array]) -> list[Array]:
        device = next(self.module.parameters()).device
        outputs = self.module(*(torch.from_numpy(feeds[name]).to(device) for name in self.inputs))
        return [out.cpu().numpy() for out in (outputs if isinstance(outputs, tuple) else [outputs])]


class Network(nn.Module):
    def graphs(self) -> dict[str, GraphSpec]:
        """By name: `stream` and `tdn` for a network that takes streams, `clip` for clips."""
        raise NotImplementedError


def tdn_graph(tdn: nn.Module, encoding_size: int) -> GraphSpec:
    head = ("batch", encoding_size)
    return GraphSpec(
        tdn, {"head1": head, "head2": head, "gap": ("batch",)}, ["dissimilarity", "lag"]
    )
