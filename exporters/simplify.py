"""Remove the shape arithmetic that tracing leaves behind.

At one stream a step, a node costs about a microsecond whatever it does.
"""

import math
from typing import Any

import onnx
import onnxscript.optimizer
from onnxscript import ir

from handcue.exporters.log_function import RECTIFIER
from handcue.runtime.eigen import DOMAIN, OPERATOR


def simplified(traced: onnx.ModelProto) -> onnx.ModelProto:
    """The same computation in fewer nodes, and without the notes that name source files."""
    model = ir.from_proto(traced)
    _fuse_rectifiers(model.graph)
    floors = {node: node.attributes.pop("floor") for node in model.graph if node.domain == DOMAIN}
    operators = {node: node.op_type for node in floors}
    # Shape inference stops at an operator it does not know. This stand-in keeps its input's shape,
    # and is never folded or merged.
    for node in floors:
        node.domain, node.op_type = "", "RandomNormalLike"
        if not node.outputs[0].is_graph_output():
            node.outputs[0].shape = None

    # By default a `ConstantOfShape` is kept, which hides the sizes of all that follows a `Pad`.
    onnxscript.optimizer.fold_constants(model, should_fold=lambda node: node not in floors)
    onnxscript.optimizer.optimize(model)
    # Each constant shape reveals sizes further on.
    while sum(_fix_flatten(node) or _fix_size(node) for node in model.graph):
        onnxscript.optimizer.optimize(model)

    for node, floor in floors.items():
        node.domain, node.op_type = DOMAIN, operators[node]
        node.attributes["floor"] = floor
        model.opset_imports[DOMAIN] = 1
    ir.passes.common.ClearMetadataAndDocStringPass()(model)
    return ir.to_proto(model)


def _fuse_rectifiers(graph: ir.Graph) -> None:
    """A logarithm has a floor of its own, and so can do a ReEig before it at no cost."""
    for node in graph:
        while node.op_type == OPERATOR and (rectifier := _made_by(node.inputs[0], RECTIFIER)):
            floor = max(one.attributes["floor"].as_float() for one in (node, rectifier))
            node.attributes["floor"] = ir.AttrFloat32("floor", floor)
            node.replace_input_with(0, rectifier.inputs[0])


def _fix_flatten(node: ir.Node) -> bool:
    """Give a constant shape to Reshape(x, Concat(Shape(x)[:k], -1, Shape(x)[j:]))."""
    if node.op_type != "Reshape" or node.attributes.get_int("allowzero"):
        return False
    tensor, concat = node.inputs[0], _made_by(node.inputs[1], "Concat")
    if tensor is None or tensor.shape is None or concat is None:
        return False
    leading, middle, *rest = concat.inputs
    kept = _axes_measured(leading, tensor)
    trailing = [_axes_measured(part, tensor) for part in rest]
    if not kept or kept.start != 0 or _constant(middle) != [-1] or not all(trailing):
        return False
    sizes = [size if isinstance(size, int) else -1 for size in tensor.shape]
    tail = [sizes[axis] for axes in trailing for axis in axes]
    if -1 in tail:
        return False
    merged = -1 if -1 in sizes[len(kept) :] else math.prod(sizes[len(kept) :]) // math.prod(tail)
    # 0 copies a size from the input.
    node.replace_input_with(1, _insert_constant(node, [0] * len(kept) + [merged, *tail]))
    return True


def _fix_size(node: ir.Node) -> bool:
    """Replace Shape(x)[k] by a constant, if that axis is fixed."""
    shape = _made_by(node.inputs[0], "Shape") if node.op_type == "Gather" else None
    if shape is None or not node.outputs[0].uses() or node.outputs[0].is_graph_output():
        return False
    axis, tensor = _constant(node.inputs[1]), shape.inputs[0]
    if not isinstance(axis, int) or tensor is None or tensor.shape is None:
        return False
    size = tensor.shape[_axes_of(shape, tensor.shape)[axis]]
    if not isinstance(size, int):
        return False
    node.outputs[0].replace_all_uses_with(_insert_constant(node, size))
    return True


def _axes_of(shape: ir.Node, sizes: ir.Shape) -> range:
    """The axes that a `Shape` node reports."""
    return range(len(sizes))[shape.attributes.get_int("start") : shape.attributes.get_int("end")]


def _insert_constant(before: ir.Node, value: int | list[int]) -> ir.Value:
    node = ir.node("Constant", [], {"value_int" if isinstance(value, int) else "value_ints": value})
    before.prepend(node)
    return node.outputs[0]


def _axes_measured(value: ir.Value | None, tensor: ir.Value) -> range:
    """The axes a…b if `value` is Shape(tensor)[a:b], or else none."""
    cut = _made_by(value, "Slice")
    shape = None if cut is None else _made_by(cut.inputs[0], "Shape")
    if cut is None or shape is None or shape.inputs[0] is not tensor or len(cut.inputs) > 4:
        return range(0)
    starts, ends = _constant(cut.inputs[1]), _constant(cut.inputs[2])
    if not starts or not ends or tensor.shape is None:
        return range(0)
    return _axes_of(shape, tensor.shape)[starts[0] : ends[0]]


def _made_by(value: ir.Value | None, op_type: str) -> ir.Node | None:
    node = value.producer() if value else None
    return node if node and node.op_type == op_type else None


def _constant(value: ir.Value | None) -> Any:
    """A number or a list, or None if the value is computed."""
    tensor = ir.convenience.get_const_tensor(value) if value else None
    return None if tensor is None else tensor.numpy().tolist()
