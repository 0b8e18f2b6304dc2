"""How taught labels do on examples, and on ordinary movement, that a head was fitted without."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from handcue.arrays import Array
from handcue.blas import one_blas_thread
from handcue.detector.taught import IGNORED, LEFTMOST
from handcue.labels import NONE
from handcue.runtime.perceptron import Perceptron, softmax
from handcue.teaching.curriculum import Curriculum
from handcue.teaching.example import Example, teachable

_FOLDS, _EFFORT = 3, 0.45
# Scores over two steps: under the first an example is missed, and over the second it is a rival's.
_MISSED, _TAKEN = 0.4, 0.35
# A label that ordinary movement sets off so often in an hour is no use.
_TOO_OFTEN = 30


@dataclass(frozen=True, slots=True, kw_only=True)
class Report:
    label: str
    examples: int
    kind: Literal["movement", "pose", "ignored"]
    hands: int
    separation: float  # from 0, not told from something else, to 1
    confused_with: tuple[str, ...]  # likeliest first; `none` is movement taught to be ignored
    advice: tuple[str, ...]


@one_blas_thread()
def reports_on(
    curriculum: Curriculum, labels: Sequence[str], include: Sequence[str]
) -> list[Report]:
    """For some of its `labels`, or `none`, in a set that also has those of `include`."""
    groups, names = [curriculum.examples[label] for label in labels], (NONE, *curriculum.labels)
    peaks: dict[Example, list[Array]] = {one: [] for x in curriculum.examples.values() for one in x}
    rates, asked = [], {one for group in groups for one in group}
    for fold in range(min(_FOLDS, max(map(len, groups)))):
        left_out = {one for group in groups for one in group[fold::_FOLDS]}
        fit = curriculum.perceptron(left_out, slice(fold % 2, None, 2), _EFFORT)
        for one in peaks.keys() - (asked - left_out):
            peaks[one].append(_sustained(curriculum, fit, one.main.embeddings).max(0))
        rates.append(_false_events_an_hour(curriculum, fit, slice(1 - fold % 2, None, 2)))
    scores = {
        label: np.array([np.mean(peaks[one], 0) for one in some])
        for label, some in curriculum.examples.items()
    }
    rate = dict(zip(names, np.mean(rates, 0).tolist(), strict=True))
    return [_report(curriculum, label, scores, rate[label], include) for label in labels]


def _report(
    curriculum: Curriculum,
    label: str,
    scores: dict[str, Array],
    rate: float,
    include: Sequence[str],
) -> Report:
    """`scores` are by the label of the examples: (examples, none and the labels)."""
    names, examples = [NONE, *curriculum.labels], curriculum.examples[label]
    at = names.index(label)
    columns = [n for n, owner in enumerate(curriculum.owners) if n and owner + 1 == at]
    rivals = {
        other: max(scores[label][:, names.index(other)].mean(), scores[other][:, at].mean())
        for other in scores
        if other != label
    }
    shipped = np.mean([one.scores for one in curriculum.rehearsals[columns[0]].values()], 0)
    for name, score in zip(curriculum.bundle.manifest.labels, shipped[1:], strict=True):
        rivals |= {name: score} if name in include else {}
    confused = sorted((name for name in rivals if rivals[name] > _TAKEN), key=lambda x: -rivals[x])
    is_two_handed = curriculum.sides[columns[0]] == LEFTMOST
    own = scores[label][:, at] if at and len(examples) > 1 else np.ones(1)

    advice = [f"It is much like {name!r}; make one of them differently." for name in confused]
    if at and rate > _TOO_OFTEN:
        advice.append(
            f"It may fire by accident: ordinary movement set it off {rate:.0f} times an hour."
        )
    if not confused and (odd := [str(n + 1) for n in np.flatnonzero(own < _MISSED)]):
        advice.append(
            f"Its examples differ a lot: the others do not recognise number {', '.join(odd)}. "
            "Replay them, and delete any that went wrong."
        )
    if at and len({one.is_two_handed for one in examples}) > 1:
        kept = "needs both" if is_two_handed else "fires for one alone"
        advice.append(f"Only some of its examples use two hands. As most have it, it {kept}.")
    if at and len(examples) < _FOLDS:
        advice.append(f"Record {_FOLDS} examples or more.")
    lead = min(own.mean() - max(rivals.values(), default=0), 1 - bool(at) * rate / (2 * _TOO_OFTEN))
    return Report(
        label=label,
        examples=len(examples),
        kind="ignored" if not at else "pose" if curriculum.is_pose[label] else "movement",
        hands=1 + is_two_handed,
        separation=round(max(0.0, float(lead)), 2),
        confused_with=tuple(confused),
        advice=tuple(advice),
    )


def _sustained(curriculum: Curriculum, fit: Perceptron, embeddings: Array) -> Array:
    """The scores (..., steps, none and the labels), each the lower of two in a row."""
    owners = np.eye(1 + len(curriculum.labels))[1 + np.array(curriculum.owners[IGNORED:])]
    scores = softmax(fit.along(embeddings))[..., IGNORED:] @ owners
    return np.minimum(scores[..., 1:, :], scores[..., :-1, :])


def _false_events_an_hour(curriculum: Curriculum, fit: Perceptron, crops: slice) -> Array:
    primer, stream, _ = teachable(curriculum.bundle)
    is_idle = primer.is_idle[crops][:, 1:, None]
    scores = _sustained(curriculum, fit, primer.background[crops] * primer.grain)
    fires = ((scores > stream.thresholds.floor) & is_idle).any(1).sum(0)
    fires[1 + np.array(curriculum.owners)[np.array(curriculum.sides) == LEFTMOST]] = 0
    return fires / max(1, is_idle.sum()) * 3.6e6 / stream.step_ms
