"""What every evaluation has: counts of true against predicted labels, and figures by label."""

from abc import ABC, abstractmethod
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from handcue.labels import NONE


@dataclass(frozen=True)
class Scored(ABC):
    title: str

    @abstractmethod
    def pairs(self) -> list[tuple[str, str]]:
        """Each (true, predicted) label, with `none` for a missing partner."""

    @abstractmethod
    def figures(self, label: str | None = None) -> dict[str, float | None]:
        """Overall, or for one label. A figure with nothing to average over is None."""

    @cached_property
    def confusion(self) -> Counter[tuple[str, str]]:
        return Counter(self.pairs())

    @cached_property
    def labels(self) -> list[str]:
        """Every label that was annotated or predicted."""
        return sorted({label for pair in self.confusion for label in pair} - {NONE})

    def confusion_matrix(self) -> tuple[list[str], list[list[int]]]:
        """The labels and `none`, and the counts with a row for each as the truth."""
        names = [*self.labels, NONE]
        return names, [[self.confusion[truth, found] for found in names] for truth in names]

    def summary(self) -> dict[str, Any]:
        """Every figure, ready for JSON."""
        names, counts = self.confusion_matrix()
        return {
            "overall": self.figures(),
            "labels": {label: self.figures(label) for label in self.labels},
            "confusion": {"labels": names, "counts": counts},
        }
