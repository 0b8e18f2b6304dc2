"""Describes the request body that the REST calls parse for themselves, with examples that run."""

from functools import cache
from typing import Any

from fastapi import FastAPI

from handcue.hands.synthetic import perform
from handcue.server.messages import RecordingBody

TAKES_RECORDING = {"requestBody": {"$ref": "#/components/requestBodies/Recording"}}
_EXAMPLE_FPS = 15
_EXAMPLE_MARGIN_FRAMES = 8


class DescribedApp(FastAPI):
    def openapi(self) -> dict[str, Any]:
        spec = super().openapi()
        schema = RecordingBody.model_json_schema(ref_template="#/components/schemas/{model}")
        spec["components"]["schemas"] |= schema.pop("$defs")
        content = {"application/json": {"schema": schema, "examples": _examples()}}
        spec["components"]["requestBodies"] = {"Recording": {"required": True, "content": content}}
        return spec


@cache
def _examples() -> dict[str, Any]:
    take = perform(["swipe_left"], fps=_EXAMPLE_FPS, variety=0)
    _, first, last = take.spans[0]
    kept = slice(first - _EXAMPLE_MARGIN_FRAMES, last + _EXAMPLE_MARGIN_FRAMES)
    array = (1000 * take.joints[kept]).round().astype(int).tolist()
    frames = [
        {"t": round(t), "hands": [{"side": take.side, "joints": joints}]}
        for t, joints in zip(take.times_ms[kept].tolist(), array, strict=True)
    ]
    return {
        "frames": {
            "summary": "A synthetic swipe to the left, in millimetres",
            "value": {"layout": "canonical", "frames": frames},
        },
        "array": {
            "summary": "The same as a plain array",
            "value": {"layout": "canonical", "fps": _EXAMPLE_FPS, "frames": array},
        },
    }
