"""How well gestures are learnt from three untrimmed examples of each.

python -m benchmarks.accuracy.teaching [--bundle FOLDER] [streams webcam signs poses classify]

Give runs/default-left-out for poses: the shipped bundle has been trained on those people.
"""

import argparse
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from statistics import fmean
from typing import TypeVar

import numpy as np

from benchmarks.accuracy.strangers import held
from benchmarks.accuracy.teaching_baseline import nearest, series
from handcue.classification import classify
from handcue.detector.options import DetectorOptions
from handcue.hands.recording import Recording
from handcue.model.datasets.annotated import Annotated, Span
from handcue.model.datasets.catalog import dataset
from handcue.model.datasets.hand_sets import load_hand_set
from handcue.model.datasets.hit_rules import HitRule, Prediction
from handcue.model.scoring.detection import Tally, in_frames
from handcue.offline import detect
from handcue.runtime.bundle import DEFAULT_BUNDLE, Bundle
from handcue.teaching.example import Example
from handcue.teaching.taught_set import TaughtSet

Item = TypeVar("Item")
Rows = Iterator[tuple[str, str]]
N_EXAMPLES, N_LABELS, USUAL = 3, 20, DetectorOptions()
# Draws of the examples. Choices were made with those below 100.
SEEDS = range(100, 106)
# In milliseconds: what an example has before and after a gesture, and around a cue.
AROUND_GESTURE, AROUND_CUE = (500, 700), (500, 1200)
# One pose under two names, or the same fingers in another place.
SAME_POSE = {"stop": "palm", "five": "palm", "palm_m": "palm", "mute": "one"}


def cut(stream: Annotated, span: Span, margins: tuple[float, float] = (0, 0)) -> Recording:
    start, end = stream.times_ms[[span.first, min(span.last, len(stream.times_ms) - 1)]]
    inside = (start - margins[0] <= stream.times_ms) & (stream.times_ms <= end + margins[1])
    return Recording.from_array(stream.source, stream.joints[inside], stream.times_ms[inside])


def taught(bundle: Bundle, examples: Mapping[str, Sequence[Recording]]) -> TaughtSet:
    prepared = {x: [Example.prepare(bundle, one) for one in examples[x]] for x in examples}
    return TaughtSet(bundle, prepared)


def grouped(items: Iterable[tuple[str, Item]], seed: int | None = None) -> dict[str, list[Item]]:
    """With a `seed`, each group is shuffled."""
    groups = defaultdict(list)
    for key, item in items:
        groups[key].append(item)
    for group in groups.values() if seed is not None else ():
        np.random.default_rng(seed).shuffle(group)
    return dict(groups)


def predictions(learnt: TaughtSet, stream: Annotated) -> list[Prediction]:
    return in_frames(detect(learnt.bundle, stream.recording, USUAL, learnt), stream.times_ms)


def answers(learnt: TaughtSet, recording: Recording) -> tuple[list[str], str | None]:
    """What fires, and what `classify` says."""
    fired = [one.label for one in detect(learnt.bundle, recording, USUAL, learnt)]
    return fired, classify(learnt.bundle, recording, USUAL, learnt).label


def in_time(stream: Annotated, late_ms: float) -> HitRule:
    def is_hit(span: Span, event: Prediction) -> bool:
        end = stream.times_ms[min(span.last, len(stream.times_ms) - 1)]
        return span.first <= event.decided and stream.times_ms[event.decided] <= end + late_ms

    return is_hit


def rates(tally: Tally) -> str:
    return f"{tally.detection_rate:.3f} / {tally.false_positive_score:.3f}"


def unfamiliar(stream: Annotated) -> Annotated:
    """Played backwards and rolled by 50°, its gestures are none that the network was trained on."""
    cosine, sine, end = np.cos(np.radians(50)), np.sin(np.radians(50)), len(stream.joints) - 1
    joints = stream.joints[::-1] @ np.array([[cosine, sine, 0], [-sine, cosine, 0], [0, 0, 1]])
    spans = tuple(Span(x, max(0, end - last), end - first) for x, first, last in stream.spans)
    return replace(stream, joints=joints, spans=spans)


def stream_tallies(
    bundle: Bundle,
    name: str,
    seeds: Iterable[int],
    change: Callable[[Annotated], Annotated] = lambda stream: stream,
) -> tuple[Tally, Tally]:
    """Taught from training streams and scored on the test ones: by the contest's rule; in time."""
    data, by_rule, timely = dataset(name), Tally(), Tally()
    train, test = ([*map(change, data.load(split))] for split in ("train", "test"))
    for seed in seeds:
        found = grouped(((x.label, (one, x)) for one in train for x in one.spans), seed)
        examples = {x: [cut(*one, AROUND_GESTURE) for one in found[x][:N_EXAMPLES]] for x in found}
        learnt = taught(bundle, examples)
        for stream in test:
            events = predictions(learnt, stream)
            by_rule.add(stream.spans, events, data.is_hit)
            timely.add(stream.spans, events, in_time(stream, 1000))
    return by_rule, timely


def streams(bundle: Bundle) -> Rows:
    for title, tallies in (
        ("SHREC'22", stream_tallies(bundle, "shrec22", SEEDS[:4])),
        ("SHREC'21", stream_tallies(bundle, "shrec21", SEEDS[:4])),
        ("SHREC'21, reversed and rolled", stream_tallies(bundle, "shrec21", SEEDS[:4], unfamiliar)),
    ):
        delay = f"delay {tallies[1].delay_frames:.0f} frames"
        yield title, f"by its rule {rates(tallies[0])}; in time {rates(tallies[1])}; {delay}"


def cue_tally(bundle: Bundle, stream: Annotated, cues: Sequence[Span]) -> Tally:
    """Taught from cues 2 to 4 of each label, and scored on the others, up to the last of `cues`."""
    given = {x: some[1 : 1 + N_EXAMPLES] for x, some in grouped((c.label, c) for c in cues).items()}
    learnt = taught(bundle, {x: [cut(stream, cue, AROUND_CUE) for cue in given[x]] for x in given})
    used, is_hit = [cue for some in given.values() for cue in some], in_time(stream, 1500)
    events = [
        event
        for event in predictions(learnt, stream)
        if not any(is_hit(cue, event) for cue in used) and is_hit(cues[-1]._replace(first=0), event)
    ]
    return Tally().add([cue for cue in cues if cue not in used], events, is_hit)


def webcam(bundle: Bundle) -> Rows:
    for split in ("train", "validation", "test"):
        for stream in dataset("webcam").load(split):
            five = [cue for cue in stream.spans if not cue.label.startswith("rotate")]
            figures = [rates(cue_tally(bundle, stream, cues)) for cues in (five, stream.spans)]
            yield stream.name, "swipes and grab {}; with the two turns {}".format(*figures)


def sign_figures(bundle: Bundle, seeds: Iterable[int]) -> list[float]:
    """Found, other events and classified, as shares of the clips."""
    clips, outcomes = load_hand_set("signs", "validation"), []
    for seed in seeds:
        by_label = grouped(((one.spans[0].label, one.recording) for one in clips), seed)
        learnt = taught(bundle, {label: some[:N_EXAMPLES] for label, some in by_label.items()})
        for label, some in by_label.items():
            for fired, named in (answers(learnt, one) for one in some[N_EXAMPLES:]):
                outcomes.append([label in fired, len(fired) - (label in fired), named == label])
    return np.mean(outcomes, 0).tolist()


def signs(bundle: Bundle) -> Rows:
    yield "Eight signs", "{:.3f} / {:.3f}; classify {:.3f}".format(*sign_figures(bundle, SEEDS))


def pose_figures(bundle: Bundle, name: str, seeds: Iterable[int]) -> list[float]:
    """With three poses taught: found; and of the other hands, those that fire and are named."""
    rng, found, strangers = np.random.default_rng(0), [], []
    stills = [(one.spans[0].label, one) for one in load_hand_set(name, "validation")]
    for seed in seeds:
        kinds = grouped(((SAME_POSE.get(kind, kind), one) for kind, one in stills), seed)
        chosen = np.random.default_rng(seed).permutation(sorted(kinds.keys() - {"none"}))[:3]
        examples = {x: [held(one, rng) for one in kinds[x][:N_EXAMPLES]] for x in chosen.tolist()}
        learnt = taught(bundle, examples)
        for kind, some in kinds.items():
            for still in some[N_EXAMPLES : 30 if kind in examples else 13]:
                fired, named = answers(learnt, held(still, rng))
                if kind in examples:
                    found.append(fired == [kind])
                else:
                    strangers.append([bool(fired), bool(named)])
    return [fmean(found), *np.mean(strangers, 0).tolist()]


def poses(bundle: Bundle) -> Rows:
    for name in ("hagrid", "leap_poses"):
        figures = pose_figures(bundle, name, range(100, 112))
        yield name, "found {:.3f}; untaught ones fire {:.3f}, are named {:.3f}".format(*figures)


def clips(bundle: Bundle) -> Rows:
    """Trimmed test clips, 20 labels at a time. Only SHREC'17 says who made them."""
    for name in ("shrec17-28", "shrec21", "shrec22"):
        by_person = grouped(
            ("".join(one.name.split("/")[2:3]), (span.label, cut(one, span)))
            for one in dataset(name).load("test")
            for span in one.spans
        )
        joints, rights = cache(series), []
        for seed in SEEDS[:3]:
            for own in by_person.values():
                enough = [x for x in grouped(own, seed).items() if len(x[1]) > N_EXAMPLES]
                by_label = dict(
                    enough[i]
                    for i in np.random.default_rng(seed).permutation(len(enough))[:N_LABELS]
                )
                examples = {label: some[:N_EXAMPLES] for label, some in by_label.items()}
                learnt = taught(bundle, examples)
                baseline = {label: [*map(joints, some)] for label, some in examples.items()}
                for label, some in by_label.items():
                    for one in some[N_EXAMPLES:13]:
                        said = classify(bundle, one, USUAL, learnt).label
                        rights.append([said == label, nearest(joints(one), baseline) == label])
        yield name, "{} clips: {:.3f}; the baseline {:.3f}".format(len(rights), *np.mean(rights, 0))


def main() -> None:
    tables = {
        "streams": streams,
        "webcam": webcam,
        "signs": signs,
        "poses": poses,
        "classify": clips,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", help="Default: all of them.")
    parser.add_argument("--bundle", type=Path, default=DEFAULT_BUNDLE)
    arguments = parser.parse_args()
    bundle = Bundle.load(arguments.bundle)
    for name in arguments.tables or tables:
        for title, figures in tables[name](bundle):
            print(f"{title}: {figures}", flush=True)


if __name__ == "__main__":
    main()
