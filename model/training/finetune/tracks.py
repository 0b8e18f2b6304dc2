"""Finds the gestures in a user's recordings: which hand, which frames, and whether it is held."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import cache
from statistics import fmean

import numpy as np

from handcue.arrays import Array
from handcue.errors import InputError
from handcue.hands.tracks import Track, tracks_of
from handcue.model.datasets.annotated import Span
from handcue.model.datasets.user import Mark, UserRecording
from handcue.model.networks.streaming import RATE_HZ
from handcue.model.training.data.labelled import UNSURE, Labelled, in_palm_lengths
from handcue.recordings.faults import blaming
from handcue.runtime.bundle import Bundle
from handcue.teaching.example import Example, Performance

# A track of fewer ticks is only a glimpse.
_GLIMPSE = 4
# The shipped bundle's locator finds a clip's gesture here just as it does for teaching.
_locator = cache(Bundle.load)


def held_labels(recordings: Sequence[UserRecording]) -> set[str]:
    """The labels whose gestures look more like poses than like movements."""
    pose_scores = defaultdict(list)
    for own in recordings:
        tracks = [] if own.is_clip else _tracks(own)
        for mark in own.marks:
            if own.is_clip:
                hand = _performance(own)
            else:
                track, ticks = _performer(own, tracks, mark)
                part = Track(track.hand, track.times_ms[ticks], track.joints[ticks])
                hand = Performance.of(_locator(), part)
            pose_scores[mark.label].append(hand.pose_score)
    return {label for label, values in pose_scores.items() if fmean(values) > 0}


def labelled(own: UserRecording, held: Collection[str], names: Mapping[str, str]) -> list[Labelled]:
    """The tracks of a recording, with each label under its name in `names`."""
    if own.is_clip and own.marks:
        hand, label = _performance(own), own.marks[0].label
        span = Span(names[label], *hand.span(label in held)[:2])
        return [Labelled(in_palm_lengths(hand.track.joints), (span,))]
    tracks = _tracks(own)
    spans: list[list[Span]] = [[] for _ in tracks]
    for mark in own.marks:
        performer, _ = _performer(own, tracks, mark)
        for track, found in zip(tracks, spans, strict=True):
            if len(ticks := _inside(track, mark)):
                name = names[mark.label] if track is performer else UNSURE
                found.append(Span(name, ticks[0], ticks[-1]))
    return [
        Labelled(in_palm_lengths(track.joints), tuple(found))
        for track, found in zip(tracks, spans, strict=True)
    ]


def _performance(own: UserRecording) -> Performance:
    with blaming(own.name):
        return Example.prepare(_locator(), own.recording).main


def _tracks(own: UserRecording) -> list[Track]:
    with blaming(own.name):
        return [t for t in tracks_of(own.recording, RATE_HZ) if len(t.joints) >= _GLIMPSE]


def _inside(track: Track, mark: Mark) -> Array:
    return np.flatnonzero((track.times_ms >= mark.start) & (track.times_ms <= mark.end))


def _performer(own: UserRecording, tracks: Sequence[Track], mark: Mark) -> tuple[Track, Array]:
    """The hand that moves most during a mark, and its ticks there."""
    seen = [(track, ticks) for track in tracks if len(ticks := _inside(track, mark)) > 1]
    if not seen:
        raise InputError(
            "no_hand", f"{own.name}: No hand is in view during a span of {mark.label!r}."
        )

    def travel(track: Track, ticks: Array) -> float:
        # From the moment before, since a pose moves only while it forms.
        joints = track.joints[max(0, ticks[0] - RATE_HZ // 2) : ticks[-1] + 1]
        return float(np.abs(np.diff(in_palm_lengths(joints), axis=0)).sum())

    return max(seen, key=lambda one: travel(*one))
