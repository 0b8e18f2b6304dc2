"""`hand` and `pair` events."""

import numpy as np
import pytest

from handcue import Recording, Source
from handcue.hands.geometry import hand_length, palm_centre
from handcue.hands.tracks import eased, tracks_of
from handcue.synthetic import Take, perform
from handcue.synthetic.skeleton import rotation
from tests.support.scenes import REST, away, held, mirrored, moved, pose, scene, still
from tests.support.sensors import SOURCES, encoded
from tests.support.streams import events_for

PINCHED, LENGTH = pose("pinched"), hand_length(REST)
RIGHT = np.array([LENGTH, 0, 0])


def updates(frames, kind="hand", layout="canonical", **options):
    return [x for x in events_for(frames, layout, updates=True, **options) if x.type == kind]


def changes(values):
    return np.count_nonzero(np.diff(values))


def test_each_hand_of_each_frame_is_told_and_the_gestures_stay_the_same():
    frames = scene([held("ok", 1)], [away(1), mirrored(held("two", 1)), away(1)])
    events = events_for(frames, updates=True)
    assert [x for x in events if x.type.startswith("gesture")] == events_for(frames)
    seen = [(frame["t"], hand["id"]) for frame in frames for hand in frame["hands"]]
    assert [(x.t, x.hand) for x in events if x.type == "hand"] == seen
    assert {(x.hand, x.side) for x in events if x.type == "hand"} == {(0, "right"), (1, "left")}


@pytest.mark.parametrize(("label", "state"), [("pinched", "pinched"), ("fist", "grabbed")])
def test_a_closed_hand_drags(label, state):
    closed = pose(label)
    there = closed + RIGHT
    pieces = [held(label, 0.5)[:-39], moved(closed, RIGHT), still(there, 1)]
    events = updates(scene([*pieces, eased(there, REST + RIGHT, 9), still(REST + RIGHT, 1)]))
    states = [getattr(x, state) for x in events]
    assert changes(states) == 2 and states == [x.drag is not None for x in events]
    assert not any(x.pinched and x.grabbed for x in events)
    last = events[sum(map(len, pieces)) - 1]
    assert last.drag.travel == pytest.approx((1, 0, 0), abs=0.15)
    assert min(last.pinch if state == "pinched" else last.grab, 1 - events[0].grab) > 0.7


def test_a_drag_turns_clockwise():
    centre = PINCHED.mean(0)
    turns = rotation(np.linspace(0, -60, 30)[:, None] * (0, 0, 1))
    events = updates(scene([still(PINCHED, 0.5), (PINCHED - centre) @ turns.mT + centre]))
    assert events[-1].drag.turn == pytest.approx(60, abs=2)


def test_one_bad_frame_drops_no_pinch():
    events = updates(scene([still(PINCHED, 1), still(pose("four"), 1 / 30), still(PINCHED, 1)]))
    assert all(x.pinched for x in events)


def test_a_lost_hand_lets_go_and_begins_afresh():
    events = updates(scene([moved(PINCHED, RIGHT), away(0.7), still(PINCHED + RIGHT, 0.1)]))
    before, lost, back = events[29:32]
    assert before.drag.travel[0] > 0.8 and (lost.pinched, lost.drag) == (False, None)
    assert 1350 < lost.t < 1450 and back.drag.travel == (0, 0, 0)


def test_the_pointer_is_still_at_rest_and_keeps_up_with_a_swipe():
    events = updates(perform(["swipe_left"], jitter=0.002).frames())
    palm, pointer = (
        np.array([getattr(x, name) for x in events]) for name in ("position", "pointer")
    )
    assert (
        np.abs(np.diff(pointer[10:30], axis=0)).mean()
        < np.abs(np.diff(palm[10:30], axis=0)).mean() / 3
    )
    assert np.linalg.norm(pointer - palm, axis=1).max() < np.abs(np.diff(palm, axis=0)).max()


def test_the_ring_fills_and_then_goes():
    events = updates(scene([held("ok", 1.5)]), hold_ms=1000)
    progress = [x.holding.progress for x in events if x.holding]
    assert progress == sorted(progress) and 0 < progress[0] < 0.6 and progress[-1] == 1
    assert {x.holding.label for x in events if x.holding} == {"ok"}
    assert changes([x.holding is None for x in events]) == 2


def test_two_closed_hands_zoom_turn_and_pan():
    up, left = np.array([0, LENGTH, 0]), mirrored(PINCHED)
    apart = np.linalg.norm((PINCHED - left)[[0, 9]].mean(0))
    right = [still(PINCHED, 1), moved(PINCHED, RIGHT - up), still(PINCHED + RIGHT - up, 1)]
    pairs = updates(scene(right, [away(0.5), still(left, 2.5), mirrored(REST)[None]]), "pair")
    assert (pairs[0].t, pairs[0].hands, pairs[0].scale, pairs[0].turn) == (500, (0, 1), 1, 0)
    assert len(pairs) == 76
    assert pairs[-3].scale == pytest.approx(np.hypot(apart + LENGTH, LENGTH) / apart, rel=0.06)
    assert pairs[-3].turn == pytest.approx(np.degrees(np.arctan2(LENGTH, apart + LENGTH)), abs=3)
    assert pairs[-3].travel == pytest.approx((0.5, -0.5, 0), abs=0.05)
    assert updates(scene([still(PINCHED, 1)], [still(left, 1) / 4]), "pair") == []


def test_only_the_engaged_hand_is_told_and_the_other_lets_go():
    frames = scene([held("open_palm", 1)], [still(mirrored(PINCHED), 1)])
    events = events_for(frames, updates=True, engage={"label": "open_palm"})
    at = next(index for index, x in enumerate(events) if x.type == "engaged")
    assert (events[at - 1].hand, events[at - 1].drag) == (1, None)
    assert {x.hand for x in events[at:]} == {0}


@pytest.mark.parametrize("layout", [x for x in SOURCES if "raw" not in x])
def test_every_layout_reads_alike(layout):
    joints = np.concatenate([held("pinched", 0.5)[:-39], moved(PINCHED, RIGHT / 2)])
    take = Take(np.arange(len(joints)) * 33.0, joints, (), "right")
    source, frames = encoded(take, layout)
    events, plain = updates(frames, **source), updates(take.frames())
    assert [x.pinched for x in events] == [x.pinched for x in plain]
    assert events[-1].drag.travel == pytest.approx(plain[-1].drag.travel, abs=0.05)
    recording = Recording.from_frames(Source(**source), frames)
    sent = tracks_of(recording, 30)[0].joints[0]
    palm = [palm_centre(sent, axis) for axis in range(3)]
    assert recording.source.axes @ events[0].pointer == pytest.approx(
        palm, abs=1e-3 * events[0].size
    )
    assert events[0].size == pytest.approx(hand_length(sent), rel=1e-3)
