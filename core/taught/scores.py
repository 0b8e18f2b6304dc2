"""A taught set's scores for one hand in a trimmed clip."""

from collections.abc import Sequence

import numpy as np

from handcue.arrays import Array
from handcue.detector.scores import track_scores
from handcue.taught.example import Example
from handcue.taught.taught_set import TaughtSet

_SOFTNESS = 0.05
# Whoever cut the clip expects one of their labels, so only a clip less like any than this is none.
_NONE_LIKENESS = -0.06
# A label outside `only` must be this much more alike to veto a clip.
_UNLISTED_COST = 0.1
# How like an included label a clip counts as when the bundle is sure of it.
_INCLUDED_LIKENESS = 0.35


def taught_scores(taught: TaughtSet, clip: Example, listed: Sequence[str]) -> tuple[Array, float]:
    """The chances (1 + listed,) of no gesture and of each label, and the best label's likeness."""
    likeness: dict[str, float] = {}
    against = [_NONE_LIKENESS]
    if taught.lessons:
        ignored, *values = taught.gallery.likeness(clip.reading).tolist()
        likeness = dict(zip(taught.lessons, values, strict=True))
        against += [likeness[label] - _UNLISTED_COST for label in likeness if label not in listed]
        against.append(ignored)
    if included := [label for label in listed if label in taught.include]:
        chances = track_scores(taught.bundle, clip.track.joints, included)[1:]
        values = _NONE_LIKENESS + (_INCLUDED_LIKENESS - _NONE_LIKENESS) * (2 * chances - 1)
        likeness |= zip(included, values.tolist(), strict=True)
    values = np.array([np.nanmax(against), *(likeness[label] for label in listed)])
    odds = np.exp((values - values.max()) / _SOFTNESS)
    return odds / odds.sum(), float(1 + values[1:].max())
