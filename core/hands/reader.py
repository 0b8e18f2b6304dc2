"""Reads a recording. The format is told from the contents, not from the name."""

import io
import json
import math
import re
from pathlib import Path

import numpy as np

from handcue.hands.reading.documents import from_json_text
from handcue.hands.reading.faults import FORMATS, blaming, check_length, no_frames, unreadable
from handcue.hands.reading.given import Fields, Given
from handcue.hands.reading.tables import from_numbers, from_table_text
from handcue.hands.recording import Recording

# Ten minutes of the Leap service's own frames, the bulkiest format, take about 400 MiB.
MAX_BYTES = 512 * 2**20
_JSON_START = re.compile(r'\s*(\{|\[\s*([\[\]{"\d-]|$))')


def read_recording(
    path: str | Path, source: Fields | None = None, fps: float | None = None
) -> Recording:
    """The recording in a file, or an `InputError` that names the file and the fault.

    `source` holds source fields, such as `layout`, which win over the file's own unless they are
    None. `fps` times the frames of a file that has no timestamps.
    """
    with blaming(str(path)):
        try:
            _check_size(Path(path).stat().st_size)
            with Path(path).open("rb") as file:
                contents = file.read(MAX_BYTES + 1)
        except OSError as error:
            raise unreadable(f"{error.strerror}.") from None
        return parse_recording(contents, source, fps)


def parse_recording(
    contents: bytes, source: Fields | None = None, fps: float | None = None
) -> Recording:
    """As `read_recording`, for a file's contents."""
    _check_size(len(contents))
    given = Given({name: v for name, v in (source or {}).items() if v is not None}, fps)
    if contents.startswith(np.lib.format.MAGIC_PREFIX):
        return _from_npy(contents, given)
    # Only notes and labels can hold other letters than ASCII's, and neither is read.
    text = contents.decode(json.detect_encoding(contents), errors="replace")
    if "\0" in text:
        raise unreadable(f"It is not text. Unpack an archive; save a workbook as CSV. {FORMATS}")
    if not text or text.isspace():
        raise no_frames()
    is_json = _JSON_START.match(text) or '"hands":' in text[:1000]
    return (from_json_text if is_json else from_table_text)(text, given)


def _check_size(n_bytes: int) -> None:
    if n_bytes > MAX_BYTES:
        raise unreadable(f"It is larger than {MAX_BYTES >> 20} MiB. Cut it into parts.")


def _from_npy(contents: bytes, given: Given) -> Recording:
    """`numpy.load` would allocate whatever the header claims, so the array is a view instead."""
    file = io.BytesIO(contents)
    try:
        is_first_version = np.lib.format.read_magic(file) == (1, 0)
        shape, is_fortran, dtype = (
            np.lib.format.read_array_header_1_0(file)
            if is_first_version
            else np.lib.format.read_array_header_2_0(file)
        )
        if dtype.kind not in "fiu" or len(shape) not in (2, 3):
            raise ValueError(f"this one is {dtype.name} of shape {shape}")
        values = np.frombuffer(contents, dtype, math.prod(shape), file.tell())
        values = values.reshape(shape, order="F" if is_fortran else "C")
    # numpy reads the header as Python source, so a damaged one may raise nearly anything.
    except Exception as error:
        raise unreadable(
            "An .npy file must be one whole array of numbers, frames × joints × 3 or one frame a "
            f"row: {str(error)[:120]}."
        ) from None
    check_length(len(values))
    return from_numbers(values.astype(float), given, {})
