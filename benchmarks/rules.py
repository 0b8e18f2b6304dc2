"""Scores a bundle in process, with its thresholds or its TDN exchanged."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from handcue.detector.listening import Listening
from handcue.detector.offline import detect
from handcue.model.datasets.annotated import Annotated
from handcue.model.datasets.catalog import Dataset
from handcue.model.scoring.detection import Tally, in_frames
from handcue.runtime.bundle import Bundle


def with_thresholds(bundle: Bundle, **changes: Any) -> Bundle:
    spec = bundle.manifest.stream
    spec = spec.model_copy(update={"thresholds": spec.thresholds.model_copy(update=changes)})
    return replace(bundle, manifest=bundle.manifest.model_copy(update={"stream": spec}))


def scored(
    bundle: Bundle, data: Dataset, streams: Iterable[Annotated], tally: Tally | None = None
) -> Tally:
    tally = tally or Tally()
    for stream in streams:
        found = detect(bundle, stream.recording, Listening(only=data.labels))
        tally.add(stream.spans, in_frames(found, stream.times_ms), data.is_hit)
    return tally


def shown(tally: Tally) -> str:
    return (
        f"{tally.detection_rate:.3f} / {tally.false_positive_score:.3f} / {tally.delay_frames:.1f}"
    )
