"""Recordings in tables of one frame a row, and in plain arrays."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np

from handcue.arrays import Array
from handcue.hands.layouts import LAYOUTS, Source
from handcue.hands.reading.cells import Grid, check_width, grid_of
from handcue.hands.reading.contests import SHREC21, Contest, contest_of, layout_advice
from handcue.hands.reading.faults import check_length, unreadable
from handcue.hands.reading.given import Fields, Given
from handcue.hands.reading.names import is_time, joint_columns, words_of
from handcue.hands.reading.timing import is_count, is_rising, is_steady, times_in, why_untimed
from handcue.hands.recording import Recording

_HAND_NAMES = {("hand",), ("side",), ("handedness",), ("hand", "id"), ("hand", "index")}
_MOST_EXTRA_COLUMNS = 4
# From the first or last joint to its neighbour, against the mean between the others.
_LONGEST_STRIDE = 5
_NAME_THEM = "Add a header that names the columns, as time_ms, x0, y0, z0, x1 and so on."


def from_table_text(text: str, given: Given) -> Recording:
    return _from_grid(grid_of(text), given, {})


def from_numbers(values: Array, given: Given, in_file: Fields) -> Recording:
    """`values` is (frames, joints, 3), or a table (frames, columns)."""
    if values.ndim == 2:
        check_width(values.shape[1])
        return _from_grid(Grid(values), given, in_file)
    times_ms = given.even_times(len(values), in_file.get("fps"))
    return Recording.from_array(given.source(in_file), values, times_ms)


def _from_grid(grid: Grid, given: Given, in_file: Fields) -> Recording:
    if (contest := contest_of(grid)) and _allows(given, contest):
        source = given.source({"layout": contest.layout})
        hands: dict[str | None, Sequence[int]] = {None: contest.joints}
        if contest.seconds is None:
            # The contests write a lost hand as zeros, so an empty row is no frame.
            is_frame = ~np.isnan(grid.values).all(1)
            times_ms = np.full(len(grid.values), np.nan)
            times_ms[is_frame] = given.even_times(int(is_frame.sum()), contest.fps)
        else:
            times_ms = _times(grid, [contest.seconds], given, in_file)
        return _recording(grid, source, hands, times_ms)
    source = given.source(in_file, layout_advice(grid))
    hands = {**joint_columns(grid.names, source)} or {None: _unnamed_joints(grid, source)}
    used = {column for columns in hands.values() for column in columns}
    others = [column for column in range(grid.values.shape[1]) if column not in used]
    named = [column for column in others if grid.names and is_time(grid.names[column])]
    clocks = named or [c for c in others if c not in grid.texts and _could_be_clock(grid, c, given)]
    return _recording(grid, source, hands, _times(grid, clocks, given, in_file))


def _allows(given: Given, contest: Contest) -> bool:
    layout = LAYOUTS.get(given.fields.get("layout", contest.layout))
    return contest is SHREC21 or not layout or 3 * layout.n_joints == len(contest.joints)


def _could_be_clock(grid: Grid, column: int, given: Given) -> bool:
    """A column with a name that we do not know, as `Zeit`, yields to a rate that is given."""
    if grid.names and (given.fps or {"frame", "id", "index"} & set(words_of(grid.names[column]))):
        return False
    return is_rising(grid.values[:, column])


def _times(grid: Grid, clocks: Sequence[int], given: Given, in_file: Fields) -> Array:
    times_ms = times_in(grid, clocks)
    if times_ms is not None:
        return times_ms
    return given.even_times(len(grid.values), in_file.get("fps"), why_untimed(grid, clocks))


def _unnamed_joints(grid: Grid, source: Source) -> list[int]:
    """The run of columns that leaves only a clock, counters and constants on either side."""
    n_columns, rows = 3 * source.n_joints, grid.values
    filled = [c for c in range(rows.shape[1]) if c not in grid.texts]
    while len(filled) > n_columns and np.isnan(rows[:, filled[0]]).all():
        filled.pop(0)
    n_extra = len(filled) - n_columns

    def are_extra(columns: list[int]) -> bool:
        rest = [rows[:, column] for column in columns if not is_count(rows[:, column])]
        return len(rest) < 2 and all(map(is_steady, rest))

    runs = [
        filled[lead : lead + n_columns]
        for lead in range(n_extra + 1 if n_extra <= _MOST_EXTRA_COLUMNS else 0)
        if are_extra(filled[:lead] + filled[lead + n_columns :])
    ]
    if not runs:
        raise unreadable(
            f"Its rows have {len(filled)} numbers, and layout {source.layout} takes {n_columns}: "
            f"x, y, z of {source.n_joints} joints."
            + (f" It is not clear which they are. {_NAME_THEM}" if n_extra > 0 else "")
        )
    # In the right order, each joint lies close to the next.
    run = min(runs, key=lambda run: _stride(rows[:, run].reshape(len(rows), -1, 3)))
    by_joint = rows[:, run].reshape(len(rows), -1, 3)
    by_axis = rows[:, run].reshape(len(rows), 3, -1).swapaxes(1, 2)
    if _stride(by_axis) < _stride(by_joint):
        raise unreadable(f"Its columns seem to be every x, then every y and z. {_NAME_THEM}")
    ends = max(_stride(by_joint[:, :2]), _stride(by_joint[:, -2:]))
    if ends > _LONGEST_STRIDE * _stride(by_joint[:, 1:-1]):
        raise unreadable(
            f"Columns {run[0] + 1} to {run[-1] + 1} do not make a hand, so one is missing or is "
            f"something else. {_NAME_THEM}"
        )
    return run


def _stride(joints: Array) -> float:
    """The mean distance from each of `joints` (n, joints, 3) to the next, where they are seen."""
    seen = joints[np.isfinite(joints).all((1, 2))][:1000]
    with np.errstate(over="ignore", invalid="ignore"):
        return float(np.linalg.norm(np.diff(seen, axis=1), axis=2).mean()) if len(seen) else 0.0


def _recording(
    grid: Grid, source: Source, hands: dict[str | None, Sequence[int]], times_ms: Array
) -> Recording:
    joints = {
        side: grid.numbers(columns).reshape(len(times_ms), -1, 3) for side, columns in hands.items()
    }
    is_timed = np.isfinite(times_ms)
    for side, one in joints.items():
        is_empty = np.isnan(one).all(0).ravel()
        if is_empty.any() and not is_empty.all():
            column = hands[side][int(is_empty.argmax())]
            raise unreadable(f"Column {column + 1} is empty. Every joint needs x, y and z.")
        for row in np.flatnonzero(~is_timed & np.isfinite(one).any((1, 2)))[:1]:
            raise unreadable(f"{grid.place(row)}: This frame has joints but no time.")
    rows = np.flatnonzero(is_timed)
    check_length(len(rows))
    owners = _owners(grid, rows, times_ms)
    if owners is None and list(joints) == [None]:
        return Recording.from_array(source, joints[None][rows], times_ms[rows])
    frames = (
        {
            "t": t,
            "hands": [
                {
                    "id": index if owners is None else len(joints) * owners[row] + index,
                    "side": side,
                    "joints": one[row].tolist(),
                }
                for row in together
                for index, (side, one) in enumerate(joints.items())
            ],
        }
        for t, together in groupby(rows.tolist(), times_ms.tolist().__getitem__)
    )
    return Recording.from_frames(source, frames)


def _owners(grid: Grid, rows: Array, times_ms: Array) -> list[int] | None:
    """A number for each row's hand, in a table that gives each of several hands a row."""
    for column, name in enumerate(grid.names):
        if words_of(name) in _HAND_NAMES:
            cells = grid.texts.get(column) or grid.values[:, column]
            owners = np.unique(cells, return_inverse=True)[1]
            changes = np.diff(owners[rows]) != 0
            if (changes & (np.diff(times_ms[rows]) == 0)).any():
                return owners.tolist()
            if changes.sum() > max(4, len(rows) / 2):
                raise unreadable(
                    f"Its rows take turns between hands, by the column {name!r}. Give the rows of "
                    "one frame the same time, or keep one hand."
                )
    return None
