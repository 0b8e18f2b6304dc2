"""What a bundle knows beside its graphs, so that it can be taught."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from handcue.arrays import Array
from handcue.runtime.perceptron import Perceptron

PRIMER_FILE = "primer.npz"


@dataclass(frozen=True)
class Primer:
    # These take the stream graph's `features` to embeddings, in which people differ by about 1.
    centre: Array  # (features,)
    projection: Array  # (features, size)
    # The graph's `memory` in the middle of some streams.
    memories: Array  # (n, memory)
    # Movement that no taught label is, unless it is much like it: int8, in units of `grain`.
    background: Array  # (crops, steps, size)
    grain: Array  # ()
    class_ids: Array  # (crops, steps): what the bundle takes it for
    is_idle: Array  # (crops, steps): whether the hand means nothing by it
    # Its columns are no gesture, a stroke and a held pose.
    locator: Perceptron

    def save(self, path: Path) -> None:
        arrays: dict[str, Any] = vars(self) | self.locator._asdict()
        del arrays["locator"]
        np.savez_compressed(path, **arrays)

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path, allow_pickle=False) as file:
            arrays = dict(file)
        locator = Perceptron(*map(arrays.pop, Perceptron._fields))
        return cls(**arrays, locator=locator)
