"""Serves the page at `/`, the JavaScript client, and the synthetic hand that the page plays."""

import mimetypes
from functools import cache
from pathlib import Path
from typing import Annotated
from zlib import crc32

import numpy as np
from fastapi import APIRouter, FastAPI, Query, Response
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from pydantic_core import to_json

from handcue.arrays import Array
from handcue.server.page_tracker import TRACKER_CDN
from handcue.synthetic import GESTURES, Take, invent, perform
from handcue.synthetic.tour import tour

_FOLDER = Path(__file__).with_name("page")
_FPS = 30

# Windows' registry may call scripts text/plain, and browsers refuse such modules.
mimetypes.add_type("text/javascript", ".js")


def serve_page(app: FastAPI, tracker_assets: Path | None) -> None:
    router = APIRouter(include_in_schema=False)
    # The browser itself then keeps the tracker from sending anything elsewhere.
    hosts = "'self'" if tracker_assets else f"'self' {TRACKER_CDN}"
    policy = f"default-src 'self'; script-src {hosts} 'unsafe-eval'; connect-src {hosts}"

    @router.get("/")
    async def index() -> FileResponse:
        return FileResponse(_FOLDER / "index.html", headers={"Content-Security-Policy": policy})

    @router.get("/docs")
    async def docs() -> Response:
        # FastAPI's own page fetches all this from other sites, and is blank with no internet.
        return get_swagger_ui_html(
            openapi_url="openapi.json",
            title="handcue",
            swagger_js_url="swagger/swagger-ui-bundle.js",
            swagger_css_url="swagger/swagger-ui.css",
            swagger_favicon_url="page/icon.svg",
            swagger_ui_parameters={"validatorUrl": None},
        )

    @router.get("/handcue.js")
    async def client() -> FileResponse:
        # Pages of other origins may import a module only with this header.
        return FileResponse(_FOLDER / "handcue.js", headers={"Access-Control-Allow-Origin": "*"})

    @router.get("/page/setup")
    async def setup() -> dict[str, str | list[str]]:
        return {"tracker": "tracker/" if tracker_assets else TRACKER_CDN, "takes": [*GESTURES]}

    @router.get("/page/takes/{label}")
    def take(label: str) -> Response:
        return Response(_take_json(label), media_type="application/json")

    @router.get("/page/tour")
    def tour_of_the_kiosk() -> Response:
        return Response(_as_json(*tour()), media_type="application/json")

    @router.get("/page/invented")
    def invented(name: str, attempt: Annotated[int, Query(ge=0)]) -> Response:
        """One attempt at a gesture that is made up from its name."""
        take = perform([invent(crc32(name.encode()))], seed=attempt, fps=_FPS)
        return Response(_as_json(take), media_type="application/json")

    app.include_router(router)
    app.mount("/page", StaticFiles(directory=_FOLDER))
    app.mount("/swagger", StaticFiles(packages=[("fastapi_offline", "static")]))
    if tracker_assets:
        app.mount("/tracker", StaticFiles(directory=tracker_assets))


@cache
def _take_json(label: str) -> bytes:
    return _as_json(perform([label], fps=_FPS))


def _as_json(take: Take, other: Array | None = None) -> bytes:
    """Canonical `joints` (n, 21, 3), the frames that the gestures span, and any `other` hand's."""
    fields = {"fps": _FPS, "side": take.side, "first": take.spans[0][1], "last": take.spans[-1][2]}
    fields["joints"] = take.joints.astype(float).round(4).tolist()
    if other is not None:
        fields["other"] = [None if np.isnan(x).any() else x.round(4).tolist() for x in other]
    return to_json(fields)
