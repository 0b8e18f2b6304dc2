"""`pinched` and `pointer` on real hands. Lengths are in palm lengths."""

import csv
from collections import defaultdict
from collections.abc import Callable, Iterator

import numpy as np

from benchmarks.accuracy.strangers import held
from handcue.arrays import Array
from handcue.detector.options import DetectorOptions
from handcue.hands.joints import knuckle_distances
from handcue.model.datasets.annotated import Annotated, dataset_folder
from handcue.model.datasets.hand_sets import load_hand_set

UPDATES = DetectorOptions(only=(), updates=True)
# A plain pinch goes from one of these gaps between thumb and index to the other, and crosses their
# middle only once.
CLOSED, OPEN = 0.35, 0.65


class Seen:
    """The `hand` events of a clip's main hand, beside its canonical joints."""

    def __init__(self, events: Callable, clip: Annotated) -> None:
        updates = {e.t: e for e in events(clip.recording, UPDATES) if e.type == "hand"}
        joints = clip.joints[np.isin(clip.times_ms, [*updates]), 0] @ clip.source.axes.T
        self.t, sizes = np.array([*updates]), knuckle_distances(joints).mean(1)
        self.gap = np.linalg.norm(joints[:, 4] - joints[:, 8], axis=1) / sizes
        self.pinched = np.array([one.pinched for one in updates.values()])
        self.palm, self.pointer = (
            np.array([getattr(one, name) for one in updates.values()]).reshape(-1, 3)
            @ clip.source.axes.T
            / np.median(sizes)
            for name in ("position", "pointer")
        )

    def crossing(self) -> tuple[int, int] | None:
        """For a clip of one plain pinch or release, the frames just before and after it."""
        closed, opened = self.gap < CLOSED, self.gap > OPEN
        before, after = (closed, opened) if closed[:3].all() else (opened, closed)
        n_crossings = np.count_nonzero(np.diff(self.gap > (CLOSED + OPEN) / 2))
        if len(self.t) < 40 or n_crossings != 1 or not (before[:3].all() and after[-3:].all()):
            return None
        last = int(after.argmax())
        return int(np.flatnonzero(before[:last])[-1]), last


def _clips(split: str, kind: str) -> Iterator[Annotated]:
    for clip in load_hand_set("webcam_clips", split):
        if (
            clip.spans[0].label.startswith(kind)
            and np.isfinite(clip.joints).all((1, 2, 3)).sum() > 9
        ):
            yield clip


def _distances_cm() -> dict[str, str]:
    table = dataset_folder("webcam_clips", "clips.csv", "docs/training.md") / "clips.csv"
    rows = csv.DictReader(table.read_text(encoding="utf-8").splitlines())
    return {f"{row['person']}/{row['first']}": row["distance_cm"] for row in rows}


def pinches(events: Callable, split: str) -> dict[str, float]:
    """On time is within 100 ms of the gap's passing the middle."""
    outcomes, distances = defaultdict(list), _distances_cm()
    for clip in _clips(split, "pinch"):
        seen = Seen(events, clip)
        if seen.crossing():
            middle = seen.t[1:][np.diff(seen.gap > (CLOSED + OPEN) / 2)][0]
            changes = seen.t[1:][np.diff(seen.pinched)]
            is_right = len(changes) == 1 and abs(changes[0] - middle) < 101
            outcomes["once"].append(len(changes) == 1)
            outcomes["once and on time"].append(is_right)
            outcomes[f"at {distances[clip.name]} cm"].append(is_right)
    shares = {name: np.mean(values) for name, values in outcomes.items()}
    return {"plain clips": len(outcomes["once"]), **shares}


def stills(events: Callable, split: str) -> dict[str, float]:
    """The share of each kind of still hand that is pinched at any time in 1.5 s, or grabbed."""
    rng, figures = np.random.default_rng(0), {}
    kinds = {"hagrid": ("none", "fist", "ok"), "leap_poses": ("palm_m", "fist_moved")}
    for name, labels in kinds.items():
        for label in labels:
            some = [x for x in load_hand_set(name, split) if x.spans[0].label == label][:200]
            heard = [[e for e in events(held(x, rng), UPDATES) if e.type == "hand"] for x in some]
            for state in ("pinched", "grabbed"):
                share = np.mean([any(getattr(e, state) for e in own) for own in heard])
                figures[f"{name} {label} {state}"] = share
    return figures


def _jitter(points: Array) -> float:
    return float(np.sqrt((np.diff(points, axis=0) ** 2).sum(1).mean()))


def _lag_ms(seen: Seen) -> float:
    """The delay of the palm's path that best fits the pointer's."""

    def misfit(ms: float) -> float:
        path = [np.interp(seen.t - ms, seen.t, axis) for axis in seen.palm.T]
        return float(((np.transpose(path) - seen.pointer) ** 2).sum())

    return min(range(0, 200, 2), key=misfit)


def pointing(events: Callable, split: str) -> dict[str, float]:
    """Jitter is the movement from frame to frame, in a third of a second of a hand at rest."""
    jitters, shifts, palm_shifts = [], [], []
    for clip in _clips(split, "pinch"):
        seen = Seen(events, clip)
        if crossing := seen.crossing():
            around = slice(max(0, crossing[0] - 3), crossing[1] + 4)
            for points, found in ((seen.pointer, shifts), (seen.palm, palm_shifts)):
                found.append(np.linalg.norm(points[around] - points[around][0], axis=1).max())
            if np.ptp(seen.palm[-20:], axis=0).max() < 0.05:
                jitters.append(_jitter(seen.pointer[-10:]) / _jitter(seen.palm[-10:]))
    swipes = (Seen(events, clip) for clip in _clips(split, "swipe"))
    lags = [_lag_ms(seen) for seen in swipes if np.ptp(seen.palm[:, 0]) > 1]
    return {
        "jitter against the palm's, median": np.median(jitters),
        "lag in a swipe, median ms": np.median(lags),
        "95th percentile": np.percentile(lags, 95),
        "shift in a pinch, median": np.median(shifts),
        "the palm's": np.median(palm_shifts),
        "pinches with a shift under 0.15": np.mean(np.less(shifts, 0.15)),
        "the palm's share": np.mean(np.less(palm_shifts, 0.15)),
    }
