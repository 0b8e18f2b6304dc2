"""A model's predictions on a data set's streams, and the figures that follow from them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from handcue.labels import NONE
from handcue.model.datasets.annotated import Annotated
from handcue.model.datasets.hit_rules import HitRule, Prediction, overlap
from handcue.model.scoring.confusion import Scored
from handcue.model.scoring.detection import Tally


class Outcome(NamedTuple):
    stream: Annotated
    predictions: Sequence[Prediction]


@dataclass(frozen=True)
class Evaluation(Scored):
    outcomes: Sequence[Outcome]
    is_hit: HitRule

    @cached_property
    def tallies(self) -> list[Tally]:
        """One for each stream."""
        return [Tally().add(stream.spans, found, self.is_hit) for stream, found in self.outcomes]

    @cached_property
    def minutes(self) -> float:
        return sum(float(np.ptp(stream.times_ms)) for stream, _ in self.outcomes) / 60_000

    def pairs(self) -> list[tuple[str, str]]:
        return [pair for tally in self.tallies for pair in _paired(tally)]

    def figures(self, label: str | None = None) -> dict[str, float | None]:
        tallies = [tally if label is None else tally.of_label(label) for tally in self.tallies]
        total = sum(tallies, Tally())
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
        return {
            "streams": len(self.outcomes),
            "minutes": round(self.minutes, 2),
        } | super().summary()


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
