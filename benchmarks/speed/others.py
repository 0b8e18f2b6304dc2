"""Other clients, who keep a server busy with its slowest calls."""

import io
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from multiprocessing import get_context
from typing import Any

import numpy as np

from benchmarks.speed.footage import FPS, compact, footage
from benchmarks.speed.processes import Server, request
from benchmarks.speed.teaching import set_file_of
from handcue.server.rest.parsing import MAX_FRAMES_PER_REQUEST
from handcue.store.records import MAX_LABELS
from handcue.synthetic import perform

# A path, a body and a method.
Call = tuple[str, bytes | None, str]


def slowest_calls(share: float) -> dict[str, list[Call]]:
    """What each client does over and over, at this `share` of the largest sizes."""
    seconds = share * MAX_FRAMES_PER_REQUEST / FPS
    np.save(array := io.BytesIO(), footage().cut(seconds).astype(np.float32))
    examples = [perform(["circle"], seed=seed).frames() for seed in range(3)]
    lesson = compact({"layout": "canonical", "examples": examples})
    file = set_file_of(max(1, round(share * MAX_LABELS)), np.random.default_rng(0))
    return {
        "detections": [
            (f"/v1/detect?layout={footage().source.layout}&fps={FPS}", array.getvalue(), "POST"),
            ("/v1/detect", footage().body(seconds / 10), "POST"),
        ],
        "lessons": [("/v1/sets/a/gestures/b", lesson, "POST"), ("/v1/sets/a", None, "DELETE")],
        "imports": [("/v1/sets/large/import?replace=true", file, "POST")],
    }


@contextmanager
def calling(server: Server, clients: Mapping[str, list[Call]]) -> Iterator[dict[str, Any]]:
    """Yields each client's count of rounds. They are processes, which leave the sender its time."""
    context = get_context("fork")
    counts = {name: context.RawValue("i") for name in clients}
    processes = [
        context.Process(target=_keep_calling, args=(server, calls, counts[name]))
        for name, calls in clients.items()
    ]
    for process in processes:
        process.start()
    try:
        yield counts
        if not all(process.is_alive() for process in processes):
            raise RuntimeError("A call failed.")
    finally:
        for process in processes:
            process.kill()
            process.join()


def _keep_calling(server: Server, calls: list[Call], count: Any) -> None:
    os.nice(19)
    with server.connection() as connection:
        while True:
            for call in calls:
                request(connection, *call)
            count.value += 1
