"""Loads the compiled kernels before a client needs them. A first start has to compile them.

python -m handcue.warming
"""

import logging
import os
import signal
from collections.abc import Callable, Sequence
from multiprocessing import get_context
from threading import Event, Thread, main_thread

from handcue.classification import classify
from handcue.compiling import HAS_NUMBA, interpreted_elsewhere
from handcue.detector.options import DetectorOptions
from handcue.hands.layouts import Source
from handcue.hands.recording import Recording
from handcue.offline import events_of
from handcue.runtime.bundle import Bundle
from handcue.synthetic import perform
from handcue.teaching.curriculum import Curriculum
from handcue.teaching.example import Example
from handcue.teaching.taught_set import TaughtSet

_NICENESS = 10
_log = logging.getLogger("handcue")


def warm(bundles: Sequence[Bundle], teacher: Bundle | None = None) -> None:
    """Run every kernel that the bundles need, and a set taught with `teacher`."""
    take = perform(["swipe_left"])
    recording = Recording.from_array(Source.canonical(), take.joints, take.times_ms)
    sets: list[tuple[Bundle, TaughtSet | None]] = [(bundle, None) for bundle in bundles]
    if teacher:
        curriculum = Curriculum(teacher, {"swipe": [Example.prepare(teacher, recording)]})
        sets.append((teacher, TaughtSet(teacher, {}, head=curriculum.head(effort=0.01))))
    for bundle, taught in sets:
        classify(bundle, recording, DetectorOptions(), taught)
        if bundle.manifest.stream:
            events_of(bundle, recording, DetectorOptions(updates=True), taught=taught)


def without_waiting(warming: Callable[[], None]) -> None:
    """Do the `warming`. What it would have to compile runs as plain Python until that is done.

    This may spawn a process, so the program's main module must be safe to import.
    """
    if not HAS_NUMBA:
        return warming()
    from handcue.kernel_cache import NotCompiledError, cached_only

    try:
        with cached_only():
            warming()
    except NotCompiledError:
        _log.warning(
            "Compiling handcue's kernels in the background, once. This can take half a minute. "
            "Gestures are recognised meanwhile, but slowly."
        )
        has_begun = Event()
        Thread(target=_load_once_compiled, args=(warming, has_begun), daemon=True).start()
        has_begun.wait()


def lower_priority(pid: int) -> None:
    """Have the system put live streams before this process."""
    if hasattr(os, "setpriority"):
        os.setpriority(os.PRIO_PROCESS, pid, os.getpriority(os.PRIO_PROCESS, 0) + _NICENESS)


def _load_once_compiled(warming: Callable[[], None], has_begun: Event) -> None:
    with interpreted_elsewhere():
        has_begun.set()
        # In this process, the compiler would hold the interpreter's lock, and keep its memory.
        compiler = get_context("spawn").Process(target=_compile_silently, daemon=True)
        compiler.start()
        lower_priority(compiler.pid or 0)
        compiler.join()
        # This process ends the compiler as it exits.
        if main_thread().is_alive():
            warming()
            _log.info("The kernels are compiled.")


def _compile_silently() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    _log.disabled = True
    _compile()


def _compile() -> None:
    bundle = Bundle.load()
    warm([bundle], bundle)


if __name__ == "__main__":
    _compile()
