"""uvicorn's WebSocket, with a shortcut for frames, and made to let go of one who never reads."""

import asyncio
from collections.abc import Callable

from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol
from websockets.http11 import Request

# How long a finished socket may take to send what is left.
LINGER_S = 10.0
# The key of a socket's `Shortcut`, among its scope's extensions.
SHORTCUT = "handcue.shortcut"


class Shortcut:
    """Waking a task for a frame costs as much as recognising it, so the application may spare that.

    While it sets `take`, that is offered each message that is next in line, and whether it is
    binary. One that it declines, by returning false, is received as usual.
    """

    take: Callable[[bytes, bool], bool] | None = None


class SocketProtocol(WebSocketsSansIOProtocol):
    _abort: asyncio.TimerHandle | None = None

    def handle_connect(self, event: Request) -> None:
        super().handle_connect(event)
        self._shortcut = Shortcut()
        if not self.close_sent:
            self.scope["extensions"][SHORTCUT] = {"shortcut": self._shortcut}

    def send_receive_event_to_app(self) -> None:
        take, (message, *fragments) = self._shortcut.take, self.frames
        is_next = not fragments and self.queue.empty()
        if not (take and is_next and take(message, self.curr_msg_data_type == "bytes")):
            super().send_receive_event_to_app()

    def handle_ping(self) -> None:
        if self.writable.is_set():
            super().handle_ping()
        else:
            # Unread pongs would pile up without bound.
            self.conn.data_to_send()

    def on_task_complete(self, task: asyncio.Task[None]) -> None:
        super().on_task_complete(task)
        if self in self.connections:
            # A plain close waits until all has been sent, which may be never.
            self._abort = self.loop.call_later(LINGER_S, self.transport.abort)

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        if self._abort:
            self._abort.cancel()
