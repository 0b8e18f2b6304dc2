"""Run an ONNX file, with its eigen nodes computed by the chosen route.

A Python operator inside ONNX Runtime costs more in copying than the kernel does in arithmetic.
So the graph is cut at each eigen node, and the pieces run as sessions of their own.
"""

from collections.abc import Iterable, Iterator
from os import PathLike

import onnx
from google.protobuf.message import DecodeError  # type: ignore[import-untyped]
from onnxruntime.capi import onnxruntime_pybind11_state as ort_errors

from handcue.arrays import Array
from handcue.errors import BundleError
from handcue.runtime.eigen import (
    DOMAIN,
    OPERATOR,
    EigenRoute,
    load_kernel_log,
    load_torch_log,
    resolve_route,
)
from handcue.runtime.stages import EigenStage, SessionStage, Stage, Tensors

_LOAD_ERRORS = (
    OSError,
    DecodeError,
    onnx.checker.ValidationError,
    onnx.shape_inference.InferenceError,
    ort_errors.Fail,
    ort_errors.InvalidArgument,
    ort_errors.InvalidGraph,
    ort_errors.NotImplemented,
)


class Graph:
    """A loaded ONNX file. `run` may be called from several threads at once.

    `input_shapes` gives each input's dimensions, a name standing for a dynamic one. `eigen` is
    the route in use, with "auto" resolved. Raises `BundleError` if the file cannot be loaded.
    """

    def __init__(self, path: str | PathLike[str], eigen: EigenRoute = "auto") -> None:
        self.eigen = resolve_route(eigen)
        try:
            model = onnx.load(path, format="protobuf", load_external_data=False)
            onnx.checker.check_model(model)
            self.stages = _plan(model, self.eigen)
        except _LOAD_ERRORS as error:
            raise BundleError("bad_bundle", f"Cannot load {path} as ONNX: {error}") from error
        self.input_shapes: dict[str, tuple[int | str, ...]] = {
            value.name: tuple(
                dim.dim_param or dim.dim_value for dim in value.type.tensor_type.shape.dim
            )
            for value in model.graph.input
        }
        self.output_names = [value.name for value in model.graph.output]
        # Weights that no session holds: those that an eigen node reads directly.
        eigen_inputs = set(_reads(filter(_is_eigen, model.graph.node)))
        self._constants = {
            weight.name: onnx.numpy_helper.to_array(weight).copy()
            for weight in model.graph.initializer
            if weight.name in eigen_inputs
        }

    def run(self, feeds: dict[str, Array]) -> list[Array]:
        """The outputs, in the file's order."""
        tensors = self.tensors(feeds)
        return [tensors[name] for name in self.output_names]

    def tensors(self, feeds: Tensors) -> Tensors:
        """The inputs, the outputs, and all that passes between the stages."""
        tensors = self._constants | feeds
        for stage in self.stages:
            stage(tensors)
        return tensors


def _plan(model: onnx.ModelProto, route: EigenRoute) -> list[Stage]:
    if route == "onnx" or not any(map(_is_eigen, model.graph.node)):
        return [SessionStage(model)]
    matrix_log = load_kernel_log() if route == "kernel" else load_torch_log()
    # Tensors that cross a cut become inputs, which must state their types.
    model = onnx.shape_inference.infer_shapes(model)
    extractor, weights = onnx.utils.Extractor(model), {one.name for one in model.graph.initializer}
    groups = _grouped(model.graph)
    stages: list[Stage] = []
    for index, nodes in enumerate(groups):
        if _is_eigen(nodes[0]):
            stages.append(EigenStage(nodes[0], matrix_log))
        else:
            needed_later = {value.name for value in model.graph.output}
            needed_later.update(*map(_reads, groups[index + 1 :]))
            made = {name for node in nodes for name in node.output}
            inputs = set(_reads(nodes)) - made - weights
            part = extractor.extract_model(sorted(inputs), sorted(made & needed_later))
            stages.append(SessionStage(part))
    return stages


def _grouped(graph: onnx.GraphProto) -> list[list[onnx.NodeProto]]:
    """The nodes in running order: each eigen node alone, and between them all the others.

    A node runs as early as it can. What waits behind an eigen node is then only what depends on
    it, and few tensors cross the cut.
    """
    stages: list[list[onnx.NodeProto]] = [[]]
    ready_at: dict[str, int] = {}
    for node in graph.node:
        if _is_eigen(node):
            stages += [[node], []]
            stage = len(stages) - 1
        else:
            stage = max((ready_at.get(name, 0) for name in _reads([node])), default=0)
            stages[stage].append(node)
        ready_at.update(dict.fromkeys(node.output, stage))
    return [nodes for nodes in stages if nodes]


def _reads(nodes: Iterable[onnx.NodeProto]) -> Iterator[str]:
    """The names that the nodes read, from inside the bodies of loops and branches too."""
    for node in nodes:
        yield from filter(None, node.input)
        for attribute in node.attribute:
            yield from _reads(attribute.g.node)


def _is_eigen(node: onnx.NodeProto) -> bool:
    return node.domain == DOMAIN and node.op_type == OPERATOR
