"""Exporting and loading bundles."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch

from handcue import Bundle, BundleError, InputError, Recognizer
from handcue.exporters import bundle as exporter
from handcue.model.training.checkpoint import Checkpoint
from handcue.model.training.finetune.weights import Start
from handcue.model.training.recipes import recipe_named
from handcue.model.training.stream.losses import as_steps
from handcue.model.training.trainer import train
from handcue.runtime.bundle import DEFAULT_BUNDLE
from handcue.synthetic import perform


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    recipe = recipe_named(
        "tiny", {"steps": 10, "synthetic_minutes": 1, "network.dilations": [1, 2]}
    )
    return train(recipe, tmp_path_factory.mktemp("run") / "tiny.pt")


def test_stepping_the_exported_model_equals_torch_over_the_whole_sequence(checkpoint, tmp_path):
    exporter.export_bundle([checkpoint], tmp_path)
    graph, spdnet = Bundle.load(tmp_path).graphs["stream"], checkpoint.network().spdnet
    takes = [perform([label], fps=20).joints[:61] for label in ("circle", "two", "wave")]
    steps = as_steps(torch.tensor(np.stack(takes), dtype=torch.float32))
    with torch.no_grad():
        scores, encodings, *_ = spdnet(steps, *spdnet.zero_states(3))
    states = [state.numpy() for state in spdnet.zero_states(3)]
    for index in range(steps.shape[1]):
        feeds = [steps[:, index : index + 1].contiguous().numpy(), *states]
        score, encoding, _, *states = graph.run(dict(zip(graph.input_shapes, feeds, strict=True)))
        np.testing.assert_allclose(score[:, 0], scores[:, index], atol=1e-4)
        np.testing.assert_allclose(encoding[:, 0], encodings[:, index], atol=1e-4)


def test_export_refuses_a_graph_that_disagrees_with_torch(checkpoint, tmp_path, monkeypatch):
    export_graph = exporter.export_graph

    def export_then_drift(module, *arguments, **options):
        export_graph(module, *arguments, **options)
        with torch.no_grad():
            next(module.parameters()).mul_(1.5)

    monkeypatch.setattr(exporter, "export_graph", export_then_drift)
    with pytest.raises(BundleError, match="differs from torch"):
        exporter.export_bundle([checkpoint], tmp_path / "bundle")
    assert not (tmp_path / "bundle").exists()


def test_export_refuses_unfinished_training_and_a_folder_of_other_files(checkpoint, tmp_path):
    with pytest.raises(BundleError, match="not finished"):
        exporter.export_bundle([Checkpoint(checkpoint.recipe)], tmp_path)
    (tmp_path / "thesis.txt").write_text("mine")
    with pytest.raises(BundleError, match="something other"):
        exporter.export_bundle([checkpoint], tmp_path)


def test_the_shipped_graph_runs_in_stock_onnx_runtime(tmp_path):
    graph = Bundle.load().graphs["stream"]
    feeds = {
        name: np.zeros((1, *shape[1:]), np.float32)
        for name, shape in graph.input_shapes.items()
        if name != "joints"
    }
    joints = torch.tensor(perform(["circle"], fps=20).joints[None, :61], dtype=torch.float32)
    feeds["joints"] = as_steps(joints).contiguous().numpy()
    np.savez(tmp_path / "feeds.npz", **feeds)
    program = (
        "import sys, numpy, onnxruntime\n"
        "session = onnxruntime.InferenceSession(sys.argv[1])\n"
        "numpy.save('scores.npy', session.run(None, dict(numpy.load('feeds.npz')))[0])\n"
        "assert 'handcue' not in sys.modules"
    )
    command = [sys.executable, "-c", program, DEFAULT_BUNDLE / "stream.onnx"]
    subprocess.run(command, cwd=tmp_path, check=True)
    np.testing.assert_allclose(np.load(tmp_path / "scores.npy"), graph.run(feeds)[0], atol=1e-3)


@pytest.mark.parametrize(
    ("file", "contents", "reason"),
    [
        ("stream.onnx", "x", "stream.onnx is damaged"),
        ("tdn.onnx", None, "tdn.onnx"),
        ("manifest.json", None, "manifest.json"),
        ("manifest.json", "{", "manifest.json is damaged"),
        ("manifest.json", json.dumps({"format_version": 99}), "upgrade handcue"),
    ],
)
def test_a_damaged_or_newer_bundle_is_refused_by_name(tmp_path, file, contents, reason):
    folder = shutil.copytree(DEFAULT_BUNDLE, tmp_path / "mine")
    (folder / file).unlink()
    if contents:
        (folder / file).write_text(contents)
    with pytest.raises(BundleError, match=rf"mine.*{reason}"):
        Bundle.load(folder)


def test_a_manifest_with_only_the_first_thresholds_and_digests_serves_alike(tmp_path):
    folder = shutil.copytree(DEFAULT_BUNDLE, tmp_path / "released")
    fields = json.loads((folder / "manifest.json").read_text())
    first = ("critical", "closing_steps", "floor", "evidence", "patience", "unlisted_weight")
    fields["stream"]["thresholds"] = {name: fields["stream"]["thresholds"][name] for name in first}
    del fields["clip_unlisted_weight"], fields["sha256"]["weights.npz"]
    assert fields["stream"]["hindsight"] == 2
    (folder / "manifest.json").write_text(json.dumps(fields))
    frames = perform(script := ["swipe_left", "ok", "circle"]).frames()
    assert [one.label for one in Recognizer(model=folder).detect(frames)] == script
    assert Start.load(folder).label_delay_steps == 2


def test_weights_that_were_changed_are_refused_as_a_start(tmp_path):
    folder = shutil.copytree(DEFAULT_BUNDLE, tmp_path / "changed")
    with np.load(folder / "weights.npz") as arrays:
        zeros = {name: np.zeros_like(arrays[name]) for name in arrays}
    np.savez(folder / "weights.npz", **zeros)
    with pytest.raises(BundleError, match=r"weights\.npz is damaged"):
        Start.load(folder)


def test_a_misspelt_threshold_is_refused():
    with pytest.raises(InputError, match="flor"):
        Bundle.load().with_thresholds(flor=0.5)
