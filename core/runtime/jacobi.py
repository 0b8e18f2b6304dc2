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

from handcue.arrays import Array, compiled
from handcue.runtime.lanes import (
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
# Twice what the slowest matrices of that size need.
_MAX_SWEEPS = 24
# Relative to the trace. Below it, the squares of dot products would underflow in float32.
_MIN_PIVOT = 1e-13
# Squared cosines between columns. A pair under the first is orthogonal to rounding error; a sweep
# that meets no pair over the second is the last.
_ORTHOGONAL = 1e-7**2
_CONVERGED = 1e-4**2


@compiled
def log_matrices(matrices: Array, floor: float, logs: Array) -> int:
    """Write U log(max(Λ, floor)) Uᵀ to `logs`, and return how many matrices were not solved.

    Both arrays are float32 (count, n, n), with n ≤ MAX_SIZE.
    """
    count, size, _ = matrices.shape
    vectors = stack_lanes(_MAX_ENTRIES, np.float32)
    values = stack_lanes(MAX_SIZE, np.float32)
    weighted = stack_lanes(MAX_SIZE, np.float32)
    products = stack_lanes(_MAX_ENTRIES, np.float32)
    n_unsolved = 0
    for start in range(0, count, LANES):
        n_lanes = min(LANES, count - start)
        n_unsolved += _decompose(matrices, start, n_lanes, floor, values, vectors)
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
        _store(products, logs, start, n_lanes)
    return n_unsolved


@compiled
def decompose_matrices(matrices: Array, floor: float, values: Array, vectors: Array) -> int:
    """Write unsorted eigenpairs, and return how many matrices were not solved.

    `matrices` is float32 (count, n, n), with n ≤ MAX_SIZE. `values` is (count, 1, n), and
    `vectors` is (count, n, n) with an eigenvector in each row.
    """
    count = len(matrices)
    block_values = stack_lanes(MAX_SIZE, np.float32)
    block_vectors = stack_lanes(_MAX_ENTRIES, np.float32)
    n_unsolved = 0
    for start in range(0, count, LANES):
        n_lanes = min(LANES, count - start)
        n_unsolved += _decompose(matrices, start, n_lanes, floor, block_values, block_vectors)
        _store(block_values, values, start, n_lanes)
        _store(block_vectors, vectors, start, n_lanes)
    return n_unsolved


@compiled
def _decompose(
    matrices: Array, start: int, n_lanes: int, shift: float, values: Any, vectors: Any
) -> int:
    """Eigenpairs of one block; vector k starts at `vectors[k * n]`. Returns the number unsolved."""
    size = matrices.shape[1]
    trace = _factorise(matrices, start, n_lanes, shift, vectors)
    unconverged = _orthogonalise(vectors, size)
    for k in range(size):
        squared_norm = if_above(unconverged, 0, math.nan, 0)
        for i in range(k * size, (k + 1) * size):
            squared_norm += vectors[i] * vectors[i]
        values[k] = squared_norm * trace - shift
        inverse_norm = 1 / sqrt(squared_norm)
        for i in range(k * size, (k + 1) * size):
            vectors[i] *= inverse_norm
    # A failed pivot spreads to the last column.
    n_unsolved = 0
    for lane in range(n_lanes):
        n_unsolved += not math.isfinite(scalars(values)[(size - 1) * LANES + lane])
    return n_unsolved


@compiled
def _factorise(matrices: Array, start: int, n_lanes: int, shift: float, columns: Any) -> Any:
    """Write the Cholesky factor of (A + shift·I) / trace by columns, and return that trace."""
    size = matrices.shape[1]
    for i in range(size * size):
        columns[i] = lanes_of(0, np.float32)
    for lane in range(n_lanes):
        for row in range(size):
            for column in range(row + 1):
                entry = matrices[start + lane, row, column]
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


@compiled
def _orthogonalise(columns: Any, size: int) -> Any:
    """Rotate pairs of columns until all are orthogonal. Returns 1 in lanes that never got there."""
    cosines = stack_lanes(MAX_SIZE, np.float32)
    sines = stack_lanes(MAX_SIZE, np.float32)
    # A round-robin tournament: the pairs of a round share no column, so the processor overlaps
    # their square roots and divisions. With an even size, the last column meets the one left over.
    n_rounds = size - 1 + size % 2
    first_pair, end_pair = size % 2, (size + 1) // 2
    active = lanes_of(1, np.float32)
    for _ in range(_MAX_SWEEPS):
        unconverged = lanes_of(0, np.float32)
        for turn in range(n_rounds):
            for pair in range(first_pair, end_pair):
                p, q = _pairing(turn, pair, n_rounds)
                pp = qq = pq = lanes_of(0, np.float32)
                for i in range(size):
                    x, y = columns[p * size + i], columns[q * size + i]
                    pp += x * x
                    qq += y * y
                    pq += x * y
                overlap = pq * pq * active
                unconverged = if_above(overlap, _CONVERGED * pp * qq, 1, unconverged)
                half_gap = 0.5 * (qq - pp)
                radius = sqrt(half_gap * half_gap + overlap)
                tangent = pq / if_above(half_gap, 0, half_gap + radius, half_gap - radius)
                sines[pair] = if_above(overlap, _ORTHOGONAL * pp * qq, tangent, 0)
            for pair in range(first_pair, end_pair):
                tangent = sines[pair]
                cosines[pair] = 1 / sqrt(1 + tangent * tangent)
                sines[pair] = tangent * cosines[pair]
            for pair in range(first_pair, end_pair):
                p, q = _pairing(turn, pair, n_rounds)
                cosine, sine = cosines[pair], sines[pair]
                for i in range(size):
                    x, y = columns[p * size + i], columns[q * size + i]
                    columns[p * size + i] = cosine * x - sine * y
                    columns[q * size + i] = sine * x + cosine * y
        active = unconverged
        if not any_positive(active):
            break
    return active


@compiled
def _pairing(turn: int, pair: int, n_rounds: int) -> tuple[int, int]:
    """The two columns `pair` places either side of `turn`, on a circle of `n_rounds`."""
    ahead, behind = turn + pair, turn - pair
    if pair == 0:
        return turn, n_rounds
    return ahead - n_rounds * (ahead >= n_rounds), behind + n_rounds * (behind < 0)


@compiled
def _store(block: Any, target: Array, start: int, n_lanes: int) -> None:
    """Copy lane `l` of a block to `target[start + l]`."""
    _, n_rows, n_columns = target.shape
    for lane in range(n_lanes):
        for row in range(n_rows):
            for column in range(n_columns):
                entry = scalars(block)[(row * n_columns + column) * LANES + lane]
                target[start + lane, row, column] = entry
