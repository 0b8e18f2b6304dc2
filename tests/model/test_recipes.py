"""Whatever is committed is what its recipe makes."""

import json

import pytest
from typer.testing import CliRunner

from handcue import Bundle
from handcue.cli.main import app
from handcue.labels import LABELS, ON_REQUEST
from handcue.model.training.bundles import train_parts
from handcue.model.training.recipes import RECIPES
from handcue.runtime.bundle import DEFAULT_BUNDLE
from tests.support.processes import CHECKOUT

BENCHMARK_BUNDLES = sorted((CHECKOUT / "benchmarks/models").iterdir())


@pytest.mark.parametrize("folder", [DEFAULT_BUNDLE, *BENCHMARK_BUNDLES], ids=lambda one: one.name)
def test_a_committed_manifest_has_its_recipe_but_for_the_seed(folder):
    manifest = Bundle.load(folder).manifest
    for part, training in manifest.training.items():
        is_default = folder == DEFAULT_BUNDLE
        recipe = RECIPES[f"default-{part}" if is_default else folder.name]
        stated = type(recipe)(**training["recipe"])
        assert stated == (recipe if is_default else recipe.model_copy(update={"seed": stated.seed}))
        if thresholds := getattr(recipe, "thresholds", None):
            assert manifest.stream.thresholds == thresholds


@pytest.mark.slow
def test_one_command_builds_the_default_bundle_and_does_no_step_twice(
    datasets, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    brief = {"synthetic_minutes": 2, "batch_size": 6, "validations": 2, "refit_from": 0.5}
    brief["data"] = {"synthetic": 1}
    command = ["train", "default", "--steps", "4"]
    command += [f"--set={key}={json.dumps(value)}" for key, value in brief.items()]
    assert CliRunner().invoke(app, command).exit_code == 0
    manifest = Bundle.load("runs/default").manifest
    assert (manifest.usual_labels, manifest.on_request) == (LABELS, ON_REQUEST)
    assert manifest.stream and manifest.clip and manifest.teaching
    assert Bundle.load("runs/default-left-out").manifest.sha256 != manifest.sha256

    saved = {path: path.stat().st_mtime_ns for path in tmp_path.glob("runs/*.pt")}
    train_parts("default", brief | {"steps": 4}, tmp_path / "runs/default", "cpu")
    assert len(saved) == 2 and saved == {path: path.stat().st_mtime_ns for path in saved}
