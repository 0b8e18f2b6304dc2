"""Bounds the bodies of REST calls: each one's size and time, and the memory of all together."""

import asyncio

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from handcue.errors import InputError
from handcue.server.faults import refusal
from handcue.store.set_file import MAX_FILE_BYTES

MAX_RECORDING_BYTES = 64 * 2**20
MAX_TEACHING_BYTES = 32 * 2**20
MAX_SET_OPTIONS_BYTES = 2**20
MAX_BODY_WAIT_S = 120.0
MAX_CALLS = 256
# What the calls under way may hold together. Small bodies are always let in.
MAX_HELD_BYTES = 128 * 2**20
# A body of this size takes a few milliseconds to parse.
SMALL_BYTES = 2**18


class BodyGuard:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._n_calls = 0
        self._held_bytes = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") not in ("POST", "PUT"):
            await self._app(scope, receive, send)
            return
        limit, n_bytes = _limit(scope["path"]), 0
        deadline = asyncio.get_running_loop().time() + MAX_BODY_WAIT_S

        async def receive_within_limits() -> Message:
            nonlocal n_bytes
            try:
                async with asyncio.timeout_at(deadline):
                    message = await receive()
            except TimeoutError:
                advice = f"Send the whole body within {MAX_BODY_WAIT_S:g} seconds."
                raise InputError("timeout", advice) from None
            n_new = len(message.get("body", b""))
            n_bytes += n_new
            self._held_bytes += n_new
            self._check(n_bytes, limit, self._held_bytes)
            return message

        self._n_calls += 1
        try:
            declared = int(Headers(scope=scope).get("content-length", 0))
            self._check(declared, limit, self._held_bytes + declared)
            if self._n_calls > MAX_CALLS:
                raise _busy()
        except InputError as error:
            await refusal(error)(scope, receive, send)
        else:
            await self._app(scope, receive_within_limits, send)
        finally:
            self._n_calls -= 1
            self._held_bytes -= n_bytes

    @staticmethod
    def _check(n_bytes: int, limit: int, held_bytes: int) -> None:
        if n_bytes > limit:
            raise InputError("too_large", f"This call takes a body of {limit >> 20} MiB at most.")
        if n_bytes > SMALL_BYTES and held_bytes > MAX_HELD_BYTES:
            raise _busy()


def _limit(path: str) -> int:
    match path.split("/")[2:]:
        case ["sets", _, "import"]:
            return MAX_FILE_BYTES
        case ["sets", _]:
            return MAX_SET_OPTIONS_BYTES
        case ["sets", *_]:
            return MAX_TEACHING_BYTES
    return MAX_RECORDING_BYTES


def _busy() -> InputError:
    return InputError("busy", "The server has too many requests under way. Try again soon.")
