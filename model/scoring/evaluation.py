"""A model's predictions on a data set's streams, and the figures that follow from them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from handcue.labels import NONE
from handcue.model.datasets.annotated import Annotated
from handcue.model.scoring.detection import HitRule, Prediction, Tally, overlap


class Outcome(NamedTuple):
    stream: Annotated
    predictions: Sequence[Prediction]


@dataclass(frozen=True)
class Evaluation:
    title: str
    outcomes: Sequence[Outcome]
    is_hit: HitRule

    @cached_property
    def tallies(self) -> list[Tally]:
        """One for each stream."""
        return [Tally().add(stream.spans, found, self.is_hit) for stream, found in self.outcomes]

    @cached_property
    def labels(self) -> list[str]:
        """Every label that was annotated or predicted."""
        return sorted({label for pair in self.confusion for label in pair} - {NONE})

    @cached_property
    def minutes(self) -> float:
        return sum(float(np.ptp(stream.times_ms)) for stream, _ in self.outcomes) / 60_000

    @cached_property
    def confusion(self) -> Counter[tuple[str, str]]:
        """Counts of (true, predicted) label, with `none` for what overlaps nothing."""
        return Counter(pair for tally in self.tallies for pair in _paired(tally))

    def confusion_matrix(self) -> tuple[list[str], list[list[int]]]:
        """The labels and `none`, and the counts with a row for each as the truth."""
        names = [*self.labels, NONE]
        return names, [[self.confusion[truth, found] for found in names] for truth in names]

    def figures(self, label: str | None = None) -> dict[str, float | None]:
        """Overall, or for one label. A figure with nothing to average over is None."""
        tallies = [tally if label is None else tally.of_label(label) for tally in self.tallies]
        total = Tally(
            [hit for tally in tallies for hit in tally.hits],
            [span for tally in tallies for span in tally.misses],
            [found for tally in tallies for found in tally.false_positives],
        )
        delays_ms = [
            stream.times_ms[found.decided] - stream.times_ms[truth.first]
            for (stream, _), tally in zip(self.outcomes, tallies, strict=True)
            for truth, found in tally.hits
        ]
        figures: dict[str, float | None] = {
            "gestures": total.n_gestures,
            **total.figures(),
            "delay_ms": round(fmean(delays_ms)) if delays_ms else None,
            "false_alarms_per_minute": round(len(total.false_positives) / self.minutes, 3),
        }
        if not total.hits:
            figures["delay_frames"] = None
        if not total.n_gestures:
            figures["detection_rate"] = figures["false_positive_score"] = None
        return figures

    def summary(self) -> dict[str, Any]:
        """Every figure, ready for JSON."""
        names, counts = self.confusion_matrix()
        return {
            "streams": len(self.outcomes),
            "minutes": round(self.minutes, 2),
            "overall": self.figures(),
            "labels": {label: self.figures(label) for label in self.labels},
            "confusion": {"labels": names, "counts": counts},
        }


def _paired(tally: Tally) -> Iterator[tuple[str, str]]:
    """Hits pair with themselves; each miss with the false positive that overlaps it most."""
    yield from ((truth.label, found.label) for truth, found in tally.hits)
    unpaired = list(tally.false_positives)
    for truth in tally.misses:
        nearest = max(unpaired, key=lambda found: overlap(truth, found), default=None)
        if nearest is not None and overlap(truth, nearest) > 0:
            unpaired.remove(nearest)
            yield truth.label, nearest.label
        else:
            yield truth.label, NONE
    yield from ((NONE, found.label) for found in unpaired)
