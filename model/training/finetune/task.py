"""The stream task on a user's own recordings, starting from a bundle's weights."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from pydantic import Field, InstanceOf

from handcue.detector.options import among
from handcue.errors import InputError, validated
from handcue.hands.variation import Variation
from handcue.labels import DIRECTIONS, HELD
from handcue.model.datasets.user import UserData
from handcue.model.networks.streaming import HOP, RATE_HZ, StreamingNetwork
from handcue.model.training.data.clips_to_streams import clips_as_streams
from handcue.model.training.data.corpus import Part
from handcue.model.training.data.labelled import Labelled, spliced
from handcue.model.training.data.sources import SYNTHETIC, SYNTHETIC_PLAIN, Portion, Sources, pooled
from handcue.model.training.finetune.tracks import held_labels, labelled
from handcue.model.training.finetune.weights import Start
from handcue.model.training.stream.task import LONGEST_MS, StreamRecipe, StreamTask
from handcue.model.training.stream.thresholds import CROSS_SUBJECT_THRESHOLDS
from handcue.model.training.task import with_changes
from handcue.runtime.manifest import Manifest, StreamSpec, Thresholds
from handcue.synthetic import GESTURES

OWN = "own"
# A few recordings are too few to choose thresholds on, and leave a network less sure of itself.
_THRESHOLDS = CROSS_SUBJECT_THRESHOLDS.model_copy(update={"floor": 0.7})
# Each clip is placed in new scenes until there are about this many.
_SCENES = 300
# In ticks: the other movement put before and after a clip.
_CONTEXT = 25
# How often synthetic takes of the labels that are kept are drawn, beside all the rest.
_KEPT_SHARE = 0.6


class FinetuneRecipe(StreamRecipe):
    recordings: InstanceOf[UserData] = Field(exclude=True)
    start: InstanceOf[Start] = Field(exclude=True)
    held: tuple[str, ...] = Field(description="The labels that are poses.")

    include: tuple[str, ...] = Field((), description="Those that are kept from the start.")

    primer_crops: int = Field(200, ge=0)
    data: dict[str, float] = Field({OWN: 0.7, SYNTHETIC: 0.3})
    synthetic_minutes: float = 40
    # A mirror might turn one of the user's gestures into another.
    variation: Variation = Variation(tempo=0.25, reach=0.25, anatomy=1.2, mirrored=0)
    thresholds: Thresholds | None = _THRESHOLDS
    crop_steps: int = Field(48, ge=4)
    steps: int = Field(600, gt=0)
    batch_size: int = Field(24, gt=0)
    learning_rate: float = Field(2e-3, gt=0)
    validations: int = Field(6, gt=0)

    def build_network(self) -> StreamingNetwork:
        return self.start.adapted(self.labels)

    def task(self, device: torch.device) -> "FinetuneTask":
        return FinetuneTask(self, device)


def finetune_recipe(
    data: UserData, start: Start, changes: Mapping[str, Any] = {}, include: Sequence[str] = ()
) -> FinetuneRecipe:
    """`changes` are as for a named recipe, except for what the data and the start decide."""
    kept = among(include, start.labels)
    kept = [label for label in kept if label not in data.labels]
    if unknown := [label for label in kept if label not in GESTURES]:
        raise InputError("unknown_label", f"Only shipped labels can be kept, not {unknown[0]!r}.")
    decided = {
        "labels": (*data.labels, *kept),
        "include": kept,
        "label_delay_steps": start.label_delay_steps,
        "network": start.arguments,
    }
    for key in changes:
        if key.partition(".")[0] in (*decided, "recordings", "start"):
            raise InputError("bad_option", f"`{key}` follows from --data, --include and --from.")
    held = sorted(held_labels([*data.train, *data.validation]))
    inputs = {"recordings": data, "start": start}
    settings = validated(FinetuneRecipe, decided | inputs | {"held": held}).model_dump(mode="json")
    recipe = validated(FinetuneRecipe, with_changes(settings, changes) | inputs)
    for label in set(recipe.held) - set(data.labels):
        raise InputError("unknown_label", f"`held` names {label!r}, which is not in the data.")
    if recipe.data.keys() != {OWN, SYNTHETIC}:
        raise InputError("bad_option", f"`data` takes the weights of {OWN} and {SYNTHETIC}.")
    return recipe


class FinetuneTask(StreamTask):
    recipe: FinetuneRecipe

    @property
    def _names(self) -> dict[str, str]:
        """Training treats some names specially, such as `?` and `swipe_down`; users' are plain."""
        kept, labels = self.recipe.include, self.recipe.labels
        return {x: x if x in kept else f"label {index}" for index, x in enumerate(labels)}

    @property
    def class_names(self) -> Sequence[str]:
        return [*self._names.values()]

    @property
    def poses(self) -> list[str]:
        return [self._names[label] for label in self.recipe.held]

    def parts(self, portion: Portion) -> list[Part]:
        recipe, names = self.recipe, self._names
        rng = np.random.default_rng(recipe.seed)
        minutes = recipe.synthetic_minutes / (8 if portion == "validation" else 1)
        idle, _ = Sources([SYNTHETIC], (), minutes, recipe.seed).load(SYNTHETIC, portion)
        clips, tracks = list[Labelled](), list[Labelled]()
        for own in pooled(lambda split: getattr(recipe.recordings, split), portion):
            (clips if own.is_clip and own.marks else tracks).extend(
                labelled(own, recipe.held, names)
            )
        held = {names[label] for label in recipe.held}
        movements = [clip for clip in clips if clip.spans[0].label not in held]
        others = [*tracks, *_rests(clips)]
        n_rounds = max(1, _SCENES // max(1, len(clips)))
        tracks *= n_rounds
        for round_index in range(n_rounds):
            tracks += [_in_context(clip, idle, others, rng) for clip in clips]
            if round_index % 2 == 0:
                tracks += clips_as_streams(movements, rng)
        labels = self.class_names
        parts = [Part(tracks, recipe.data[OWN], labels), Part(idle, recipe.data[SYNTHETIC], labels)]
        if recipe.include:
            sources = Sources([SYNTHETIC], recipe.include, 3 * minutes, recipe.seed + 1)
            for name in (SYNTHETIC, SYNTHETIC_PLAIN):
                parts.append(Part(sources.load(name, portion)[0], _KEPT_SHARE / 2, labels, True))
        return parts

    def finish(self, network: StreamingNetwork) -> Manifest:
        recipe, ticks = self.recipe, self._corpus_at(self.recipe.steps - 1).median_ticks
        return Manifest(
            labels=recipe.labels,
            stream=StreamSpec(
                rate_hz=RATE_HZ,
                hop=HOP,
                embedding_size=network.tdn.size,
                thresholds=recipe.thresholds or _THRESHOLDS,
                label_delay_steps=recipe.label_delay_steps,
                held=(*recipe.held, *(label for label in recipe.include if label in HELD)),
                directions={x: DIRECTIONS[x] for x in recipe.include if x in DIRECTIONS},
                durations_ms={
                    label: min(LONGEST_MS, 1000 * ticks[name] / RATE_HZ)
                    for label, name in self._names.items()
                    if name in ticks
                },
            ),
            training={
                "data": list(dict.fromkeys(["The user's own recordings", *recipe.start.credits])),
                "started_from": recipe.start.name,
            },
        )


def _rests(clips: Sequence[Labelled]) -> list[Labelled]:
    """How the user's hand waits before and after its gestures."""
    pieces = [
        Labelled(joints, ())
        for clip in clips
        for joints in (clip.joints[: clip.spans[0].first], clip.joints[clip.spans[0].last + 1 :])
    ]
    return [piece for piece in pieces if len(piece.joints) > 2 * HOP]


def _in_context(
    clip: Labelled, idle: Sequence[Labelled], others: Sequence[Labelled], rng: np.random.Generator
) -> Labelled:
    """A clip between two pieces of other movement, so that it need not begin a stream."""

    def piece() -> Labelled:
        pool = others if others and rng.random() < 0.5 else idle
        track = pool[int(rng.integers(len(pool)))]
        first = int(rng.integers(max(1, len(track.joints) - _CONTEXT)))
        return track.cut(first, first + _CONTEXT)

    _, first, last = clip.spans[0]
    before, after = rng.integers(2, RATE_HZ, 2)
    return spliced(
        [piece(), clip.cut(first - before, last + after), piece()], rng.integers(6, 16, 2)
    )
