"""Describes the request body that the REST calls parse for themselves, with examples that run."""

from functools import cache
from typing import Any

from fastapi import FastAPI

from handcue.detector.events import Fault
from handcue.server.messages import ExamplesBody, RecordingBody, SetBody
from handcue.server.rest.upload import SELECTION_FIELDS, file_content, query_parameters
from handcue.synthetic import perform

TAKES_RECORDING = {
    "requestBody": {"$ref": "#/components/requestBodies/Recording"},
    "parameters": query_parameters(SELECTION_FIELDS),
}
TAKES_EXAMPLES = {
    "requestBody": {"$ref": "#/components/requestBodies/Examples"},
    "parameters": query_parameters(),
}
TAKES_SET = {
    "requestBody": {"content": {"application/json": {"schema": SetBody.model_json_schema()}}}
}
TAKES_SET_FILE = {
    "requestBody": {
        "required": True,
        "content": {
            "application/json": {"schema": {"type": "object"}},
            "multipart/form-data": {
                "schema": {
                    "type": "object",
                    "required": ["file"],
                    "properties": {"file": {"type": "string", "format": "binary"}},
                }
            },
        },
    }
}
FAULTS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Fault, "description": "The message says what to change."},
    503: {"model": Fault, "description": "The server is busy, or its store is away."},
}
_EXAMPLE_FPS = 15
_EXAMPLE_MARGIN_FRAMES = 8


class DescribedApp(FastAPI):
    def openapi(self) -> dict[str, Any]:
        spec = super().openapi()
        schema = RecordingBody.model_json_schema(ref_template="#/components/schemas/{model}")
        spec["components"]["schemas"] |= schema.pop("$defs")
        content = {"application/json": {"schema": schema, "examples": _examples()}}
        spec["components"]["requestBodies"] = {"Recording": {"required": True, "content": content}}
        spec["components"]["requestBodies"]["Examples"] = _teaching_body()
        bodies = spec["components"]["requestBodies"]
        bodies["Recording"]["content"] |= file_content(SELECTION_FIELDS)
        bodies["Examples"]["content"] |= file_content(are_many=True)
        spec["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        # The empty choice is for a server that has no key.
        spec["security"] = [{"key": []}, {}]
        return spec


def _teaching_body() -> dict[str, Any]:
    schema = ExamplesBody.model_json_schema(ref_template="#/components/schemas/{model}")
    del schema["$defs"]  # a recording's, which are there already
    example = {"layout": "canonical", "examples": [_examples()["frames"]["value"]["frames"]]}
    return {
        "required": True,
        "content": {"application/json": {"schema": schema, "example": example}},
    }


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
