"""Training a network that names one trimmed clip."""

from functools import cached_property
from typing import Any, ClassVar

import torch
from pydantic import Field
from torch import Tensor
from torch.nn import functional

from handcue.hands.tracks import tracks_of
from handcue.hands.variation import Variation
from handcue.labels import mirrored
from handcue.model.datasets.catalog import dataset
from handcue.model.networks.network import ClipNetwork
from handcue.model.networks.trimmed import TrimmedNetwork
from handcue.model.training.clip.clips import Batch, Clip, Clips
from handcue.model.training.data.augment import mirror, varied
from handcue.model.training.data.labelled import in_palm_lengths
from handcue.model.training.data.sources import Portion, pooled
from handcue.model.training.task import Recipe, Task
from handcue.runtime.manifest import ClipSpec, Manifest


class ClipRecipe(Recipe):
    has_none: ClassVar[bool] = False
    dataset: str
    merged_to: str | None = Field(
        None, description="A data set whose labels the bundle has: these without their last part."
    )
    rate_hz: float = 30
    n_frames: int = 49
    variation: Variation | None = Field(None, description="None leaves the joints as recorded.")
    trim: float = Field(0, ge=0, lt=0.5, description="Share that may be cut off either end.")
    smoothing: float = 0

    @property
    def labels(self) -> tuple[str, ...]:
        return dataset(self.dataset).labels

    @property
    def reported_labels(self) -> tuple[str, ...]:
        return dataset(self.merged_to).labels if self.merged_to else self.labels

    def build_network(self) -> ClipNetwork:
        labels = self.labels
        twins = [mirrored(label) for label in labels]
        # Only a network taught on both hands, and on every label's twin, can judge a mirror image.
        is_symmetric = self.variation and self.variation.mirrored and set(twins) == set(labels)
        class_ids = [0, *(1 + labels.index(twin) for twin in twins)] if is_symmetric else []
        columns: dict[str, Any] = {"mirror_columns": class_ids}
        if self.merged_to:
            merged = (self.reported_labels.index(label.rpartition("_")[0]) for label in labels)
            columns["merged_columns"] = [0, *(1 + index for index in merged)]
        return TrimmedNetwork(len(labels), self.n_frames, self.has_none, **columns | self.network)

    def task(self, device: torch.device) -> "ClipTask":
        return ClipTask(self, device)


class ClipTask(Task):
    recipe: ClipRecipe
    network: ClipNetwork

    def clips(self, portion: Portion) -> list[Clip]:
        recipe = self.recipe
        clips = []
        for clip in pooled(dataset(recipe.dataset).load, portion):
            tracks = tracks_of(clip.recording, recipe.rate_hz)
            joints = max((track.joints for track in tracks), key=len)
            last = len(joints) - 1
            clips.append(
                Clip(
                    in_palm_lengths(joints) if recipe.variation else joints,
                    1 + recipe.labels.index(clip.spans[0].label),
                    recipe.trim * last,
                    (1 - recipe.trim) * last,
                )
            )
        return clips

    @cached_property
    def training(self) -> Clips:
        return Clips(self.clips("train"), self.recipe.rate_hz, self.device)

    @cached_property
    def everything(self) -> Clips:
        return Clips(self.clips("all"), self.recipe.rate_hz, self.device)

    @cached_property
    def validation(self) -> list[Batch]:
        clips = Clips(self.clips("validation"), self.recipe.rate_hz, self.device)
        return clips.whole(self.recipe.n_frames, self.recipe.batch_size)

    def draw(self, step: int) -> Batch:
        recipe, variation, size = self.recipe, self.recipe.variation, self.recipe.batch_size
        clips = self.everything if self.is_refitting(step) else self.training
        if variation is None:
            return clips.draw(size, recipe.n_frames, 0)
        joints, seconds, class_ids = clips.draw(size, recipe.n_frames, variation.tempo)
        joints, class_ids = mirror(joints, class_ids[:, None], recipe.labels, variation.mirrored)
        return Batch(varied(joints, variation), seconds, class_ids[:, 0])

    def loss(self, step: int) -> Tensor:
        recipe, network = self.recipe, self.network
        joints, seconds, class_ids = self.draw(step)
        votes = network.votes(network.prepare(joints, seconds))
        targets = (class_ids - int(not network.has_none)).repeat(len(votes))
        return functional.cross_entropy(
            votes.flatten(0, 1), targets, label_smoothing=recipe.smoothing
        )

    def validate(self, network: ClipNetwork) -> dict[str, float]:
        scores = torch.cat([network(joints, seconds) for joints, seconds, _ in self.validation])
        return clip_figures(scores, torch.cat([batch.class_ids for batch in self.validation]))

    def finish(self, network: ClipNetwork) -> Manifest:
        recipe = self.recipe
        return Manifest(
            labels=recipe.reported_labels,
            clip=ClipSpec(rate_hz=recipe.rate_hz, n_frames=recipe.n_frames),
            training={"data": [dataset(recipe.dataset).credit]},
        )


def clip_figures(scores: Tensor, columns: Tensor) -> dict[str, float]:
    """The error counts a miss and the doubt in the true label alike: misses alone are few."""
    accuracy = (scores.argmax(1) == columns).float().mean().item()
    doubt = ((1 - scores.gather(1, columns[:, None])) ** 2).mean().item()
    return {"error": (1 - accuracy + doubt) / 2, "accuracy": accuracy}
