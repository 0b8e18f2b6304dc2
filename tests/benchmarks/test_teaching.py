"""Teaching on real recordings, a little below the figures in docs/accuracy.md."""

import pytest

from benchmarks.accuracy import teaching
from handcue import Bundle, Library
from handcue.model.datasets.catalog import dataset

BUNDLE = Bundle.load()
pytestmark = pytest.mark.usefixtures("datasets")


@pytest.mark.parametrize("name", ["shrec22", "shrec21"])
def test_streams_by_other_people(name):
    _, tally = teaching.stream_tallies(BUNDLE, name, [100])
    assert tally.detection_rate > 0.8 and tally.false_positive_score < 0.14


def test_a_return_stroke_is_not_the_opposite_swipe():
    stream = dataset("webcam").load("test")[0]
    cues = [cue for cue in stream.spans if cue.label in ("swipe_left", "swipe_right")]
    tally = teaching.cue_tally(BUNDLE, stream, cues)
    assert len(tally.of_label("swipe_left").hits) == 7
    assert tally.of_label("swipe_right").false_positives == []
    assert len(tally.of_label("swipe_right").hits) >= 6


def test_signs_that_the_network_has_never_seen():
    found, others, classified = teaching.sign_figures(BUNDLE, [100, 101])
    assert found > 0.65 and others < 0.18 and classified > 0.8


def test_poses_by_strangers():
    found, fired, named = teaching.pose_figures(BUNDLE, "hagrid", [100, 101, 102])
    assert found > 0.85 and max(fired, named) < 0.08


def test_the_report_notices_examples_of_the_wrong_gesture(tmp_path):
    """Asked to swipe right, this person swiped left the first three times."""
    stream = dataset("webcam").load("test")[1]
    cues = teaching.grouped((cue.label, cue) for cue in stream.spans[:20])
    examples = {
        x: [teaching.cut(stream, c, teaching.AROUND_CUE) for c in cues[x][1:4]] for x in cues
    }
    with Library(f"sqlite:///{tmp_path}/sets.db") as library:
        _, right = library.teach_many("mine", examples)
    assert right.confused_with == ("swipe_left",) and right.separation < 0.3
