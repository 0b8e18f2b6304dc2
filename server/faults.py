"""Gives every fault one shape, on the socket and on REST."""

from asyncio import CancelledError
from collections.abc import Mapping
from http import HTTPStatus

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic_core import to_json
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from handcue.detector.events import Fault
from handcue.errors import HandcueError, InputError, describe
from handcue.server.observability.logs import log
from handcue.store.errors import StoreError

_STATUSES = {
    "bad_json": HTTPStatus.BAD_REQUEST,
    "read_only": HTTPStatus.FORBIDDEN,
    "unknown_set": HTTPStatus.NOT_FOUND,
    "unknown_gesture": HTTPStatus.NOT_FOUND,
    "unknown_example": HTTPStatus.NOT_FOUND,
    "set_exists": HTTPStatus.CONFLICT,
    "too_large": HTTPStatus(413),
    "unauthorized": HTTPStatus.UNAUTHORIZED,
    "forbidden": HTTPStatus.FORBIDDEN,
    "bad_host": HTTPStatus.FORBIDDEN,
    "bad_origin": HTTPStatus.FORBIDDEN,
    "timeout": HTTPStatus.REQUEST_TIMEOUT,
    "busy": HTTPStatus.SERVICE_UNAVAILABLE,
    "stopping": HTTPStatus.SERVICE_UNAVAILABLE,
}
_HEADERS = {
    HTTPStatus.UNAUTHORIZED: {"WWW-Authenticate": "Bearer"},
    HTTPStatus.REQUEST_TIMEOUT: {"Connection": "close"},
    HTTPStatus.SERVICE_UNAVAILABLE: {"Retry-After": "1"},
}


def fault_of(error: HandcueError) -> Fault:
    if error.code == "store_unavailable":
        # The full message names the database, which is no client's business.
        return Fault(code=error.code, message="The store of taught sets is away. Try again soon.")
    if isinstance(error, StoreError):
        return Fault(code=error.code, message="The store was upgraded by a newer handcue.")
    return Fault(code=error.code, message=error.message)


def refusal(error: InputError) -> Response:
    return _response(_STATUSES.get(error.code, HTTPStatus.UNPROCESSABLE_ENTITY), fault_of(error))


class _CutShort:
    """uvicorn cancels a call that outlasts its shutdown, and would answer with a bare 500."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        has_answered = False

        async def answer(message: Message) -> None:
            nonlocal has_answered
            has_answered = True
            await send(message)

        try:
            await self._app(scope, receive, answer)
        except CancelledError:
            if not has_answered:
                error = InputError("stopping", "The server is stopping. Call again.")
                await refusal(error)(scope, receive, send)


def answer_faults(app: FastAPI) -> None:
    app.add_middleware(_CutShort)

    @app.exception_handler(InputError)
    async def bad_input(request: Request, error: InputError) -> Response:
        return refusal(error)

    @app.exception_handler(RequestValidationError)
    async def bad_parameter(request: Request, error: RequestValidationError) -> Response:
        return await bad_input(request, InputError("bad_option", describe(error.errors())))

    @app.exception_handler(StoreError)
    async def no_store(request: Request, error: StoreError) -> Response:
        log.warning("%s", error)
        return _response(HTTPStatus.SERVICE_UNAVAILABLE, fault_of(error))

    @app.exception_handler(HTTPException)
    async def bad_route(request: Request, error: HTTPException) -> Response:
        status, path = HTTPStatus(error.status_code), request.scope["path"][:200]
        if path == "/v1/stream":
            advice = "This is a WebSocket: connect with ws://. A proxy must pass `Upgrade` on."
        elif error.headers and "Allow" in error.headers:
            advice = f"Use {error.headers['Allow']}."
        else:
            advice = "The calls are listed at /docs."
        message = f"{request.method} {path}: {status.phrase}. {advice}"
        return _response(status, Fault(code=status.name.lower(), message=message), error.headers)

    @app.exception_handler(ClientDisconnect)
    async def client_left(request: Request, error: ClientDisconnect) -> Response:
        """Nobody reads this answer; it keeps a broken upload from being logged as a crash."""
        return Response(status_code=HTTPStatus.BAD_REQUEST)

    @app.exception_handler(Exception)
    async def crashed(request: Request, error: Exception) -> Response:
        fault = Fault(code="internal", message="The server failed. Its log has the details.")
        return _response(HTTPStatus.INTERNAL_SERVER_ERROR, fault)


def _response(
    status: HTTPStatus, fault: Fault, headers: Mapping[str, str] | None = None
) -> Response:
    headers = headers or _HEADERS.get(status)
    return Response(to_json(fault), status.value, headers, media_type="application/json")
