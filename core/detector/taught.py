"""A taught set's head, which adds a column of scores for each of its labels."""

import io
import math
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from handcue.arrays import Array, grown, record
from handcue.compiling import compiled, jitable
from handcue.detector.batch import Batch
from handcue.hands.frames import MAX_HANDS, rows_of
from handcue.hands.geometry import palm_centre
from handcue.hands.tracker import FIRST_STEP, HAND_GONE
from handcue.runtime.perceptron import Perceptron
from handcue.runtime.primer import Primer

# The head's first columns: nothing taught, and movement that is taught to be ignored.
UNTAUGHT, IGNORED = range(2)
# Which hand a column is for. A two-handed label has a column for each.
EITHER, LEFTMOST, RIGHTMOST = range(3)
# A head reads no further back than so many steps.
MEMORY = 16
NO_PARTNER = -1
# What a hand has shown fades over this time, for a tracker that often loses one of two.
_FADE_MS = 600
# A partner's score from which it counts fully, and by what two hands then outweigh one.
_ENOUGH, TWO_HAND_ODDS = 0.25, 20.0

_HAND = record(("n_steps", "i8"), ("number", "i8"), ("tick", "f8"), ("x", "f8"))


@dataclass(frozen=True, eq=False)
class TaughtHead:
    perceptron: Perceptron
    labels: tuple[str, ...]
    is_pose: Array  # (labels,)
    is_held: Array  # (labels,): a pose, or a movement to and fro
    seconds: Array  # (labels,): how long each usually takes
    owners: Array  # (columns,): each one's place in `labels`, or -1
    hands: Array  # (columns,)
    # For whole clips: see `teaching/outline.py`.
    outlines: Array  # (examples, ...)
    outlined: Array  # (examples,): each one's place in `labels`

    @property
    def two_handed(self) -> set[str]:
        return {self.labels[owner] for owner in self.owners[self.hands != EITHER]}

    def to_bytes(self) -> bytes:
        arrays: dict[str, Any] = vars(self) | self.perceptron._asdict()
        del arrays["perceptron"]
        np.savez(file := io.BytesIO(), **arrays)
        return file.getvalue()

    @classmethod
    def from_bytes(cls, contents: bytes) -> Self:
        arrays = dict(np.load(io.BytesIO(contents), allow_pickle=False))
        perceptron = Perceptron(*map(arrays.pop, Perceptron._fields))
        return cls(perceptron, tuple(arrays.pop("labels").tolist()), **arrays)


class _Past(NamedTuple):
    """Row `stream * MAX_HANDS + slot` is one hand's."""

    hands: Array
    embeddings: Array  # (hands, MEMORY, size), a ring
    shown: Array  # (hands, columns): the highest scores of late


class TaughtScorer:
    """Runs the head of each stream that has one."""

    def __init__(self, primer: Primer) -> None:
        self._primer, self._heads = primer, dict[int, TaughtHead]()
        embeddings = np.zeros((0, MEMORY, primer.projection.shape[1]), np.float32)
        self._past = _Past(np.zeros(0, _HAND), embeddings, np.zeros((0, 0), np.float32))

    def listen(self, stream: int, head: TaughtHead | None) -> None:
        rows, last = rows_of(stream), self._heads.pop(stream, None)
        if head:
            self._heads[stream] = head
            hands, embeddings, shown = self._past
            n_rows = len(hands) if rows.stop <= len(hands) else 2 * rows.stop
            if n_rows > len(hands) or len(head.owners) > shown.shape[1]:
                shown = grown(shown, n_rows, len(head.owners))
                self._past = _Past(grown(hands, n_rows), grown(embeddings, n_rows), shown)
            if head is not last:
                self._past.shown[rows] = 0
            if not last:
                self._past.hands[rows] = 0

    def added(
        self, batch: Batch, features: Array, scores: Array, roles: Array, unlisted_weight: float
    ) -> tuple[Array, Array] | None:
        """`scores` with the taught labels' after them, and the other hand at each step, if any."""
        if not self._heads:
            return None
        steps: dict[TaughtHead, list[int]] = {}
        streams = (batch.steps["track"] // MAX_HANDS).tolist()
        # In order of arrival, since a hand's scores depend on what the other has shown.
        for at in batch.indices.argsort().tolist():
            if head := self._heads.get(streams[at]):
                steps.setdefault(head, []).append(at)
        if not steps:
            return None
        n_shipped, partners = scores.shape[1], np.full(len(scores), NO_PARTNER)
        scores = grown(scores, len(scores), n_shipped + max(len(head.labels) for head in steps))
        for head, chosen in steps.items():
            _score(
                np.array(chosen),
                batch.steps,
                batch.joints,
                features,
                (self._primer.centre, self._primer.projection),
                tuple(head.perceptron),
                (head.owners, head.hands),
                tuple(self._past),
                (roles, n_shipped, unlisted_weight),
                scores,
                partners,
            )
        return scores, partners


@compiled
def _score(
    chosen: Array,
    steps: Array,
    joints: Array,
    features: Array,
    embedder: tuple[Array, Array],
    perceptron: tuple[Array, ...],
    columns: tuple[Array, Array],
    past: tuple[Array, ...],
    shipped: tuple[Array, int, float],
    scores: Array,
    partners: Array,
) -> None:
    """Takes plain tuples, whose types Numba tells several times faster than named ones'."""
    (centre, projection), (owners, sides), (hands, rings, shown) = embedder, columns, past
    offsets, hidden_weights, hidden_biases, weights, biases = perceptron
    roles, n_shipped, unlisted_weight = shipped
    size = projection.shape[1]
    for at in chosen:
        step = steps[at]
        if step.kind == HAND_GONE:
            continue
        hand, ring = hands[step.track], rings[step.track]
        _follow(hand, shown[step.track], step, joints[at, -1])
        now = hand.n_steps - 1
        ring[now % MEMORY] = 0
        _add_product(features[at] - centre, projection, ring[now % MEMORY])
        hidden, logits = hidden_biases.copy(), biases.copy()
        for tap in range(len(offsets)):
            then = ring[max(0, now + offsets[tap]) % MEMORY]
            _add_product(then, hidden_weights[tap * size : (tap + 1) * size], hidden)
        _add_product(np.maximum(hidden, np.float32(0)), weights, logits)
        odds = np.exp(logits.astype(np.float64) - logits.max()) + 1e-30
        partners[at] = _weigh_by_partner(odds, sides, step.track, hands, shown)
        odds /= odds.sum()

        _keep_to_included(scores[at, :n_shipped], roles[step.track // MAX_HANDS], unlisted_weight)
        for label in range(n_shipped):
            scores[at, label] *= odds[UNTAUGHT]
        scores[at, 0] += odds[IGNORED]
        for column in range(IGNORED + 1, len(odds)):
            scores[at, n_shipped + owners[column]] += odds[column]


@jitable
def _add_product(vector: Array, matrix: Array, total: Array) -> None:
    """Four rows at a time, to spare the stores. Every size here is a multiple of four."""
    for row in range(0, len(vector), 4):
        a, b, c, d = vector[row], vector[row + 1], vector[row + 2], vector[row + 3]
        for at in range(len(total)):
            early = a * matrix[row, at] + b * matrix[row + 1, at]
            total[at] += early + (c * matrix[row + 2, at] + d * matrix[row + 3, at])


@jitable
def _follow(hand: Any, shown: Array, step: Any, joints: Array) -> None:
    x, fading = palm_centre(joints, 0), math.exp(-abs(step.tick - hand.tick) / _FADE_MS)
    if step.kind == FIRST_STEP or not hand.n_steps:
        hand.n_steps, fading = 0, 0.0
    # Slowly, so that hands which cross for a moment keep their parts.
    hand.x = x + fading * (hand.x - x)
    hand.n_steps, hand.number, hand.tick = hand.n_steps + 1, step.hand, step.tick
    for column in range(len(shown)):
        shown[column] *= fading


@jitable
def _weigh_by_partner(odds: Array, sides: Array, track: int, hands: Array, shown: Array) -> int:
    """A two-handed label counts as far as another hand shows its other half. Gives that hand."""
    hand, first, partner = hands[track], track - track % MAX_HANDS, NO_PARTNER
    for other in range(first, first + MAX_HANDS):
        is_there = hands[other].n_steps and abs(hand.tick - hands[other].tick) < _FADE_MS
        if other != track and is_there:
            is_nearer = abs(hands[other].x - hand.x) < abs(hands[partner].x - hand.x)
            partner = other if partner == NO_PARTNER or is_nearer else partner
    side = EITHER if partner == NO_PARTNER else LEFTMOST + (hand.x > hands[partner].x)
    for column in range(len(odds)):
        odds[column] *= sides[column] in (EITHER, side)
    total = odds.sum()
    for column in range(len(odds)):
        if side != EITHER and sides[column] == side:
            shown[track, column] = max(shown[track, column], odds[column] / total)
            half = shown[partner, column + (1 if side == LEFTMOST else -1)] / _ENOUGH
            # However sure this hand is, it cannot make up for the other.
            rest = odds[:column].sum() + odds[column + 1 :].sum()
            weight = min(1.0, half) ** 2
            odds[column] = min(TWO_HAND_ODDS * odds[column], rest * weight / (1.001 - weight))
    return NO_PARTNER if partner == NO_PARTNER else hands[partner].number


@jitable
def _keep_to_included(scores: Array, roles: Array, unlisted_weight: float) -> None:
    """The TDN would cut wherever a label that the set lacks gave way to a taught one."""
    for label in range(1, len(scores)):
        if not roles[roles[label].destination].is_listed:
            scores[0] += unlisted_weight * scores[label]
            scores[label] = 0
    scores /= scores.sum() + np.float32(1e-12)
