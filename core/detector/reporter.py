"""Turns the detector's outcomes for one stream into events, which have yet to be numbered."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from handcue.arrays import Array
from handcue.detector.events import Fault, Gesture, GestureEnd, Reason, Step, Vector
from handcue.detector.taught import NO_PARTNER, TaughtHead
from handcue.hands.diagnosis import explained
from handcue.hands.frames import SIDES
from handcue.hands.layouts import Source
from handcue.hands.tracker import HAND_GONE
from handcue.labels import NONE


class Fired(NamedTuple):
    gesture: Gesture
    held_since: float  # from when a hold counts
    is_resumed: bool  # the hand is at its last gesture again, and had never plainly left it


class HeldOut(NamedTuple):
    """The gesture under way has lasted for its `hold_ms`."""

    t: float


class Reporter:
    def __init__(self, source: Source, trace: bool) -> None:
        self._heard: Sequence[str] = ()
        self._trace = trace
        self._to_source = np.linalg.inv(source.axes)
        self._names: tuple[str, ...] = ()
        self._two_handed: set[str] = set()
        self._under_way: dict[int, Gesture] = {}
        # By two-handed label: the hand that reported it last, and when that ended.
        self._reported: dict[str, tuple[int, float]] = {}

    def listen(self, heard: Sequence[str], shipped: Sequence[str], head: TaughtHead | None) -> None:
        self._heard, self._names = heard, (NONE, *shipped, *(head.labels if head else ()))
        self._two_handed = head.two_handed if head else set()

    def fault(self, step: Any) -> Fault:
        error = explained(step["symptom"], step["tick"], step["t"])
        return Fault(code=error.code, message=error.message)

    def report(
        self, step: Any, outcome: Any, scores: Array, partner: int
    ) -> Iterator[Step | Fired | HeldOut | GestureEnd]:
        """`partner` is the hand that a two-handed gesture would be made with."""
        kind, track, hand, *_, t, _ = step.item()
        if self._trace and kind != HAND_GONE:
            named = dict(zip(self._names, scores.tolist(), strict=False))
            yield Step(
                t=t,
                hand=hand,
                dissimilarity=round(float(outcome["dissimilarity"]), 3),
                critical=bool(outcome["is_critical"]),
                scores={label: round(named[label], 3) for label in (NONE, *self._heard)},
            )
        if confidence := outcome["late_confidence"]:
            late = outcome["ended"], confidence, outcome["ended_start"], outcome["ended_at"]
            yield from self._fire(step, outcome, partner, *late)
        if outcome["has_ended"] and (gesture := self._under_way.pop(track, None)):
            yield self._end(gesture, outcome, t, _reason(step))
        if outcome["fired"]:
            fired = (outcome[key] for key in ("fired", "confidence", "fired_start", "fired_at"))
            yield from self._fire(step, outcome, partner, *fired)
        if outcome["is_held_out"]:
            yield HeldOut(t)

    def _end(self, gesture: Gesture, outcome: Any, t: float, reason: Reason) -> GestureEnd:
        x, y, z = (round(value, 2) for value in outcome["travel"].tolist())
        if gesture.label in self._reported:
            self._reported[gesture.label] = gesture.hand, float(outcome["ended_end"])
        return GestureEnd(
            id=gesture.id,
            label=gesture.label,
            hand=gesture.hand,
            hands=gesture.hands,
            side=gesture.side,
            position=self._position(outcome["ended_at"]),
            travel=(x, y, z),
            turn=round(float(outcome["turn"]), 1),
            start=min(gesture.start, float(round(outcome["ended_start"]))),
            end=min(t, max(gesture.start, float(round(outcome["ended_end"])))),
            reason=reason,
            t=t,
        )

    def _fire(
        self,
        step: Any,
        outcome: Any,
        partner: int,
        class_id: int,
        confidence: float,
        start: float,
        palm: Array,
    ) -> Iterator[Fired]:
        _, track, hand, side, *_, t, _ = step.item()
        label, start, hands = self._names[class_id], min(t, float(round(start))), [hand]
        if label in self._two_handed:
            # Each hand fires, and the first speaks for both.
            other, until = self._reported.get(label, (hand, 0.0))
            if other != hand and (until == math.inf or start < until <= t):
                return
            self._reported[label] = hand, math.inf
            hands += [partner] * (partner != NO_PARTNER)
        self._under_way[track] = gesture = Gesture(
            id=0,
            label=label,
            confidence=round(float(confidence), 3),
            hand=hand,
            hands=tuple(sorted(hands)),
            side=str(SIDES[side]),
            position=self._position(palm),
            size=float(f"{outcome['hand_length']:.5g}"),
            start=start,
            t=t,
        )
        yield Fired(gesture, float(outcome["held_since"]), bool(outcome["is_resumed"]))

    def _position(self, palm: Array) -> Vector:
        x, y, z = (float(f"{value:.6g}") for value in self._to_source @ palm)
        return x, y, z


def _reason(step: Any) -> Reason:
    return "done" if step["kind"] != HAND_GONE else "stream" if step["is_end"] else "lost"
