"""The interaction's rules, whatever two hands do and however the options change."""

import numpy as np
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule

from handcue import Recognizer
from handcue.labels import PAIRED
from tests.support.scenes import FPS, REST, away, held, made, mirrored, pose, scene, still

ACTS = st.sampled_from(
    [
        *(held("open_palm", seconds)[25:-25] for seconds in (0.3, 1.2)),
        *(still(pose(label), 1.2) for label in ("open_palm", "ok", "pinched", "fist")),
        *(made(label)[20:-30] for label in ("swipe_left", "swipe_right")),
        still(REST, 2),
        away(0.2),
        away(0.8),
    ]
)
CHANGES = st.fixed_dictionaries(
    {},
    optional={
        "engage": st.sampled_from([None, {"label": "open_palm", "idle_ms": 1500}, {"label": "ok"}]),
        "hold_ms": st.sampled_from([None, 700, {"ok": 2000}]),
        "cooldown_ms": st.sampled_from([None, 2500]),
        "also": st.sampled_from([(), PAIRED]),
        "only": st.sampled_from([None, None, []]),
    },
)


class Interacting(RuleBasedStateMachine):
    """An app that believes its events. A twin gets the same frames one by one."""

    def __init__(self):
        super().__init__()
        self.options = {"updates": True, "engage": {"label": "open_palm", "idle_ms": 1500}}
        self.recognizer, self.twin = Recognizer(**self.options), Recognizer(**self.options)
        self.t, self.engaged, self.fired_at, self.n_gestures = 0, None, -np.inf, 0
        self.under_way, self.dragging = set(), set()

    @rule(right=ACTS, left=ACTS, is_mirrored=st.booleans())
    def act(self, right, left, is_mirrored):
        self.play(scene([right], [mirrored(right if is_mirrored else left, -0.2)], t=self.t))

    @rule()
    def leave(self):
        self.play(scene([away(0.8)], t=self.t))
        assert (self.engaged, self.under_way, self.dragging) == (None, set(), set())

    @rule(changes=CHANGES)
    def configure(self, changes):
        self.options |= changes
        self.recognizer.configure(**changes)
        self.twin.configure(**changes)

    def play(self, frames):
        self.t += len(frames) * 1000 / FPS
        events = self.recognizer.push_many(frames)
        one_by_one = [event for frame in frames for event in self.twin.push(frame)]
        assert [(x.type, x.t) for x in events] == [(x.type, x.t) for x in one_by_one]
        for event in events:
            getattr(self, f"on_{event.type}")(event)

    def on_engaged(self, event):
        assert self.engaged is None and self.options["engage"]
        self.engaged = event.hand
        assert self.dragging <= {event.hand}

    def on_disengaged(self, event):
        assert event.hand == self.engaged
        self.engaged = None

    def on_gesture(self, event):
        options, self.n_gestures = self.options, self.n_gestures + 1
        assert event.id == self.n_gestures and event.label in self.recognizer.labels
        if options["engage"]:
            assert self.engaged in event.hands and event.label != options["engage"]["label"]
        assert event.t - self.fired_at >= (options.get("cooldown_ms") or 0)
        self.fired_at = event.t
        self.under_way.add(event.id)

    def on_gesture_end(self, event):
        self.under_way.remove(event.id)

    def on_hand(self, event):
        assert self.engaged in (None, event.hand)
        assert (event.drag is not None) == (event.pinched or event.grabbed)
        (self.dragging.add if event.drag else self.dragging.discard)(event.hand)

    def on_pair(self, event):
        assert event.hands == (0, 1) and event.scale > 0

    def teardown(self):
        for event in self.recognizer.end():
            getattr(self, f"on_{event.type}")(event)
        assert (self.engaged, self.under_way) == (None, set())


TestInteracting = Interacting.TestCase
TestInteracting.settings = settings(
    max_examples=30,
    stateful_step_count=20,
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=list(HealthCheck),
)
