"""Whether a hand pinches or grabs. Lengths are in palm lengths."""

import math
from typing import Any

from handcue.arrays import Array, record
from handcue.compiling import jitable
from handcue.hands.geometry import distance, finger_reach, height_over_palm, palm_length
from handcue.hands.joints import FINGERS

_SWITCH = record(("is_on", "?"), ("doubt_ms", "f8"))
GRIP = record(
    ("gap", "f8"),  # from the thumb's tip to the index finger's
    # The most, of late: of that gap, and of the middle finger's reach.
    ("wide_gap", "f8"),
    ("long_reach", "f8"),
    ("pinch", "f8"),
    ("grab", "f8"),
    ("pinched", _SWITCH),
    ("grabbed", _SWITCH),
)

_THUMB_TIP = FINGERS[0][-1]
_, _INDEX_BEND, _, _INDEX_TIP = FINGERS[1]
_, _MIDDLE_BEND, _, _MIDDLE_TIP = FINGERS[2]
# Gaps at which `pinch` is 1 and 0, and at which a pinch begins and ends. Trackers put fingertips
# that touch up to a third of a palm apart.
_TOUCHING, _APART, _CLOSES, _PARTS = 0.2, 1.0, 0.45, 0.54
# The same for `grab`, as the reach of the straightest finger.
_CURLED, _STRAIGHT, _CLENCHES, _LOOSENS = 0.55, 0.95, 0.68, 0.78
# A state changes after this long and two frames, so that one bad frame drops nothing.
_DOUBT_MS = 40.0
_MEMORY_MS = 400.0


@jitable
def read_grip(grip: Any, joints: Array, elapsed_ms: float) -> None:
    """For a hand's first frame, `elapsed_ms` is infinite. A hand never both pinches and grabs."""
    size, reach = palm_length(joints), 0.0
    for finger in range(4):
        reach = max(reach, finger_reach(joints, finger))
    grip.gap = distance(joints[_THUMB_TIP], joints[_INDEX_TIP]) / size
    grip.pinch = min(1.0, max(0.0, (_APART - grip.gap) / (_APART - _TOUCHING)))
    grip.grab = min(1.0, max(0.0, (_STRAIGHT - reach) / (_STRAIGHT - _CURLED)))
    middle, kept = finger_reach(joints, 1), math.exp(-elapsed_ms / _MEMORY_MS)
    grip.wide_gap = grip.gap + kept * max(0.0, grip.wide_gap - grip.gap)
    grip.long_reach = middle + kept * max(0.0, grip.long_reach - middle)
    # In a fist, the middle finger closes too.
    is_closing = grip.wide_gap > grip.gap + 0.3 and grip.long_reach < middle + 0.1
    is_pinch = _is_pinch(joints, size, grip.gap, grip.pinched.is_on, is_closing)
    _switch(grip.pinched, is_pinch, elapsed_ms)
    _switch(grip.grabbed, reach < (_LOOSENS if grip.grabbed.is_on else _CLENCHES), elapsed_ms)
    grip.grabbed.is_on &= not grip.pinched.is_on


@jitable
def _is_pinch(joints: Array, size: float, gap: float, was_pinch: bool, is_closing: bool) -> bool:
    """The thumb lies as near to the index finger in half of all fists, and in many resting hands.

    In a pinch it aims at the fingertip, and that finger stands out or apart from the next. Less
    will do if the two have just been seen to close.
    """
    aim = distance(joints[_THUMB_TIP], joints[_INDEX_BEND]) / size - gap
    is_out = finger_reach(joints, 0) > 0.6
    is_apart = distance(joints[_INDEX_TIP], joints[_MIDDLE_TIP]) / size > 0.3 + 0.5 * gap
    if was_pinch:
        return gap < _PARTS and (is_apart or is_out or aim > 0)
    if is_closing and (is_apart or aim > 0.05):
        return gap < _CLOSES
    is_thumb_free = distance(joints[_THUMB_TIP], joints[_MIDDLE_BEND]) / size > 0.38
    if is_apart and (is_thumb_free or aim > 0.11):
        return gap < _CLOSES
    # With the fingers together it takes a closer touch, unless they stand well out from the palm.
    height = height_over_palm(joints, _INDEX_TIP) / size
    return gap < (0.33 if height > 0.95 else 0.17) and aim > 0.12 and is_out and height > 0.42


@jitable
def _switch(switch: Any, is_on: bool, elapsed_ms: float) -> None:
    switch.doubt_ms += min(elapsed_ms, _DOUBT_MS / 2)
    if is_on == switch.is_on or switch.doubt_ms >= _DOUBT_MS or math.isinf(elapsed_ms):
        switch.is_on, switch.doubt_ms = is_on, 0.0
