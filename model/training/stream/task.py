"""Training the streaming network: a label at every step, and the TDN along with it."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from handcue.hands.variation import Variation
from handcue.labels import DIRECTIONS, HELD
from handcue.model.datasets.catalog import DATASETS, dataset
from handcue.model.networks.streaming import CONTEXT, HOP, RATE_HZ, StreamingNetwork
from handcue.model.training.data.augment import varied
from handcue.model.training.data.corpus import IGNORED, Corpus, Crops, Part
from handcue.model.training.data.labelled import back_to_back
from handcue.model.training.data.restaged import restaged
from handcue.model.training.data.sources import (
    SYNTHETIC,
    Portion,
    Sources,
    credit,
    on_request,
    stand_ins,
)
from handcue.model.training.stream.losses import (
    accepted_for_none,
    agreement_loss,
    as_if_taught,
    as_steps,
    at_steps,
    contrastive_loss,
    false_event_loss,
    in_other_sets,
    label_loss,
    masked_mean,
    tdn_loss,
)
from handcue.model.training.stream.thresholds import tuned
from handcue.model.training.task import Recipe, Task
from handcue.runtime.manifest import Manifest, StreamSpec, Thresholds

_VALIDATION_BATCHES, _VALIDATION_BATCH_SIZE = 4, 96
# A pose may be held for any time; it should not take longer to fire for that.
LONGEST_MS = 1800


class StreamRecipe(Recipe):
    labels: tuple[str, ...]
    data: dict[str, float] = Field(description="How often each data set is drawn from.")
    synthetic_minutes: float = 0
    crop_steps: int = Field(64, ge=4)
    variation: Variation = Variation()
    back_to_back: float = Field(0.12, description="Share of crops of gestures with no pause.")
    # Checkpoints and manifests may have either name.
    label_delay_steps: int = Field(
        0,
        ge=0,
        validation_alias="hindsight",
        description="Each step names the gesture so long ago.",
    )
    smoothing: float = 0.01
    unannotated_weight: float = Field(
        1.0, validation_alias="forgiveness", description="Of labels that a data set never marks."
    )
    restaged: float = Field(0, description="Share of crops of real gestures, staged anew.")
    false_event_weight: float = 0
    agreement_weight: float = Field(0, description="Of the loss between two views' scores.")
    as_if_taught: float = Field(0, description="Share of crops that the TDN cuts by scores alone.")
    contrastive_weight: float = Field(0, description="Of the loss that shapes the embeddings.")
    primer_crops: int = Field(0, ge=0, description="Of background. With 0, it cannot be taught.")
    thresholds: Thresholds | None = Field(None, description="None tunes them on validation.")
    delay_budget_ms: float = Field(520, description="Thresholds keep the mean delay under this.")

    def build_network(self) -> StreamingNetwork:
        return StreamingNetwork(len(self.labels), **self.network)

    def task(self, device: torch.device) -> "StreamTask":
        return StreamTask(self, device)


class StreamTask(Task):
    recipe: StreamRecipe
    network: StreamingNetwork

    @property
    def class_names(self) -> Sequence[str]:
        """What the spans in `parts` call the recipe's labels."""
        return self.recipe.labels

    @property
    def poses(self) -> list[str]:
        """The labels in `parts` that are poses, beside those that handcue knows by name."""
        return []

    def parts(self, portion: Portion) -> list[Part]:
        recipe = self.recipe
        rng = np.random.default_rng(recipe.seed)
        sources = Sources([*recipe.data], recipe.labels, recipe.synthetic_minutes, recipe.seed)
        parts = []
        for name, weight in recipe.data.items():
            tracks, annotates = sources.load(name, portion)
            parts.append(Part(tracks, weight, annotates, name.startswith(SYNTHETIC)))
            if portion != "validation" and name in DATASETS and dataset(name).is_annotated:
                runs = back_to_back(tracks, min(600, 3 * len(tracks)), rng)
                parts.append(Part(runs, weight * recipe.back_to_back, annotates))
                if recipe.restaged:
                    scenes = restaged(tracks, 1500, rng)
                    parts.append(Part(scenes, weight * recipe.restaged, annotates))
        return parts

    def _corpus(self, portion: Portion) -> Corpus:
        return Corpus(self.parts(portion), self.class_names, self.device)

    def _draw(self, corpus: Corpus, n_crops: int, n_twins: int = 0) -> Crops:
        """So many crops, then the first `n_twins` again, by other hands."""
        variation, delay = self.recipe.variation, HOP * self.recipe.label_delay_steps
        n_ticks = HOP * self.recipe.crop_steps + 1
        drawn = corpus.draw(n_crops, n_ticks, variation.tempo, variation.mirrored)
        crops = Crops(*(torch.cat([field, field[:n_twins]]) for field in drawn))
        then = (torch.arange(n_ticks, device=self.device) - delay).clamp(min=0)
        return Crops(
            varied(crops.joints, variation),
            crops.class_ids[:, then].masked_fill(then == 0, 0),
            crops.segments[:, then],
            crops.resting_ids[:, then],
            crops.unannotated,
        )

    @cached_property
    def _training_corpus(self) -> Corpus:
        return self._corpus("train")

    @cached_property
    def _whole_corpus(self) -> Corpus:
        vars(self).pop("_training_corpus", None)  # it takes gigabytes
        return self._corpus("all")

    def _corpus_at(self, step: int) -> Corpus:
        return self._whole_corpus if self.is_refitting(step) else self._training_corpus

    @cached_property
    def _validation_crops(self) -> list[Crops]:
        corpus = self._corpus("validation")
        torch.manual_seed(0)
        batch = min(_VALIDATION_BATCH_SIZE, 4 * self.recipe.batch_size)
        return [self._draw(corpus, batch) for _ in range(_VALIDATION_BATCHES)]

    def _read(self, network: StreamingNetwork, crops: Crops) -> tuple[Tensor, ...]:
        """Logits, the labels accepted for "no gesture", embeddings, and the TDN's loss."""
        spdnet = network.spdnet
        states = spdnet.zero_states(len(crops.joints))
        logits, embeddings, *_ = spdnet.read(as_steps(crops.joints), *states)
        accepted = accepted_for_none(crops, self.recipe.unannotated_weight)
        scores, truth = in_other_sets(logits.detach().softmax(-1), crops, accepted)
        share = self.recipe.as_if_taught
        heads = as_if_taught(embeddings, share) if share else embeddings
        cutting = tdn_loss(network.tdn, torch.cat([heads, scores], -1), truth)
        return logits, accepted, embeddings[..., :-CONTEXT], cutting

    def loss(self, step: int) -> Tensor:
        recipe = self.recipe
        n_twins = recipe.batch_size // 6 if recipe.contrastive_weight else 0
        crops = self._draw(self._corpus_at(step), recipe.batch_size - n_twins, n_twins)
        logits, accepted, embeddings, loss = self._read(self.network, crops)
        if n_twins:
            views = embeddings[:n_twins], embeddings[-n_twins:]
            loss = loss + recipe.contrastive_weight * contrastive_loss(*views)
            loss = loss + recipe.agreement_weight * agreement_loss(
                logits[:n_twins], logits[-n_twins:]
            )
        class_ids = at_steps(crops.class_ids)
        if recipe.false_event_weight:
            loss = loss + recipe.false_event_weight * false_event_loss(logits, class_ids, accepted)
        return loss + label_loss(logits, class_ids, accepted, recipe.smoothing)

    def validate(self, network: StreamingNetwork) -> dict[str, float]:
        """The mean doubt in the true label, squared, which overconfidence does not inflate."""
        figures, batches = [], self._validation_crops
        torch.manual_seed(0)
        for crops in batches:
            logits, accepted, _, cutting = self._read(network, crops)
            scores, class_ids = logits.softmax(-1), at_steps(crops.class_ids)
            scores[..., 0] += (scores * (accepted > 0)).sum(-1)
            doubt = 1 - scores.gather(-1, class_ids.clamp(min=0)[..., None])[..., 0]
            figures.append([masked_mean(doubt**2, class_ids != IGNORED).item(), cutting.item()])
        return dict(zip(("error", "tdn_loss"), np.mean(figures, 0).tolist(), strict=True))

    def finish(self, network: StreamingNetwork) -> Manifest:
        recipe = self.recipe
        held = tuple(label for label in recipe.labels if label in HELD)
        manifest = Manifest(
            labels=recipe.labels,
            on_request=on_request(recipe.labels),
            stand_ins=stand_ins(recipe.labels),
            stream=StreamSpec(
                rate_hz=RATE_HZ,
                hop=HOP,
                embedding_size=network.tdn.size,
                label_delay_steps=recipe.label_delay_steps,
                held=held,
                directions={x: way for x, way in DIRECTIONS.items() if x in recipe.labels},
                durations_ms={
                    label: min(LONGEST_MS, 1000 * ticks / RATE_HZ)
                    for label, ticks in self._corpus_at(recipe.steps - 1).median_ticks.items()
                },
            ),
            training={"data": [*dict.fromkeys(map(credit, recipe.data))]},
        )
        is_judged = not self.is_refitting(recipe.steps - 1)
        datasets = {name: dataset(name) for name in recipe.data if name in DATASETS and is_judged}
        streams = {name: data for name, data in datasets.items() if not data.is_trimmed}
        return tuned(network.cpu(), manifest, streams, recipe.delay_budget_ms, recipe.thresholds)
