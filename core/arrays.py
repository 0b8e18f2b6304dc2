"""Array types, and the decorator that compiles array loops."""

from collections.abc import Callable
from importlib.util import find_spec
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])

HAS_NUMBA = find_spec("numba") is not None


def compiled(function: Function) -> Function:
    """Compile with Numba, cached on disk. Without Numba the same code runs as plain Python."""
    if not HAS_NUMBA:
        return function
    from numba import njit

    return cast(Function, njit(cache=True, nogil=True, error_model="numpy")(function))


def record(*fields: tuple[Any, ...]) -> np.dtype[Any]:
    """A structured dtype whose items have attributes, in compiled and in plain code alike."""
    return np.dtype((np.record, np.dtype(list(fields), align=True)))


def grown(array: Array, n_rows: int) -> Array:
    """`array` with zero rows added, to `n_rows` in all."""
    larger = np.zeros((n_rows, *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    return larger
