"""The text files of the SHREC contests, which name neither their columns nor their layout."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from handcue.arrays import Array
from handcue.hands.layouts import Source
from handcue.hands.reading.cells import Grid


class Contest(NamedTuple):
    layout: str
    separator: str
    width: int
    joints: Sequence[int]  # the columns of x, y, z of each joint
    seconds: int | None = None  # the column of the time
    fps: float = 0

    def load(self, path: Path) -> tuple[Source, Array, Array]:
        """A file as the contest published it: its source, times_ms (n,) and joints (n, j, 3)."""
        separator = self.separator.strip() or None
        rows = np.loadtxt(path, delimiter=separator, usecols=range(self.width), ndmin=2)
        times_ms = (
            np.arange(len(rows)) * (1000 / self.fps)
            if self.seconds is None
            else rows[:, self.seconds] * 1000
        )
        return Source(layout=self.layout), times_ms, rows[:, self.joints].reshape(len(rows), -1, 3)


SHREC17 = Contest("realsense", " ", 66, range(66), fps=30)
# Each joint's position is followed by a quaternion.
SHREC21 = Contest(
    "shrec21", ";", 140, [7 * j + axis for j in range(20) for axis in range(3)], fps=50
)
SHREC22 = Contest("mrtk", ";", 80, range(2, 80), seconds=1)


def contest_of(grid: Grid) -> Contest | None:
    """Other layouts could fill 66 or 80 columns too, so there the punctuation must match."""
    width = grid.values.shape[1]
    if grid.names or grid.texts:
        return None
    if width == SHREC17.width and grid.separator == SHREC17.separator:
        return SHREC17
    if width == SHREC22.width and grid.separator == SHREC22.separator and grid.is_closed:
        return SHREC22
    return SHREC21 if width == SHREC21.width else None


def layout_advice(grid: Grid) -> str:
    """For a table that is as wide as a contest's file but is written otherwise."""
    like = [one for one in (SHREC17, SHREC22) if one.width == grid.values.shape[1]]
    return f"{like[0].layout} if this is a SHREC file, or else the sensor's" if like else ""
