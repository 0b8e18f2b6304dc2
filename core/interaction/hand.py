"""What the interaction knows of one hand."""

from collections import deque
from dataclasses import dataclass, field

from handcue.detector.events import Gesture
from handcue.detector.reporter import Fired
from handcue.interaction.gauges import Reading


@dataclass(slots=True, eq=False)
class Hand:
    # The detector's gesture under way. It waits, and is then taken or dropped.
    fired: Fired | None = None
    is_waiting: bool = False
    is_held_out: bool = False
    is_taken: bool = False  # it was reported, or woke the stream
    reported: Gesture | None = None
    # Its last gesture ended while it waited, so to take that up again is no repeat.
    gave_up: bool = False
    # When it last took part in a spread or a squeeze.
    paired_at: float | None = None
    reading: Reading | None = None
    trail: deque[Reading] = field(default_factory=deque)

    @property
    def is_closed(self) -> bool:
        return bool(self.reading and (self.reading.is_pinched or self.reading.is_grabbed))
