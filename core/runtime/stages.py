"""The pieces of a graph that is cut at its eigen nodes. Each reads and writes named tensors."""

from collections.abc import Callable
from functools import lru_cache, partial

import numpy as np
import onnx
import onnxruntime

from handcue.arrays import Array
from handcue.runtime.eigen import MatrixLog

Tensors = dict[str, Array]
Shapes = tuple[tuple[int, ...], ...]

# Each holds a copy of the weights.
_FIXED_SESSIONS_KEPT = 4

# For an application that imported it before handcue, and for Windows' own tracing.
onnxruntime.disable_telemetry_events()


class SessionStage:
    def __init__(self, model: onnx.ModelProto) -> None:
        self._model = model.SerializeToString()
        self._session = _session(self._model, has_fixed_shapes=False)
        self._inputs = [value.name for value in model.graph.input]
        self._outputs = [value.name for value in model.graph.output]
        self._fixed_session = lru_cache(_FIXED_SESSIONS_KEPT)(partial(_fixed_session, self._model))

    def __call__(self, tensors: Tensors) -> None:
        results = self._session.run(self._outputs, {name: tensors[name] for name in self._inputs})
        tensors.update(zip(self._outputs, results, strict=True))

    def bound_to(self, tensors: Tensors) -> Callable[[], object]:
        """A call that works in place, on these very arrays."""
        session = self._fixed_session(tuple(tensors[name].shape for name in self._inputs))
        binding = session.io_binding()
        for bind, names in (
            (binding.bind_input, self._inputs),
            (binding.bind_output, self._outputs),
        ):
            for name in names:
                array = tensors[name]
                bind(name, "cpu", 0, array.dtype.type, array.shape, array.ctypes.data)
        return partial(session.run_with_iobinding, binding)


class EigenStage:
    def __init__(self, node: onnx.NodeProto, matrix_log: MatrixLog) -> None:
        self._input, self._output = node.input[0], node.output[0]
        self._floor = onnx.helper.get_node_attr_value(node, "floor")
        self._matrix_log = matrix_log

    def __call__(self, tensors: Tensors) -> None:
        tensors[self._input] = np.ascontiguousarray(tensors[self._input], np.float32)
        tensors[self._output] = np.empty_like(tensors[self._input])
        self.bound_to(tensors)()

    def bound_to(self, tensors: Tensors) -> Callable[[], object]:
        """A call that works in place, on these very arrays."""
        matrices, logs = (
            tensors[name].reshape(-1, *tensors[name].shape[-2:])
            for name in (self._input, self._output)
        )
        return partial(self._matrix_log, matrices, self._floor, logs)


Stage = SessionStage | EigenStage


def _fixed_session(serialised: bytes, shapes: Shapes) -> onnxruntime.InferenceSession:
    """Knowing every size, ONNX Runtime folds the shape arithmetic away and fuses more."""
    model = onnx.load_from_string(serialised)
    for value, shape in zip(model.graph.input, shapes, strict=True):
        for axis, size in zip(value.type.tensor_type.shape.dim, shape, strict=True):
            axis.dim_value = size
    return _session(model.SerializeToString(), has_fixed_shapes=True)


def _session(serialised: bytes, has_fixed_shapes: bool) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.inter_op_num_threads = 1
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    # Memory patterns are cached for each input shape, and batches come in every size.
    options.enable_mem_pattern = has_fixed_shapes
    options.enable_cpu_mem_arena = not has_fixed_shapes
    return onnxruntime.InferenceSession(serialised, options, providers=["CPUExecutionProvider"])
