"""Makes streams of recordings that are only trimmed or cued, with returns as "no gesture"."""

from collections.abc import Sequence

import numpy as np

from handcue.arrays import Array
from handcue.hands.tracks import eased, stretched
from handcue.labels import HELD
from handcue.model.datasets.annotated import Span
from handcue.model.training.data.labelled import UNSURE, Labelled, spliced
from handcue.model.training.data.strokes import stroke_in

# In ticks: how far a movement may run past its cue, and the pause that means a new task.
_CUE_OVERRUN = 6
_CHANGE_OF_TASK = 40
_CLIPS_PER_STREAM = 4


def with_strokes(track: Labelled, overrun: int = 0) -> Labelled:
    """`track` with each span narrowed to its stroke. One with no clear stroke becomes unsure."""
    end = len(track.joints) - 1
    spans = []
    for span in track.spans:
        window = span._replace(last=min(end, span.last + overrun))
        stroke = None if span.label == UNSURE else stroke_in(track.joints, window)
        spans.append(stroke or window._replace(label=UNSURE))
    return Labelled(track.joints, tuple(spans))


def answered(track: Labelled) -> Labelled:
    """A cued track with its strokes found. Between two tasks, people do anything."""
    strokes = with_strokes(track, _CUE_OVERRUN)
    spans: list[Span] = []
    previous = None
    for cue, stroke in zip(track.spans, strokes.spans, strict=True):
        if cue.label != previous:
            first = max(stroke.first - _CHANGE_OF_TASK, spans[-1].last + 1 if spans else 0)
            if first < stroke.first:
                spans.append(Span(UNSURE, first, stroke.first - 1))
        spans.append(stroke)
        previous = cue.label
    return Labelled(track.joints, tuple(spans))


def clips_as_streams(clips: Sequence[Labelled], rng: np.random.Generator) -> list[Labelled]:
    """Streams of a few clips each, with waits, returns and repeats put in."""
    order = rng.permutation(len(clips))
    streams = []
    for start in range(0, len(order), _CLIPS_PER_STREAM):
        scenes = [_scene(clips[i], rng) for i in order[start : start + _CLIPS_PER_STREAM]]
        streams.append(spliced(scenes, rng.integers(12, 24, len(scenes))))
    return streams


def _scene(clip: Labelled, rng: np.random.Generator) -> Labelled:
    joints, (stroke,) = clip.joints, clip.spans
    pieces = [_still(joints[0], int(rng.integers(2, 16)), rng)]
    can_repeat = stroke.label not in HELD
    for _ in range(rng.choice([1, 1, 2, 3]) if can_repeat else 1):
        pieces += [clip, _still(joints[-1], int(rng.integers(1, 10)), rng)]
        if rng.random() < 0.85:
            pieces.append(_way_back(clip, rng))
    return spliced([*pieces, _still(pieces[-1].joints[-1], 6, rng)], [1] * len(pieces))


def _still(pose: Array, n_ticks: int, rng: np.random.Generator) -> Labelled:
    drift = np.cumsum(rng.normal(0, 0.004, (n_ticks, 1, 3)), axis=0)
    return Labelled((pose + drift).astype(np.float32), ())


def _way_back(clip: Labelled, rng: np.random.Generator) -> Labelled:
    """From where the clip ends to where it began, about as fast as the stroke or slower."""
    stroke = clip.spans[0]
    n_ticks = int(np.clip((stroke.last - stroke.first) * rng.uniform(0.9, 2.2), 6, 24))
    straight = eased(clip.joints[-1], clip.joints[0], n_ticks)
    # A straight line between two turns of the wrist would shrink the hand.
    is_turn = stroke.label.startswith("rotate") and stroke.last > 0.6 * len(clip.joints)
    is_retraced = is_turn or (stroke.label.startswith("swipe") and rng.random() < 0.4)
    return Labelled(stretched(clip.joints[::-1], n_ticks + 4) if is_retraced else straight, ())
