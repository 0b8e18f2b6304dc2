"""Compares a whole clip with every example of a set."""

from collections.abc import Sequence

import numpy as np

from handcue.arrays import Array
from handcue.taught.alignment import Templates
from handcue.taught.example import Reading

# The shares of: the examples found in the clip, the clip found in the examples, and their gists.
WEIGHTS = (0.3, 0.3, 0.4)
_OTHER_HAND_COST = 0.06
# A label scores as its nearest example does, then the next counts this much less, and so on.
_FALL_OFF = 0.5


class Gallery:
    def __init__(self, groups: Sequence[Sequence[Reading]]) -> None:
        """One group of examples for each label."""
        own = [reading for group in groups for reading in group]
        self._readings = own + [reading.other_handed for reading in own]
        self._templates = Templates.of([reading.template for reading in self._readings])
        self._gists = np.stack([reading.gist for reading in self._readings])
        self._edges = np.cumsum([len(group) for group in groups])[:-1]

    def likeness(self, clip: Reading, left_out: bool = False) -> Array:
        """How like `clip` each label is (labels,), from -1 to 1; NaN if it has no example.

        With `left_out`, the clip is one of the examples and is not compared with itself.
        """
        own = Templates.of([clip.template])
        measures = (
            self._templates.best_in(clip.keys),
            [own.best_in(reading.keys)[0] for reading in self._readings],
            self._gists @ clip.gist,
        )
        same_hand, other_hand = np.split(np.array(WEIGHTS) @ np.array(measures), 2)
        scores = np.maximum(same_hand, other_hand - _OTHER_HAND_COST)
        if left_out:
            scores[self._readings.index(clip)] = np.nan
        return np.array([pooled(group) for group in np.split(scores, self._edges)])


def pooled(scores: Array) -> float:
    ranked = np.sort(scores[~np.isnan(scores)])[::-1]
    weights = _FALL_OFF ** np.arange(len(ranked))
    return float(ranked @ weights / weights.sum()) if len(ranked) else np.nan
