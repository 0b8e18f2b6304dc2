"""Labelled tracks in one tensor, from which batches of time-warped crops are drawn."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from handcue.arrays import Array
from handcue.hands.joints import PALM
from handcue.hands.shapes import reaches, resting_poses
from handcue.hands.variation import warped_positions
from handcue.labels import HELD, NONE
from handcue.model.training.data.augment import interpolated, mirror
from handcue.model.training.data.faults import TorchSampler
from handcue.model.training.data.labelled import Labelled

IGNORED = -1
# Of a movement whose start is cut off by more than this, nothing is taught.
_MOST_CUT = 0.3
# A hand that is first seen this far into a swipe is only coming into view.
_ENTERING = 0.45
# In ticks. A return looks like a gesture to whoever missed the stroke, for so long after it.
_RETURN = 45
# A label stays on for these ticks more. Only the stop after a swipe tells it from a wind-up, or
# from the first stroke of a plus.
_LINGER = {"swipe_down": 5, "swipe_up": 3, "swipe_left": 3, "swipe_right": 3, "tap": 1}
# In palm lengths a tick: a hand that moves faster holds no pose.
_STILL = 0.06
# In ticks. A synthetic hand may wait so long for a stroke with fingers up, as if it counted.
_WAITING = 70


@dataclass(frozen=True)
class Part:
    """Tracks of one origin. It is silent about labels that it does not `annotate`."""

    tracks: Sequence[Labelled]
    weight: float
    annotates: Sequence[str]
    is_synthetic: bool = False


class Crops(NamedTuple):
    joints: Tensor  # (batch, n, 21, 3)
    class_ids: Tensor  # (batch, n): 0 for no gesture, a label's class id, or IGNORED
    segments: Tensor  # (batch, n): changes wherever a gesture begins or ends
    resting_ids: Tensor  # (batch, n): the unannotated pose in which the hand rests, or else 0
    unannotated: Tensor  # (batch, labels + 1): labels that may hide in "no gesture"


def _ticks_of(track: Labelled, labels: Sequence[str], part: Part) -> Array:
    """For each tick (n, 5): its class id, its resting id, whether a segment begins there, whether
    it is late in a swipe, and how long ago a crop must have begun to make sense of it.
    """
    ticks = np.zeros((len(track.joints) + 1, 5), np.int32)
    class_ids, resting_ids, is_boundary, is_late, context = ticks.T
    for label, first, last in track.spans:
        stop = min(last + 1 + _LINGER.get(label, 0), len(track.joints))
        class_ids[first:stop] = 1 + labels.index(label) if label in labels else IGNORED
        is_boundary[first:stop] = is_late[first:stop] = context[first:stop] = 0
        is_boundary[[first, stop]] = 1
        if label == NONE:
            class_ids[first:stop] = 0
        elif label in labels and label not in HELD:
            cut = first + int(_MOST_CUT * (last + 1 - first))
            context[cut : stop + _RETURN] = np.arange(len(context[cut : stop + _RETURN]))
            is_late[first + round(_ENTERING * (last + 1 - first)) : stop] = "swipe" in label
    speeds = np.linalg.norm(np.gradient(track.joints[:, PALM].mean(1), axis=0), axis=1)
    for label, is_shown in resting_poses(track.joints).items():
        if label in labels and label not in part.annotates:
            resting_ids[:-1][is_shown & (speeds < _STILL)] = 1 + labels.index(label)
    for label, first, _ in track.spans if part.is_synthetic else ():
        if label == "pinch" or label.startswith("swipe"):
            waiting = slice(max(0, first - _WAITING), first)
            reach = reaches(track.joints[waiting])
            is_counting = (reach[:, 0] > 0.9) & (reach[:, 2:].max(-1) < 0.8)
            is_idle = (class_ids[waiting] == 0) & (speeds[waiting] < _STILL)
            class_ids[waiting][is_counting & is_idle] = IGNORED
    return ticks[:-1]


def _odds(class_ids: Array) -> Array:
    """Short gestures are drawn as often as long ones, and gestures more often than their share."""
    known = class_ids.clip(0)
    by_class = (class_ids > 0) / np.bincount(known)[known]
    blend = by_class / max(by_class.sum(), 1e-12) + 1 / len(class_ids)
    return blend / blend.sum()


class Corpus:
    def __init__(self, parts: Sequence[Part], labels: Sequence[str], device: torch.device) -> None:
        self.labels = labels
        parts = [part for part in parts if part.tracks and part.weight > 0]
        tracks = [track for part in parts for track in part.tracks]
        spans = [span for track in tracks for span in track.spans]
        self.median_ticks = {
            label: float(np.median(ticks))
            for label in labels
            if (ticks := [span.last - span.first for span in spans if span.label == label])
        }
        lengths = np.array([len(track.joints) for track in tracks])
        ends = lengths.cumsum()
        by_part = [
            np.concatenate([_ticks_of(track, labels, part) for track in part.tracks])
            for part in parts
        ]
        odds = np.concatenate(
            [part.weight * _odds(own[:, 0]) for part, own in zip(parts, by_part, strict=True)]
        )

        def tensor(values: object) -> Tensor:
            return torch.as_tensor(np.asarray(values), device=device)

        class_ids, resting_ids, is_boundary, is_late, context = np.concatenate(by_part).T
        self._joints = tensor(np.concatenate([track.joints for track in tracks]))
        self._class_ids, self._resting_ids = tensor(class_ids).long(), tensor(resting_ids).long()
        self._segments, self._is_late = tensor(is_boundary.cumsum()), tensor(is_late > 0)
        self._context = tensor(context)
        self._origins = tensor(np.repeat(np.arange(len(parts)), list(map(len, by_part))))
        self._firsts, self._lasts = (
            tensor(np.repeat(x, lengths)) for x in (ends - lengths, ends - 1)
        )
        self._cumulative_odds = tensor(odds.cumsum() / odds.sum())
        self._unannotated = tensor(
            [[False, *(label not in part.annotates for label in labels)] for part in parts]
        )

    def draw(self, batch: int, n_ticks: int, tempo: float, mirrored: float) -> Crops:
        """Random crops. `tempo` spreads their speeds; the share `mirrored` become other hands."""
        device = self._joints.device
        uniform = torch.rand(batch, device=device, dtype=torch.float64)
        centres = torch.searchsorted(self._cumulative_odds, uniform).clamp(
            max=len(self._joints) - 1
        )
        firsts, lasts = self._firsts[centres, None], self._lasts[centres, None]
        offsets = warped_positions(batch, n_ticks, tempo, TorchSampler(device)).double()
        reach = offsets[:, -1:]
        starts = centres[:, None] - torch.rand_like(reach) * reach
        positions = starts.minimum(lasts - reach).maximum(firsts) + offsets
        is_past_end = positions > lasts + 0.5
        positions = positions.minimum(lasts)
        nearest = positions.round().long()
        segments = self._segments[nearest]
        lacks_context = nearest - self._context[nearest] < nearest[:, :1]
        is_entering = (segments == segments[:, :1]) & self._is_late[nearest[:, :1]]
        class_ids = self._class_ids[nearest].masked_fill(lacks_context, IGNORED)
        class_ids = class_ids.masked_fill(is_entering, 0).masked_fill(is_past_end, IGNORED)
        joints, class_ids = mirror(
            interpolated(self._joints, positions), class_ids, self.labels, mirrored
        )
        unannotated = self._unannotated[self._origins[centres]]
        return Crops(joints, class_ids, segments, self._resting_ids[nearest], unannotated)
