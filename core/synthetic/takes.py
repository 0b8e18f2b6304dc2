"""Whole recordings: a script performed, or a stream improvised for training."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from handcue.arrays import Array
from handcue.errors import InputError
from handcue.labels import LABELS
from handcue.synthetic import skeleton
from handcue.synthetic.actor import Actor
from handcue.synthetic.chores import CHORES, enter, leave
from handcue.synthetic.gesture import Gesture
from handcue.synthetic.idling import NON_GESTURES, STILL, resting_posture
from handcue.synthetic.performer import Performer
from handcue.synthetic.repertoire import GESTURES
from handcue.synthetic.sampling import Seed, log_uniform, pick, smooth_noise
from handcue.synthetic.timeline import postures_at

JITTER = 0.0004  # metres
REST_SECONDS = 1.0
IDLE_SECONDS = 3.0
HOME = (0.1, -0.1, -0.4)  # metres from the eyes to a right wrist at rest
# A hand held still wanders slowly: in position, in direction, and in each finger's angles.
SWAY = np.repeat([0.012, 0.9, 0, 0.9, 0], [3, 3, 5, 15, 4])


@dataclass(frozen=True, eq=False)
class Take:
    """A synthetic recording of one hand."""

    times_ms: Array  # (n,)
    joints: Array  # (n, 21, 3) canonical, metres
    spans: tuple[tuple[str, int, int], ...]  # label, first and last frame of each stroke or hold
    side: str

    def frames(self) -> list[dict[str, Any]]:
        """The protocol's frames, for the `canonical` layout."""
        return [
            {"t": t, "hands": [{"id": 0, "side": self.side, "joints": joints}]}
            for t, joints in zip(self.times_ms.tolist(), self.joints.tolist(), strict=True)
        ]


def perform(
    script: Sequence[str | Gesture],
    *,
    seed: Seed = 0,
    fps: float = 30,
    performer: Performer | None = None,
    jitter: float = JITTER,
    variety: float = 0.15,
) -> Take:
    """Rest, then each item with its preparation, stroke and return, and rest after each.

    An item is a `Gesture`, or a name in `GESTURES` or `NON_GESTURES`. `jitter` is the deviation of
    each coordinate's noise, in metres. `variety` runs from 0 (textbook) to 1 (all that people do).
    """
    if isinstance(script, str):
        raise InputError("bad_option", f"script must be a list of names, such as [{script!r}]")
    if not 0 <= variety <= 1:
        raise InputError("bad_option", f"variety must be from 0 to 1, not {variety}")
    actor = Actor(performer or Performer(), np.random.default_rng(seed), variety)
    actor.wait(REST_SECONDS)
    for item in script:
        if isinstance(item, str) and item in NON_GESTURES:
            NON_GESTURES[item](actor, IDLE_SECONDS)
            continue
        actor.act(_gesture(item))
        actor.relax(resting_posture(actor))
        actor.wait(REST_SECONDS)
    return film(actor, actor.time, fps, jitter)


def improvise(
    rng: Seed,
    seconds: float,
    labels: Sequence[str | Gesture] = LABELS,
    fps: float = 20,
    *,
    performer: Performer | None = None,
    jitter: float = JITTER,
    is_busy: bool = False,
) -> Take:
    """A training stream at full variety, by default of a random performer.

    Gestures come alone, repeated or back to back, among much that is no gesture. None is cut off
    by the end. With no `labels` the stream has no gesture at all. A hand that `is_busy` also does
    chores, and enters and leaves the view, for which the stream runs on past its `seconds`.
    """
    if not 0 < seconds < np.inf:
        raise InputError("bad_option", f"seconds must be above 0, not {seconds}")
    rng = np.random.default_rng(rng)
    gestures = [_gesture(label) for label in labels]
    actor = Actor(performer or Performer.random(rng), rng, variety=1.0)
    actor.initial = actor.posture = resting_posture(actor, pick(rng, list(STILL.values())))
    activities = NON_GESTURES | CHORES if is_busy else NON_GESTURES
    if is_busy:
        enter(actor)
    actor.wait(rng.uniform(0.2, 1.5))
    while actor.time < seconds:
        if not (gestures and rng.random() < 0.65 and _gesticulate(actor, gestures, seconds)):
            name = pick(rng, list(activities))
            activities[name](actor, log_uniform(rng, 1, 14 if name in STILL else 6))
    return film(actor, leave(actor) if is_busy else seconds, fps, jitter)


def page(rng: Seed, seconds: float, gestures: Sequence[Gesture], fps: float = 20) -> Take:
    """A random performer pages with `gestures` for `seconds` or more. Each form must `retrace`."""
    rng = np.random.default_rng(rng)
    actor = Actor(Performer.random(rng), rng, variety=1.0)
    while actor.time < seconds:
        actor.page(pick(rng, gestures), int(rng.integers(3, 8)), int(rng.integers(2**31)))
        actor.wait(log_uniform(rng, 0.3, 1.5))
    return film(actor, actor.time, fps, JITTER)


def _gesture(item: str | Gesture) -> Gesture:
    if isinstance(item, Gesture):
        return item
    if item not in GESTURES:
        raise InputError("unknown_label", f"no gesture {item!r}; choose from {', '.join(GESTURES)}")
    return GESTURES[item]


def _gesticulate(actor: Actor, gestures: Sequence[Gesture], deadline: float) -> bool:
    """One burst of gestures, and the return to rest. Undone if it would run past the deadline."""
    rng = actor.rng
    time, posture, n_moves, n_spans = actor.time, actor.posture, len(actor.moves), len(actor.spans)
    for _ in range(pick(rng, (1, 1, 1, 1, 1, 2, 3))):
        gesture = pick(rng, gestures)
        repeats = rng.random() < (0.4 if gesture.label.startswith("swipe") else 0.12)
        mood = int(rng.integers(2**31)) if rng.random() < 0.5 else 0
        if len(actor.spans) > n_spans and actor.spans[-1][0] == gesture.label:
            break  # two holds of one pose with no rest between them would be a single hold
        actor.act(gesture, int(rng.integers(2, 5)) if repeats else 1, mood)
    if actor.time > deadline - 0.3:
        actor.time, actor.posture = time, posture
        del actor.moves[n_moves:], actor.spans[n_spans:]
        return False
    actor.relax(resting_posture(actor))
    actor.wait(log_uniform(rng, 0.1, 2))
    return True


def film(actor: Actor, seconds: float, fps: float, jitter: float) -> Take:
    if not 0 < fps < np.inf:
        raise InputError("bad_option", f"fps must be above 0, not {fps}")
    if not 0 <= jitter < np.inf:
        raise InputError("bad_option", f"jitter must be 0 or more metres, not {jitter}")
    performer, rng = actor.performer, actor.rng
    times = np.arange(max(1, round(seconds * fps))) / fps
    postures = postures_at(times, actor.initial, actor.moves)
    for hertz, share in ((0.5, 1.0), (2.5, 0.3)):
        postures += (
            performer.sway * share * SWAY * smooth_noise(rng, times, seconds, hertz, len(SWAY))
        )
    tremor = np.sin(2 * np.pi * rng.uniform(7, 11, 3) * times[:, None])
    postures[:, skeleton.TURN] += (
        performer.tremor * tremor * smooth_noise(rng, times, seconds, 2, 3)
    )

    view = skeleton.rotation(np.array(performer.viewpoint))
    joints = skeleton.joints_of(postures, performer) @ view.T + HOME
    joints += jitter * rng.standard_normal(joints.shape)
    if performer.side == "left":
        joints[..., 0] *= -1
    spans = tuple(
        (label, min(round(start * fps), len(times) - 1), min(round(end * fps), len(times) - 1))
        for label, start, end in actor.spans
    )
    return Take(times * 1000, joints, spans, performer.side)
