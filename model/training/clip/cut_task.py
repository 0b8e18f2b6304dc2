"""Training the default clip network, on clips cut from streams in the ways people cut them."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from pydantic import Field

from handcue.hands.shapes import resting_poses
from handcue.labels import HELD, NONE, POSES
from handcue.model.datasets.annotated import Span
from handcue.model.networks.network import ClipNetwork
from handcue.model.networks.streaming import RATE_HZ
from handcue.model.training.clip.clips import Clip
from handcue.model.training.clip.task import ClipRecipe, ClipTask
from handcue.model.training.data.labelled import Labelled
from handcue.model.training.data.sources import Portion, Sources, credit, on_request, stand_ins
from handcue.runtime.manifest import Manifest

# In ticks: the most that a tight and a loose cut leave around a gesture.
_TIGHT, _LOOSE = 3, 32
# Cut out alone, a preparation or a return is a fair swipe, so none is taught as "no gesture".
_CLEAR_BEFORE, _CLEAR_AFTER = 14, 30
_IDLE_TICKS = 50
_NONE_SHARE = 0.22
# What lies between their gestures was made up to join them.
_STITCHED = ("shrec17", "webcam_clips", "hagrid", "leap_poses")


class CutRecipe(ClipRecipe):
    """`dataset` is the trimmed set that is taken as it is; `data` are streams to cut from."""

    has_none = True
    names: tuple[str, ...]
    dataset_weight: float
    data: dict[str, float] = Field(description="How often each set of streams is drawn from.")
    synthetic_minutes: float = 0
    rate_hz: float = RATE_HZ

    @property
    def labels(self) -> tuple[str, ...]:
        return self.names

    def task(self, device: torch.device) -> "CutTask":
        return CutTask(self, device)


class CutTask(ClipTask):
    recipe: CutRecipe

    def clips(self, portion: Portion) -> list[Clip]:
        recipe = self.recipe
        sources = Sources([*recipe.data], recipe.labels, recipe.synthetic_minutes, recipe.seed)
        parts = [(super().clips(portion), recipe.dataset_weight)] if recipe.dataset_weight else []
        for name, weight in recipe.data.items():
            tracks, _ = sources.load(name, portion)
            clips = [clip for track in tracks for clip in _gestures(track, recipe.labels)]
            if name not in _STITCHED:
                clips += [clip for track in tracks for clip in _idling(track, recipe.labels)]
            parts.append((clips, weight))
        return [clip for clips, weight in parts for clip in _balanced(clips, weight)]

    def finish(self, network: ClipNetwork) -> Manifest:
        recipe = self.recipe
        names = dict.fromkeys([recipe.dataset] * bool(recipe.dataset_weight) + [*recipe.data])
        return (
            super()
            .finish(network)
            .model_copy(
                update={
                    "on_request": on_request(recipe.labels),
                    "stand_ins": stand_ins(recipe.labels),
                    "training": {"data": [credit(name) for name in names]},
                }
            )
        )


def _with_room(track: Labelled) -> Iterator[tuple[int, Span, int]]:
    """Each span, between the first and last ticks that belong to no other gesture."""
    for span in track.spans:
        # A hand may rest before or after a pose, and a clip of the pose is that pose still.
        others = [one for one in track.spans if one.label != NONE or span.label == NONE]
        ends = [one.last + _CLEAR_BEFORE for one in others if one.last < span.first]
        starts = [one.first - 6 for one in others if one.first > span.last]
        earliest, latest = max(ends, default=0), min(starts, default=len(track.joints) - 1)
        yield min(earliest, span.first), span, max(latest, span.last)


def _gestures(track: Labelled, labels: Sequence[str]) -> Iterator[Clip]:
    for earliest, (label, first, last), latest in _with_room(track):
        if label not in (NONE, *labels) or last - first < 3:
            continue
        is_still = label in (NONE, *POSES)
        spare = 0.45 if is_still else 0.25 if label.startswith("swipe") else 0.1
        spare = min(spare * (last - first), (last - first - 3) / 2)
        # So that the length of a clip does not give away that it is a pose.
        margins = [0] * (is_still or label in HELD) + [_TIGHT, _LOOSE] * (label != NONE)
        for margin in margins:
            start, end = max(earliest, first - margin), min(latest, last + margin)
            if is_still and not margin:
                middle = (first + last) // 2
                start, end = max(start + 1, middle - 12), min(end, middle + 12)
            inner = np.clip([first + spare, last - spare], start, end) - start
            yield Clip(track.joints[start : end + 1], (NONE, *labels).index(label), *inner)


def _idling(track: Labelled, labels: Sequence[str]) -> Iterator[Clip]:
    starts = [0, *(span.last + _CLEAR_AFTER for span in track.spans)]
    stops = [*(span.first - _CLEAR_BEFORE for span in track.spans), len(track.joints)]
    resting = [shown for label, shown in resting_poses(track.joints).items() if label in labels]
    for start, stop in zip(starts, stops, strict=True):
        for first in range(start, stop - 12, _IDLE_TICKS):
            ticks = slice(first, min(stop, first + _IDLE_TICKS))
            joints = track.joints[ticks]
            is_still = np.ptp(joints[:, 0], axis=0).max() < 0.5
            if not (is_still and any(shown[ticks].mean() > 0.5 for shown in resting)):
                yield Clip(joints, 0, len(joints) / 2 - 3, len(joints) / 2 + 3)


def _balanced(clips: list[Clip], weight: float) -> list[Clip]:
    """Clips that weigh `weight` in all, each label alike, and "no gesture" its own share."""
    counts = Counter(clip.class_id for clip in clips)
    per_label = (1 - _NONE_SHARE * (0 in counts)) / max(1, len(counts.keys() - {0}))
    for_none = _NONE_SHARE if len(counts) > 1 else 1
    return [
        clip._replace(
            weight=weight * (per_label if clip.class_id else for_none) / counts[clip.class_id]
        )
        for clip in clips
    ]
