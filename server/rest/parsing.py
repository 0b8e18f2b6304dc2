"""Turns a request's body into a recording."""

import gc
from collections.abc import Callable
from threading import Lock
from typing import Any, TypeVar

from anyio import to_thread

from handcue.errors import InputError, validated
from handcue.hands.frames import parse_json
from handcue.hands.recording import Recording
from handcue.selection import Selection
from handcue.server.messages import ExamplesBody, OfflineSelection, RecordingBody
from handcue.server.rest.upload import Upload

Parsed = TypeVar("Parsed")

# Nearly two hours at 30 frames a second.
MAX_FRAMES_PER_REQUEST = 200_000
# A parsed body takes ten times its size.
_one_at_a_time = Lock()


async def parsed(parse: Callable[[Any], Parsed], body: Any) -> Parsed:
    """`parse(body)`, off the event loop."""
    return await to_thread.run_sync(_uncollected, parse, body)


def _uncollected(parse: Callable[[Any], Parsed], body: Any) -> Parsed:
    """The collector would walk the growing tree of lists again and again, and find nothing."""
    with _one_at_a_time:
        gc.disable()
        try:
            return parse(body)
        finally:
            gc.enable()


def fields_of(text: bytes, needed: str) -> dict[str, Any]:
    fields = parse_json(text)
    if not isinstance(fields, dict):
        raise InputError("bad_option", f"Send an object with {needed}.")
    return fields


def selection_and_recording(body: Upload | bytes) -> tuple[Selection, Recording]:
    if isinstance(body, Upload):
        selection, recording = body.options(OfflineSelection), body.recording()
        _check_length(recording.n_frames)
        return selection, recording
    fields = validated(RecordingBody, fields_of(body, "`layout` and `frames`"))
    _check_length(len(fields.frames))
    return fields.model_copy(update={"frames": []}), fields.recording()


def examples_in(body: Upload | bytes) -> list[Recording]:
    if isinstance(body, Upload):
        body.check_fields()
        return body.recordings()
    return validated(ExamplesBody, fields_of(body, "`layout` and `examples`")).recordings()


def _check_length(n_frames: int) -> None:
    if n_frames > MAX_FRAMES_PER_REQUEST:
        raise InputError(
            "too_large",
            f"A request may hold {MAX_FRAMES_PER_REQUEST} frames, not {n_frames}. "
            "Cut the recording, or stream it.",
        )
