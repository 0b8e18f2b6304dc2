"""The eigen kernel: one-sided Jacobi on a Cholesky factor, one matrix to a SIMD lane.

With A + floor·I = G Gᵀ, rotating pairs of G's columns leaves the product as it is. Once the
columns are orthogonal they are A's eigenvectors, and their squared norms its eigenvalues plus
the floor. The shift lets rank-deficient matrices through. The factor is found in float64, and has
only the square root of A's condition number, so the float32 rotations keep small eigenvalues
accurate.

A lane stops rotating when it has converged, whatever its neighbours do, so a result is the same
bit for bit in any batch. Matrices that cannot be solved this way (not finite, an eigenvalue below
−floor, or too ill-conditioned) come out as NaN and are counted, for the caller to pass to LAPACK.
"""

import math
from typing import Any

import numpy as np

from handcue.arrays import Array
from handcue.compiling import compiled, jitable
from handcue.runtime.simd import (
    LANES,
    any_positive,
    if_above,
    lanes_of,
    scalars,
    sqrt,
    stack_lanes,
)

# Up to this size a block of matrices stays in the first-level cache.
MAX_SIZE = 16
_MAX_ENTRIES = MAX_SIZE * MAX_SIZE
# The size of every network's Gaussians. Code compiled for it alone is a fifth faster.
_USUAL_SIZE = 10
# Twice what the slowest matrices of that size need.
_MAX_SWEEPS = 24
# Relative to the trace. Below it, the squares of dot products would underflow in float32.
_MIN_PIVOT = 1e-13
# Squared cosines between columns. A pair under the first is orthogonal to rounding error; a sweep
# that meets no pair over the second is the last.
_ORTHOGONAL = 5e-7**2
_CONVERGED = 1e-5**2


@compiled
def log_matrices(matrices: Array, floor: float, logs: Array) -> int:
    """Write U log(max(Λ, floor)) Uᵀ to `logs`, and return how many matrices were not solved.

    Both arrays are float32 (count, n, n), with n ≤ MAX_SIZE.
    """
    if matrices.shape[1] == _USUAL_SIZE:
        return _log_blocks(matrices, int(np.intp(_USUAL_SIZE)), floor, logs)
    return _log_blocks(matrices, matrices.shape[1], floor, logs)


@jitable
def _log_blocks(matrices: Array, size: int, floor: float, logs: Array) -> int:
    count = len(matrices)
    vectors = stack_lanes(_MAX_ENTRIES, np.float32)
    values = stack_lanes(MAX_SIZE, np.float32)
    weighted = stack_lanes(MAX_SIZE, np.float32)
    products = stack_lanes(_MAX_ENTRIES, np.float32)
    n_unsolved = 0
    for start in range(0, count, LANES):
        n_lanes = min(LANES, count - start)
        n_unsolved += _decompose(matrices, size, start, n_lanes, floor, values, vectors)
        for k in range(size):
            for lane in range(n_lanes):
                value = scalars(values)[k * LANES + lane]
                floored = np.float32(floor) if value < floor else value
                scalars(values)[k * LANES + lane] = math.log(floored)
        for row in range(size):
            for k in range(size):
                weighted[k] = values[k] * vectors[k * size + row]
            for column in range(row + 1):
                total = lanes_of(0, np.float32)
                for k in range(size):
                    total += weighted[k] * vectors[k * size + column]
                products[row * size + column] = total
                products[column * size + row] = total
        _store(products, size * size, logs, start, n_lanes)
    return n_unsolved


@compiled
def decompose_matrices(matrices: Array, floor: float, values: Array, vectors: Array) -> int:
    """Write unsorted eigenpairs, and return how many matrices were not solved.

    `matrices` is float32 (count, n, n), with n ≤ MAX_SIZE. `values` is (count, n), and
    `vectors` is (count, n, n) with an eigenvector in each row.
    """
    count, size, _ = matrices.shape
    block_values = stack_lanes(MAX_SIZE, np.float32)
    block_vectors = stack_lanes(_MAX_ENTRIES, np.float32)
    n_unsolved = 0
    for start in range(0, count, LANES):
        n_lanes = min(LANES, count - start)
        n_unsolved += _decompose(matrices, size, start, n_lanes, floor, block_values, block_vectors)
        _store(block_values, size, values, start, n_lanes)
        _store(block_vectors, size * size, vectors, start, n_lanes)
    return n_unsolved


@jitable
def _decompose(
    matrices: Array, size: int, start: int, n_lanes: int, shift: float, values: Any, vectors: Any
) -> int:
    """Eigenpairs of one block; vector k starts at `vectors[k * n]`. Returns the number unsolved."""
    trace = _factorise(matrices, size, start, n_lanes, shift, vectors)
    unconverged = _orthogonalise(vectors, size)
    for k in range(size):
        squared_norm = if_above(unconverged, 0, math.nan, _dot(vectors, k, k, size))
        values[k] = squared_norm * trace - shift
        _scale(vectors, k, 1 / sqrt(squared_norm), size)
    # A failed pivot spreads to the last column.
    n_unsolved = 0
    for lane in range(n_lanes):
        n_unsolved += not math.isfinite(scalars(values)[(size - 1) * LANES + lane])
    return n_unsolved


@jitable
def _factorise(
    matrices: Array, size: int, start: int, n_lanes: int, shift: float, columns: Any
) -> Any:
    """Write the Cholesky factor of (A + shift·I) / trace by columns, and return that trace."""
    for i in range(size * size):
        columns[i] = lanes_of(0, np.float32)
    for lane in range(n_lanes):
        for row in range(size):
            for column in range(row + 1):
                entry = matrices[np.uintp(start + lane), row, column]
                scalars(columns)[(column * size + row) * LANES + lane] = entry
    trace = lanes_of(size * shift, np.float32)
    for k in range(size):
        trace += columns[k * size + k]
    scale = 1 / lanes_of(if_above(trace, 0, trace, math.nan), np.float64)

    factor = stack_lanes(_MAX_ENTRIES, np.float64)
    for column in range(size):
        inverse_root = scale
        for row in range(column, size):
            entry = lanes_of(columns[column * size + row], np.float64)
            rest = (entry + (shift if row == column else 0.0)) * scale
            for k in range(column):
                rest -= factor[row * size + k] * factor[column * size + k]
            if row == column:
                inverse_root = 1 / sqrt(if_above(rest, _MIN_PIVOT, rest, math.nan))
            factor[row * size + column] = rest * inverse_root
            columns[column * size + row] = lanes_of(rest * inverse_root, np.float32)
    return trace


@jitable
def _orthogonalise(columns: Any, size: int) -> Any:
    """Rotate pairs of columns until all are orthogonal. Returns 1 in lanes that never got there.

    These are fast Givens rotations, with half the multiplications: within a sweep the cosines are
    left out, and column k stands for itself times √weights[k].
    """
    weights = stack_lanes(MAX_SIZE, np.float32)
    squared_norms = stack_lanes(MAX_SIZE, np.float32)
    shears = stack_lanes(MAX_SIZE, np.float32)
    # A round-robin tournament: the pairs of a round share no column, so the processor overlaps
    # their square roots and divisions. With an even size, the last column meets the one left over.
    n_rounds = size - 1 + size % 2
    first_pair, end_pair = size % 2, (size + 1) // 2
    active = lanes_of(1, np.float32)
    for _ in range(_MAX_SWEEPS):
        for k in range(size):
            weights[k] = lanes_of(1, np.float32)
            squared_norms[k] = _dot(columns, k, k, size)
        unconverged = lanes_of(0, np.float32)
        for turn in range(n_rounds):
            # A bit for each pair that some lane rotates. Late sweeps rotate few.
            rotated_pairs = 0
            for pair in range(first_pair, end_pair):
                p, q = _pairing(turn, pair, n_rounds)
                product = _dot(columns, p, q, size) * active
                shear_p, shear_q = weights[q] * product, weights[p] * product
                overlap, norms = shear_p * shear_q, squared_norms[p] * squared_norms[q]
                unconverged = if_above(overlap, _CONVERGED * norms, 1, unconverged)
                rotates = if_above(overlap, _ORTHOGONAL * norms, 1, 0)
                if not any_positive(rotates):
                    continue
                rotated_pairs |= 1 << pair
                half_gap = 0.5 * (squared_norms[q] - squared_norms[p])
                radius = sqrt(half_gap * half_gap + overlap)
                radius = if_above(half_gap, 0, radius, 0 - radius)
                # The rotation's tangent is `step` times the columns' true dot product.
                step = if_above(rotates, 0, 1 / (half_gap + radius), 0)
                squared_cosine = if_above(rotates, 0, 0.5 + 0.5 * half_gap / radius, 1)
                shears[p], shears[q] = shear_p * step, shear_q * step
                weights[p] *= squared_cosine
                weights[q] *= squared_cosine
                squared_norms[p] -= overlap * step
                squared_norms[q] += overlap * step
            for pair in range(first_pair, end_pair):
                if not rotated_pairs >> pair & 1:
                    continue
                p, q = _pairing(turn, pair, n_rounds)
                shear_p, shear_q = shears[p], shears[q]
                for i in range(size):
                    x, y = columns[p * size + i], columns[q * size + i]
                    columns[p * size + i] = x - shear_p * y
                    columns[q * size + i] = y + shear_q * x
        for k in range(size):
            _scale(columns, k, sqrt(weights[k]), size)
        active = unconverged
        if not any_positive(active):
            break
    return active


@jitable
def _dot(columns: Any, p: int, q: int, size: int) -> Any:
    total = lanes_of(0, np.float32)
    for i in range(size):
        total += columns[p * size + i] * columns[q * size + i]
    return total


@jitable
def _scale(columns: Any, k: int, factor: Any, size: int) -> None:
    for i in range(size):
        columns[k * size + i] *= factor


@jitable
def _pairing(turn: int, pair: int, n_rounds: int) -> tuple[int, int]:
    """The two columns `pair` places either side of `turn`, on a circle of `n_rounds`."""
    ahead, behind = turn + pair, turn - pair
    if pair == 0:
        return turn, n_rounds
    return ahead - n_rounds * (ahead >= n_rounds), behind + n_rounds * (behind < 0)


@jitable
def _store(block: Any, n_entries: int, target: Array, start: int, n_lanes: int) -> None:
    """Copy lane `l` of a block to `target[start + l]`."""
    flat = target.flat
    for lane in range(n_lanes):
        for i in range(n_entries):
            # An unsigned index spares Numba's test for a negative one.
            flat[np.uintp((start + lane) * n_entries + i)] = scalars(block)[i * LANES + lane]
