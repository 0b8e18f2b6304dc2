"""Reads each hand in each frame: where it points, how it grips, and how far it has dragged."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from handcue.arrays import Array, grown, record
from handcue.compiling import compiled, jitable
from handcue.detector.events import Vector
from handcue.hands.frames import MAX_HANDS, SIDES, rows_of
from handcue.hands.geometry import (
    clockwise_turn,
    copy_joints,
    hand_length,
    palm_centre,
    palm_length,
)
from handcue.hands.joints import N_JOINTS
from handcue.hands.layouts import Source
from handcue.hands.tracker import HAND_LOST, HAND_SEEN
from handcue.interaction.grip import GRIP, read_grip
from handcue.interaction.pointer import POINTER, move_pointer, place_pointer, smoothing

_GAUGE = record(
    ("is_following", "?"),
    ("t", "f8"),
    ("length", "f8"),
    ("to_source", "f8", (3, 3)),
    ("pointer", POINTER),
    ("grip", GRIP),
    # The hand when it was last open, or first seen.
    ("anchor", "f8", (3,)),
    ("anchor_joints", "f4", (N_JOINTS, 3)),
)
# A hand's length is measured afresh in each frame, and wavers.
_SIZE_HZ = 1.0


class Reading(NamedTuple):
    """All are floats, which is how they leave compiled code most quickly."""

    at: float  # its step's place in the block
    track: float
    is_lost: float
    is_end: float  # of the stream
    is_last: float  # of its frame's hands
    t: float
    hand: float
    side: float
    size: float
    # In the source's coordinates
    palm_x: float
    palm_y: float
    palm_z: float
    pointer_x: float
    pointer_y: float
    pointer_z: float
    # The pointer on the canonical axes
    x: float
    y: float
    z: float
    pinch: float
    grab: float
    is_pinched: float
    is_grabbed: float
    # Since the hand closed, in hand lengths and degrees
    travel_x: float
    travel_y: float
    travel_z: float
    turn: float

    @property
    def side_name(self) -> str:
        return str(SIDES[int(self.side)])

    @property
    def position(self) -> Vector:
        return self.palm_x, self.palm_y, self.palm_z

    @property
    def pointer(self) -> Vector:
        return self.pointer_x, self.pointer_y, self.pointer_z

    @property
    def travel(self) -> Vector:
        return self.travel_x, self.travel_y, self.travel_z


_N_FIELDS = len(Reading._fields)


class Gauges:
    """Row `stream * MAX_HANDS + slot` is one hand's."""

    def __init__(self) -> None:
        self._gauges = np.zeros(0, _GAUGE)

    def resize(self, n_streams: int) -> None:
        self._gauges = grown(self._gauges, n_streams * MAX_HANDS)

    def reset(self, stream: int, source: Source) -> None:
        gauges = self._gauges[rows_of(stream)]
        gauges["is_following"], gauges["to_source"] = False, np.linalg.inv(source.axes)

    def read(self, steps: Array, joints: Array) -> Iterable[Reading]:
        """One for each step at which a hand is seen or lost."""
        return map(Reading._make, _read(steps, joints, self._gauges).tolist())


@compiled
def _read(steps: Array, joints: Array, gauges: Array) -> Array:
    rows, n, palm = np.empty((len(steps), _N_FIELDS)), 0, np.empty(3)
    for at in range(len(steps)):
        step = steps[at]
        gauge = gauges[step.track]
        if step.kind == HAND_SEEN:
            _follow(gauge, joints[at, 0], step.t, palm)
        elif step.kind == HAND_LOST and gauge.is_following:
            gauge.is_following = gauge.grip.pinched.is_on = gauge.grip.grabbed.is_on = False
        else:
            continue
        reading = _reading(float(at), step, gauge, joints[at, 0])
        for field in range(_N_FIELDS):
            rows[n, field] = reading[field]
        n += 1
    return rows[:n]


@jitable
def _follow(gauge: Any, joints: Array, t: float, palm: Array) -> None:
    grip, elapsed_ms = gauge.grip, t - gauge.t
    is_new = not (gauge.is_following and elapsed_ms > 0)
    was_open = is_new or not (grip.pinched.is_on or grip.grabbed.is_on)
    if is_new:
        grip.pinched.is_on = grip.grabbed.is_on = False
    read_grip(grip, joints, math.inf if is_new else elapsed_ms)
    for axis in range(3):
        palm[axis] = palm_centre(joints, axis)
    if is_new:
        gauge.length = hand_length(joints)
        place_pointer(gauge.pointer, palm, grip.gap)
    else:
        gauge.length += smoothing(_SIZE_HZ, elapsed_ms / 1000) * (
            hand_length(joints) - gauge.length
        )
        move_pointer(gauge.pointer, palm, grip.gap, palm_length(joints), elapsed_ms / 1000)
    gauge.is_following, gauge.t = True, t
    if was_open:
        for axis in range(3):
            gauge.anchor[axis] = gauge.pointer.at[axis]
        copy_joints(joints, gauge.anchor_joints)


@jitable
def _reading(at: float, step: Any, gauge: Any, joints: Array) -> Reading:
    grip, pointer, palm, size = gauge.grip, gauge.pointer.at, gauge.pointer.palm, gauge.length
    # To five digits of the hand's length, whatever the unit.
    grain = 10.0 ** (4 - math.floor(math.log10(size)))
    is_closed = grip.pinched.is_on or grip.grabbed.is_on
    return Reading(
        at,
        np.float64(step.track),
        np.float64(step.kind == HAND_LOST),
        np.float64(step.is_end),
        np.float64(step.is_last),
        step.t,
        np.float64(step.hand),
        np.float64(step.side),
        _rounded(size, grain),
        _rounded(_along(gauge.to_source[0], palm), grain),
        _rounded(_along(gauge.to_source[1], palm), grain),
        _rounded(_along(gauge.to_source[2], palm), grain),
        _rounded(_along(gauge.to_source[0], pointer), grain),
        _rounded(_along(gauge.to_source[1], pointer), grain),
        _rounded(_along(gauge.to_source[2], pointer), grain),
        pointer[0],
        pointer[1],
        pointer[2],
        _rounded(grip.pinch, 100.0),
        _rounded(grip.grab, 100.0),
        np.float64(grip.pinched.is_on),
        np.float64(grip.grabbed.is_on),
        _rounded((pointer[0] - gauge.anchor[0]) / size, 1000.0),
        _rounded((pointer[1] - gauge.anchor[1]) / size, 1000.0),
        _rounded((pointer[2] - gauge.anchor[2]) / size, 1000.0),
        _rounded(clockwise_turn(gauge.anchor_joints, joints), 10.0) if is_closed else 0.0,
    )


@jitable
def _along(axis: Array, point: Array) -> float:
    return axis[0] * point[0] + axis[1] * point[1] + axis[2] * point[2]


@jitable
def _rounded(value: float, grain: float) -> float:
    return float(np.floor(value * grain + 0.5) / grain)
