"""Names the one gesture in a trimmed clip."""

from dataclasses import dataclass

import numpy as np

from handcue.arrays import Array
from handcue.detector.listening import Listening
from handcue.errors import InputError
from handcue.hands.recording import Recording
from handcue.hands.tracks import stretched, tracks_of
from handcue.runtime.bundle import Bundle

# A streaming network is shown this much stillness around a clip.
_LEAD_STEPS, _TAIL_STEPS = 3, 5
_SURE_STEPS = 2
_MOST_TRACKS = 6
# Whoever cut the clip expects one of their labels, so another must be far likelier to veto it.
_UNLISTED_WEIGHT = 0.1


@dataclass(frozen=True, slots=True)
class Classification:
    """`label` is None if the clip shows none of the labels; `scores` ranks them all the same."""

    label: str | None
    confidence: float
    scores: dict[str, float]


def classify(bundle: Bundle, recording: Recording, listening: Listening) -> Classification:
    manifest = bundle.manifest
    listed = listening.among(manifest.labels)
    spec = manifest.clip or manifest.stream
    assert spec is not None
    tracks = [track for track in tracks_of(recording, spec.rate_hz) if len(track.joints) > 1]
    if not tracks:
        raise InputError("no_hand", "No hand is in view in this clip for more than an instant.")
    score = _clip_scores if manifest.clip else _stream_scores
    columns = [0, *(1 + manifest.labels.index(label) for label in listed)]
    destinations, longest = manifest.destinations(listed), max(len(t.joints) for t in tracks)
    candidates = []
    for track in sorted(tracks, key=lambda track: -len(track.joints))[:_MOST_TRACKS]:
        every = np.bincount(destinations, score(bundle, track.joints), len(destinations)) + 1e-12
        scores = every[columns]
        scores[0] += _UNLISTED_WEIGHT * (every.sum() - scores.sum())
        # Of two hands, the one that does a gesture counts; one only glimpsed counts for less.
        presence = min(1, 3 * len(track.joints) / longest)
        candidates.append((presence * scores[1:].max() / scores.sum(), scores))
    scores = max(candidates, key=lambda candidate: candidate[0])[1]
    scores /= scores.sum()
    ranked = sorted(zip(listed, scores[1:].tolist(), strict=True), key=lambda pair: -pair[1])
    label, best = ranked[0]
    is_gesture = best * 4 ** (2 * listening.sensitivity - 1) > scores[0]
    return Classification(
        label if is_gesture else None,
        round(best if is_gesture else float(scores[0]), 4),
        {label: round(value, 4) for label, value in ranked},
    )


def _clip_scores(bundle: Bundle, joints: Array) -> Array:
    spec, graph = bundle.manifest.clip, bundle.graphs["clip"]
    assert spec is not None
    offered = {
        "joints": stretched(joints, spec.n_frames)[None],
        "seconds": np.array([(len(joints) - 1) / spec.rate_hz], np.float32),
    }
    return graph.run({name: offered[name] for name in graph.input_shapes})[0][0]


def _stream_scores(bundle: Bundle, joints: Array) -> Array:
    """Each label's share of the steps that show a gesture, and how sure the surest step is."""
    assert bundle.manifest.stream is not None
    hop, graph = bundle.manifest.stream.hop, bundle.graphs["stream"]
    n_steps = _LEAD_STEPS + len(joints) // hop + _TAIL_STEPS
    ticks = hop * (np.arange(n_steps)[:, None] - _LEAD_STEPS) + np.arange(hop + 1)
    feeds = {
        name: np.zeros((1, *map(int, shape[1:])), np.float32)
        for name, shape in graph.input_shapes.items()
        if name != "joints"
    }
    feeds["joints"] = joints[ticks.clip(0, len(joints) - 1)][None]
    scores = graph.run(feeds)[0][0, :, 1:]
    sureness = np.sort(scores.sum(1))[-_SURE_STEPS:].mean()
    shares = (scores**2).sum(0) + 1e-12
    return np.concatenate([[max(0, 1 - sureness)], sureness * shares / shares.sum()])
