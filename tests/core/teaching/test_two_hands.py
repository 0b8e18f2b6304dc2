"""Gestures that take both hands, on synthetic ones."""

from functools import cache

import numpy as np
import pytest

from handcue import Recognizer
from handcue.synthetic import Performer, perform
from handcue.teaching.taught_set import TaughtSet

TEACHER = Recognizer()
SPREAD, SQUEEZE, LIFT = "swipe_right", "swipe_left", "swipe_up"


def frames_of(gesture, seed, left="mirrors", right="acts"):
    """The left hand `mirrors` the right one, `rests` or is `away`. The right may be `away` too."""
    take = perform([gesture], seed=seed, performer=Performer())
    own = np.add(take.joints, (0.2, 0, 0))
    other = (own if left == "mirrors" else own[[0] * len(own)]) * (-1, 1, 1)
    shown = [(0, "right", own)] * (right != "away") + [(1, "left", other)] * (left != "away")
    return [
        {
            "t": t,
            "hands": [{"id": n, "side": side, "joints": x[at].tolist()} for n, side, x in shown],
        }
        for at, t in enumerate(take.times_ms.tolist())
    ]


@cache
def taught():
    def examples(gesture, **hands):
        return [TEACHER.example(frames_of(gesture, seed, **hands)) for seed in range(3)]

    both = {"spread": examples(SPREAD), "squeeze": examples(SQUEEZE), "lift": examples(LIFT)}
    others = {"frame": examples("two"), "up": examples(LIFT, left="rests")}
    return TaughtSet(TEACHER.bundle, both | others)


def test_only_a_hand_that_takes_part_makes_a_gesture_two_handed():
    assert taught().head.two_handed == {"spread", "squeeze", "lift", "frame"}


@pytest.mark.parametrize(
    ("gesture", "label"),
    [(SPREAD, "spread"), (SQUEEZE, "squeeze"), (LIFT, "lift"), ("two", "frame")],
)
def test_both_hands_give_one_event(gesture, label):
    recognizer, frames = Recognizer(taught=taught()), frames_of(gesture, 10)
    events = recognizer.push_many(frames) + recognizer.end()
    assert [(one.type, one.label, one.hands) for one in events] == [
        (kind, label, (0, 1)) for kind in ("gesture", "gesture_end")
    ]
    assert recognizer.classify(frames).label == label
    one_by_one = [event for frame in frames for event in recognizer.push(frame)]
    assert [(one.label, one.t) for one in one_by_one + recognizer.end()] == [
        (one.label, one.t) for one in events
    ]


@pytest.mark.parametrize("hands", [{"left": "away"}, {"left": "rests"}, {"right": "away"}])
@pytest.mark.parametrize("gesture", [SPREAD, SQUEEZE, "two"])
def test_one_hand_is_not_enough(gesture, hands):
    recognizer, frames = Recognizer(taught=taught()), frames_of(gesture, 10, **hands)
    assert recognizer.detect(frames) == []
    assert recognizer.classify(frames).label not in taught().head.two_handed


def test_one_hand_of_a_two_handed_gesture_can_be_a_gesture_of_its_own():
    (found,) = Recognizer(taught=taught()).detect(frames_of(LIFT, 10, left="rests"))
    assert (found.label, found.hands) == ("up", (0,))
