"""What the detector reports. Times are milliseconds on the client's clock."""

from dataclasses import dataclass
from typing import Literal, get_args

Vector = tuple[float, float, float]
Reason = Literal["done", "lost", "stream"]
Parting = Literal["idle", "lost", "stream"]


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
    size: float = 0.0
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
    reason: Reason = "done"
    t: float


@dataclass(frozen=True, slots=True, kw_only=True)
class Engaged:
    """A hand has made the waking gesture. Only its gestures fire, until its `Disengaged`."""

    type: Literal["engaged"] = "engaged"
    hand: int
    side: str
    t: float


@dataclass(frozen=True, slots=True, kw_only=True)
class Disengaged:
    type: Literal["disengaged"] = "disengaged"
    hand: int
    side: str
    reason: Parting
    t: float


@dataclass(frozen=True, slots=True)
class Drag:
    """Since the hand closed: in hand lengths, and in degrees clockwise."""

    travel: Vector
    turn: float


@dataclass(frozen=True, slots=True)
class Holding:
    label: str
    progress: float  # from 0 to 1, toward `hold_ms`


@dataclass(frozen=True, slots=True, kw_only=True)
class HandUpdate:
    """One hand in one frame. Only with `updates`."""

    type: Literal["hand"] = "hand"
    t: float
    hand: int
    side: str
    position: Vector
    size: float
    pointer: Vector
    pinch: float
    grab: float
    pinched: bool
    grabbed: bool
    drag: Drag | None
    holding: Holding | None


@dataclass(frozen=True, slots=True, kw_only=True)
class PairUpdate:
    """Two closed hands in one frame, measured from when the second closed. Only with `updates`."""

    type: Literal["pair"] = "pair"
    t: float
    hands: tuple[int, int]
    scale: float
    turn: float
    travel: Vector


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


Event = Gesture | GestureEnd | Engaged | Disengaged | HandUpdate | PairUpdate | Step | Fault
EVENT_TYPES = tuple(kind.__dataclass_fields__["type"].default for kind in get_args(Event))


@dataclass(frozen=True, slots=True, kw_only=True)
class Detection:
    """A whole gesture: the label and `t` of its `Gesture`, the span of its `GestureEnd`."""

    label: str
    confidence: float
    hand: int
    hands: tuple[int, ...] = ()
    side: str
    position: Vector
    size: float = 0.0
    travel: Vector
    turn: float
    start: float
    end: float
    reason: Reason = "done"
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
            size=event.size,
            travel=end.travel,
            turn=end.turn,
            start=end.start,
            end=end.end,
            reason=end.reason,
            t=event.t,
        )
        for event in events
        if isinstance(event, Gesture) and (end := ends.get(event.id))
    ]
