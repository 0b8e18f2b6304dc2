"""The calls for load balancers and monitoring."""

from http import HTTPStatus

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from handcue.compiling import is_interpreted
from handcue.detector.events import Fault
from handcue.errors import InputError
from handcue.server.messages import Health
from handcue.server.stream.admission import Admission
from handcue.server.stream.batching import Batchers

_NOT_READY = {"model": Fault, "description": "Full, behind, compiling, or stopping."}


def probes_router(admission: Admission, batchers: Batchers) -> APIRouter:
    router = APIRouter(tags=["monitoring"])

    @router.get("/healthz")
    async def health() -> Health:
        """Answers while the server is alive."""
        return Health(streams=batchers.n_streams)

    @router.get("/readyz", responses={HTTPStatus.SERVICE_UNAVAILABLE.value: _NOT_READY})
    async def readiness() -> Health:
        """Answers 200 if this worker would take a new stream, and serve it at full speed."""
        if fault := admission.obstacle():
            raise InputError(fault.code, fault.message)
        if is_interpreted():
            raise InputError("busy", "The server is compiling its kernels. Try again soon.")
        return await health()

    @router.get("/metrics", response_class=PlainTextResponse)
    async def metrics() -> Response:
        """All the workers' figures, as Prometheus text."""
        return Response(batchers.metrics.as_text(), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    return router
