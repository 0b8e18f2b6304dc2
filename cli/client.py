"""The client behind `replay`, `demo` and `eval`."""

import asyncio
import shutil
import time
from collections.abc import AsyncIterable, AsyncIterator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, NamedTuple

from pydantic import Field, TypeAdapter
from pydantic_core import from_json, to_json
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException
from websockets.frames import CloseCode

from handcue.classification import Classification
from handcue.detector.events import Event
from handcue.detector.options import DetectorOptions
from handcue.errors import HandcueError
from handcue.hands.frames import HEADER
from handcue.hands.layouts import Source
from handcue.hands.recording import Recording
from handcue.selection import Passage, Selection

_PATH = "/v1/stream"
# A leap of the recording's clock is not waited out.
_LONGEST_PAUSE_S = 2.0
_MOST_MESSAGE_BYTES = 60_000
# Of a `configure`.
_REFUSALS = ("bad_option", "unknown_set", "unknown_label", "clips_only")
_EVENT: TypeAdapter[Event] = TypeAdapter(Annotated[Event, Field(discriminator="type")])


class Endpoint(NamedTuple):
    """A server's base URL, one of its sets, and its key."""

    url: str
    gestures: str = "default"
    key: str | None = None

    @property
    def socket_url(self) -> str:
        scheme, _, address = self.url.rpartition("://")
        scheme = {"": "ws", "http": "ws", "https": "wss"}.get(scheme, scheme)
        return f"{scheme}://{address.rstrip('/').removesuffix(_PATH)}{_PATH}"


@contextmanager
def own_server(model: Path | None) -> Iterator[Endpoint]:
    """A server on a free loopback port, for the bundle `model` or else the shipped one."""
    from handcue.runtime.bundle import DEFAULT_BUNDLE, Bundle
    from handcue.server.run import background_server
    from handcue.server.settings import Settings

    shipped = DEFAULT_BUNDLE.resolve()
    folder = model.resolve() if model else shipped
    with TemporaryDirectory() as scratch:
        if folder != shipped and folder.name == shipped.name:
            # Sets are named after their folders, and this name is taken.
            Bundle.load(folder)
            folder = shutil.copytree(folder, Path(scratch, "candidate"))
        store = f"sqlite:///{scratch}/sets.db"
        # The keys in the environment are another server's.
        settings = Settings(model=[folder], store=store, api_key=None, recognition_key=None)
        with background_server(settings) as url:
            yield Endpoint(url, folder.name)


def stream_events(
    endpoint: Endpoint, recording: Recording, listening: DetectorOptions, paced: bool = False
) -> Iterator[Event]:
    """Send a recording, at its own pace if `paced`, and yield the events as they arrive."""
    selection = Selection(**dict(listening) | {"gestures": endpoint.gestures})
    return replayed(endpoint, recording, [Passage(0, selection)], paced)


def replayed(
    endpoint: Endpoint, recording: Recording, passages: Sequence[Passage], paced: bool
) -> Iterator[Event]:
    """As `stream_events`, with a `configure` before each later one of the `passages`."""
    start = option_fields(recording.source, passages[0].selection)
    return converse(endpoint, start, _messages(recording, passages, paced))


def converse(
    endpoint: Endpoint, start: dict[str, Any], messages: AsyncIterable[bytes | str]
) -> Iterator[Event]:
    """Open a stream with the fields of `start`, send `messages`, and yield the events."""
    # One thread owns the socket. Reading and writing TLS from two can hang the handshake.
    with asyncio.Runner() as runner:
        socket, sending = runner.run(_connected(endpoint)), None
        try:
            # A full server has closed already, and its reason is waiting to be read.
            with suppress(ConnectionClosed):
                runner.run(socket.send(to_json({"type": "start"} | start), text=True))
            if (answer := from_json(runner.run(socket.recv())))["type"] == "error":
                raise HandcueError(answer["code"], answer["message"])
            # Beside the reading: a server whose events go unread stops reading frames.
            sending = runner.get_loop().create_task(_send(socket, messages))
            while (message := from_json(runner.run(socket.recv())))["type"] != "summary":
                if message.get("code") in _REFUSALS:
                    raise HandcueError(message["code"], message["message"])
                if message["type"] != "ready":  # as when the set is taught meanwhile
                    yield _EVENT.validate_python(message)
            runner.get_loop().run_until_complete(sending)
        except ConnectionClosed as error:
            has_stopped = error.rcvd and error.rcvd.code == CloseCode.SERVICE_RESTART
            cause = "the server is stopping" if has_stopped else error
            raise HandcueError("disconnected", f"The stream was cut short: {cause}.") from None
        finally:
            if sending:
                sending.cancel()
            runner.run(socket.close())


def classified(
    endpoint: Endpoint, recording: Recording, listening: DetectorOptions
) -> Classification:
    """What `/v1/classify` says of a trimmed clip, at the endpoint of `own_server`."""
    body = option_fields(recording.source, listening) | {"gestures": endpoint.gestures}
    body["frames"] = list(recording.frames())
    with closing(HTTPConnection(endpoint.url.removeprefix("http://"))) as connection:
        connection.request(
            "POST", "/v1/classify", to_json(body), {"Content-Type": "application/json"}
        )
        response = connection.getresponse()
        answer = from_json(response.read())
    if response.status != 200:
        raise HandcueError(answer["code"], answer["message"])
    return Classification(**answer)


def option_fields(source: Source, listening: DetectorOptions) -> dict[str, Any]:
    return source.model_dump() | listening.model_dump(exclude_defaults=True)


async def _connected(endpoint: Endpoint) -> ClientConnection:
    headers = {"Authorization": f"Bearer {endpoint.key.strip()}"} if endpoint.key else {}
    try:
        return await connect(
            endpoint.socket_url, additional_headers=headers, compression=None, proxy=None
        )
    except (OSError, ValueError, WebSocketException) as error:
        if isinstance(error, InvalidStatus) and error.response.status_code == 401:
            advice = "The server needs its key. Give the right one as --key or HANDCUE_API_KEY."
            raise HandcueError("unauthorized", advice) from None
        raise HandcueError(
            "no_server",
            f"Cannot open {endpoint.socket_url} ({error}). Start `handcue serve`, or check --url.",
        ) from None


async def _send(socket: ClientConnection, messages: AsyncIterable[bytes | str]) -> None:
    # The receiving side reports a closed socket.
    with suppress(ConnectionClosed):
        try:
            async for message in messages:
                await socket.send(message)
        finally:
            await socket.send('{"type": "end"}')


async def _messages(
    recording: Recording, passages: Sequence[Passage], paced: bool
) -> AsyncIterator[bytes | str]:
    parts = recording.parts([passage.first for passage in passages])
    for (first, selection), part in zip(passages, parts, strict=True):
        if first:
            yield to_json({"type": "configure"} | selection.model_dump()).decode()
        frames = part.packed_frames()
        for due, message in _on_time(frames) if paced else ((0.0, one) for one in _joined(frames)):
            await asyncio.sleep(due - time.monotonic())
            yield message


def _joined(frames: Iterable[bytes]) -> Iterator[bytes]:
    message = bytearray()
    for frame in frames:
        if len(message) + len(frame) > _MOST_MESSAGE_BYTES:
            yield bytes(message)
            message.clear()
        message += frame
    if message:
        yield bytes(message)


def _on_time(frames: Iterable[bytes]) -> Iterator[tuple[float, bytes]]:
    """Each frame, after the monotonic time at which it is due."""
    due, last_ms = time.monotonic(), None
    for frame in frames:
        t_ms = HEADER.unpack_from(frame)[0]
        if last_ms is not None:
            due += min(max(0, t_ms - last_ms) / 1000, _LONGEST_PAUSE_S)
        last_ms = t_ms
        yield due, frame
