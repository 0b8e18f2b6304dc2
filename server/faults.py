"""Gives every fault one shape, on the socket and on REST."""

from collections.abc import Mapping
from http import HTTPStatus

from fastapi import FastAPI, Request, Response
from pydantic_core import to_json
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from handcue.detector.events import Fault
from handcue.errors import InputError

_STATUSES = {"bad_json": HTTPStatus.BAD_REQUEST, "unknown_set": HTTPStatus.NOT_FOUND}


def fault_of(error: InputError) -> Fault:
    return Fault(code=error.code, message=error.message)


def answer_faults(app: FastAPI) -> None:
    @app.exception_handler(InputError)
    async def bad_input(request: Request, error: InputError) -> Response:
        status = _STATUSES.get(error.code, HTTPStatus.UNPROCESSABLE_ENTITY)
        return _response(status, fault_of(error))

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


def _response(status: int, fault: Fault, headers: Mapping[str, str] | None = None) -> Response:
    return Response(to_json(fault), status, headers, media_type="application/json")
