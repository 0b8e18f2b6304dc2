"""What the faults of real trackers cost: hands listed twice, renumbered, lost and exchanged.

python -m benchmarks.accuracy.following [--split test]

Real recordings get each fault added, and go through `Recognizer` with the shipped bundle.
"""

import argparse
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from handcue import Recognizer
from handcue.arrays import Array
from handcue.labels import POSES
from handcue.model.datasets.annotated import Annotated
from handcue.model.datasets.catalog import dataset
from handcue.model.datasets.hand_sets import load_hand_set
from handcue.model.scoring.detection import Tally, in_frames

N_HOPS = 200
Hand = dict[str, Any]
# Takes the frame's index, the real hand and a second, resting one. Gives the frame's hands.
Fault = Callable[[int, Array, Array], list[Hand]]

SHREC22 = dataset("shrec22")
RNG = np.random.default_rng(0)


def listed_twice(apart_m: float, every: int = 1) -> Fault:
    def fault(index: int, hand: Array, _: Array) -> list[Hand]:
        twin = hand + RNG.normal(0, apart_m / 4, hand.shape) + apart_m * np.array([0.8, 0.6, 0])
        hands = [{"side": "right", "joints": hand}, {"side": "left", "joints": twin}]
        return hands[:: RNG.choice([1, -1])] if index // 10 % every == 0 else hands[:1]

    return fault


def sides_exchanged(index: int, hand: Array, other: Array) -> list[Hand]:
    sides = ("left", "right") if index % 15 == 7 else ("right", "left")
    return [{"side": sides[0], "joints": hand}, {"side": sides[1], "joints": other}]


def index_as_id(index: int, hand: Array, other: Array) -> list[Hand]:
    """The other hand comes and goes, and is listed first."""
    joints = [other, hand] if index // 17 % 2 else [hand]
    return [{"id": at, "joints": one} for at, one in enumerate(joints)]


FAULTS: dict[str, Fault] = {
    "as recorded": lambda index, hand, other: [{"joints": hand}],
    "listed twice, 3 mm apart": listed_twice(0.003),
    "listed twice now and then, 15 mm apart": listed_twice(0.015, every=3),
    "a new id each second": lambda index, hand, other: [{"id": index // 20, "joints": hand}],
    "two hands exchange sides for a frame": sides_exchanged,
    "the list index as id": index_as_id,
}


def seen(stream: Annotated) -> Array:
    return stream.joints.any((1, 2)) & np.isfinite(stream.joints).all((1, 2))


def with_fault(stream: Annotated, fault: Fault) -> Iterator[dict[str, Any]]:
    is_seen = seen(stream)
    other = stream.joints[is_seen][0] * [-1, 1, 1]
    other[:, 0] += np.median(stream.joints[is_seen, 0, 0]) - 0.35 - other[0, 0]
    for index, (t, hand) in enumerate(zip(stream.times_ms.tolist(), stream.joints, strict=True)):
        yield {"t": t, "hands": fault(index, hand, other) if is_seen[index] else []}


def errors_a_gesture(streams: list[Annotated], fault: Fault) -> float:
    recognizer, tally = Recognizer("mrtk", only=SHREC22.labels), Tally()
    for stream in streams:
        found = recognizer.detect(with_fault(stream, fault))
        tally.add(stream.spans, in_frames(found, stream.times_ms), SHREC22.is_hit)
    return (len(tally.misses) + len(tally.false_positives)) / tally.n_gestures


def frames(times_ms: Array, joints: Array) -> list[dict[str, Any]]:
    pairs = zip(times_ms.tolist(), joints.tolist(), strict=True)
    return [{"t": t, "hands": [{"joints": hand}]} for t, hand in pairs]


def spliced(times_ms: Array, joints: Array, at: int, gap_ms: float) -> list[dict[str, Any]]:
    """With frames of no hand put in before the frame `at`, for `gap_ms`."""
    lost = [{"t": times_ms[at] + t, "hands": []} for t in np.arange(0, gap_ms, 50).tolist()]
    return frames(times_ms[:at], joints[:at]) + lost + frames(times_ms[at:] + gap_ms, joints[at:])


def poses_fired_once(streams: list[Annotated], gap_ms: float) -> tuple[int, int]:
    """Of the poses that fire once as recorded, those that do so when lost half-way through."""
    recognizer, counts = Recognizer("mrtk", only=SHREC22.labels), []
    for stream in streams:
        for label, first, last in (span for span in stream.spans if span.label in POSES):
            part = slice(max(0, first - 30), last + 30)
            times_ms, joints = stream.times_ms[part], stream.joints[part]
            middle = (first + last) // 2 - part.start
            whole, broken = (
                [found.label for found in recognizer.detect(sent)].count(label)
                for sent in (frames(times_ms, joints), spliced(times_ms, joints, middle, gap_ms))
            )
            counts += [broken] * (whole == 1)
    return counts.count(1), len(counts)


def resting_stretches(streams: list[Annotated], n_frames: int) -> list[Array]:
    """Real hands that stay within a quarter of a palm length, outside every gesture."""
    stretches = []
    for stream in streams:
        is_free = seen(stream)
        for _, first, last in stream.spans:
            is_free[max(0, first - 10) : last + 10] = False
        for start in range(0, len(is_free) - n_frames, n_frames):
            joints = stream.joints[start : start + n_frames]
            if is_free[start : start + n_frames].all() and np.ptp(joints, axis=0).max() < 0.02:
                stretches.append(joints - joints[0, 0])
    return stretches


def hops_that_fire(streams: list[Annotated], gap_ms: float) -> int:
    """One resting hand is dropped, and another is found 5 to 40 cm away."""
    recognizer, stretches, n_fired = Recognizer("mrtk"), resting_stretches(streams, 24), 0
    stretches = [one for one in stretches if not recognizer.detect(frames(50 * np.arange(24), one))]
    for _ in range(N_HOPS):
        one, other = (stretches[index] for index in RNG.integers(len(stretches), size=2))
        angle = RNG.uniform(0, 2 * np.pi)
        away = RNG.uniform(0.05, 0.4) * np.array([np.cos(angle), np.sin(angle), 0])
        joints = np.concatenate([one, other + away])
        n_fired += bool(recognizer.detect(spliced(50.0 * np.arange(48), joints, 24, gap_ms)))
    return n_fired


def webcam_swipes() -> dict[str, float]:
    clips = load_hand_set("webcam_clips", "train") + load_hand_set("webcam_clips", "validation")
    swipes = [clip for clip in clips if clip.spans[0].label.startswith("swipe")]
    recognizer, once, wrong, named = Recognizer(**swipes[0].source.model_dump()), 0, 0, 0
    for clip in swipes:
        label, sent = clip.spans[0].label, frames(clip.times_ms, clip.joints[:, 0])
        labels = [found.label for found in recognizer.detect(sent)]
        once += labels == [label]
        wrong += labels not in ([], [label])
        named += seen(clip).sum() > 3 and recognizer.classify(sent).label == label
    shares = {"fire once": once, "fire anything else": wrong, "are classified rightly": named}
    return {f"of {len(swipes)} {name}": count / len(swipes) for name, count in shares.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--split", default="test")
    streams = SHREC22.load(parser.parse_args().split)
    for name, fault in FAULTS.items():
        print(f"SHREC'22, {name}: {errors_a_gesture(streams, fault):.3f} errors a gesture")
    for gap_ms in (300, 500, 900):
        print(f"Poses lost for {gap_ms} ms: %d of %d fire once" % poses_fired_once(streams, gap_ms))
    for gap_ms in (0, 100, 260, 500):
        n_fired = hops_that_fire(streams, gap_ms)
        print(f"Hops after a gap of {gap_ms} ms: {n_fired} of {N_HOPS} fire")
    for name, share in webcam_swipes().items():
        print(f"Webcam swipes: {share:.3f} {name}")


if __name__ == "__main__":
    main()
