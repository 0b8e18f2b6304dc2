"""Decides when an engine advances, so that the frames of many streams share one model call."""

import asyncio
from collections import OrderedDict
from collections.abc import Callable, Iterable
from functools import cached_property
from time import monotonic

from handcue.detector.events import Event, Fault
from handcue.detector.options import DetectorOptions
from handcue.engine import Engine, Stream
from handcue.hands.layouts import Source
from handcue.runtime.bundle import Bundle
from handcue.server.observability.logs import log
from handcue.server.observability.metrics import Metrics
from handcue.teaching.taught_set import TaughtSet

Deliver = Callable[[Iterable[Event]], None]

# Batches are spaced further apart as streams join: a lone stream never waits.
SPACING_PER_STREAM_S = 50e-6
MAX_SPACING_S = 4e-3
# A batch runs on the event loop. This many frames hold it for some milliseconds.
MAX_BATCH_FRAMES = 256
# About twice what a stream's turn of binary frames costs.
_REST_S = 2e-3
_CRASH_REPORT_SPACING_S = 1.0
_CRASH = Fault(
    code="internal", message="The server failed, and may have lost frames. Its log has the details."
)


class Batcher:
    """The live streams of one bundle. Use it from the event loop only."""

    def __init__(self, bundle: Bundle, metrics: Metrics) -> None:
        self.engine = Engine(bundle)
        self._metrics = metrics
        # The skipped frames of each stream that are in the metrics, the stalest first.
        self._n_skipped: OrderedDict[Stream, int] = OrderedDict()
        self._n_ends_queued = self._n_resting = 0
        self._first_queued_at = 0.0
        self._crash_reported_at = float("-inf")
        self._recipients: dict[Stream, Deliver] = {}
        self._timer: asyncio.Handle | None = None
        self._last_batch_at = 0.0
        self._advanced = asyncio.Event()

    @property
    def n_streams(self) -> int:
        return len(self._recipients)

    def open(
        self,
        source: Source,
        options: DetectorOptions,
        trace: bool,
        taught: TaughtSet | None,
        deliver: Deliver,
    ) -> Stream:
        stream = self.engine.open(source, options, trace, taught)
        self._recipients[stream] = deliver
        self._n_skipped[stream] = 0
        self._metrics.streams.inc()
        return stream

    def end(self, stream: Stream) -> None:
        """Have the next batch close any gesture under way."""
        self.engine.end(stream)
        self._n_ends_queued += 1
        self.schedule()

    def close(self, stream: Stream) -> None:
        if stream in self._recipients:
            self.count_skipped(stream)
            self.engine.close(stream)
            del self._recipients[stream], self._n_skipped[stream]
            self._metrics.streams.dec()

    def count_skipped(self, stream: Stream) -> None:
        n_skipped = self.engine.summary(stream)["skipped"]
        if n_new := n_skipped - self._n_skipped.pop(stream):
            self._metrics.skipped_frames.inc(n_new)
        self._n_skipped[stream] = n_skipped

    def schedule(self) -> None:
        """Call after queueing frames in the engine."""
        if self.engine.n_queued >= MAX_BATCH_FRAMES:
            self._advance()
        elif self._timer is None:
            self._first_queued_at = monotonic()
            spacing = min(MAX_SPACING_S, SPACING_PER_STREAM_S * (self.n_streams - 1))
            delay = self._last_batch_at + spacing - self._first_queued_at
            loop = asyncio.get_running_loop()
            self._timer = (
                loop.call_later(delay, self._advance)
                if delay > 0
                else loop.call_soon(self._advance)
            )

    async def settle(self) -> None:
        """Let other tasks run until the frames queued so far have had their events delivered."""
        await (self._advanced.wait() if self._timer else asyncio.sleep(0))

    async def rest(self) -> None:
        """Hold back a sender that outruns any sensor, so that all such leave live streams time."""
        self._n_resting += 1
        try:
            if self.n_streams > 1:
                await asyncio.sleep(_REST_S * self._n_resting)
        finally:
            self._n_resting -= 1

    def _advance(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None
        # The waiters wake only after this method has returned.
        self._advanced.set()
        self._advanced.clear()
        n_frames, self._n_ends_queued = self.engine.n_queued - self._n_ends_queued, 0
        try:
            batch = self.engine.advance()
        except Exception:
            batch = self._report_crash()
        for stream, events in batch.items():
            self._recipients[stream](events)
            for event in events:
                self._metrics.events[event.type].inc()
        self._last_batch_at = monotonic()
        if n_frames:
            self._measure(n_frames)

    def _measure(self, n_frames: int) -> None:
        self._metrics.frames.inc(n_frames)
        self._metrics.batch_size.observe(n_frames)
        self._metrics.latency.observe(self._last_batch_at - self._first_queued_at)
        if self._n_skipped:
            # One stream a batch, so that the cost does not grow with their number.
            self.count_skipped(next(iter(self._n_skipped)))

    def _report_crash(self) -> dict[Stream, list[Event]]:
        """The batch is lost, and the streams go on with the next."""
        if monotonic() - self._crash_reported_at < _CRASH_REPORT_SPACING_S:
            return {}
        self._crash_reported_at = monotonic()
        log.exception("A batch of frames failed.")
        return {stream: [_CRASH] for stream in self._recipients}


class Batchers(dict[Bundle, Batcher]):
    """One for each bundle, made when its first stream opens."""

    @cached_property
    def metrics(self) -> Metrics:
        """Made on first use, or each helper would leave its files in the workers' folder."""
        return Metrics()

    def __missing__(self, bundle: Bundle) -> Batcher:
        return self.setdefault(bundle, Batcher(bundle, self.metrics))

    @property
    def n_streams(self) -> int:
        return sum(batcher.n_streams for batcher in self.values())
