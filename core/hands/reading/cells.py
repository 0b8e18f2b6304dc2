"""Delimited text as a grid of numbers: separators, decimal marks, titles and empty cells."""

import csv
import math
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import islice, zip_longest
from operator import itemgetter
from typing import TypeVar

import numpy as np

from handcue.arrays import Array
from handcue.hands.reading.faults import FORMATS, no_frames, numbered_lines, unreadable

Item = TypeVar("Item")

MAX_COLUMNS = 2000
# A frame has at least 60 numbers, so a row with fewer cells than this is a title or a note.
_WIDE = 20
_SAMPLE_LINES = 200
# Short rows are filled out, so a small file could take gigabytes. This is 40 minutes of lost hand.
_MOST_OMITTED_CELLS = 5_000_000
_MISSING = {"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "-", "--", "?"}
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([,' \xa0\u202f]\d{3})+(\.\d*)?")
_DECIMAL = re.compile(r"[-+]?[\d,.' \xa0\u202f]*\.\d+([eE][-+]?\d+)?")
_CLOCK = re.compile(r"(\d+:)?\d+:\d\d([.,]\d+)?")
_SWAP_MARKS = str.maketrans(",.", ".,")


@dataclass(frozen=True)
class Grid:
    values: Array  # (rows, columns), NaN where a cell is empty or no number
    names: Sequence[str] = ()
    lines: Sequence[int] = ()  # each row's line in the file
    texts: dict[int, list[str]] = field(default_factory=dict)  # the columns of words, by index
    flaws: dict[int, str] = field(default_factory=dict)  # a column's first cell that is no number
    separator: str = ""
    is_closed: bool = False  # rows end with a separator

    def place(self, row: int) -> str:
        return f"line {self.lines[row]}" if self.lines else f"row {row}"

    def numbers(self, columns: Sequence[int]) -> Array:
        """Shape (rows, columns). A flaw counts only in a column that is used."""
        for column in columns:
            if column in self.flaws:
                raise unreadable(self.flaws[column])
        return self.values[:, columns]


def check_width(n_columns: int) -> None:
    if n_columns > MAX_COLUMNS:
        raise unreadable(f"It has more than {MAX_COLUMNS} columns. Put one frame in each row.")


def grid_of(text: str) -> Grid:
    lines = numbered_lines(text)
    sample = list(islice(lines.values(), _SAMPLE_LINES))
    separator = _separator([*sample, *_spread(list(lines.values()))])
    split = _splitter(separator)
    numbers, names = _without_titles(lines, split)
    if not numbers:
        raise no_frames()
    rows = [split(lines[number]) for number in _spread(numbers)]
    is_closed = all(_filled_width(row) < len(row) for row in rows)
    width = len(names) or max(_filled_width(row) for row in rows)
    check_width(width)
    if len(numbers) * width > len(text) + _MOST_OMITTED_CELLS:
        raise unreadable(f"Too many of its rows stop short of its {width} columns. Cut them out.")
    if names and sum(_filled_width(row) == width + 1 for row in rows) > len(rows) / 2:
        raise unreadable(f"The header names {width} columns, but the rows have {width + 1}.")
    has_commas = _decimal_commas(rows, width)

    def is_text(column: int) -> bool:
        cells = [row[column] for row in rows if column < len(row) and _is_filled(row[column])]
        return 2 * sum(_number(cell, has_commas[column]) is None for cell in cells) > len(cells)

    texts: dict[int, list[str]] = {column: [] for column in range(width) if is_text(column)}
    numeric = [column for column in range(width) if column not in texts]
    if len(numeric) < _WIDE:
        raise unreadable(f"Its rows hold words where a frame's numbers should be. {FORMATS}")
    pick = itemgetter(*numeric)
    marks = pick(has_commas)
    convert = _converter(marks)
    parsed, flaws = np.empty((len(numbers), len(numeric))), dict[int, str]()
    for index, number in enumerate(numbers):
        row = split(lines[number])
        if len(row) != width:
            row = _fitted(row, width, number)
        for column, words in texts.items():
            words.append(row[column].strip())
        cells = pick(row)
        try:
            parsed[index] = convert(cells)
        except ValueError:
            values = [
                _number(c, mark) if c else math.nan for c, mark in zip(cells, marks, strict=True)
            ]
            parsed[index] = values
            for column in (c for c, value in zip(numeric, values, strict=True) if value is None):
                flaws.setdefault(column, _flaw(number, column, row[column]))
    values_in_place = np.full((len(numbers), width), np.nan)
    values_in_place[:, numeric] = parsed
    for column, words in texts.items():
        row_index, word = next((i, word) for i, word in enumerate(words) if _is_filled(word))
        flaws[column] = _flaw(numbers[row_index], column, word)
    return Grid(values_in_place, names, numbers, texts, flaws, separator, is_closed)


def _converter(has_commas: Sequence[bool]) -> Callable[[Sequence[str]], Sequence[str]]:
    """Gives a row's cells decimal points, by the quickest way that suits its columns."""
    if not any(has_commas):
        return tuple
    if all(has_commas):
        return lambda cells: "\0".join(cells).translate(_SWAP_MARKS).split("\0")
    return lambda cells: [
        cell.translate(_SWAP_MARKS) if has_comma else cell
        for cell, has_comma in zip(cells, has_commas, strict=True)
    ]


def _spread(items: Sequence[Item]) -> Sequence[Item]:
    return items[:: 1 + len(items) // _SAMPLE_LINES]


def _separator(lines: Sequence[str]) -> str:
    """Commas come last, as they may be decimal marks."""
    lines = [line[:4000] for line in lines]
    for mark, pattern in (
        *((mark, re.escape(mark)) for mark in "\t;|"),
        (" ", r"\d +[-+]?\d+[.,\s]"),
        (",", ","),
        (" ", r"\S +"),
    ):
        counts = [len(re.findall(pattern, line)) for line in lines]
        if max(counts) >= _WIDE:
            return mark
    raise unreadable(f"Its format is not known: no row is wide enough for a frame. {FORMATS}")


def _splitter(separator: str) -> Callable[[str], list[str]]:
    def split(line: str) -> list[str]:
        if '"' not in line:
            return line.split(separator.strip(" ") or None, 2 * MAX_COLUMNS)
        try:
            return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        except csv.Error as error:
            raise unreadable(f"A quoted cell is broken: {error}.") from None

    return split


def _without_titles(
    lines: dict[int, str], split: Callable[[str], list[str]]
) -> tuple[list[int], list[str]]:
    """The numbers of the lines that are frames, and the header's names if there is one."""
    start, names, header = 0, list[str](), None
    for number, line in islice(lines.items(), _SAMPLE_LINES):
        row = [cell.strip() for cell in split(line.lstrip("# "))]
        filled = list(filter(_is_filled, row))
        n_words = sum(_number(cell) is None and _number(cell, True) is None for cell in filled)
        # pandas numbers the columns that have no names.
        is_numbered = filled[-_WIDE:] in [
            [str(i) for i in range(end - _WIDE, end)]
            for end in range(len(filled) - 3, len(filled) + 2)
        ]
        if names and filled and n_words == len(filled) and len(set(filled)) < _WIDE // 2:
            start, names = number, _with_second_row(names, row)
        elif n_words >= max(_WIDE, 0.9 * len(filled)) or (is_numbered and not header):
            start, names, header = number, row[: _filled_width(row)], line
        elif len(filled) >= _WIDE:
            break
        elif not header and (_is_note(row) or (start and not any(row))):
            start = number
    numbers = [
        number
        for number, line in lines.items()
        if number > start and line != header and not line.startswith("# ")
    ]
    while numbers and _is_note(split(lines[numbers[-1]])):
        numbers.pop()
    return numbers, names


def _with_second_row(names: Sequence[str], row: Sequence[str]) -> list[str]:
    """Units or axes below the names. A joint's name may stand over its x alone."""
    joined, above = [], ""
    for name, below in zip_longest(names, row[: _filled_width(row)], fillvalue=""):
        above = name or (above if below.lower() in ("y", "z") else "")
        joined.append(f"{above} {below}" if _is_filled(below) else above)
    return joined


def _is_note(row: Sequence[str]) -> bool:
    """A few cells that begin with words, unlike a lost hand's row, which begins with its time."""
    filled = list(filter(_is_filled, row))
    is_lost_hand = sum(bool(cell.strip()) for cell in row) >= _WIDE
    return bool(filled) and not is_lost_hand and _number(filled[0].replace(",", ".")) is None


def _fitted(row: list[str], width: int, line: int) -> list[str]:
    """A row that stops before the joints is a lost hand. One that stops among them is damaged."""
    n_filled = _filled_width(row)
    if n_filled > width or (len(row) < width and n_filled >= _WIDE // 2):
        raise unreadable(f"line {line}: Expected {width} values, got {n_filled}.")
    return row[:width] + [""] * (width - len(row))


def _filled_width(row: Sequence[str]) -> int:
    return next((len(row) - i for i, cell in enumerate(reversed(row)) if cell.strip()), 0)


def _is_filled(cell: str) -> bool:
    return cell.strip().lower() not in _MISSING


def _decimal_commas(rows: Sequence[Sequence[str]], width: int) -> list[bool]:
    """For each column. One of cells such as 1,234, which either mark fits, follows the others."""

    def has_point(cell: str) -> bool:
        return bool(_DECIMAL.fullmatch(cell)) and not _GROUPED.fullmatch(cell.replace(".", ","))

    votes = [0] * width
    if any("," in cell for row in rows for cell in row):
        for row in rows:
            for column, cell in enumerate(map(str.strip, row[:width])):
                votes[column] += has_point(cell.translate(_SWAP_MARKS)) - has_point(cell)
    return [(vote or sum(votes)) > 0 for vote in votes]


def _number(cell: str, has_decimal_commas: bool = False) -> float | None:
    """NaN for an empty cell, seconds for a date or a clock's time, and None for words."""
    cell = cell.strip().replace("−", "-")
    if not _is_filled(cell):
        return math.nan
    plain = cell.translate(_SWAP_MARKS) if has_decimal_commas else cell
    with suppress(ValueError):
        return float(re.sub(r"[^-+\d.]", "", plain) if _GROUPED.fullmatch(plain) else plain)
    if _CLOCK.fullmatch(cell):
        parts = reversed(cell.replace(",", ".").split(":"))
        return sum(float(part) * 60**power for power, part in enumerate(parts))
    if ":" in cell:
        with suppress(ValueError):
            moment = datetime.fromisoformat(cell)
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return None


def _flaw(line: int, column: int, cell: str) -> str:
    return f"line {line}: {cell.strip()[:40]!r} in column {column + 1} is not a number."
