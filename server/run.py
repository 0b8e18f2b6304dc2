"""Runs the application under uvicorn: in the foreground, or in a thread beside the caller."""

import gc
import logging.config
import multiprocessing
import os
import secrets
import signal
import socket
import sys
from collections.abc import Iterator
from contextlib import AbstractAsyncContextManager, contextmanager
from ipaddress import ip_address
from multiprocessing.process import BaseProcess
from threading import Thread
from typing import Any

import uvicorn
from fastapi import FastAPI

from handcue.errors import HandcueError
from handcue.server.app import create_app
from handcue.server.descriptors import hush_accept_errors, within_file_limit
from handcue.server.observability.logs import log, log_config
from handcue.server.observability.metrics import shared_by_workers, workers_folder
from handcue.server.rest.helper import Helper
from handcue.server.sets import Sets
from handcue.server.settings import Settings
from handcue.server.stream.admission import Admission
from handcue.server.stream.socket_protocol import SocketProtocol
from handcue.warming import without_waiting

MAX_MESSAGE_BYTES = 2**20
UVICORN_OPTIONS: dict[str, Any] = {
    "ws": SocketProtocol,
    # Compression would cost memory for every socket, and time for every frame.
    "ws_per_message_deflate": False,
    "ws_max_size": MAX_MESSAGE_BYTES,
    # A fast sender's pong waits behind all the frames that it has sent.
    "ws_ping_timeout": 60,
    "timeout_graceful_shutdown": 3,
    "timeout_worker_healthcheck": 30,
}
# After a signal to stop, `/readyz` fails for this long, while the streams get their last events.
_DRAIN_S = 1
# Workers are new processes, and get their settings as JSON in this variable.
_WORKER_SETTINGS = "_HANDCUE_WORKER_SETTINGS"


def serve(settings: Settings) -> None:
    """Serve until interrupted. Raises `HandcueError` for a bad bundle or an unusable address."""
    address = _bindable_address(settings.host, settings.port)
    options = {
        "host": settings.host,
        "port": settings.port,
        "log_config": log_config(settings.log_format),
        "timeout_lame_duck": _DRAIN_S,
        **UVICORN_OPTIONS,
    }
    logging.config.dictConfig(options["log_config"])
    settings = with_key_if_needed(settings, address)
    settings, loop_options = within_file_limit(settings)
    options |= loop_options
    sets = Sets.load(settings)
    if settings.workers == 1:
        without_waiting(sets.warm)
        app = _lasting(create_app(settings, sets, Helper(_serve_as_helper, settings)))
        # uvicorn raises the signal again once it has stopped, which would count as a failure.
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())
        uvicorn.run(app, workers=1, **options)
        return
    # Fill the kernels' cache once, rather than in every worker.
    sets.warm()
    sets.library.close()
    os.environ[_WORKER_SETTINGS] = settings.model_dump_json()
    if sys.platform == "linux":
        options["ws"] = "handcue.server.stream.balancing:BalancedProtocol"
    with shared_by_workers():
        uvicorn.run(f"{__name__}:worker_app", factory=True, workers=settings.workers, **options)


def worker_app() -> FastAPI:
    _stop_with_parent()
    settings = Settings.model_validate_json(os.environ[_WORKER_SETTINGS])
    (sets := Sets.load(settings)).warm()
    helper, balancing = Helper(_serve_as_helper, settings), sys.platform == "linux"
    return _lasting(create_app(settings, sets, helper, _sharing_streams if balancing else None))


def _sharing_streams(app: FastAPI, admission: Admission) -> AbstractAsyncContextManager[None]:
    from handcue.server.stream.balancing import Balancer

    config = uvicorn.Config(app, log_config=None, **UVICORN_OPTIONS)
    return Balancer(workers_folder(), lambda: admission.is_unavailable).sharing(config)


def _serve_as_helper(settings: Settings, listener: socket.socket) -> None:
    _stop_with_parent()
    logging.config.dictConfig(log_config(settings.log_format))
    app = _lasting(create_app(settings, Sets.load(settings)))
    # Its parent logs each call, and adds these headers.
    quiet: dict[str, Any] = {"access_log": False, "server_header": False, "date_header": False}
    config = uvicorn.Config(app, log_config=None, log_level="warning", **quiet, **UVICORN_OPTIONS)
    uvicorn.Server(config).run([listener])


@contextmanager
def background_server(settings: Settings | None = None) -> Iterator[str]:
    """Serve from a thread on a free loopback port. Yields a URL like `http://127.0.0.1:41234`."""
    settings = settings or Settings()
    (sets := Sets.load(settings)).warm()
    app = create_app(settings, sets)
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning", **UVICORN_OPTIONS))
    # The socket listens already, so an early client waits in its backlog.
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield url
        finally:
            server.should_exit = True
            thread.join()


def _stop_with_parent() -> None:
    """A parent that is killed cannot tell its workers, and they would keep its port."""

    def watch(parent: BaseProcess) -> None:
        parent.join()
        signal.raise_signal(signal.SIGTERM)

    Thread(target=watch, args=[multiprocessing.parent_process()], daemon=True).start()


def _lasting(app: FastAPI) -> FastAPI:
    hush_accept_errors()
    # Otherwise each full collection walks all that was imported, and stalls every stream.
    gc.freeze()
    return app


def with_key_if_needed(settings: Settings, address: str) -> Settings:
    """Makes and prints a key for a server that others can reach, or that has only a lesser one."""
    needs_key = settings.recognition_key or not ip_address(address).is_loopback
    if settings.api_key or settings.no_auth or not needs_key:
        return settings
    key = secrets.token_hex(20)
    log.warning("No API key is set, so this run has its own: HANDCUE_API_KEY=%s", key)
    return settings.model_copy(update={"api_key": key})


def _bindable_address(host: str, port: int) -> str:
    """The IP address that `host` stands for."""
    with socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET) as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, os.name == "posix")
        try:
            probe.bind((host, port))
        except OSError as error:
            raise HandcueError(
                "bad_address",
                f"Cannot listen on {host}:{port}: {error.strerror}. "
                "Choose another --port or --host.",
            ) from None
        return probe.getsockname()[0]
