"""Servers and commands on one core, with the benchmark on another. Linux only."""

import os
import resource
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
from threadpoolctl import threadpool_limits

ROOT = Path(__file__).parents[2]
HOST = "127.0.0.1"
HANDCUE = (str(Path(sys.executable).with_name("handcue")),)
SERVE = (*HANDCUE, "serve", "--host", HOST, "--workers", "1")
SERVE_NOTHING = (sys.executable, "-m", "benchmarks.speed.empty_server")
OWN_CORE, OTHER_CORE = min(os.sched_getaffinity(0)), max(os.sched_getaffinity(0))
START_LIMIT_S = 180


@contextmanager
def bench() -> Iterator[Path]:
    """One core, one thread, and a scratch folder that holds the store of taught sets."""
    os.sched_setaffinity(0, {OWN_CORE})
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with TemporaryDirectory() as scratch, threadpool_limits(1):
        os.environ.update(
            HANDCUE_STORE=f"sqlite:///{scratch}/sets.db",
            OMP_NUM_THREADS="1",
            HANDCUE_MAX_STREAMS="2000",
        )
        yield Path(scratch)


def _to_other_core() -> None:
    os.sched_setaffinity(0, {OTHER_CORE})


def output_of(*command: object, **variables: str) -> str:
    words, env = list(map(str, command)), os.environ | variables
    done = subprocess.run(words, capture_output=True, text=True, env=env, preexec_fn=_to_other_core)
    if done.returncode:
        raise RuntimeError(f"{' '.join(words)} failed: {done.stderr}")
    return done.stdout


@dataclass(frozen=True)
class Server:
    port: int
    pid: int
    start_s: float

    @property
    def url(self) -> str:
        return f"http://{HOST}:{self.port}"

    def cpu_s(self) -> float:
        """With that of its helper, which stops once it has long been idle."""
        times = psutil.Process(self.pid).cpu_times()
        ended = times.children_user + times.children_system
        pids = self.pid, *(child.pid for child in _descendants(self.pid))
        # The clock that clock_getcpuclockid(3) names: /proc counts only in steps of 10 ms.
        return ended + sum(time.clock_gettime(~pid << 3 | 2) for pid in pids)

    def resident_bytes(self) -> int:
        return psutil.Process(self.pid).memory_info().rss

    def connection(self) -> closing[HTTPConnection]:
        return closing(HTTPConnection(HOST, self.port, timeout=120))


def request(
    connection: HTTPConnection, path: str, body: bytes | None = None, method: str = ""
) -> bytes:
    kind = "application/octet-stream" if "layout=" in path else "application/json"
    connection.request(method or ("POST" if body else "GET"), path, body, {"Content-Type": kind})
    response = connection.getresponse()
    answer = response.read()
    if response.status >= 300:
        raise RuntimeError(f"{path} answered {response.status}: {answer[:300]!r}")
    return answer


@contextmanager
def running(
    command: Sequence[str] = SERVE,
    is_started: Callable[[int], bool] | None = None,
    **variables: str,
) -> Iterator[Server]:
    """Waits until it is ready, or else until its port `is_started`."""
    with socket.create_server((HOST, 0)) as listener:
        port = listener.getsockname()[1]
    words, began = [*command, "--port", str(port)], time.perf_counter()
    quiet, env = subprocess.DEVNULL, os.environ | variables
    with psutil.Popen(words, stdout=quiet, stderr=quiet, env=env, preexec_fn=_to_other_core) as own:
        try:
            while not (is_started or _is_ready)(port):
                if own.poll() is not None or time.perf_counter() - began > START_LIMIT_S:
                    sys.exit(f"The server did not start. To see why, run: {' '.join(words)}")
                time.sleep(0.01)
            yield Server(port, own.pid, time.perf_counter() - began)
        finally:
            for process in (*_descendants(own.pid), own):
                with suppress(psutil.NoSuchProcess):
                    process.kill()


def _descendants(pid: int) -> list[psutil.Process]:
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).children(recursive=True)
    return []


def _is_ready(port: int) -> bool:
    with closing(HTTPConnection(HOST, port, timeout=START_LIMIT_S)) as connection:
        try:
            request(connection, "/readyz")
        except (ConnectionError, RuntimeError):
            return False
    return True
