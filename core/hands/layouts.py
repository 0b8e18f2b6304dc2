"""How each source numbers and orients its joints, and how that maps to the canonical hand."""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, field_validator

from handcue.arrays import Array

Axes = tuple[tuple[int, int, int], ...]
SAME: Axes = ((1, 0, 0), (0, 1, 0), (0, 0, 1))
FLIP_Z: Axes = ((1, 0, 0), (0, 1, 0), (0, 0, -1))


@dataclass(frozen=True)
class Layout:
    """`sources` names the source joint of each canonical one; a pair means midway between two."""

    n_joints: int
    sources: tuple[int | tuple[int, int], ...]
    axes: Axes = SAME

    @property
    def source_pairs(self) -> Array:
        """Shape (21, 2): each canonical joint is the mean of these two source joints."""
        return np.array(
            [pair if isinstance(pair, tuple) else (pair, pair) for pair in self.sources]
        )


def _fingers(*first_joints: int) -> tuple[int, ...]:
    return tuple(first + offset for first in first_joints for offset in range(4))


LAYOUTS = {
    "canonical": Layout(21, tuple(range(21))),
    "realsense": Layout(22, (0, *range(2, 22))),
    "mrtk": Layout(26, (0, *_fingers(2, 7, 12, 17, 22)), FLIP_Z),
    "shrec21": Layout(20, (0, (0, 1), *range(1, 20)), FLIP_Z),
}


class Source(BaseModel):
    """Where joints come from. The same fields open a stream and stand in every REST body."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    layout: Annotated[
        str,
        Field(
            description="The order and axes of the joints.",
            json_schema_extra={"enum": [*LAYOUTS]},
        ),
    ]

    @field_validator("layout")
    @classmethod
    def _known_layout(cls, name: str) -> str:
        if name not in LAYOUTS:
            raise ValueError(f"unknown layout {name[:40]!r}; use one of {', '.join(LAYOUTS)}")
        return name

    @property
    def n_joints(self) -> int:
        return LAYOUTS[self.layout].n_joints

    @property
    def axes(self) -> Array:
        """Shape (3, 3): canonical point = axes @ source point."""
        return np.array(LAYOUTS[self.layout].axes, float)

    @classmethod
    def canonical(cls) -> Self:
        return cls(layout="canonical")
