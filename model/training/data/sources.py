"""Labelled tracks from a data set or from the hand generator."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Literal

import numpy as np

from handcue.hands.joints import TIPS
from handcue.labels import ON_REQUEST, POSES, STAND_INS
from handcue.model.datasets.annotated import Annotated, Span, renamed
from handcue.model.datasets.catalog import dataset
from handcue.model.datasets.hand_sets import HAND_SETS, POSE_LABELS, load_hand_set
from handcue.model.networks.streaming import RATE_HZ
from handcue.model.training.data.clips_to_streams import answered, clips_as_streams, with_strokes
from handcue.model.training.data.generated import TAKE_SECONDS, Generated
from handcue.model.training.data.labelled import (
    UNSURE,
    Labelled,
    labelled_tracks,
    spliced,
)
from handcue.model.training.data.poses import (
    RESTING,
    doubting_quick_changes,
    pose_scenes,
    real_poses,
)
from handcue.synthetic.sampling import Item, pick
from handcue.synthetic.skeleton import rotation

SYNTHETIC = "synthetic"
SYNTHETIC_PAGING, SYNTHETIC_PLAIN = "synthetic_paging", "synthetic_plain"
Portion = Literal["train", "validation", "all"]
# Tracks, and the labels that they annotate.
Tracks = tuple[list[Labelled], Sequence[str]]

# SHREC'17's whole-hand pinch is other people's grab, and its one-finger grab their pinch.
_MISLEADING = ("gesture_4/finger_2/", "gesture_1/finger_1/")
_HOLDS_PER_POSE = 3


def pooled(
    load: Callable[[Literal["train", "validation"]], Iterable[Item]], portion: Portion
) -> list[Item]:
    """What `load` gives for each split of `portion`."""
    return [*load("train"), *load("validation")] if portion == "all" else [*load(portion)]


def credit(name: str) -> str:
    if name.startswith(SYNTHETIC):
        return "Synthetic hands from handcue's generator"
    return (HAND_SETS.get(name) or dataset(name)).credit


def on_request(labels: Sequence[str]) -> tuple[str, ...]:
    return tuple(label for label in labels if label in ON_REQUEST)


def stand_ins(labels: Sequence[str]) -> dict[str, str]:
    return {label: name for label, name in STAND_INS.items() if {label, name} <= set(labels)}


class Sources:
    """Loads any of the sets `names`. If real poses are among them, synthetic hands take after them.

    `minutes` is how much to generate of `SYNTHETIC`. The narrower kinds get a third of that.
    """

    def __init__(
        self, names: Sequence[str], labels: Sequence[str], minutes: float, seed: int
    ) -> None:
        self._labels, self._minutes, self._seed = labels, minutes, seed
        generated = Generated(labels, [name for name in names if name in POSE_LABELS])
        self._generators = {
            SYNTHETIC: generated.improvised,
            SYNTHETIC_PAGING: generated.paging,
            SYNTHETIC_PLAIN: generated.plain,
        }

    def load(self, name: str, portion: Portion) -> Tracks:
        rng = np.random.default_rng([self._seed, *portion.encode(), *name.encode()])
        if generated := self._generators.get(name):
            minutes = self._minutes / (1 if name == SYNTHETIC else 3)
            minutes = min(minutes, 20) if portion == "validation" else minutes
            n_takes = max(1, round(minutes * 60 / TAKE_SECONDS))
            tracks = [generated(rng) for _ in range(n_takes)]
            return tracks, [label for label in self._labels if label not in RESTING]
        if name in POSE_LABELS:
            poses = pooled(partial(real_poses, name), portion)
            scenes = pose_scenes(poses, _HOLDS_PER_POSE * len(poses), rng)
            return list(map(doubting_quick_changes, scenes)), self._labels
        if name in HAND_SETS:
            clips = pooled(partial(load_hand_set, name), "train" if name == "signs" else portion)
            return self._from_clips(name, clips, rng)
        return self._from_dataset(name, pooled(dataset(name).load, portion), rng)

    def _from_dataset(
        self, name: str, recordings: list[Annotated], rng: np.random.Generator
    ) -> Tracks:
        data = dataset(name)
        kept = [one for one in recordings if not one.name.startswith(_MISLEADING)]
        tracks = labelled_tracks(kept, RATE_HZ)
        if data.is_trimmed:
            return _strokes_as_streams([track for track in tracks if track.spans], rng), data.labels
        if data.is_cued:
            return [answered(track) for track in tracks], data.labels
        names = data.renamed_among(self._labels)
        shown = [Labelled(track.joints, renamed(track.spans, names)) for track in tracks]
        return shown, (*data.labels, *names.values())

    def _from_clips(self, name: str, clips: list[Annotated], rng: np.random.Generator) -> Tracks:
        if name == "webcam_clips":
            wholes = [_whole(clip) for clip in clips]
            movements = [label for label in self._labels if label not in POSES]
            return _strokes_as_streams([one for one in wholes if one], rng), movements
        pieces = [Labelled(track.joints, ()) for track in labelled_tracks(clips, RATE_HZ)]
        if name == "signs":
            # Some signs are like gestures of ours, so none is denied.
            return _joined(pieces, rng), ()
        # Hands are washed at one angle. Other work is done at others.
        turned = [_turned(piece, rng) for piece in pieces * 3]
        return _joined(pieces * 2 + turned, rng), [x for x in self._labels if x not in RESTING]


def _strokes_as_streams(clips: list[Labelled], rng: np.random.Generator) -> list[Labelled]:
    found = [clip for clip in map(with_strokes, clips) if clip.spans[0].label != UNSURE]
    return [stream for _ in range(4) for stream in clips_as_streams(found, rng)]


def _whole(clip: Annotated) -> Labelled | None:
    """A webcam clip's longest track. Its people disagree on which way a pinch is `in`."""
    tracks = labelled_tracks([clip], RATE_HZ)
    if not tracks:
        return None
    joints, label = max((track.joints for track in tracks), key=len), clip.spans[0].label
    if label.startswith("pinch"):
        gaps = np.linalg.norm(joints[:, TIPS[0]] - joints[:, TIPS[1]], axis=-1)
        label = "pinch" if 2 * gaps[0] > gaps.min() + gaps.max() else "expand"
    return Labelled(joints, (Span(label, 0, len(joints) - 1),))


def _joined(pieces: list[Labelled], rng: np.random.Generator) -> list[Labelled]:
    """Short tracks end to end, so that crops are full."""
    runs = np.array_split(rng.permutation(len(pieces)), max(1, len(pieces) // 12))
    return [spliced([pieces[i] for i in run], rng.integers(4, 12, len(run))) for run in runs]


def _turned(piece: Labelled, rng: np.random.Generator) -> Labelled:
    joints = piece.joints[:: pick(rng, (1, -1))] @ rotation(rng.normal(0, (20, 20, 45)))
    return Labelled(joints.astype(np.float32), ())
