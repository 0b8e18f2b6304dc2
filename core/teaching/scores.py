"""A taught head's scores for a trimmed clip."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from handcue.arrays import Array
from handcue.blas import one_blas_thread
from handcue.detector.scores import presence
from handcue.detector.taught import EITHER, IGNORED, LEFTMOST, RIGHTMOST, TWO_HAND_ODDS, TaughtHead
from handcue.hands.tracks import Track
from handcue.runtime.bundle import Bundle
from handcue.teaching.example import Performance, teachable
from handcue.teaching.outline import remoteness


@one_blas_thread()
def clip_log_odds(bundle: Bundle, head: TaughtHead, tracks: Sequence[Track]) -> Array:
    """Against nothing taught: of movement to ignore, then of each label (1 + labels,)."""
    _, stream, spec = teachable(bundle)
    hands = sorted((Performance.of(bundle, one) for one in tracks), key=Performance.x)
    shares = [presence(hand.track, tracks) for hand in hands]
    # A column counts for half as long as its gesture lasts.
    n_steps = (500 / stream.step_ms * np.append(head.seconds, 0.5)[head.owners]).round().clip(2)
    margins = [
        _best_margins(head.perceptron.along(hand.embeddings), n_steps) + 3 * np.log(share)
        for hand, share in zip(hands, shares, strict=True)
    ]
    log_odds = np.full(1 + len(head.labels), -1e4)
    alone = np.flatnonzero(head.hands == EITHER)[IGNORED:]
    log_odds[1 + head.owners[alone]] = np.max(margins, 0)[alone]
    paired = 1 + head.owners[head.hands == LEFTMOST]
    for (one, left), (other, right) in combinations(zip(hands, margins, strict=True), 2):
        if len(one.during(other.track.times_ms[[0, -1]])):
            halves = np.array([left[head.hands == LEFTMOST], right[head.hands == RIGHTMOST]])
            # However sure one hand is, it makes up only so much for the other.
            both = np.minimum(halves.mean(0), halves.min(0) + 1) + np.log(TWO_HAND_ODDS)
            log_odds[paired] = np.maximum(log_odds[paired], both)

    # Whoever cut the clip expects one of their movements, but a hand is always in some pose.
    log_odds += np.where([False, *head.is_pose], spec.clip_pose_odds, spec.clip_stroke_odds)
    if head.labels:
        # The head says whether it is any label, and the outlines help to say which.
        away = [remoteness(hand, head) - np.log(x) for hand, x in zip(hands, shares, strict=True)]
        fused = log_odds[1:] - spec.outline_weight * np.min(away, 0)
        log_odds[1:] = fused - fused.max() + log_odds[1:].max()
    return log_odds


def _best_margins(logits: Array, n_steps: Array) -> Array:
    """Over each column's `n_steps` best, half against its rival there and half against nothing."""
    second, best = np.sort(logits, 1)[:, -2:].T[..., None]
    margins = logits - (np.where(logits == best, second, best) + logits[:, :1]) / 2
    totals, n = np.sort(margins, 0)[::-1].cumsum(0), n_steps.clip(max=len(logits)).astype(int)
    return totals[n - 1, np.arange(len(n))] / n
