"""DD-Net's recipes and tasks for handcue's trainer: trimmed clips, and windows of streams."""

from abc import abstractmethod
from functools import cached_property, partial

import numpy as np
import torch
from pydantic import Field
from torch import Tensor
from torch.nn import functional

from benchmarks.ddnet.network import DDNet
from benchmarks.ddnet.preprocessing import N_FRAMES, median_filtered, preprocessed, resampled
from benchmarks.ddnet.stream import Rule, best_rule, hand_of, n_errors, tried_rules, window_scores
from handcue.arrays import Array
from handcue.model.datasets.annotated import Annotated
from handcue.model.datasets.catalog import dataset
from handcue.model.training.clip import task as clip_task
from handcue.model.training.data.augment import interpolated
from handcue.model.training.task import Recipe, Task
from handcue.runtime.manifest import ClipSpec, Manifest

# A sliding window is tuned twice: for the fewest errors, and for those within 12 frames.
MOST_DELAY = {"accurate": np.inf, "prompt": 12}
_CUTS_PER_CLIP = 24


class DDNetRecipe(Recipe):
    dataset: str
    refit_from: float = Field(0.7, description="Share of the steps before validation joins.")
    smoothing: float = 0
    trim: float = Field(0.1, description="Share of a clip's frames that may be dropped.")
    distortion: float = Field(0, description="Spread of a random linear map of the joints.")

    @property
    def n_classes(self) -> int:
        return len(dataset(self.dataset).labels)

    def build_network(self) -> DDNet:
        return DDNet(self.n_classes, **self.network)

    def task(self, device: torch.device) -> "DDNetTask":
        return OfflineTask(self, device)


class DDNetWindowRecipe(DDNetRecipe):
    window: int = Field(description="Frames in a window.")
    lag: int = Field(description="A window takes the label of this many frames before its last.")
    tempo: float = Field(0.15, description="Spread of the logarithm of a window's speed.")

    @property
    def n_classes(self) -> int:
        return super().n_classes + 1

    def task(self, device: torch.device) -> "DDNetTask":
        return WindowTask(self, device)


@torch.no_grad()
def scores_of(network: DDNet, clips: Array) -> Array:
    return network(torch.from_numpy(clips)).numpy()


def clip_figures(
    network: DDNet, clips: list[Annotated], labels: tuple[str, ...]
) -> dict[str, float]:
    """The error is the one that picks the weights of handcue's own clip network."""
    scores = scores_of(network, np.concatenate([preprocessed(c.joints[None]) for c in clips]))
    truth = np.array([labels.index(clip.spans[0].label) for clip in clips])
    return clip_task.clip_figures(torch.from_numpy(scores), torch.from_numpy(truth))


def tuned_rule(figures: dict[str, float], aim: str) -> Rule:
    """The rule that a window's validation chose for `aim`, one of `MOST_DELAY`."""
    return Rule(*(figures[f"{aim}_{field}"] for field in Rule._fields))


class DDNetTask(Task):
    recipe: DDNetRecipe
    network: DDNet

    def __init__(self, recipe: DDNetRecipe, device: torch.device) -> None:
        super().__init__(recipe, device)
        self.data = dataset(recipe.dataset)
        self.validation = self.data.load("validation")
        self.everything = self.data.load("train") + self.validation

    @abstractmethod
    def draw(self, n_recordings: int) -> tuple[Tensor, Tensor]:
        """Inputs (batch, 32, 22, 3) and classes (batch,), from that many of `everything`."""

    def loss(self, step: int) -> Tensor:
        held_out = 0 if self.is_refitting(step) else len(self.validation)
        clips, classes = self.draw(len(self.everything) - held_out)
        maps = torch.eye(3) + self.recipe.distortion * torch.randn(len(clips), 3, 3)
        features = self.network.features((clips.flatten(1, 2) @ maps).view_as(clips))
        with torch.autocast("cpu", torch.bfloat16):
            logits = self.network.logits(*features)
        return functional.cross_entropy(
            logits.float(), classes, label_smoothing=self.recipe.smoothing
        )

    def finish(self, network: DDNet) -> Manifest:
        clip = ClipSpec(rate_hz=30, n_frames=N_FRAMES)
        return Manifest(labels=self.data.labels, clip=clip, training={"data": [self.data.credit]})


class OfflineTask(DDNetTask):
    @cached_property
    def cuts(self) -> Tensor:
        """Shape (clips, cuts, 32, 22, 3), made once: clips of unequal length do not batch."""
        rng = np.random.default_rng(self.recipe.seed)

        def cut(joints: Array) -> Array:
            n = len(joints)
            kept = round(n * (1 - self.recipe.trim * rng.random()))
            run = rng.integers(n - kept + 1) + np.arange(kept)
            frames = run if rng.random() < 0.5 else np.sort(rng.permutation(n)[:kept])
            return resampled(joints[None, frames])[0]

        filtered = (median_filtered(clip.joints[None])[0] for clip in self.everything)
        return torch.from_numpy(
            np.array([[cut(joints) for _ in range(_CUTS_PER_CLIP)] for joints in filtered])
        )

    @cached_property
    def classes(self) -> Tensor:
        return torch.tensor([self.data.labels.index(c.spans[0].label) for c in self.everything])

    def draw(self, n_recordings: int) -> tuple[Tensor, Tensor]:
        chosen = torch.randint(n_recordings, (self.recipe.batch_size,))
        return self.cuts[chosen, torch.randint_like(chosen, _CUTS_PER_CLIP)], self.classes[chosen]

    def validate(self, network: DDNet) -> dict[str, float]:
        return clip_figures(network, self.validation, self.data.labels)


class WindowTask(DDNetTask):
    recipe: DDNetWindowRecipe

    def __init__(self, recipe: DDNetWindowRecipe, device: torch.device) -> None:
        super().__init__(recipe, device)
        self.hands = torch.from_numpy(np.concatenate([hand_of(one) for one in self.everything]))
        self.starts = torch.tensor([0, *(len(one.joints) for one in self.everything)]).cumsum(0)
        self.classes = torch.zeros(len(self.hands), dtype=torch.long)
        for start, stream in zip(self.starts, self.everything, strict=False):
            for label, first, last in stream.spans:
                self.classes[start + first : start + last + 1] = 1 + self.data.labels.index(label)
        # Half of the windows show no gesture, and the labels share the other half evenly.
        counts = self.classes.bincount().double()
        odds = torch.where(self.classes > 0, 1 / len(self.data.labels), 1) / counts[self.classes]
        self.cumulative_odds = odds.cumsum(0)

    def draw(self, n_recordings: int) -> tuple[Tensor, Tensor]:
        recipe, size = self.recipe, self.recipe.batch_size
        total = self.cumulative_odds[self.starts[n_recordings] - 1]
        chosen = torch.searchsorted(self.cumulative_odds, total * torch.rand(size).double())
        offsets = torch.arange(1 - recipe.window, 1) + recipe.lag
        positions = chosen[:, None] + offsets * (recipe.tempo * torch.randn(size, 1).double()).exp()
        stream = torch.searchsorted(self.starts, chosen, right=True)[:, None]
        positions = positions.clamp(self.starts[stream - 1], self.starts[stream] - 1)
        windows = interpolated(self.hands, positions).numpy()
        return torch.from_numpy(preprocessed(windows)), self.classes[chosen]

    def validate(self, network: DDNet) -> dict[str, float]:
        """The rules are tuned here and kept among the figures, since later nothing is held out."""
        score, recipe = partial(scores_of, network), self.recipe
        scores = [window_scores(score, hand_of(one), recipe.window) for one in self.validation]
        tallies = tried_rules(self.validation, scores, recipe.lag)
        figures = {}
        for aim, most_delay in MOST_DELAY.items():
            rule = best_rule(tallies, most_delay)
            tally = tallies[rule]
            found = {"error": n_errors(tally) / tally.n_gestures, "delay": tally.delay_frames}
            figures |= {f"{aim}_{name}": value for name, value in (found | rule._asdict()).items()}
        return figures
