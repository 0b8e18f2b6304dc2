"""What the trainer needs: a recipe (the settings) and the task that it sets."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import torch
from pydantic import BaseModel, ConfigDict, Field
from torch import Tensor

from handcue.model.networks.network import Network
from handcue.model.training.muon import Muon
from handcue.runtime.manifest import Manifest

_WARM_UP = 0.03


class Recipe(BaseModel, ABC):
    """Everything that decides a training run, so the same recipe gives the same weights."""

    model_config = ConfigDict(frozen=True, extra="forbid", validate_by_name=True)

    seed: int = 0
    steps: int = Field(gt=0)
    batch_size: int = Field(gt=0)
    learning_rate: float = Field(3e-3, gt=0)
    weight_decay: float = Field(0.05, ge=0)
    clip_norm: float = Field(1.0, ge=0, description="Of the gradient; 0 for no clipping.")
    averaging: float = Field(0.998, ge=0, lt=1, description="Decay of the weights' average.")
    validations: int = Field(20, gt=0, description="How often to validate and save, in all.")
    patience: int = Field(
        0, ge=0, description="Stop after so many validations with no better figure; 0 for never."
    )
    refit_from: float = Field(
        1, ge=0, le=1, description="Share of the steps after which validation joins training."
    )
    muon: bool = Field(False, description="Whether hidden matrices take orthogonalised steps.")
    network: dict[str, Any] = Field({}, description="Arguments of the network.")

    @abstractmethod
    def build_network(self) -> Network:
        """The untrained network. This needs no data."""

    @abstractmethod
    def task(self, device: torch.device) -> "Task": ...


class Task(ABC):
    def __init__(self, recipe: Recipe, device: torch.device) -> None:
        self.recipe = recipe
        self.device = device
        self.network = recipe.build_network().to(device)

    @abstractmethod
    def loss(self, step: int) -> Tensor:
        """The loss of `self.network` on a new batch, drawn with torch's own generator."""

    @abstractmethod
    def validate(self, network: Any) -> dict[str, float]:
        """Figures on the validation split. The first chooses the weights: lower is better."""

    @abstractmethod
    def finish(self, network: Any) -> Manifest:
        """Fit what comes after gradient descent, such as thresholds, and describe the result."""

    def is_refitting(self, step: int) -> bool:
        """Whether the validation split has joined the training data, and so can judge no more."""
        return step >= self.recipe.refit_from * self.recipe.steps

    def optimizers(self) -> list[torch.optim.Optimizer]:
        decay = self.recipe.weight_decay
        parameters = [p for p in self.network.parameters() if p.requires_grad]
        hidden = {p: None for p in parameters if self.recipe.muon and _is_hidden(p)}
        groups: list[dict[str, Any]] = [
            {"params": [p for p in parameters if p.ndim > 1 and p not in hidden]},
            {"params": [p for p in parameters if p.ndim <= 1], "weight_decay": 0.0},
        ]
        adam = torch.optim.AdamW(groups, weight_decay=decay, fused=True)
        if not hidden:
            return [adam]
        return [adam, Muon(hidden, decay)]

    def rate_factor(self, step: int) -> float:
        """The share of the learning rate to use at `step`: a short warm-up, then a cosine."""
        done = (step + 1) / self.recipe.steps
        return min(done / _WARM_UP, 0.01 + 0.99 * (1 + math.cos(math.pi * done)) / 2)


def _is_hidden(parameter: Tensor) -> bool:
    """Whether it is the matrix of a wide layer. The narrow ones give scores."""
    return parameter.ndim == 2 and min(parameter.shape) >= 64


def with_changes(settings: dict[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    settings = dict(settings)
    for key, value in changes.items():
        outer, _, inner = key.partition(".")
        is_nested = inner and isinstance(settings.get(outer), dict)
        settings |= {outer: settings[outer] | {inner: value}} if is_nested else {key: value}
    return settings
