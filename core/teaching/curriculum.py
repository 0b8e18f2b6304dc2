"""What a set's head is fitted on: its examples' rehearsals, against the bundle's background."""

from collections.abc import Collection, Mapping, Sequence
from statistics import fmean, median

import numpy as np

from handcue.arrays import Array
from handcue.blas import one_blas_thread
from handcue.detector.taught import EITHER, IGNORED, LEFTMOST, RIGHTMOST, UNTAUGHT, TaughtHead
from handcue.hands.shapes import n_swings
from handcue.labels import NONE
from handcue.runtime.bundle import Bundle
from handcue.runtime.perceptron import Lesson, Perceptron, fitted
from handcue.teaching.example import Example, Performance, teachable
from handcue.teaching.outline import outlines
from handcue.teaching.rehearsal import IS, Manner, Rehearsal, rehearsed

# Raise it with any change that makes stored heads unfit for use.
HEAD_VERSION = 1
_OFFSETS = -np.array([0, 1, 2, 3, 5, 8, 12])
_TAKES_A_LABEL = 39
# How often each is drawn: the four things that a rehearsal shows, and the background.
_SHARES, _BACKGROUND_SHARE = np.array([0.3, 0.04, 0.2, 0.1]), 0.4
# Where movement to ignore cannot be told from a label, the label is this near to being right.
_TOLERANCE = 0.4
# So many strokes along one line make a movement to and fro.
_SWINGS = 4
# No label takes longer to fire than one that lasts so long. A pose takes just that.
_LONGEST_SECONDS = 1.8


class Curriculum:
    """Each label has some `examples`. Those under `none` show movement to ignore."""

    def __init__(self, bundle: Bundle, examples: Mapping[str, Sequence[Example]]) -> None:
        self.bundle, self.examples = bundle, examples
        self.labels = tuple(label for label in examples if label != NONE)
        self.is_pose = {
            label: fmean(one.main.pose_score for one in some) > 0
            for label, some in examples.items()
        }
        # For each column of the head, its label's place, its hand, and each example's rehearsal.
        self.owners, self.sides = [-1, -1], [EITHER, EITHER]
        self.rehearsals: list[dict[Example, Rehearsal]] = [{}, {}]
        for one in examples.get(NONE, ()):
            manner = Manner(one.is_pose, self._n_takes(NONE), is_ignored=True)
            self.rehearsals[IGNORED][one] = self._rehearsal(one.main, manner)
        for owner, label in enumerate(self.labels):
            for side, hands in _parts(examples[label]).items():
                manner = Manner(self.is_pose[label], self._n_takes(label), side == EITHER)
                self.rehearsals.append({one: self._rehearsal(hands[one], manner) for one in hands})
                self.owners.append(owner)
                self.sides.append(side)
        self._are_poses = [at >= 0 and self.is_pose[self.labels[at]] for at in self.owners]

    def head(self) -> TaughtHead:
        groups = [[one.main for one in self.examples[label]] for label in self.labels]
        is_pose = np.array([self.is_pose[label] for label in self.labels], bool)
        strokes = [[hand.during(hand.span_ms(False)) for hand in group] for group in groups]
        ticks = np.array([median(map(len, some)) for some in strokes])
        seconds = (ticks / teachable(self.bundle)[1].rate_hz).clip(max=_LONGEST_SECONDS)
        return TaughtHead(
            self.perceptron(),
            self.labels,
            is_pose,
            is_pose | (np.array([median(map(n_swings, some)) for some in strokes]) >= _SWINGS),
            np.where(is_pose, _LONGEST_SECONDS, seconds),
            np.array(self.owners),
            np.array(self.sides),
            np.array([outlines(hand) for group in groups for hand in group], np.float16),
            np.repeat(np.arange(len(groups)), [len(group) for group in groups]),
        )

    @one_blas_thread()
    def perceptron(
        self, left_out: Collection[Example] = (), crops: slice = slice(None), effort: float = 1
    ) -> Perceptron:
        """Against some `crops` of the background, in the share `effort` of the usual time."""
        (primer, _, spec), n = teachable(self.bundle), len(self.owners)
        columns = [[some[one] for one in some if one not in left_out] for some in self.rehearsals]
        lessons, table, is_silent = [], [], np.arange(n) <= IGNORED
        for column, (rehearsals, own) in enumerate(zip(columns, np.eye(n) > 0, strict=True)):
            tolerated = _TOLERANCE * (column == IGNORED) * ~is_silent
            table += [own + tolerated, own | is_silent, is_silent, ~own]
            for embeddings, shows, _ in rehearsals:
                counts = np.bincount(shows.ravel(), minlength=len(_SHARES)).clip(1)
                odds = _SHARES / counts / len(rehearsals) / sum(map(bool, columns))
                lessons.append(Lesson(embeddings, len(_SHARES) * column + shows, odds[shows]))

        background = primer.background[crops] * primer.grain
        may_show = self._may_show(background, primer.class_ids[crops], columns)
        keys = np.packbits(may_show, axis=1)
        _, firsts, answers = np.unique(keys.view(f"S{keys.shape[1]}"), True, True)
        # Neighbouring steps are much alike, so every other one will do.
        odds = np.resize([0, 2 * _BACKGROUND_SHARE / len(keys)], background.shape[:2])
        lessons.append(Lesson(background, len(table) + answers.reshape(odds.shape), odds, True))

        width, n_steps = 64 + 32 * (n // 48), round(effort * (150 + 5 * n))
        table += [*may_show[firsts]]
        fit = fitted(lessons, np.array(table), _OFFSETS, width, n_steps, spec.personal_spread)
        priors = np.where(self._are_poses, spec.pose_odds, spec.stroke_odds)
        biases = spec.sharpness * fit.biases + np.where([*map(bool, columns)], priors, -1e4)
        biases[UNTAUGHT] = spec.sharpness * fit.biases[UNTAUGHT]
        return fit._replace(weights=spec.sharpness * fit.weights, biases=biases.astype(np.float32))

    def _may_show(
        self, steps: Array, class_ids: Array, columns: Sequence[list[Rehearsal]]
    ) -> Array:
        """Which columns (steps, columns) are no mistake in the background: it has gestures too."""
        spec = teachable(self.bundle)[2]
        marks = np.zeros((len(steps), steps.shape[1] + 4, len(columns)), bool)
        marks[..., UNTAUGHT], inner, lengths = True, marks[:, 2:-2], np.linalg.norm(steps, axis=-1)
        for column, rehearsals in enumerate(columns):
            if column > IGNORED and rehearsals:
                is_alike = np.mean([one.scores for one in rehearsals], 0) > spec.alike_score
                inner[..., column] = is_alike[class_ids] & (class_ids > 0)
                if self._are_poses[column]:
                    held = np.concatenate([one.embeddings[one.shows == IS] for one in rehearsals])
                    pose = held.sum(0, np.float32)
                    least = spec.alike_cosine * lengths * np.linalg.norm(pose)
                    inner[..., column] |= steps @ pose > least
        widened = np.any([marks[:, at : at + steps.shape[1]] for at in range(5)], 0)
        return widened.reshape(-1, len(columns))

    def _n_takes(self, label: str) -> int:
        return -(-_TAKES_A_LABEL // max(3, len(self.examples[label])))

    def _rehearsal(self, hand: Performance, manner: Manner) -> Rehearsal:
        """The last one is kept, since a set is fitted again whenever any of it changes."""
        if (known := hand.memo.get(manner)) is None:
            hand.memo.clear()
            known = hand.memo[manner] = rehearsed(self.bundle, hand, manner)
        return known


def _parts(examples: Sequence[Example]) -> dict[int, dict[Example, Performance]]:
    """The examples' hands, by the part that they play."""
    if 2 * sum(one.is_two_handed for one in examples) <= len(examples):
        return {EITHER: {one: one.main for one in examples}}
    pairs = {one: sorted((one.main, one.other), key=Performance.x) for one in examples if one.other}
    return {
        side: {one: pairs[one][at] for one in pairs}
        for at, side in enumerate((LEFTMOST, RIGHTMOST))
    }
