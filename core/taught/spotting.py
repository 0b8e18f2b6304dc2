"""The rules by which a taught gesture is spotted in one hand's stream.

A label whose match passes its threshold becomes the candidate. The candidate fires once its score
has peaked, or for a pose has lasted, unless a longer gesture that began with it is still going
well. Segments then open and close as they do for a bundle's labels.
"""

import math
from typing import Any

import numpy as np

from handcue.arrays import Array, compiled, record
from handcue.detector.segments import (
    HISTORY,
    begin_hand,
    close_segment,
    fire,
    open_segment,
    record_motion,
)
from handcue.hands.geometry import palm_length
from handcue.hands.joints import TIPS, WRIST
from handcue.hands.tracker import FIRST_STEP, HAND_GONE
from handcue.taught.alignment import POSE_STEPS, UNREACHED, extend_paths

POINTS = (WRIST, *TIPS)
LESSON = record(("threshold", "f8"), ("is_listed", "?"), ("is_pose", "?"), ("is_held", "?"))
TUNING = record(
    ("tick_ms", "f8"),
    ("step_ms", "f8"),
    ("trace", "?"),
    ("hold_steps", "i8"),  # for which a pose must be seen
    ("base", "f8"),  # a match's merit is its score above this, weighed by its length
    ("power", "f8"),
    ("rival_slack", "f8"),  # by which a match under way may fall short of its threshold
    ("release_slack", "f8"),  # the same for a gesture that is being held
    ("return_steps", "i8"),  # within which going back the same way is a return stroke
    ("return_cost", "f8"),
)
SPOTTER = record(
    ("candidate", "i8"),  # a column, or -1
    ("first", "i8"),  # the candidate's steps
    ("last", "i8"),
    ("score", "f8"),
    ("merit", "f8"),
    ("held", "i8"),  # the column that must be let go before it fires again, or 0
    ("held_at", "i8"),
    ("seen_at", "i8"),  # the last step of the gesture that fired last
    ("fired_at", "i8"),
    ("was_pose", "?"),
    ("is_returning", "?"),  # whether that gesture may yet be undone
    ("stroke", "f8", (len(POINTS), 3)),  # how it moved the hand
    ("palm_length", "f8"),
    ("points", "f8", (HISTORY, len(POINTS), 3)),
)
# A label's best match at this step, and for how many steps in a row it has had one.
MATCH = record(("score", "f8"), ("merit", "f8"), ("first", "i8"), ("run", "i8"))

_RELEASE_STEPS, _CYCLE_STEPS = 4, 8
_LONGEST_WAIT = 15
_OPPOSED = -0.6
_SOFTNESS = 0.04


@compiled
def spot(
    at: int,
    following: Array,
    steps: Array,
    joints: Array,
    stream_keys: Array,
    keys: Array,
    edges: Array,
    columns: Array,
    lessons: Array,
    tunings: Array,
    segments: Array,
    spotters: Array,
    matches: Array,
    totals: Array,
    starts: Array,
    outcomes: Array,
    scores: Array,
    is_busy: Array,
) -> None:
    """Advance one hand through its steps, from the step `at`.

    Fills in their `outcomes`, their `scores` (n, labels + 1), and whether the hand `is_busy` with
    what looks like a taught gesture.
    """
    segment, spotter, tuning = segments[0], spotters[0], tunings[0]
    no_evidence = np.zeros(0)
    while at >= 0:
        step, outcome = steps[at], outcomes[at]
        if step.kind == HAND_GONE:
            if not segment.fired and spotter.candidate >= 0:
                _settle(spotter, segment, lessons, tuning, step.tick, no_evidence, outcome)
                outcome.late_confidence, outcome.fired = outcome.confidence, 0
            _close(spotter, segment, tuning, step.tick, outcome)
        elif step.kind < HAND_GONE:
            if step.kind == FIRST_STEP:
                begin_hand(segment, tuning, step.tick, joints[at], no_evidence)
                spotter.candidate, spotter.held, spotter.seen_at = -1, 0, 0
                spotter.is_returning, spotter.was_pose = False, True
                _note_points(spotter, 0, joints[at, 0])
                totals[:] = UNREACHED
                for column in range(len(matches)):
                    matches[column].run = 0
            record_motion(segment, joints[at])
            now = segment.n_steps
            _note_points(spotter, now, joints[at, -1])
            extend_paths(keys, edges, stream_keys[at], now, totals, starts)
            paths = totals[now % 3], starts[now % 3]
            _gather(edges, columns, lessons, tuning, *paths, matches)
            _follow_fired(spotter, segment, lessons, tuning, matches, step.tick, outcome)
            _nominate(spotter, now, lessons, tuning, matches)
            if spotter.candidate >= 0:
                is_pose = lessons[spotter.candidate].is_pose
                waited = now - spotter.last
                if (is_pose or waited) and (
                    waited >= _LONGEST_WAIT
                    or not _is_rivalled(spotter, edges, columns, lessons, tuning, *paths)
                ):
                    _settle(spotter, segment, lessons, tuning, step.tick, no_evidence, outcome)
            is_busy[at] = (
                spotter.candidate >= 0
                or segment.fired != 0
                or _is_promising(edges, columns, lessons, paths[0])
            )
            if tuning.trace:
                outcome.is_notable = True
                _score(lessons, matches, scores[at], outcome)
        at = following[at]


@compiled
def _note_points(spotter: Any, now: int, joints: Array) -> None:
    for index, joint in enumerate(POINTS):
        for axis in range(3):
            spotter.points[now % HISTORY, index, axis] = joints[joint, axis]
    spotter.palm_length = palm_length(joints)


@compiled
def _merit(score: float, length: int, tuning: Any) -> float:
    return (score - tuning.base) * length**tuning.power


@compiled
def _gather(
    edges: Array,
    columns: Array,
    lessons: Array,
    tuning: Any,
    totals: Array,
    starts: Array,
    matches: Array,
) -> None:
    """Find each label's best match among those that end at this step."""
    for column in range(len(matches)):
        matches[column].score = -1.0
    for template in range(len(columns)):
        match, cell = matches[columns[template]], edges[template + 1] - 1
        length = cell + 1 - edges[template]
        if totals[cell] / length > match.score:
            match.score, match.first = totals[cell] / length, starts[cell]
            match.merit = length
    for column in range(len(matches)):
        match = matches[column]
        is_match = match.score > lessons[column].threshold
        match.run = match.run + 1 if is_match else 0
        if is_match:
            match.merit = _merit(match.score, match.merit, tuning)


@compiled
def _follow_fired(
    spotter: Any,
    segment: Any,
    lessons: Array,
    tuning: Any,
    matches: Array,
    tick: float,
    outcome: Any,
) -> None:
    """Keep a held gesture open while it lasts, and close any other."""
    held, now = spotter.held, segment.n_steps
    if held:
        lesson = lessons[held]
        if matches[held].score > lesson.threshold - tuning.release_slack:
            spotter.held_at = now
            if segment.fired:
                spotter.seen_at = now
        elif now - spotter.held_at >= (_RELEASE_STEPS if lesson.is_pose else _CYCLE_STEPS):
            spotter.held = 0
    if not spotter.held:
        _close(spotter, segment, tuning, tick, outcome)


@compiled
def _close(spotter: Any, segment: Any, tuning: Any, tick: float, outcome: Any) -> None:
    at = max(spotter.seen_at, segment.n_steps - HISTORY + 1)
    close_segment(segment, tick - (segment.n_steps - spotter.seen_at) * tuning.step_ms, at, outcome)


@compiled
def _nominate(spotter: Any, now: int, lessons: Array, tuning: Any, matches: Array) -> None:
    for column in range(len(matches)):
        match, lesson = matches[column], lessons[column]
        if match.run < (tuning.hold_steps if lesson.is_pose else 1):
            continue
        first = now - match.run - 1 if lesson.is_pose else match.first
        if lesson.is_pose:
            # A stroke leaves the hand in some pose; that is not another gesture.
            is_new = now - spotter.seen_at >= tuning.hold_steps and column != spotter.held
            is_new &= first >= spotter.seen_at - 1 or spotter.was_pose
        elif spotter.held and lessons[spotter.held].is_pose:
            is_new = first > spotter.fired_at - 2
        else:
            is_new = 4 * (spotter.seen_at - first) < now - first and column != spotter.held
        if is_new and (spotter.candidate < 0 or match.merit > spotter.merit):
            spotter.candidate, spotter.first, spotter.last = column, max(first, 1), now
            spotter.score, spotter.merit = match.score, match.merit


@compiled
def _is_rivalled(
    spotter: Any,
    edges: Array,
    columns: Array,
    lessons: Array,
    tuning: Any,
    totals: Array,
    starts: Array,
) -> bool:
    """Whether a match that overlaps the candidate is unfinished, and on course to beat it."""
    for template in range(len(columns)):
        lesson, length = lessons[columns[template]], edges[template + 1] - edges[template]
        if lesson.is_pose or columns[template] == spotter.candidate:
            continue
        beating = tuning.base + spotter.merit / length**tuning.power
        needed = max(beating, lesson.threshold - tuning.rival_slack)
        for done in range(3, length):
            cell = edges[template] + done - 1
            if totals[cell] > needed * done and 2 * starts[cell] <= spotter.first + spotter.last:
                return True
    return False


@compiled
def _is_promising(edges: Array, columns: Array, lessons: Array, totals: Array) -> bool:
    """Whether any template is matched well over a good part of its length."""
    for template in range(len(columns)):
        lesson, length = lessons[columns[template]], edges[template + 1] - edges[template]
        for done in range(max(3, min(POSE_STEPS, length // 2)), length + 1):
            if totals[edges[template] + done - 1] > (lesson.threshold + _SOFTNESS) * done:
                return True
    return False


@compiled
def _settle(
    spotter: Any,
    segment: Any,
    lessons: Array,
    tuning: Any,
    tick: float,
    no_evidence: Array,
    outcome: Any,
) -> None:
    """Fire the candidate, unless it is a return stroke or is not listened for."""
    column, now, oldest = spotter.candidate, segment.n_steps, segment.n_steps - HISTORY + 1
    lesson = lessons[column]
    spotter.candidate = -1
    before = max(0, oldest, spotter.first - (POSE_STEPS if lesson.is_pose else 1))
    stroke = spotter.points[spotter.last % HISTORY] - spotter.points[before % HISTORY]
    stroke /= spotter.palm_length
    is_return = (
        spotter.is_returning
        and not lesson.is_pose
        and spotter.first - spotter.seen_at <= tuning.return_steps
        and spotter.score < lesson.threshold + tuning.return_cost
        and (stroke * spotter.stroke).sum()
        < _OPPOSED * math.sqrt(((stroke**2).sum() + 0.1) * ((spotter.stroke**2).sum() + 0.1))
    )
    _close(spotter, segment, tuning, tick, outcome)
    spotter.seen_at, spotter.held_at, spotter.fired_at = spotter.last, now, now
    spotter.is_returning, spotter.was_pose = not is_return, lesson.is_pose
    spotter.stroke[:] = stroke
    if is_return:
        return
    spotter.held = column if lesson.is_held else 0
    if lesson.is_listed:
        start = tick - (now - spotter.first + 1) * tuning.step_ms
        open_segment(segment, start, max(oldest, spotter.first - 1), no_evidence)
        fire(segment, column, tick, _chance(spotter.score, lesson), outcome)


@compiled
def _chance(score: float, lesson: Any) -> float:
    return 1 / (1 + math.exp((lesson.threshold - score) / _SOFTNESS))


@compiled
def _score(lessons: Array, matches: Array, scores: Array, outcome: Any) -> None:
    best, total = -1.0, 1.0
    for column in range(1, len(matches)):
        if lessons[column].is_listed:
            best = max(best, matches[column].score)
            scores[column] = math.exp(
                (matches[column].score - lessons[column].threshold) / _SOFTNESS
            )
            total += scores[column]
    scores[0] = 1
    for column in range(len(matches)):
        scores[column] /= total
    outcome.dissimilarity = min(1.0, 1 - best)
    outcome.is_critical = outcome.fired != 0 or outcome.ended != 0
