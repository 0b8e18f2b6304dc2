"""The shipped bundle in the library, on synthetic hands."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from handcue import Bundle, Gesture, GestureEnd, InputError, Recognizer, Step
from handcue.labels import POSES
from handcue.synthetic import perform
from tests.support.streams import essentials, events_for, frames_of, labels_in

SCRIPT = ["swipe_left", "circle", "two", "wave", "swipe_right", "ok"]
TAKE = perform(SCRIPT, seed=3)
FRAMES = TAKE.frames()


def test_each_gesture_fires_once_and_its_end_gives_its_span():
    events = events_for(FRAMES)
    assert labels_in(events) == SCRIPT
    assert [type(event) for event in events] == [Gesture, GestureEnd] * len(SCRIPT)
    for (_, first, last), fired, ended in zip(TAKE.spans, events[::2], events[1::2], strict=True):
        assert (fired.id, fired.label) == (ended.id, ended.label)
        assert ended.start == pytest.approx(TAKE.times_ms[first], abs=450)
        assert ended.end == pytest.approx(TAKE.times_ms[last], abs=450)
        assert fired.start <= fired.t <= ended.t


@settings(max_examples=15, derandomize=True, deadline=None)
@given(st.lists(st.integers(0, len(FRAMES)), max_size=30))
def test_events_do_not_depend_on_how_frames_are_grouped(cuts):
    recognizer = Recognizer(trace=True)
    bounds = [0, *sorted(cuts), len(FRAMES)]
    events = [e for a, b in zip(bounds, bounds[1:]) for e in recognizer.push_many(FRAMES[a:b])]  # noqa: B905, RUF007
    assert essentials(events + recognizer.end()) == essentials(events_for(FRAMES, trace=True))


def test_frame_by_frame_equals_the_whole_recording():
    recognizer = Recognizer()
    events = [event for frame in FRAMES for event in recognizer.push(frame)] + recognizer.end()
    assert essentials(events) == essentials(events_for(FRAMES))
    assert [(found.label, found.t) for found in recognizer.detect(FRAMES)] == [
        (event.label, event.t) for event in events[::2]
    ]


@pytest.mark.parametrize("route", ["onnx", "torch"])
def test_every_eigen_route_gives_the_same_events(route):
    other = events_for(FRAMES, model=Bundle.load(eigen=route))
    assert essentials(other) == essentials(events_for(FRAMES))


def test_critical_points_open_and_close_the_segments():
    events = events_for(FRAMES, trace=True)
    critical = [event.t for event in events if isinstance(event, Step) and event.critical]
    # A pose's end is seen in the joints, before any critical point.
    ends = [x.t for x in events if isinstance(x, GestureEnd) and x.label not in POSES]
    assert set(ends) <= set(critical)
    for fired in (event for event in events if isinstance(event, Gesture)):
        assert any(fired.start <= t <= fired.t for t in critical)


def test_without_critical_points_there_is_one_segment():
    bundle = Bundle.load().with_thresholds(critical=1)
    assert labels_in(events_for(FRAMES, model=bundle)) == SCRIPT[:1]


def test_only_silences_the_other_gestures():
    assert labels_in(events_for(FRAMES, only=["two", "swipe_right"])) == ["two", "swipe_right"]
    with pytest.raises(InputError, match="Did you mean 'swipe_left'"):
        Recognizer(only=["swipeleft"])


def test_each_hand_has_its_own_state():
    other = perform(["ok", "swipe_right", "circle"], seed=5)
    second = frames_of(other.times_ms, other.joints + np.array([0.5, 0, 0]), id=1)
    both = [
        {"t": frame["t"], "hands": frame["hands"] + (second[i]["hands"] if i < len(second) else [])}
        for i, frame in enumerate(FRAMES)
    ]
    events = events_for(both)
    assert labels_in(event for event in events if event.hand == 0) == SCRIPT
    assert labels_in(event for event in events if event.hand == 1) == labels_in(events_for(second))


@pytest.mark.parametrize(("n_lost", "is_closed"), [(6, False), (20, True)])
def test_a_short_loss_is_bridged_and_a_long_one_closes_the_gesture(n_lost, is_closed):
    _, _, last = TAKE.spans[2]
    cut = last - 10
    frames = [f | {"hands": []} if cut <= i < cut + n_lost else f for i, f in enumerate(FRAMES)]
    events = events_for(frames)
    assert labels_in(events) == SCRIPT
    assert (events[5].end <= TAKE.times_ms[cut]) == is_closed


def test_the_end_flushes_a_gesture_under_way():
    recognizer = Recognizer()
    assert isinstance(recognizer.push_many(FRAMES[: TAKE.spans[2][2] - 5])[-1], Gesture)
    (ended,) = recognizer.end()
    assert (ended.type, ended.label) == ("gesture_end", "two")


def test_a_bad_frame_is_an_error_event_and_the_stream_goes_on():
    events = events_for([*FRAMES[:50], {"t": 1}, FRAMES[50] | {"t": -9e9}, *FRAMES[50:]])
    errors = [event.code for event in events if event.type == "error"]
    assert errors == ["bad_frame", "bad_timestamp"]
    assert labels_in(events) == SCRIPT


@pytest.mark.parametrize("scale", [1e-6, 1, 1e9])
def test_noise_for_joints_gives_finite_scores(scale):
    joints = np.random.default_rng(0).standard_cauchy((200, 21, 3)) * scale
    events = events_for(frames_of(np.arange(200) * 30.0, joints, id=0), trace=True)
    scores = [list(event.scores.values()) for event in events if isinstance(event, Step)]
    assert scores
    assert np.isfinite(scores).all()


@pytest.mark.parametrize("index", range(len(SCRIPT)))
def test_classify_names_a_trimmed_gesture(index):
    label, first, last = TAKE.spans[index]
    answer = Recognizer().classify(FRAMES[first : last + 1])
    assert answer.label == next(iter(answer.scores)) == label


def test_classify_says_none_for_a_resting_hand_and_refuses_no_hand():
    assert Recognizer().classify(FRAMES[:25]).label is None
    with pytest.raises(InputError, match="No hand"):
        Recognizer().classify([{"t": t, "hands": []} for t in range(0, 900, 30)])
