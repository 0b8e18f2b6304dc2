"""A set as one JSON file, with each example's packed frames in base64."""

import struct
from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from handcue.errors import InputError, describe
from handcue.hands.frames import FramePacker
from handcue.hands.layouts import Source
from handcue.hands.recording import Recording
from handcue.store.names import label_name
from handcue.store.records import MAX_EXAMPLES_PER_SET, MAX_SET_BYTES, RawExample

FILE_VERSION = 1
MAX_FILE_BYTES = MAX_SET_BYTES * 3 // 2


class _Entry(BaseModel):
    model_config = ConfigDict(extra="forbid", ser_json_bytes="base64", val_json_bytes="base64")

    label: str
    source: Source
    packed: bytes


class _Header(BaseModel):
    format: Literal["handcue-set"]
    format_version: int


class _File(_Header, extra="forbid"):
    include: list[str]
    examples: list[_Entry]


def dump(include: Sequence[str], examples: Sequence[RawExample]) -> bytes:
    entries = [
        _Entry(label=each.label, source=each.recording.source, packed=each.recording.packed)
        for each in examples
    ]
    file = _File(
        format="handcue-set", format_version=FILE_VERSION, include=[*include], examples=entries
    )
    return file.model_dump_json(indent=1, exclude_none=True).encode()


def load(text: bytes) -> tuple[list[str], list[RawExample]]:
    """The included labels and the examples, under new ids."""
    try:
        version = _Header.model_validate_json(text).format_version
        if version > FILE_VERSION:
            raise _refusal(f"Its format is {version}, newer than {FILE_VERSION}: upgrade handcue.")
        file = _File.model_validate_json(text)
    except ValidationError as error:
        raise _refusal(describe(error.errors())) from None
    if len(file.examples) > MAX_EXAMPLES_PER_SET:
        raise _refusal(f"It has over {MAX_EXAMPLES_PER_SET} examples.")
    return file.include, [_example(index, entry) for index, entry in enumerate(file.examples)]


def _example(index: int, entry: _Entry) -> RawExample:
    """Packs the frames afresh, since compiled code trusts what is packed."""
    try:
        frames = FramePacker(entry.source).unpack(entry.packed)
        return RawExample(label_name(entry.label), Recording.from_frames(entry.source, frames))
    except (struct.error, IndexError):
        raise _refusal(f"The frames of example {index} are damaged.") from None
    except InputError as error:
        raise _refusal(f"Example {index}: {error}") from None


def _refusal(reason: str) -> InputError:
    return InputError("bad_set_file", f"Cannot import this as an exported set. {reason}")
