"""A whole recording as steady tracks, one for each time a hand was in view."""

from dataclasses import dataclass

import numpy as np

from handcue.arrays import Array
from handcue.hands.recording import Recording
from handcue.hands.tracker import FIRST_STEP, NEXT_STEP, OWNER, Tracker


@dataclass(frozen=True)
class Track:
    hand: int
    times_ms: Array  # (n,)
    joints: Array  # (n, 21, 3), canonical


def tracks_of(recording: Recording, rate_hz: float, is_checked: bool = True) -> list[Track]:
    """If it `is_checked`, a recording that cannot be used raises `InputError`."""
    tracker = Tracker(rate_hz, hop=1)
    tracker.resize(1)
    tracker.reset(0, recording.source)
    owners = OWNER.pack(0) * recording.n_frames
    blocks = [(s.copy(), j[:, 1].copy()) for s, j in tracker.follow(recording.packed, owners)]
    if is_checked:
        tracker.check(0, recording)
    if not blocks:
        return []
    steps, joints = (np.concatenate(parts) for parts in zip(*blocks, strict=True))
    ticks = np.flatnonzero(np.isin(steps["kind"], (FIRST_STEP, NEXT_STEP)))
    ticks = ticks[np.argsort(steps["track"][ticks], kind="stable")]
    runs = np.split(ticks, np.flatnonzero(steps["kind"][ticks] == FIRST_STEP))[1:]
    return [
        Track(int(steps["hand"][run[0]]), steps["tick"][run], joints[run])
        for run in sorted(runs, key=lambda run: run[0])
    ]


def stretched(joints: Array, n_frames: int) -> Array:
    """`joints` (n, ...) interpolated to (n_frames, ...), keeping the first and last frames."""
    return sampled(joints, np.linspace(0, len(joints) - 1, n_frames))


def sampled(joints: Array, positions: Array) -> Array:
    """`joints` (n, ...) interpolated at fractional frame `positions` (m,)."""
    before = positions.astype(np.int64)
    after = np.minimum(before + 1, len(joints) - 1)
    weight = (positions - before).astype(joints.dtype).reshape(-1, *[1] * (joints.ndim - 1))
    return joints[before] + weight * (joints[after] - joints[before])


def eased(start: Array, end: Array, n_frames: int) -> Array:
    """Frames (n_frames, 21, 3) from one posture to another, setting off and arriving gently."""
    shares = (1 - np.cos(np.linspace(0, np.pi, n_frames, dtype=np.float32))) / 2
    return start + shares[:, None, None] * (end - start)
