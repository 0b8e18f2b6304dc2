"""The two heads: head 1 waits at the last critical point while head 2 slides along the stream."""

from collections.abc import Sequence

import numpy as np

from handcue.arrays import Array, grown
from handcue.compiling import compiled, jitable
from handcue.detector.batch import Batch
from handcue.detector.segment import OUTCOME
from handcue.detector.segmenter import Hand, Observation, State, advance
from handcue.detector.taught import TaughtHead
from handcue.detector.vocabulary import Listening
from handcue.hands.frames import MAX_HANDS, rows_of
from handcue.hands.tracker import NEXT_STEP
from handcue.runtime.bundle import Runnable
from handcue.runtime.calls import Calls
from handcue.runtime.manifest import Manifest

# The TDN sees this many waiting steps of a hand at once; those past a critical point are redone.
_LOOKAHEAD = 24
_NO_VERDICT = np.zeros(0, np.float32)


class Heads:
    """The TDN takes pairs `head1`, `head2` and their `gap`, and gives dissimilarity and lag."""

    def __init__(self, tdn: Runnable, manifest: Manifest, most_steps: int) -> None:
        self._tdn, self._manifest = Calls(tdn), manifest
        size = tdn.input_shapes["head1"][1]
        if isinstance(size, str):
            assert manifest.stream is not None and manifest.stream.embedding_size is not None
            size = manifest.stream.embedding_size + len(manifest.labels) + 1
        self.encoding_size = size
        self._n_shipped, self._taught = 1 + len(manifest.labels), dict[int, Sequence[str]]()
        self._state = State.empty(len(manifest.labels))
        self._head1 = np.zeros((0, self.encoding_size), np.float32)
        # The last outcome stays blank, to be copied.
        self._results = np.zeros(most_steps + 1, OUTCOME), np.zeros(most_steps, np.int64)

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
        hands, first = rows_of(stream), self._n_shipped
        class_ids = np.zeros(self.roles.shape[1], np.int64)
        class_ids[:first] = range(first)
        scores = self._head1[hands, self.encoding_size :]
        before, scores[:] = scores.copy(), 0
        for old, label in enumerate(last):
            if label in taught:
                class_ids[first + old] = first + taught.index(label)
                scores[:, taught.index(label)] = before[:, old]
        self._state.renumber(hands, class_ids)

    def slide(
        self, batch: Batch, scores: Array, encodings: Array, is_taught: bool
    ) -> tuple[Array, list[int]]:
        """Each step's outcome, and which are notable. Valid until the next call.

        If any `is_taught`, `scores` replace the encodings' own.
        """
        if is_taught:
            encodings = np.concatenate([encodings[:, : -self._n_shipped], scores], 1)
        steps, stops, cursors = batch.steps, batch.stops, batch.starts.copy()
        hands = steps, batch.joints, stops, cursors, self._head1, scores, encodings, *self._state
        # With no verdicts, this takes only the steps that need none.
        n_pairs, n_notable = _advance_hands(*hands, _NO_VERDICT, _NO_VERDICT, *self._results)
        while n_pairs:
            call, segments = self._tdn.sized(n_pairs, encodings.shape[1]), self._state.segments
            _pair_up(steps, stops, cursors, self._head1, encodings, segments, *call.inputs)
            dissimilarity, lag = call.run()
            n_pairs, n_notable = _advance_hands(*hands, dissimilarity, lag, *self._results)
        outcomes, notable = self._results
        return outcomes, notable[:n_notable].tolist() if n_notable else []


@jitable
def _n_pairs(steps: Array, cursor: int, stop: int) -> int:
    """How many of a hand's next steps the TDN is given at once."""
    n = 0
    while n < min(stop - cursor, _LOOKAHEAD) and steps[cursor + n].kind == NEXT_STEP:
        n += 1
    return n


@compiled
def _pair_up(
    steps: Array,
    stops: Array,
    cursors: Array,
    head1: Array,
    encodings: Array,
    segments: Array,
    firsts: Array,
    seconds: Array,
    gaps: Array,
) -> None:
    """Write the TDN's inputs for each hand's next steps, with head 1 where it is now."""
    pair = 0
    for hand in range(len(cursors)):
        for ahead in range(_n_pairs(steps, cursors[hand], stops[hand])):
            at = cursors[hand] + ahead
            track = steps[at].track
            for column in range(encodings.shape[1]):
                firsts[pair, column] = head1[track, column]
                seconds[pair, column] = encodings[at, column]
            gaps[pair] = segments[track].gap + ahead + 1
            pair += 1


@compiled
def _advance_hands(
    steps: Array,
    joints: Array,
    stops: Array,
    cursors: Array,
    head1: Array,
    scores: Array,
    encodings: Array,
    rules: Array,
    roles: Array,
    segments: Array,
    evidence: Array,
    dissimilarity: Array,
    lag: Array,
    outcomes: Array,
    notable: Array,
) -> tuple[int, int]:
    """Advance each hand as far as the TDN's verdicts hold.

    Returns how many verdicts the next round needs and, if none, how many steps are `notable`.
    """
    n_needed, stop, none_column = 0, 0, max(0, encodings.shape[1] - scores.shape[1])
    for index in range(len(cursors)):
        at, track = cursors[index], steps[stops[index] - 1].track
        stream = track // MAX_HANDS
        hand = Hand(rules[stream], roles[stream], segments[track], evidence[track])
        pair = stop
        stop += _n_pairs(steps, at, stops[index]) if len(lag) else 0
        while at < stops[index]:
            # Between two moments of plain background, the TDN has nothing to find.
            quietness = min(head1[track, none_column], encodings[at, none_column], 1)
            observed = Observation(scores[at], 0.0, 0.0)
            if steps[at].kind == NEXT_STEP and not quietness > hand.rules.quiet_score:
                if pair >= stop:
                    break
                verdict = np.float64(dissimilarity[pair]), np.float64(lag[pair])
                observed = Observation(scores[at], *verdict)
            pair += 1
            outcomes[at] = outcomes[-1]
            if advance(hand, steps[at], joints[at], observed, outcomes[at]):
                for column in range(head1.shape[1]):
                    is_known = column < encodings.shape[1]
                    head1[track, column] = encodings[at, column] if is_known else 0
                # The other verdicts were for head 1's last place.
                pair = stop
            at += 1
        cursors[index] = at
        n_needed += _n_pairs(steps, at, stops[index])
    n_notable = 0
    for at in range(0 if n_needed else len(steps)):
        notable[n_notable] = at
        n_notable += outcomes[at].is_notable
    return n_needed, int(n_notable)
