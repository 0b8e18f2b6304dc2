"""A socket's outgoing messages. Posting never waits, so a slow reader holds up only itself."""

import asyncio
from collections import deque
from collections.abc import Iterable

from fastapi import WebSocket, WebSocketDisconnect
from pydantic_core import to_json

from handcue.detector.events import HandUpdate, PairUpdate

# With this many messages unsent, the stream's frames are no longer read.
MAX_UNSENT = 256
# A client that leaves its messages unread for this long loses its stream.
PATIENCE_S = 30.0


class Outbox:
    def __init__(self, socket: WebSocket) -> None:
        self._socket = socket
        self._unsent: deque[object] = deque()
        self._sender: asyncio.Task[None] | None = None
        # A send only waits if the network has no room, so other tasks see this set only then.
        self._is_held_up = False

    def post(self, messages: Iterable[object]) -> None:
        self._unsent.extend(messages)
        if self._is_held_up:
            self._drop_stale_updates()
        elif self._unsent and self._sender is None:
            self._sender = asyncio.create_task(self._send())

    async def make_room(self) -> None:
        """Wait while the client is far behind. Raises `TimeoutError` if it has stopped reading."""
        if len(self._unsent) >= MAX_UNSENT:
            await asyncio.sleep(0)
        if self._is_held_up:
            self._drop_stale_updates()
        if self._sender and len(self._unsent) >= MAX_UNSENT:
            await asyncio.wait_for(asyncio.shield(self._sender), PATIENCE_S)

    async def close(self, code: int) -> None:
        """Send what is left, then close the socket. Raises `TimeoutError` as `make_room` does."""
        async with asyncio.timeout(PATIENCE_S):
            if self._sender:
                await self._sender
            await self._try_send({"type": "websocket.close", "code": code})

    def discard(self) -> None:
        if self._sender:
            self._sender.cancel()

    def _drop_stale_updates(self) -> None:
        """Each hand's newest says all that matters, and whether it has let go."""
        newest = {_subject(message): message for message in self._unsent}
        self._unsent = deque(one for one in self._unsent if newest[_subject(one)] is one)

    async def _send(self) -> None:
        while self._unsent:
            text = to_json(self._unsent.popleft(), inf_nan_mode="null").decode()
            self._is_held_up = True
            await self._try_send({"type": "websocket.send", "text": text})
            self._is_held_up = False
        self._sender = None

    async def _try_send(self, message: dict[str, object]) -> None:
        try:
            await self._socket.send(message)
        except (WebSocketDisconnect, RuntimeError):
            # Either means that the socket is closed, which the reading side learns for itself.
            self._unsent.clear()


def _subject(message: object) -> object:
    if isinstance(message, HandUpdate):
        return "hand", message.hand
    return "pair" if isinstance(message, PairUpdate) else id(message)
