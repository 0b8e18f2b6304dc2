"""The two heads: head 1 waits at the last critical point while head 2 slides along the stream."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from handcue.arrays import Array, grown
from handcue.compiling import compiled
from handcue.detector.batch import Batch
from handcue.detector.segment import OUTCOME
from handcue.detector.segmenter import Hand, Observation, State, advance
from handcue.detector.taught import TaughtHead
from handcue.detector.vocabulary import Listening
from handcue.hands.frames import MAX_HANDS
from handcue.hands.tracker import NEXT_STEP
from handcue.runtime.bundle import Runnable
from handcue.runtime.manifest import Manifest

# The TDN sees this many waiting steps of a hand at once; those past a critical point are redone.
_LOOKAHEAD = 24


class _Slide(NamedTuple):
    """How far each of a batch's hands has got, and what has come of its steps."""

    scores: Array  # (steps, labels + 1)
    encodings: Array  # (steps, size)
    outcomes: Array  # (steps,)
    cursors: Array  # (hands,): the next step of each
    n_pairs: Array  # (hands,): how many steps from there on the TDN has been given


class Heads:
    """The TDN takes pairs `head1`, `head2` and their `gap`, and gives dissimilarity and lag."""

    def __init__(self, tdn: Runnable, manifest: Manifest) -> None:
        self._tdn, self._manifest = tdn, manifest
        size = tdn.input_shapes["head1"][1]
        if isinstance(size, str):
            assert manifest.stream is not None and manifest.stream.embedding_size is not None
            size = manifest.stream.embedding_size + len(manifest.labels) + 1
        self.encoding_size = size
        self._n_shipped, self._taught = 1 + len(manifest.labels), dict[int, Sequence[str]]()
        self._state = State.empty(len(manifest.labels))
        self._head1 = np.zeros((0, self.encoding_size), np.float32)

    @property
    def roles(self) -> Array:
        return self._state.roles

    def resize(self, n_streams: int, n_taught: int = 0) -> None:
        self._state = self._state.resized(n_streams, self._n_shipped + n_taught)
        self._head1 = grown(self._head1, n_streams * MAX_HANDS, self.encoding_size + n_taught)

    def listen(
        self, stream: int, head: TaughtHead | None, listening: Listening, trace: bool
    ) -> None:
        taught, last = head.labels if head else (), self._taught.get(stream, ())
        if self.encoding_size + len(taught) > self._head1.shape[1]:
            self.resize(len(self.roles), len(taught))
        if taught != last:
            self._renumber(stream, last, taught)
        self._taught[stream] = taught
        self._state.listen(stream, self._manifest, head, listening, trace)

    def _renumber(self, stream: int, last: Sequence[str], taught: Sequence[str]) -> None:
        """A gesture under way goes on under its label's new column. If it has none, it ends."""
        hands, first = slice(stream * MAX_HANDS, (stream + 1) * MAX_HANDS), self._n_shipped
        class_ids = np.zeros(self.roles.shape[1], np.int64)
        class_ids[:first] = range(first)
        scores = self._head1[hands, self.encoding_size :]
        before, scores[:] = scores.copy(), 0
        for old, label in enumerate(last):
            if label in taught:
                class_ids[first + old] = first + taught.index(label)
                scores[:, taught.index(label)] = before[:, old]
        self._state.renumber(hands, class_ids)

    def slide(self, batch: Batch, scores: Array, encodings: Array, is_taught: bool) -> Array:
        """The outcome (steps,) of each. If any `is_taught`, `scores` replace the encodings' own."""
        if is_taught:
            encodings = np.concatenate([encodings[:, : -self._n_shipped], scores], 1)
        cursors, outcomes = batch.starts.copy(), np.zeros(len(batch.steps), OUTCOME)
        slide = _Slide(scores, encodings, outcomes, cursors, np.empty_like(cursors))
        is_done = False
        while not is_done:
            head1, head2, gap = _pair_up(batch, slide, self._state, self._head1)
            feeds = {"head1": head1, "head2": head2, "gap": gap}
            dissimilarity, lag = self._tdn.run(feeds) if len(gap) else (gap, gap)
            is_done = _advance_hands(batch, slide, self._state, self._head1, dissimilarity, lag)
        return outcomes


@compiled
def _pair_up(batch: Batch, slide: _Slide, state: State, head1: Array) -> tuple[Array, Array, Array]:
    """The TDN's inputs for each hand's next steps, with head 1 where it is now."""
    most, size = min(len(batch.steps), len(batch.starts) * _LOOKAHEAD), slide.encodings.shape[1]
    firsts, seconds = np.empty((most, size), np.float32), np.empty((most, size), np.float32)
    gaps, n = np.empty(most, np.float32), 0
    for hand in range(len(batch.starts)):
        cursor, slide.n_pairs[hand] = slide.cursors[hand], 0
        for at in range(cursor, min(batch.stops[hand], cursor + _LOOKAHEAD)):
            if batch.steps[at].kind != NEXT_STEP:
                break
            track = batch.steps[at].track
            for column in range(size):
                firsts[n, column] = head1[track, column]
                seconds[n, column] = slide.encodings[at, column]
            slide.n_pairs[hand] += 1
            gaps[n] = state.segments[track].gap + slide.n_pairs[hand]
            n += 1
    return firsts[:n], seconds[:n], gaps[:n]


@compiled
def _advance_hands(
    batch: Batch, slide: _Slide, state: State, head1: Array, dissimilarity: Array, lag: Array
) -> bool:
    """Advance each hand as far as the TDN's verdicts hold. Returns whether all are at their end."""
    is_done, stop = True, 0
    for index in range(len(batch.starts)):
        at, track = slide.cursors[index], batch.steps[batch.starts[index]].track
        stream = track // MAX_HANDS
        segment, evidence = state.segments[track], state.evidence[track]
        hand = Hand(state.rules[stream], state.roles[stream], segment, evidence)
        pair, stop = stop, stop + slide.n_pairs[index]
        while at < batch.stops[index] and (batch.steps[at].kind != NEXT_STEP or pair < stop):
            observed = Observation(slide.scores[at], 0.0, 0.0)
            if batch.steps[at].kind == NEXT_STEP:
                observed = Observation(
                    slide.scores[at], np.float64(dissimilarity[pair]), np.float64(lag[pair])
                )
                pair += 1
            if advance(hand, batch.steps[at], batch.joints[at], observed, slide.outcomes[at]):
                head1[track] = 0
                for column in range(slide.encodings.shape[1]):
                    head1[track, column] = slide.encodings[at, column]
                # The other verdicts were for head 1's last place.
                pair = stop
            at += 1
        slide.cursors[index] = at
        is_done &= at == batch.stops[index]
    return is_done
