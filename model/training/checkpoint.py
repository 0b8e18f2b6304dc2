"""A training run on disk: enough to resume it, and once finished, to export it."""

import copy
import math
import pickle
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import torch

from handcue.errors import InputError
from handcue.files import written_whole
from handcue.model.networks.network import Network
from handcue.model.training.task import Recipe
from handcue.runtime.manifest import Manifest


@dataclass
class Checkpoint:
    recipe: Recipe
    step: int = 0
    history: list[dict[str, float]] = field(default_factory=list)
    best_figures: dict[str, float] = field(default_factory=dict)
    best_weights: dict[str, Any] = field(default_factory=dict)
    # Those that `best_figures` are of, if validation has joined the training data since.
    judged_weights: dict[str, Any] = field(default_factory=dict)
    progress: dict[str, Any] = field(default_factory=dict)
    manifest: Manifest | None = None

    def record(self, step: int, figures: dict[str, float], weights: dict[str, Any]) -> None:
        """Keep `weights` if their first figure is the lowest yet, or if there are no figures."""
        self.step = step
        self.history.append({"step": step, **figures})
        if not figures:
            self.judged_weights = self.judged_weights or self.best_weights
        error = next(iter(figures.values()), -math.inf)
        if error <= next(iter(self.best_figures.values()), math.inf):
            self.best_figures = figures or self.best_figures
            self.best_weights = copy.deepcopy(weights)

    @property
    def is_trained(self) -> bool:
        """Whether it has taken all its steps, or validation has stopped improving."""
        errors = [[*figures.values()][1] for figures in self.history if len(figures) > 1]
        n_in_vain = len(errors) - 1 - errors.index(min(errors)) if errors else 0
        return self.step == self.recipe.steps or 0 < self.recipe.patience <= n_in_vain

    def network(self) -> Network:
        """The best network, ready to run."""
        network = self.recipe.build_network()
        try:
            network.load_state_dict(self.best_weights)
        except RuntimeError:
            raise InputError(
                "bad_checkpoint",
                "This checkpoint is of another release's network. Export it with that release, "
                "whose bundles still serve, or train it again.",
            ) from None
        return network.eval()

    def save(self, path: Path) -> None:
        """Replace the file in one move, so that a crash leaves the last whole checkpoint."""
        contents = vars(self) | {
            "kind": type(self.recipe).__name__,
            "recipe": self.recipe.model_dump(mode="json"),
            "manifest": self.manifest and self.manifest.model_dump(mode="json"),
        }
        path.parent.mkdir(parents=True, exist_ok=True)
        with written_whole(path) as file:
            torch.save(contents, file)

    @classmethod
    def load(cls, path: Path, kinds: Iterable[type[Recipe]]) -> Self:
        """`kinds` are the classes that its recipe may be of."""
        try:
            contents = torch.load(path, map_location="cpu", weights_only=True)
            name = contents.pop("kind")
        except (OSError, RuntimeError, EOFError, KeyError, pickle.UnpicklingError) as error:
            reason = error.strerror if isinstance(error, OSError) else "handcue did not write it"
            raise InputError("bad_checkpoint", f"Cannot load {path}: {reason}.") from None
        kind = next((kind for kind in kinds if kind.__name__ == name), None)
        if kind is None:
            raise InputError("other_recipe", f"{path} was trained with another kind of recipe.")
        contents["recipe"] = kind(**contents["recipe"])
        contents["manifest"] = contents["manifest"] and Manifest(**contents["manifest"])
        return cls(**contents)
