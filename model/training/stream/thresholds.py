"""Chooses the detector's thresholds, by running the detector itself on validation streams."""

from collections.abc import Mapping
from statistics import fmean

import numpy as np
import torch

from handcue.arrays import Array
from handcue.hands.layouts import Source
from handcue.hands.variation import Variation
from handcue.model.datasets.annotated import Annotated
from handcue.model.datasets.catalog import Dataset
from handcue.model.networks.network import Network
from handcue.model.networks.streaming import RATE_HZ
from handcue.model.scoring.detection import Tally
from handcue.model.scoring.in_process import scored
from handcue.model.training.data.augment import varied
from handcue.model.training.data.labelled import UNSURE, labelled_tracks
from handcue.runtime.bundle import Bundle, Runnable
from handcue.runtime.manifest import Manifest, Thresholds

_CANDIDATES = {
    "patience": (0.03, 0.06, 0.12, 0.2, 0.3),
    "floor": (0.5, 0.6, 0.7, 0.8),
    "critical": (0.5, 0.65, 0.75),
    "closing_steps": (1, 2, 3),
}
# Chosen by leaving out each of SHREC'22's training people: benchmarks/accuracy/cross_subject.py.
CROSS_SUBJECT_THRESHOLDS = Thresholds(
    critical=0.5, closing_steps=3, floor=0.85, evidence=0, patience=0.09
)
# For a network that has seen synthetic hands too, on the same people. That script has the grid of
# `floor` and `patience`; the others were tried one by one.
SHREC22_THRESHOLDS = CROSS_SUBJECT_THRESHOLDS.model_copy(
    update={"patience": 0.14, "critical": 0.7, "late_lead": 0.25, "stroke_pace": 0.3}
)
# Chosen on the people whom the default leaves out: benchmarks/accuracy/operating_point.py.
DEFAULT_THRESHOLDS = Thresholds(
    critical=0.7,
    quiet_score=0.9,
    closing_steps=3,
    floor=0.8,
    evidence=0,
    patience=0.05,
    steady_score=0.65,
    late_lead=0.1,
    late_on_leaving=True,
    stroke_pace=0.3,
)
# Errors per gesture that a second's delay is worth, within the budget and beyond it.
_DELAY_COST, _LATE_COST = 0.05, 0.5
# Validation splits are small and may share people with training, so they are made harder.
_TEMPOS = (0.7, 0.9, 1.1, 1.4)
_STRANGERS = Variation(viewpoint=15, wrist=12, reach=0.25, anatomy=1.3)


class Remembering:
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
    network: Network,
    manifest: Manifest,
    datasets: Mapping[str, Dataset],
    delay_budget_ms: float,
    fixed: Thresholds | None = None,
) -> Manifest:
    """`manifest` with the best or the `fixed` thresholds, and their scores on validation."""
    graphs: dict[str, Runnable] = dict(network.graphs())
    graphs["stream"] = Remembering(graphs["stream"])
    torch.manual_seed(0)
    originals = {name: data.load("validation") for name, data in datasets.items()}
    widened = {} if fixed else {name: as_others_might(one) for name, one in originals.items()}

    def tallies(thresholds: Thresholds, streams: dict[str, list[Annotated]]) -> dict[str, Tally]:
        bundle = Bundle("candidate", manifest.with_thresholds(**dict(thresholds)), graphs)
        return {name: scored(bundle, datasets[name], streams[name]) for name in streams}

    costs: dict[Thresholds, float] = {}

    def cost(thresholds: Thresholds) -> float:
        if thresholds not in costs:
            costs[thresholds] = fmean(
                _cost(tally, np.inf if datasets[name].is_cued else delay_budget_ms)
                for name, tally in tallies(thresholds, widened).items()
            )
        return costs[thresholds]

    best = fixed or CROSS_SUBJECT_THRESHOLDS
    for field, values in _CANDIDATES.items() if widened else ():
        best = min([best, *(best.model_copy(update={field: value}) for value in values)], key=cost)
    scores = {
        f"{name}_{figure}": value
        for name, tally in tallies(best, originals).items()
        for figure, value in tally.figures().items()
    }
    return manifest.with_thresholds(**dict(best)).model_copy(update={"scores": scores})


def as_others_might(streams: list[Annotated]) -> list[Annotated]:
    """Copies of the streams at other speeds, with other hands and from other angles."""
    copies = []
    for track in labelled_tracks(streams, RATE_HZ):
        spans = tuple(span for span in track.spans if span.label != UNSURE)
        for tempo in _TEMPOS:
            joints = varied(torch.from_numpy(track.joints)[None], _STRANGERS)[0].numpy()
            times_ms = np.arange(len(joints)) * (1000 / RATE_HZ / tempo)
            copies.append(Annotated("copy", Source.canonical(), times_ms, joints, spans))
    return copies


def _cost(tally: Tally, delay_budget_ms: float) -> float:
    delay_ms = tally.delay_frames * 1000 / RATE_HZ
    lateness = _DELAY_COST * delay_ms + _LATE_COST * max(0, delay_ms - delay_budget_ms)
    return 1 - tally.detection_rate + tally.false_positive_score + lateness / 1000
