"""Holds, cooldowns, waking and two-handed swipes, through the library."""

import numpy as np
import pytest

from handcue import InputError, Recognizer
from handcue.hands.tracks import eased
from handcue.labels import LABELS, PAIRED
from handcue.teaching.taught_set import TaughtSet
from tests.support.scenes import REST, away, held, made, mirrored, pose, scene, still, told
from tests.support.streams import events_for, labels_in

WAKING = {"engage": {"label": "open_palm"}, "hold_ms": {"open_palm": 700}}
WAKE = held("open_palm", 1.2)
BESIDE = np.array([-0.5, 0, 0])


@pytest.mark.parametrize("label", ["ok", "two", "thumbs_up", "menu"])
@pytest.mark.parametrize("hold_ms", [1000, 3000])
def test_a_hold_fires_on_time_and_a_shorter_one_never(label, hold_ms):
    assert events_for(scene([held(label, hold_ms / 1000 - 0.3)]), hold_ms=hold_ms) == []
    gesture, end = events_for(scene([held(label, hold_ms / 1000 + 0.4)]), hold_ms=hold_ms)
    assert (gesture.label, gesture.id, end.id, end.reason) == (label, 1, 1, "done")
    assert hold_ms <= gesture.t - gesture.start < hold_ms + 260
    assert 0 < end.t - (1700 + hold_ms) <= 300


def test_a_hold_is_by_label_and_spares_movements():
    frames = scene([held("ok", 0.7), held("two", 0.7), made("swipe_left")])
    assert labels_in(events_for(frames, hold_ms=1000)) == ["swipe_left"]
    assert labels_in(events_for(frames, hold_ms={"ok": 1000})) == ["two", "swipe_left"]


def test_a_wave_can_be_held_too():
    frames = scene([made("wave")])
    assert labels_in(events_for(frames, hold_ms=900)) == ["wave"]
    assert labels_in(events_for(frames, hold_ms=4000)) == []


def test_a_hand_that_is_lost_confirms_nothing_and_begins_again_when_it_is_back():
    ok = pose("ok")
    assert events_for(scene([still(ok, 0.8), away(2)]), hold_ms=1000) == []
    events = events_for(scene([still(ok, 0.8), away(0.6), still(ok, 3)]), hold_ms=1000)
    assert labels_in(events) == ["ok"] and events[0].t > 2400
    once = events_for(scene([still(ok, 1.5), away(0.6), still(ok, 3)]), hold_ms=1000)
    assert labels_in(once) == ["ok"]


def test_a_hold_that_wavers_still_comes_through_once():
    ok, tilted = pose("ok"), (pose("ok") + pose("four")) / 2
    waver = [eased(ok, tilted, 3), eased(tilted, ok, 3)]
    frames = scene([still(ok, 0.8), *waver, still(ok, 3), *waver, still(ok, 3)])
    assert labels_in(events_for(frames, hold_ms=1500)) == ["ok"]


def test_a_long_hold_ends_only_when_it_is_let_go():
    gesture, end = events_for(scene([held("three", 20)]))
    assert gesture.label == "three" and abs(end.end - 21_300) < 200


def test_an_end_says_why():
    ok = still(pose("ok"), 1.5)
    assert told(events_for(scene([ok, away(1)])), "gesture_end") == ["gesture_end lost"]
    assert told(events_for(scene([ok])), "gesture_end") == ["gesture_end stream"]


def test_cooldown_drops_gestures_and_their_ends_but_a_hold_waits():
    frames = scene([made("swipe_left"), made("circle"), made("swipe_right")])
    first, second, third = (x.t for x in events_for(frames) if x.type == "gesture")
    events = events_for(frames, cooldown_ms=(second + third) / 2 - first)
    assert [(x.id, x.label) for x in events] == [(1, "swipe_left")] * 2 + [(2, "swipe_right")] * 2
    events = events_for(scene([made("tap"), held("ok", 6)]), cooldown_ms=6000, hold_ms=500)
    assert labels_in(events) == ["tap", "ok"] and 0 <= events[2].t - events[0].t - 6000 < 40


def test_sensitivity_by_label_moves_that_label_alone():
    frames = scene([made("circle"), held("ok", 1.5)])

    def times(sensitivity):
        return [x.t for x in events_for(frames, sensitivity=sensitivity) if x.type == "gesture"]

    assert times({"circle": 0}) == [times(0)[0], times(0.5)[1]] != times(0.5)


def test_nothing_fires_until_a_hand_wakes_it():
    frames = scene([made("swipe_left"), held("open_palm", 0.3), made("tap"), WAKE, made("circle")])
    events = events_for(frames, **WAKING)
    assert told(events) == ["engaged", "circle", "disengaged stream"]
    assert (events[0].hand, events[0].side, events[1].id) == (0, "right", 1)


@pytest.mark.parametrize("size", [1, 1 / 6])
def test_another_hand_is_not_heard(size):
    other = [size * made("swipe_left") + BESIDE] * 3
    events = events_for(scene([WAKE, made("circle"), still(REST, 5)], other), **WAKING)
    assert told(events) == ["engaged", "circle", "disengaged stream"]


def test_it_sleeps_when_the_hand_is_idle_or_gone_and_the_next_may_take_over():
    engage = {"label": "open_palm", "idle_ms": 5000}
    frames = scene([WAKE, made("tap"), still(REST, 5), made("tap"), WAKE, away(1)])
    events = events_for(frames, engage=engage)
    assert told(events) == ["engaged", "tap", "disengaged idle", "engaged", "disengaged lost"]
    assert 5000 <= events[3].t - events[1].t < 6000
    palm = pose("open_palm")
    events = events_for(scene([WAKE, away(3)], [away(2), still(palm + BESIDE, 4)]), **WAKING)
    assert [x.hand for x in events if x.type == "engaged"] == [0, 1]


def test_a_movement_or_a_taught_gesture_may_wake_it():
    frames = scene([made("tap"), made("circle"), made("tap"), made("circle")])
    assert told(events_for(frames, engage={"label": "circle"}))[:-1] == ["engaged", "tap"]
    teacher = Recognizer()
    examples = {"hello": [teacher.example(scene([made("circle") * k])) for k in (0.9, 1, 1.1)]}
    taught = TaughtSet(teacher.bundle, examples, include=["tap"])
    events = events_for(frames, engage={"label": "hello"}, taught=taught)
    assert told(events)[:-1] == ["engaged", "tap"]
    events = events_for(scene([made("circle"), WAKE, made("circle")]), taught=taught, **WAKING)
    assert told(events)[:-1] == ["engaged", "hello"]


@pytest.mark.parametrize(("swipe", "label"), [("swipe_right", "spread"), ("swipe_left", "squeeze")])
@pytest.mark.parametrize("late_s", [0, 0.15])
def test_two_swipes_are_one_gesture_of_both_hands(swipe, label, late_s):
    frames = scene([made(swipe)], [mirrored(x, -0.1) for x in (still(REST, late_s), made(swipe))])
    assert sorted(labels_in(events_for(frames))) == ["swipe_left", "swipe_right"]
    for options in ({"also": PAIRED}, {"only": [label]}):
        gesture, end = events_for(frames, **options)
        assert (gesture.label, gesture.hands, end.label, end.hands) == (label, (0, 1)) * 2
        assert Recognizer(**options).classify(frames).label == label
    other = next(one for one in PAIRED if one != label)
    assert len(labels_in(events_for(frames, also=[other]))) == 2


def test_one_swipe_or_a_bystanders_makes_no_spread():
    swipe = made("swipe_right")
    for other in (still(REST + BESIDE, 1), mirrored(swipe, -0.1) / 6):
        assert "swipe_right" in labels_in(events_for(scene([swipe], [other]), also=PAIRED))
        assert events_for(scene([swipe], [other]), only=PAIRED) == []
    assert events_for(scene([swipe]), also=PAIRED) == events_for(scene([swipe]))


def test_the_engaged_hand_may_spread_with_another_and_a_set_may_include_that():
    swipe, wait = made("swipe_right"), away(len(WAKE) / 30)
    taught = TaughtSet(Recognizer().bundle, {}, include=["spread"])
    frames = scene([WAKE, swipe], [wait, mirrored(swipe, -0.1)])
    assert told(events_for(frames, taught=taught, **WAKING))[:-1] == ["engaged", "spread"]


def test_configure_changes_only_what_it_names_and_all_or_nothing():
    recognizer = Recognizer(**WAKING)
    frames, n_first = scene([WAKE, made("tap"), made("circle")]), len(WAKE) + len(made("tap"))
    events = recognizer.push_many(frames[: len(WAKE)])
    recognizer.configure(only=[])
    assert recognizer.labels == ["open_palm"]
    events += recognizer.push_many(frames[len(WAKE) : n_first])
    with pytest.raises(InputError, match="Did you mean"):
        recognizer.configure(engage=None, only=["tapp"])
    recognizer.configure(engage=None, only=None)
    assert recognizer.labels == [*LABELS]
    events += recognizer.push_many(frames[n_first:])
    assert told(events) == ["engaged", "disengaged stream", "circle"]


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({"hold_ms": -1}, "`hold_ms`: give milliseconds"),
        ({"hold_ms": {"swipe_left": 500}}, "cannot be held.*These can: wave"),
        ({"hold_ms": {"okk": 500}}, "Did you mean 'ok'"),
        ({"sensitivity": {"ok": 2}}, "`sensitivity`: give a number from 0 to 1"),
        ({"cooldown_ms": float("nan")}, "`cooldown_ms`"),
        ({"engage": "open_palm"}, 'as {"label": "open_palm"'),
        ({"engage": {"label": "open_palm", "idle_ms": 0}}, "`idle_ms` from 1"),
        ({"engage": {"label": "palm"}}, "No label 'palm'"),
        ({"hold": 5}, "`hold`"),
    ],
)
def test_a_bad_option_says_what_to_change(options, advice):
    with pytest.raises(InputError, match=advice):
        Recognizer().configure(**options)
