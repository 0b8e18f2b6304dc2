"""The committed bundles of our own networks still give the figures in docs/accuracy.md."""

import numpy as np
import pytest

from handcue import Bundle
from handcue.classification import classify
from handcue.detector.options import DetectorOptions
from handcue.model.datasets.catalog import dataset
from handcue.model.scoring.in_process import scored
from handcue.model.training.recipes import recipe_named
from handcue.model.training.trainer import train
from tests.support.processes import CHECKOUT

MODELS = CHECKOUT / "benchmarks" / "models"


@pytest.mark.parametrize(
    ("model", "name", "accuracy"),
    [("shrec17-14", "shrec17", 0.9643), ("shrec17-28", "shrec17-28", 0.9452)],
)
def test_clip_networks(datasets, model, name, accuracy):
    bundle = Bundle.load(MODELS / model)
    are_right = [
        classify(bundle, clip.recording, DetectorOptions()).label == clip.spans[0].label
        for clip in dataset(name).load("test")
    ]
    assert np.mean(are_right) == pytest.approx(accuracy, abs=0.003)
    assert sum(p.numel() for p in recipe_named(model).build_network().parameters()) < 500_000


@pytest.mark.parametrize(
    ("name", "detection", "false_positives"),
    [("shrec22", 0.955, 0.045), ("shrec22-alone", 0.934, 0.078), ("shrec21", 0.937, 0.044)],
)
def test_stream_networks(datasets, name, detection, false_positives):
    data = dataset(name.removesuffix("-alone"))
    tally = scored(Bundle.load(MODELS / name), data, data.load("test"))
    assert tally.detection_rate == pytest.approx(detection, abs=0.008)
    assert tally.false_positive_score == pytest.approx(false_positives, abs=0.008)


@pytest.mark.parametrize("name", ["shrec17-14", "default-clip", "default-stream"])
def test_the_recipes_train(datasets, tmp_path, name):
    changes = {"steps": 3, "validations": 1, "batch_size": 32, "network": {"width": 8}}
    if name != "shrec17-14":
        changes |= {"synthetic_minutes": 2, "data": {"synthetic": 1, "webcam": 1}}
    recipe = recipe_named(name, changes)
    labels = dataset("shrec17").labels if name == "shrec17-14" else recipe.labels
    assert train(recipe, tmp_path / "run.pt").manifest.labels == labels
