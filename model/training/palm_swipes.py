"""Synthetic streams of the way many people swipe at a webcam.

The open palm faces the camera, glides a short way, and comes back at the same pace. Only the
stillness before it tells the stroke from its return.
"""

import numpy as np

from handcue.arrays import Array
from handcue.hands.joints import KNUCKLES, WRIST
from handcue.hands.synthetic import Performer, perform
from handcue.hands.synthetic.chance import log_uniform
from handcue.hands.synthetic.skeleton import rotation
from handcue.model.datasets.annotated import Span
from handcue.model.networks.streaming import RATE_HZ
from handcue.model.training.labelled import Labelled, in_palm_lengths

# The heading of each swipe, and its least and greatest reach in palm lengths.
_SWIPES = {
    "swipe_right": (0.0, 1.2, 3.5),
    "swipe_up": (np.pi / 2, 0.75, 2.5),
    "swipe_left": (np.pi, 1.2, 3.5),
    "swipe_down": (-np.pi / 2, 0.75, 2.5),
}
_MOVES_PER_TAKE = 7
_STILL_TICKS = 30


def palm_swipes(rng: np.random.Generator) -> Labelled:
    """One performer's take, with sways and slow shifts between the swipes that are no gesture."""
    # Each row is a tick's shift and its turn about the wrist, in radians.
    path = [np.zeros((_ticks(rng.uniform(0.5, 2)), 6))]
    spans: list[Span] = []
    pace, label = log_uniform(rng, 0.35, 1.0), rng.choice(list(_SWIPES))
    for _ in range(_MOVES_PER_TAKE):
        home = path[-1][-1]
        if rng.random() < 0.25:
            is_slow = rng.random() < 0.5
            shift = rng.normal(0, 0.5 if is_slow else 0.15, 6) * [1, 1, 1, 0.2, 0.2, 0.2]
            path.append(_glide(home, home + shift, rng.uniform(2.5, 4) if is_slow else 0.6))
        else:
            label = label if rng.random() < 0.5 else rng.choice(list(_SWIPES))
            seconds, away = pace * log_uniform(rng, 0.8, 1.25), home + _stroke(label, rng)
            first = sum(map(len, path))
            path.append(_glide(home, away, seconds))
            spans.append(Span(str(label), first + 1, first + len(path[-1]) + 1))
            path.append(_glide(away, away, rng.uniform(0.1, 0.9)))
            back = home + rng.normal(0, 0.08, 6) * [1, 1, 1, 0.3, 0.3, 0.3]
            path.append(_glide(away, back, seconds * log_uniform(rng, 0.7, 1.5)))
        path.append(_glide(path[-1][-1], path[-1][-1], log_uniform(rng, 0.6, 3)))
    moves = np.concatenate(path)
    hand = _upright_palm(len(moves), rng)
    joints = hand @ rotation(np.degrees(moves[:, 3:])).swapaxes(-1, -2) + moves[:, None, :3]
    return Labelled(joints.astype(np.float32), tuple(spans))


def _ticks(seconds: float) -> int:
    return max(2, round(seconds * RATE_HZ))


def _glide(start: Array, end: Array, seconds: float) -> Array:
    share = np.linspace(0, 1, _ticks(seconds) + 1)[1:, None]
    return start + (end - start) * share**2 * (3 - 2 * share)


def _stroke(label: str, rng: np.random.Generator) -> Array:
    heading, least, most = _SWIPES[label]
    heading += rng.normal(0, 0.15)
    x, y = np.cos(heading), np.sin(heading)
    reach = log_uniform(rng, least, most)
    # The hand leans into a sideways stroke, and nods either way in an upright one.
    pitch, roll = y * rng.normal(0, 0.25), -x * rng.uniform(-0.05, 0.45)
    return np.array([reach * x, reach * y, rng.normal(0, 0.25), pitch, rng.normal(0, 0.15), roll])


def _upright_palm(n_ticks: int, rng: np.random.Generator) -> Array:
    """An open hand (n_ticks, 21, 3) about its wrist, with the sway of one held still."""
    take = perform(["open_palm"], seed=rng, fps=RATE_HZ, performer=Performer.random(rng), variety=1)
    held = in_palm_lengths(take.joints[-_STILL_TICKS:])
    up = (held[:, KNUCKLES[1]] - held[:, WRIST]).mean(0)
    axis = np.cross(up / np.linalg.norm(up), [0, 1, 0])
    righting = axis * np.arccos(up[1] / np.linalg.norm(up)) / (np.linalg.norm(axis) + 1e-9)
    held = held @ rotation(np.degrees(righting + rng.normal(0, 0.12, 3))).T
    return np.pad(held, ((0, n_ticks), (0, 0), (0, 0)), mode="reflect")[:n_ticks]
