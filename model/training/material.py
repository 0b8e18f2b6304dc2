"""Labelled tracks from a data set or from the hand generator."""

from collections.abc import Sequence

import numpy as np

from handcue.hands.synthetic import improvise
from handcue.model.datasets.annotated import Span, Split
from handcue.model.datasets.catalog import dataset
from handcue.model.networks.streaming import RATE_HZ
from handcue.model.training.labelled import Labelled, in_palm_lengths, labelled_tracks

SYNTHETIC = "synthetic"
_TAKE_SECONDS = 40


def credit(name: str) -> str:
    return "Synthetic hands from handcue's generator" if name == SYNTHETIC else dataset(name).credit


def material(
    name: str, split: Split, labels: Sequence[str], minutes: float, rng: np.random.Generator
) -> tuple[list[Labelled], Sequence[str]]:
    """The tracks of a split, and the labels that they annotate. `minutes` is for synthetic ones."""
    if name != SYNTHETIC:
        return labelled_tracks(dataset(name).load(split), RATE_HZ), dataset(name).labels
    if split != "train":
        minutes, rng = min(minutes, 20), np.random.default_rng([0, 1])
    takes = (
        improvise(rng, _TAKE_SECONDS, labels, RATE_HZ)
        for _ in range(max(1, round(minutes * 60 / _TAKE_SECONDS)))
    )
    return [
        Labelled(in_palm_lengths(take.joints), tuple(Span(*span) for span in take.spans))
        for take in takes
    ], labels
