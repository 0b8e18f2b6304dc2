"""Finds the gesture inside a track, among the stillness, the preparation and the return."""

from typing import NamedTuple

import numpy as np

from handcue.arrays import Array
from handcue.hands.joints import KNUCKLES, TIPS, WRIST

# A tick belongs to the gesture if the locator gives it this share of its highest chance.
_LIKELY = 0.35
# In palm lengths: a hand that strays no further than this from where it began has not set off.
_STILL_WITHIN, _STILL_SHARE = 0.12, 0.08


class Place(NamedTuple):
    """The ticks of a gesture, both included."""

    first: int
    last: int
    is_pose: bool
    sureness: float


def palm_size(joints: Array) -> float:
    return float(np.median(np.linalg.norm(joints[:, KNUCKLES] - joints[:, [WRIST]], axis=-1)))


def moving_part(joints: Array) -> tuple[int, int] | None:
    """The ticks at which `joints` (n, 21, 3) set off and come to rest; None if they never do."""
    points = joints[:, (WRIST, *TIPS)] / palm_size(joints)
    from_start, from_end = (
        np.linalg.norm(points - np.median(rest, axis=0), axis=-1).max(1)
        for rest in (points[:3], points[-3:])
    )
    limit = max(_STILL_WITHIN, _STILL_SHARE * min(from_start.max(), 4))
    left, arrived = np.flatnonzero(from_start > limit), np.flatnonzero(from_end > limit)
    if not len(left) or not len(arrived):
        return None
    first, last = sorted((int(left[0]), int(arrived[-1])))
    return max(0, first - 2), min(len(joints) - 1, last + 2)


def located(phases: Array, is_pose: bool) -> Place:
    """The likeliest stroke, or hold, given the locator's `phases` (n, 3)."""
    chances = phases[:, 1 + is_pose]
    gains = np.concatenate([[0], np.cumsum(chances - _LIKELY * chances.max())])
    stop = max(1, int((gains - np.minimum.accumulate(gains)).argmax()))
    first = int(gains[:stop].argmin())
    return Place(first, stop - 1, is_pose, float(chances[first:stop].sum()))
