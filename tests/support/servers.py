"""Real servers in processes of their own, and a few ways to talk to them."""

import json
import os
import sys
from contextlib import contextmanager, suppress

import httpx
import psutil
from prometheus_client.parser import text_string_to_metric_families
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from tests.support.processes import free_port, wait_until

SERVE = [sys.executable, "-c", "from handcue.cli.main import app; app()", "serve"]
START = json.dumps({"type": "start", "layout": "canonical"})
END = json.dumps({"type": "end"})


@contextmanager
def server_process(*options, log=None, preexec_fn=None, probe="/readyz", **variables):
    """Yields the process and its `host:port`. Its output goes to the open file `log`."""
    port = free_port()
    environment = os.environ | {"HANDCUE_PORT": str(port)} | variables

    def is_up():
        assert process.poll() is None
        with suppress(httpx.TransportError):
            return httpx.get(f"http://127.0.0.1:{port}{probe}").is_success

    streams = {"stdout": log, "stderr": log}
    with psutil.Popen(
        [*SERVE, *options], env=environment, preexec_fn=preexec_fn, **streams
    ) as process:
        try:
            wait_until(is_up, 120)
            yield process, f"127.0.0.1:{port}"
        finally:
            with suppress(psutil.NoSuchProcess):
                process.terminate()


def workers_of(process):
    """Of a server with one worker, this is its helper."""
    workers = []
    for child in process.children():
        with suppress(psutil.NoSuchProcess):
            workers += [child] * ("spawn_main" in " ".join(child.cmdline()))
    return workers


def open_socket(server, **options):
    return connect(f"ws://{server.removeprefix('http://')}/v1/stream", max_queue=None, **options)


@contextmanager
def started(server, **options):
    with open_socket(server, **options) as client:
        client.send(START)
        assert json.loads(client.recv(10))["type"] == "ready"
        yield client


def until_closed(client):
    """The messages that are still to come, and the close code."""
    messages = []
    try:
        while True:
            messages.append(json.loads(client.recv(20)))
    except ConnectionClosed as closed:
        return messages, closed.rcvd and closed.rcvd.code


def refusal(client):
    """The code of the one error that comes, and the close code."""
    (error,), code = until_closed(client)
    return error["code"], code


def metrics(server):
    """Each sample's value, by its name followed by its labels' values."""
    text = httpx.get(f"http://{server.removeprefix('http://')}/metrics").text
    return {
        " ".join([sample.name, *sample.labels.values()]): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }
