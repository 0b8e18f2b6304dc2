"""What the store holds, and how much of it."""

from collections.abc import Collection
from dataclasses import dataclass, field
from secrets import token_hex

from handcue.errors import InputError
from handcue.hands.recording import Recording

MAX_SETS = 1000
MAX_LABELS = 100
MAX_EXAMPLES_PER_LABEL = 100
# Each change to a set fits its head on all of them.
MAX_EXAMPLES_PER_SET = 1000
# A set is exported and imported in one piece.
MAX_SET_BYTES = 64 * 2**20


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


@dataclass(frozen=True)
class StoredHead:
    """`model` and `examples` are digests of what it was fitted with, and on."""

    model: str
    examples: str
    weights: bytes


def check_counts(by_label: Collection[int]) -> None:
    """Of a set's examples."""
    check_limit(len(by_label), MAX_LABELS, "taught labels in a set")
    check_limit(max(by_label, default=0), MAX_EXAMPLES_PER_LABEL, "examples of a label")
    check_limit(sum(by_label), MAX_EXAMPLES_PER_SET, "examples in a set")


def check_limit(amount: int, limit: int, things: str) -> None:
    if amount > limit:
        raise InputError(
            "over_limit", f"There may be {limit} {things}, and this would make {amount}."
        )
