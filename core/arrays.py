"""Array types."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def record(*fields: tuple[Any, ...]) -> np.dtype[Any]:
    """A structured dtype whose items have attributes, in compiled and in plain code alike."""
    # In plain code, NumPy's own attribute would be read in the field's place.
    assert not any(hasattr(np.record, field[0]) for field in fields), fields
    return np.dtype((np.record, np.dtype(list(fields), align=True)))


def grown(array: Array, *sizes: int) -> Array:
    """`array` with zeros added, so that its first axes have at least these `sizes`."""
    shape = (*map(max, sizes, array.shape), *array.shape[len(sizes) :])
    larger = np.zeros(shape, array.dtype)
    larger[tuple(map(slice, array.shape))] = array
    return larger
