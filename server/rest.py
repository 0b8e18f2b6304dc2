"""The REST calls under `/v1`."""

from collections.abc import Callable
from typing import Annotated, TypeVar

from fastapi import APIRouter, Path, Request
from fastapi.concurrency import run_in_threadpool

from handcue.detector.classify import Classification, classify
from handcue.detector.events import Fault
from handcue.detector.listening import Listening
from handcue.detector.offline import detect
from handcue.errors import InputError, validated
from handcue.hands.frames import parse_json
from handcue.hands.recording import Recording
from handcue.runtime.bundle import Bundle
from handcue.server.messages import Detections, RecordingBody, SetInfo, SetList
from handcue.server.openapi import TAKES_RECORDING
from handcue.server.sets import Sets

Answer = TypeVar("Answer")


def rest_router(sets: Sets) -> APIRouter:
    faults = {"model": Fault, "description": "The message says what to change."}
    router = APIRouter(prefix="/v1", responses={"4XX": faults})

    async def analyse(
        request: Request, analysis: Callable[[Bundle, Recording, Listening], Answer]
    ) -> Answer:
        """Parses too off the event loop, which FastAPI would not do for a body parameter."""

        def work(text: bytes) -> Answer:
            fields = parse_json(text)
            if not isinstance(fields, dict):
                raise InputError("bad_option", "Send an object with `layout` and `frames`.")
            body = validated(RecordingBody, fields)
            return analysis(sets[body.gestures], body.recording(), body)

        return await run_in_threadpool(work, await request.body())

    @router.post("/classify", openapi_extra=TAKES_RECORDING)
    async def classify_clip(request: Request) -> Classification:
        """Name the one gesture in a trimmed clip. `label` is null if it is none of them."""
        return await analyse(request, classify)

    @router.post("/detect", openapi_extra=TAKES_RECORDING)
    async def detect_gestures(request: Request) -> Detections:
        """Find the gestures in a whole recording: those that the socket would have reported."""
        return Detections(gestures=await analyse(request, detect))

    @router.get("/sets")
    async def list_sets() -> SetList:
        """The sets that `gestures` can name."""
        return SetList(sets=[_info(bundle) for bundle in sets])

    @router.get("/sets/{name}")
    async def show_set(name: Annotated[str, Path(examples=["default"])]) -> SetInfo:
        """One set and its labels."""
        return _info(sets[name])

    return router


def _info(bundle: Bundle) -> SetInfo:
    manifest = bundle.manifest
    return SetInfo(name=bundle.name, labels=[*manifest.labels], streams=bool(manifest.stream))
