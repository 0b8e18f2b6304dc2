"""A model's answers on a data set's trimmed clips, and the figures that follow from them."""

from collections.abc import Sequence
from dataclasses import dataclass

from handcue.labels import NONE
from handcue.model.scoring.confusion import Scored


@dataclass(frozen=True)
class ClipEvaluation(Scored):
    """`answers` has each clip's true label and the one given. None is a miss like any other."""

    answers: Sequence[tuple[str, str | None]]

    def pairs(self) -> list[tuple[str, str]]:
        return [(truth, given or NONE) for truth, given in self.answers]

    def figures(self, label: str | None = None) -> dict[str, float | None]:
        answers = [(truth, given) for truth, given in self.answers if label in (None, truth)]
        correct = sum(truth == given for truth, given in answers)
        return {
            "clips": len(answers),
            "correct": correct,
            "unnamed": sum(given is None for _, given in answers),
            "accuracy": round(correct / len(answers), 4) if answers else None,
        }
