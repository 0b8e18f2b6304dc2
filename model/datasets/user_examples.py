"""A user's recordings as examples to teach from."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from handcue.hands.recording import Recording
from handcue.labels import NONE
from handcue.model.datasets.user import UserRecording
from handcue.teaching.example import MAX_FRAMES, MAX_SECONDS

# What an example takes in around a span: people mark a gesture roughly, and follow a cue late.
_BEFORE_MS, _AFTER_MS = 500, 1000


class UserExample(NamedTuple):
    origin: str  # where it is, in words
    recording: Recording


def examples_by_label(recordings: Sequence[UserRecording]) -> dict[str, list[UserExample]]:
    """A clip is one example, as is each span. A recording of no gesture is cut into `none`s."""
    examples = defaultdict(list)
    for own in recordings:
        if own.is_clip and own.marks:
            examples[own.marks[0].label].append(UserExample(own.name, own.recording))
            continue
        frames, times_ms = list(own.recording.packed_frames()), own.recording.times_ms()
        for label, start, end in _cuts(own):
            inside = ((start <= times_ms) & (times_ms <= end)).nonzero()[0]
            cut = Recording(own.recording.source, b"".join(frames[i] for i in inside), len(inside))
            origin = f"{own.name} at {max(0, start - times_ms[0]) / 1000:.1f} s"
            examples[label].append(UserExample(origin, cut))
    return dict(examples)


def _cuts(own: UserRecording) -> Iterator[tuple[str, float, float]]:
    if not own.marks and own.recording.n_frames:
        times_ms = own.recording.times_ms()
        n = math.ceil(1.1 * max(own.recording.seconds / MAX_SECONDS, len(times_ms) / MAX_FRAMES))
        for at in range(n):
            yield (
                NONE,
                times_ms[at * len(times_ms) // n],
                times_ms[(at + 1) * len(times_ms) // n - 1],
            )
    ends = [-math.inf, *(mark.end for mark in own.marks)]
    starts = [*(mark.start for mark in own.marks), math.inf]
    for (label, start, end), earliest, latest in zip(own.marks, ends, starts[1:], strict=False):
        yield label, max(earliest, start - _BEFORE_MS), min(latest, end + _AFTER_MS)
