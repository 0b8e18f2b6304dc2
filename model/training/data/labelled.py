"""Steady tracks with their gestures marked: the material that training draws from."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from handcue.arrays import Array
from handcue.hands.joints import PALM, WRIST, typical_palm_length
from handcue.hands.tracks import eased, tracks_of
from handcue.labels import HELD, mirrored
from handcue.model.datasets.annotated import Annotated, Span

# The label of a span about which nothing is taught.
UNSURE = "?"
_SHORTEST_TRACK = 4


@dataclass(frozen=True)
class Labelled:
    joints: Array  # (n, 21, 3) canonical, in palm lengths
    spans: tuple[Span, ...]  # in ticks

    def cut(self, first: int, last: int) -> "Labelled":
        first, last = max(0, first), min(len(self.joints) - 1, last)
        spans = tuple(
            Span(span.label, max(span.first, first) - first, min(span.last, last) - first)
            for span in self.spans
            if span.last >= first and span.first <= last
        )
        return Labelled(self.joints[first : last + 1], spans)


def in_palm_lengths(joints: Array) -> Array:
    """Joints (n, 21, 3) about the first wrist, divided by the median palm length."""
    return ((joints - joints[0, WRIST]) / typical_palm_length(joints)).astype(np.float32)


def labelled_tracks(streams: Iterable[Annotated], rate_hz: float) -> list[Labelled]:
    """Resample annotated streams exactly as serving does, and move their spans along."""
    found = []
    half_tick = 500 / rate_hz
    for stream in streams:
        for track in tracks_of(stream.recording, rate_hz):
            spans = []
            for label, first, last in stream.spans:
                start, end = stream.times_ms[[first, min(last, len(stream.times_ms) - 1)]]
                inside = np.flatnonzero(
                    (track.times_ms >= start - half_tick) & (track.times_ms <= end + half_tick)
                )
                if len(inside):
                    is_whole = label in HELD or len(inside) * 2 * half_tick >= (end - start) * 0.6
                    spans.append(Span(label if is_whole else UNSURE, inside[0], inside[-1]))
            if len(track.joints) >= _SHORTEST_TRACK:
                found.append(Labelled(in_palm_lengths(track.joints), tuple(spans)))
    return found


def spliced(pieces: Sequence[Labelled], blends: Iterable[int]) -> Labelled:
    """Pieces end to end, each moved to where the last left off, with `blends` ticks between."""
    parts, spans = [pieces[0].joints], list(pieces[0].spans)
    length = len(parts[0])
    for piece, n_blend in zip(pieces[1:], blends, strict=False):
        last = parts[-1][-1]
        joints = piece.joints + (last[PALM, :].mean(0) - piece.joints[0, PALM, :].mean(0))
        parts += [eased(last, joints[0], n_blend + 2)[1:-1], joints]
        offset = length + n_blend
        spans += [Span(label, first + offset, end + offset) for label, first, end in piece.spans]
        length = offset + len(joints)
    return Labelled(np.concatenate(parts), tuple(spans))


def back_to_back(
    tracks: Sequence[Labelled], n_runs: int, rng: np.random.Generator
) -> list[Labelled]:
    """Runs of real gestures with no pause between them, which no data set has."""
    gestures = [(track, span) for track in tracks for span in track.spans if span.label != UNSURE]
    runs = []
    for _ in range(n_runs if gestures else 0):
        chosen = [gestures[rng.integers(len(gestures))]]
        for _ in range(4):
            label = chosen[-1][1].label
            # Twice with no pause, a held gesture or a swipe is only a longer one.
            can_repeat = label not in HELD and not label.startswith("swipe")
            if can_repeat and rng.random() < 0.25:
                options = [gesture for gesture in gestures if gesture[1].label == label]
            else:
                # Straight after a swipe, its mirror image is the way back.
                barred = (label, mirrored(label))
                options = [one for one in gestures if one[1].label not in barred] or gestures
            chosen.append(options[rng.integers(len(options))])
        margins = rng.integers(0, 3, (len(chosen), 2))
        margins[0, 0] = margins[-1, 1] = 15
        pieces = [
            track.cut(span.first - before, span.last + after)
            for (track, span), (before, after) in zip(chosen, margins, strict=True)
        ]
        runs.append(spliced(pieces, rng.integers(2, 6, len(pieces))))
    return runs
