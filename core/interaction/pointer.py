"""A steady point for a cursor: the palm's centre through a 1€ filter (Casiez et al., CHI 2012).

Lengths are in palm lengths and times in seconds, so one setting serves every sensor.
"""

import math
from typing import Any

from handcue.arrays import Array, record
from handcue.compiling import jitable
from handcue.hands.geometry import distance

POINTER = record(
    ("at", "f8", (3,)),
    ("palm", "f8", (3,)),  # in the last frame
    ("velocity", "f8", (3,)),
    ("shift", "f8", (3,)),  # how far pinching has pushed the palm
    ("gap", "f8"),  # from thumb to index, a moment ago
)

# The filter's cutoff at rest, and what it gains for each unit of speed above a tracker's noise.
_RESTING_HZ, _HZ_PER_SPEED, _NOISE_SPEED = 0.15, 3.0, 0.15
_VELOCITY_HZ, _GAP_HZ = 1.5, 2.5
# While the gap changes by this much, the palm is taken to move for the fingers' sake...
_PINCHING = 0.1
# ...up to this distance, and unless it is so fast that the arm must be at work.
_MOST_SHIFT, _ARM_SPEED = 0.15, 3.0
# The shift is given back over so much travel, where nobody sees it.
_RECOVERY = 0.6


@jitable
def smoothing(cutoff_hz: float, seconds: float) -> float:
    """The share of a new sample in a first-order low-pass filter."""
    return 1 / (1 + 1 / (2 * math.pi * cutoff_hz * seconds))


@jitable
def place_pointer(pointer: Any, palm: Array, gap: float) -> None:
    pointer.gap = gap
    for axis in range(3):
        pointer.at[axis] = pointer.palm[axis] = palm[axis]
        pointer.velocity[axis] = pointer.shift[axis] = 0.0


@jitable
def move_pointer(pointer: Any, palm: Array, gap: float, size: float, seconds: float) -> None:
    """`palm` (3,) and its length `size` are in the stream's units, and `gap` in palm lengths."""
    for axis in range(3):
        change = (palm[axis] - pointer.palm[axis]) / size / seconds - pointer.velocity[axis]
        pointer.velocity[axis] += smoothing(_VELOCITY_HZ, seconds) * change
    speed = max(0.0, _length(pointer.velocity) - _NOISE_SPEED)
    pinching = min(1.0, max(0.0, 2 * abs(gap - pointer.gap) / _PINCHING - 1))
    pinching *= min(1.0, max(0.0, 2 - 2 * speed / _ARM_SPEED))
    pointer.gap += smoothing(_GAP_HZ, seconds) * (gap - pointer.gap)
    kept = math.exp(-(1 - pinching) * speed * seconds / _RECOVERY)
    for axis in range(3):
        pushed = pinching * (palm[axis] - pointer.palm[axis])
        pointer.shift[axis] = kept * pointer.shift[axis] + pushed
    excess = max(1.0, _length(pointer.shift) / (_MOST_SHIFT * size))
    # Further behind than noise would put it, it catches up even if the hand has stopped.
    for axis in range(3):
        pointer.shift[axis] /= excess
        pointer.palm[axis] = palm[axis] - pointer.shift[axis]
    behind = distance(pointer.at, pointer.palm) / size
    share = smoothing(_RESTING_HZ + _HZ_PER_SPEED * max(speed, behind - _NOISE_SPEED / 3), seconds)
    for axis in range(3):
        pointer.at[axis] += share * (pointer.palm[axis] - pointer.at[axis])
        pointer.palm[axis] = palm[axis]


@jitable
def _length(vector: Array) -> float:
    return math.sqrt(vector[0] ** 2 + vector[1] ** 2 + vector[2] ** 2)
