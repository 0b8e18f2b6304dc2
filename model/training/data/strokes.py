"""Finds the stroke itself inside a trimmed clip or a cue, apart from preparation and return."""

from collections.abc import Callable

import numpy as np

from handcue.arrays import Array
from handcue.compiling import compiled
from handcue.hands.geometry import clockwise_turn
from handcue.hands.joints import KNUCKLES, TIPS, WRIST
from handcue.model.datasets.annotated import Span

# The share of a stroke's progress that counts as still starting, or as over.
_EDGE = 0.07
# In palm lengths or radians. A person who moved less than this missed the cue.
_LEAST_PROGRESS = 0.3
_clockwise_turn = compiled(clockwise_turn)


def _pointer(joints: Array) -> Array:
    return joints[:, [KNUCKLES[1], TIPS[1]]].mean(1)


def _openness(joints: Array) -> Array:
    fingers = np.linalg.norm(joints[:, TIPS[1:]] - joints[:, [WRIST]], axis=-1).mean(1)
    return fingers + np.linalg.norm(joints[:, TIPS[0]] - joints[:, TIPS[1]], axis=-1)


def _turn(joints: Array) -> Array:
    return np.radians(np.cumsum([0, *map(_clockwise_turn, joints[:-1], joints[1:])]))


def _path_length(joints: Array) -> Array:
    speed = np.linalg.norm(np.diff(_smoothed(_pointer(joints)), axis=0), axis=1)
    # A tracker's jitter would otherwise make stillness count.
    return np.cumsum([0, *np.maximum(0, speed - 0.15 * np.percentile(speed, 90))])


def _smoothed(values: Array) -> Array:
    padded = np.concatenate([values[:1], values, values[-1:]])
    return (padded[:-2] + 2 * values + padded[2:]) / 4


# What rises while each gesture is made. For the others it is the length of the path.
_PROGRESS: dict[str, Callable[[Array], Array]] = {
    "swipe_left": lambda joints: -_pointer(joints)[:, 0],
    "swipe_right": lambda joints: _pointer(joints)[:, 0],
    "swipe_up": lambda joints: _pointer(joints)[:, 1],
    "swipe_down": lambda joints: -_pointer(joints)[:, 1],
    "tap": lambda joints: -_pointer(joints)[:, 2],
    "pinch": lambda joints: -_openness(joints),
    "grab": lambda joints: -_openness(joints) - _pointer(joints)[:, 2],
    "expand": _openness,
    "rotate_cw": _turn,
    "rotate_ccw": lambda joints: -_turn(joints),
}


def stroke_in(joints: Array, window: Span) -> Span | None:
    """The greatest rise of the gesture's progress in `joints` (n, 21, 3), or None if slight."""
    label, offset, stop = window
    if stop - offset < 3:
        return None
    progress = _smoothed(_PROGRESS.get(label, _path_length)(joints[offset : stop + 1]))
    rises = progress - np.minimum.accumulate(progress)
    peak = int(rises.argmax())
    if rises[peak] < _LEAST_PROGRESS:
        return None
    trough = int(progress[: peak + 1].argmin())
    share = (progress[trough : peak + 1] - progress[trough]) / rises[peak]
    last = int(np.argmax(share >= 1 - _EDGE))
    first = int(np.flatnonzero(share[: last + 1] <= _EDGE)[-1])
    # A flick is over in three ticks; two more leave the network time to be sure of it.
    return Span(label, offset + trough + first, min(stop, offset + trough + last + 2))
