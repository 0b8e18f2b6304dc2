"""Tells from the joints alone when a held pose was reached, and when it is let go.

The networks trail the hand by half a second, which is too late for "hold to confirm". A posture is
the fingers' reach, the thumb's place and the palm's facing, in units of a change that lets go.
"""

import math
from typing import Any

from handcue.arrays import Array, record
from handcue.compiling import jitable
from handcue.hands.geometry import distance, finger_reach, palm_length
from handcue.hands.joints import KNUCKLES, TIPS, WRIST

_TICKS, _SIZE = 32, 12
POSTURES = record(
    ("n_ticks", "i8"),
    ("past", "f8", (_TICKS, _SIZE)),
    ("is_settled", "?"),  # the hand has been still in the pose, and `held` is how
    ("held", "f8", (_SIZE,)),
)

_INDEX_KNUCKLE, _MIDDLE_KNUCKLE, _, _PINKY_KNUCKLE = KNUCKLES
# Each of these alone lets go: of a finger's reach, of the thumb in palm lengths, and in radians.
_REACH, _THUMB, _FACING = 0.195, 0.9, 0.55
# Trackers guess at hidden fingers, so all reaches under the first are alike. The second is out.
_CURLED, _OUT = 0.65, 0.85
# A hand is at a posture within this distance, and has settled after so many ticks there.
_NEAR, _SETTLING_TICKS = 0.5, 5
# The held posture follows the hand by this share a step, so that a slow drift is no release.
_DRIFT = 0.1


@jitable
def note_postures(postures: Any, joints: Array) -> None:
    """Of a step's new ticks (hop, 21, 3)."""
    for tick in range(len(joints)):
        postures.n_ticks += 1
        _describe(joints[tick], _ago(postures, 0))


@jitable
def ticks_still(postures: Any, within: float = _NEAR) -> int:
    """For how many ticks before the last the hand has been as it is now. One bad tick is let by."""
    now, n_still = _ago(postures, 0), 0
    for ago in range(1, min(postures.n_ticks, _TICKS)):
        if _apart(_ago(postures, ago), now) < within:
            n_still = ago
        elif ago > n_still + 1:
            break
    return n_still


@jitable
def follow_pose(postures: Any) -> tuple[int, bool]:
    """For each step of a pose. Gives how many ticks ago it was last held, and if it is let go."""
    held, now = postures.held, _ago(postures, 0)
    ago = 0
    while ago < _SETTLING_TICKS and _apart(_ago(postures, ago), held) > _NEAR:
        ago += 1
    if postures.is_settled and ago > 1 and _apart(now, held) > 1:
        return ago, True
    if (ago or not postures.is_settled) and ticks_still(postures) >= _SETTLING_TICKS - 1:
        # It has come to rest, for the first time or a little way off.
        has_crept = postures.is_settled and _apart(_ago(postures, _SETTLING_TICKS), now) > _NEAR / 2
        if not has_crept:
            postures.is_settled, ago = True, 0
            for column in range(_SIZE):
                held[column] = (now[column] + _ago(postures, 1)[column]) / 2
    if not ago:
        for column in range(_SIZE):
            held[column] += _DRIFT * (now[column] - held[column])
    return ago if postures.is_settled else _TICKS, False


@jitable
def _ago(postures: Any, n_ticks: int) -> Array:
    return postures.past[(postures.n_ticks - n_ticks) % _TICKS]


@jitable
def _apart(posture: Array, pose: Array) -> float:
    """A finger that curls or straightens further than in the `pose` only makes it plainer.

    Nor do the last two fingers count as they curl: trackers often find late that they are down.
    """
    total = 0.0
    for column in range(_SIZE):
        change, is_out = posture[column] - pose[column], pose[column] > _OUT / _REACH
        if column >= 4 or ((change < 0 and column < 2) if is_out else change > 0):
            total += change**2
    return math.sqrt(total)


@jitable
def _describe(joints: Array, posture: Array) -> None:
    size = palm_length(joints)
    for finger in range(4):
        posture[finger] = max(_CURLED, finger_reach(joints, finger)) / _REACH
    posture[4] = distance(joints[TIPS[0]], joints[_INDEX_KNUCKLE]) / size / _THUMB
    posture[5] = distance(joints[TIPS[0]], joints[_PINKY_KNUCKLE]) / size / _THUMB
    _direction(joints[WRIST], joints[_MIDDLE_KNUCKLE], posture[6:9])
    _direction(joints[_INDEX_KNUCKLE], joints[_PINKY_KNUCKLE], posture[9:])


@jitable
def _direction(start: Array, end: Array, out: Array) -> None:
    length = distance(start, end) + 1e-12
    for axis in range(3):
        out[axis] = (end[axis] - start[axis]) / length / _FACING
