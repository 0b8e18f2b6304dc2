"""Webcam streams of two people, tracked by MediaPipe Hands. Its spans are cues, not annotations."""

import csv
from functools import cache
from itertools import groupby

import numpy as np

from handcue.hands.layouts import Source
from handcue.model.datasets.annotated import Annotated, Span, Split, dataset_folder

_CUES = {
    "Links wischen": "swipe_left",
    "Rechts wischen": "swipe_right",
    "nach oben wischen": "swipe_up",
    "nach unten wischen": "swipe_down",
    "faust schließen": "grab",
    "hand links drehen": "rotate_ccw",
    "hand rechts drehen": "rotate_cw",
}
WEBCAM_LABELS = tuple(_CUES.values())
_RECORDINGS = {
    "train": ("person_a_1", "person_a_2"),
    "validation": ("person_a_3",),
    "test": ("person_b_1", "person_b_2"),
}
_SOURCE = Source(layout="mediapipe", mirrored=True, image_size=(1280, 720))
_FIRST_LANDMARK_COLUMN = 4


@cache
def load_webcam(split: Split) -> list[Annotated]:
    root = dataset_folder(
        "webcam",
        "person_a_1.csv",
        "https://github.com/Jxshyz/Gesture_Recognition (as CSV, see docs/training.md)",
    )
    streams = []
    for name in _RECORDINGS[split]:
        _, *rows = csv.reader((root / f"{name}.csv").read_text(encoding="utf-8").splitlines())
        seconds = np.array([row[0] for row in rows], float)
        joints = np.array([row[_FIRST_LANDMARK_COLUMN:] for row in rows], float).reshape(-1, 21, 3)
        cues = []
        for (colour, text), run in groupby(range(len(rows)), lambda i: rows[i][1:3]):  # noqa: B023
            if colour == "green":
                frames = list(run)
                cues.append(Span(_CUES[text], frames[0], frames[-1]))
        streams.append(Annotated(name, _SOURCE, (seconds - seconds[0]) * 1000, joints, tuple(cues)))
    return streams
