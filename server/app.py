"""The ASGI application."""

from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from importlib.metadata import version

from fastapi import FastAPI, WebSocket
from fastapi.middleware.cors import CORSMiddleware

from handcue.server.access.guard import AccessGuard
from handcue.server.access.origins import LOCAL_ORIGIN
from handcue.server.faults import answer_faults
from handcue.server.page_routes import serve_page
from handcue.server.rest.bodies import BodyGuard
from handcue.server.rest.helper import Helper, SlowCalls
from handcue.server.rest.openapi import DescribedApp
from handcue.server.rest.probes import probes_router
from handcue.server.rest.recognition import rest_router
from handcue.server.rest.teaching import teaching_router
from handcue.server.sets import Sets
from handcue.server.settings import Settings
from handcue.server.stream.admission import Admission
from handcue.server.stream.batching import Batchers
from handcue.server.stream.connection import Connection

_DESCRIPTION = """Hand joints in, gesture events out.

These calls take finished recordings. For live streams, open a WebSocket to `/v1/stream`, send
`{"type": "start", "layout": "canonical"}`, and then one frame in each message."""


def create_app(
    settings: Settings,
    sets: Sets,
    helper: Helper | None = None,
    alongside: Callable[[FastAPI, Admission], AbstractAsyncContextManager[None]] | None = None,
) -> FastAPI:
    """Slow calls go to the `helper`, if there is one. `alongside` lasts as long as the app."""
    batchers, admission = Batchers(), Admission(settings.max_streams)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        companion = alongside(app, admission) if alongside else nullcontext()
        async with sets.following_the_store(), admission.watching(), companion:
            yield
        if helper:
            helper.stop()

    app = DescribedApp(
        title="handcue",
        version=version("handcue"),
        description=_DESCRIPTION,
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
    )
    # The last one added sees a request first.
    if helper:
        app.add_middleware(SlowCalls, helper, sets)
    app.add_middleware(BodyGuard)
    app.add_middleware(AccessGuard, settings)
    answer_faults(app)
    app.add_middleware(
        CORSMiddleware,
        allow_origins=settings.allow_origin,
        allow_origin_regex=LOCAL_ORIGIN,
        allow_methods=["*"],
        allow_headers=["*"],
        allow_private_network=True,
    )
    app.include_router(rest_router(sets))
    app.include_router(teaching_router(sets))
    app.include_router(probes_router(admission, batchers))
    serve_page(app, settings.tracker_assets)

    @app.websocket("/v1/stream")
    async def stream(socket: WebSocket) -> None:
        await Connection(socket, sets, batchers, settings).run(admission)

    return app
