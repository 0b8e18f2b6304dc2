"""The SHREC contests' measures for gestures detected in a stream."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Self

import numpy as np

from handcue.arrays import Array
from handcue.detector.events import Detection
from handcue.model.datasets.annotated import Span
from handcue.model.datasets.hit_rules import HitRule, Prediction


def in_frames(detections: Iterable[Detection], times_ms: Array) -> list[Prediction]:
    """Detections, with each time replaced by the nearest of the frames at `times_ms` (n,)."""
    return [
        Prediction(
            found.label,
            *(int(np.abs(times_ms - t).argmin()) for t in (found.start, found.end, found.t)),
        )
        for found in detections
    ]


@dataclass
class Tally:
    """Outcomes over any number of streams."""

    hits: list[tuple[Span, Prediction]] = field(default_factory=list)
    misses: list[Span] = field(default_factory=list)
    false_positives: list[Prediction] = field(default_factory=list)

    def add(self, spans: Sequence[Span], predictions: Iterable[Prediction], rule: HitRule) -> Self:
        """Count one stream. Only the first prediction to hit a gesture is a hit."""
        waiting = list(spans)
        for prediction in predictions:
            for truth in waiting:
                if truth.label == prediction.label and rule(truth, prediction):
                    self.hits.append((truth, prediction))
                    waiting.remove(truth)
                    break
            else:
                self.false_positives.append(prediction)
        self.misses += waiting
        return self

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            self.hits + other.hits,
            self.misses + other.misses,
            self.false_positives + other.false_positives,
        )

    def of_label(self, label: str) -> "Tally":
        return Tally(
            [hit for hit in self.hits if hit[0].label == label],
            [span for span in self.misses if span.label == label],
            [found for found in self.false_positives if found.label == label],
        )

    @property
    def n_gestures(self) -> int:
        return len(self.hits) + len(self.misses)

    @property
    def detection_rate(self) -> float:
        return len(self.hits) / max(1, self.n_gestures)

    @property
    def false_positive_score(self) -> float:
        return len(self.false_positives) / max(1, self.n_gestures)

    @property
    def delay_frames(self) -> float:
        """From a gesture's true first frame to the decision, over the hits; 0 without any."""
        return fmean([found.decided - truth.first for truth, found in self.hits] or [0])

    def figures(self) -> dict[str, float]:
        return {
            "detection_rate": round(self.detection_rate, 4),
            "false_positive_score": round(self.false_positive_score, 4),
            "delay_frames": round(self.delay_frames, 2),
        }
