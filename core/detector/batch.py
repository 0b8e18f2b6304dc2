"""Sorts the steps of many streams by hand."""

from typing import NamedTuple

import numpy as np

from handcue.arrays import Array, grown
from handcue.compiling import compiled
from handcue.hands.frames import MAX_HANDS
from handcue.hands.tracker import FAULT, NEXT_STEP, STEP


class Batch(NamedTuple):
    """Steps grouped by hand. A hand's are `steps[start:stop]`, in their order."""

    steps: Array
    joints: Array  # (steps, hop + 1, 21, 3)
    starts: Array  # (hands,)
    stops: Array  # (hands,)
    indices: Array  # (steps,): where each was, among all
    tracks: Array  # (hands,)
    is_live: bool  # each hand has a single step, which follows on from its last


class Sorter:
    """Keeps its arrays: Numba takes longer to hand one back than to fill it."""

    def __init__(self, most_steps: int) -> None:
        self._steps = np.zeros(most_steps, STEP)
        self._table = np.zeros((5, most_steps), np.int64)
        self._places = tuple(self._table)
        self._counts = np.zeros(0, np.int64)

    def resize(self, n_streams: int) -> None:
        self._counts = grown(self._counts, n_streams * MAX_HANDS)

    def sort(self, steps: Array, joints: Array, is_open: Array) -> tuple[Batch | None, list[int]]:
        """The open streams' steps, valid until the next call; and where the faults are."""
        starts, stops, indices, tracks, faults = self._places
        n, n_hands, n_faults, is_as_given, is_live = _sort(
            steps, is_open, self._counts, self._steps, self._table
        )
        batch = None
        if n:
            if not is_as_given:
                steps, joints = self._steps[:n], joints.take(indices[:n], axis=0)
            hands = slice(n_hands)
            batch = Batch(
                steps, joints, starts[hands], stops[hands], indices[:n], tracks[hands], is_live
            )
        return batch, faults[:n_faults].tolist() if n_faults else []


@compiled
def _sort(
    steps: Array, is_open: Array, counts: Array, chosen: Array, table: Array
) -> tuple[int, int, int, bool, bool]:
    """A counting sort into `chosen`. Each track's `counts` is zero before and after."""
    starts, stops, indices, tracks, faults = table[0], table[1], table[2], table[3], table[4]
    n = n_hands = n_faults = n_following = 0
    for index in range(len(steps)):
        kind, track = steps[index].kind, steps[index].track
        if kind == FAULT:
            faults[n_faults] = index
            n_faults += 1
        elif kind < FAULT and is_open[track // MAX_HANDS]:
            tracks[n_hands] = track
            n_following += kind == NEXT_STEP
            n_hands += counts[track] == 0
            counts[track] += 1
    for hand in range(n_hands):
        track = tracks[hand]
        starts[hand], stops[hand], counts[track] = n, n + counts[track], n
        n = stops[hand]
    is_as_given = n == len(steps)
    for index in range(len(steps)):
        kind, track = steps[index].kind, steps[index].track
        if kind < FAULT and is_open[track // MAX_HANDS]:
            at, counts[track] = counts[track], counts[track] + 1
            indices[at], chosen[at] = index, steps[index]
            is_as_given &= at == index
    for hand in range(n_hands):
        counts[tracks[hand]] = 0
    return int(n), int(n_hands), n_faults, is_as_given, n == n_hands == n_following
