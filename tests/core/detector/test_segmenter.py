"""Each of the segmenter's rules, on hand-made scores. A step is 100 ms, and the first is at 0."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from handcue.detector.options import DetectorOptions
from handcue.detector.segment import CLOSED, FIRED, OPEN, OUTCOME
from handcue.detector.segmenter import Hand, Observation, State, advance
from handcue.detector.vocabulary import Vocabulary
from handcue.hands.geometry import hand_length
from handcue.hands.tracker import FIRST_STEP, HAND_GONE, NEXT_STEP, STEP
from handcue.runtime.manifest import Manifest, StreamSpec, Thresholds
from handcue.synthetic import perform

NAMES = ("none", "swipe", "tap", "circle", "thumb", "one")
# A score of 1 gathers 0.4 a step, so a label is sure at its second step; `circle` at its fifth.
MANIFEST = Manifest(
    labels=NAMES[1:],
    stand_ins={"thumb": "one"},
    stream=StreamSpec(
        rate_hz=20,
        hop=2,
        thresholds=Thresholds(floor=0.6, evidence=0.6, patience=0.6, closing_steps=2),
        durations_ms={"circle": 2000},
        held=("thumb", "one"),
    ),
)
JOINTS = perform([]).joints[0].astype(np.float32)


class Script:
    """Plays steps to one hand. `events` has (kind, label, the step's number)."""

    def __init__(self, only=NAMES[1:], sensitivity=0.5, manifest=MANIFEST, **options):
        state = State.empty(len(manifest.labels)).resized(1)
        options = DetectorOptions(only=only, sensitivity=sensitivity, **options)
        listening = Vocabulary.of_bundle(manifest).listening(options)
        state.listen(0, manifest, None, listening, trace=False)
        self.hand = Hand(*(part[0] for part in state))
        self.events, self.spans, self.head1_moves = [], [], []
        self.n_steps, self.x, self.kind, self.has_returned = 0, 0.0, FIRST_STEP, False

    @property
    def phase(self):
        return self.hand.segment.phase

    def fired(self):
        return [label for kind, label, _ in self.events if kind == "gesture"]

    def see(self, n_steps=1, *, differs=False, lag=0.0, moves=0.0, **scores):
        """The rest of the score is `none`'s. `moves` is in hand lengths a step."""
        for _ in range(n_steps):
            row = np.array([1 - sum(scores.values()), *(scores.get(n, 0) for n in NAMES[1:])], "f4")
            self.x += moves * hand_length(JOINTS)
            self._step(self.kind, Observation(row, float(differs), lag))
            self.kind = NEXT_STEP
        return self

    def lose(self, has_returned=False):
        self._step(HAND_GONE, Observation(np.zeros(len(NAMES), "f4"), 0.0, 0.0))
        self.kind, self.has_returned = FIRST_STEP, has_returned
        return self

    def _step(self, kind, observation):
        step, outcome = np.zeros(1, STEP)[0], np.zeros(1, OUTCOME)[0]
        step.kind, step.tick, step.has_returned = kind, 100 * self.n_steps, self.has_returned
        joints = np.stack([JOINTS + np.float32([self.x, 0, 0])] * 3)
        if advance(self.hand, step, joints, observation, outcome):
            self.head1_moves.append(self.n_steps)
        if outcome.late_confidence:
            self.events.append(("gesture", NAMES[outcome.ended], self.n_steps))
        if outcome.ended:
            self.events.append(("end", NAMES[outcome.ended], self.n_steps))
            self.spans.append((outcome.ended_start, outcome.ended_end))
        if outcome.fired:
            self.events.append(("gesture", NAMES[outcome.fired], self.n_steps))
        self.n_steps += 1


def after_rest(**options):
    """Steps 0 to 4 are rest, and step 5 is a critical point that opens a segment."""
    return Script(**options).see(5).see(differs=True)


def with_delay(n_steps):
    stream = MANIFEST.stream.model_copy(update={"label_delay_steps": n_steps})
    return MANIFEST.model_copy(update={"stream": stream})


def test_the_phases_follow_the_table():
    script = Script()
    assert script.phase == CLOSED
    assert script.see().phase == OPEN
    assert script.see(differs=True).phase == OPEN
    assert script.see(3, swipe=1).phase == FIRED
    assert script.see(2, differs=True).phase == OPEN
    assert script.lose().phase == CLOSED
    assert script.see(2, tap=1).phase == FIRED
    assert script.lose().phase == CLOSED
    assert [kind for kind, _, _ in script.events] == ["gesture", "end"] * 2


@pytest.mark.parametrize(
    ("scores", "step"), [({"swipe": 1}, 7), ({"swipe": 0.78}, 9), ({"circle": 1}, 10)]
)
def test_a_label_fires_when_it_has_enough_and_a_long_one_needs_more(scores, step):
    assert after_rest().see(9, **scores).events == [("gesture", *scores, step)]


def test_scores_below_the_floor_never_add_up_and_low_ones_undo_evidence():
    assert after_rest().see(50, thumb=0.59).events == []
    script = after_rest()
    for _ in range(10):
        script.see(thumb=1).see()
    assert script.events == []


@pytest.mark.parametrize(("sensitivity", "step"), [(0, 12), (0.5, 7), (1, 6)])
def test_sensitivity_moves_the_moment(sensitivity, step):
    assert after_rest(sensitivity=sensitivity).see(9, swipe=0.99).events == [
        ("gesture", "swipe", step)
    ]


def test_a_segment_fires_once_whatever_follows_in_it():
    assert after_rest().see(5, swipe=1).see(20, tap=1).fired() == ["swipe"]


def test_evidence_does_not_cross_a_critical_point():
    assert Script().see(9).see(thumb=1).see(differs=True, thumb=1).events == []


def test_one_dissimilar_step_begins_a_gesture_and_several_in_a_row_end_it():
    script = after_rest().see(6, swipe=1).see(differs=True).see().see(differs=True)
    assert script.head1_moves == [0, 5]
    assert script.see(differs=True).events[-1] == ("end", "swipe", 15)
    assert script.head1_moves == [0, 5, 15]


def test_the_tdn_s_lag_dates_both_ends():
    script = (
        Script().see(5).see(differs=True, lag=2.0).see(8, swipe=1).see(2, differs=True, lag=3.0)
    )
    # The span ends a tick before the next begins.
    assert script.spans == [(300, 1200 - 50)]


def test_scores_that_trail_the_hand_date_it_further_back_and_widen_a_brief_span():
    long = after_rest(manifest=with_delay(2)).see(8, swipe=1).see(2, differs=True)
    assert long.spans == [(300, 1300 - 50)]
    brief = after_rest(manifest=with_delay(2)).see(2, swipe=1).see(2, differs=True)
    assert brief.spans == [(300 - 75, 700 - 50 + 75)]


def test_a_critical_point_at_the_gesture_s_own_beginning_only_moves_head_1():
    script = after_rest().see(3, swipe=1).see(2, differs=True, lag=5.0, swipe=1)
    assert (script.phase, script.head1_moves) == (FIRED, [0, 5, 10])


@pytest.mark.parametrize(
    ("scores", "fired"),
    [({"circle": 0.9}, ["circle"]), ({"circle": 0.45}, []), ({"thumb": 0.65}, [])],
)
def test_a_movement_that_has_led_fires_as_its_segment_closes_and_a_pose_does_not(scores, fired):
    script = after_rest().see(4, **scores)
    assert script.events == []
    assert script.see(2, differs=True).fired() == fired
    assert len(script.spans) == len(fired)


def test_of_two_movements_the_one_that_led_longer_fires_late():
    script = after_rest().see(tap=0.9).see(4, circle=0.95).see(2, differs=True)
    assert script.fired() == ["circle"]


def test_the_rest_of_a_stroke_that_was_cut_does_not_fire_again():
    cut_late = after_rest().see(3, circle=0.9, moves=0.2).see(2, differs=True, circle=0.9)
    assert cut_late.see(20, circle=1).fired() == ["circle"]
    cut_after_firing = after_rest().see(4, swipe=1, moves=0.3).see(2, differs=True, swipe=1)
    assert cut_after_firing.see(9, swipe=1).fired() == ["swipe"]
    assert cut_after_firing.see().see(3, swipe=1).fired() == ["swipe"] * 2


@pytest.mark.parametrize("moves", [0, 1])
def test_a_gesture_that_stays_or_turns_back_can_be_repeated_with_no_dip(moves):
    script = after_rest().see(3, tap=1, moves=moves).see(tap=1, moves=-moves)
    assert script.see(2, differs=True, tap=1).see(3, tap=1).fired() == ["tap"] * 2


def test_a_segment_that_reaches_back_over_the_last_gesture_is_that_gesture():
    script = after_rest().see(6, tap=0.5).see(2, tap=1).see(2, differs=True, lag=5.0)
    assert script.see(9, tap=1).fired() == ["tap"]
    assert script.see(2, swipe=1).fired() == ["tap", "swipe"]


@pytest.mark.parametrize(("n_released", "n_fired"), [(2, 1), (4, 2)])
def test_a_held_label_must_be_let_go_to_fire_again(n_released, n_fired):
    script = after_rest().see(6, thumb=1).see(2, differs=True, thumb=1).see(30, thumb=1)
    assert script.see(n_released).see(9, thumb=1).fired() == ["thumb"] * n_fired


@pytest.mark.parametrize(("has_returned", "n_fired"), [(True, 1), (False, 2)])
def test_a_hand_that_returns_in_its_pose_has_not_let_go(has_returned, n_fired):
    script = after_rest().see(6, thumb=1).lose(has_returned).see(7).see(9, thumb=1)
    assert script.fired() == ["thumb"] * n_fired


def test_a_hand_that_returns_can_let_go_and_can_repeat_a_movement():
    assert after_rest().see(6, thumb=1).lose(True).see(12).see(3, thumb=1).fired() == ["thumb"] * 2
    assert after_rest().see(6, swipe=1).lose(True).see(3, swipe=1).fired() == ["swipe"] * 2


def test_a_label_that_is_not_listened_for_is_silent_and_weighs_less():
    assert after_rest(only=["tap"]).see(20, swipe=1).events == []
    assert after_rest().see(20, swipe=0.45, tap=0.55).events == []
    assert after_rest(only=["tap"]).see(20, swipe=0.45, tap=0.55).fired() == ["tap"]


@pytest.mark.parametrize(("only", "label"), [(["one"], "one"), (["one", "thumb"], "thumb")])
def test_a_stand_in_counts_only_for_whoever_does_not_listen_for_it(only, label):
    assert after_rest(only=only).see(3, thumb=1).fired() == [label]


def test_the_manifest_s_numbers_are_the_ones_in_use():
    manifest = MANIFEST.with_thresholds(release_ms=2000)
    script = after_rest(manifest=manifest).see(6, thumb=1).see(2, differs=True)
    assert script.see(15).see(9, thumb=1).fired() == ["thumb"]


STEPS = st.tuples(
    st.sampled_from([*NAMES, "lost"]), st.integers(1, 6), st.booleans(), st.floats(0, 40)
)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(STEPS, max_size=25), st.integers(0, 3))
def test_whatever_the_networks_say_each_gesture_has_its_end_before_the_next(steps, delay):
    script = Script(manifest=with_delay(delay)).see()
    for name, n_steps, differs, lag in steps:
        if name == "lost":
            script.lose(differs).see()
        else:
            script.see(n_steps, differs=differs, lag=lag, **{name: 1} if name != "none" else {})
    events = script.lose().events
    assert [kind for kind, _, _ in events] == ["gesture", "end"] * len(script.spans)
    assert [one[1] for one in events[::2]] == [one[1] for one in events[1::2]]
    assert all(start <= end for start, end in script.spans)


def test_a_held_label_that_is_only_likely_fires_if_it_stays_so():
    manifest = MANIFEST.with_thresholds(steady_score=0.5, steady_ms=700)
    script = after_rest(manifest=manifest).see(6, thumb=0.55).see().see(6, thumb=0.55)
    assert script.events == []
    assert script.see(differs=True, thumb=0.55).see(30, thumb=0.55).fired() == ["thumb"]
    assert after_rest(manifest=manifest).see(30, circle=0.55).events == []


def test_a_swipe_is_not_named_for_the_rest_that_it_ends():
    script = Script(manifest=with_delay(2)).see(2, swipe=0.1).see(swipe=0.9)
    assert script.see(differs=True, lag=1, swipe=1).see(5, swipe=1).fired() == ["swipe"]


def test_a_movement_that_has_led_fires_as_the_hand_goes_unless_it_follows_a_gesture():
    manifest = MANIFEST.with_thresholds(late_on_leaving=True)
    assert after_rest(manifest=manifest).see(3, circle=0.9).lose().fired() == ["circle"]
    assert after_rest().see(3, circle=0.9).lose().fired() == []
    script = after_rest(manifest=manifest).see(3, tap=1).see(2, differs=True)
    assert script.see(3, circle=0.9).lose().fired() == ["tap"]


@pytest.mark.parametrize(
    ("directions", "span"), [({}, (500, 2150)), ({"swipe": (1, 0)}, (900, 1600))]
)
def test_a_swipes_span_leaves_out_its_wind_up_and_return(directions, span):
    stream = MANIFEST.stream.model_copy(update={"directions": directions})
    script = after_rest(manifest=MANIFEST.model_copy(update={"stream": stream}))
    script.see(6, swipe=1, moves=-0.1).see(3, swipe=1, moves=0.5).see(6, swipe=1, moves=-0.1)
    assert script.see(2, differs=True).spans == [span]


@pytest.mark.parametrize(("pace", "n_steps"), [(0, 8), (0.3, 2)])
def test_a_drift_before_a_swipe_is_no_part_of_its_span(pace, n_steps):
    limits = MANIFEST.with_thresholds(stroke_pace=pace, stroke_margin_steps=0)
    stream = limits.stream.model_copy(update={"directions": {"swipe": (1, 0)}})
    script = Script(manifest=limits.model_copy(update={"stream": stream})).see(2, swipe=1)
    script.see(6, swipe=1, moves=0.1).see(2, swipe=1, moves=0.5).see(2, swipe=1).lose()
    ((start, end),) = script.spans
    assert end - start == 100 * n_steps
