"""Frames as packed bytes: the one form in which they are queued, stored and tracked.

A packed frame is little-endian: float64 `t`, uint32 hand count, then for each hand an int32 id
(-1 for none), a uint32 side (0 unknown, 1 left, 2 right) and the source's joints as float32 xyz.
"""

import math
import struct
from collections.abc import Iterator
from functools import cache
from itertools import chain
from typing import Any

import numpy as np
from pydantic_core import from_json

from handcue.arrays import Array
from handcue.errors import InputError
from handcue.hands.layouts import LAYOUTS, Source
from handcue.hands.leap import from_leap, is_leap_frame, is_notice

# Two people's hands.
MAX_HANDS = 4
# Beyond this a float64 no longer resolves a fraction of a millisecond.
MAX_TIME_MS = 1e15
# Two minutes at 30 fps.
MAX_FRAMES_PER_MESSAGE = 4096
# A hand unseen for this long is gone; shorter gaps are interpolated.
BRIDGE_MS = 400.0
NO_ID = -1
SIDES = (None, "left", "right")

TIME = struct.Struct("<d")
HEADER = struct.Struct("<dI")
# No client can send a NaN time, so it is free to mark the end of a stream.
END_OF_STREAM = HEADER.pack(math.nan, 0)

_SIDE_CODES = {
    spelling: code
    for code, side in enumerate(SIDES)
    for spelling in ((side, side.title(), side.upper()) if side else (None,))
}
_LARGEST_FLOAT32 = float(np.finfo(np.float32).max)
_EXAMPLE = '{"t": 1234.5, "hands": [{"joints": [[x, y, z], ...]}]}'


def rows_of(stream: int) -> slice:
    """Where a stream's hands are, in an array with a row for each hand."""
    return slice(stream * MAX_HANDS, (stream + 1) * MAX_HANDS)


def parse_json(text: str | bytes) -> Any:
    """Parse JSON, taking the `NaN` that Python clients write for a lost joint."""
    try:
        return from_json(text)
    except ValueError as error:
        raise InputError("bad_json", f"Not valid JSON: {error}.") from None


def check_message_length(n_frames: int) -> None:
    if n_frames > MAX_FRAMES_PER_MESSAGE:
        raise InputError("too_large", f"A message may hold {MAX_FRAMES_PER_MESSAGE} frames.")


@cache
def _hand_struct(n_joints: int) -> struct.Struct:
    return struct.Struct(f"<iI{3 * n_joints}f")


class FramePacker:
    """Checks one source's frames and packs them."""

    def __init__(self, source: Source) -> None:
        self.layout = source.layout
        self.n_joints = source.n_joints
        self._is_leap = LAYOUTS[source.layout].is_leap
        self._hand = _hand_struct(self.n_joints)
        self.hand_size = self._hand.size
        self._three_each = [3] * self.n_joints

    def pack(self, frame: Any) -> bytes:
        """Pack a frame of the JSON protocol, or raise `InputError` with what to change.

        A sensor's message that holds no frame, such as its greeting, packs to no bytes.
        """
        if self._is_leap:
            if is_leap_frame(frame):
                frame = from_leap(frame)
            elif is_notice(frame):
                return b""
        try:
            t, hands = frame["t"], frame["hands"]
        except (KeyError, TypeError, IndexError):
            raise InputError("bad_frame", f"A frame needs `t` and `hands`: {_EXAMPLE}") from None
        if type(t) is not float or not -MAX_TIME_MS < t < MAX_TIME_MS:
            t = _checked_time(t)
        if type(hands) not in (list, tuple):
            raise InputError("bad_frame", "`hands` must be a list; send [] when none is in view.")
        if len(hands) > MAX_HANDS:
            raise _too_many_hands(len(hands))
        return HEADER.pack(t, len(hands)) + b"".join(map(self._pack_hand, hands))

    def _pack_hand(self, hand: Any) -> bytes:
        try:
            joints, hand_id = hand["joints"], hand.get("id")
            if list(map(len, joints)) == self._three_each and (hand_id is None or hand_id >= 0):
                return self._hand.pack(
                    NO_ID if hand_id is None else hand_id,
                    _SIDE_CODES[hand.get("side")],
                    *chain.from_iterable(joints),
                )
        except (KeyError, TypeError, IndexError, OverflowError, struct.error):
            pass
        if triples := _as_triples(hand):
            return self._pack_hand(hand | {"joints": triples})
        self._explain(hand)
        # JavaScript writes NaN as null: a lost hand, like any other NaN.
        values = chain.from_iterable(hand["joints"])
        return self._hand.pack(NO_ID, 0, *map(_or_nan, values))

    def _explain(self, hand: Any) -> None:
        """Raise the reason why a hand could not be packed, unless that is a null coordinate."""
        joints = hand.get("joints") if isinstance(hand, dict) else None
        if not isinstance(joints, list | tuple | np.ndarray):
            raise InputError("bad_frame", f"Each hand needs a list of `joints`: {_EXAMPLE}")
        if len(joints) != self.n_joints:
            raise self._wrong_joint_count(len(joints))
        hand_id, side = hand.get("id"), hand.get("side")
        if hand_id is not None and not (isinstance(hand_id, int) and 0 <= hand_id < 2**31):
            raise InputError("bad_frame", "A hand's `id` must be an integer from 0 to 2^31 - 1.")
        if not isinstance(side, str | None) or side not in _SIDE_CODES:
            raise InputError("bad_frame", 'A hand\'s `side` must be "left" or "right", or absent.')
        for index, joint in enumerate(joints):
            if not (
                isinstance(joint, list | tuple)
                and len(joint) == 3
                and all(_is_coordinate(value) for value in joint)
            ):
                raise InputError("bad_joints", f"Joint {index} must be three numbers, [x, y, z].")

    def _wrong_joint_count(self, count: int) -> InputError:
        fitting = [name for name, layout in LAYOUTS.items() if layout.n_joints == count]
        advice = f" Layouts with {count}: {', '.join(fitting)}." if fitting else ""
        return InputError(
            "bad_joints",
            f"Layout {self.layout} takes {self.n_joints} joints of [x, y, z] a hand, "
            f"but got {count}.{advice}",
        )

    def pack_array(self, times_ms: Array, joints: Array) -> bytes:
        """Pack `joints` (n, joints, 3) or (n, hands, joints, 3), seen at `times_ms` (n,)."""
        if joints.ndim not in (3, 4) or joints.shape[-1] != 3:
            shape = " × ".join(map(str, joints.shape))
            raise InputError("bad_joints", f"An array must be frames × joints × 3, not {shape}.")
        joints = joints[:, None] if joints.ndim == 3 else joints
        n_frames, n_hands, n_joints, _ = joints.shape
        if n_joints != self.n_joints:
            raise self._wrong_joint_count(n_joints)
        if n_hands > MAX_HANDS:
            raise _too_many_hands(n_hands)
        for t in times_ms[~(np.abs(times_ms) < MAX_TIME_MS)]:
            _checked_time(t)
        hand = [("id", "<i4"), ("side", "<u4"), ("joints", "<f4", (n_joints, 3))]
        packed = np.zeros(n_frames, [("t", "<f8"), ("n_hands", "<u4"), ("hands", hand, (n_hands,))])
        packed["t"], packed["n_hands"], packed["hands"]["id"] = times_ms, n_hands, NO_ID
        with np.errstate(over="ignore"):
            packed["hands"]["joints"] = joints
        return packed.tobytes()

    def is_one_frame(self, packed: bytes) -> bool:
        """Whether `pieces` would find just one. This is quicker."""
        if len(packed) < HEADER.size:
            return False
        t, n_hands = HEADER.unpack_from(packed)
        return _is_sound(t, n_hands) and len(packed) == HEADER.size + n_hands * self.hand_size

    def pieces(self, packed: bytes, most: int) -> list[tuple[bytes, int]]:
        """Check frames that a client packed itself, and cut them into runs of `most` at most.

        Returns each run with its number of frames. Any fault refuses them all.
        """
        pieces = []
        start = offset = n_frames = 0
        while offset + HEADER.size <= len(packed):
            t, n_hands = HEADER.unpack_from(packed, offset)
            if not _is_sound(t, n_hands):
                if offset:
                    break
                _checked_time(t)
                raise _too_many_hands(n_hands)
            if n_frames == most:
                pieces.append((packed[start:offset], most))
                start, n_frames = offset, 0
                check_message_length(most * len(pieces) + 1)
            offset += HEADER.size + n_hands * self._hand.size
            n_frames += 1
        if offset != len(packed) or not offset:
            raise InputError(
                "bad_frame",
                f"These {len(packed)} bytes are not whole frames. A binary frame is {HEADER.size} "
                f"bytes, and for layout {self.layout} {self._hand.size} more for each hand.",
            )
        return [*pieces, (packed[start:], n_frames)]

    def unpack(self, packed: bytes) -> Iterator[dict[str, Any]]:
        """The frames of the JSON protocol that `packed` holds, without their lost hands."""
        offset = 0
        while offset < len(packed):
            t, n_hands = HEADER.unpack_from(packed, offset)
            offset += HEADER.size
            hands = []
            for _ in range(n_hands):
                hand_id, side, *values = self._hand.unpack_from(packed, offset)
                offset += self._hand.size
                if any(values) and math.isfinite(sum(values)):
                    hand: dict[str, Any] = {} if hand_id < 0 else {"id": hand_id}
                    if 0 < side < len(SIDES):
                        hand["side"] = SIDES[side]
                    hand["joints"] = [values[i : i + 3] for i in range(0, len(values), 3)]
                    hands.append(hand)
            yield {"t": t, "hands": hands}


def _is_sound(t: float, n_hands: int) -> bool:
    return n_hands <= MAX_HANDS and -MAX_TIME_MS < t < MAX_TIME_MS


def _as_triples(hand: Any) -> list[list[Any]] | None:
    """Joints given as {"x", "y", "z"}, as browser trackers give them, in lists."""
    try:
        return [[joint["x"], joint["y"], joint["z"]] for joint in hand["joints"]]
    except (KeyError, TypeError, IndexError):
        return None


def _is_coordinate(value: Any) -> bool:
    return value is None or isinstance(value, int | float | np.number)


def _or_nan(value: Any) -> Any:
    return value if value is not None and abs(value) < _LARGEST_FLOAT32 else math.nan


def _checked_time(t: Any) -> float:
    is_number = isinstance(t, int | float | np.number) and not isinstance(t, bool)
    if not (is_number and abs(t) < MAX_TIME_MS):
        raise InputError(
            "bad_timestamp", f"`t` must be a number of milliseconds, not {repr(t)[:40]}."
        )
    return float(t)


def _too_many_hands(count: int) -> InputError:
    return InputError("too_many_hands", f"A frame may hold {MAX_HANDS} hands, not {count}.")
