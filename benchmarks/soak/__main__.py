"""Streams come and go, a tenth of them misbehaving; then the server is offered twice its capacity.

    python -m benchmarks.soak --minutes 20

Starts its own server on loopback, prints a table of checks, and exits with 1 if any failed.
The hands are synthetic. Linux only.
"""

import argparse
import asyncio
import json
import os
import sys
from collections import Counter
from collections.abc import Callable, Coroutine, Sequence
from dataclasses import replace
from random import Random
from time import monotonic
from typing import Any

import numpy as np
import psutil
import uvloop

from benchmarks.soak.clients import (
    BAD_SCRIPTS,
    FPS,
    FRAMES_PER_BULK_MESSAGE,
    MANNERS,
    MISDEEDS,
    TAUGHT_SET,
    Script,
    Visit,
    messages_of,
    visit,
)
from benchmarks.speed.footage import compact
from benchmarks.speed.processes import HOST, SERVE, Server, bench, request, running
from handcue.labels import LABELS
from handcue.synthetic import perform

N_SCRIPTS = 40
N_NUDGES = 8
# The server's limit on streams, as a multiple of the crowd.
HEADROOM = 1.25
# The others are connecting, or misbehaving without a stream.
LEAST_OPEN = 0.85
MOST_GROWTH_MIB = 5
MOST_RECOVERED_MS = 100
# The server also refuses streams while it runs late, as it may on a shared machine.
MOST_REFUSED = 0.01
SETTLING_S = 10
NORMAL_CLOSE, TRY_AGAIN_LATER = 1000, 1013


class Soak:
    def __init__(self, server: Server, n_streams: int, limit: int, seconds: float) -> None:
        self._server, self._n_streams, self._limit = server, n_streams, limit
        self._url = f"ws://{HOST}:{server.port}/v1/stream"
        self._seconds, self._surge_s = seconds, min(10, seconds / 5)
        self._alone: dict[Script, list[tuple[Any, ...]]] = {}
        self.has_failed = False

    def check(self, what: str, measured: str, is_met: bool | None = None) -> None:
        verdict = "" if is_met is None else "yes" if is_met else "**no**"
        self.has_failed |= is_met is not None and not is_met
        print(f"| {what} | {measured} | {verdict} |", flush=True)

    async def run(self) -> None:
        lengths = np.linspace(1, 5, N_SCRIPTS) * min(8, self._seconds / 6)
        usual = [
            Script(seed, seconds, manner=seed % len(MANNERS))
            for seed, seconds in enumerate(lengths.tolist())
        ]
        lasting = [replace(script, seconds=4 * self._surge_s) for script in usual]
        brief = [replace(script, seconds=max(4, self._surge_s)) for script in usual]
        await asyncio.to_thread(self._teach)
        for script in (*usual, *lasting, *brief):
            await self._events_alone(script)
        for script in BAD_SCRIPTS:
            messages_of(script)
        await self._come_and_go(usual)
        await self._check_empty("Left behind")
        await self._overload(lasting)
        await self._check_empty("Overload: left behind")
        visits = await self._crowd(brief)
        await self._check_events("Recovery: events as alone", visits)
        self._check_delay("Recovery: delay", visits, MOST_RECOVERED_MS)

    def _teach(self) -> None:
        """Two of the gestures that the hands make, beside all the others as they are shipped."""
        path = f"/v1/sets/{TAUGHT_SET}"
        with self._server.connection() as connection:
            request(connection, path, compact({"include": LABELS}), "PUT")
            for label in ("circle", "swipe_left"):
                examples = [perform([label], seed=seed).frames() for seed in range(3)]
                lesson = compact({"layout": "canonical", "examples": examples})
                request(connection, f"{path}/gestures/{label}", lesson)

    async def _come_and_go(self, scripts: Sequence[Script]) -> None:
        n_bad, visits, misdeeds = self._n_streams // 10, list[Visit](), Counter[str]()
        began, cpu_before = monotonic(), self._server.cpu_s()

        async def behave(rng: Random) -> None:
            await asyncio.sleep(rng.random())
            while monotonic() - began < self._seconds:
                visits.append(got := await visit(self._url, rng.choice(scripts)))
                if got.close_code == TRY_AGAIN_LATER:
                    await asyncio.sleep(1)

        async def misbehave(misdeed: Callable[..., Coroutine[Any, Any, None]], rng: Random) -> None:
            while True:
                await asyncio.sleep(0.2 * rng.random())
                misdeeds[misdeed.__name__.replace("_", " ")] += 1
                await misdeed(self._url, rng)

        async def count_streams() -> None:
            while monotonic() - began < self._seconds:
                await asyncio.sleep(1)
                n_open.append(await self._n_open())

        n_open, mib = list[int](), list[float]()
        async with asyncio.TaskGroup() as group:
            group.create_task(count_streams())
            for seed in range(n_bad, self._n_streams):
                group.create_task(behave(Random(seed)))
            bad = [
                group.create_task(misbehave(MISDEEDS[seed % len(MISDEEDS)], Random(seed)))
                for seed in range(n_bad)
            ]
            while monotonic() - began < self._seconds:
                await asyncio.sleep(min(1, self._seconds / 20))
                mib.append(self._server.resident_bytes() / 2**20)
            load = (self._server.cpu_s() - cpu_before) / (monotonic() - began)
            for task in bad:
                task.cancel()

        self.check(
            f"{self._n_streams} clients for {self._seconds / 60:g} minutes",
            f"{np.median(n_open):.0f} streams open (median), on {load:.0%} of a core",
            np.median(n_open) >= LEAST_OPEN * self._n_streams,
        )
        self.check("Misbehaving visits", ", ".join(f"{k} {n:,}" for k, n in misdeeds.items()))
        await self._check_events("Good clients' events as alone", visits)
        self._check_delay("Good clients' delay", visits)
        # The first quarter is the warm-up.
        _, *quarters = (float(np.median(part)) for part in np.array_split(mib, 4))
        self.check(
            f"Memory grows under {MOST_GROWTH_MIB} MiB after warm-up",
            f"{', '.join(f'{each:.1f}' for each in quarters)} MiB in quarters 2 to 4",
            np.max(quarters) - quarters[0] < MOST_GROWTH_MIB,
        )

    async def _overload(self, scripts: Sequence[Script]) -> None:
        """Twice the streams that it admits, and from those twice the frames it can take."""
        capacity = await self._frames_per_second()
        n_places = self._limit - self._n_streams
        speed = 2 * capacity / n_places / FPS
        flood = Script(0, speed * self._surge_s, FRAMES_PER_BULK_MESSAGE)
        await self._events_alone(flood)
        old = asyncio.create_task(self._crowd(scripts))
        await asyncio.sleep(1 + self._surge_s / 2)
        began, n_new = monotonic(), 2 * self._limit - self._n_streams
        new = await asyncio.gather(*(visit(self._url, flood, speed) for _ in range(n_new)))
        took_s = monotonic() - began
        admitted = [each for each in new if each.close_code != TRY_AGAIN_LATER]
        self.check(
            f"Overload: {2 * self._limit} streams at a limit of {self._limit}",
            f"{n_new - len(admitted)} of {n_new} newcomers refused with {TRY_AGAIN_LATER}",
            0 < len(admitted) <= n_places,
        )
        self.check(
            f"Overload: twice the {capacity:,.0f} frames a second that it can take",
            f"{self._surge_s:g} s of them were slowed to {took_s:.1f} s",
        )
        await self._check_events("Overload: newcomers' events as alone", admitted)
        await self._check_events("Overload: old streams' events as alone", await old)
        self._check_delay("Overload: old streams' delay", await old)

    async def _frames_per_second(self) -> float:
        """With a core to itself, and frames in bulk, which is the cheapest way to send them."""
        script = Script(0, 30 * self._surge_s, FRAMES_PER_BULK_MESSAGE)
        cpu_before = self._server.cpu_s()
        visits = await asyncio.gather(*(visit(self._url, script, np.inf) for _ in range(8)))
        return sum(each.n_used for each in visits) / (self._server.cpu_s() - cpu_before)

    async def _crowd(self, scripts: Sequence[Script]) -> list[Visit]:
        async def arrive(index: int) -> Visit:
            await asyncio.sleep(index / self._n_streams)
            return await visit(self._url, scripts[index % len(scripts)])

        return await asyncio.gather(*map(arrive, range(self._n_streams)))

    async def _events_alone(self, script: Script) -> list[tuple[Any, ...]]:
        if script not in self._alone:
            self._alone[script] = (await visit(self._url, script, np.inf)).events
        return self._alone[script]

    async def _is_tie(self, got: Visit) -> bool:
        """Whether the stream gets these events alone once its input is rounded differently."""
        for nudge in range(1, 1 + N_NUDGES):
            if got.events == await self._events_alone(replace(got.script, nudge=nudge)):
                return True
        return False

    async def _check_events(self, what: str, visits: Sequence[Visit]) -> None:
        n_ties = n_wrong = n_refused = 0
        for got in visits:
            if got.close_code == TRY_AGAIN_LATER and not got.events:
                n_refused += 1
            elif (got.close_code, got.n_used) != (NORMAL_CLOSE, got.script.n_frames):
                n_wrong += 1
                print(f"Closed with {got.close_code}: {got.script}", file=sys.stderr)
            elif differing := set(got.events) ^ set(self._alone[got.script]):
                is_tie = await self._is_tie(got)
                n_ties, n_wrong = n_ties + is_tie, n_wrong + (not is_tie)
                print(f"Differs in {differing}: {got.script}", file=sys.stderr)
            else:
                n_wrong += got.events != self._alone[got.script]
        n_events = sum(len(got.events) for got in visits)
        self.check(
            what,
            f"{len(visits):,} streams, {n_events:,} events, "
            f"{sum(got.n_updates for got in visits):,} updates: "
            f"{n_wrong} streams wrong, {n_ties} with a rounding tie, {n_refused} refused",
            n_events > 0 and not n_wrong and n_refused <= MOST_REFUSED * len(visits),
        )

    def _check_delay(self, what: str, visits: Sequence[Visit], most_ms: float = 0) -> None:
        """From when a gesture's deciding frame was due to be sent, to the event's arrival."""
        delays_ms = [delay for got in visits for delay in got.latencies_ms]
        median, p99 = np.percentile(delays_ms or [np.nan], [50, 99]).tolist()
        self.check(
            f"{what}, median under {most_ms} ms" if most_ms else what,
            f"median {median:.1f} ms, p99 {p99:.1f} ms",
            median < most_ms if most_ms else None,
        )

    async def _check_empty(self, what: str) -> None:
        deadline = monotonic() + SETTLING_S
        while True:
            await asyncio.sleep(0.2)
            n_sockets = self._n_sockets()
            n_open = await self._n_open()
            if not (n_open or n_sockets) or monotonic() > deadline:
                break
        self.check(what, f"{n_open} streams, {n_sockets} sockets", not (n_open or n_sockets))

    def _n_sockets(self) -> int:
        connections = psutil.Process(self._server.pid).net_connections("tcp")
        return sum(each.status != psutil.CONN_LISTEN for each in connections)

    async def _n_open(self) -> int:
        def ask() -> int:
            with self._server.connection() as connection:
                return json.loads(request(connection, "/healthz"))["streams"]

        return await asyncio.to_thread(ask)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--minutes", type=float, default=20, help="of coming and going")
    parser.add_argument("--streams", type=int, default=200)
    arguments = parser.parse_args()
    if arguments.minutes < 0.1 or arguments.streams < 10:
        parser.error("give at least 0.1 minutes and 10 streams")
    limit = round(HEADROOM * arguments.streams)
    with bench() as scratch:
        os.environ["HANDCUE_MAX_STREAMS"] = str(limit)
        log = scratch / "server.log"
        with running(("sh", "-c", 'exec "$@" >"$0" 2>&1', str(log), *SERVE)) as server:
            soak = Soak(server, arguments.streams, limit, 60 * arguments.minutes)
            print("| Check | Measured | Met |\n| --- | --- | --- |")
            uvloop.run(soak.run())
        _, *tracebacks = log.read_text().split("Traceback")
    soak.check("Exceptions in the server's log", str(len(tracebacks)), not tracebacks)
    if tracebacks:
        print(f"Traceback{tracebacks[0][:6000]}", file=sys.stderr)
    sys.exit(soak.has_failed)


if __name__ == "__main__":
    main()
