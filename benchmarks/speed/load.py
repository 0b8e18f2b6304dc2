"""Streams on a fixed schedule, which does not slow down when the server does."""

import gc
import json
import select
import socket
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache
from time import perf_counter

import numpy as np
from websockets.client import ClientProtocol
from websockets.frames import Frame, Opcode
from websockets.uri import parse_uri

from benchmarks.speed.footage import FPS, compact, footage
from benchmarks.speed.processes import HOST, Server
from handcue.arrays import Array

N_TAKES = 60
# Streams start at random within one of the network's steps, so that they do not step together.
STAGGER_S = 0.1
# A sleep overshoots, so this close to its next frame the sender polls.
POLL_S = 0.002
PATIENCE_S = 60


@dataclass(frozen=True)
class Outcome:
    n_frames: int
    server_cpu_s: float
    wall_s: float
    resident_bytes: int  # the server's, with every stream still open
    latencies_ms: Array  # of each event, from when its deciding frame was due to be sent
    lags_ms: Array  # how late the sender was with each frame


class _Client:
    """A socket that only notes what arrives and when, to be parsed once the clock has stopped."""

    def __init__(self, link: socket.socket, server: Server, options: Mapping[str, object]) -> None:
        self.link = link
        self.chunks: list[tuple[float, bytes]] = []
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        self._protocol = ClientProtocol(parse_uri(f"ws://{HOST}:{server.port}/v1/stream"))
        self._protocol.send_request(self._protocol.connect())
        link.sendall(b"".join(self._protocol.data_to_send()))
        while not self._protocol.events_received():
            self._protocol.receive_data(self._read())
        start = {"type": "start", "layout": footage().source.layout, **options}
        link.sendall(framed(compact(start), Opcode.TEXT))
        self.messages_until("ready")
        link.settimeout(None)  # with a timeout, every send would poll first

    def _read(self) -> bytes:
        if not (chunk := self.link.recv(2**16)):
            raise RuntimeError("The server closed a stream.")
        return chunk

    def receive(self) -> None:
        chunk = self._read()
        self.chunks.append((perf_counter(), chunk))

    def messages_until(self, kind: str) -> list[tuple[float, dict]]:
        """Each message with its time of arrival."""
        messages: list[tuple[float, dict]] = []
        while not messages or messages[-1][1]["type"] != kind:
            if not self.chunks:
                self.receive()
            at, chunk = self.chunks.pop(0)
            self._protocol.receive_data(chunk)
            for frame in self._protocol.events_received():
                if frame.opcode is Opcode.TEXT:
                    messages.append((at, json.loads(bytes(frame.data))))
                    if messages[-1][1]["type"] == "error":
                        raise RuntimeError(messages[-1][1]["message"])
        return messages


@contextmanager
def opened(
    server: Server, n_streams: int, n_traced: int = 0, **options: object
) -> Iterator[list[_Client]]:
    with ExitStack() as stack:
        links = (
            stack.enter_context(socket.create_connection((HOST, server.port), PATIENCE_S))
            for _ in range(n_streams)
        )
        yield [
            _Client(link, server, {"trace": index < n_traced, **options})
            for index, link in enumerate(links)
        ]


def run_load(
    server: Server,
    n_streams: int,
    seconds: float,
    binary: bool = True,
    n_traced: int = 0,
    **options: object,
) -> Outcome:
    """One frame to a message. A traced stream gets an event at every step, ten a second."""
    scripts = [_script(seconds, index % N_TAKES, binary) for index in range(n_streams)]
    n_each = len(scripts[0])
    starts = np.random.default_rng(0).uniform(0, STAGGER_S, n_streams)
    dues = starts[:, None] + np.arange(n_each) / FPS
    with opened(server, n_streams, n_traced, **options) as clients:
        order = np.unravel_index(np.argsort(dues, axis=None), dues.shape)
        schedule = [
            (due, clients[stream].link, scripts[stream][index])
            for due, stream, index in zip(dues[order].tolist(), *order, strict=True)
        ]
        cpu_before = server.cpu_s()
        began, lags = _play(clients, schedule)
        resident_bytes, ended = server.resident_bytes(), perf_counter()
        for client in clients:
            client.link.settimeout(PATIENCE_S)
            client.link.sendall(framed(b'{"type": "end"}', Opcode.TEXT))
        replies = [client.messages_until("summary") for client in clients]
        cpu_s = server.cpu_s() - cpu_before
    if (n_used := sum(messages[-1][1]["frames"] for messages in replies)) != dues.size:
        raise RuntimeError(f"The server used {n_used} of {dues.size} frames.")
    latencies = [
        1000 * (at - began - start) - event["t"]
        for start, messages in zip(starts, replies, strict=True)
        for at, event in messages[:-1]
        # What `end` brings about has no deciding frame, and bears one of the last frames' times.
        if at < ended or event["t"] < 1000 * (seconds - 2 * STAGGER_S)
    ]
    return Outcome(
        dues.size, cpu_s, ended - began, resident_bytes, np.array(latencies), 1000 * np.array(lags)
    )


def _play(
    clients: list[_Client], schedule: list[tuple[float, socket.socket, bytes]]
) -> tuple[float, list[float]]:
    """Returns when the schedule began, and how late each message was sent."""
    by_number = {client.link.fileno(): client for client in clients}
    lags = []

    def listen_until(due: float) -> None:
        while True:
            for number, _ in arrivals.poll(max(0, due - perf_counter() - POLL_S), 64):
                by_number[number].receive()
            if perf_counter() >= due:
                return

    with select.epoll() as arrivals, ExitStack() as stack:
        for number in by_number:
            arrivals.register(number, select.EPOLLIN)
        gc.disable()
        stack.callback(gc.enable)
        began = perf_counter()
        for due, link, message in schedule:
            listen_until(began + due)
            lags.append(perf_counter() - began - due)
            link.sendall(message)
        listen_until(perf_counter() + STAGGER_S)
    return began, lags


@cache
def _script(seconds: float, take: int, binary: bool) -> list[bytes]:
    """Framed in advance, so that the sender keeps its schedule with little CPU."""
    if binary:
        return [framed(one) for one in footage().binary_frames(seconds, take)]
    return [framed(compact(one), Opcode.TEXT) for one in footage().frames(seconds, take)]


def framed(data: bytes, opcode: Opcode = Opcode.BINARY) -> bytes:
    return Frame(opcode, data).serialize(mask=True)
