"""Reads a recording. The format is told from the contents, not from the name."""

import io
import json
import re
from pathlib import Path

import numpy as np

from handcue.arrays import Array
from handcue.hands.recording import Recording
from handcue.recordings.documents import from_json_text
from handcue.recordings.faults import FORMATS, blaming, check_length, unreadable
from handcue.recordings.hands import from_array, from_table
from handcue.recordings.options import Fields, ReadOptions
from handcue.recordings.video import from_video, is_video

# Ten minutes of the Leap service's own frames, the bulkiest format, take about 400 MiB.
MAX_BYTES = 512 * 2**20
_JSON_START = re.compile(r'\s*(\{|\[\s*([\[\]{"\d-]|$))')


def read_recording(
    path: str | Path, source: Fields | None = None, fps: float | None = None
) -> Recording:
    """The recording in a file, or an `InputError` that names the file and the fault.

    `source` holds source fields, such as `layout`, which win over the file's own unless they are
    None. `fps` times the frames of a file that has no timestamps, or none that are a clock. A
    video needs the extra `camera`.
    """
    with blaming(str(path)):
        try:
            with Path(path).open("rb") as file:
                if not (is_filmed := is_video(file.peek())):
                    _check_size(Path(path).stat().st_size)
                    contents = file.read(MAX_BYTES + 1)
        except OSError as error:
            raise unreadable(f"{error.strerror}.") from None
        if not is_filmed:
            return parse_recording(contents, ReadOptions(source or {}, fps))
    return from_video(path, source or {})


def parse_recording(contents: bytes, options: ReadOptions) -> Recording:
    """As `read_recording`, for a file's contents."""
    _check_size(len(contents))
    with np.errstate(over="ignore", invalid="ignore"):
        recording = _parsed(contents, options)
    return recording if options.fps is None else recording.with_rate(options.rate())


def _parsed(contents: bytes, options: ReadOptions) -> Recording:
    if contents.startswith(np.lib.format.MAGIC_PREFIX):
        return from_array(_array_in(contents), options, {})
    if is_video(contents):
        raise unreadable("It is a video. Find its hands first: handcue watch VIDEO --save FILE.")
    # Only notes and labels can hold other letters than ASCII's, and neither is read.
    text = contents.decode(json.detect_encoding(contents), errors="replace")
    if "\0" in text:
        raise unreadable(f"It is not text. Unpack an archive; save a workbook as CSV. {FORMATS}")
    check_length(bool(text) and not text.isspace())
    if _JSON_START.match(text) or '"hands":' in text[:1000]:
        return from_json_text(text, options)
    # pandas takes a quarter of a second and 40 MB to import.
    from handcue.recordings.delimited import table_of

    return from_table(table_of(text), options, {})


def _check_size(n_bytes: int) -> None:
    if n_bytes > MAX_BYTES:
        raise unreadable(f"It is larger than {MAX_BYTES >> 20} MiB. Cut it into parts.")


def _array_in(contents: bytes) -> Array:
    try:
        values = np.load(io.BytesIO(contents), allow_pickle=False)
        if values.dtype.kind not in "fiu" or values.ndim not in (1, 2, 3, 4):
            raise ValueError(f"this one is {values.dtype.name} of shape {values.shape}")
    # numpy reads the header as Python source, so a damaged one may raise nearly anything.
    except Exception as error:
        raise unreadable(
            "An .npy file must be one whole array of numbers, frames × joints × 3 or one frame a "
            f"row: {str(error)[:120]}."
        ) from None
    return values.astype(float)
