"""A stream's clock: tells a stray timestamp, which costs a frame, from a real jump."""

from typing import Any

import numpy as np

from handcue.arrays import record
from handcue.compiling import jitable
from handcue.hands.frames import BRIDGE_MS

ON_TIME, REPEATED, STRAY, JUMPED = range(4)

CLOCK = record(("t", "f8"), ("before", "f8"), ("suspect", "f8"))
NEW_CLOCK = (-np.inf, -np.inf, np.nan)


@jitable
def read_clock(clock: Any, t: float, has_hands: bool) -> int:
    """Judge a frame's time `t` and move the clock. With no hand to lose, any leap ahead is fine."""
    gap = t - clock.t
    if gap == 0 or t == clock.suspect:
        return REPEATED
    if gap > 0 and (gap <= BRIDGE_MS or not has_hands):
        verdict = ON_TIME
    elif clock.before < t < clock.t and not t > clock.suspect:
        # This frame or the last is out of place. Carrying on from here suits either.
        clock.t = t
        return STRAY
    elif t > clock.suspect and (gap > 0 or t - clock.suspect <= BRIDGE_MS):
        verdict = JUMPED
    else:
        clock.suspect = t
        return STRAY
    clock.before = clock.t if verdict == ON_TIME else t
    clock.t, clock.suspect = t, np.nan
    return verdict
