"""Keeps NumPy's matrix products on the calling thread."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from threading import Lock

from threadpoolctl import ThreadpoolController

_controller, _lock, _restoring = cache(ThreadpoolController), Lock(), ExitStack()
_n_users = 0


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """More would spin on the streams' core after each small product, and gain nothing.

    The limit is the whole process's, so the last thread to leave lifts it.
    """
    global _n_users
    with _lock:
        _n_users += 1
        if _n_users == 1:
            _restoring.enter_context(_controller().limit(limits=1, user_api="blas"))
    try:
        yield
    finally:
        with _lock:
            _n_users -= 1
            if not _n_users:
                _restoring.close()
