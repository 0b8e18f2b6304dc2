"""The REST calls under `/v1`."""

from collections.abc import Callable
from typing import Annotated, TypeVar

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Path, Query, Request

from handcue.classification import Classification, classify
from handcue.detector.options import DetectorOptions
from handcue.hands.recording import Recording
from handcue.offline import detect
from handcue.runtime.bundle import Bundle
from handcue.server.messages import (
    BundleInfo,
    Detections,
    Names,
    SetList,
    TaughtSetInfo,
)
from handcue.server.rest.openapi import FAULTS, TAKES_RECORDING
from handcue.server.rest.parsing import parsed, selection_and_recording
from handcue.server.rest.upload import upload_in
from handcue.server.sets import Sets
from handcue.teaching.taught_set import TaughtSet

Answer = TypeVar("Answer")

# More would take memory, and the event loop's share of the interpreter, and be no faster.
_ANALYSES_AT_ONCE = 2


def rest_router(sets: Sets) -> APIRouter:
    router = APIRouter(prefix="/v1", responses=FAULTS)
    # Apart, so that a clip does not queue behind hours of recordings.
    limiters: dict[object, CapacityLimiter] = {
        analysis: CapacityLimiter(_ANALYSES_AT_ONCE) for analysis in (classify, detect)
    }

    async def analyse(
        request: Request,
        analysis: Callable[[Bundle, Recording, DetectorOptions, TaughtSet | None], Answer],
    ) -> Answer:
        """Parses too off the event loop, which FastAPI would not do for a body parameter."""

        text = await request.body()
        upload = await upload_in(request, text)
        selection, recording = await parsed(selection_and_recording, upload or text)

        bundle, taught = await sets.prepare(selection.gestures)
        return await to_thread.run_sync(
            analysis, bundle, recording, selection, taught, limiter=limiters[analysis]
        )

    @router.post("/classify", openapi_extra=TAKES_RECORDING)
    async def classify_clip(request: Request) -> Classification:
        """Name the one gesture in a trimmed clip. `label` is null if it is none of them."""
        return await analyse(request, classify)

    @router.post("/detect", openapi_extra=TAKES_RECORDING)
    async def detect_gestures(request: Request) -> Detections:
        """Find the gestures in a whole recording: those that the socket would have reported."""
        return Detections(gestures=await analyse(request, detect))

    @router.get("/sets")
    def list_sets() -> SetList:
        """The sets that `gestures` can name."""
        return SetList(sets=sets.infos())

    @router.get("/sets/{name}")
    def show_set(name: Annotated[str, Path(examples=["default"])]) -> TaughtSetInfo | BundleInfo:
        """One set and its labels; for a taught one, its examples' ids too."""
        return sets.info(name)

    @router.get("/check", tags=["teaching"])
    def check_names(
        set: Annotated[str, Query(examples=["mine"])],
        label: Annotated[str, Query(examples=["flick"])],
    ) -> Names:
        """Refuses as teaching one more example would, so that nobody records it in vain."""
        set, label = sets.library.check(set, label)
        return Names(set=set, label=label)

    return router
