"""A finished sequence of frames from one source."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from handcue.arrays import Array
from handcue.errors import InputError
from handcue.hands.frames import BRIDGE_MS, HEADER, TIME, FramePacker
from handcue.hands.layouts import Source
from handcue.hands.timestamps import is_in_milliseconds, times_at_rate


@dataclass(frozen=True)
class Recording:
    source: Source
    packed: bytes
    n_frames: int
    # The rate that the user gave, if the times were made from one.
    fps: float | None = field(default=None, compare=False)
    # A file's `start` and `configure` messages, each after the number of frames before it.
    settings: Sequence[tuple[int, Mapping[str, Any]]] = field(default=(), compare=False)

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
        """From `joints` (n, [hands,] joints, 3) at `times_ms` (n,). NaN marks a lost hand."""
        return cls(source, FramePacker(source).pack_array(times_ms, joints), len(joints))

    @classmethod
    def from_rate(cls, source: Source, joints: Array, fps: float) -> Self:
        """From `joints` (n, [hands,] joints, 3), evenly spaced in time."""
        times_ms = np.arange(len(joints)) * (1000 / fps)
        return replace(cls.from_array(source, joints, times_ms), fps=fps)

    def frames(self) -> Iterator[dict[str, Any]]:
        """The frames of the JSON protocol."""
        return FramePacker(self.source).unpack(self.packed)

    def packed_frames(self) -> Iterator[bytes]:
        """Each frame's own bytes."""
        hand_size, start = FramePacker(self.source).hand_size, 0
        while start < len(self.packed):
            end = start + HEADER.size + hand_size * HEADER.unpack_from(self.packed, start)[1]
            yield self.packed[start:end]
            start = end

    def parts(self, firsts: Sequence[int]) -> Iterator[Self]:
        """From each of the rising frame numbers `firsts`, which begin with 0, up to the next."""
        # The tracker trusts `n_frames`, and a file's rows may have made fewer frames.
        firsts = [min(first, self.n_frames) for first in firsts]
        frames = list(self.packed_frames()) if len(firsts) > 1 else None
        for first, stop in zip(firsts, [*firsts[1:], self.n_frames], strict=True):
            packed = b"".join(frames[first:stop]) if frames else self.packed
            yield replace(self, packed=packed, n_frames=stop - first, settings=())

    def times_ms(self) -> Array:
        return np.array([HEADER.unpack_from(frame)[0] for frame in self.packed_frames()])

    @cached_property
    def seconds(self) -> float:
        """How long it plays. Leaps are left out, so that a stray timestamp is not hours."""
        steps = np.diff(self.times_ms())
        return float(steps[(steps > 0) & (steps <= BRIDGE_MS)].sum()) / 1000

    def with_rate(self, fps: float | None) -> Self:
        """Timed by `fps`, if one is given and the frames' own `t` is no clock in milliseconds."""
        if fps is None or self.fps or is_in_milliseconds(own := self.times_ms()):
            return self
        frames = zip(times_at_rate(own, fps).tolist(), self.packed_frames(), strict=True)
        packed = b"".join(TIME.pack(t) + frame[TIME.size :] for t, frame in frames)
        return replace(self, packed=packed, fps=fps)
