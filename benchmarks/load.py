"""Streams on a fixed schedule, which does not slow down when the server does."""

import asyncio
import json
import time
from collections.abc import Sequence
from dataclasses import dataclass

import psutil
from websockets.asyncio.client import ClientConnection, connect
from websockets.frames import Frame, Opcode


@dataclass(frozen=True)
class Outcome:
    n_frames: int
    n_gestures: int
    server_cpu_s: float
    wall_s: float
    worst_lag_s: float


async def run_load(
    url: str, server: psutil.Process, scripts: Sequence[Sequence[str]], n_streams: int, fps: float
) -> Outcome:
    """Each stream sends one of `scripts`, of equal lengths. Streams are spread evenly in time."""
    # Framed in advance, so that the sender keeps its schedule with little CPU.
    framed = [
        [Frame(Opcode.TEXT, text.encode()).serialize(mask=True) for text in script]
        for script in scripts
    ]
    clients = [await _start(url) for _ in range(n_streams)]
    n_frames, worst_lag = n_streams * len(scripts[0]), 0.0
    cpu_before, began = _cpu_s(server), time.monotonic()
    for count in range(n_frames):
        index, stream = divmod(count, n_streams)
        lag = time.monotonic() - began - count / (fps * n_streams)
        if lag < 0 or stream == 0:
            await asyncio.sleep(-lag)
        worst_lag = max(worst_lag, lag)
        clients[stream].transport.write(framed[stream % len(framed)][index])
    # Every reply is still to be read, so this also waits for a server that has fallen behind.
    summaries = await asyncio.gather(*map(_end, clients))
    cpu_s, wall_s = _cpu_s(server) - cpu_before, time.monotonic() - began
    if (n_used := sum(summary["frames"] for summary in summaries)) != n_frames:
        raise RuntimeError(f"The server used {n_used} of {n_frames} frames.")
    n_gestures = sum(summary["gestures"] for summary in summaries)
    return Outcome(n_frames, n_gestures, cpu_s, wall_s, worst_lag)


async def _start(url: str) -> ClientConnection:
    client = await connect(url, max_queue=None, ping_interval=None, proxy=None)
    await client.send(json.dumps({"type": "start", "layout": "canonical"}))
    await client.recv()
    return client


async def _end(client: ClientConnection) -> dict[str, int]:
    await client.send(json.dumps({"type": "end"}))
    return json.loads([reply async for reply in client][-1])


def _cpu_s(process: psutil.Process) -> float:
    times = process.cpu_times()
    return times.user + times.system
