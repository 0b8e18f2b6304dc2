"""One hand's segment: its state, and what opening, firing and closing do to that.

When each of them happens is for `segmenter.py` to say.
"""

from typing import Any

from handcue.arrays import Array, record
from handcue.compiling import jitable
from handcue.detector.posture import POSTURES, note_postures
from handcue.hands.geometry import clockwise_turn, distance, hand_length, palm_centre

# A segment's phases. `segmenter.py` has the transitions between them.
CLOSED, OPEN, FIRED = range(3)
# The class id of "no gesture". Each label's is its place in the set, from 1.
NO_GESTURE = 0
# A critical point can date a boundary at most this many steps back.
HISTORY = 32
_TURN = 3
# So much of a stroke's length at either end is still stillness.
_STILL_SHARE = 0.05

SEGMENT = record(
    ("phase", "i8"),
    # The hand
    ("n_steps", "i8"),  # since it appeared
    ("hand_length", "f8"),
    ("path", "f8", (HISTORY, 4)),  # the palm's x, y, z and turn over the last steps
    ("postures", POSTURES),
    ("steady", "i8"),  # the held label that is likely, if any
    ("n_steady", "i8"),  # for so many steps in a row
    # This segment
    ("start", "f8"),
    ("opened_at", "i8"),  # the step to which the start is dated
    ("origin", "f8", (4,)),  # the point of the path there
    ("gap", "i8"),  # steps between the two heads
    ("n_dissimilar", "i8"),  # steps in a row above the TDN's threshold
    ("background", "f8"),  # below zero if it looks like a gesture
    ("leader", "i8"),  # the movement that has been ahead for most of it
    ("led_since", "f8"),
    ("lead", "f8"),
    ("lead_score", "f8"),
    # The gesture that fired last, in this segment or an earlier one
    ("label", "i8"),
    ("fired_tick", "f8"),
    ("held_tick", "f8"),  # when it was last seen
    ("held_since", "f8"),  # from when its hold counts
    ("is_held_out", "?"),  # that hold is complete
    ("has_ended", "?"),  # its end has been reported, though its segment may go on
    ("is_holding", "?"),  # it is a held one, and has not been let go
    ("is_mid_stroke", "?"),  # its score has stayed high since its segment was cut
)
# What happened at one step, in order: a gesture's end, a new one, and its hold's completion.
OUTCOME = record(
    ("is_notable", "?"),
    ("is_critical", "?"),
    ("dissimilarity", "f8"),
    ("has_ended", "?"),
    ("ended", "i8"),
    ("late_confidence", "f8"),  # above zero if the gesture that ended had not fired before
    ("ended_start", "f8"),
    ("ended_end", "f8"),
    ("ended_at", "f8", (3,)),
    ("travel", "f8", (3,)),
    ("turn", "f8"),
    ("fired", "i8"),
    ("fired_start", "f8"),
    ("fired_at", "f8", (3,)),
    ("confidence", "f8"),
    ("hand_length", "f8"),
    ("held_since", "f8"),
    ("is_resumed", "?"),
    ("is_held_out", "?"),
)


@jitable
def begin_path(segment: Any, joints: Array) -> None:
    """For a hand that has appeared. `joints` (hop + 1, 21, 3) are its first step's."""
    segment.n_steps = segment.n_steady = segment.postures.n_ticks = 0
    _place(segment, joints[0], 0.0)


@jitable
def extend_path(segment: Any, joints: Array) -> None:
    """Note where a step's `joints` (hop + 1, 21, 3) took the palm."""
    turn = segment.path[segment.n_steps % HISTORY, _TURN]
    for tick in range(1, len(joints)):
        turn += clockwise_turn(joints[tick - 1], joints[tick])
    segment.n_steps += 1
    _place(segment, joints[-1], turn)
    note_postures(segment.postures, joints[1:])


@jitable
def _place(segment: Any, joints: Array, turn: float) -> None:
    here = segment.path[segment.n_steps % HISTORY]
    for axis in range(3):
        here[axis] = palm_centre(joints, axis)
    here[_TURN] = turn
    segment.hand_length = hand_length(joints)


@jitable
def _oldest_step(segment: Any) -> int:
    """Of the segment's, the first that is still in the path."""
    return max(segment.opened_at, segment.n_steps - HISTORY + 1)


@jitable
def travelled(segment: Any) -> tuple[float, float]:
    """Since the segment's start, in hand lengths: in a straight line, and along the path."""
    path, now = segment.path, segment.n_steps
    first, along = _oldest_step(segment), 0.0
    for at in range(first, now):
        along += distance(path[at % HISTORY], path[(at + 1) % HISTORY])
    straight = distance(path[first % HISTORY], path[now % HISTORY])
    return straight / segment.hand_length, along / segment.hand_length


@jitable
def open_segment(segment: Any, start: float, at: int) -> None:
    """It began at the time `start`, which is the hand's step number `at`."""
    segment.phase, segment.start, segment.opened_at = OPEN, start, at
    segment.gap = segment.n_dissimilar = 0
    segment.leader = NO_GESTURE
    segment.lead = segment.lead_score = segment.background = 0.0
    for column in range(4):
        segment.origin[column] = segment.path[at % HISTORY, column]


@jitable
def fire(segment: Any, label: int, tick: float, confidence: float, outcome: Any) -> None:
    name_segment(segment, label, tick)
    outcome.is_notable, outcome.fired = True, label
    outcome.confidence, outcome.hand_length = confidence, segment.hand_length
    for axis in range(3):
        outcome.fired_at[axis] = segment.path[segment.n_steps % HISTORY, axis]


@jitable
def name_segment(segment: Any, label: int, tick: float) -> None:
    segment.phase, segment.label = FIRED, label
    segment.fired_tick = segment.held_tick = tick
    segment.has_ended = segment.is_held_out = segment.postures.is_settled = False


@jitable
def end_gesture(segment: Any, end: float, at: int, outcome: Any) -> None:
    """If one is under way, it ended at the time `end`, which is the step number `at`."""
    if segment.phase == FIRED and not segment.has_ended:
        outcome.is_notable = outcome.has_ended = segment.has_ended = True
        outcome.hand_length = segment.hand_length
        outcome.ended, outcome.ended_start = segment.label, segment.start
        outcome.ended_end = max(end, segment.start)
        there = segment.path[at % HISTORY]
        for axis in range(3):
            outcome.ended_at[axis] = there[axis]
            outcome.travel[axis] = (there[axis] - segment.origin[axis]) / segment.hand_length
        outcome.turn = there[_TURN] - segment.origin[_TURN]


@jitable
def stroke_steps(segment: Any, direction: Array, until: int, pace: float) -> tuple[int, int]:
    """The steps between which the palm went furthest in `direction` (2,), in this segment.

    Its ends are left out where they are slower than the share `pace` of its top speed.
    """
    oldest = _oldest_step(segment)
    first, last, lowest, rise = oldest, until, oldest, 0.0
    for at in range(oldest, until + 1):
        gain = _along(segment, direction, at) - _along(segment, direction, lowest)
        if gain < 0:
            lowest = at
        elif gain > rise:
            first, last, rise = lowest, at, gain
    low, edge = _along(segment, direction, first), _STILL_SHARE * rise
    while rise and _along(segment, direction, first + 1) < low + edge:
        first += 1
    while rise and _along(segment, direction, last - 1) > low + rise - edge:
        last -= 1
    least = 0.0
    for at in range(first, last):
        least = max(least, pace * _gain(segment, direction, at))
    while least and _gain(segment, direction, first) < least:
        first += 1
    while least and _gain(segment, direction, last - 1) < least:
        last -= 1
    return first, last


@jitable
def _gain(segment: Any, direction: Array, at: int) -> float:
    return _along(segment, direction, at + 1) - _along(segment, direction, at)


@jitable
def _along(segment: Any, direction: Array, at: int) -> float:
    point = segment.path[at % HISTORY]
    return point[0] * direction[0] + point[1] * direction[1]
