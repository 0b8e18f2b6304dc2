import json
import os
import subprocess
import sys

import numpy as np
import pytest
from matplotlib.image import imread

from handcue.detector.listening import Listening
from handcue.detector.offline import detect
from handcue.hands.layouts import Source
from handcue.model.datasets.annotated import Annotated, Span
from handcue.model.datasets.catalog import dataset
from handcue.model.scoring.detection import Prediction, Tally, in_frames, shrec22_hit
from handcue.model.scoring.evaluation import Evaluation, Outcome
from handcue.model.scoring.pictures import confusion_picture, timeline_picture
from handcue.runtime.bundle import Bundle

ODD_LABEL = r"$\oops$"
WITHOUT_TORCH = "import sys; sys.modules['torch'] = None; from handcue.cli.main import app; app()"


@pytest.fixture
def evaluation():
    """Half a minute with a hit, a wrong label, a false alarm, and a miss that runs past the end."""
    spans = (Span("ok", 20, 60), Span("two", 100, 140), Span("ok", 590, 620))
    stream = Annotated("a", Source.canonical(), np.arange(601) * 50.0, np.ones((601, 21, 3)), spans)
    predictions = [
        Prediction("ok", 22, 60, 30),
        Prediction("ok", 100, 140, 110),
        Prediction(ODD_LABEL, 300, 320, 310),
    ]
    return Evaluation(ODD_LABEL, [Outcome(stream, predictions)], shrec22_hit)


def test_figures_overall_and_by_label(evaluation):
    assert evaluation.figures() == {
        "gestures": 3,
        "detection_rate": 0.3333,
        "false_positive_score": 0.6667,
        "delay_frames": 10,
        "delay_ms": 500,
        "false_alarms_per_minute": 4,
    }
    assert evaluation.figures("ok")["detection_rate"] == 0.5
    assert evaluation.figures("two")["delay_frames"] is None
    assert evaluation.figures(ODD_LABEL)["detection_rate"] is None
    assert evaluation.figures(ODD_LABEL)["false_alarms_per_minute"] == 2


def test_confusion_pairs_gestures_with_what_overlaps_them(evaluation):
    names, counts = evaluation.confusion_matrix()
    assert names == [ODD_LABEL, "ok", "two", "none"]
    assert counts == [[0, 0, 0, 0], [0, 1, 0, 1], [0, 1, 0, 0], [1, 0, 0, 0]]


@pytest.mark.parametrize(
    ("draw", "texts"),
    [(confusion_picture, ["1"] * 4), (timeline_picture, ["ok", "two", "ok", "ok", ODD_LABEL])],
)
def test_pictures_show_every_error_with_labels_as_plain_text(evaluation, draw, texts):
    figure = draw(evaluation)
    figure.draw_without_rendering()
    assert [text.get_text() for text in figure.axes[0].texts] == texts


def test_eval_needs_no_torch_and_agrees_with_the_library(datasets, tmp_path):
    command = ["eval", "--dataset", "shrec22", "--split", "validation", "--report", tmp_path]
    printed = subprocess.check_output(
        [sys.executable, "-c", WITHOUT_TORCH, *command],
        env=os.environ | {"HANDCUE_DATASETS": str(datasets)},
        text=True,
        timeout=300,
    )
    data, bundle, tally = dataset("shrec22"), Bundle.load(), Tally()
    for stream in data.load("validation"):
        found = detect(bundle, stream.recording, Listening(only=data.labels))
        tally.add(stream.spans, in_frames(found, stream.times_ms), data.is_hit)

    scores = json.loads((tmp_path / "scores.json").read_text())
    assert tally.detection_rate > 0.8
    assert scores["overall"].items() >= tally.figures().items()
    assert set(scores["labels"]) <= set(data.labels)
    overall = next(line.split() for line in printed.splitlines() if line.startswith("overall"))
    assert overall[1:3] == [str(tally.n_gestures), f"{tally.detection_rate:.3f}"]
    assert all(imread(tmp_path / name).std() > 0.05 for name in ("confusion.png", "timeline.png"))
