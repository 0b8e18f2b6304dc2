"""What the accuracy benchmarks share: other thresholds for a bundle, and a score as text."""

from dataclasses import replace
from typing import Any

from handcue.model.scoring.detection import Tally
from handcue.runtime.bundle import Bundle


def with_thresholds(bundle: Bundle, **changes: Any) -> Bundle:
    spec = bundle.manifest.stream
    spec = spec.model_copy(update={"thresholds": spec.thresholds.model_copy(update=changes)})
    return replace(bundle, manifest=bundle.manifest.model_copy(update={"stream": spec}))


def shown(tally: Tally) -> str:
    return (
        f"{tally.detection_rate:.3f} / {tally.false_positive_score:.3f} / {tally.delay_frames:.1f}"
    )
