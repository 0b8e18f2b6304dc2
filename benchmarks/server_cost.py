"""Server CPU per JSON frame under load, against an empty FastAPI receive loop.

python benchmarks/server_cost.py [--streams 200] [--fps 30] [--seconds 10] [--rounds 3]
"""

import argparse
import asyncio
import json
import shlex
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from statistics import median

import psutil
from load import run_load

from handcue.hands.synthetic import improvise

SERVE = (
    "import sys; from handcue.server.run import Settings, serve; "
    "serve(Settings(port=sys.argv[1], workers=1))"
)
SERVERS = {
    "empty loop": [str(Path(__file__).with_name("empty_server.py"))],
    "handcue": ["-c", SERVE],
}
N_SCRIPTS = 20


def synthetic_script(seed: int, fps: float, seconds: float, decimals: int) -> list[str]:
    take = improvise(seed, seconds + 1, fps=fps)
    frames = replace(take, joints=take.joints.astype(float).round(decimals)).frames()
    return [json.dumps(frame) for frame in frames[: round(seconds * fps)]]


@contextmanager
def running(arguments: list[str]) -> Iterator[tuple[str, psutil.Process]]:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    command = [sys.executable, *arguments, str(port)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as child:
        try:
            while not is_listening(port):
                if child.poll() is not None:
                    sys.exit(f"The server did not start. To see why, run: {shlex.join(command)}")
                time.sleep(0.1)
            yield f"ws://127.0.0.1:{port}/v1/stream", psutil.Process(child.pid)
        finally:
            child.terminate()


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--streams", type=int, default=200)
    parser.add_argument("--fps", type=float, default=30)
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--decimals", type=int, default=6, help="of each coordinate, in metres")
    options = parser.parse_args()
    scripts = [
        synthetic_script(seed, options.fps, options.seconds, options.decimals)
        for seed in range(N_SCRIPTS)
    ]
    print(
        f"{options.streams} streams of synthetic hands at {options.fps:g} fps for "
        f"{options.seconds:g} s, in JSON frames of about {len(scripts[0][-1])} bytes."
    )
    print("server      CPU µs/frame  share of a core  gestures  sender's worst lag ms")
    costs: dict[str, list[float]] = {name: [] for name in SERVERS}
    with ExitStack() as stack:
        servers = {name: stack.enter_context(running(SERVERS[name])) for name in SERVERS}
        # The servers take turns, so a busy machine slows them alike.
        for name in [*SERVERS] * options.rounds:
            outcome = asyncio.run(run_load(*servers[name], scripts, options.streams, options.fps))
            costs[name].append(1e6 * outcome.server_cpu_s / outcome.n_frames)
            print(
                f"{name:10} {costs[name][-1]:13.1f} {outcome.server_cpu_s / outcome.wall_s:16.0%}"
                f" {outcome.n_gestures:9} {1e3 * outcome.worst_lag_s:22.1f}"
            )
    ours, floor = median(costs["handcue"]), median(costs["empty loop"])
    print(f"Medians: {ours:.1f} µs against {floor:.1f} µs, {ours / floor:.2f}×.")


if __name__ == "__main__":
    main()
