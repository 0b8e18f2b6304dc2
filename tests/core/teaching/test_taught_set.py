"""Teaching with the shipped bundle, on synthetic hands."""

from functools import cache

import numpy as np
import pytest

from handcue import Bundle, Gesture, GestureEnd, InputError, Recognizer, Step
from handcue.detector.options import DetectorOptions
from handcue.engine import Engine
from handcue.hands.layouts import Source
from handcue.synthetic import Performer, improvise, invent, perform
from handcue.teaching.taught_set import TaughtSet

BUNDLE = Bundle.load()
TEACHER = Recognizer(model=BUNDLE)
# The names under which the generator's gestures are taught.
NAMES = {
    "circle": "○",
    "swipe_left": "back",
    "swipe_right": "next",
    "ok": "fine",
    "two": "peace",
    "wave": "hello",
    "rotate_cw": "turn",
}


@cache
def examples_of(gesture):
    return [TEACHER.example(perform([gesture], seed=seed).frames()) for seed in range(3)]


@cache
def taught(*gestures, include=(), ignore=None):
    examples = {NAMES.get(one, one): examples_of(one) for one in gestures or NAMES}
    return TaughtSet(BUNDLE, examples | ({"none": examples_of(ignore)} if ignore else {}), include)


def frames_of(*script, **options):
    return perform(script, seed=10, **options).frames()


def found(taught_set, frames, **options):
    return [one.label for one in Recognizer(taught=taught_set, **options).detect(frames)]


def beside(frames, other):
    """`frames` with the hand of `other` in view as well, and listed first."""
    return [
        frame | {"hands": [more["hands"][0] | {"id": 1}, *frame["hands"]]}
        for frame, more in zip(frames, other, strict=False)
    ]


@pytest.mark.parametrize(("gesture", "is_pose"), [("swipe_left", False), ("ok", True)])
def test_the_gesture_is_found_inside_its_example(gesture, is_pose):
    take = perform([gesture], seed=4)
    example = TEACHER.example(take.frames())
    _, first, last = take.spans[0]
    assert example.is_pose == is_pose
    assert example.main.span_ms(is_pose) == pytest.approx(take.times_ms[[first, last]], abs=350)


@pytest.mark.parametrize("gesture", ["circle", "two"])
def test_the_hand_that_makes_the_gesture_counts(gesture):
    resting = perform([], performer=Performer(side="left")).frames() * 12
    frames = beside(frames_of(gesture), resting)
    assert TEACHER.example(frames).main.track.hand == 0
    assert not TEACHER.example(frames).is_two_handed
    assert Recognizer(taught=taught()).classify(frames).label == NAMES[gesture]


@pytest.mark.parametrize(
    ("frames", "code"),
    [
        ([], "empty_example"),
        ([{"t": t, "hands": []} for t in range(0, 900, 30)], "no_hand"),
        (perform([]).frames()[:4], "short_example"),
        (improvise(0, 70, ()).frames(), "too_long"),
    ],
)
def test_an_unusable_example_is_refused(frames, code):
    with pytest.raises(InputError) as refusal:
        TEACHER.example(frames)
    assert refusal.value.code == code


def test_twenty_invented_gestures_are_told_apart_when_trimmed():
    rng = np.random.default_rng(1)
    gestures = [invent(rng) for _ in range(14)]
    gestures += [gesture.variant(rng) for gesture in gestures[:6]]
    recognizer = Recognizer(taught=TaughtSet(BUNDLE, {g.label: examples_of(g) for g in gestures}))
    n_right = 0
    for gesture in gestures:
        take = perform([gesture], seed=10, variety=0.6)
        _, first, last = take.spans[0]
        n_right += recognizer.classify(take.frames()[first : last + 1]).label == gesture.label
    assert n_right >= 19


def test_a_clip_of_no_taught_gesture_is_none():
    recognizer = Recognizer(taught=taught("circle", "ok"))
    for frames in (frames_of("swipe_up"), frames_of()):
        answer = recognizer.classify(frames)
        assert answer.label is None
        assert set(answer.scores) == {"○", "fine"}


@pytest.mark.parametrize("side", ["right", "left"])
def test_each_gesture_fires_once_with_either_hand(side):
    frames = frames_of(*NAMES, performer=Performer(side=side))
    assert found(taught(), frames) == list(NAMES.values())


def test_a_pose_held_for_long_fires_once_and_ends_when_let_go():
    take = perform(["ok"], seed=10)
    middle = sum(take.spans[0][1:]) // 2
    frames = take.frames()
    frames = frames[:middle] + [frames[middle]] * 300 + frames[middle:]
    frames = [frame | {"t": index * 1000 / 30} for index, frame in enumerate(frames)]
    (pose,) = Recognizer(taught=taught()).detect(frames)
    assert pose.t - pose.start < 1000 < 10_000 < pose.end - pose.start


def test_a_gesture_fires_though_the_hand_leaves_at_once():
    take = perform(["swipe_left"], seed=10)
    frames = take.frames()
    gone = [frame | {"hands": []} for frame in frames[take.spans[0][2] + 1 :]]
    assert found(taught(), frames[: take.spans[0][2] + 1] + gone) == ["back"]


def test_a_swipe_reports_its_travel_and_a_rotation_its_turn():
    swipe, turn = Recognizer(taught=taught()).detect(frames_of("swipe_left", "rotate_cw"))
    assert swipe.travel[0] < -0.5
    assert turn.turn > 30


def test_idle_movement_is_silent():
    assert len(found(taught(), improvise(5, 300, ()).frames())) <= 1


def test_two_hands_fire_separately():
    left = frames_of("two", "two", performer=Performer(side="left"))
    gestures = Recognizer(taught=taught()).detect(beside(frames_of("circle"), left))
    assert {(one.hand, one.label) for one in gestures} == {(0, "○"), (1, "peace")}


def test_only_silences_the_rest():
    assert found(taught(), frames_of("circle", "ok", "swipe_left"), only=["fine"]) == ["fine"]
    with pytest.raises(InputError, match="No label 'ok'"):
        Recognizer(taught=taught(), only=["ok"])


def test_higher_sensitivity_fires_a_pose_sooner():
    eager, cautious = (
        Recognizer(taught=taught(), sensitivity=value).detect(frames_of("ok"))[0].t
        for value in (0.9, 0.2)
    )
    assert eager < cautious


def test_movement_taught_as_none_is_ignored():
    frames = frames_of("rotate_cw", "knob")
    assert found(taught("rotate_cw"), frames) == ["turn", "turn"]
    ignoring = taught("rotate_cw", ignore="knob")
    assert found(ignoring, frames) == ["turn"]
    assert Recognizer(taught=ignoring).classify(frames_of("knob")).label is None


def test_none_silences_an_included_label_though_nothing_else_is_taught():
    frames, include = frames_of("draw_x", "ok"), ["draw_x", "ok"]
    assert found(TaughtSet(BUNDLE, {}, include), frames) == include
    ignoring = TaughtSet(BUNDLE, {"none": examples_of("draw_x")}, include)
    assert found(ignoring, frames) == ["ok"]
    assert Recognizer(taught=ignoring).classify(frames_of("draw_x")).label is None


def test_a_stroke_is_not_its_return_nor_the_same_hand_going_elsewhere():
    frames = frames_of("swipe_right", "swipe_up", "swipe_left", "swipe_down")
    assert found(taught("swipe_left"), frames) == ["back"]


def test_included_labels_work_beside_taught_ones():
    both = taught(
        "circle",
        "ok",
        include=(
            "grab",
            "swipe_up",
        ),
    )
    assert both.labels == ("○", "fine", "swipe_up", "grab")
    frames = frames_of("swipe_up", "circle", "swipe_down", "ok", "grab")
    assert found(both, frames) == ["swipe_up", "○", "fine", "grab"]
    for gesture, label in (("grab", "grab"), ("circle", "○")):
        assert Recognizer(taught=both).classify(frames_of(gesture)).label == label


def test_a_gesture_both_taught_and_included_fires_once():
    twice = taught(
        "circle",
        "ok",
        "swipe_left",
        include=(
            "circle",
            "ok",
            "swipe_left",
        ),
    )
    assert len(found(twice, frames_of("circle", "ok", "swipe_left"))) == 3


def test_an_empty_set_is_silent():
    recognizer = Recognizer(taught=TaughtSet(BUNDLE, {}), trace=True)
    assert {type(event) for event in recognizer.push_many(frames_of("circle"))} == {Step}
    assert recognizer.classify(frames_of("circle")).label is None


def test_trace_scores_every_label_listened_for():
    recognizer = Recognizer(taught=taught("ok", include=("grab",)), trace=True)
    steps = [one for one in recognizer.push_many(frames_of("ok")) if isinstance(one, Step)]
    assert len({step.t for step in steps}) == len(steps)
    assert all(list(step.scores) == ["none", "fine", "grab"] for step in steps)
    assert all(sum(step.scores.values()) <= 1.01 for step in steps)
    assert max(step.scores["fine"] for step in steps) > 0.9


def test_an_open_stream_takes_up_a_changed_set():
    take = perform(["ok", "circle", "grab"], seed=10)
    frames, during_pose = take.frames(), take.spans[0][2] - 5
    recognizer = Recognizer(taught=taught("ok"))
    events = recognizer.push_many(frames[:during_pose])
    assert [event.label for event in events] == ["fine"]
    recognizer.use(taught("circle", "ok", include=("grab",)))
    events += recognizer.push_many(frames[during_pose:]) + recognizer.end()
    assert [(event.label, type(event)) for event in events] == [
        (label, kind) for label in ("fine", "○", "grab") for kind in (Gesture, GestureEnd)
    ]


@pytest.mark.parametrize("is_taught_first", [True, False])
def test_a_gesture_under_way_ends_when_its_set_is_left(is_taught_first):
    take = perform(["ok"], seed=10)
    frames, during_pose = take.frames(), take.spans[0][2] - 5
    before, after = (taught("ok"), None) if is_taught_first else (None, taught("circle"))
    recognizer = Recognizer(model=BUNDLE, taught=before)
    (fired,) = recognizer.push_many(frames[:during_pose])
    recognizer.use(after)
    ended = recognizer.push_many(frames[during_pose:])[0]
    assert (type(ended), ended.id) == (GestureEnd, fired.id)


def test_streams_in_one_batch_get_the_events_that_they_would_alone():
    sets = [taught(), None, taught("ok", include=("circle",)), taught()]
    recordings = [perform(["circle", "ok"], seed=seed).frames()[:280] for seed in range(10, 14)]
    engine = Engine(BUNDLE)
    streams = [engine.open(Source.canonical(), DetectorOptions(), taught=one) for one in sets]
    events = {stream: [] for stream in streams}
    for frames in zip(*recordings, strict=False):
        for stream, frame in zip(streams, frames, strict=True):
            engine.put(stream, frame)
        for stream, new in engine.advance().items():
            events[stream] += new
    n_frames = min(map(len, recordings))
    for stream, one, frames in zip(streams, sets, recordings, strict=True):
        alone = Recognizer(model=BUNDLE, taught=one).push_many(frames[:n_frames])
        assert len(alone) >= 3
        assert [(e.type, e.label, e.t) for e in events[stream]] == [
            (e.type, e.label, e.t) for e in alone
        ]
