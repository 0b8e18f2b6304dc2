"""What teaching says of a label, on synthetic hands."""

import pytest

from handcue import Library, Recording, Source
from handcue.synthetic import perform


def takes(gesture, seeds=range(3)):
    return [recording_of(perform([gesture], seed=seed)) for seed in seeds]


def recording_of(take, origin_ms=0):
    return Recording.from_array(Source.canonical(), take.joints, origin_ms + take.times_ms)


@pytest.fixture
def library(tmp_path):
    with Library(f"sqlite:///{tmp_path}/sets.db") as opened:
        yield opened


def test_labels_that_are_alike_name_each_other(library):
    examples = {"a": takes("circle"), "b": takes("circle", (5, 6, 7)), "c": takes("ok")}
    a, b, c = library.teach_many("mine", examples)
    assert (a.confused_with, b.confused_with) == (("b",), ("a",))
    assert a.separation < 0.3 < 0.7 < c.separation
    assert (c.kind, c.hands, c.confused_with, c.advice) == ("pose", 1, (), ())


def test_an_included_label_and_none_can_be_what_it_is_confused_with(library):
    library.include("mine", ["circle", "ok"])
    assert library.teach("mine", "loop", takes("circle")).confused_with == ("circle",)
    ignored = library.teach("mine", "none", takes("circle", (5, 6, 7)))
    assert (ignored.kind, {*ignored.confused_with}) == ("ignored", {"loop", "circle"})


def test_the_example_that_disagrees_is_named(library):
    examples = [*takes("circle", (0, 1)), *takes("swipe_down", [2]), *takes("circle", [3])]
    (advice,) = library.teach("mine", "loop", examples).advice
    assert "do not recognise number 3." in advice


def test_a_resting_hand_is_said_to_fire_by_accident(library):
    report = library.teach("mine", "rest", takes("open_palm"))
    assert any("by accident" in sentence for sentence in report.advice)
    assert report.separation < 0.5


def test_spans_are_on_each_added_examples_own_clock(library):
    library.teach("mine", "flick", takes("swipe_left", [0]))
    performed = [perform(["swipe_left"], seed=seed) for seed in (1, 2)]
    report = library.teach("mine", "flick", [recording_of(one, 7000) for one in performed])
    assert (report.examples, report.advice) == (3, ())
    for span, take in zip(report.spans, performed, strict=True):
        expected = 7000 + take.times_ms[[*take.spans[0][1:]]]
        assert (span.start, span.end) == pytest.approx(expected, abs=350)
