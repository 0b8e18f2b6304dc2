"""The `hand` and `pair` events of a stream that asks for `updates`."""

from collections.abc import Collection
from dataclasses import replace

from handcue.detector.events import Drag, Event, HandUpdate, Holding
from handcue.interaction.gauges import Reading
from handcue.interaction.hand import Hand
from handcue.interaction.pairs import Grasp


class Updates:
    def __init__(self) -> None:
        self._last: dict[Hand, HandUpdate] = {}
        self._grasp: Grasp | None = None

    def show(self, hand: Hand, reading: Reading, holding: Holding | None) -> HandUpdate:
        is_pinched, is_grabbed = bool(reading.is_pinched), bool(reading.is_grabbed)
        update = HandUpdate(
            t=reading.t,
            hand=int(reading.hand),
            side=reading.side_name,
            position=reading.position,
            size=reading.size,
            pointer=reading.pointer,
            pinch=reading.pinch,
            grab=reading.grab,
            pinched=is_pinched,
            grabbed=is_grabbed,
            drag=Drag(reading.travel, reading.turn) if is_pinched or is_grabbed else None,
            holding=holding,
        )
        self._last[hand] = update
        return update

    def let_go(self, hand: Hand, t: float) -> list[Event]:
        """An app that will hear no more of a hand must not be left with its drag or its hold."""
        if self._grasp and hand in self._grasp.hands:
            self._grasp = None
        last = self._last.pop(hand, None)
        if not (last and (last.drag or last.holding)):
            return []
        return [replace(last, t=t, pinched=False, grabbed=False, drag=None, holding=None)]

    def pair(self, hands: Collection[Hand], engaged: Hand | None, t: float) -> list[Event]:
        """Once a frame, when each of its hands has its reading."""
        if not (self._grasp and self._grasp.lasts(engaged)):
            self._grasp = Grasp.among(hands, engaged)
        return [self._grasp.update(t)] if self._grasp else []
