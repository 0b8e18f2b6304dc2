"""Which hand in a frame continues which track.

Trackers renumber hands, exchange their sides, list one twice, and drop one to pick up another. So
continuity of position and shape decides, and `id` and `side` only settle what is close. Lengths
here are in palm lengths.
"""

import math
from typing import Any

import numpy as np

from handcue.arrays import Array, record
from handcue.compiling import jitable
from handcue.hands.frames import BRIDGE_MS
from handcue.hands.geometry import distance, palm_centre, palm_length
from handcue.hands.joints import N_JOINTS, WRIST

# What `match_hands` gives a hand in place of a track's slot.
NEW, SET_ASIDE = -1, -2
# A hand that has gone, and is back in its place within this time, has not let go of its pose.
RETURN_MS = 1200.0
# A gap is bridged for this much longer while the hand beyond it is in doubt.
DOUBT_MS = 200.0

_POSE = (("palm_length", "f8"), ("centre", "f8", (3,)), ("joints", "f4", (N_JOINTS, 3)))
HAND = record(("id", "i4"), ("side", "i4"), ("slot", "i4"), *_POSE)
TRACK = record(
    ("is_live", "?"),
    ("is_fresh", "?"),  # has yielded no step yet
    ("is_taken", "?"),  # by a hand of the current frame
    ("is_broken", "?"),  # that hand is close by, but was not seen to get there
    ("has_returned", "?"),  # it began where the slot's last track was lost
    ("id", "i4"),
    ("side", "i4"),
    ("number", "i4"),  # stands in for the id
    ("n_ticks", "i4"),  # gathered toward the next step
    ("n_missed", "i4"),  # frames since its last, counting the current one
    ("dissent_ms", "f8"),  # for how long frames have named the other side
    ("rightness", "f8"),
    ("t", "f8"),
    ("interval_ms", "f8"),  # between its last two frames
    ("next_tick", "f8"),
    ("motion", "f8", (3,)),  # of the centre, over about the last `_MOTION_MS`
    ("jumped_at", "f8"),  # when a hand in doubt was first seen, or NaN
    ("jumped_to", "f8", (3,)),
    *_POSE,
)

# The furthest that a hand is followed from one frame to the next, and further for each millisecond.
_REACH, _REACH_PER_MS = 3.0, 0.04
_RETURN_REACH = 1.5
_HINT_COST = 0.25
# Mean distances between the joints of two hands. A second track may begin only beyond the first
# figure, and goes on down to the second.
DISTINCT, _MERGED = 0.5, 0.2
# It may be another hand after a longer move than these, with no frame missed, one, and more; or
# with this ratio of sizes. Depth sensors shake a hand by over a palm from one frame to the next.
_JUMPS, _JUMP_IN_SIZE = (1.6, 0.7, 0.4), 2.5
_SLOW_MS = 140.0
# It is the same hand if it moves that way just before or after: this far, plus a share of the jump.
_LEAST_MOTION, _MOTION_SHARE, _MOTION_MS = 0.1, 0.03, 100.0
_SIDE_PATIENCE_MS = 150.0


@jitable
def measure(hand: Any) -> None:
    hand.palm_length = palm_length(hand.joints)
    for axis in range(3):
        hand.centre[axis] = palm_centre(hand.joints, axis)


@jitable
def match_hands(hands: Array, tracks: Array, t: float) -> None:
    """Set each hand's `slot`: that of the track which it continues, `NEW` or `SET_ASIDE`.

    The closest pairs go first, so the order of the list is no matter.
    """
    for slot in range(len(tracks)):
        tracks[slot].is_taken = tracks[slot].is_broken = False
        tracks[slot].n_missed += tracks[slot].is_live
    for index in range(len(hands)):
        hands[index].slot = NEW
    for _ in range(len(hands)):
        index, slot = _closest_pair(hands, tracks, t)
        if index < 0:
            return
        hand, track = hands[index], tracks[slot]
        if is_duplicate(hands, index, _MERGED if track.is_live else DISTINCT):
            hand.slot = SET_ASIDE
            continue
        track.is_taken = True
        hand.slot = _judge_jump(hand, track, slot, t) if track.is_live else slot


@jitable
def _closest_pair(hands: Array, tracks: Array, t: float) -> tuple[int, int]:
    least, pair = np.inf, (-1, -1)
    for index in range(len(hands)):
        for slot in range(len(tracks)):
            if hands[index].slot == NEW and not tracks[slot].is_taken:
                cost = _cost(hands[index], tracks[slot], t)
                if cost < least:
                    least, pair = cost, (index, slot)
    return pair


@jitable
def _cost(hand: Any, track: Any, t: float) -> float:
    """How unlike the track's next frame the hand is. Infinite if it is out of reach."""
    gap_ms = t - track.t
    if not (track.is_live or is_awaited(track, t)):
        return np.inf
    size, n_hints = max(hand.palm_length, track.palm_length), _contrary_hints(hand, track)
    reach = _REACH + _REACH_PER_MS * abs(gap_ms) if track.is_live else _RETURN_REACH
    if distance(hand.centre, track.centre) > reach * size:
        return np.inf
    ahead = min(1.0, max(0.0, gap_ms / _MOTION_MS)) if track.is_live else 0.0
    total = 0.0
    for joint in range(N_JOINTS):
        squared = 0.0
        for axis in range(3):
            expected = track.joints[joint, axis] + ahead * track.motion[axis]
            squared += (hand.joints[joint, axis] - expected) ** 2
        total += math.sqrt(squared)
    return total / (N_JOINTS * size) + _HINT_COST * n_hints


@jitable
def _contrary_hints(hand: Any, track: Any) -> int:
    is_other_id = hand.id >= 0 and track.id >= 0 and hand.id != track.id
    return int(is_other_id) + int(hand.side != 0 and track.side != 0 and hand.side != track.side)


@jitable
def is_lost(track: Any, t: float) -> bool:
    """Whether a live track has gone unseen for too long to be bridged."""
    is_in_doubt = 0 < t - track.jumped_at <= DOUBT_MS
    return abs(t - track.t) > BRIDGE_MS + (DOUBT_MS if is_in_doubt else 0.0)


@jitable
def is_awaited(track: Any, t: float) -> bool:
    """Whether a track's hand has gone so lately that it may yet return."""
    return not track.is_live and 0 < t - track.t <= RETURN_MS


@jitable
def is_duplicate(hands: Array, index: int, within: float) -> bool:
    """Whether a hand is one that has been dealt with, listed again."""
    hand = hands[index]
    for other in range(len(hands)):
        if other != index and hands[other].slot != NEW:
            total = 0.0
            for joint in range(N_JOINTS):
                total += distance(hand.joints[joint], hands[other].joints[joint])
            if total < within * N_JOINTS * min(hand.palm_length, hands[other].palm_length):
                return True
    return False


@jitable
def _judge_jump(hand: Any, track: Any, slot: int, t: float) -> int:
    """Tell a stroke that the tracker lost half-way from a hop between two hands.

    A stroke is under way before the gap or after it. Until that shows, or should have, the hand
    is set aside, so the gap only grows a little.
    """
    size, jump = max(hand.palm_length, track.palm_length), distance(hand.centre, track.centre)
    is_resized = size > _JUMP_IN_SIZE * min(hand.palm_length, track.palm_length)
    # A slow tracker can miss a whole stroke between two frames.
    is_slow = _SLOW_MS < t - track.t < 1.5 * track.interval_ms
    # A hand that turns moves its centre and leaves its wrist.
    shift = min(jump, distance(hand.joints[WRIST], track.joints[WRIST]))
    is_near = shift < _JUMPS[min(track.n_missed, len(_JUMPS)) - 1] * size
    if is_slow or (is_near and not is_resized):
        return slot
    if np.isnan(track.jumped_at):
        track.jumped_at = t
        for axis in range(3):
            track.jumped_to[axis] = hand.centre[axis]
    before = after = 0.0
    for axis in range(3):
        heading = (hand.centre[axis] - track.centre[axis]) / max(jump, 1e-6 * size)
        before += heading * track.motion[axis]
        after += heading * (hand.centre[axis] - track.jumped_to[axis])
    needed = (_LEAST_MOTION * size + _MOTION_SHARE * jump) * (1 + _contrary_hints(hand, track) / 2)
    if max(before, after) > needed:
        return slot
    if t - track.jumped_at < _MOTION_MS - 1:
        return SET_ASIDE
    track.jumped_at = np.nan
    track.is_broken = jump < _RETURN_REACH * size
    return slot if track.is_broken else NEW


@jitable
def leftmost_new_hand(hands: Array) -> int:
    """The next hand that needs a track of its own, or -1."""
    found = -1
    for index in range(len(hands)):
        if hands[index].slot == NEW and (
            found < 0 or hands[index].centre[0] < hands[found].centre[0]
        ):
            found = index
    return found


@jitable
def spare_slot(hands: Array, tracks: Array, t: float) -> int:
    """The first unused track, else the one unseen for longest that none of the hands has."""
    found = -1
    for slot in range(len(tracks)):
        is_free = True
        for index in range(len(hands)):
            is_free &= hands[index].slot != slot
        if is_free and not (tracks[slot].is_live or is_awaited(tracks[slot], t)):
            return slot
        if is_free and (found < 0 or tracks[slot].t < tracks[found].t):
            found = slot
    return found


@jitable
def spare_number(tracks: Array) -> int:
    """The lowest that no hand in view has."""
    taken = number = 0
    for slot in range(len(tracks)):
        if tracks[slot].is_live:
            taken |= 1 << tracks[slot].number
    while taken >> number & 1:
        number += 1
    return number


@jitable
def take_up(track: Any, hand: Any, t: float) -> None:
    """Note a hand's hints and motion in its track, whose `t` is still that of the last frame."""
    gap_ms = max(0.0, t - track.t)
    is_dissent = hand.side != 0 and hand.side != track.side
    track.dissent_ms = track.dissent_ms + min(gap_ms, _SIDE_PATIENCE_MS / 2) if is_dissent else 0.0
    if is_dissent and (not track.side or track.dissent_ms >= _SIDE_PATIENCE_MS):
        track.side, track.dissent_ms = hand.side, 0.0
    kept = _MOTION_MS / (_MOTION_MS + gap_ms)
    for axis in range(3):
        track.motion[axis] = kept * (track.motion[axis] + hand.centre[axis] - track.centre[axis])
        track.centre[axis] = hand.centre[axis]
    track.id, track.palm_length, track.interval_ms = hand.id, hand.palm_length, gap_ms
    track.n_missed, track.jumped_at = 0, np.nan
