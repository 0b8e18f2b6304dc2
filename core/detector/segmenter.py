"""The rules by which one hand's stream is cut into segments, each of which fires at most once.

    phase    when                                        then                       next
    ------   -----------------------------------------   ------------------------   ------
    CLOSED   the hand appears                                                       OPEN
    OPEN     a label has enough evidence                 `gesture`                  FIRED
    OPEN     a held label has been likely for long       `gesture`                  FIRED
    OPEN     a critical point, and a movement has led    `gesture`, `gesture_end`   OPEN
    OPEN     a critical point                                                       OPEN
    FIRED    the hand leaves a pose                      `gesture_end`              FIRED
    FIRED    a critical point                            `gesture_end`, if due      OPEN
    OPEN     the hand goes, and a first movement has led `gesture`, `gesture_end`   CLOSED
    OPEN     the hand goes                                                          CLOSED
    FIRED    the hand goes                               `gesture_end`, if due      CLOSED
    either   a label with a hold has ended, but is seen  `gesture`, as resumed      FIRED

`advance` makes these transitions, through the small functions below it. The numbers that tune them
are the manifest's `Thresholds`.
"""

from typing import Any, NamedTuple, Self

import numpy as np

from handcue.arrays import Array, grown, record
from handcue.compiling import jitable
from handcue.detector.options import DEFAULT_SENSITIVITY
from handcue.detector.posture import follow_pose, ticks_still
from handcue.detector.segment import (
    CLOSED,
    FIRED,
    HISTORY,
    NO_GESTURE,
    OPEN,
    SEGMENT,
    begin_path,
    end_gesture,
    extend_path,
    fire,
    name_segment,
    open_segment,
    stroke_steps,
    travelled,
)
from handcue.detector.taught import TaughtHead
from handcue.detector.vocabulary import Listening
from handcue.hands.frames import MAX_HANDS
from handcue.hands.tracker import FIRST_STEP, HAND_GONE
from handcue.labels import BACK_AND_FORTH
from handcue.runtime.manifest import Manifest, Thresholds

RULES = record(
    *(
        (name, "f8")
        for name in (*Thresholds.model_fields, "label_delay_steps", "tick_ms", "step_ms")
    ),
    ("is_traced", "?"),
)
# A label's role in a stream, and the thresholds that its sensitivity has moved.
ROLE = record(
    ("is_listed", "?"),
    ("is_held", "?"),
    ("is_pose", "?"),
    ("must_dip", "?"),  # its score, before it fires again
    ("destination", "i4"),
    ("hold_ms", "f8"),
    ("floor", "f8"),
    ("steady_score", "f8"),
    ("enough", "f8"),
    ("late_floor", "f8"),
    ("direction", "f8", (2,)),
)


class State(NamedTuple):
    """All that the rules read and change. Row `stream * MAX_HANDS + slot` is one hand's."""

    rules: Array  # (streams,)
    roles: Array  # (streams, labels + 1)
    segments: Array  # (hands,)
    evidence: Array  # (hands, labels + 1)

    @classmethod
    def empty(cls, n_labels: int) -> Self:
        wide = (0, n_labels + 1)
        return cls(np.zeros(0, RULES), np.zeros(wide, ROLE), np.zeros(0, SEGMENT), np.zeros(wide))

    def resized(self, n_streams: int, n_columns: int = 0) -> "State":
        n_hands = n_streams * MAX_HANDS
        return State(
            grown(self.rules, n_streams),
            grown(self.roles, n_streams, n_columns),
            grown(self.segments, n_hands),
            grown(self.evidence, n_hands, n_columns),
        )

    def listen(
        self,
        stream: int,
        manifest: Manifest,
        head: TaughtHead | None,
        listening: Listening,
        trace: bool,
    ) -> None:
        """A taught label hides the bundle's of the same name."""
        spec, labels, own = manifest.stream, manifest.labels, head.labels if head else ()
        assert spec is not None
        limits, timing = (
            spec.thresholds,
            (spec.label_delay_steps, 1000 / spec.rate_hz, spec.step_ms),
        )
        self.rules[stream] = (*vars(limits).values(), *timing, trace)
        self.roles[stream] = 0
        self.roles[stream]["destination"] = range(self.roles.shape[1])
        self.roles[stream, NO_GESTURE].is_listed = True
        every = self.roles[stream, 1 : 1 + len(labels) + len(own)]
        roles, taught = np.split(every, [len(labels)])
        shipped = [label for label in listening.heard if label not in own]
        roles["is_listed"] = [label in shipped for label in labels]
        roles["is_held"] = [label in spec.held for label in labels]
        roles["is_pose"] = roles["is_held"] & [label not in BACK_AND_FORTH for label in labels]
        seconds = np.array([spec.durations_ms.get(label, 0) / 1000 for label in labels])
        roles["enough"] = limits.evidence + limits.patience * seconds
        roles["late_floor"] = limits.late_floor
        roles["direction"] = [spec.directions.get(label, (0, 0)) for label in labels]
        roles["destination"] = manifest.destinations(shipped)[1:]
        if head and (teaching := manifest.teaching):
            taught["is_listed"] = [label in listening.heard for label in own]
            taught["is_held"], taught["is_pose"] = head.is_held, head.is_pose
            taught["must_dip"], taught["late_floor"] = True, teaching.late_floor
            taught["enough"] = teaching.evidence + teaching.patience * head.seconds
        every["hold_ms"] = [listening.hold_ms.get(label, 0) for label in (*labels, *own)]
        sensitivities = [listening.sensitivity.get(x, DEFAULT_SENSITIVITY) for x in (*labels, *own)]
        caution = 1 - 2 * np.array(sensitivities)
        every["enough"] *= 2**caution
        for name in ("floor", "steady_score"):
            score = getattr(limits, name)
            every[name] = score + caution * min(score, 1 - score) / 2

    def renumber(self, hands: slice, class_ids: Array) -> None:
        """For a set that has changed: `class_ids` has each label's new one."""
        for field in ("label", "leader", "steady"):
            self.segments[field][hands] = class_ids[self.segments[field][hands]]
        self.segments["lead"][hands] *= self.segments["leader"][hands] != NO_GESTURE
        self.evidence[hands] *= class_ids == np.arange(len(class_ids))


class Hand(NamedTuple):
    """One hand's part of the `State`."""

    rules: Any
    roles: Array
    segment: Any
    evidence: Array


class Observation(NamedTuple):
    """What the networks made of a step. A first or a quiet one has no verdict of the TDN."""

    scores: Array  # (labels + 1,); changed in place, to what the stream listens for
    dissimilarity: float  # of the two heads
    lag: float  # how many steps ago the TDN puts the boundary


@jitable
def advance(hand: Hand, step: Any, joints: Array, observed: Observation, outcome: Any) -> bool:
    """Take one of the hand's steps, and fill in its outcome. Returns whether head 1 moves to it."""
    segment, rules, tick = hand.segment, hand.rules, step.tick
    if step.kind == HAND_GONE:
        # After a gesture, a hand that leaves in a hurry is on its way back.
        if rules.late_on_leaving and segment.label == NO_GESTURE:
            _name_if_led(hand, tick - rules.label_delay_steps * rules.step_ms, outcome)
        _close(hand, tick, tick, segment.n_steps, outcome)
        return False
    outcome.is_notable = rules.is_traced
    if step.kind == FIRST_STEP:
        _carry_over_hold(hand, step)
        begin_path(segment, joints)
        _open(hand, tick - rules.step_ms + rules.tick_ms, 0)
    extend_path(segment, joints)

    is_critical = False
    if step.kind != FIRST_STEP:
        outcome.dissimilarity = observed.dissimilarity
        is_critical = _is_critical(hand, observed.dissimilarity)
    if is_critical:
        lag = _dated(hand, tick, observed.lag)
        if _is_own_beginning(hand, tick - lag * rules.step_ms):
            segment.gap = segment.n_dissimilar = 0
        else:
            _cut(hand, tick, lag, outcome)

    _keep_to_listed(hand, observed.scores)
    barred = _barred_label(hand, tick, observed.scores)
    steady = _steady_label(hand, observed.scores, barred)
    if segment.phase == OPEN:
        label = _label_with_enough_evidence(hand, tick, observed.scores, barred) or steady
        if label != NO_GESTURE:
            _fire(hand, label, tick, observed.scores[label], outcome)
    if not (outcome.is_critical or outcome.has_ended) and _is_resumed(hand, observed.scores):
        _fire(hand, segment.label, tick, observed.scores[segment.label], outcome)
        outcome.is_resumed = True
    if segment.phase == FIRED and not segment.has_ended and hand.roles[segment.label].is_held:
        _follow_hold(hand, tick, observed.scores[segment.label], outcome)
    return is_critical or step.kind == FIRST_STEP


@jitable
def _fire(hand: Hand, label: int, tick: float, confidence: float, outcome: Any) -> None:
    segment, rules, role = hand.segment, hand.rules, hand.roles[label]
    # A hold that is resumed within its segment only wavered.
    if segment.phase != FIRED:
        # A pose is sometimes slipped into with no critical point, and the joints then know better.
        reached = tick - ticks_still(segment.postures, 0.8) * rules.tick_ms - 2 * rules.step_ms
        began = max(segment.start, reached) if role.is_pose else segment.start
        segment.held_since = began + rules.hold_margin_ms
    fire(segment, label, tick, confidence, outcome)
    segment.is_holding, outcome.held_since = role.is_held, segment.held_since
    outcome.fired_start = _stroke_span(hand, tick, tick, segment.n_steps)[0]


@jitable
def _follow_hold(hand: Hand, tick: float, score: float, outcome: Any) -> None:
    """End a pose that is let go. A hold is complete once it is seen to have lasted."""
    segment, rules, role = hand.segment, hand.rules, hand.roles[hand.segment.label]
    ago_ms, is_let_go = rules.label_delay_steps * rules.step_ms, False
    if role.is_pose:
        n_ticks, is_let_go = follow_pose(segment.postures)
        ago_ms = n_ticks * rules.tick_ms
    if is_let_go:
        at = max(segment.opened_at, segment.n_steps - int(ago_ms / rules.step_ms + 0.5))
        end_gesture(segment, tick - ago_ms, at, outcome)
    elif role.hold_ms and not segment.is_held_out and score > rules.release_score:
        segment.is_held_out = tick - ago_ms - segment.held_since >= role.hold_ms
        outcome.is_held_out = segment.is_held_out
        outcome.is_notable |= segment.is_held_out


@jitable
def _is_resumed(hand: Hand, scores: Array) -> bool:
    """Whoever wavers before a hold is complete should not have to let go, and begin again."""
    segment, rules, role = hand.segment, hand.rules, hand.roles[hand.segment.label]
    if not (role.hold_ms > 0 and segment.is_holding and segment.has_ended):
        return False
    still_ms = ticks_still(segment.postures) * rules.tick_ms
    have_scores_caught_up = still_ms > (rules.label_delay_steps + 1) * rules.step_ms
    return scores[segment.label] > role.floor and have_scores_caught_up


@jitable
def _open(hand: Hand, start: float, at: int) -> None:
    open_segment(hand.segment, start, at)
    for label in range(len(hand.evidence)):
        hand.evidence[label] = 0


@jitable
def _cut(hand: Hand, tick: float, lag: float, outcome: Any) -> None:
    """Close the segment `lag` steps ago, and open the next there."""
    segment, rules = hand.segment, hand.rules
    boundary = tick - lag * rules.step_ms
    at = max(segment.opened_at, segment.n_steps - int(lag + 0.5))
    n_steps = (boundary - segment.start) / rules.step_ms
    outcome.is_critical = True
    _name_if_led(hand, boundary, outcome)
    if segment.phase == FIRED:
        segment.is_mid_stroke = hand.roles[segment.label].must_dip or _is_straight_stroke(hand)
    margin_ms = _margin_steps(hand, n_steps) * rules.step_ms
    segment.start -= margin_ms
    _close(hand, tick, boundary - rules.tick_ms + margin_ms, at, outcome)
    _open(hand, boundary, at)


@jitable
def _close(hand: Hand, tick: float, end: float, at: int, outcome: Any) -> None:
    segment = hand.segment
    if segment.phase == FIRED:
        segment.start, end = _stroke_span(hand, tick, end, at)
    end_gesture(segment, end, at, outcome)
    segment.phase = CLOSED


@jitable
def _stroke_span(hand: Hand, tick: float, end: float, at: int) -> tuple[float, float]:
    """The segment's start and `end`, less a swipe's wind-up and return, which score as it does."""
    segment, rules = hand.segment, hand.rules
    direction = hand.roles[segment.label].direction
    if not (direction[0] or direction[1]):
        return segment.start, end
    first, last = stroke_steps(segment, direction, at, rules.stroke_pace)
    began = tick - (segment.n_steps - first + rules.stroke_margin_steps) * rules.step_ms
    ended = tick - (segment.n_steps - last - rules.stroke_margin_steps) * rules.step_ms
    return max(segment.start, began), min(end, ended)


@jitable
def _name_if_led(hand: Hand, end: float, outcome: Any) -> None:
    segment = hand.segment
    if segment.phase == OPEN and _has_movement_led(hand, end):
        name_segment(segment, segment.leader, end)
        outcome.late_confidence = segment.lead_score


@jitable
def _is_gesture(segment: Any) -> bool:
    """Whether it is one, though its label may not be sure yet."""
    return segment.phase == FIRED or segment.background < 0


@jitable
def _is_critical(hand: Hand, dissimilarity: float) -> bool:
    """One dissimilar step begins a gesture. It takes several in a row to end one."""
    segment, rules = hand.segment, hand.rules
    segment.gap += 1
    segment.n_dissimilar = segment.n_dissimilar + 1 if dissimilarity > rules.critical else 0
    return segment.n_dissimilar >= (rules.closing_steps if _is_gesture(segment) else 1)


@jitable
def _dated(hand: Hand, tick: float, lag: float) -> float:
    """How many steps ago the boundary was: within the segment, and within the path that is kept."""
    rules, age = hand.rules, (tick - hand.segment.start) / hand.rules.step_ms
    return max(0.0, min(lag + rules.label_delay_steps, HISTORY - 1.0, age))


@jitable
def _is_own_beginning(hand: Hand, boundary: float) -> bool:
    """Whether the boundary is where this gesture began, because head 1 stopped just short of it."""
    segment, rules = hand.segment, hand.rules
    delay_ms = rules.label_delay_steps * rules.step_ms
    earliest = segment.start + (rules.beginning_steps * rules.step_ms if delay_ms else 0.0)
    if segment.phase == FIRED:
        earliest = max(earliest, (segment.start + segment.fired_tick - delay_ms) / 2)
    return _is_gesture(segment) and boundary < earliest


@jitable
def _has_movement_led(hand: Hand, end: float) -> bool:
    """A quick movement is over before it can gather evidence. A held one has no such excuse."""
    segment, rules, delay = hand.segment, hand.rules, hand.rules.label_delay_steps
    # The scores trail the hand, so the last votes may be for what came after the end.
    if delay and segment.led_since > end + (delay - 1) * rules.step_ms:
        return False
    n_steps = (end - segment.start) / rules.step_ms
    return segment.lead > rules.late_lead * max(rules.late_steps, n_steps - 0.5)


@jitable
def _is_straight_stroke(hand: Hand) -> bool:
    """A tap or a drawing can be repeated with no dip in its score. A swipe must first come back."""
    straight, along = travelled(hand.segment)
    return straight > max(hand.rules.stroke_travel, hand.rules.stroke_straightness * along)


@jitable
def _margin_steps(hand: Hand, n_steps: float) -> float:
    """A boundary is only known to a step or so, which would cut the ends off a brief gesture."""
    rules = hand.rules
    return max(0.0, rules.shortest_steps - n_steps) / 2 if rules.label_delay_steps else 0.0


@jitable
def _keep_to_listed(hand: Hand, scores: Array) -> None:
    """Give each stand-in's score to its label, and weigh down what is not listened for."""
    roles = hand.roles
    for label in range(len(scores)):
        if roles[label].destination != label:
            scores[roles[label].destination] += scores[label]
            scores[label] = 0
    total = 1e-12
    for label in range(len(scores)):
        if not roles[label].is_listed:
            scores[label] *= hand.rules.unlisted_weight
        total += scores[label]
    for label in range(len(scores)):
        scores[label] /= total


@jitable
def _carry_over_hold(hand: Hand, step: Any) -> None:
    """A hand that was lost in a held gesture, and has returned, must let go to fire it again."""
    if step.has_returned and hand.segment.is_holding:
        hand.segment.held_tick = step.tick + hand.rules.warm_up_ms
    else:
        hand.segment.label = NO_GESTURE


@jitable
def _barred_label(hand: Hand, tick: float, scores: Array) -> int:
    """The label that fired last, for as long as the hand is still at that same gesture."""
    segment, rules = hand.segment, hand.rules
    label = segment.label
    is_seen = scores[label] > rules.release_score
    is_recent = segment.phase == FIRED or tick - segment.held_tick < rules.release_ms
    segment.is_holding = hand.roles[label].is_held and is_recent
    if segment.is_holding and is_seen:
        segment.held_tick = max(segment.held_tick, tick)
    decided_ms = (rules.label_delay_steps + 1) * rules.step_ms
    reaches_back_over_it = segment.start < segment.fired_tick - decided_ms
    is_barred = segment.is_holding or reaches_back_over_it or segment.is_mid_stroke
    segment.is_mid_stroke &= is_seen
    return label if is_barred else NO_GESTURE


@jitable
def _label_with_enough_evidence(hand: Hand, tick: float, scores: Array, barred: int) -> int:
    """Add a step's scores to the evidence. Of several with enough, the highest score wins."""
    rules, roles, evidence = hand.rules, hand.roles, hand.evidence
    hand.segment.background += scores[NO_GESTURE] - rules.background_score
    best = NO_GESTURE
    for label in range(1, len(scores)):
        if roles[label].is_listed and label != barred:
            margin = scores[label] - roles[label].late_floor
            if margin > 0 and not roles[label].is_held:
                _vote(hand.segment, tick, label, scores[label], margin)
            evidence[label] = max(0.0, evidence[label] + scores[label] - roles[label].floor)
            is_ahead = best == NO_GESTURE or scores[label] > scores[best]
            if evidence[label] > roles[label].enough and is_ahead:
                best = label
    return best


@jitable
def _steady_label(hand: Hand, scores: Array, barred: int) -> int:
    """A pose that is not quite the usual one is never sure, but nobody holds it by accident."""
    segment, rules, likely = hand.segment, hand.rules, NO_GESTURE
    for label in range(1, len(scores)):
        is_eligible = hand.roles[label].is_held and hand.roles[label].is_listed and label != barred
        if is_eligible and scores[label] > hand.roles[label].steady_score:
            likely = label
    segment.n_steady = segment.n_steady + 1 if likely == segment.steady else 1
    segment.steady = likely
    return likely if segment.n_steady * rules.step_ms >= rules.steady_ms else NO_GESTURE


@jitable
def _vote(segment: Any, tick: float, label: int, score: float, weight: float) -> None:
    """A running majority vote, which needs no tally for each label."""
    segment.lead += weight if label == segment.leader else -weight
    if segment.lead < 0:
        segment.leader, segment.lead, segment.lead_score = label, -segment.lead, 0.0
        segment.led_since = tick
    if label == segment.leader:
        segment.lead_score = max(segment.lead_score, score)
