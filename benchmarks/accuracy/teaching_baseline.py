"""The baseline for teaching: the nearest example by dynamic time warping on the joints."""

from collections.abc import Mapping, Sequence

import numpy as np

from handcue.arrays import Array
from handcue.compiling import compiled
from handcue.detector.scores import main_tracks
from handcue.hands.joints import typical_palm_length
from handcue.hands.recording import Recording


def series(recording: Recording) -> Array:
    """The joints (n, 63) at 20 Hz, in palm lengths from their centre."""
    joints = main_tracks(recording, 20)[0].joints
    return ((joints - joints.mean((0, 1))) / typical_palm_length(joints)).reshape(len(joints), -1)


def nearest(clip: Array, examples: Mapping[str, Sequence[Array]]) -> str:
    return min(examples, key=lambda label: min(_distance(clip, one) for one in examples[label]))


def _distance(a: Array, b: Array) -> float:
    return _cheapest_path((a * a).sum(1)[:, None] + (b * b).sum(1) - 2 * a @ b.T)


@compiled
def _cheapest_path(squares: Array) -> float:
    n, m = squares.shape
    totals = np.full((n + 1, m + 1), np.inf)
    totals[0, 0] = 0
    for i in range(n):
        for j in range(m):
            cost = np.sqrt(max(0.0, squares[i, j]))
            totals[i + 1, j + 1] = cost + min(
                totals[i, j] + cost, totals[i, j + 1], totals[i + 1, j]
            )
    return totals[n, m] / (n + m)
