"""Loads the compiled kernels before a client needs them. A first start has to compile them.

python -m handcue.warming
"""

import logging
from collections.abc import Callable, Sequence
from threading import Event, Thread, main_thread

import numpy as np

from handcue.background import in_background
from handcue.classification import classify
from handcue.compiling import HAS_NUMBA, interpreted_elsewhere
from handcue.detector.options import DetectorOptions
from handcue.detector.taught import EITHER, TaughtHead
from handcue.hands.layouts import Source
from handcue.hands.recording import Recording
from handcue.offline import events_of
from handcue.runtime.bundle import Bundle
from handcue.runtime.perceptron import Perceptron
from handcue.synthetic import perform
from handcue.teaching.example import Example
from handcue.teaching.outline import outlines
from handcue.teaching.taught_set import TaughtSet

_log = logging.getLogger("handcue")


def warm(bundles: Sequence[Bundle], teacher: Bundle | None = None) -> None:
    """Run every kernel that the bundles need, and a set taught with `teacher`."""
    take = perform(["swipe_left"])
    recording = Recording.from_array(Source.canonical(), take.joints, take.times_ms)
    sets: list[tuple[Bundle, TaughtSet | None]] = [(bundle, None) for bundle in bundles]
    if teacher:
        sets.append((teacher, TaughtSet(teacher, {}, head=_blank_head(teacher, recording))))
    for bundle, taught in sets:
        classify(bundle, recording, DetectorOptions(), taught)
        if bundle.manifest.stream:
            events_of(bundle, recording, DetectorOptions(updates=True), taught=taught)


def without_waiting(warming: Callable[[], None]) -> None:
    """Do the `warming`. What it would have to compile runs as plain Python until that is done.

    This may start a process `in_background`.
    """
    if not HAS_NUMBA:
        return warming()
    from handcue.kernel_cache import NotCompiledError, cached_only, has_cache

    if not has_cache():
        return warming()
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


def _blank_head(teacher: Bundle, recording: Recording) -> TaughtHead:
    """Of one label. To fit one would take time, and memory that the process never gives back."""
    hand, width, n_columns = Example.prepare(teacher, recording).main, 4, 3
    shapes = (hand.embeddings.shape[1], width), width, (width, n_columns), n_columns
    perceptron = Perceptron(np.array([0]), *(np.zeros(shape, np.float32) for shape in shapes))
    return TaughtHead(
        perceptron,
        labels=("blank",),
        is_pose=np.array([False]),
        is_held=np.array([False]),
        seconds=np.ones(1),
        owners=np.array([-1, -1, 0]),
        hands=np.full(n_columns, EITHER),
        outlines=outlines(hand)[None],
        outlined=np.array([0]),
    )


def _load_once_compiled(warming: Callable[[], None], has_begun: Event) -> None:
    with interpreted_elsewhere():
        has_begun.set()
        # In this process, the compiler would hold the interpreter's lock, and keep its memory.
        in_background(_compile_silently).join()
        # This process ends the compiler as it exits.
        if main_thread().is_alive():
            warming()
            _log.info("The kernels are compiled.")


def _compile_silently() -> None:
    _log.disabled = True
    _compile()


def _compile() -> None:
    bundle = Bundle.load()
    warm([bundle], bundle)


if __name__ == "__main__":
    _compile()
