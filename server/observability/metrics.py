"""What `/metrics` reports. Workers add up their figures through files in a temporary folder."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector, mark_process_dead

from handcue.detector.events import EVENT_TYPES

_FOLDER = "PROMETHEUS_MULTIPROC_DIR"


class Metrics:
    def __init__(self) -> None:
        self._registry = registry = CollectorRegistry()
        self.streams = Gauge(
            "handcue_streams", "Streams open.", registry=registry, multiprocess_mode="livesum"
        )
        self.frames = Counter(
            "handcue_frames", "Well-formed frames that streams have sent.", registry=registry
        )
        self.skipped_frames = Counter(
            "handcue_skipped_frames", "Frames malformed or out of order.", registry=registry
        )
        self.refused_streams = Counter(
            "handcue_refused_streams", "Streams refused for want of room.", registry=registry
        )
        events = Counter("handcue_events", "Events detected.", ["type"], registry=registry)
        self.events = {kind: events.labels(kind) for kind in EVENT_TYPES}
        self.batch_size = Histogram(
            "handcue_batch_size",
            "Frames in a batch.",
            buckets=[2**power for power in range(10)],
            registry=registry,
        )
        self.latency = Histogram(
            "handcue_latency_seconds",
            "From reading a batch's first frame to queueing its events.",
            buckets=[0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1],
            registry=registry,
        )

    def as_text(self) -> bytes:
        if _FOLDER not in os.environ:
            return generate_latest(self._registry)
        if os.name == "posix":
            _forget_dead_workers(workers_folder())
        registry = CollectorRegistry()
        MultiProcessCollector(registry)
        return generate_latest(registry)


@contextmanager
def shared_by_workers() -> Iterator[None]:
    """The workers that start inside this block report as one."""
    with TemporaryDirectory(prefix="handcue-metrics-") as folder:
        os.environ[_FOLDER] = folder
        try:
            yield
        finally:
            del os.environ[_FOLDER]


def workers_folder() -> Path:
    return Path(os.environ[_FOLDER])


def _forget_dead_workers(folder: Path) -> None:
    """A killed worker could not count its streams down."""
    for file in folder.glob("gauge_livesum_*.db"):
        pid = int(file.stem.rpartition("_")[2])
        try:
            os.kill(pid, 0)
        except ProcessLookupError:
            mark_process_dead(pid)
