"""The soak test's clients: those that follow the protocol, and six kinds that do not."""

import asyncio
import json
import socket
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from random import Random
from time import monotonic
from typing import Any

import numpy as np
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed
from websockets.frames import Opcode

from benchmarks.speed.load import framed
from handcue import Recording, Source
from handcue.synthetic import improvise

FPS = 30
PATIENCE_S = 180
FRAMES_PER_BULK_MESSAGE = 128
LONGEST_TAKE_S = 60
# A few units in the last place of a float32.
ROUNDING = 3e-7
YEAR_MS = 365 * 24 * 3600e3
_START = {"type": "start", "layout": "canonical"}
_END = json.dumps({"type": "end"})
TAUGHT_SET = "taught"
_ENGAGE = {"engage": {"label": "ok", "idle_ms": 3000}, "hold_ms": {"two": 500}}
MANNERS: tuple[dict[str, Any], ...] = (
    {},
    {"gestures": TAUGHT_SET},
    _ENGAGE,
    {"updates": True},
    {"gestures": TAUGHT_SET, "updates": True, **_ENGAGE},
)


@dataclass(frozen=True)
class Script:
    """What a client sends: a synthetic hand, repeated if it lasts over `LONGEST_TAKE_S`."""

    seed: int
    seconds: float
    frames_per_message: int = 1
    nudge: int = 0  # if not 0, seeds a change of rounding's size to every coordinate
    leap_ms: float = 0  # added to the clock once a second
    manner: int = 0  # which of `MANNERS` it starts with

    @property
    def n_frames(self) -> int:
        return round(self.seconds * FPS)


@cache
def messages_of(script: Script) -> list[bytes]:
    """Framed in advance, so that a frame costs the sender one write."""
    joints = improvise(script.seed, min(script.seconds, LONGEST_TAKE_S), fps=FPS).joints
    numbers = np.arange(script.n_frames)
    joints = joints[numbers % len(joints)]
    if script.nudge:
        joints *= 1 + ROUNDING * np.random.default_rng(script.nudge).standard_normal(joints.shape)
    times_ms = numbers * 1000 / FPS + numbers // FPS * script.leap_ms
    packed = Recording.from_array(Source.canonical(), joints, times_ms).packed
    size = len(packed) // script.n_frames * script.frames_per_message
    return [framed(packed[at : at + size]) for at in range(0, len(packed), size)]


@dataclass
class Visit:
    """What a well-behaved client got."""

    script: Script
    events: list[tuple[Any, ...]] = field(default_factory=list)
    latencies_ms: list[float] = field(default_factory=list)
    n_used: int = 0
    n_updates: int = 0
    close_code: int | None = None


@asynccontextmanager
async def _opened(url: str) -> AsyncIterator[ClientConnection]:
    options: dict[str, Any] = {"compression": None, "ping_interval": None, "proxy": None}
    client = await connect(url, open_timeout=PATIENCE_S, **options)
    try:
        with suppress(ConnectionClosed):
            yield client
    finally:
        client.transport.abort()


async def _send(client: ClientConnection, messages: Iterable[bytes], gap_s: float) -> None:
    """On a fixed schedule, which does not slow down when the server does."""
    began = monotonic()
    for index, message in enumerate(messages):
        if (wait_s := began + index * gap_s - monotonic()) > 0:
            await asyncio.sleep(wait_s)
        if client.transport.is_closing():
            return
        client.transport.write(message)


async def visit(url: str, script: Script, speed: float = 1) -> Visit:
    """One stream from `start` to `summary`, at `speed` times real time."""
    got = Visit(script)

    async def read(client: ClientConnection, began: float) -> None:
        with suppress(ConnectionClosed):
            async for text in client:
                event = json.loads(text)
                if event["type"] == "summary":
                    got.n_used = event["frames"]
                    continue
                # A client that is behind is sent only the newest of these.
                if event["type"] in ("hand", "pair"):
                    got.n_updates += 1
                    continue
                got.events.append(tuple(map(event.get, ("type", "id", "label", "t"))))
                if event["type"] == "gesture":
                    got.latencies_ms.append(1000 * (monotonic() - began) - event["t"] / speed)

    async with _opened(url) as client, asyncio.timeout(script.seconds / speed + PATIENCE_S):
        await client.send(json.dumps(_START | MANNERS[script.manner]))
        if json.loads(await client.recv())["type"] == "ready":
            reading = asyncio.create_task(read(client, monotonic()))
            await _send(client, messages_of(script), script.frames_per_message / FPS / speed)
            await client.send(_END)
            await reading
        await client.wait_closed()
    got.close_code = client.close_code
    return got


_SHORT = Script(0, 5)
_FLOOD = Script(1, 100)
# Traced, its events overfill the network's buffers and then the server's.
_UNREAD = Script(2, 1200, FRAMES_PER_BULK_MESSAGE)
_LEAPING = [Script(3, 8, leap_ms=leap_ms) for leap_ms in (YEAR_MS, -YEAR_MS, 450)]
BAD_SCRIPTS = (_SHORT, _FLOOD, _UNREAD, *_LEAPING)


async def _ignore_replies(client: ClientConnection, seconds: float) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            async for _ in client:
                pass


async def floods(url: str, rng: Random) -> None:
    await visit(url, _FLOOD, np.inf)
    await asyncio.sleep(rng.uniform(2, 6))


async def never_reads(url: str, rng: Random) -> None:
    async with _opened(url) as client:
        link = client.transport.get_extra_info("socket")
        link.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        client.transport.pause_reading()
        await client.send(json.dumps(_START | {"trace": True}))
        await _send(client, messages_of(_UNREAD), 0.02)
        # Some leave before the server's patience ends, and some after.
        await asyncio.sleep(rng.uniform(10, 60))


async def vanishes_mid_frame(url: str, rng: Random) -> None:
    *whole, last = messages_of(_SHORT)[: rng.randint(1, _SHORT.n_frames)]
    async with _opened(url) as client:
        await client.send(json.dumps(_START))
        await _send(client, [*whole, last[: rng.randrange(1, len(last))]], 1 / FPS)


async def sends_garbage(url: str, rng: Random) -> None:
    texts = (b"{", b"[]", b'{"t": "now", "hands": 3}', b'{"type": "start"}', b"[" * 5000)
    garbage = [
        rng.choice(
            (framed(rng.randbytes(rng.randrange(600))), framed(rng.choice(texts), Opcode.TEXT))
        )
        for _ in range(rng.randint(FPS, 5 * FPS))
    ]
    async with _opened(url) as client:
        await client.send(json.dumps(_START))
        # The last is no WebSocket frame at all.
        await _send(client, [*garbage, rng.randbytes(64)], 1 / FPS)
        await _ignore_replies(client, 1)


async def never_starts(url: str, rng: Random) -> None:
    async with _opened(url) as client:
        await _ignore_replies(client, rng.uniform(5, 40))


async def leaps_in_time(url: str, rng: Random) -> None:
    await visit(url, rng.choice(_LEAPING))


MISDEEDS = (floods, never_reads, vanishes_mid_frame, sends_garbage, never_starts, leaps_in_time)
