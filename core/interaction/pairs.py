"""Two hands together: a spread or a squeeze, and the zoom, turn and pan of two closed hands."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Self

from handcue.detector.events import Gesture, PairUpdate
from handcue.interaction.gauges import Reading
from handcue.interaction.hand import Hand
from handcue.labels import DIRECTIONS, SPREAD, SQUEEZE

# One person's hands differ in size by less, however they are held toward a camera.
_SIZE_RATIO = 2.0
_TRAIL_MS, _LONGEST_TRAIL = 2000.0, 2000
# The other hand must go the opposite way by so many hand lengths, and this share of the swipe.
_LEAST_TRAVEL, _LEAST_SHARE = 0.2, 0.3
# A swipe waits so long for it to set off.
_PATIENCE_MS = 250.0
# Closer than this, in hand lengths, two hands' distance says nothing of a zoom.
_LEAST_DISTANCE = 0.2


def _are_one_persons(one: Reading, other: Reading) -> bool:
    return max(one.size, other.size) < _SIZE_RATIO * min(one.size, other.size)


def extend_trail(hand: Hand, reading: Reading) -> None:
    trail = hand.trail
    trail.append(reading)
    while abs(reading.t - trail[0].t) > _TRAIL_MS or len(trail) > _LONGEST_TRAIL:
        trail.popleft()


def paired(
    swipe: Gesture,
    hand: Hand,
    hands: Iterable[Hand],
    labels: Sequence[str],
    t: float,
    is_over: bool,
) -> Gesture | None:
    """What a `hand`'s swipe comes to: one of `labels`, or itself, or as yet nothing."""
    if hand.paired_at is not None and swipe.start <= hand.paired_at <= t:
        # The other hand has spoken for both.
        hand.is_waiting = False
        return None
    if not hand.trail:
        return swipe
    (start, end), own = _sweep(hand, swipe), hand.trail[-1]
    needed = max(_LEAST_TRAVEL * own.size, _LEAST_SHARE * (end - start))
    others = [x for x in hands if x is not hand and x.trail and _are_one_persons(own, x.trail[-1])]
    for other in others:
        other_start, other_end = _sweep(other, swipe)
        if other_start - other_end > needed:
            label = SPREAD if start + end > other_start + other_end else SQUEEZE
            if label not in labels:
                return swipe
            other.paired_at, numbers = t, sorted((swipe.hand, int(other.trail[-1].hand)))
            return replace(swipe, label=label, hands=tuple(numbers))
    return None if others and not is_over and t - swipe.t < _PATIENCE_MS else swipe


def _sweep(hand: Hand, swipe: Gesture) -> tuple[float, float]:
    """Where a hand was at a swipe's start, and where it is now, along that swipe's direction."""
    (x, y), last = DIRECTIONS[swipe.label], hand.trail[-1]
    first = next((one for one in hand.trail if one.t >= swipe.start), last)
    return x * first.x + y * first.y, x * last.x + y * last.y


class Grasp:
    """Two closed hands, measured from when the second closed."""

    def __init__(self, one: Hand, other: Hand) -> None:
        self.hands = one, other
        self._distance, self._angle, self._centre = _span(*self._readings)
        self._turn = 0.0

    @classmethod
    def among(cls, hands: Iterable[Hand], engaged: Hand | None) -> Self | None:
        """The largest closed hand, or else the `engaged` one, and the most like it in size."""
        closed = {hand: hand.reading for hand in hands if hand.reading and hand.is_closed}
        if len(closed) < 2 or (engaged and engaged not in closed):
            return None
        own = closed.pop(one := engaged or max(closed, key=lambda hand: closed[hand].size))
        other = min(closed, key=lambda hand: abs(math.log(closed[hand].size / own.size)))
        return cls(one, other) if _are_one_persons(own, closed[other]) else None

    def lasts(self, engaged: Hand | None) -> bool:
        return all(hand.is_closed for hand in self.hands) and engaged in (None, *self.hands)

    def update(self, t: float) -> PairUpdate:
        one, other = self._readings
        distance, angle, centre = _span(one, other)
        # Summed frame by frame, so that a turn may pass half a circle.
        self._turn += (self._angle - angle + 180) % 360 - 180
        self._angle, size = angle, (one.size + other.size) / 2
        x, y, z = (round((a - b) / size, 3) for a, b in zip(centre, self._centre, strict=True))
        return PairUpdate(
            t=t,
            hands=(int(min(one.hand, other.hand)), int(max(one.hand, other.hand))),
            scale=round(distance / self._distance, 3),
            turn=round(self._turn, 1),
            travel=(x, y, z),
        )

    @property
    def _readings(self) -> list[Reading]:
        return [hand.reading for hand in self.hands if hand.reading]


def _span(one: Reading, other: Reading) -> tuple[float, float, tuple[float, ...]]:
    """The distance between two hands, the angle of their line as the user sees it, its middle."""
    x, y, z = other.x - one.x, other.y - one.y, other.z - one.z
    distance = max(math.hypot(x, y, z), _LEAST_DISTANCE * one.size)
    return distance, math.degrees(math.atan2(y, x)), (one.x + x / 2, one.y + y / 2, one.z + z / 2)
