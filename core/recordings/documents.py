"""Recordings in JSON and JSON Lines, the Leap formats among them."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from handcue.errors import InputError
from handcue.hands.frames import FramePacker, parse_json
from handcue.hands.leap import is_leap_frame, is_notice
from handcue.hands.recording import Recording
from handcue.recordings.faults import blaming, check_length, numbered_lines, unreadable
from handcue.recordings.hands import from_array
from handcue.recordings.options import ReadOptions

_LEAP_ADVICE = (
    "leap if the sensor lay on the desk, leap-hmd if it was worn, or leap-screentop if it was "
    "above a screen: a Leap recording does not say"
)
_FIRST_LINE = re.compile(r"\s*([^\r\n]*)\s*")


def from_json_text(text: str, options: ReadOptions) -> Recording:
    first = _FIRST_LINE.match(text)
    try:
        is_lines = first and first.end() < len(text) and parse_json(first[1]) is not None
    except InputError:
        is_lines = False
    if not is_lines:
        return _from_document(parse_json(text), options)
    lines = numbered_lines(text)
    if text.lstrip().startswith("["):
        return _from_document([_parsed_line(*line) for line in lines.items()], options)
    return _from_messages(lines, options)


def _parsed_line(number: int, line: str) -> Any:
    with blaming(f"line {number}"):
        return parse_json(line)


def _from_messages(lines: Mapping[int, str], options: ReadOptions) -> Recording:
    """Line by line, so that only one frame is ever held as Python objects."""
    packer, packed, settings = None, list[bytes](), []
    for number, line in lines.items():
        with blaming(f"line {number}"):
            message = parse_json(line)
            kind = _kind(message)
            if packer is None:
                source = options.source(message if kind == "start" else {}, _advice(message))
                packer = FramePacker(source)
                if kind == "start":
                    settings.append((0, message))
                    continue
            if kind == "configure":
                settings.append((len(packed), message))
            elif kind != "end" and (frame := packer.pack(message)):
                packed.append(frame)
    check_length(len(packed))
    return Recording(source, b"".join(packed), len(packed), settings=settings)


def _from_document(document: Any, options: ReadOptions) -> Recording:
    body = document if isinstance(document, dict) else {"frames": document}
    frames, changes = body.get("frames"), []
    if not isinstance(frames, list):
        frames = [body] if "hands" in body else body.get("data")
    if body.get("type") == "start" or is_notice(body):
        frames = frames or []
    elif isinstance(frames, list) and frames and _kind(frames[0]) == "start":
        body, messages, frames = frames[0], frames[1:], []
        for message in messages:
            if _kind(message) == "configure":
                changes.append((len(frames), message))
            elif _kind(message) != "end" and not is_notice(message):
                frames.append(message)
    if not isinstance(frames, list):
        raise unreadable("JSON must be a list of frames, or an object with a list `frames`.")
    check_length(len(frames))
    if isinstance(frames[0], list) and "timestamp" in frames[0]:
        frames = _from_playback(frames)
    if isinstance(frames[0], list):
        try:
            values = np.array(frames, float)
        except (TypeError, ValueError, OverflowError):
            raise unreadable(
                "An array must be frames × joints × 3 numbers, with no gaps. Where the hand is "
                "lost, fill its joints with null."
            ) from None
        recording = from_array(values, options, body)
    else:
        recording = Recording.from_frames(options.source(body, _advice(frames[0])), frames)
    check_length(recording.n_frames)
    start = {name: value for name, value in body.items() if name not in ("frames", "data")}
    return replace(recording, settings=[(0, start), *changes])


def _from_playback(rows: list[Any]) -> list[dict[str, Any]]:
    """leapjs-playback's format 2: the first row names the fields, and the rest hold values."""
    schema, *frames = rows
    check_length(len(frames))
    try:
        return [_named(schema, values) for values in frames]
    except (TypeError, ValueError, AttributeError, IndexError, KeyError):
        raise unreadable("Its Leap frames do not follow the field names in `frames[0]`.") from None


def _named(schema: list[Any], values: list[Any]) -> dict[str, Any]:
    """A field is a name, `{name: [fields]}` for an object, or `{name: [[fields]]}` for a list."""
    named = {}
    for field, value in zip(schema, values, strict=True):
        if isinstance(field, str):
            named[field] = value
            continue
        ((name, inner),) = field.items()
        if isinstance(inner[0], list):
            named[name] = [_named(inner[0], item) for item in value or ()]
    return named


def _kind(message: Any) -> Any:
    return message.get("type") if isinstance(message, dict) else None


def _advice(first_message: Any) -> str:
    is_leap = is_notice(first_message) or (
        is_leap_frame(first_message) and "pointables" in first_message
    )
    return _LEAP_ADVICE if is_leap else ""
