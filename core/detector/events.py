"""What the detector reports. Times are milliseconds on the client's clock."""

from dataclasses import dataclass
from typing import Literal

Vector = tuple[float, float, float]


@dataclass(frozen=True, slots=True, kw_only=True)
class Gesture:
    """Comes once per gesture, as soon as the label is sure, and is never taken back."""

    type: Literal["gesture"] = "gesture"
    id: int
    label: str
    confidence: float
    hand: int
    hands: tuple[int, ...] = ()
    side: str
    position: Vector
    start: float
    t: float


@dataclass(frozen=True, slots=True, kw_only=True)
class GestureEnd:
    """The final span of the `Gesture` with the same id, and how far the hand went in it."""

    type: Literal["gesture_end"] = "gesture_end"
    id: int
    label: str
    hand: int
    hands: tuple[int, ...] = ()
    side: str
    position: Vector
    travel: Vector
    turn: float
    start: float
    end: float
    t: float


@dataclass(frozen=True, slots=True, kw_only=True)
class Step:
    """What the networks made of one clip. Only with `trace`."""

    type: Literal["step"] = "step"
    t: float
    hand: int
    dissimilarity: float
    critical: bool
    scores: dict[str, float]


@dataclass(frozen=True, slots=True, kw_only=True)
class Fault:
    type: Literal["error"] = "error"
    code: str
    message: str


Event = Gesture | GestureEnd | Step | Fault


@dataclass(frozen=True, slots=True, kw_only=True)
class Detection:
    """A whole gesture: the label and `t` of its `Gesture`, the span of its `GestureEnd`."""

    label: str
    confidence: float
    hand: int
    hands: tuple[int, ...] = ()
    side: str
    position: Vector
    travel: Vector
    turn: float
    start: float
    end: float
    t: float


def detections(events: list[Event]) -> list[Detection]:
    """The finished gestures among `events`, in the order in which they fired."""
    ends = {event.id: event for event in events if isinstance(event, GestureEnd)}
    return [
        Detection(
            label=event.label,
            confidence=event.confidence,
            hand=event.hand,
            hands=event.hands,
            side=event.side,
            position=event.position,
            travel=end.travel,
            turn=end.turn,
            start=end.start,
            end=end.end,
            t=event.t,
        )
        for event in events
        if isinstance(event, Gesture) and (end := ends.get(event.id))
    ]
