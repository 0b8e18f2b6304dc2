"""Decides which of the detector's gestures an app hears, and when. Its only clock is the frames'.

A gesture that the detector has fired meets these rules from the top, again at each frame while it
waits. If it ends while it waits, the app never hears of it.

    its hold is not complete                                waits
    it is a swipe, and another hand goes the opposite way   becomes `spread` or `squeeze`
    it is a swipe, and another hand may yet do so           waits
    it is the waking gesture                                `engaged`, once no other hand is
    it is not listened for, or its hand is not engaged      dropped
    the last gesture is too recent                          dropped, though a hold waits
    otherwise                                               `gesture`
"""

from dataclasses import replace

from handcue.detector.events import Event, Gesture, GestureEnd, Holding, Parting
from handcue.detector.options import DetectorOptions
from handcue.detector.reporter import Fired
from handcue.detector.vocabulary import Listening
from handcue.interaction.engagement import Engagement
from handcue.interaction.gauges import Reading
from handcue.interaction.hand import Hand
from handcue.interaction.pairs import extend_trail, paired
from handcue.interaction.updates import Updates
from handcue.labels import DIRECTIONS


class Interaction:
    """One stream's. Each public method gives the events that come of it."""

    def __init__(self) -> None:
        self.n_gestures = 0
        self.listening = Listening()
        self._options = DetectorOptions()
        self._hands: dict[int, Hand] = {}
        self._engagement: Engagement | None = None
        self._updates: Updates | None = None
        self._seen_at = 0.0
        self._reported_at: float | None = None

    @property
    def is_watching(self) -> bool:
        """Whether it needs a `Reading` of each hand in each frame."""
        listening = self.listening
        return bool(self._updates or listening.waking or listening.hold_ms or listening.paired)

    def listen(self, listening: Listening, options: DetectorOptions) -> list[Event]:
        is_same_waking = listening.waking == self.listening.waking
        events = [] if is_same_waking else self._disengage("stream", self._seen_at)
        self.listening, self._options = listening, options
        self._updates = (self._updates or Updates()) if options.updates else None
        for hand in self._hands.values():
            if not listening.paired:
                hand.trail.clear()
            if not self.is_watching:
                events += self._decide(hand, self._seen_at)
                hand.reading = None
        return events

    def fire(self, track: int, fired: Fired) -> list[Event]:
        hand = self._hand(track)
        if hand.gave_up or not fired.is_resumed:
            hand.fired, hand.is_waiting, hand.gave_up = fired, True, False
        return self._decide(hand, fired.gesture.t)

    def hold_out(self, track: int, t: float) -> list[Event]:
        hand = self._hand(track)
        hand.is_held_out = hand.fired is not None
        return self._decide(hand, t)

    def end(self, track: int, end: GestureEnd) -> list[Event]:
        hand = self._hand(track)
        events = self._decide(hand, end.t, is_over=True)
        if gesture := hand.reported:
            end = replace(end, id=gesture.id, label=gesture.label, hands=gesture.hands)
            is_cut = end.reason == "done" and gesture.label not in self.listening.labels
            events.append(replace(end, reason="stream") if is_cut else end)
        hand.fired, hand.reported, hand.gave_up = None, None, hand.is_waiting
        hand.is_waiting = hand.is_held_out = hand.is_taken = False
        return events

    def see(self, reading: Reading) -> list[Event]:
        hand = self._hand(int(reading.track))
        self._seen_at = t = reading.t
        if reading.is_lost:
            return self._lose(hand, "stream" if reading.is_end else "lost", t)
        hand.reading = reading
        if self.listening.paired:
            extend_trail(hand, reading)
        events = self._decide(hand, t)
        if self._is_idle(hand, reading):
            events += self._disengage("idle", t)
        if self._updates:
            engaged = self._engagement.hand if self._engagement else None
            if engaged in (None, hand):
                events.append(self._updates.show(hand, reading, self._holding(hand, t)))
            if reading.is_last and len(self._hands) > 1:
                events += self._updates.pair(self._hands.values(), engaged, t)
        return events

    def _hand(self, track: int) -> Hand:
        return self._hands.get(track) or self._hands.setdefault(track, Hand())

    def _is_engaged(self, hand: Hand) -> bool:
        return self._engagement is not None and self._engagement.hand is hand

    def _lose(self, hand: Hand, reason: Parting, t: float) -> list[Event]:
        # A stream's end needs no telling, so a hand that is in its last frame is left as it is.
        is_there = reason == "stream" and hand.reading and hand.reading.t == t
        events = self._updates.let_go(hand, t) if self._updates else []
        events = [] if is_there else events
        hand.reading = hand.paired_at = None
        hand.trail.clear()
        return events + self._disengage(reason, t) if self._is_engaged(hand) else events

    def _decide(self, hand: Hand, t: float, is_over: bool = False) -> list[Event]:
        if not (hand.is_waiting and hand.fired):
            return []
        gesture, listening = hand.fired.gesture, self.listening
        hold_ms = listening.hold_ms.get(gesture.label)
        if hold_ms and (is_over or not hand.is_held_out):
            return []
        if listening.paired and gesture.label in DIRECTIONS:
            made = paired(gesture, hand, self._hands.values(), listening.paired, t, is_over)
            if made is None:
                return []
            gesture = made
        if gesture.label == listening.waking:
            return self._wake(hand, gesture, t)
        if gesture.label not in listening.labels or not self._is_heeded(hand, gesture):
            hand.is_waiting = False
        elif self._is_cooling(t):
            hand.is_waiting = bool(hold_ms)
        else:
            return [self._report(hand, gesture, t)]
        return []

    def _is_heeded(self, hand: Hand, gesture: Gesture) -> bool:
        if self.listening.waking is None or self._is_engaged(hand):
            return True
        reading = self._engagement.hand.reading if self._engagement else None
        return bool(reading and len(gesture.hands) > 1 and reading.hand in gesture.hands)

    def _is_cooling(self, t: float) -> bool:
        cooldown_ms = self._options.cooldown_ms or 0
        return self._reported_at is not None and 0 <= t - self._reported_at < cooldown_ms

    def _report(self, hand: Hand, gesture: Gesture, t: float) -> Gesture:
        self.n_gestures += 1
        position = hand.reading.position if hand.reading and t != gesture.t else gesture.position
        hand.reported = replace(gesture, id=self.n_gestures, position=position, t=t)
        hand.is_waiting, hand.is_taken, self._reported_at = False, True, t
        if self._engagement:
            self._engagement.active_at = t
        return hand.reported

    def _wake(self, hand: Hand, gesture: Gesture, t: float) -> list[Event]:
        if self._engagement:
            # Another hand that goes on holding the pose is next.
            hand.is_waiting = not self._is_engaged(hand) and gesture.label in self.listening.held
            if self._is_engaged(hand):
                self._engagement.active_at = t
        if self._engagement or not hand.reading:
            return []
        hand.is_waiting, hand.is_taken = False, True
        self._engagement, events = Engagement(hand, hand.reading, t), list[Event]()
        for other in self._hands.values():
            if self._updates and other is not hand:
                events += self._updates.let_go(other, t)
        return [*events, self._engagement.beginning]

    def _is_idle(self, hand: Hand, reading: Reading) -> bool:
        engagement, engage = self._engagement, self._options.engage
        if not (engagement and engage and engagement.hand is hand):
            return False
        is_gesturing = hand.fired is not None and hand.fired.gesture.label != engage.label
        return engagement.idle_ms(reading, is_gesturing) >= engage.idle_ms

    def _disengage(self, reason: Parting, t: float) -> list[Event]:
        engagement, self._engagement = self._engagement, None
        return [engagement.end(reason, t)] if engagement else []

    def _holding(self, hand: Hand, t: float) -> Holding | None:
        """Only a hold that can come to something, or has, is shown."""
        if not hand.fired or (label := hand.fired.gesture.label) not in self.listening.held:
            return None
        waking = self.listening.waking
        is_asleep = waking is not None and not self._is_engaged(hand)
        if hand.is_taken:
            return None if is_asleep else Holding(label, 1.0)
        if not hand.is_waiting or is_asleep != (label == waking):
            return None
        progress = (t - hand.fired.held_since) / self.listening.hold_ms.get(label, 1.0)
        return Holding(label, round(min(1.0, max(0.0, progress)), 3))
