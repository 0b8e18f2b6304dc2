"""Other programs, run apart from the tests' own environment."""

import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path

import httpx
import psutil
import pytest

CHECKOUT = Path(__file__).parents[2]
# A git hook's variables would aim git at the checkout, and PYTHONPATH would hide a missing file.
ENVIRONMENT = {
    name: value
    for name, value in os.environ.items()
    if not name.startswith(("GIT_", "HANDCUE_", "PYTHONPATH"))
}
STARTUP_S = 180


def program(name):
    """Its path. Skips the test without it."""
    return shutil.which(name) or pytest.skip(f"needs `{name}` on the PATH")


def run(*command, cwd, env=ENVIRONMENT):
    result = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_until(condition, timeout_s=30):
    deadline = time.monotonic() + timeout_s
    while not condition():
        assert time.monotonic() < deadline, f"still waiting after {timeout_s} s"
        time.sleep(0.05)


def has_ended(process):
    """Its files stay open until its last thread has gone."""
    try:
        return process.status() == psutil.STATUS_ZOMBIE and process.num_threads() == 1
    except psutil.NoSuchProcess:
        return True


@contextmanager
def started(command, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(15)
            process.kill()


def wait_for_server(process, url, verify=True):
    with httpx.Client(trust_env=False, verify=verify) as client:

        def is_ready():
            assert process.poll() is None, f"{process.args} ended with {process.returncode}"
            with suppress(httpx.TransportError):
                return client.get(f"{url}/readyz").is_success

        wait_until(is_ready, STARTUP_S)


def needs(*names):
    """Skip without these Python packages or programs."""
    missing = [name for name in names if not (find_spec(name) or shutil.which(name))]
    return pytest.mark.skipif(bool(missing), reason=f"needs {missing}: see docs/sensors.md")
