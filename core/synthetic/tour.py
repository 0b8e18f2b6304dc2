"""A visit to the page's kiosk: wake, swipe, drag, zoom with two hands, and hold to confirm."""

import numpy as np

from handcue.arrays import Array
from handcue.synthetic.actor import Actor
from handcue.synthetic.performer import Performer
from handcue.synthetic.repertoire import GESTURES
from handcue.synthetic.shapes import FIST, OPEN, RAISED, RELAXED, TO_CAMERA, Facing, Shape
from handcue.synthetic.takes import JITTER, Take, film

_READY, _PINCHING = Shape("((((", "out", 0.6), Shape("o(((", "index", 0.8)
_SIDEWAYS, _THUMB_UP = Facing(62, 10, 45), Facing(18, 0, 88, 10)
_FPS = 30


def tour() -> tuple[Take, Array]:
    """The right hand, and the left one's joints (n, 21, 3), which are NaN while it is away."""
    actor = Actor(Performer(), np.random.default_rng(0), variety=0.05)
    actor.wait(0.8)
    _hold(actor, "open_palm", OPEN, TO_CAMERA, 1.5)
    actor.act(GESTURES["swipe_left"])
    actor.relax(actor.stance(RELAXED, RAISED, np.array([-0.4, 0, 0])))
    _drag(actor, 0.8)
    actor.ease(actor.stance(_READY, _SIDEWAYS, np.zeros(3)))
    joined_at = actor.time
    _drag(actor, 0.45)
    left_at = actor.time
    _hold(actor, "thumbs_up", FIST._replace(thumb="up"), _THUMB_UP, 1.9)
    right = film(actor, actor.time, _FPS, JITTER)
    is_there = (1000 * joined_at <= right.times_ms) & (right.times_ms <= 1000 * left_at)
    return right, np.where(is_there[:, None, None], right.joints * (-1, 1, 1), np.nan)


def _hold(actor: Actor, label: str, shape: Shape, facing: Facing, seconds: float) -> None:
    actor.move(actor.stance(shape, facing), 0.5)
    actor.spans.append((label, actor.time, actor.time + seconds))
    actor.wait(seconds)
    actor.relax(actor.stance(RELAXED, RAISED))
    actor.wait(0.7)


def _drag(actor: Actor, hand_lengths: float) -> None:
    """Pinch, move to the right, and let go."""
    actor.ease(actor.stance(_READY, _SIDEWAYS))
    actor.wait(0.3)
    actor.move(actor.stance(_PINCHING, _SIDEWAYS), 0.3)
    actor.wait(0.4)
    moved = actor.posture.copy()
    moved[0] += hand_lengths
    actor.move(moved, 1.3)
    actor.wait(0.4)
    actor.move(actor.stance(_READY, _SIDEWAYS), 0.3)
    actor.wait(0.4)
