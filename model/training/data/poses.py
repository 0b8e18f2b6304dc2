"""Real still poses, new ones grafted from their fingers, and streams in which they are held."""

from collections.abc import Sequence
from functools import cache
from typing import Literal, NamedTuple

import numpy as np

from handcue.arrays import Array
from handcue.hands.joints import FINGERS, KNUCKLES, TIPS
from handcue.hands.shapes import palm_frames, reaches, resting_poses, shapes_of
from handcue.labels import NONE
from handcue.model.datasets.annotated import Span
from handcue.model.datasets.hand_sets import load_hand_set, pose_label
from handcue.model.networks.streaming import RATE_HZ
from handcue.model.training.data.labelled import UNSURE, Labelled
from handcue.synthetic.sampling import log_uniform, pick, smooth_noise
from handcue.synthetic.skeleton import rotation

# The poses in which hands also rest.
RESTING = ("fist", "open_palm")
# Which digits are out, from the thumb on.
_DIGITS = {
    **{"01000": "one", "01100": "two", "11100": "three", "01110": "three", "01111": "four"},
    **{"01001": "rock", "11001": "love", "10001": "call", "11111": "open_palm"},
    "00000": "fist",
    **dict.fromkeys(("11000", "00100", "00001", "00011", "01011", "01101", "10100"), NONE),
}
_SOURCE_DIGITS = {
    **{"one": "01000", "index": "01000", "peace": "01100", "two": "01100", "four": "01111"},
    **{"rock": "01001", "heavy": "01001", "L": "11000", "palm": "11111", "five": "11111"},
    "down": "10000",
}
# Their palms face away from the person, whichever hand it is.
_FORWARD = ("one", "peace", "rock", "palm", "stop", "ok", "fist")
_ANY_PITCH = ("one", "two", "three", "four", "ok", "rock", "love", "call", "fist", "open_palm")
_NONE_SHARE, _GRAFTED_SHARE = 0.3, 0.3
_POSES_PER_SCENE = 6
_CHANGE_TICKS = 12


class Pose(NamedTuple):
    """Of a right hand."""

    label: str
    shape: Array  # (21, 3); see `shapes_of`
    frame: Array  # (3, 3); see `palm_frames`
    kind: str  # its set's own name for it


@cache
def real_poses(name: str, split: Literal["train", "validation"]) -> list[Pose]:
    poses = []
    for clip in load_hand_set(name, split):
        joints, kind = clip.joints[0, 0] @ clip.source.axes.T, clip.spans[0].label
        if clip.source.is_image and _is_left(joints, kind):
            joints = joints * (-1, 1, 1)
        label = pose_label(name, clip)
        if label == "open_palm" and not resting_poses(joints)[label]:
            label = NONE
        poses.append(Pose(label, shapes_of(joints), palm_frames(joints), kind))
    return poses


def _is_left(joints: Array, kind: str) -> bool:
    """A camera's depth is vague, so what is known of the palm's facing goes before it."""
    if kind in (*_FORWARD, "stop_inverted"):
        return bool(palm_frames(joints)[2, 2] > 0) != (kind in _FORWARD)
    return bool(shapes_of(joints)[TIPS, 2].sum() > 0)


def _shows(shape: Array, digits: str) -> bool:
    """Whether the tracker saw the fingers that the person was asked to show."""
    is_out, reach = np.array(list(digits[1:])) == "1", reaches(shape)
    is_thumb_clear = digits[0] == "0" or np.linalg.norm(shape[TIPS[0]] - shape[KNUCKLES[1]]) > 0.8
    return bool(is_thumb_clear and np.where(is_out, reach > 0.9, reach < 0.72).all())


def _thumb_turned(pose: Pose, degrees: float) -> Pose:
    """Turned about the line of sight, until the thumb points so far round from the right."""
    x, y, _ = (pose.shape[TIPS[0]] - pose.shape[KNUCKLES[1]]) @ pose.frame
    turn = np.array([0, 0, degrees - np.degrees(np.arctan2(y, x))])
    return pose._replace(frame=pose.frame @ rotation(turn).T)


def _grafted(donors: dict[str, list[Pose]], rng: np.random.Generator) -> Pose:
    """A real hand with a digit or two of another's: poses that the set lacks, and near misses."""
    digits = pick(rng, [*_DIGITS, "11001", "11001", "01111", "01111", "01000"])

    def n_differences(other: str) -> int:
        return sum(a != b for a, b in zip(digits, other, strict=True))

    own = min(
        (one for one in donors if one != digits), key=lambda x: n_differences(x) + rng.random()
    )
    host = pick(rng, donors[own])
    shape = host.shape.copy()
    for digit, (root, *joints) in enumerate(FINGERS):
        if own[digit] != digits[digit]:
            fitting = [one for one in donors if one[digit] == digits[digit]] or [own]
            donor = pick(rng, donors[pick(rng, fitting)]).shape
            shape[joints] = shape[root] + donor[joints] - donor[root]
    return host._replace(label=_DIGITS[digits], shape=shape)


def pose_scenes(poses: Sequence[Pose], n_poses: int, rng: np.random.Generator) -> list[Labelled]:
    """Streams of poses, one straight after another. Those that mean nothing have `NONE` spans."""
    kinds: dict[str, dict[str, list[Pose]]] = {}
    donors: dict[str, list[Pose]] = {}
    for pose in poses:
        kinds.setdefault(pose.label, {}).setdefault(pose.kind, []).append(pose)
        if (digits := _SOURCE_DIGITS.get(pose.kind)) and _shows(pose.shape, digits):
            donors.setdefault(digits, []).append(pose)
        if pose.kind in ("down", "up") and _shows(pose.shape, "10000"):
            for label, degrees in (("thumbs_up", 90), ("thumbs_down", -90)):
                turned = _thumb_turned(pose, degrees + rng.normal(0, 15))._replace(label=label)
                kinds.setdefault(label, {}).setdefault(pose.kind, []).append(turned)
    labels = [label for label in kinds if label != NONE]

    def drawn() -> Pose:
        if rng.random() < _GRAFTED_SHARE:
            return _tilted(_grafted(donors, rng), rng)
        groups = list(kinds[NONE if rng.random() < _NONE_SHARE else pick(rng, labels)].values())
        odds = np.sqrt([len(group) for group in groups])
        return _tilted(pick(rng, groups[rng.choice(len(groups), p=odds / odds.sum())]), rng)

    scenes = []
    for _ in range(max(1, n_poses // _POSES_PER_SCENE)):
        chosen = [drawn()]
        while len(chosen) < _POSES_PER_SCENE:
            if (pose := drawn()).label != chosen[-1].label or pose.label == NONE:
                chosen.append(pose)
        scenes.append(_scene(chosen, rng))
    return scenes


def _tilted(pose: Pose, rng: np.random.Generator) -> Pose:
    """A count is the same count whether the hand is upright or level."""
    if not (pose.label in _ANY_PITCH or pose.kind in ("L", "C")) or rng.random() < 0.7:
        return pose
    is_upright = pose.frame[1, 1] > 0.6
    degrees = -rng.uniform(0, 50) if is_upright else rng.uniform(0, 80)
    return pose._replace(frame=pose.frame @ rotation(np.array([degrees, 0, 0])).T)


def _scene(poses: Sequence[Pose], rng: np.random.Generator) -> Labelled:
    knots, spans, tick = [], [], 0
    for pose in poses:
        n_held = round(log_uniform(rng, 10, 45))
        knots += [tick, tick + n_held]
        spans.append(Span(pose.label, max(0, tick - 1), tick + n_held))
        tick += n_held + int(rng.integers(4, 14))
    ticks = np.arange(knots[-1] + 1)
    progress = np.interp(ticks, knots, np.arange(len(poses)).repeat(2))
    before = progress.astype(int).clip(max=len(poses) - 2)
    eased = ((1 - np.cos(np.pi * (progress - before))) / 2)[:, None, None]

    def between(keys: Array) -> Array:
        return keys[before] + eased * (keys[before + 1] - keys[before])

    # The nearest rotation to a blend of two turns smoothly from one to the other.
    left, _, right = np.linalg.svd(between(np.array([pose.frame for pose in poses])))
    shapes = between(np.array([pose.shape for pose in poses]))
    places = between(rng.normal(0, log_uniform(rng, 0.05, 0.35), (len(poses), 1, 3)))
    seconds, unrest = ticks / RATE_HZ, pick(rng, (0, 1, 1, 1)) * log_uniform(rng, 0.2, 2.5)
    sway = unrest * smooth_noise(rng, seconds, seconds[-1], 0.8, 6)
    centred = shapes - shapes[:, KNUCKLES].mean(1, keepdims=True) / 2
    joints = (
        centred @ left @ right @ rotation(1.5 * sway[:, :3]) + places + 0.04 * sway[:, None, 3:]
    )
    return Labelled(joints.astype(np.float32), tuple(spans))


def doubting_quick_changes(track: Labelled) -> Labelled:
    """To close the hand into a pose is also to grab, and to open it is to expand."""
    openness, spans = reaches(track.joints).mean(-1), list[Span]()
    for span in track.spans:
        first = max(span.first - _CHANGE_TICKS, spans[-1].last + 1 if spans else 0)
        is_abrupt = abs(openness[span.first] - openness[first]) > 0.3
        if span.label in (*RESTING, NONE) and is_abrupt and first < span.first:
            spans.append(Span(UNSURE, first, span.first - 1))
        spans.append(span)
    return Labelled(track.joints, tuple(spans))
