"""Decides whether a worker takes another stream, and ends them all when it is told to stop."""

import asyncio
import signal
import threading
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from time import monotonic
from types import FrameType
from typing import Any

from handcue.detector.events import Fault

# The worker is overloaded once its event loop has been this late, this many times running.
MAX_LAG_S = 0.25
_LATE_CHECKS = 3
_CHECK_S = 0.2

STOPPING = Fault(code="stopping", message="The server is stopping. Connect again.")


class Admission:
    def __init__(self, max_streams: int) -> None:
        self._max_streams = max_streams
        self._stoppers: set[Callable[[], None]] = set()
        self._n_late_checks = 0
        self.is_stopping = False

    @property
    def is_unavailable(self) -> bool:
        """Whether it would refuse a stream however few it had."""
        return self.is_stopping or self._n_late_checks >= _LATE_CHECKS

    def obstacle(self) -> Fault | None:
        """Why no stream can be taken now, if so."""
        if self.is_stopping:
            return STOPPING
        if len(self._stoppers) >= self._max_streams:
            cause = f"has its {self._max_streams} streams (--max-streams, or ulimit -n)"
        elif self.is_unavailable:
            cause = "is behind with the streams that it has"
        else:
            return None
        return Fault(code="busy", message=f"The server {cause}. Try again soon.")

    @contextmanager
    def place(self, stop: Callable[[], None]) -> Iterator[None]:
        """Holds a place for one stream. `stop` is called if the server stops meanwhile."""
        self._stoppers.add(stop)
        try:
            yield
        finally:
            self._stoppers.remove(stop)

    @asynccontextmanager
    async def watching(self) -> AsyncIterator[None]:
        """For the application's lifespan."""
        if threading.current_thread() is threading.main_thread():
            self._stop_on(signal.SIGTERM)
            self._stop_on(signal.SIGINT)
        watcher = asyncio.create_task(self._watch_lag())
        try:
            yield
        finally:
            watcher.cancel()

    def _stop_on(self, number: signal.Signals) -> None:
        """uvicorn tells an application of its end only after it has closed the sockets."""
        loop = asyncio.get_running_loop()
        tell_uvicorn: Any = signal.getsignal(number)

        def handle(number: int, frame: FrameType | None) -> None:
            loop.call_soon_threadsafe(self._stop)
            tell_uvicorn(number, frame)

        signal.signal(number, handle)

    def _stop(self) -> None:
        self.is_stopping = True
        for stop in list(self._stoppers):
            stop()

    async def _watch_lag(self) -> None:
        while True:
            due = monotonic() + _CHECK_S
            await asyncio.sleep(_CHECK_S)
            is_late = monotonic() - due > MAX_LAG_S
            self._n_late_checks = self._n_late_checks + 1 if is_late else 0
