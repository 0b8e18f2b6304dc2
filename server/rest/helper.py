"""Passes slow calls on to a helper: a second copy of the application, in a process of its own.

In a thread, such a call would share the interpreter's lock and the processor with the live streams.
The helper has a low priority, starts when it is first needed, and stops once it has long been idle.
"""

import asyncio
import secrets
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from threading import Thread
from typing import TYPE_CHECKING

from anyio import to_thread
from fastapi import Request, Response
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Receive, Scope, Send

from handcue.background import in_background
from handcue.errors import HandcueError, InputError
from handcue.server.faults import refusal
from handcue.server.observability.logs import log
from handcue.server.rest.bodies import SMALL_BYTES
from handcue.server.sets import Sets
from handcue.server.settings import Settings

if TYPE_CHECKING:
    import httpx

# Serves the application on a listening socket.
Serve = Callable[[Settings, socket.socket], None]

IDLE_S = 300.0
_PASSED_HEADERS = (b"content-type", b"content-length", b"host")


class _Process:
    """Making one blocks for a moment. It listens on loopback, with a key that only this has."""

    def __init__(self, serve: Serve, settings: Settings) -> None:
        import httpx

        key = secrets.token_hex(20)
        own = {"api_key": key, "recognition_key": None, "no_auth": False}
        with socket.create_server(("127.0.0.1", 0)) as listener:
            self._process = in_background(serve, settings.model_copy(update=own), listener)
            port = listener.getsockname()[1]
        self.url = httpx.URL(f"http://127.0.0.1:{port}")
        self.key_header = b"authorization", f"Bearer {key}".encode()
        # A connection that is kept might be closed just as a call is sent on it.
        limits = httpx.Limits(max_connections=None, max_keepalive_connections=0)
        self.transport = httpx.AsyncHTTPTransport(verify=False, trust_env=False, limits=limits)

    @property
    def is_alive(self) -> bool:
        return self._process.is_alive()

    def stop(self) -> None:
        self._process.terminate()
        self._process.join()


class Helper:
    """Use it from the event loop only."""

    def __init__(self, serve: Serve, settings: Settings) -> None:
        self._serve, self._settings = serve, settings
        self._process: _Process | None = None
        self._starting = asyncio.Lock()
        self._n_calls = 0
        self._idle_timer: asyncio.TimerHandle | None = None

    @asynccontextmanager
    async def running(self) -> AsyncIterator[_Process]:
        self._n_calls += 1
        if self._idle_timer:
            self._idle_timer.cancel()
        try:
            async with self._starting:
                if not (self._process and self._process.is_alive):
                    self._process = await to_thread.run_sync(_Process, self._serve, self._settings)
            yield self._process
        finally:
            self._n_calls -= 1
            if not self._n_calls:
                self._idle_timer = asyncio.get_running_loop().call_later(IDLE_S, self.stop)

    def stop(self) -> None:
        process, self._process = self._process, None
        if process:
            Thread(target=process.stop).start()


class SlowCalls:
    def __init__(self, app: ASGIApp, helper: Helper, sets: Sets) -> None:
        self._app, self._helper, self._sets = app, helper, sets

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_check = scope.get("path") == "/v1/check"
        is_slow = scope["type"] == "http" and _is_slow(Request(scope))
        # The helper loads the bundles, and opens the store, for itself.
        may_help = (is_check or is_slow) and self._sets.can_be_loaded_again()
        if may_help and is_check:
            # Someone is about to record examples, and need not wait for a start after that.
            async with self._helper.running():
                pass
        if not (may_help and is_slow):
            return await self._app(scope, receive, send)
        try:
            async with self._helper.running() as process:
                answer = await _ask(process, Request(scope, receive))
                try:
                    await self._take_up_change(scope)
                    await _relay(answer, send)
                finally:
                    await answer.aclose()
        except InputError as error:
            await refusal(error)(scope, receive, send)
        except ClientDisconnect:
            await Response(status_code=400)(scope, receive, send)

    async def _take_up_change(self, scope: Scope) -> None:
        """What is acknowledged is in use by this worker's streams already."""
        match scope["method"], scope["path"].split("/"):
            case "POST" | "PUT" | "DELETE", [_, _, "sets", name, *_]:
                with suppress(HandcueError):
                    await self._sets.prepare(name)


def _is_slow(request: Request) -> bool:
    match request.method, request.scope["path"].split("/")[1:]:
        case "POST", ["v1", "classify" | "detect"]:
            return int(request.headers.get("content-length", SMALL_BYTES)) >= SMALL_BYTES
        case ("POST" | "PUT" | "DELETE", ["v1", "sets", _, *_]) | ("GET", ["v1", "sets", _, _, *_]):
            return True
    return False


async def _ask(process: _Process, request: Request) -> "httpx.Response":
    import httpx

    scope = request.scope
    target = scope["raw_path"] + b"?" + scope["query_string"]
    headers = [header for header in scope["headers"] if header[0] in _PASSED_HEADERS]
    # As an extension, the path goes as it came: a label may be "..".
    call = httpx.Request(
        request.method,
        process.url,
        headers=[*headers, process.key_header, (b"x-forwarded-proto", scope["scheme"].encode())],
        content=request.stream(),
        extensions={"target": target},
    )
    try:
        return await process.transport.handle_async_request(call)
    except httpx.TransportError as error:
        log.warning("The helper process failed: %r", error)
        raise InputError("busy", "The server could not finish this call. Try again soon.") from None


async def _relay(answer: "httpx.Response", send: Send) -> None:
    headers = [(name, value) for name, value in answer.headers.raw if name != b"connection"]
    await send({"type": "http.response.start", "status": answer.status_code, "headers": headers})
    async for chunk in answer.aiter_raw():
        await send({"type": "http.response.body", "body": chunk, "more_body": True})
    await send({"type": "http.response.body"})
