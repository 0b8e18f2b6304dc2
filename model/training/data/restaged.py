"""Real gestures, staged as their data set never shows them.

With so few people, a network learns to name a grab from the reach before it, a pinch from fingers
that are merely closed, and a wave from its pace.
"""

from collections.abc import Callable, Sequence

import numpy as np

from handcue.arrays import Array
from handcue.hands.joints import PALM, TIPS, WRIST
from handcue.hands.shapes import reaches
from handcue.hands.tracks import sampled
from handcue.labels import BACK_AND_FORTH
from handcue.model.datasets.annotated import Span
from handcue.model.training.data.labelled import UNSURE, Labelled, spliced
from handcue.synthetic.sampling import pick
from handcue.synthetic.skeleton import rotation

_CLOSINGS = ("grab", "pinch")
# In ticks: what is kept around a gesture, and one swing of a leisurely wave.
_AROUND, _SLOW_SWING = 25, (8, 15)

Found = tuple[Labelled, Span]


def restaged(tracks: Sequence[Labelled], n_scenes: int, rng: np.random.Generator) -> list[Labelled]:
    """`tracks` must all be of the same hand."""
    every = [(track, span) for track in tracks for span in track.spans if span.label != UNSURE]
    swings = [one for one in every if one[1].label in BACK_AND_FORTH]
    closings = [one for one in every if one[1].label in _CLOSINGS and one[1].last > one[1].first]
    others = [one for one in every if one[1].label not in _CLOSINGS] + 3 * swings
    makers: list[Callable[[], Labelled]] = []
    if swings:
        makers.append(lambda: _slowed(*pick(rng, swings), rng))
    if closings and others:
        makers.append(lambda: _false_start(pick(rng, closings), pick(rng, others), rng))
        makers.append(lambda: _carried(*pick(rng, closings), pick(rng, tracks), rng))
    return [pick(rng, makers)() for _ in range(n_scenes if makers else 0)]


def _slowed(track: Labelled, span: Span, rng: np.random.Generator) -> Labelled:
    """Slower, with less of the arm, and tipped forward."""
    tips = track.joints[span.first : span.last + 1, TIPS].reshape(-1, 3 * len(TIPS))
    along = np.linalg.svd(tips - tips.mean(0), full_matrices=False)[0][:, 0]
    swing = len(tips) / max(1, int(np.count_nonzero(np.diff(along > 0))))
    slowness = min(2.5, max(1.0, rng.uniform(*_SLOW_SWING) / swing))
    piece = track.cut(span.first - _AROUND // 2, span.last + _AROUND // 2)
    joints = sampled(piece.joints, np.arange(0, len(piece.joints) - 1, 1 / slowness))
    wrist = joints[:, WRIST, None]
    tipping = rotation(np.array([-rng.uniform(0, 35), 0, 0]))
    joints = (joints - wrist) @ tipping.T + rng.uniform(0.3, 1) * wrist
    spans = tuple(
        Span(label, int(first * slowness), min(int(last * slowness), len(joints) - 1))
        for label, first, last in piece.spans
        if first * slowness < len(joints)
    )
    return Labelled(joints.astype(np.float32), spans)


def _openness(track: Labelled, span: Span) -> Array:
    """Up to the tick at which the fingers have closed: from 1 at their widest to 0."""
    joints = track.joints[span.first : span.last + 1]
    ends = (TIPS[0], TIPS[1]) if span.label == "pinch" else (WRIST, TIPS[2])
    gaps = np.linalg.norm(joints[:, ends[0]] - joints[:, ends[1]], axis=-1)
    closed = np.maximum.accumulate(gaps) - gaps
    openness = 1 - closed / (closed.max() + 1e-9)
    return openness[: np.argmax(openness < 0.1) + 1]


def _false_start(closing: Found, other: Found, rng: np.random.Generator) -> Labelled:
    """The hand reaches out and begins to close, but for something else."""
    (track, span), (then, gesture) = closing, other
    n_begun = int(np.argmax(_openness(track, span) < rng.uniform(0.6, 0.95)))
    start = track.cut(span.first - _AROUND, span.first + n_begun - 1)
    start = Labelled(start.joints, tuple(x for x in start.spans if x.label != span.label))
    first = gesture.first if rng.random() < 0.7 else gesture.last + _AROUND // 2
    rest = then.cut(min(first, len(then.joints) - 2), first + 2 * _AROUND)
    return spliced([start, rest], [int(rng.integers(4, 9))]) if len(start.joints) else rest


def _carried(track: Labelled, span: Span, other: Labelled, rng: np.random.Generator) -> Labelled:
    """The fingers stay closed, and the hand drifts as the `other` one does."""
    closed = min(span.last, span.first + len(_openness(track, span)) + 1)
    start = track.cut(span.first - _AROUND, closed)
    ticks = np.arange(rng.integers(_AROUND, 3 * _AROUND)) + rng.integers(len(other.joints))
    path = other.joints[ticks.clip(max=len(other.joints) - 1)][:, PALM].mean(1, keepdims=True)
    moves = np.diff(path, axis=0)
    # Faster than this, it would be a swipe.
    moves /= np.maximum(1, np.linalg.norm(moves, axis=-1, keepdims=True) / 0.04)
    joints = np.concatenate([start.joints, start.joints[-1] + moves.cumsum(0)])
    *before, own = start.spans
    spans = [*before, own._replace(last=own.last + 3)]
    # With the other fingers up, a pinch that stays is `ok`.
    if reaches(joints[-1])[1:].min() > 0.85:
        spans.append(Span(UNSURE, own.last + 4, len(joints) - 1))
    return Labelled(joints, tuple(spans))
