"""A table's times, in whichever unit."""

from collections.abc import Sequence

import numpy as np

from handcue.arrays import Array
from handcue.hands.frames import BRIDGE_MS
from handcue.hands.reading.cells import Grid
from handcue.hands.reading.faults import unreadable
from handcue.hands.reading.names import UNITS_MS, words_of

# Trackers run at 2.5 to 400 frames a second. Units are 1000 apart, so at most one fits.
_LEAST_STEP_MS = 2.5
# Whole numbers that rise by less than this may as well count frames as milliseconds.
_COUNTER_STEP = 6


def _steps(values: Array) -> Array:
    return np.diff(values[np.isfinite(values)])


def is_count(values: Array) -> bool:
    """Whether `values` (n,) number the frames, or are all one whole number."""
    steps = _steps(values)
    is_whole = not (values[np.isfinite(values)] % 1).any()
    return is_whole and (not steps.any() or (is_rising(values) and _usual(steps) < _COUNTER_STEP))


def is_steady(values: Array) -> bool:
    """Whether `values` (n,) rise as evenly as a clock, which a moving hand's coordinates do not."""
    steps = _steps(values)
    if not (len(steps) and is_rising(values)):
        return not len(steps)
    return bool((np.abs(np.log2(steps[steps > 0] / _usual(steps))) < 1.2).mean() >= 0.7)


def _usual(steps: Array) -> float:
    return float(np.median(steps[steps > 0]))


def is_rising(values: Array) -> bool:
    steps = _steps(values)
    return bool((steps < 0).sum() <= len(steps) / 20 and (steps > 0).sum() >= len(steps) / 3)


def times_in(grid: Grid, columns: Sequence[int]) -> Array | None:
    """Milliseconds (rows,) from the first of `columns` that is a clock. NaN where it is empty."""
    for column in columns:
        times = grid.values[:, column]
        words = words_of(grid.names[column]) if grid.names else ()
        unit_ms = next((UNITS_MS[word] for word in words if word in UNITS_MS), None)
        steps = _steps(times)
        if column in grid.texts or not is_rising(times):
            continue
        if not len(steps):
            return grid.numbers([column])[:, 0] * (unit_ms or 1)
        step = _usual(steps)
        if unit_ms is None and is_count(times):
            continue
        fitting = [ms for ms in UNITS_MS.values() if _LEAST_STEP_MS <= step * ms <= BRIDGE_MS]
        if unit_ms is not None and fitting and fitting[0] != unit_ms:
            raise unreadable(
                f"The column {grid.names[column][:40]!r} rises by {step:.3g} a frame, which does "
                "not fit the unit in its name. Rename it, as time_s, time_ms or time_us."
            )
        if unit_ms or fitting:
            return grid.numbers([column])[:, 0] * (unit_ms or fitting[0])
    return None


def why_untimed(grid: Grid, columns: Sequence[int]) -> str:
    if not columns:
        return ""
    column = columns[-1]
    if column in grid.texts:
        return grid.flaws[column].rstrip(".") + ", so the frames have no times"
    name = repr(grid.names[column][:40]) if grid.names else str(column + 1)
    return (
        f"Column {name} does not rise from frame to frame like a time in s, ms or µs, so it is a "
        "count, or was rounded"
    )
