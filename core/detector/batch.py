"""Sorts the steps of many streams by hand."""

from typing import NamedTuple

import numpy as np

from handcue.arrays import Array
from handcue.compiling import compiled
from handcue.hands.frames import MAX_HANDS
from handcue.hands.tracker import FAULT


class Batch(NamedTuple):
    """Steps grouped by hand. A hand's are `steps[start:stop]`, in their order."""

    steps: Array
    joints: Array  # (steps, hop + 1, 21, 3)
    starts: Array  # (hands,)
    stops: Array  # (hands,)
    indices: Array  # (steps,): where each was, among all


def by_hand(steps: Array, joints: Array, is_open: Array) -> Batch | None:
    """The steps of the streams that are open."""
    # Made here: Numba takes far longer to hand back an array of records than to fill one.
    chosen = np.empty_like(steps)
    indices, starts, stops = _select(steps, is_open, chosen)
    if not len(indices):
        return None
    if len(indices) < len(steps) or len(starts) > 1:
        chosen, joints = chosen[: len(indices)], joints.take(indices, axis=0)
    return Batch(chosen, joints, starts, stops, indices)


@compiled
def _select(steps: Array, is_open: Array, chosen: Array) -> tuple[Array, Array, Array]:
    """Put the steps in `chosen`, by a counting sort. Gives indices, starts and stops."""
    is_kept, tracks = np.zeros(len(steps), np.bool_), np.empty(len(steps), np.int64)
    counts, n_hands = np.zeros(len(is_open) * MAX_HANDS, np.int64), 0
    for index in range(len(steps)):
        track = steps[index].track
        if is_open[track // MAX_HANDS] and steps[index].kind < FAULT:
            is_kept[index], tracks[n_hands] = True, track
            n_hands += counts[track] == 0
            counts[track] += 1

    starts, stops, n = np.empty(n_hands, np.int64), np.empty(n_hands, np.int64), 0
    places = np.empty_like(counts)
    for hand in range(n_hands):
        starts[hand] = places[tracks[hand]] = n
        n += counts[tracks[hand]]
        stops[hand] = n
    indices = np.empty(n, np.int64)
    for index in range(len(steps)):
        if is_kept[index]:
            track = steps[index].track
            at, places[track] = places[track], places[track] + 1
            indices[at], chosen[at] = index, steps[index]
    return indices, starts, stops
