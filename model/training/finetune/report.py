"""How a bundle does on the recordings that were held out."""

from typing import Any

import numpy as np

from handcue.detector.options import DetectorOptions
from handcue.hands.layouts import Source
from handcue.hands.recording import Recording
from handcue.model.datasets.user import UserData, counts_of
from handcue.model.scoring.own import OwnScores
from handcue.offline import detect
from handcue.runtime.bundle import Bundle
from handcue.synthetic import improvise

REPORT_FILE = "report.json"
_IDLE_MINUTES = 5


def report(bundle: Bundle, data: UserData) -> dict[str, Any]:
    scores, mistakes = OwnScores(), []
    for own in data.validation:
        tally = scores.add(own, bundle, DetectorOptions())
        if tally.misses or tally.false_positives:
            fired = [*(event for _, event in tally.hits), *tally.false_positives]
            events = [one.label for one in sorted(fired, key=lambda one: one.decided)]
            truth = [mark.label for mark in own.marks]
            mistakes.append({"file": own.name, "truth": truth, "events": events})
    assert bundle.manifest.stream is not None
    n_trained = counts_of(data.train)
    return {
        "people_held_out": data.people_held_out,
        "files_held_out": [own.name for own in data.validation],
        "overall": scores.figures() | {"trained_on": n_trained.total()},
        "labels": {
            label: scores.figures(label)
            | {"trained_on": n_trained[label], "held": label in bundle.manifest.stream.held}
            for label in data.labels
        },
        "undetected": scores.undetected(data.labels),
        "synthetic_false_alarms_per_minute": _false_alarms_per_minute(bundle),
        "mistakes": mistakes,
    }


def _false_alarms_per_minute(bundle: Bundle) -> float:
    takes = [improvise(np.random.default_rng([7, i]), 60, ()) for i in range(_IDLE_MINUTES)]
    recordings = [Recording.from_array(Source.canonical(), t.joints, t.times_ms) for t in takes]
    return sum(len(detect(bundle, one, DetectorOptions())) for one in recordings) / _IDLE_MINUTES
