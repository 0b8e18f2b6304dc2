"""The eigen operation, U log(max(Λ, floor)) Uᵀ, and the routes that compute it.

Every route takes float32 symmetric matrices (count, n, n), a floor, and room for the results. A
matrix that is not finite gives NaN, and leaves the others in its batch as they would be alone.
"""

from collections.abc import Callable
from importlib.util import find_spec
from typing import Literal, get_args

import numpy as np

from handcue.arrays import Array
from handcue.compiling import HAS_NUMBA, is_interpreted
from handcue.errors import InputError

EigenRoute = Literal["auto", "kernel", "onnx", "torch"]
MatrixLog = Callable[[Array, float, Array], None]

# How the operation is named in an ONNX file.
DOMAIN = "handcue"
OPERATOR = "LogEig"


def resolve_route(route: EigenRoute) -> EigenRoute:
    """The route that `route` means on this installation; never "auto"."""
    if route not in get_args(EigenRoute):
        choices = ", ".join(get_args(EigenRoute))
        raise InputError("bad_option", f"Unknown eigen route {route!r}. Choose from: {choices}.")
    if route in ("auto", "kernel") and HAS_NUMBA:
        return "kernel"
    if route in ("auto", "torch") and find_spec("torch"):
        return "torch"
    if route in ("auto", "onnx"):
        return "onnx"
    package = "numba" if route == "kernel" else "torch"
    raise InputError(
        "bad_option",
        f"The eigen route {route!r} needs {package}. Install it, or choose the route 'onnx'.",
    )


def load_kernel_log() -> MatrixLog:
    """The Numba kernel, with LAPACK for large matrices and for any that the kernel declines."""
    from handcue.runtime.jacobi import MAX_SIZE, log_matrices

    def kernel_log(matrices: Array, floor: float, logs: Array) -> None:
        if matrices.shape[-1] > MAX_SIZE or is_interpreted():
            logs[:] = lapack_log(matrices, floor)
        elif log_matrices(matrices, floor, logs):
            unsolved = ~np.isfinite(logs[:, 0, 0])
            logs[unsolved] = lapack_log(matrices[unsolved], floor)

    return kernel_log


def load_torch_log() -> MatrixLog:
    """`torch.linalg.eigh`, for installations without Numba."""
    import torch

    def eigh(matrices: Array) -> tuple[Array, Array]:
        values, vectors = torch.linalg.eigh(torch.from_numpy(matrices))
        return values.numpy(), vectors.numpy()

    return lambda matrices, floor, logs: np.copyto(logs, _log_by_eigh(eigh, matrices, floor))


def lapack_log(matrices: Array, floor: float) -> Array:
    """The operation by NumPy's LAPACK."""
    return _log_by_eigh(np.linalg.eigh, matrices, floor)


def _log_by_eigh(
    eigh: Callable[[Array], tuple[Array, Array]], matrices: Array, floor: float
) -> Array:
    # LAPACK would refuse the whole batch over one NaN. In float32 it would lose the eigenvalues
    # near the floor, and the routes would disagree.
    finite = np.isfinite(matrices).all(axis=(-2, -1), keepdims=True)
    values, vectors = eigh(np.where(finite, matrices, 0).astype(np.float64))
    logs = (vectors * np.log(np.maximum(values, floor))[..., None, :]) @ vectors.mT
    return np.where(finite, logs, np.nan).astype(np.float32)
