"""Measurements for the kernels, of one canonical hand, `joints` (21, 3)."""

import math

from handcue.arrays import Array
from handcue.compiling import jitable
from handcue.hands.joints import KNUCKLES, N_JOINTS, PALM, TIPS, WRIST

_INDEX_KNUCKLE, _MIDDLE_KNUCKLE, _, _PINKY_KNUCKLE = KNUCKLES


@jitable
def copy_joints(joints: Array, out: Array) -> None:
    """Numba takes seconds to compile the assignment of a slice."""
    for joint in range(N_JOINTS):
        for axis in range(3):
            out[joint, axis] = joints[joint, axis]


@jitable
def distance(a: Array, b: Array) -> float:
    return math.sqrt((a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2 + (a[2] - b[2]) ** 2)


@jitable
def palm_length(joints: Array) -> float:
    """The mean distance from the wrist to a knuckle."""
    total = 0.0
    for knuckle in KNUCKLES:
        total += distance(joints[WRIST], joints[knuckle])
    return total / len(KNUCKLES)


@jitable
def hand_length(joints: Array) -> float:
    """From the wrist to the middle fingertip, along the bones."""
    return _finger_length(joints, _MIDDLE_KNUCKLE)


@jitable
def finger_reach(joints: Array, finger: int) -> float:
    """One of `shapes.reaches`: about 1 for a straight finger, and 0.4 for one in a fist."""
    knuckle = _INDEX_KNUCKLE + 4 * finger
    return distance(joints[WRIST], joints[knuckle + 3]) / _finger_length(joints, knuckle)


@jitable
def _finger_length(joints: Array, knuckle: int) -> float:
    total = distance(joints[WRIST], joints[knuckle]) + 1e-30
    for joint in range(knuckle, knuckle + 3):
        total += distance(joints[joint], joints[joint + 1])
    return total


@jitable
def palm_centre(joints: Array, axis: int) -> float:
    """Midway between the wrist and the knuckles, along one axis."""
    total = 0.0
    for knuckle in KNUCKLES:
        total += joints[knuckle, axis]
    return (joints[WRIST, axis] + total / len(KNUCKLES)) / 2


@jitable
def is_tracked(joints: Array) -> bool:
    """False for NaN, for all zeros, and for a hand too small or too far for float32 to resolve."""
    reach = 0.0
    for joint in range(len(joints)):
        for axis in range(3):
            if not abs(joints[joint, axis]) < 1e12:
                return False
            reach = max(reach, abs(joints[joint, axis]))
    return palm_length(joints) > max(1e-9, 1e-6 * reach)


@jitable
def rightness(joints: Array) -> float:
    """Positive for a right hand: fingertips curl to the palm's side of the knuckles' plane."""
    total = 0.0
    for tip in TIPS:
        total += _along_normal(joints, tip)[0]
    return total / palm_length(joints) ** 3


@jitable
def height_over_palm(joints: Array, joint: int) -> float:
    """On either side of its plane."""
    product, squared = _along_normal(joints, joint)
    return abs(product) / math.sqrt(squared + 1e-60)


@jitable
def _along_normal(joints: Array, joint: int) -> tuple[float, float]:
    """The product of the palm's normal with a joint's place from the wrist, and with itself."""
    product = squared = 0.0
    for x in range(3):
        y, z = (x + 1) % 3, (x + 2) % 3
        index_y = joints[_INDEX_KNUCKLE, y] - joints[WRIST, y]
        index_z = joints[_INDEX_KNUCKLE, z] - joints[WRIST, z]
        pinky_y = joints[_PINKY_KNUCKLE, y] - joints[WRIST, y]
        pinky_z = joints[_PINKY_KNUCKLE, z] - joints[WRIST, z]
        normal = float(index_y * pinky_z - index_z * pinky_y)
        product += normal * (joints[joint, x] - joints[WRIST, x])
        squared += normal * normal
    return product, squared


@jitable
def clockwise_turn(before: Array, after: Array) -> float:
    """Degrees by which the palm turned about the user's line of sight."""
    x0, y0 = palm_centre(before, 0), palm_centre(before, 1)
    x1, y1 = palm_centre(after, 0), palm_centre(after, 1)
    sine = cosine = 0.0
    for joint in PALM:
        ax, ay = before[joint, 0] - x0, before[joint, 1] - y0
        bx, by = after[joint, 0] - x1, after[joint, 1] - y1
        sine += ay * bx - ax * by
        cosine += ax * bx + ay * by
    return math.degrees(math.atan2(sine, cosine))
