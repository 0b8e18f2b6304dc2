"""Numba's disk cache, keyed on all of the source that it may have compiled.

Numba watches only a function's own file. But the functions that it calls, and the constants that
it reads, are compiled into it from other files, so after an upgrade it would run their old code.
"""

import hashlib
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any

from numba.core import caching, event
from numba.core import config as _config

# Its settings are made as it is imported, where no type checker sees them.
config: Any = _config

_log = logging.getLogger("handcue")
_is_refusing = ContextVar("is_refusing", default=False)


class NotCompiledError(Exception):
    """A kernel is not in the cache."""


@cache
def _source_digest() -> str:
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parent.rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()


class _Stamped:
    def get_source_stamp(self) -> tuple[Any, str]:
        return super().get_source_stamp(), _source_digest()  # type: ignore[misc]


class InGivenFolder(_Stamped, caching.UserProvidedCacheLocator):
    """In `NUMBA_CACHE_DIR`."""


class BesideSource(_Stamped, caching.InTreeCacheLocator):
    """In `__pycache__`."""


class InHome(_Stamped, caching.UserWideCacheLocator):
    """In the user's cache folder."""


_LOCATORS = ",".join(f"{__name__}.{one.__name__}" for one in (InGivenFolder, BesideSource, InHome))


def cached(function: Any) -> Any:
    """A jitted function, kept in the first of those places that can be written to, if any."""
    if config.DISABLE_JIT:
        return function
    # The setting is the whole process's, so the application's own functions get theirs back.
    theirs, config.CACHE_LOCATOR_CLASSES = config.CACHE_LOCATOR_CLASSES, _LOCATORS
    try:
        function.enable_caching()
    except RuntimeError:
        _say_uncached()
    finally:
        config.CACHE_LOCATOR_CLASSES = theirs
    return function


@cache
def _say_uncached() -> None:
    _log.warning(
        "There is no writable folder for the compiled kernels, so each start compiles them again. "
        "Name one in NUMBA_CACHE_DIR."
    )


def has_cache() -> bool:
    """Whether what one process compiles is there for the next."""
    return not _say_uncached.cache_info().currsize


@contextmanager
def cached_only() -> Iterator[None]:
    """In this thread, a kernel that would have to be compiled raises `NotCompiledError`."""
    token = _is_refusing.set(True)
    try:
        yield
    finally:
        _is_refusing.reset(token)


class _Misses(event.Listener):
    """Numba tells it of every compilation in the process, which is what a miss leads to."""

    def on_start(self, compiling: Any) -> None:
        # A function made by `exec`, as a jitclass's constructor is, has no module.
        if (compiling.data["dispatcher"].py_func.__module__ or "").startswith("handcue."):
            if _is_refusing.get():
                raise NotCompiledError
            _say_compiling()

    def on_end(self, compiling: Any) -> None:
        pass


event.register("numba:compile", _Misses())


@cache
def _say_compiling() -> None:
    _log.warning("Compiling handcue's kernels, once. This can take half a minute.")
