"""Labelled tracks from a data set or from the hand generator."""

from collections.abc import Sequence

import numpy as np

from handcue.hands.synthetic import improvise
from handcue.labels import STAND_INS
from handcue.model.datasets.annotated import Span, Split
from handcue.model.datasets.catalog import dataset
from handcue.model.networks.streaming import RATE_HZ
from handcue.model.training.labelled import UNSURE, Labelled, in_palm_lengths, labelled_tracks
from handcue.model.training.palm_swipes import palm_swipes
from handcue.model.training.staging import answered, staged, with_strokes

SYNTHETIC = "synthetic"
_TAKE_SECONDS = 40
# SHREC'17's whole-hand pinch is other people's grab, and its one-finger grab their pinch.
_MISLEADING = ("gesture_4/finger_2/", "gesture_1/finger_1/")


def credit(name: str) -> str:
    return "Synthetic hands from handcue's generator" if name == SYNTHETIC else dataset(name).credit


def stand_ins(labels: Sequence[str]) -> dict[str, str]:
    return {label: name for label, name in STAND_INS.items() if {label, name} <= set(labels)}


def material(
    name: str, split: Split, labels: Sequence[str], minutes: float, rng: np.random.Generator
) -> tuple[list[Labelled], Sequence[str]]:
    """A split's streams, and the labels that they annotate. `minutes` is for synthetic ones."""
    if name == SYNTHETIC:
        if split != "train":
            minutes, rng = min(minutes, 20), np.random.default_rng([0, 1])
        return _synthetic(labels, minutes, rng), labels
    data = dataset(name)
    recordings = [one for one in data.load(split) if not one.name.startswith(_MISLEADING)]
    tracks = labelled_tracks(recordings, RATE_HZ)
    if data.is_trimmed:
        clips = [with_strokes(track) for track in tracks if track.spans]
        clips = [clip for clip in clips if clip.spans[0].label != UNSURE]
        return staged(clips, rng) + staged(clips, rng), data.labels
    if data.is_cued:
        return [answered(track) for track in tracks], data.labels
    # What these data sets call `one` is a raised thumb.
    shown = {name: label for label, name in stand_ins(labels).items() if name in data.labels}
    return [
        Labelled(
            track.joints,
            tuple(span._replace(label=shown.get(span.label, span.label)) for span in track.spans),
        )
        for track in tracks
    ], (*data.labels, *shown.values())


def _synthetic(labels: Sequence[str], minutes: float, rng: np.random.Generator) -> list[Labelled]:
    n_takes = max(1, round(minutes * 60 / _TAKE_SECONDS))
    n_at_a_webcam = n_takes // 2 if "swipe_up" in labels else 0
    return [palm_swipes(rng) for _ in range(n_at_a_webcam)] + [
        Labelled(in_palm_lengths(take.joints), tuple(Span(*span) for span in take.spans))
        for take in (improvise(rng, _TAKE_SECONDS, labels, RATE_HZ) for _ in range(n_takes))
    ]
