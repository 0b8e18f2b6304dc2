"""The protocol of `/v1/stream`, for one client."""

from collections import Counter
from contextlib import suppress
from typing import Any

from fastapi import WebSocket, WebSocketDisconnect, status

from handcue.errors import InputError, validated
from handcue.hands.frames import parse_json
from handcue.server.batching import Batchers
from handcue.server.faults import fault_of
from handcue.server.messages import Configure, Ready, Start, Summary
from handcue.server.outbox import Outbox
from handcue.server.sets import Sets

# After this many messages a stream waits for their batch, which gives the others their turn.
MESSAGES_PER_TURN = 32
_START_ADVICE = 'The first message must be like {"type": "start", "layout": "canonical"}.'


class Connection:
    def __init__(self, socket: WebSocket, sets: Sets, batchers: Batchers) -> None:
        self._socket = socket
        self._sets = sets
        self._batchers = batchers
        self._outbox = Outbox(socket)
        self._counts_in_earlier_sets: Counter[str] = Counter()

    async def run(self) -> None:
        await self._socket.accept()
        try:
            with suppress(WebSocketDisconnect, TimeoutError):
                await self._outbox.close(await self._converse())
        finally:
            self._outbox.discard()

    async def _converse(self) -> int:
        """From `start` to `summary`. Returns the close code."""
        try:
            self._options = _as_start(_decode(await self._socket.receive()))
            self._batcher = self._batchers[self._sets[self._options.gestures]]
            self._stream = self._batcher.open(
                self._options, self._options, self._options.trace, self._outbox.post
            )
        except InputError as error:
            self._outbox.post([fault_of(error)])
            return status.WS_1008_POLICY_VIOLATION
        try:
            self._outbox.post([Ready(labels=self._stream.labels)])
            await self._read_until_end()
            self._outbox.post([Summary.model_validate(await self._finish())])
        finally:
            self._batcher.close(self._stream)
        return status.WS_1000_NORMAL_CLOSURE

    async def _read_until_end(self) -> None:
        receive = self._socket.receive
        while True:
            for _ in range(MESSAGES_PER_TURN):
                try:
                    message = self._decode_or_skip(await receive())
                    kind = message.get("type", "frame") if type(message) is dict else "frame"
                    if kind == "frame":
                        self._batcher.engine.put(self._stream, message)
                        self._batcher.schedule()
                    elif kind == "end":
                        return
                    elif kind == "configure":
                        await self._configure(validated(Configure, message))
                    else:
                        raise _unexpected(kind)
                except InputError as error:
                    # The events of earlier frames go first.
                    await self._batcher.settle()
                    self._outbox.post([fault_of(error)])
            await self._batcher.settle()
            await self._outbox.make_room()

    def _decode_or_skip(self, received: Any) -> Any:
        try:
            return _decode(received)
        except InputError:
            self._stream.n_rejected += 1
            raise

    async def _configure(self, request: Configure) -> None:
        """Applies from the next frame on. A refused request changes nothing."""
        changes = request.model_dump(exclude={"type"}, exclude_unset=True)
        if changes.get("gestures", self._options.gestures) != self._options.gestures:
            changes.setdefault("only", None)
        options = self._options.model_copy(update=changes)
        batcher = self._batchers[self._sets[options.gestures]]
        if batcher is self._batcher:
            await batcher.settle()
            batcher.engine.listen(self._stream, options)
        else:
            options.among(self._sets[options.gestures].manifest.labels)
            await self._move(options)
        self._options = options
        self._outbox.post([Ready(labels=self._stream.labels)])

    async def _move(self, options: Start) -> None:
        """Go on with another bundle. The gesture under way ends; ids and counts carry on."""
        counts = await self._finish()
        self._batcher.close(self._stream)
        self._batcher = self._batchers[self._sets[options.gestures]]
        self._stream = self._batcher.open(options, options, options.trace, self._outbox.post)
        self._stream.reporter.n_gestures = counts.pop("gestures")
        self._counts_in_earlier_sets = counts

    async def _finish(self) -> Counter[str]:
        """Close any gesture under way, and count the stream's frames and gestures."""
        self._batcher.engine.end(self._stream)
        self._batcher.schedule()
        await self._batcher.settle()
        counts = Counter(self._batcher.engine.summary(self._stream))
        counts.update(self._counts_in_earlier_sets)
        return counts


def _decode(received: Any) -> Any:
    if (text := received.get("text")) is not None:
        return parse_json(text)
    if received["type"] == "websocket.disconnect":
        raise WebSocketDisconnect(received["code"])
    raise InputError("bad_message", "Send JSON in text messages, not binary ones.")


def _as_start(message: Any) -> Start:
    if not isinstance(message, dict) or message.get("type") != "start":
        raise InputError("bad_start", _START_ADVICE)
    return validated(Start, message)


def _unexpected(kind: Any) -> InputError:
    return InputError(
        "bad_message",
        f"A stream that has started takes frames, `configure` and `end`, not {repr(kind)[:40]}.",
    )
