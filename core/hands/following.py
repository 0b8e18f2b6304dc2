"""Which hand in a frame continues which track: by id, else by side, else by position."""

from typing import Any

import numpy as np

from handcue.arrays import Array, compiled, record
from handcue.hands.geometry import distance, palm_length
from handcue.hands.joints import N_JOINTS, WRIST

HAND = record(("id", "i4"), ("side", "i4"), ("track", "i4"), ("joints", "f4", (N_JOINTS, 3)))
TRACK = record(
    ("is_live", "?"),
    ("is_fresh", "?"),  # has yielded no step yet
    ("is_taken", "?"),  # by a hand of the current frame
    ("id", "i4"),
    ("side", "i4"),
    ("n_ticks", "i4"),  # gathered toward the next step
    ("rightness", "f8"),
    ("t", "f8"),
    ("next_tick", "f8"),
    ("joints", "f4", (N_JOINTS, 3)),
)

# In palm lengths: what a hand can cover between two frames, and what more for each millisecond.
_REACH = 2.0
_REACH_PER_MS = 0.02
_BY_SIDE, _BY_POSITION = 1e7, 2e7


@compiled
def _cost(hand: Any, track: Any, t: float) -> float:
    moved = distance(hand.joints[WRIST], track.joints[WRIST]) / palm_length(track.joints)
    if hand.id >= 0 and track.id >= 0:
        return moved if hand.id == track.id else np.inf
    if hand.side != 0 and hand.side == track.side:
        return _BY_SIDE + moved
    # Trackers misjudge the side for a frame or two, so a hand that stayed put is still the same.
    is_other_side = hand.side != 0 and track.side != 0
    reach = 1.0 if is_other_side else _REACH + _REACH_PER_MS * abs(t - track.t)
    return _BY_POSITION + moved if moved < reach else np.inf


@compiled
def match_hands(hands: Array, tracks: Array, t: float) -> None:
    """Set each hand's `track`, or -1 for a new hand. Best pairs first, so order is no matter."""
    for slot in range(len(tracks)):
        tracks[slot].is_taken = False
    for index in range(len(hands)):
        hands[index].track = -1
    for _ in range(len(hands)):
        best_cost, best_hand, best_slot = np.inf, -1, -1
        for index in range(len(hands)):
            for slot in range(len(tracks)):
                if hands[index].track < 0 and tracks[slot].is_live and not tracks[slot].is_taken:
                    cost = _cost(hands[index], tracks[slot], t)
                    if cost < best_cost:
                        best_cost, best_hand, best_slot = cost, index, slot
        if best_hand < 0:
            return
        hands[best_hand].track = best_slot
        tracks[best_slot].is_taken = True


@compiled
def leftmost_new_hand(hands: Array) -> int:
    """The next hand that needs a track of its own, or -1."""
    found = -1
    for index in range(len(hands)):
        if hands[index].track < 0 and (
            found < 0 or hands[index].joints[WRIST, 0] < hands[found].joints[WRIST, 0]
        ):
            found = index
    return found


@compiled
def spare_slot(tracks: Array) -> int:
    """The first unused track, else the one unseen for longest."""
    found = -1
    for slot in range(len(tracks)):
        if not tracks[slot].is_live:
            return slot
        if not tracks[slot].is_taken and (found < 0 or tracks[slot].t < tracks[found].t):
            found = slot
    return found
