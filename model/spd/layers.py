"""The SPD layers, under the papers' names."""

import math

import torch
from torch import Tensor, nn

from handcue.errors import InputError
from handcue.model.spd.functional import bilinear_map, matrix_log, orthonormalise, rectify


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
        scales = torch.full_like(self.positions, math.sqrt(2), dtype=matrices.dtype)
        entries = matrices.flatten(-2).index_select(-1, self.positions)
        return entries * scales.masked_fill(self.is_diagonal, 1.0)


class BiMap(nn.Module):
    """Σ W_i X_i W_iᵀ: (..., n_inputs, in_size, in_size) -> (..., out_size, out_size).

    Each W_i has orthonormal rows, or orthonormal columns when out_size > in_size. It is computed
    from an unconstrained parameter, so any optimiser keeps it on the Stiefel manifold.
    """

    def __init__(self, n_inputs: int, in_size: int, out_size: int) -> None:
        super().__init__()
        self.free_weight = nn.Parameter(torch.empty(n_inputs, out_size, in_size))
        for weight in self.free_weight.detach():
            nn.init.orthogonal_(weight)

    @property
    def weight(self) -> Tensor:
        """The Stiefel weights, (n_inputs, out_size, in_size)."""
        return orthonormalise(self.free_weight)

    def forward(self, matrices: Tensor) -> Tensor:
        return bilinear_map(matrices, self.weight)
