"""What the shipped model promises, with all of its labels on."""

import numpy as np
import pytest

from handcue import Bundle, Recognizer
from handcue.hands.tracks import stretched
from handcue.labels import LABELS, NONE, ON_REQUEST, POSES
from handcue.model.datasets.catalog import dataset
from handcue.model.datasets.hand_sets import POSE_LABELS, load_hand_set, pose_label
from handcue.model.scoring.in_process import scored
from handcue.synthetic import GESTURES, Gesture, Performer, perform
from handcue.synthetic.gesture import Form
from handcue.synthetic.shapes import PALM_DOWN, POINT, TO_CAMERA, Shape
from tests.support.streams import events_for, frames_of, labels_in


def at_30_fps(joints):
    return frames_of(np.arange(len(joints)) * 1000 / 30, joints)


def test_it_has_every_label():
    assert Recognizer().labels == list(LABELS)
    assert set(LABELS) <= set(GESTURES)


@pytest.mark.parametrize("label", LABELS)
def test_each_gesture_fires_once_and_its_return_is_silent(label):
    assert labels_in(events_for(perform([label]).frames())) == [label]


@pytest.mark.parametrize("label", LABELS)
def test_classify_takes_a_clip_cut_tight(label):
    take = perform([label], seed=1)
    (_, first, last), frames = take.spans[0], take.frames()
    assert Recognizer().classify(frames[first : last + 1]).label == label


@pytest.mark.parametrize("label", LABELS)
def test_classify_takes_a_clip_with_lead_in_and_return(label):
    assert Recognizer().classify(perform([label], seed=1).frames()).label == label


def test_of_two_hands_the_one_that_does_the_gesture_counts():
    take, resting = perform(["swipe_up"]), perform(["rest", "rest"]).joints + np.array([0.4, 0, 0])
    frames = [
        frame | {"hands": [{"id": 5, "joints": other.tolist()}, *frame["hands"]]}
        for frame, other in zip(take.frames(), resting, strict=False)
    ]
    assert Recognizer().classify(frames).label == "swipe_up"


@pytest.mark.parametrize("label", ["swipe_left", "swipe_right", "swipe_up", "swipe_down"])
def test_the_same_swipe_three_times_in_a_row_fires_three_times(label):
    take = perform([label])
    _, first, last = take.spans[0]
    stroke = take.joints[first : last + 1]
    there_and_back = [stroke, stroke[[-1] * 6], stretched(stroke[::-1], 27), stroke[[0] * 5]]
    joints = np.concatenate([take.joints[:first], *there_and_back * 3, stroke[[0] * 30]])
    assert labels_in(events_for(at_30_fps(joints))) == [label] * 3


@pytest.mark.parametrize("label", POSES)
def test_a_pose_held_for_a_minute_fires_once(label):
    take = perform([label])
    middle = sum(take.spans[0][1:]) // 2
    held = take.joints[middle] + np.random.default_rng(0).normal(0, 0.001, (1800, 21, 3))
    joints = np.concatenate([take.joints[:middle], held, take.joints[middle:]])
    assert labels_in(events_for(at_30_fps(joints), also=[label])) == [label]


@pytest.mark.parametrize("pose", ["rest", "open_hand", "flat", "loose_fist"])
@pytest.mark.parametrize("seed", range(3))
def test_a_still_hand_with_jitter_is_silent(pose, seed):
    rng = np.random.default_rng(seed)
    held = perform([pose], seed=seed, performer=Performer.random(rng)).joints[-1]
    assert events_for(at_30_fps(held + rng.normal(0, 0.0015, (3600, 21, 3)))) == []


def test_a_hand_that_enters_fidgets_and_leaves_is_silent():
    joints = perform(["lower_and_raise", "fidget", "drift", "typing", "lower_and_raise"]).joints
    joints[joints[:, 0, 1] < np.percentile(joints[:, 0, 1], 15)] = np.nan
    assert events_for(at_30_fps(joints)) == []


def test_a_raised_thumb_counts_as_one_where_thumbs_up_is_not_listened_for():
    frames = perform(["thumbs_up"]).frames()
    for only, label in ((["one", "two"], "one"), (["one", "thumbs_up"], "thumbs_up")):
        assert labels_in(events_for(frames, only=only)) == [label]
        assert Recognizer(only=only).classify(frames).label == label


def test_higher_sensitivity_fires_sooner():
    frames = perform(["circle", "two", "wave"]).frames()
    times = [
        sum(found.t for found in Recognizer(sensitivity=sensitivity).detect(frames))
        for sensitivity in (0.1, 0.5, 0.9)
    ]
    assert times[0] > times[1] > times[2]


def still(shape, facing):
    take = perform([Gesture("pose", (Form((shape,), (facing,)),))], jitter=0)
    return take.joints[sum(take.spans[0][1:]) // 2]


def eased(start, end, n_frames):
    shares = (1 - np.cos(np.linspace(0, np.pi, n_frames))) / 2
    return start + shares[:, None, None] * (end - start)


@pytest.mark.parametrize(("label", "way"), [("swipe_left", -0.2), ("swipe_right", 0.2)])
@pytest.mark.parametrize("facing", [PALM_DOWN, TO_CAMERA])
def test_a_slow_stiff_sweep_fires_and_its_return_does_not(label, way, facing):
    home = still(Shape("||||", "out"), facing)
    away = home + np.array([way, 0, 0])
    cycle = [[home] * 40, eased(home, away, 30), [away] * 15, eased(away, home, 30)]
    assert (
        labels_in(events_for(at_30_fps(np.concatenate([*cycle * 2, [home] * 30])))) == [label] * 2
    )


@pytest.mark.parametrize("label", ["swipe_left", "swipe_right"])
@pytest.mark.parametrize("is_lost_after", [False, True])
def test_a_swipe_that_is_in_view_for_only_a_moment_longer_fires(label, is_lost_after):
    take = perform([label])
    _, first, last = take.spans[0]
    lost = np.full((30 * is_lost_after, 21, 3), np.nan)
    joints = np.concatenate([take.joints[first - 4 : last + 5], lost])
    assert labels_in(events_for(at_30_fps(joints))) == [label]


@pytest.mark.parametrize("facing", [PALM_DOWN, TO_CAMERA])
def test_counting_with_no_rest_between_fires_each_number(facing):
    shapes = [
        POINT,
        Shape("||@@", "over", 1),
        Shape("|||@", "tucked", 0.7),
        Shape("||||", "tucked"),
    ]
    poses = [still(shape, facing) for shape in shapes]
    parts = [[eased(a, b, 8), [b] * 45] for a, b in zip(poses[:1] + poses, poses, strict=False)]
    joints = np.concatenate([part for pair in parts for part in pair])
    assert labels_in(events_for(at_30_fps(joints))) == ["one", "two", "three", "four"]


@pytest.mark.parametrize(
    "shape",
    [Shape("|o||", "middle"), Shape("|@@@", "up"), Shape("@@@|", "over"), Shape("????", "out")],
)
def test_a_pose_that_is_none_of_ours_is_neither_fired_nor_named(shape):
    frames = at_30_fps(np.stack([still(shape, TO_CAMERA)] * 60))
    assert events_for(frames) == []
    assert Recognizer().classify(frames).label is None


@pytest.mark.parametrize("name", POSE_LABELS)
def test_real_still_hands_fire_their_own_label_or_none(datasets, name):
    stills = load_hand_set(name, "validation")[::7]
    recognizer = Recognizer(**stills[0].source.model_dump(), also=ON_REQUEST)
    are_right = [
        [found.label for found in recognizer.detect(at_30_fps(one.joints[[0] * 45, 0]))]
        == [label] * (label != NONE)
        for one in stills
        if (label := pose_label(name, one)) != "open_palm"
    ]
    assert np.mean(are_right) > 0.93


@pytest.mark.parametrize("name", ["shrec22", "shrec21"])
def test_it_finds_the_gestures_in_real_streams_that_it_was_trained_on(datasets, name):
    data = dataset(name)
    tally = scored(Bundle.load(), data, data.load("validation"), all_labels=True)
    assert tally.detection_rate > 0.9
    assert tally.false_positive_score < 0.08


def test_the_tdn_is_spared_between_two_moments_of_background_and_no_event_changes():
    frames = perform(["swipe_left", "ok", "circle", "wave"], seed=4).frames()

    def heard(bundle):
        events = Recognizer(model=bundle, trace=True).push_many(frames)
        n_spared = sum(one.dissimilarity == 0 for one in events if one.type == "step")
        return n_spared, [one for one in events if one.type != "step"]

    bundle = Bundle.load()
    (n_spared, events), (n_usual, expected) = map(
        heard, (bundle, bundle.with_thresholds(quiet_score=1))
    )
    assert n_spared > n_usual + 10
    assert events == expected
