"""Measures handcue's speed beside its peers, prints Markdown, and draws latency against load.

python -m benchmarks.speed [--only NAME...] [--quick] [--plot FILE]
"""

import argparse
import json
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from timeit import repeat
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from websockets.sync.client import connect

from benchmarks.speed.footage import FPS, footage
from benchmarks.speed.kernel import COUNTS, kernel_figures
from benchmarks.speed.load import Outcome, opened, run_load
from benchmarks.speed.others import calling, slowest_calls
from benchmarks.speed.processes import (
    HANDCUE,
    HOST,
    OTHER_CORE,
    OWN_CORE,
    ROOT,
    SERVE,
    SERVE_NOTHING,
    Server,
    bench,
    output_of,
    request,
    running,
)
from benchmarks.speed.recognition import OURS, recognition_us
from handcue.synthetic import perform

N_TRACED = 10
N_BATCHED = 64
MOST_KERNEL_ERROR = 1e-3


@dataclass(frozen=True)
class Plan:
    plot: Path
    crowd: int = 300
    loads: tuple[int, ...] = (1, 10, 50, 100, 200, 300, 400, 500, 600, 800)
    seconds: float = 3
    n_rounds: int = 3
    long_minutes: float = 10
    busy_seconds: float = 75  # the load answers no pings, and is dropped for that after 80


QUICK = {"crowd": 20, "loads": (1, 20), "n_rounds": 1, "long_minutes": 0.2}
QUICK |= {"seconds": 0.4, "busy_seconds": 0.4}


class Row(NamedTuple):
    what: str
    measured: str
    detail: str = ""


def cost(plan: Plan, server: Server) -> Iterator[Row]:
    with running(SERVE_NOTHING) as empty:
        run_load(empty, 1, 0.2)
        costs: dict[tuple[bool, Server], list[float]] = {}
        # The servers take turns, so a busy machine slows them alike.
        for _, binary, one in product(range(plan.n_rounds), (True, False), (server, empty)):
            outcome = run_load(one, plan.crowd, plan.seconds, binary)
            costs.setdefault((binary, one), []).append(outcome.server_cpu_s / outcome.n_frames)
    for binary, name in ((True, "binary"), (False, "JSON")):
        ours, floor = (1e6 * median(costs[binary, one]) for one in (server, empty))
        what = f"Server CPU per {name} frame, {plan.crowd} streams, against the empty loop"
        yield Row(what, f"{ours / floor:.2f}×", f"{ours:.1f} µs against {floor:.1f} µs")


def updates(plan: Plan, server: Server) -> Iterator[Row]:
    for n_streams in (1, plan.crowd):
        costs: dict[bool, list[float]] = {False: [], True: []}
        for _, is_on in product(range(plan.n_rounds), costs):
            outcome = run_load(server, n_streams, plan.seconds, updates=is_on)
            costs[is_on].append(1e6 * outcome.server_cpu_s / outcome.n_frames)
        off, on = map(median, costs.values())
        what = f"Server CPU per binary frame with `updates`, against none, streams: {n_streams}"
        yield Row(what, f"{on / off:.2f}×", f"{on:.1f} µs against {off:.1f} µs")


def latency(plan: Plan, server: Server) -> Iterator[Row]:
    # A lone stream has few events, and so needs longest.
    longer = {1: 7, plan.crowd: 3}
    outcomes = {
        n: run_load(server, n, plan.seconds * longer.get(n, 1), n_traced=N_TRACED)
        for n in plan.loads
    }
    _draw(outcomes, plan.plot)
    for n, outcome in outcomes.items():
        what = f"Deciding frame to event, p99, {n} stream{'s' * (n > 1)}"
        yield _latency_row(what, outcome)


def _latency_row(what: str, outcome: Outcome) -> Row:
    p50, p99 = np.percentile(outcome.latencies_ms, (50, 99))
    detail = (
        f"p50 {p50:.2f} ms; {len(outcome.latencies_ms)} events; "
        f"{outcome.server_cpu_s / outcome.wall_s:.0%} of a core; "
        f"sender's own p99 lag {np.percentile(outcome.lags_ms, 99):.2f} ms"
    )
    return Row(what, f"{p99:.2f} ms", detail)


def _draw(outcomes: dict[int, Outcome], path: Path) -> None:
    figure = Figure(figsize=(7, 3.8), layout="constrained")
    axes = figure.subplots()
    for percent in (99, 50):
        values = [np.percentile(one.latencies_ms, percent) for one in outcomes.values()]
        axes.semilogy(list(outcomes), values, marker="o", label=f"p{percent}")
    axes.set(xlabel=f"Streams at {FPS} fps, on one core", ylabel="Deciding frame to event, ms")
    axes.set_title(f"Replaying {footage().credit}", fontsize="medium")
    axes.yaxis.set_major_formatter("{x:g}")
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25, which="both", axis="y")
    axes.legend(frameon=False)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=150)


def recognition(plan: Plan, _: Server) -> Iterator[Row]:
    for name, n_streams, seconds in (
        (f"{N_BATCHED} streams batched", N_BATCHED, 1),
        ("a single stream", 1, round(10 * plan.seconds)),
    ):
        times = recognition_us(n_streams, seconds, 1 + plan.n_rounds)
        ours = times.pop(OURS)
        for peer, theirs in times.items():
            yield Row(
                f"Recognition CPU per stream-second, {name}, against {peer}",
                f"{theirs / ours:.2f}× less",
                f"{ours:.0f} µs against {theirs:.0f} µs",
            )


def kernel(plan: Plan, _: Server) -> Iterator[Row]:
    return _kernel_rows("", kernel_figures())


def other_cpus(plan: Plan, _: Server) -> Iterator[Row]:
    for cpu, name in (("haswell", "AVX2"), ("generic", "a generic CPU")):
        # Given only a name, Numba would keep this machine's features.
        printed = output_of(
            sys.executable,
            "-m",
            "benchmarks.speed.kernel",
            NUMBA_CPU_NAME=cpu,
            NUMBA_CPU_FEATURES="",
        )
        yield from _kernel_rows(f", held to {name}", json.loads(printed))


def _kernel_rows(held: str, figures: list[dict[str, float]]) -> Iterator[Row]:
    for count, one in zip(COUNTS, figures, strict=True):
        verdict = "" if one["kernel_error"] < MOST_KERNEL_ERROR else ", but WRONG"
        yield Row(
            f"Eigen kernel against `torch.linalg.eigh` and log, {count} matrices{held}",
            f"{one['torch_us'] / one['kernel_us']:.1f}×{verdict}",
            "{kernel_us:.1f} µs against {torch_us:.1f} µs; "
            "largest error {kernel_error:.0e} against {torch_error:.0e}".format(**one),
        )


def rest(plan: Plan, server: Server) -> Iterator[Row]:
    seconds = 60 * plan.long_minutes
    long, clip = footage().body(seconds), footage().body(60 / FPS)
    with server.connection() as connection:
        call = partial(request, connection)
        wall_s, cpu_s = _timed(partial(call, "/v1/detect", long), server, plan.n_rounds)
        yield Row(
            f"`/v1/detect` on a {plan.long_minutes:g}-minute recording, against real time",
            f"{seconds / wall_s:,.0f}×",
            f"{wall_s:.2f} s for {len(long) / 1e6:.1f} MB of JSON; server CPU {cpu_s:.2f} s",
        )
        wall_s, cpu_s = _timed(partial(call, "/v1/classify", clip), server, 50 * plan.n_rounds)
    what, detail = "`/v1/classify`, 60 frames, round trip", f"server CPU {1e3 * cpu_s:.2f} ms"
    yield Row(what, f"{1e3 * wall_s:.2f} ms", detail)


def _timed(call: Callable[[], object], server: Server, n_calls: int) -> tuple[float, float]:
    """The median time and the server's mean CPU time, after one call to warm up."""
    call()
    before = server.cpu_s()
    return median(repeat(call, repeat=n_calls, number=1)), (server.cpu_s() - before) / n_calls


def interference(plan: Plan, _: Server) -> Iterator[Row]:
    calls = slowest_calls(plan.long_minutes / 10)
    with running() as server, calling(server, calls) as counts:
        outcome = run_load(server, N_TRACED, plan.busy_seconds, n_traced=N_TRACED)
    what = f"Deciding frame to event, p99, {N_TRACED} streams, while others call"
    row, done = _latency_row(what, outcome), (f"{name}: {n.value}" for name, n in counts.items())
    yield row._replace(
        detail=f"{row.detail}; longest {outcome.latencies_ms.max():.0f} ms; {', '.join(done)}"
    )


def first_start(plan: Plan, _: Server) -> Iterator[Row]:
    frames = perform(["swipe_left"]).frames()

    def gives_an_event(port: int) -> bool:
        url = f"ws://{HOST}:{port}/v1/stream"
        with suppress(ConnectionError), connect(url, proxy=None) as link:
            for message in ({"type": "start", "layout": "canonical"}, *frames):
                link.send(json.dumps(message))
            return any(json.loads(message)["type"] == "gesture" for message in link)
        return False

    def seconds(**variables: str) -> float:
        with running(SERVE, gives_an_event, **variables) as server:
            return server.start_s

    with TemporaryDirectory() as empty:
        first, later = seconds(NUMBA_CACHE_DIR=empty), seconds()
    what = "First start, to the first event, against a later start"
    yield Row(what, f"{first / later:.2f}×", f"{first:.2f} s against {later:.2f} s")


def footprint(plan: Plan, _: Server) -> Iterator[Row]:
    with running() as fresh:
        yield Row("Start to ready, after the first run", f"{fresh.start_s:.2f} s")
        alone = run_load(fresh, 1, plan.seconds / 2).resident_bytes
        crowded = run_load(fresh, plan.crowd, plan.seconds).resident_bytes
        with opened(fresh, plan.crowd):
            before = fresh.cpu_s()
            time.sleep(plan.seconds)
            idle = (fresh.cpu_s() - before) / plan.seconds
    helping = repeat(partial(output_of, *HANDCUE, "--help"), repeat=plan.n_rounds, number=1)
    yield Row("`handcue --help`", f"{median(helping):.2f} s")
    yield Row("Memory: the server", f"{alone / 1e6:.0f} MB", "resident, one stream")
    further = (crowded - alone) / (plan.crowd - 1)
    yield Row("Memory: each further stream", f"{further / 1e3:.0f} kB")
    yield Row(f"CPU with {plan.crowd} sockets open and silent", f"{idle:.2%}")


PARTS = {
    part.__name__: part
    for part in (
        cost,
        updates,
        latency,
        recognition,
        kernel,
        other_cpus,
        rest,
        first_start,
        footprint,
        interference,  # last, since it leaves sets in the store
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--quick", action="store_true", help="only check that it all runs")
    parser.add_argument("--plot", type=Path, help="default: docs/images/latency.png")
    options = parser.parse_args()
    with bench() as scratch, running() as server:
        folder = scratch if options.quick else ROOT / "docs" / "images"
        plan = Plan(options.plot or folder / "latency.png", **(QUICK if options.quick else {}))
        print(f"Replaying {footage().credit}, at {FPS} fps.", end=" ")
        print(f"The server is on core {OTHER_CORE}, and the load on core {OWN_CORE}.\n")
        print("| | Measured | Detail |\n| --- | --- | --- |")
        run_load(server, N_TRACED, plan.seconds / 2, n_traced=1)  # to warm up
        for name in options.only:
            for row in PARTS[name](plan, server):
                print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
