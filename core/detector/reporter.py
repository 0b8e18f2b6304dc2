"""Turns the detector's outcomes for one stream into events."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from handcue.arrays import Array
from handcue.detector.events import Event, Fault, Gesture, GestureEnd, Step, Vector
from handcue.hands.clock import BRIDGE_MS
from handcue.hands.frames import SIDES
from handcue.hands.layouts import Source
from handcue.hands.tracker import NEXT_STEP, STRAY_TIME, TIME_IN_SECONDS
from handcue.hands.tracks import SECONDS_ADVICE
from handcue.labels import NONE


class Reporter:
    def __init__(self, source: Source, labels: tuple[str, ...], trace: bool) -> None:
        self.listed = list(labels)
        self.n_gestures = 0
        self._columns = (NONE, *labels)
        self._trace = trace
        self._to_source = np.linalg.inv(source.axes)
        self._under_way: dict[int, Gesture] = {}

    def report(self, step: Any, outcome: Any, scores: Array) -> Iterator[Event]:
        kind, track, hand, _, t, tick = step.item()
        if kind == STRAY_TIME:
            yield Fault(
                code="bad_timestamp",
                message=f"`t` went from {tick} to {t}, so the frame was skipped. Send rising "
                f"milliseconds, a frame at least every {BRIDGE_MS:.0f}, also with no hand in view.",
            )
        elif kind == TIME_IN_SECONDS:
            yield Fault(code="bad_timestamp", message=SECONDS_ADVICE)
        elif self._trace and kind <= NEXT_STEP:
            by_label = dict(zip(self._columns, scores.tolist(), strict=True))
            yield Step(
                t=t,
                hand=hand,
                dissimilarity=round(float(outcome["dissimilarity"]), 3),
                critical=bool(outcome["is_critical"]),
                scores={label: round(by_label[label], 3) for label in (NONE, *self.listed)},
            )
        if confidence := outcome["late_confidence"]:
            yield self._fire(
                step, outcome["ended"], confidence, outcome["ended_start"], outcome["ended_at"]
            )
        if outcome["ended"]:
            gesture = self._under_way.pop(track)
            x, y, z = (round(value, 2) for value in outcome["travel"].tolist())
            yield GestureEnd(
                id=gesture.id,
                label=gesture.label,
                hand=gesture.hand,
                side=gesture.side,
                position=self._position(outcome["ended_at"]),
                travel=(x, y, z),
                turn=round(float(outcome["turn"]), 1),
                start=gesture.start,
                end=min(t, max(gesture.start, float(round(outcome["ended_end"])))),
                t=t,
            )
        if outcome["fired"]:
            yield self._fire(
                step,
                outcome["fired"],
                outcome["confidence"],
                outcome["fired_start"],
                outcome["fired_at"],
            )

    def _fire(
        self, step: Any, column: int, confidence: float, start: float, palm: Array
    ) -> Gesture:
        _, track, hand, side, t, _ = step.item()
        self.n_gestures += 1
        self._under_way[track] = Gesture(
            id=self.n_gestures,
            label=self._columns[column],
            confidence=round(float(confidence), 3),
            hand=hand,
            side=str(SIDES[side]),
            position=self._position(palm),
            start=min(t, float(round(start))),
            t=t,
        )
        return self._under_way[track]

    def _position(self, palm: Array) -> Vector:
        x, y, z = (float(f"{value:.6g}") for value in self._to_source @ palm)
        return x, y, z
