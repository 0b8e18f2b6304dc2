"""The recipes that `handcue train` knows by name."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from handcue.errors import InputError, validated
from handcue.hands.variation import Variation
from handcue.labels import LABELS, ON_REQUEST
from handcue.model.datasets.shrec_streams import SHREC21_LABELS, SHREC22_LABELS
from handcue.model.training.checkpoint import Checkpoint
from handcue.model.training.clip.cut_task import CutRecipe
from handcue.model.training.clip.task import ClipRecipe
from handcue.model.training.data.sources import SYNTHETIC, SYNTHETIC_PAGING, SYNTHETIC_PLAIN
from handcue.model.training.papers.recipes import PAPER_RECIPES
from handcue.model.training.stream.task import StreamRecipe
from handcue.model.training.stream.thresholds import (
    CROSS_SUBJECT_THRESHOLDS,
    DEFAULT_THRESHOLDS,
    SHREC22_THRESHOLDS,
)
from handcue.model.training.task import Recipe, with_changes

_ANY_PERSON = Variation(tempo=0.28, viewpoint=16, wrist=14, reach=0.3, anatomy=1.4)
_ANY_SENSOR = Variation(
    tempo=0.28,
    viewpoint=12,
    wrist=12,
    reach=0.25,
    anatomy=1.2,
    camera=0.3,
    clean=0.15,
    glitches=0.1,
)
_EVERY_SOURCE = {
    **{"shrec22-c": 0.16, "shrec21": 0.09, "shrec17": 0.05, "webcam": 0.03, "webcam_clips": 0.045},
    **{"hagrid": 0.075, "leap_poses": 0.06, "washing": 0.035, "signs": 0.02},
    **{SYNTHETIC: 0.26, SYNTHETIC_PAGING: 0.1, SYNTHETIC_PLAIN: 0.075},
}
_CONTEST = StreamRecipe(
    labels=SHREC22_LABELS,
    data={"shrec22": 1},
    variation=_ANY_PERSON,
    label_delay_steps=2,
    thresholds=CROSS_SUBJECT_THRESHOLDS,
    crop_steps=56,
    muon=True,
    learning_rate=5e-3,
    steps=2000,
    batch_size=64,
    validations=4,
)

RECIPES: dict[str, Recipe] = {
    "default-stream": StreamRecipe(
        labels=LABELS + ON_REQUEST,
        data=_EVERY_SOURCE,
        synthetic_minutes=1800,
        variation=_ANY_SENSOR,
        unannotated_weight=0.25,
        label_delay_steps=2,
        restaged=0.25,
        false_event_weight=0.06,
        agreement_weight=0.15,
        as_if_taught=0.12,
        primer_crops=800,
        contrastive_weight=0.05,
        network={"dropout": 0},
        thresholds=DEFAULT_THRESHOLDS,
        muon=True,
        learning_rate=5e-3,
        crop_steps=56,
        refit_from=0.6,
        steps=10500,
        batch_size=96,
    ),
    "default-clip": CutRecipe(
        names=LABELS + ON_REQUEST,
        dataset="shrec17",
        dataset_weight=0.26,
        data={
            **{"shrec22-c": 0.07, "shrec21": 0.08, "shrec17": 0.03, "webcam": 0.02},
            **{"webcam_clips": 0.03, "hagrid": 0.1, "leap_poses": 0.08, "washing": 0.02},
            SYNTHETIC: 0.31,
        },
        synthetic_minutes=1200,
        variation=_ANY_SENSOR,
        n_frames=31,
        trim=0.08,
        smoothing=0.05,
        network={"dropout": 0},
        muon=True,
        learning_rate=5e-3,
        weight_decay=0.1,
        refit_from=0.6,
        steps=6000,
        batch_size=128,
        validations=10,
    ),
    "shrec22": _CONTEST.model_copy(
        update={
            "data": {"shrec22": 0.6, SYNTHETIC: 0.4},
            "synthetic_minutes": 600,
            "restaged": 0.15,
            "network": {"dropout": 0},
            "thresholds": SHREC22_THRESHOLDS,
            "refit_from": 0.25,
            "steps": 4000,
            "validations": 8,
        }
    ),
    "shrec22-alone": _CONTEST,
    "shrec21": _CONTEST.model_copy(update={"labels": SHREC21_LABELS, "data": {"shrec21": 1}}),
    **{
        f"shrec17-{n_classes}": ClipRecipe(
            dataset="shrec17-28",
            merged_to=merged_to,
            n_frames=37,
            network={"members": 2, "width": 96, "groups": 10, "dropout": 0, "head_dropout": 0.4},
            refit_from=0.4,
            variation=Variation(viewpoint=4, wrist=2, anatomy=0.9, noise=0.7),
            trim=0.06,
            smoothing=0.1,
            muon=True,
            learning_rate=6e-3,
            weight_decay=0.2,
            steps=1700,
            batch_size=128,
            validations=10,
        )
        for n_classes, merged_to in ((14, "shrec17"), (28, None))
    },
    **PAPER_RECIPES,
    # Needs no data and takes seconds: for trying the commands, not for use.
    "tiny": StreamRecipe(
        labels=("swipe_left", "swipe_right", "two"),
        data={"synthetic": 1},
        synthetic_minutes=6,
        network={"width": 24, "memory": 32, "dilations": [1], "embedding": 8},
        crop_steps=24,
        steps=200,
        batch_size=12,
        learning_rate=1e-2,
        validations=2,
    ),
}


def recipe_named(name: str, changes: Mapping[str, Any] = {}) -> Recipe:
    """A recipe with `changes` made. A dotted key, as `network.width`, reaches into a setting."""
    if name not in RECIPES:
        raise InputError("unknown_recipe", f"No recipe {name!r}; use one of {', '.join(RECIPES)}.")
    settings = RECIPES[name].model_dump(mode="json")
    return validated(type(RECIPES[name]), with_changes(settings, changes))


def load_checkpoint(path: Path) -> Checkpoint:
    """Of any of these recipes."""
    return Checkpoint.load(path, map(type, RECIPES.values()))
