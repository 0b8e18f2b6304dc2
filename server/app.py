"""The ASGI application."""

from importlib.metadata import version

from fastapi import FastAPI, WebSocket

from handcue.server.batching import Batchers
from handcue.server.faults import answer_faults
from handcue.server.messages import Health
from handcue.server.openapi import DescribedApp
from handcue.server.page_routes import serve_page
from handcue.server.rest import rest_router
from handcue.server.sets import Sets
from handcue.server.settings import Settings
from handcue.server.streaming import Connection
from handcue.server.teaching import teaching_router

_DESCRIPTION = """Hand joints in, gesture events out.

These calls take finished recordings. For live streams, open a WebSocket to `/v1/stream`, send
`{"type": "start", "layout": "canonical"}`, and then one frame in each message."""


def create_app(settings: Settings) -> FastAPI:
    """Loads and warms the bundles, or raises `HandcueError`."""
    sets, batchers = Sets.load(settings), Batchers()
    app = DescribedApp(
        title="handcue",
        version=version("handcue"),
        description=_DESCRIPTION,
        lifespan=sets.following_the_store,
    )
    answer_faults(app)
    app.include_router(rest_router(sets))
    app.include_router(teaching_router(sets))
    serve_page(app, settings.tracker_assets)

    @app.websocket("/v1/stream")
    async def stream(socket: WebSocket) -> None:
        await Connection(socket, sets, batchers).run()

    @app.get("/healthz")
    async def health() -> Health:
        """Answers while the server is alive."""
        return Health(streams=batchers.n_streams)

    return app
