"""Real poses held for a known time: whether `hold_ms` fires, and how soon their end comes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from handcue.detector.options import DetectorOptions
from handcue.hands.joints import PALM, typical_palm_length
from handcue.hands.recording import Recording
from handcue.hands.tracks import eased
from handcue.labels import NONE, POSES
from handcue.model.datasets.annotated import renamed
from handcue.model.datasets.catalog import dataset
from handcue.model.datasets.hand_sets import load_hand_set, pose_label

FPS = 30
_AROUND_MS = 1500
# Of the distance from the wrist to the furthest fingertip: about 2 cm.
_MOVED = 0.12


@dataclass(frozen=True)
class Hold:
    label: str
    recording: Recording
    released_at: float


def recorded(name: str, split: str, by_joints: bool, hold_ms: float | None) -> Iterator[Hold]:
    """A contest's poses with their own approach and release. The middle of each is cut out.

    A pose lasts as annotated, or else `by_joints` for as long around that as the hand is still.
    """
    for stream in dataset(name).load(split):
        times = stream.times_ms
        for label, first, last in renamed(stream.spans, {"one": "thumbs_up"}):
            last = min(last, len(times) - 1)
            if by_joints:
                first, last = (
                    _still_until(stream.joints, first, -1),
                    _still_until(stream.joints, last, 1),
                )
            start, end = times[first], times[last]
            excess = end - start - (hold_ms or end - start)
            if label not in POSES or excess < 0 or times[-1] < end + _AROUND_MS:
                continue
            cut = (start + end - excess) / 2
            before = (start - _AROUND_MS < times) & (times <= cut)
            after = (cut + excess < times) & (times < end + _AROUND_MS)
            head, tail = stream.joints[before], stream.joints[after]
            kept_ms = np.concatenate([times[before], times[after] - excess])
            joints = np.concatenate([head, tail + np.nan_to_num(head[-1, 0] - tail[0, 0])])
            yield Hold(label, Recording.from_array(stream.source, joints, kept_ms), end - excess)


def _still_until(joints: np.ndarray, at: int, way: int) -> int:
    """The last frame, going that `way`, before a joint has moved far about the first joint."""
    shapes = joints - joints[:, :1]
    span = np.linalg.norm(shapes[at], axis=1).max()
    moved = np.linalg.norm(shapes[at::way] - shapes[at], axis=2).max(1)
    return at + way * (int(np.append(moved > _MOVED * span, True).argmax()) - 1)


def staged(name: str, split: str, hold_ms: float | None) -> Iterator[Hold]:
    """A real still pose, eased into from a real resting hand and back, with a tracker's jitter."""
    stills = load_hand_set(name, "train" if split == "train" else "validation")
    rng, is_image = np.random.default_rng(0), stills[0].source.is_image
    resting = [one for one in stills if one.spans[0].label in ("none", "palm_m")]
    for still in stills[:: 15 if split == "train" else 3]:
        if (label := pose_label(name, still)) == NONE or still.spans[0].label == "palm":
            continue
        rest, pose = (centred(one.joints[0, 0]) for one in (rng.choice(resting), still))
        n_moving, n_held = rng.integers(7, 14), round((hold_ms or 1500) * FPS / 1000)
        moves = [(rest, rest, FPS), (rest, pose, n_moving), (pose, pose, n_held - 1)]
        moves += [(pose, rest, n_moving), (rest, rest, FPS)]
        joints = np.concatenate([eased(*move) for move in moves])
        joints += rng.normal(0, 0.012, joints.shape)
        joints = 0.1 * joints + (0.5, 0.5, 0) if is_image else 85 * joints + (0, 200, 0)
        released_at = (FPS + n_moving + n_held - 1) * 1000 / FPS
        yield Hold(label, Recording.from_rate(still.source, joints, FPS), released_at)


def centred(joints: np.ndarray) -> np.ndarray:
    return (joints - joints[PALM, :].mean(0)) / typical_palm_length(joints[None])


def figures(events: Callable, holds: Callable[[float | None], Iterator[Hold]]) -> dict[str, float]:
    """`events` gives those of a recording. Each pose's own label is listened for too."""

    def own(hold: Hold, kind: str, **options: float) -> list:
        heard = events(hold.recording, DetectorOptions(also=(hold.label,), **options))
        return [event for event in heard if event.type == kind and event.label == hold.label]

    ends = [(hold, own(hold, "gesture_end")) for hold in holds(None)]
    lags = np.array([heard[-1].t - hold.released_at for hold, heard in ends if heard])
    short, long = ([own(x, "gesture", hold_ms=1000) for x in holds(ms)] for ms in (700, 1300))
    return {
        "poses": len(ends),
        "found with no hold": len(lags) / len(ends),
        "0.7 s fire": np.mean([bool(heard) for heard in short]),
        "1.3 s fire once": np.mean([len(heard) == 1 for heard in long]),
        "end after release, median ms": np.median(lags),
        "95th percentile": np.percentile(lags, 95),
        "within 300 ms": np.mean(lags <= 300),
        "over 200 ms early": np.mean(lags < -200),
    }
