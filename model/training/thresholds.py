"""Chooses the detector's thresholds, by running the detector itself on validation streams."""

from collections.abc import Mapping
from dataclasses import replace
from statistics import fmean

import numpy as np

from handcue.arrays import Array
from handcue.detector.listening import Listening
from handcue.detector.offline import detect
from handcue.hands.synthetic.skeleton import rotation
from handcue.model.datasets.annotated import Annotated
from handcue.model.datasets.catalog import Dataset
from handcue.model.networks.network import Network
from handcue.model.scoring.detection import Tally, in_frames
from handcue.runtime.bundle import Bundle, Runnable
from handcue.runtime.manifest import Manifest, Thresholds

_CANDIDATES = {
    "evidence": (0.2, 0.3, 0.45, 0.6, 0.8, 1.0, 1.3, 1.7),
    "floor": (0.3, 0.4, 0.5, 0.6, 0.7, 0.8),
    "critical": (0.4, 0.5, 0.65, 0.8),
    "closing_steps": (1, 2, 3),
}
# Errors per gesture that a second's delay is worth, within the budget and beyond it.
_DELAY_COST, _LATE_COST = 0.05, 0.5
# Validation splits are small; copies at other speeds and angles steady the choice.
_TEMPOS = (0.8, 1.25)
_TURN_RADIANS = 0.2


class _Remembering:
    """The streaming network's answers do not depend on the thresholds, so each is computed once."""

    def __init__(self, graph: Runnable) -> None:
        self._graph, self.input_shapes = graph, graph.input_shapes
        self._answers: dict[int, list[Array]] = {}

    def run(self, feeds: dict[str, Array]) -> list[Array]:
        key = hash(tuple(feed.tobytes() for feed in feeds.values()))
        if key not in self._answers:
            self._answers[key] = self._graph.run(feeds)
        return self._answers[key]


def tuned(
    network: Network, manifest: Manifest, datasets: Mapping[str, Dataset], delay_budget_ms: float
) -> Manifest:
    """`manifest` with the best thresholds, and with their scores on the validation splits."""
    if not datasets:
        return manifest
    graphs: dict[str, Runnable] = dict(network.graphs())
    graphs["stream"] = _Remembering(graphs["stream"])
    rng = np.random.default_rng(0)
    originals = {name: data.load("validation") for name, data in datasets.items()}
    widened = {
        name: streams + [_altered(stream, tempo, rng) for stream in streams for tempo in _TEMPOS]
        for name, streams in originals.items()
    }

    def with_thresholds(thresholds: Thresholds) -> Manifest:
        assert manifest.stream is not None
        spec = manifest.stream.model_copy(update={"thresholds": thresholds})
        return manifest.model_copy(update={"stream": spec})

    def tallies(thresholds: Thresholds, streams: dict[str, list[Annotated]]) -> dict[str, Tally]:
        bundle = Bundle("candidate", with_thresholds(thresholds), graphs)
        return {name: _tally(bundle, datasets[name], streams[name]) for name in streams}

    costs: dict[Thresholds, float] = {}

    def cost(thresholds: Thresholds) -> float:
        if thresholds not in costs:
            costs[thresholds] = fmean(
                _cost(tally, originals[name][0], delay_budget_ms)
                for name, tally in tallies(thresholds, widened).items()
            )
        return costs[thresholds]

    best = Thresholds()
    for field, values in [*_CANDIDATES.items(), *list(_CANDIDATES.items())[:2]]:
        best = min([best, *(best.model_copy(update={field: value}) for value in values)], key=cost)
    scores = {
        f"{name}_{figure}": value
        for name, tally in tallies(best, originals).items()
        for figure, value in tally.figures().items()
    }
    scores["threshold_cost"] = round(cost(best), 4)
    return with_thresholds(best).model_copy(update={"scores": scores})


def _altered(stream: Annotated, tempo: float, rng: np.random.Generator) -> Annotated:
    turn = rotation(rng.uniform(-_TURN_RADIANS, _TURN_RADIANS, 3))
    return replace(stream, times_ms=stream.times_ms / tempo, joints=stream.joints @ turn)


def _tally(bundle: Bundle, data: Dataset, streams: list[Annotated]) -> Tally:
    only = tuple(label for label in data.labels if label in bundle.manifest.labels)
    tally = Tally()
    for stream in streams:
        found = detect(bundle, stream.recording, Listening(only=only))
        tally.add(stream.spans, in_frames(found, stream.times_ms), data.is_hit)
    return tally


def _cost(tally: Tally, typical: Annotated, delay_budget_ms: float) -> float:
    delay_ms = tally.delay_frames * float(np.diff(typical.times_ms).mean())
    lateness = _DELAY_COST * delay_ms + _LATE_COST * max(0, delay_ms - delay_budget_ms)
    return 1 - tally.detection_rate + tally.false_positive_score + lateness / 1000
