"""Decides when an engine advances, so that the frames of many streams share one model call."""

import asyncio
from collections.abc import Callable, Iterable
from time import monotonic

from handcue.detector.engine import Engine, Stream
from handcue.detector.events import Event
from handcue.detector.listening import Listening
from handcue.hands.layouts import Source
from handcue.runtime.bundle import Bundle
from handcue.taught.taught_set import TaughtSet

Deliver = Callable[[Iterable[Event]], None]

# Batches are spaced further apart as streams join: a lone stream never waits.
SPACING_PER_STREAM_S = 50e-6
MAX_SPACING_S = 8e-3
# A batch runs on the event loop. This many frames hold it for some milliseconds.
MAX_BATCH_FRAMES = 256


class Batcher:
    """The live streams of one bundle. Use it from the event loop only."""

    def __init__(self, bundle: Bundle) -> None:
        self.engine = Engine(bundle)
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
        listening: Listening,
        trace: bool,
        taught: TaughtSet | None,
        deliver: Deliver,
    ) -> Stream:
        stream = self.engine.open(source, listening, trace, taught)
        self._recipients[stream] = deliver
        return stream

    def close(self, stream: Stream) -> None:
        self.engine.close(stream)
        self._recipients.pop(stream, None)

    def schedule(self) -> None:
        """Call after queueing frames in the engine."""
        if self.engine.n_queued >= MAX_BATCH_FRAMES:
            self._advance()
        elif self._timer is None:
            spacing = min(MAX_SPACING_S, SPACING_PER_STREAM_S * (self.n_streams - 1))
            delay = self._last_batch_at + spacing - monotonic()
            loop = asyncio.get_running_loop()
            self._timer = (
                loop.call_later(delay, self._advance)
                if delay > 0
                else loop.call_soon(self._advance)
            )

    async def settle(self) -> None:
        """Let other tasks run until the frames queued so far have had their events delivered."""
        await (self._advanced.wait() if self._timer else asyncio.sleep(0))

    def _advance(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None
        # The waiters wake only after this method has returned.
        self._advanced.set()
        self._advanced.clear()
        for stream, events in self.engine.advance().items():
            self._recipients[stream](events)
        self._last_batch_at = monotonic()


class Batchers(dict[Bundle, Batcher]):
    """One for each bundle, made when its first stream opens."""

    def __missing__(self, bundle: Bundle) -> Batcher:
        return self.setdefault(bundle, Batcher(bundle))

    @property
    def n_streams(self) -> int:
        return sum(batcher.n_streams for batcher in self.values())
