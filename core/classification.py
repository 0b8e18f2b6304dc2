"""Names the one gesture in a trimmed clip."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from handcue.arrays import Array
from handcue.detector.options import DetectorOptions
from handcue.detector.scores import main_tracks, presence, track_scores
from handcue.detector.taught import TaughtHead
from handcue.hands.recording import Recording
from handcue.hands.tracks import Track
from handcue.offline import detect
from handcue.runtime.bundle import Bundle
from handcue.runtime.perceptron import softmax
from handcue.teaching.example import teachable
from handcue.teaching.scores import clip_log_odds
from handcue.teaching.taught_set import TaughtSet, listened_for


@dataclass(frozen=True, slots=True)
class Classification:
    """`label` is None if the clip shows none of the labels; `scores` ranks them all the same."""

    label: str | None
    confidence: float
    scores: dict[str, float]


def classify(
    bundle: Bundle, recording: Recording, options: DetectorOptions, taught: TaughtSet | None = None
) -> Classification:
    """Among the bundle's labels, or else among those of a `taught` set."""
    manifest = bundle.manifest
    # A clip is one gesture, whoever makes it and however long.
    options = options.model_copy(update={"engage": None, "hold_ms": None, "cooldown_ms": None})
    listening, head = listened_for(bundle, options, taught), taught.head if taught else None
    listed = [label for label in listening.labels if label not in listening.paired]
    spec = manifest.stream if head else manifest.clip or manifest.stream
    assert spec is not None
    tracks = main_tracks(recording, spec.rate_hz, takes_stills=True)
    if not listening.labels:
        return Classification(None, 1.0, {})
    if not listed:
        scores = np.ones(1)
    elif head:
        scores = _with_head(bundle, head, tracks, listed)
    else:
        scores = _shipped_scores(bundle, tracks, listed)
    if paired := listening.paired:
        found = detect(bundle, recording, options, taught) if len(tracks) > 1 else []
        made = next((one for one in found if one.label in paired), None)
        shares = [made.confidence if made and made.label == label else 0 for label in paired]
        scores, listed = np.append(scores * (1 - sum(shares)), shares), [*listed, *paired]
    ranked = sorted(zip(listed, scores[1:].tolist(), strict=True), key=lambda pair: -pair[1])
    label, best = ranked[0]
    is_gesture = best * 4 ** (2 * listening.sensitivity[label] - 1) > scores[0]
    return Classification(
        label if is_gesture else None,
        round(best if is_gesture else float(scores[0]), 4),
        {label: round(value, 4) for label, value in ranked},
    )


def _shipped_scores(bundle: Bundle, tracks: Sequence[Track], listed: Sequence[str]) -> Array:
    """Of two hands, the one that does a gesture counts; one only glimpsed counts for less."""
    hands = [(presence(one, tracks), track_scores(bundle, one.joints, listed)) for one in tracks]
    return max(hands, key=lambda hand: hand[0] * hand[1][1:].max())[1]


def _with_head(
    bundle: Bundle, head: TaughtHead, tracks: Sequence[Track], listed: Sequence[str]
) -> Array:
    """The included labels share what the head leaves to nothing taught."""
    log_odds, included = (
        clip_log_odds(bundle, head, tracks),
        [x for x in listed if x not in head.labels],
    )
    shipped = _shipped_scores(bundle, tracks, included) if included else np.ones(1)
    # A movement that is plainly an included one gets no benefit of the doubt.
    untaught = (1 - shipped[0]) * teachable(bundle)[2].clip_stroke_odds
    untaught, ignored, *own = softmax(np.append(untaught, log_odds))
    named = dict(zip([*included, *head.labels], [*untaught * shipped[1:], *own], strict=True))
    unlisted = sum(score for label, score in named.items() if label not in listed)
    none = untaught * shipped[0] + ignored + bundle.manifest.clip_unlisted_weight * unlisted
    scores = np.array([none, *(named[label] for label in listed)])
    return scores / scores.sum()
