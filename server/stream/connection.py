"""The protocol of `/v1/stream`, for one client."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from time import monotonic
from typing import Any, TypeVar

from fastapi import WebSocket, WebSocketDisconnect, status
from starlette.types import Message

from handcue.errors import HandcueError, InputError, validated
from handcue.hands.frames import check_message_length, parse_json
from handcue.server.access.handshake import accept, refuse
from handcue.server.faults import fault_of
from handcue.server.messages import Changed, Configure, Ready, Start, Summary
from handcue.server.observability.logs import log
from handcue.server.sets import GestureSet, Sets
from handcue.server.settings import Settings
from handcue.server.stream.admission import Admission
from handcue.server.stream.batching import Batchers
from handcue.server.stream.deadline import Ending, StreamDeadline
from handcue.server.stream.outbox import Outbox
from handcue.server.stream.socket_protocol import SHORTCUT, Shortcut
from handcue.store.errors import StoreError

Read = TypeVar("Read")

# After this many frames a stream waits for their batch, which gives the others their turn.
FRAMES_PER_TURN = 64
# No sensor fills a turn in this time.
_HURRIED_TURN_S = 0.2
# Four hands in JSON fit. A longer message is not worth parsing twice.
_FRAME_BYTES = 2**14
_START_ADVICE = 'The first message must be like {"type": "start", "layout": "canonical"}.'


class Connection:
    def __init__(
        self, socket: WebSocket, sets: Sets, batchers: Batchers, settings: Settings
    ) -> None:
        self._settings = settings
        self._socket = socket
        self._sets = sets
        self._batchers = batchers
        self._outbox = Outbox(socket)
        self._shortcut: Shortcut = socket.scope["extensions"][SHORTCUT]["shortcut"]
        self._counts_in_earlier_sets: Counter[str] = Counter()
        self._deadline = StreamDeadline()
        self._n_turns = 0
        self._n_in_turn = 0
        self._turn_began_at = 0.0

    async def run(self, admission: Admission) -> None:
        if fault := admission.obstacle():
            self._batchers.metrics.refused_streams.inc()
            code = status.WS_1013_TRY_AGAIN_LATER
            if admission.is_stopping:
                code = status.WS_1012_SERVICE_RESTART
            await refuse(self._socket, fault, code)
            return
        try:
            with suppress(WebSocketDisconnect, TimeoutError):
                with admission.place(self._deadline.stop):
                    await accept(self._socket)
                    code, fault = await self._start() or await self._converse()
                self._outbox.post([fault] if fault else [])
                await self._outbox.close(code)
        finally:
            self._outbox.discard()

    async def _start(self) -> Ending | None:
        """Opens the stream, or else says why not."""
        async with self._deadline.guarding():
            self._deadline.unless_started_in(self._settings.start_timeout)
            received = await self._socket.receive()
        if self._deadline.ending:
            return self._deadline.ending
        try:
            self._options = _as_start(_decode(received))
            await self._sets.prepare(self._options.gestures)
            gestures = self._sets.latest(self._options.gestures)
            gestures.vocabulary.check(self._options)
            self._open(gestures, self._options)
        except InputError as error:
            return Ending(status.WS_1008_POLICY_VIOLATION, fault_of(error))
        except StoreError as error:
            return Ending(status.WS_1013_TRY_AGAIN_LATER, fault_of(error))
        return None

    async def _converse(self) -> Ending:
        """From `ready` to the last event."""
        try:
            self._outbox.post([Ready(labels=self._stream.labels)])
            self._sets.followers.add(self._follow)
            async with self._deadline.guarding():
                self._deadline.when_idle_for(
                    self._settings.idle_timeout, lambda: (self._n_turns, self._n_in_turn)
                )
                await self._read_until_end()
            ending = self._deadline.ending
            counts = await self._finish()
            if not ending:
                self._outbox.post([Summary.model_validate(counts)])
            return ending or Ending(status.WS_1000_NORMAL_CLOSURE)
        finally:
            self._sets.followers.discard(self._follow)
            self._log_end()
            self._batcher.close(self._stream)

    def _log_end(self) -> None:
        counts = self._counts()
        client = ":".join(map(str, self._socket.client or ()))
        text = ", ".join(f"{number} {name}" for name, number in counts.items())
        log.info(
            "%s - Stream ended: %s", client, text, extra={"fields": {"client": client, **counts}}
        )

    def _open(self, gestures: GestureSet, options: Start) -> None:
        self._batcher = self._batchers[gestures.bundle]
        self._stream = self._batcher.open(
            options, options, options.trace, gestures.taught, self._outbox.post
        )

    def _listen(self, gestures: GestureSet, options: Start) -> None:
        self._outbox.post(self._batcher.engine.listen(self._stream, options, gestures.taught))

    def _follow(self, name: str) -> None:
        """Take up a change to the stream's set."""
        if name != self._options.gestures:
            return
        gestures = self._sets.latest(name)
        if gestures.taught is not self._stream.taught:
            self._listen(gestures, self._options)
            is_deleted = gestures.taught is self._sets.deleted
            cause: Any = "set_deleted" if is_deleted else "set_changed"
            self._outbox.post([Changed(labels=self._stream.labels, cause=cause)])

    async def _read_until_end(self) -> None:
        while True:
            try:
                received = await self._receive()
                if (packed := received.get("bytes")) is not None:
                    for piece, n_frames in self._or_skip(self._pieces, packed):
                        self._batcher.engine.put_packed(self._stream, piece, n_frames)
                        if self._queued(n_frames):
                            await self._give_way()
                    continue
                message = self._or_skip(_decode, received)
                kind = _kind(message)
                if type(message) is list and message and type(message[0]) is dict:
                    await self._put_each(message)
                elif kind == "frame":
                    self._batcher.engine.put(self._stream, message)
                    if self._queued(1):
                        await self._give_way()
                elif kind == "end":
                    return
                elif kind == "configure":
                    await self._configure(validated(Configure, message))
                    await self._give_way()
                else:
                    raise _unexpected(kind)
            except (InputError, StoreError) as error:
                await self._report(error)

    async def _receive(self) -> Message:
        """The next message that is more than a plain frame."""
        self._shortcut.take = self._take_frame
        try:
            return await self._socket.receive()
        finally:
            self._shortcut.take = None

    def _take_frame(self, message: bytes, is_binary: bool) -> bool:
        """Queue a good, lone frame, unless it ends the stream's turn. Or else do nothing."""
        if len(message) > _FRAME_BYTES or self._n_in_turn + 1 >= FRAMES_PER_TURN:
            return False
        packer, packed = self._stream.packer, b""
        try:
            if is_binary:
                packed = message if packer.is_one_frame(message) else b""
            elif _kind(frame := parse_json(message)) == "frame":
                packed = packer.pack(frame)
        except InputError:
            return False
        if packed:
            self._batcher.engine.put_packed(self._stream, packed, 1)
            self._queued(1)
        return bool(packed)

    def _pieces(self, packed: bytes) -> list[tuple[bytes, int]]:
        return self._stream.packer.pieces(packed, FRAMES_PER_TURN)

    async def _put_each(self, frames: list[Any]) -> None:
        self._or_skip(check_message_length, len(frames))
        for frame in frames:
            try:
                self._batcher.engine.put(self._stream, frame)
            except InputError as error:
                await self._report(error)
            if self._queued(1):
                await self._give_way()

    def _queued(self, n_frames: int) -> bool:
        """Have a batch run soon. Returns whether this stream has used up its turn."""
        self._batcher.schedule()
        self._n_in_turn += n_frames
        return self._n_in_turn >= FRAMES_PER_TURN

    async def _give_way(self) -> None:
        self._n_turns += 1
        self._n_in_turn = 0
        await self._batcher.settle()
        if monotonic() - self._turn_began_at < _HURRIED_TURN_S:
            await self._batcher.rest()
        await self._outbox.make_room()
        self._turn_began_at = monotonic()

    async def _report(self, error: HandcueError) -> None:
        # The events of earlier frames go first.
        await self._give_way()
        self._batcher.count_skipped(self._stream)
        self._outbox.post([fault_of(error)])

    def _or_skip(self, read: Callable[[Any], Read], message: Any) -> Read:
        try:
            return read(message)
        except InputError:
            self._stream.n_rejected += 1
            raise

    async def _configure(self, request: Configure) -> None:
        """Applies from the next frame on. A refused request changes nothing."""
        options = self._options.changed(request)
        is_new_set = options.gestures != self._options.gestures
        await self._sets.prepare(options.gestures)
        await self._batcher.settle()
        gestures = self._sets.latest(options.gestures)
        # Labels that were named earlier may have been deleted since. New ones must exist.
        gestures.vocabulary.check(options if is_new_set else request)
        if self._batchers[gestures.bundle] is not self._batcher:
            await self._move(gestures, options)
        else:
            if is_new_set:
                await self._finish()
            self._listen(gestures, options)
        self._options = options
        self._outbox.post([Ready(labels=self._stream.labels)])
        self._follow(options.gestures)

    async def _move(self, gestures: GestureSet, options: Start) -> None:
        """Go on with another bundle. The gesture under way ends; ids and counts carry on."""
        counts = await self._finish()
        self._batcher.close(self._stream)
        self._open(gestures, options)
        self._stream.interaction.n_gestures = counts.pop("gestures")
        self._counts_in_earlier_sets = counts

    async def _finish(self) -> Counter[str]:
        """Close any gesture under way, and count the stream's frames and gestures."""
        self._batcher.end(self._stream)
        await self._batcher.settle()
        return self._counts()

    def _counts(self) -> Counter[str]:
        counts = Counter(self._batcher.engine.summary(self._stream))
        counts.update(self._counts_in_earlier_sets)
        return counts


def _decode(received: Any) -> Any:
    if (text := received.get("text")) is not None:
        return parse_json(text)
    if received["type"] == "websocket.disconnect":
        raise WebSocketDisconnect(received["code"])
    raise InputError("bad_start", _START_ADVICE)


def _kind(message: Any) -> Any:
    return message.get("type", "frame") if type(message) is dict else "frame"


def _as_start(message: Any) -> Start:
    if not isinstance(message, dict) or message.get("type") != "start":
        raise InputError("bad_start", _START_ADVICE)
    return validated(Start, message)


def _unexpected(kind: Any) -> InputError:
    return InputError(
        "bad_message",
        f"A stream that has started takes frames, `configure` and `end`, not {repr(kind)[:40]}.",
    )
