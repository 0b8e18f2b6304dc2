"""How a bundle or a taught set does on a user's own recordings, through the detector."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

from handcue.classification import classify
from handcue.detector.options import DetectorOptions
from handcue.errors import InputError
from handcue.hands.recording import Recording
from handcue.labels import NONE
from handcue.model.datasets.annotated import Span
from handcue.model.datasets.hit_rules import Prediction
from handcue.model.datasets.user import UserRecording
from handcue.model.scoring.detection import Tally
from handcue.offline import detect
from handcue.recordings.faults import blaming
from handcue.runtime.bundle import Bundle
from handcue.teaching.taught_set import TaughtSet

# An event counts if it comes during its gesture, or this soon after.
LATE_MS = 1000
_REST_STEP_MS, _REST_MS = 50, 700
_FOREVER_MS = 1e15


class Mistake(NamedTuple):
    file: str
    kind: Literal["missed", "false"]
    label: str
    seconds: float  # from the file's first frame, to the gesture's start or to the event


@dataclass
class OwnScores:
    tally: Tally = field(default_factory=Tally)
    # Of clips: how often each label was classified as each.
    named: Counter[tuple[str, str]] = field(default_factory=Counter)
    mistakes: list[Mistake] = field(default_factory=list)
    minutes: float = 0

    def add(
        self,
        own: UserRecording,
        bundle: Bundle,
        options: DetectorOptions,
        taught: TaughtSet | None = None,
    ) -> Tally:
        """Count one recording. Gives its own tally."""
        with blaming(own.name):
            if not own.recording.n_frames:
                raise InputError("no_hand", "It has no frames.")
            played = _with_rest(own.recording) if own.is_clip else own.recording
            found = detect(bundle, played, options, taught)
            if own.is_clip and own.marks:
                said = classify(bundle, own.recording, options, taught).label
                self.named[own.marks[0].label, said or NONE] += 1
        spans = [
            Span(label, *np.clip([start, end], -_FOREVER_MS, _FOREVER_MS).astype(int).tolist())
            for label, start, end in own.marks
        ]
        events = [Prediction(one.label, int(one.start), int(one.end), int(one.t)) for one in found]
        alone = Tally().add(spans, events, _is_in_time)
        self.tally += alone
        self.minutes += own.recording.seconds / 60

        origin = own.recording.times_ms()[0]

        def seconds(t: float) -> float:
            return round(max(0.0, float(t - origin)) / 1000, 2)

        mistakes = [Mistake(own.name, "missed", x.label, seconds(x.first)) for x in alone.misses]
        for event in alone.false_positives:
            mistakes.append(Mistake(own.name, "false", event.label, seconds(event.decided)))
        self.mistakes += sorted(mistakes, key=lambda one: one.seconds)
        return alone

    def figures(self, label: str | None = None) -> dict[str, Any]:
        tally = self.tally.of_label(label) if label else self.tally
        right = [n for (truth, said), n in self.named.items() if truth == said == (label or said)]
        return {
            "checked_on": tally.n_gestures,
            "detected": len(tally.hits),
            "false_positives": len(tally.false_positives),
            "classified": sum(right) if self.named else None,
        }

    def undetected(self, labels: Sequence[str]) -> list[str]:
        counts = {label: self.figures(label) for label in labels}
        return [x for x in labels if counts[x]["checked_on"] and not counts[x]["detected"]]


def _with_rest(clip: Recording) -> Recording:
    """A clip may be cut close, but a live hand is there before its gesture and after it."""
    frames = list(clip.frames())
    waits = range(_REST_STEP_MS, _REST_MS, _REST_STEP_MS)
    before = [frames[0] | {"t": frames[0]["t"] - ms} for ms in reversed(waits)]
    after = [frames[-1] | {"t": frames[-1]["t"] + ms} for ms in waits]
    return Recording.from_frames(clip.source, [*before, *frames, *after])


def _is_in_time(truth: Span, event: Prediction) -> bool:
    return truth.first <= event.decided <= truth.last + LATE_MS
