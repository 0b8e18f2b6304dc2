"""The recipes that `handcue train` knows by name."""

from collections.abc import Mapping
from typing import Any

from handcue.errors import InputError, validated
from handcue.labels import LABELS
from handcue.model.datasets.shrec_streams import SHREC21_LABELS, SHREC22_LABELS
from handcue.model.training.augment import Variation
from handcue.model.training.clip_task import ClipRecipe
from handcue.model.training.paper_recipes import PAPER_RECIPES
from handcue.model.training.stream_task import StreamRecipe
from handcue.model.training.task import Recipe

RECIPES: dict[str, Recipe] = {
    "default": StreamRecipe(
        labels=tuple(label for label in LABELS if label in SHREC22_LABELS + SHREC21_LABELS),
        data={"shrec22": 0.5, "shrec21": 0.35, "synthetic": 0.15},
        synthetic_minutes=120,
        steps=4000,
        batch_size=32,
    ),
    "shrec22": StreamRecipe(labels=SHREC22_LABELS, data={"shrec22": 1}, steps=3000, batch_size=32),
    "shrec21": StreamRecipe(labels=SHREC21_LABELS, data={"shrec21": 1}, steps=3000, batch_size=32),
    **{
        f"shrec17-{n_classes}": ClipRecipe(
            dataset=name,
            steps=3000,
            batch_size=128,
            variation=Variation(mirrored=0, viewpoint=8, wrist=5, anatomy=0.7, noise=0.7),
            trim=0.12,
            mixup=0.5,
            smoothing=0.1,
        )
        for n_classes, name in ((14, "shrec17"), (28, "shrec17-28"))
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
    for key, value in changes.items():
        outer, _, inner = key.partition(".")
        is_nested = inner and isinstance(settings.get(outer), dict)
        settings |= {outer: settings[outer] | {inner: value}} if is_nested else {key: value}
    return validated(type(RECIPES[name]), settings)
