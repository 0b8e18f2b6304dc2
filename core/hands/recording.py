"""A finished sequence of frames from one source."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from handcue.arrays import Array
from handcue.errors import InputError
from handcue.hands.frames import FramePacker
from handcue.hands.layouts import Source


@dataclass(frozen=True)
class Recording:
    source: Source
    packed: bytes
    n_frames: int

    @classmethod
    def from_frames(cls, source: Source, frames: Iterable[Any]) -> Self:
        """From frames of the JSON protocol. A bad one raises `InputError`, naming its index."""
        packer = FramePacker(source)
        packed: list[bytes] = []
        try:
            for frame in frames:
                packed.append(packer.pack(frame))
        except InputError as error:
            raise InputError(error.code, f"Frame {len(packed)}: {error}") from None
        return cls(source, b"".join(packed), len(packed) - packed.count(b""))

    @classmethod
    def from_array(cls, source: Source, joints: Array, times_ms: Array) -> Self:
        """From one hand's `joints` (n, joints, 3) at `times_ms` (n,). NaN marks a lost hand."""
        return cls(source, FramePacker(source).pack_array(times_ms, joints), len(joints))

    @classmethod
    def from_rate(cls, source: Source, joints: Array, fps: float) -> Self:
        """From one hand's `joints` (n, joints, 3), evenly spaced in time."""
        return cls.from_array(source, joints, np.arange(len(joints)) * (1000 / fps))

    def frames(self) -> Iterator[dict[str, Any]]:
        """The frames of the JSON protocol."""
        return FramePacker(self.source).unpack(self.packed)
