"""How a model does on people whom it has not been trained on, through a real server.

python -m benchmarks.accuracy.strangers BUNDLE

BUNDLE is runs/default-left-out, from `handcue train default`. Every usual label is on throughout.
"""

import argparse
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import fmean

import numpy as np

from handcue.arrays import Array
from handcue.classification import Classification
from handcue.cli.client import classified, own_server, stream_events
from handcue.detector.events import Event
from handcue.detector.options import DetectorOptions
from handcue.hands.joints import PALM, typical_palm_length
from handcue.hands.layouts import Source
from handcue.hands.recording import Recording
from handcue.hands.shapes import resting_poses
from handcue.labels import NONE, ON_REQUEST
from handcue.model.datasets.annotated import Annotated
from handcue.model.datasets.hand_sets import POSE_LABELS, load_hand_set, pose_label

USUAL, EVERY = DetectorOptions(), DetectorOptions(also=ON_REQUEST)
FPS = 30
# They are too near `menu` and `open_palm` to be scored as those, or as no pose.
AMBIGUOUS = {("hagrid", "stop_inverted"), ("leap_poses", "palm")}
OF_STREAMS = (
    *("held poses fire once", "other still hands that fire"),
    *("once and right", "anything else", "events an hour"),
)


@dataclass(frozen=True)
class Model:
    events: Callable[[Recording, DetectorOptions], Iterator[Event] | Sequence[Event]]
    classify: Callable[[Recording, DetectorOptions], Classification]

    def fired(self, recording: Recording, options: DetectorOptions = USUAL) -> list[str]:
        return [event.label for event in self.events(recording, options) if event.type == "gesture"]


def held(still: Annotated, rng: np.random.Generator) -> Recording:
    """For 1.5 s, with a tracker's jitter. An image's hand is shrunk and put somewhere in view."""
    joints = still.joints[0, 0]
    if still.source.is_image:
        joints = (joints - joints[PALM, :].mean(0)) * rng.uniform(0.2, 0.6)
        joints += (*rng.uniform(0.3, 0.7, 2), 0)
    jitter = rng.normal(0, 0.012 * typical_palm_length(joints[None]), (45, 21, 3))
    return Recording.from_rate(still.source, joints + jitter, FPS)


def poses(model: Model, name: str) -> dict[str, float]:
    rng, outcomes = np.random.default_rng(0), defaultdict(list)
    by_label = defaultdict(list)
    for still in load_hand_set(name, "validation"):
        if (name, still.spans[0].label) in AMBIGUOUS:
            continue
        label, recording = pose_label(name, still), held(still, rng)
        if label == NONE:
            outcomes["other still hands that fire"].append(bool(model.fired(recording)))
            outcomes["that classify names"].append(bool(model.classify(recording, USUAL).label))
        else:
            by_label[label].append(model.fired(recording, EVERY) == [label])
            named = model.classify(still.recording, EVERY).label
            outcomes["single frames named rightly"].append(named == label)
    rates = {label: fmean(hits) for label, hits in by_label.items()}
    worst = min(rates, key=rates.get)
    figures = {"held poses fire once": fmean(rates.values()), f"the worst, {worst}": rates[worst]}
    return figures | {name: fmean(values) for name, values in outcomes.items()}


def swipe_clips(model: Model) -> dict[str, float]:
    clips = [c for c in load_hand_set("webcam_clips", "validation") if "swipe" in c.spans[0].label]
    return _once_or_else([(clip.spans[0].label, model.fired(clip.recording)) for clip in clips])


def _once_or_else(heard: list[tuple[str, list[str]]]) -> dict[str, float]:
    return {
        "once and right": fmean(fired == [label] for label, fired in heard),
        "anything else": fmean(fired not in ([], [label]) for label, fired in heard),
    }


def slow_sweep(hand: Array, way: int, rng: np.random.Generator) -> Recording:
    """A Leap's `hand` waits, goes 20 cm in a second with a stiff wrist, pauses, and comes back."""
    knots = np.cumsum([0, rng.uniform(0.5, 2), 1, rng.uniform(0.3, 1), rng.uniform(0.9, 1.5), 1])
    phase = np.interp(np.arange(0, knots[-1], 1 / FPS), knots, [0, 0, 1, 1, 0, 0])
    path = np.outer((1 - np.cos(np.pi * phase)) / 2, (200 * way, 0, 0))
    joints = hand + path[:, None] + rng.normal(0, 0.5, (len(path), 21, 3))
    return Recording.from_rate(Source(layout="leap"), joints, FPS)


def slow_sweeps(model: Model) -> dict[str, float]:
    rng = np.random.default_rng(0)
    flat = [
        still.joints[0, 0]
        for still in load_hand_set("leap_poses", "validation")
        if pose_label("leap_poses", still) == "open_palm"
        and resting_poses(still.joints[0, 0])["open_palm"]
    ]
    heard = [
        (label, model.fired(slow_sweep(hand, way, rng)))
        for hand in flat[::3]
        for way, label in ((-1, "swipe_left"), (1, "swipe_right"))
    ]
    return _once_or_else(heard)


def everyday(model: Model, name: str) -> dict[str, float]:
    recordings = [clip.recording for clip in load_hand_set(name, "validation")]
    hours = sum(recording.seconds for recording in recordings) / 3600
    labels = Counter(label for recording in recordings for label in model.fired(recording))
    return {"minutes": 60 * hours, "events an hour": labels.total() / hours, **labels}


def tables(model: Model) -> Iterator[tuple[str, dict[str, float]]]:
    for name in POSE_LABELS:
        yield name, poses(model, name)
    yield "webcam_clips", swipe_clips(model)
    yield "slow sweeps", slow_sweeps(model)
    yield "washing", everyday(model, "washing")
    yield "signs", everyday(model, "signs")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bundle", type=Path)
    with own_server(parser.parse_args().bundle) as server:
        model = Model(partial(stream_events, server), partial(classified, server))
        for title, figures in tables(model):
            shown = "; ".join(f"{name} {value:.3g}" for name, value in figures.items())
            print(f"{title}: {shown}", flush=True)


if __name__ == "__main__":
    main()
