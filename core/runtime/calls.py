"""Runs a graph at every step of a stream, where what surrounds a call costs as much as it does."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from handcue.arrays import Array
from handcue.runtime.bundle import Runnable
from handcue.runtime.graph import Graph

# Calls this small are worth a session of their own: one step of a person's hands.
MOST_PINNED_ROWS = 2


class Call(Protocol):
    """Fill the `inputs`, which are in the graph's order, and `run` it for the outputs."""

    @property
    def inputs(self) -> list[Array]: ...

    def run(self) -> list[Array]: ...


class Calls:
    """One thread's calls of a graph. A call's outputs are valid until the next is run."""

    def __init__(self, graph: Runnable) -> None:
        self._graph = graph
        self._pinned: dict[tuple[int, int], Call] = {}

    def sized(self, n_rows: int, second: int, is_usual: bool = True) -> Call:
        """`second` sizes any dynamic axis but the first. Only one that `is_usual` is pinned."""
        if call := self._pinned.get((n_rows, second)):
            return call
        feeds = {
            name: np.empty(
                (n_rows, *(second if isinstance(size, str) else size for size in shape[1:])),
                np.float32,
            )
            for name, shape in self._graph.input_shapes.items()
        }
        if is_usual and n_rows <= MOST_PINNED_ROWS and isinstance(self._graph, Graph):
            return self._pinned.setdefault((n_rows, second), _PinnedCall(self._graph, feeds))
        return _PlainCall(self._graph, feeds)


class _PlainCall:
    def __init__(self, graph: Runnable, feeds: dict[str, Array]) -> None:
        self.inputs, self._graph, self._feeds = [*feeds.values()], graph, feeds

    def run(self) -> list[Array]:
        return self._graph.run(self._feeds)


class _PinnedCall:
    """With fixed shapes, on arrays that are bound once."""

    def __init__(self, graph: Graph, feeds: dict[str, Array]) -> None:
        self.inputs = [*feeds.values()]
        for feed in self.inputs:
            feed.fill(1)
        # Kept here, since ONNX Runtime holds only their addresses.
        self._tensors = graph.tensors(feeds)
        self._outputs = [self._tensors[name] for name in graph.output_names]
        self._stages: list[Callable[[], object]] = [
            stage.bound_to(self._tensors) for stage in graph.stages
        ]

    def run(self) -> list[Array]:
        for stage in self._stages:
            stage()
        return self._outputs
