"""Compiles array loops with Numba. Without Numba the same code runs as plain Python."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from importlib.util import find_spec
from threading import get_ident
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])

HAS_NUMBA = find_spec("numba") is not None

_loading_thread: int | None = None


def compiled(function: Function) -> Function:
    """For a kernel that Python calls. What it calls in turn must be `jitable`."""
    if not HAS_NUMBA:
        return function
    from numba import njit

    from handcue.kernel_cache import cached

    native = cached(njit(nogil=True, error_model="numpy")(function))

    @wraps(function)
    def kernel(*arguments: Any) -> Any:
        return (function if _loading_thread and is_interpreted() else native)(*arguments)

    return cast(Function, kernel)


def jitable(function: Function) -> Function:
    """Inlined into the kernels that call it. To other callers it is plain Python."""
    if HAS_NUMBA:
        from numba.extending import register_jitable

        register: Any = register_jitable
        register(error_model="numpy", no_cfunc_wrapper=True, forceinline=True)(function)
    return function


def is_interpreted() -> bool:
    """Whether this thread runs the kernels as plain Python, for now."""
    return _loading_thread not in (None, get_ident())


@contextmanager
def interpreted_elsewhere() -> Iterator[None]:
    """While this thread loads the kernels, the others do without them rather than wait."""
    global _loading_thread
    _loading_thread = get_ident()
    try:
        yield
    finally:
        _loading_thread = None
