"""Reads a recording from a file. The format is told from the contents, not from the name."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from pydantic_core import from_json

from handcue.arrays import Array
from handcue.errors import InputError, validated
from handcue.hands.frames import FramePacker
from handcue.hands.layouts import LAYOUTS, Source
from handcue.hands.recording import Recording

Fields = Mapping[str, Any]

# Index, seconds, then 26 joints of x, y, z.
_SHREC22_COLUMNS = 2 + 26 * 3
# 20 joints of x, y, z and a quaternion, with no time.
_SHREC21_COLUMNS = 20 * 7
_SHREC21_FPS = 50
_FORMATS = "Use JSON Lines of frames, JSON, or a SHREC'22 or SHREC'21 text file."


def read_recording(
    path: str | Path, source: Fields | None = None, fps: float | None = None
) -> Recording:
    """The recording in a file, or an `InputError` that names the file and the fault.

    `source` holds source fields, such as `layout`, which win over the file's own unless they are
    None. `fps` times the frames of a file that has no timestamps.
    """
    given = {name: value for name, value in (source or {}).items() if value is not None}
    with _blaming(str(path)):
        try:
            text = Path(path).read_text(encoding="utf-8-sig")
        except OSError as error:
            raise _unreadable(f"{error.strerror}.") from None
        except UnicodeDecodeError:
            raise _unreadable(f"It is not UTF-8 text. {_FORMATS}") from None
        lines = {number: line for number, line in enumerate(text.split("\n"), 1) if line.strip()}
        if not lines:
            raise _no_frames()
        if not text.lstrip().startswith(("{", "[")):
            return _from_table(lines, given, fps)
        if _is_message(next(iter(lines.values()))):
            return _from_json_lines(lines, given)
        return _from_document(_parsed(text), given, fps)


def _is_message(line: str) -> bool:
    """Whether a line is by itself a frame or a `start`, and not a whole or partial document."""
    try:
        message = from_json(line)
    except ValueError:
        return False
    return isinstance(message, dict) and "frames" not in message


def _from_json_lines(lines: Mapping[int, str], given: Fields) -> Recording:
    packer, packed = None, []
    for number, line in lines.items():
        with _blaming(f"line {number}"):
            message = _parsed(line)
            kind = message.get("type") if isinstance(message, dict) else None
            if packer is None:
                packer = FramePacker(source := _source(message if kind == "start" else {}, given))
                if kind == "start":
                    continue
            if kind != "end":
                packed.append(packer.pack(message))
    if not packed:
        raise _no_frames()
    return Recording(source, b"".join(packed), len(packed))


def _from_document(document: Any, given: Fields, fps: float | None) -> Recording:
    body = document if isinstance(document, dict) else {"frames": document}
    frames = body.get("frames")
    if not isinstance(frames, list):
        raise _unreadable("JSON must be a list of frames, or an object with a list `frames`.")
    if not frames:
        raise _no_frames()
    source = _source(body, given)
    if not isinstance(frames[0], list):
        return Recording.from_frames(source, frames)
    try:
        joints = np.array(frames, float)
    except (TypeError, ValueError, OverflowError):
        raise _unreadable("An array must be frames × joints × 3 numbers, with no gaps.") from None
    return _evenly_timed(source, joints, body.get("fps") if fps is None else fps)


def _from_table(lines: Mapping[int, str], given: Fields, fps: float | None) -> Recording:
    cells = {number: line.strip().rstrip(";").split(";") for number, line in lines.items()}
    n_columns = len(next(iter(cells.values())))
    if n_columns not in (_SHREC22_COLUMNS, _SHREC21_COLUMNS):
        raise _unreadable(f"Its format is not known. {_FORMATS}")
    rows = np.empty((len(cells), n_columns))
    for row, (number, values) in zip(rows, cells.items(), strict=True):
        if len(values) != n_columns:
            raise _unreadable(f"line {number}: Expected {n_columns} values, got {len(values)}.")
        try:
            row[:] = values
        except ValueError as error:
            raise _unreadable(f"line {number}: {str(error)[:80]}.") from None
    if n_columns == _SHREC22_COLUMNS:
        joints = rows[:, 2:].reshape(len(rows), -1, 3)
        return Recording.from_array(_source({"layout": "mrtk"}, given), joints, rows[:, 1] * 1000)
    joints = rows.reshape(len(rows), -1, 7)[..., :3]
    source = _source({"layout": "shrec21"}, given)
    return _evenly_timed(source, joints, _SHREC21_FPS if fps is None else fps)


def _evenly_timed(source: Source, joints: Array, fps: Any) -> Recording:
    if isinstance(fps, bool) or not isinstance(fps, int | float) or not 0 < fps < math.inf:
        raise InputError("bad_option", "Its frames have no times; give --fps, a number above 0.")
    return Recording.from_rate(source, joints, fps)


def _source(in_file: Fields, given: Fields) -> Source:
    fields = {name: in_file[name] for name in Source.model_fields if name in in_file} | dict(given)
    if "layout" not in fields:
        raise InputError(
            "bad_option", f"No layout is named; give --layout, one of {', '.join(LAYOUTS)}."
        )
    return validated(Source, fields)


def _parsed(text: str) -> Any:
    try:
        return from_json(text)
    except ValueError as error:
        raise InputError("bad_json", f"Not valid JSON: {error}.") from None


@contextmanager
def _blaming(place: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(error.code, f"{place}: {error}") from None


def _unreadable(reason: str) -> InputError:
    return InputError("bad_recording", reason)


def _no_frames() -> InputError:
    return _unreadable("It holds no frames.")
