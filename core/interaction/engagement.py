"""The hand that has woken a stream, from its `engaged` to its `disengaged`."""

import math

from handcue.detector.events import Disengaged, Engaged, Parting
from handcue.interaction.gauges import Reading
from handcue.interaction.hand import Hand

# Hands also rest as fists. One that has moved by so many hand lengths is at work.
_DRAGGED = 0.1


class Engagement:
    def __init__(self, hand: Hand, reading: Reading, t: float) -> None:
        self.hand, self.active_at = hand, t
        self.beginning = Engaged(hand=int(reading.hand), side=reading.side_name, t=t)
        self._travel = reading.travel

    def idle_ms(self, reading: Reading, is_gesturing: bool) -> float:
        """How long the hand has done nothing. Only to move is nothing: people fidget."""
        is_dragging = reading.is_grabbed and math.dist(reading.travel, self._travel) > _DRAGGED
        if is_gesturing or reading.is_pinched or is_dragging:
            self.active_at, self._travel = reading.t, reading.travel
        return reading.t - self.active_at

    def end(self, reason: Parting, t: float) -> Disengaged:
        return Disengaged(hand=self.beginning.hand, side=self.beginning.side, reason=reason, t=t)
