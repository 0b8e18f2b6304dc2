"""A user's own recordings: a folder of clips for each label, or streams with a table of spans."""

import csv
import io
import json
import math
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple, NoReturn

import numpy as np

from handcue.errors import InputError
from handcue.hands.recording import Recording
from handcue.labels import NONE
from handcue.recordings.faults import blaming
from handcue.recordings.options import Fields
from handcue.recordings.reader import read_recording

SPANS_FILE = "spans.csv"
_COLUMNS = ("file", "label", "start", "end")
_NOT_RECORDINGS = ("readme", "license", "thumbs.db", "desktop.ini", "__macosx")
_VALIDATION_SHARE = 0.2
# A span may be rounded up past the last frame.
_OVERRUN_MS = 500


class Mark(NamedTuple):
    """A gesture, in milliseconds on its recording's clock."""

    label: str
    start: float
    end: float


@dataclass(frozen=True)
class UserRecording:
    name: str
    person: str | None
    recording: Recording
    marks: tuple[Mark, ...]
    is_clip: bool  # its one mark spans it all, and the gesture is somewhere inside


@dataclass(frozen=True)
class UserData:
    labels: tuple[str, ...]
    train: Sequence[UserRecording]
    validation: Sequence[UserRecording]
    people_held_out: tuple[str, ...]


def counts_of(recordings: Sequence[UserRecording]) -> Counter[str]:
    return Counter(mark.label for own in recordings for mark in own.marks)


def read_user_recordings(folder: Path, source: Fields, fps: float | None) -> list[UserRecording]:
    """`source` and `fps` are as for `read_recording`, and hold for every file."""
    if not folder.is_dir():
        raise _bad(f"{folder} is not a folder.")
    read = _streams if (folder / SPANS_FILE).exists() else _clips
    return list(read(folder, source, fps)) or _no_gestures(folder)


def _no_gestures(folder: Path) -> NoReturn:
    raise _bad(
        f"{folder} holds no gestures. Give each label a folder of clips, or list the streams' "
        f"gestures in {SPANS_FILE}."
    )


def load_user_data(folder: Path, source: Fields, fps: float | None) -> UserData:
    """The recordings, split for training."""
    recordings = read_user_recordings(folder, source, fps)
    labels = tuple(sorted(counts_of(recordings))) or _no_gestures(folder)
    validation, people = _held_out(recordings, np.random.default_rng(0))
    names = {own.name for own in validation}
    return UserData(
        labels, [own for own in recordings if own.name not in names], validation, people
    )


def _clips(folder: Path, source: Fields, fps: float | None) -> Iterator[UserRecording]:
    """LABEL/FILE, or LABEL/PERSON/FILE."""
    for path in sorted(folder.rglob("*")):
        parts = path.relative_to(folder).parts
        is_litter = parts[-1].lower().partition(".")[0] in _NOT_RECORDINGS or any(
            part.startswith(".") or part.lower() in _NOT_RECORDINGS for part in parts
        )
        if path.is_dir() or len(parts) < 2 or is_litter:
            continue
        recording, label = read_recording(path, source, fps), _composed(parts[0])
        marks = () if label == NONE else (Mark(label, -math.inf, math.inf),)
        yield UserRecording(
            "/".join(parts), parts[1] if len(parts) > 2 else None, recording, marks, True
        )


def _streams(folder: Path, source: Fields, fps: float | None) -> Iterator[UserRecording]:
    by_file = defaultdict(list)
    for line, row in _rows(folder / SPANS_FILE):
        name = row["file"].replace("\\", "/")
        if not (folder / name).is_file():
            raise _bad(f"{folder / SPANS_FILE}: line {line}: No file {name[:80]!r} is beside it.")
        by_file[name].append((line, row))
    for name, rows in by_file.items():
        recording = read_recording(folder / name, source, fps)
        times = [frame["t"] for frame in recording.frames()]
        marks = []
        for line, row in rows:
            if row["label"] not in ("", NONE):
                with blaming(f"{folder / SPANS_FILE}: line {line}"):
                    marks.append(_mark(row, times[0], max(times)))
        marks.sort(key=lambda mark: mark.start)
        for one, later in pairwise(marks):
            if later.start < one.end:
                raise _bad(f"{SPANS_FILE}: {one.label!r} and {later.label!r} overlap in {name}.")
        person = rows[0][1].get("person") or name.rpartition("/")[0] or None
        yield UserRecording(name, person, recording, tuple(marks), False)


def _rows(path: Path) -> Iterator[tuple[int, dict[str, str]]]:
    """The rows below the header, by line."""
    contents = path.read_bytes()
    try:
        text = contents.decode(json.detect_encoding(contents))
    except UnicodeDecodeError:
        raise _bad(f"{path} is not UTF-8. Save it as CSV UTF-8.") from None
    for separator in ",;\t":
        table = csv.reader(io.StringIO(text, None), delimiter=separator, skipinitialspace=True)
        headers = ([cell.strip().lower() for cell in row] for row in table)
        if names := next((header for header in headers if set(_COLUMNS) <= set(header)), None):
            break
    else:
        raise _bad(f"{path} needs a header with {', '.join(_COLUMNS)}, and optionally person.")
    for row in table:
        cells = [cell.strip() for cell in row]
        if any(cells[len(names) :]):
            raise _bad(f"{path}: line {table.line_num} has more cells than the header.")
        if any(cells) and [cell.lower() for cell in cells] != names:
            yield table.line_num, dict(zip(names, cells + [""] * len(names), strict=False))


def _mark(row: dict[str, str], first_ms: float, last_ms: float) -> Mark:
    try:
        start, end = (first_ms + 1000 * float(row[n].replace(",", ".")) for n in ("start", "end"))
    except ValueError:
        start = end = math.nan
    if not first_ms <= start < end <= last_ms + _OVERRUN_MS:
        raise _bad(
            f"`start` and `end` must be rising seconds from the first frame of {row['file']}, "
            f"which lasts {(last_ms - first_ms) / 1000:.1f} s, not {row['start']!r} and "
            f"{row['end']!r}."
        )
    return Mark(_composed(row["label"]), start, end)


def _held_out(
    recordings: Sequence[UserRecording], rng: np.random.Generator
) -> tuple[list[UserRecording], tuple[str, ...]]:
    """Whole people if that leaves every label on both sides, and else whole recordings."""
    total = counts_of(recordings)
    people = sorted({own.person for own in recordings if own.person})
    n_people = max(1, round(_VALIDATION_SHARE * len(people)))
    order = [people[i] for i in rng.permutation(len(people))]
    for first in range(len(order)):
        chosen = (order * 2)[first : first + n_people]
        theirs = [own for own in recordings if own.person in chosen]
        counts = counts_of(theirs)
        if all(0 < counts[label] < total[label] for label in total):
            return theirs, tuple(sorted(chosen))
    held: list[UserRecording] = []
    counts = Counter()
    for own in (recordings[i] for i in rng.permutation(len(recordings))):
        mine = counts_of([own])
        is_wanted = any(counts[label] < _VALIDATION_SHARE * total[label] for label in mine)
        if is_wanted and all(counts[label] + mine[label] < total[label] for label in mine):
            held.append(own)
            counts += mine
    if lacking := [label for label in total if not counts[label]]:
        raise _bad(
            f"Too few recordings of {', '.join(map(repr, lacking))}: each label must be in one "
            "file to learn from and in another to check on. For a few examples, use handcue teach."
        )
    quiet = [own for own in recordings if not own.marks]
    return held + quiet[1 :: round(1 / _VALIDATION_SHARE)], ()


def _composed(label: str) -> str:
    """macOS spells the accents in a folder's name apart from their letters."""
    return unicodedata.normalize("NFC", label)


def _bad(message: str) -> InputError:
    return InputError("bad_dataset", message)
