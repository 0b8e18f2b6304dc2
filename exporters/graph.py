"""Write a torch module as one self-contained ONNX file."""

import copy
import io
import warnings
from os import PathLike
from typing import Any

import onnx
import torch
from torch import Tensor, nn

from handcue.exporters.log_function import OPSET, RECTIFIER, log_function, rectifier_function
from handcue.exporters.simplify import simplified
from handcue.model.spd import BiMap, LogEig, ReEig, VecMat
from handcue.runtime.eigen import DOMAIN, OPERATOR

# Up to this size, a product with a selection matrix beats ONNX Runtime's entry-by-entry `Gather`.
_MAX_DENSE_VECMAT = 12


def export_graph(
    module: nn.Module,
    inputs: dict[str, Tensor],
    output_names: list[str],
    path: str | PathLike[str],
    dynamic: dict[str, dict[int, str]],
    *,
    floor_binds: bool = True,
) -> None:
    """Trace `module(*inputs.values())` in eval mode, with each `LogEig` as one eigen node.

    `dynamic` names the axes of inputs and outputs that may vary, as {"frames": {0: "batch"}}.
    Pass `floor_binds=False` if a ridge keeps every eigenvalue above the floor: the node's body
    of standard operators is then shorter and faster.
    """
    traced = io.BytesIO()
    with warnings.catch_warnings():
        # The tracing exporter takes under a second, and keeps a GRU over dynamic time as one node.
        warnings.simplefilter("ignore", DeprecationWarning)
        # A GRU's checks of its input sizes, and advice to pass its state in, as we do.
        warnings.filterwarnings("ignore", "Converting a tensor", module="torch.nn")
        warnings.filterwarnings("ignore", "Exporting a model to ONNX with a batch_size other")
        warnings.filterwarnings("ignore", "Constant folding - Only steps=1")
        torch.onnx.export(
            _exportable(copy.deepcopy(module)).eval(),
            tuple(inputs.values()),
            traced,  # type: ignore[arg-type]
            input_names=list(inputs),
            output_names=output_names,
            dynamic_axes=dynamic,
            opset_version=OPSET,
            dynamo=False,
        )
    model = simplified(onnx.load_from_string(traced.getvalue()))
    operators = {node.op_type for node in model.graph.node if node.domain == DOMAIN}
    if OPERATOR in operators:
        model.functions.append(log_function(floor_binds))
    if RECTIFIER in operators:
        model.functions.append(rectifier_function())
    onnx.checker.check_model(model)
    onnx.save(model, path, format="protobuf")


def _exportable(module: nn.Module) -> nn.Module:
    """Replace, in place, the layers whose training form has no ONNX operators, or slow ones."""
    if isinstance(module, LogEig | ReEig):
        return _Traced(OPERATOR if isinstance(module, LogEig) else RECTIFIER, module.floor)
    if isinstance(module, BiMap):
        module.free_weight = nn.Parameter(module.weight.detach(), requires_grad=False)
        module.is_riemannian = True
    if isinstance(module, VecMat) and module.size <= _MAX_DENSE_VECMAT:
        return _DenseVecMat(module)
    for name, child in module._modules.items():
        if child is not None:
            setattr(module, name, _exportable(child))
    return module


class _EigenNode(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, matrices: Tensor, operator: str, floor: float) -> Tensor:
        # Tracing needs only the shape: the node below replaces whatever happens here.
        return matrices.clone()

    @staticmethod
    def symbolic(graph: Any, matrices: Any, operator: str, floor: float) -> Any:
        return graph.op(f"{DOMAIN}::{operator}", matrices, floor_f=floor).setType(matrices.type())


class _Traced(nn.Module):
    def __init__(self, operator: str, floor: float) -> None:
        super().__init__()
        self.operator, self.floor = operator, floor

    def forward(self, matrices: Tensor) -> Tensor:
        return _EigenNode.apply(matrices, self.operator, self.floor)  # type: ignore[no-untyped-call]


class _DenseVecMat(VecMat):
    def __init__(self, layer: VecMat) -> None:
        super().__init__(layer.size)
        basis = torch.eye(layer.size**2).view(-1, layer.size, layer.size)
        self.selection = nn.Parameter(layer(basis), requires_grad=False)

    def forward(self, matrices: Tensor) -> Tensor:
        return matrices.flatten(-2) @ self.selection
