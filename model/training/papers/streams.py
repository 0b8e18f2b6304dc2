"""Streams as the 2021 paper makes them, of gestures end to end, and our network taught on them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from handcue.hands.layouts import Source
from handcue.hands.tracks import stretched
from handcue.model.datasets.annotated import Annotated, Span, Split
from handcue.model.datasets.catalog import dataset
from handcue.model.networks.fg2021 import CLIP_FRAMES
from handcue.model.networks.streaming import RATE_HZ, StreamingNetwork
from handcue.model.training.data.corpus import Corpus, Part
from handcue.model.training.data.labelled import UNSURE, Labelled, labelled_tracks, spliced
from handcue.model.training.data.sources import Portion, pooled
from handcue.model.training.stream.task import StreamRecipe, StreamTask
from handcue.model.training.stream.thresholds import tuned
from handcue.runtime.manifest import Manifest

SHREC17_HZ = 30
_STREAM_CLIPS = 80
# So many streams hold each gesture about five times in training, and once in validation.
_N_STREAMS = {"train": 600, "validation": 20}


def gestures_in_clips(name: str, split: Split, rate_hz: float) -> list[Labelled]:
    """Each gesture of a data set, stretched to the nearest whole number of 10-frame clips."""
    gestures = []
    for track in labelled_tracks(dataset(name).load(split), rate_hz):
        for label, first, last in track.spans:
            if label != UNSURE:
                n_frames = CLIP_FRAMES * max(1, round((last + 1 - first) / CLIP_FRAMES))
                joints = stretched(track.joints[first : last + 1], n_frames)
                gestures.append(Labelled(joints, (Span(label, 0, n_frames - 1),)))
    return gestures


def end_to_end(gestures: Sequence[Labelled], n_clips: int, rng: np.random.Generator) -> Annotated:
    """Random gestures with no pause, each of another label than the last, cut off at `n_clips`."""
    chosen: list[Labelled] = []
    while sum(len(gesture.joints) for gesture in chosen) < n_clips * CLIP_FRAMES:
        gesture = gestures[int(rng.integers(len(gestures)))]
        if not chosen or gesture.spans[0].label != chosen[-1].spans[0].label:
            chosen.append(gesture)
    stream = spliced(chosen, [0] * len(chosen)).cut(0, n_clips * CLIP_FRAMES - 1)
    times_ms = np.arange(len(stream.joints)) * (1000 / SHREC17_HZ)
    return Annotated("end to end", Source.canonical(), times_ms, stream.joints, stream.spans)


class EndToEndRecipe(StreamRecipe):
    """Our streaming network, on the streams that the paper's online system is scored on."""

    def task(self, device: torch.device) -> "EndToEndTask":
        return EndToEndTask(self, device)


class EndToEndTask(StreamTask):
    def _streams(self, split: Split) -> list[Annotated]:
        rng = np.random.default_rng(self.recipe.seed)
        gestures = gestures_in_clips("shrec17", split, SHREC17_HZ)
        return [end_to_end(gestures, _STREAM_CLIPS, rng) for _ in range(_N_STREAMS[split])]

    def _corpus(self, portion: Portion) -> Corpus:
        labels = self.recipe.labels
        streams = pooled(self._streams, portion)
        tracks = labelled_tracks(streams, RATE_HZ)
        return Corpus([Part(tracks, 1, labels)], labels, self.device)

    def finish(self, network: StreamingNetwork) -> Manifest:
        data = replace(dataset("shrec17"), load=self._streams, is_trimmed=False)
        manifest = super().finish(network)
        assert manifest.stream is not None
        # Here a swipe's span is its whole clip, with the wind-up and the return.
        stream = manifest.stream.model_copy(update={"directions": {}})
        manifest = manifest.model_copy(update={"stream": stream})
        return tuned(network.cpu(), manifest, {"shrec17": data}, self.recipe.delay_budget_ms)
