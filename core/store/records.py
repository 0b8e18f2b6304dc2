"""What the store holds, and how much of it."""

from dataclasses import dataclass, field
from itertools import pairwise
from secrets import token_hex

from handcue.errors import InputError
from handcue.hands.recording import Recording

MAX_SETS = 1000
MAX_LABELS = 100
MAX_EXAMPLES_PER_LABEL = 100
# A stream's cost grows with the examples in its set.
MAX_EXAMPLES_PER_SET = 1000
# A set is exported and imported in one piece.
MAX_SET_BYTES = 64 * 2**20
MAX_EXAMPLE_SECONDS = 30
MAX_EXAMPLE_FRAMES = 4000
_LEAP_MS = 1000


@dataclass(frozen=True)
class RawExample:
    """An example as it was sent. What has an `id` never changes."""

    label: str
    recording: Recording
    id: str = field(default_factory=lambda: token_hex(8))


@dataclass(frozen=True)
class Outline:
    """A set without its recordings."""

    name: str
    revision: int
    include: tuple[str, ...]
    examples: dict[str, list[str]]  # ids by label, both in the order of teaching


def check_length(recording: Recording) -> None:
    if recording.n_frames > MAX_EXAMPLE_FRAMES:
        raise InputError(
            "too_long",
            f"An example may have {MAX_EXAMPLE_FRAMES} frames, not {recording.n_frames}. "
            "Send one performance in each.",
        )
    # Leaps are left out, so that a stray timestamp does not count as hours.
    times = [frame["t"] for frame in recording.frames()]
    gaps = (later - earlier for earlier, later in pairwise(times))
    seconds = sum(gap for gap in gaps if 0 < gap <= _LEAP_MS) / 1000
    if seconds > MAX_EXAMPLE_SECONDS:
        raise InputError(
            "too_long",
            f"An example may last {MAX_EXAMPLE_SECONDS} seconds, not {seconds:.1f}. "
            "Send one performance in each.",
        )
