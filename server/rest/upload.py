"""Recordings sent as files: in a multipart form, or as the body with their options in the query."""

import re
from collections.abc import AsyncGenerator, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from fastapi import Request
from pydantic import BaseModel, Field
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser

from handcue.detector.options import DetectorOptions, from_text
from handcue.errors import InputError, validated
from handcue.hands.layouts import LAYOUTS, Source
from handcue.hands.recording import Recording
from handcue.recordings.faults import FORMATS, blaming
from handcue.recordings.options import ReadOptions
from handcue.recordings.reader import parse_recording

Options = TypeVar("Options", bound=BaseModel)

MAX_FILES = 100
# What curl and `fetch` call a body when they are not told what it is.
_UNDECLARED = ("", "application/x-www-form-urlencoded", "text/plain")
_TABLE_OR_NPY = re.compile(rb"\x93NUMPY|\s*[^\s{\[][^\n]*\n\s*\S")


class _Rate(BaseModel):
    fps: float | None = Field(None, ge=1, le=1000)


_FILE_FIELDS = {
    "layout": {"type": "string", "enum": [*LAYOUTS], "description": "If the file does not say."},
    "mirrored": {"type": "boolean", "description": "For `mediapipe`."},
    "image_size": {"type": "string", "description": "For `mediapipe`, as 1280x720."},
    "fps": {"type": "number", "description": "For a file with no times."},
}
SELECTION_FIELDS = {
    "gestures": {"type": "string", "description": "The set to listen for."},
    "only": {"type": "string", "description": "The labels to report, with commas between."},
    "also": {"type": "string", "description": "Labels on request, with commas between."},
    "sensitivity": {
        "type": "string",
        "description": "From 0 to 1; or by label, as ok=0.7.",
    },
    "hold_ms": {"type": "string", "description": "Milliseconds; or by label, as ok=1000."},
    "cooldown_ms": {"type": "number", "minimum": 0},
    "engage": {"type": "string", "description": "The waking label, or the whole object as JSON."},
}


def query_parameters(others: Mapping[str, Any] = {}) -> list[dict[str, Any]]:
    """For OpenAPI: the fields that go with a file sent as the body."""
    return [
        {"name": name, "in": "query", "description": "Only with a file.", "schema": schema}
        for name, schema in {**_FILE_FIELDS, **others}.items()
    ]


def file_content(others: Mapping[str, Any] = {}, are_many: bool = False) -> dict[str, Any]:
    """For OpenAPI: the two ways to send a file."""
    file = {"type": "string", "format": "binary", "description": FORMATS}
    files = {"type": "array", "items": file, "maxItems": MAX_FILES} if are_many else file
    fields = {"file": files, **_FILE_FIELDS, **others}
    return {
        "multipart/form-data": {
            "schema": {"type": "object", "required": ["file"], "properties": fields}
        },
        "application/octet-stream": {"schema": file},
    }


@dataclass(frozen=True)
class Upload:
    fields: dict[str, Any]
    files: Sequence[tuple[str, bytes]]

    def options(self, model: type[Options]) -> Options:
        """The fields that do not describe the files. One that `model` lacks is refused."""
        self.check_fields(model.model_fields)
        return validated(model, {n: v for n, v in self.fields.items() if n in model.model_fields})

    def check_fields(self, others: Iterable[str] = ()) -> None:
        known = (*_FILE_FIELDS, *others)
        for name in self.fields:
            if name not in known:
                raise InputError("bad_option", f"No field {name[:40]!r}; use {', '.join(known)}.")

    def recordings(self) -> list[Recording]:
        """Reading takes a while, so call this off the event loop."""
        source = {name: self.fields.get(name) for name in Source.model_fields}
        options = ReadOptions(source, validated(_Rate, self.fields).fps, spelling="`{}`")
        recordings = []
        for name, contents in self.files:
            with blaming(name):
                recordings.append(parse_recording(contents, options))
        return recordings

    def recording(self) -> Recording:
        self.only_file()
        return self.recordings()[0]

    def only_file(self) -> bytes:
        if len(self.files) > 1:
            raise InputError("bad_option", f"This call takes one file, not {len(self.files)}.")
        return self.files[0][1]


async def upload_in(request: Request, body: bytes) -> Upload | None:
    """The files that a request's `body` holds, or None if it is the call's own JSON."""
    kind = _kind(request)
    if "layout" not in request.query_params and (
        kind == "application/json" or (kind in _UNDECLARED and not _TABLE_OR_NPY.match(body))
    ):
        return None
    query = request.query_params.multi_items()
    if kind == "multipart/form-data":
        return await _form(request, body, query)
    return Upload(_fields(query), [("The file", body)])


async def file_in(request: Request, body: bytes) -> bytes:
    """The one file of a form, or else the `body` itself."""
    if _kind(request) != "multipart/form-data":
        return body
    return (await _form(request, body, [])).only_file()


def _kind(request: Request) -> str:
    return request.headers.get("content-type", "").partition(";")[0].strip().lower()


async def _form(request: Request, body: bytes, query: list[tuple[str, str]]) -> Upload:
    async def chunks() -> AsyncGenerator[bytes]:
        yield body

    try:
        form = await MultiPartParser(request.headers, chunks(), max_files=MAX_FILES).parse()
    except (MultiPartException, ValueError) as error:
        raise InputError("bad_option", f"The form cannot be read: {error}") from None
    parts = form.multi_items()
    files = [
        ((part.filename or name)[:80], await part.read())
        for name, part in parts
        if isinstance(part, UploadFile)
    ]
    await form.close()
    if not files:
        raise InputError("bad_option", "The form holds no file. With curl, add -F file=@FILE.")
    return Upload(_fields([*query, *((n, v) for n, v in parts if isinstance(v, str))]), files)


def _fields(pairs: Iterable[tuple[str, str]]) -> dict[str, Any]:
    """A form sends its blank fields too; they count as left out."""
    fields: dict[str, Any] = {}
    for name, value in pairs:
        if not value:
            continue
        if name in DetectorOptions.model_fields:
            given, earlier = from_text(name, value), fields.get(name)
            fields[name] = earlier + given if type(earlier) is type(given) is list else given
        elif name == "image_size":
            fields[name] = [side.strip() for side in re.split("[xX×,]", value.strip("[] "))]
        else:
            fields[name] = value
    return fields
