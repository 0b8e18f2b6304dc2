"""Whole clips, aligned from end to end. A head sees a second or so, and forgives more than this."""

import numpy as np

from handcue.arrays import Array
from handcue.compiling import compiled
from handcue.detector.taught import TaughtHead
from handcue.hands.joints import PALM, TIPS, typical_palm_length
from handcue.hands.tracks import stretched
from handcue.teaching.example import Performance

_N_FRAMES, _POINTS = 16, [*PALM, *TIPS]
# In ticks: what a close cut takes in around a gesture.
_MARGIN = 3
# In palm lengths: a hand that strays no further than this has not set off.
_STILL_WITHIN = 0.15
# Of the points' places, their path free of its size, its speed, and the embeddings.
_WEIGHTS = (0.4, 1, 2, 0.08)


def outlines(hand: Performance) -> Array:
    """Of the gesture closely cut, and of all the movement that there is: (2, frames, size)."""
    points = hand.track.joints[:, _POINTS] / typical_palm_length(hand.track.joints)
    first, last, _ = hand.span(hand.is_pose)
    left, arrived = (
        np.flatnonzero(np.linalg.norm(points - rest, axis=-1).max(1) > _STILL_WITHIN)
        for rest in (points[0], points[-1])
    )
    cuts = [(first, last), (left.min(initial=first), arrived.max(initial=last))]
    series = []
    for start, end in cuts:
        ticks = np.arange(max(0, start - _MARGIN), min(len(points), end + 1 + _MARGIN))
        placed = stretched(points[ticks] - points[ticks].mean((0, 1)), _N_FRAMES)
        placed = placed.reshape(_N_FRAMES, -1)
        path = (placed - placed.mean(0)) / (np.sqrt(placed.var(0).sum()) + 0.5)
        embeddings = stretched(hand.embeddings[ticks // hand.hop], _N_FRAMES)
        parts = placed, path, np.gradient(path, axis=0), embeddings
        series.append(np.hstack([w * part for w, part in zip(_WEIGHTS, parts, strict=True)]))
    return np.array(series, np.float32)


def remoteness(hand: Performance, head: TaughtHead) -> Array:
    """The log distance to each label's examples, of which each counts half as much as a nearer."""
    own = np.concatenate(outlines(hand))
    theirs = head.outlines.reshape(-1, own.shape[1]).astype(np.float32)
    squares = (theirs**2).sum(1)[:, None] + (own**2).sum(1) - 2 * theirs @ own.T
    costs = np.sqrt(squares.clip(0)).reshape(-1, _N_FRAMES, 2, _N_FRAMES).swapaxes(1, 2)
    # Either may or may not come with its preparation and return, so any two cuts may pair up.
    logs = np.log(_warped(costs.reshape(-1, _N_FRAMES, _N_FRAMES)).reshape(-1, 4).min(1) + 0.05)
    groups = [np.sort(logs[head.outlined == at]) for at in range(len(head.labels))]
    return np.array([np.average(some, weights=0.5 ** np.arange(len(some))) for some in groups])


@compiled
def _warped(costs: Array) -> Array:
    """Dynamic time warping: the mean cost along the best path through each of `costs`."""
    totals, results = np.full((_N_FRAMES + 1, _N_FRAMES + 1), np.inf), np.empty(len(costs))
    totals[0, 0] = 0
    for index, cost in enumerate(costs):
        for i in range(_N_FRAMES):
            for j in range(_N_FRAMES):
                sideways = min(totals[i, j + 1], totals[i + 1, j])
                totals[i + 1, j + 1] = cost[i, j] + min(totals[i, j] + cost[i, j], sideways)
        results[index] = totals[-1, -1] / (2 * _N_FRAMES)
    return results
