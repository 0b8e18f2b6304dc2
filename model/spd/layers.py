"""The SPD layers, under the papers' names."""

import math

import torch
from torch import Tensor, nn

from handcue.errors import InputError
from handcue.model.spd.functional import (
    bilinear_map,
    gaussian_map,
    matrix_log,
    orthonormalise,
    rectify,
)


class GaussAgg(nn.Module):
    """`gaussian_map` as a layer: samples (..., n, d) -> (..., d + 1, d + 1)."""

    def __init__(self, ridge: float = 0.0, unbiased: bool = False) -> None:
        super().__init__()
        self.ridge, self.unbiased = ridge, unbiased

    def forward(self, samples: Tensor) -> Tensor:
        return gaussian_map(samples, self.ridge, self.unbiased)


class _Floored(nn.Module):
    def __init__(self, floor: float = 1e-4) -> None:
        super().__init__()
        if not 0 < floor < math.inf:
            raise InputError("bad_option", f"The eigenvalue floor must be above 0, not {floor}.")
        self.floor = floor

    def extra_repr(self) -> str:
        return f"floor={self.floor}"


class ReEig(_Floored):
    """U max(Λ, floor) Uᵀ of symmetric matrices (..., n, n)."""

    def forward(self, matrices: Tensor) -> Tensor:
        return rectify(matrices, self.floor)


class LogEig(_Floored):
    """U log(max(Λ, floor)) Uᵀ of (..., n, n): ReEig and the logarithm in one decomposition."""

    def forward(self, matrices: Tensor) -> Tensor:
        return matrix_log(matrices, self.floor)


class VecMat(nn.Module):
    """The upper triangle, row by row: (..., size, size) -> (..., size·(size + 1)/2).

    Entries off the diagonal are multiplied by √2, so the vector has the matrix's norm.
    """

    positions: Tensor
    is_diagonal: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        rows, columns = torch.triu_indices(size, size)
        self.size = size
        self.out_features = len(rows)
        self.register_buffer("positions", rows * size + columns, persistent=False)
        self.register_buffer("is_diagonal", rows == columns, persistent=False)

    def forward(self, matrices: Tensor) -> Tensor:
        check_shape("VecMat", matrices, (self.size, self.size))
        scales = torch.full_like(self.positions, math.sqrt(2), dtype=matrices.dtype)
        entries = matrices.flatten(-2).index_select(-1, self.positions)
        return entries * scales.masked_fill(self.is_diagonal, 1.0)


class BiMap(nn.Module):
    """W X Wᵀ: (..., in_size, in_size) -> (..., out_size, out_size).

    With `n_inputs`, it is Σ W_i X_i W_iᵀ of (..., n_inputs, in_size, in_size).

    Each W has orthonormal rows, or orthonormal columns when out_size > in_size. It is computed
    from an unconstrained parameter, so any optimiser keeps it on the Stiefel manifold. If the layer
    `is_riemannian`, the parameter is W itself, for an optimiser that keeps it there.
    """

    def __init__(
        self,
        n_inputs: int | None = None,
        in_size: int = 0,
        out_size: int = 0,
        *,
        is_riemannian: bool = False,
    ) -> None:
        super().__init__()
        if min(1 if n_inputs is None else n_inputs, in_size, out_size) < 1:
            raise InputError("bad_option", "Give BiMap its sizes, as in_size=10, out_size=5.")
        self.in_shape = (n_inputs, in_size, in_size) if n_inputs else (in_size, in_size)
        self.is_riemannian = is_riemannian
        self.free_weight = nn.Parameter(torch.empty(n_inputs or 1, out_size, in_size))
        for weight in self.free_weight.detach():
            nn.init.orthogonal_(weight)

    @property
    def weight(self) -> Tensor:
        """The Stiefel weights, (n_inputs, out_size, in_size)."""
        return self.free_weight if self.is_riemannian else orthonormalise(self.free_weight)

    def forward(self, matrices: Tensor) -> Tensor:
        check_shape("BiMap", matrices, self.in_shape)
        is_single = len(self.in_shape) == 2
        return bilinear_map(matrices.unsqueeze(-3) if is_single else matrices, self.weight)


def check_shape(name: str, tensor: Tensor, last_axes: tuple[int, ...]) -> None:
    if not torch.onnx.is_in_onnx_export() and tuple(tensor.shape[-len(last_axes) :]) != last_axes:
        wanted = ", ".join(map(str, last_axes))
        raise InputError("bad_option", f"{name} takes (..., {wanted}), not {tuple(tensor.shape)}.")
