"""What gets past `engage`: in recordings where nobody means to wake it, and from a second hand."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from benchmarks.interaction.holds import centred
from handcue.detector.options import DetectorOptions, Engage
from handcue.hands.joints import PALM, typical_palm_length
from handcue.hands.recording import Recording
from handcue.hands.shapes import reaches
from handcue.hands.tracks import tracks_of
from handcue.model.datasets.annotated import Annotated
from handcue.model.datasets.catalog import dataset
from handcue.model.datasets.hand_sets import load_hand_set

HOLD_MS, FPS = 700, 30
ENGAGE = DetectorOptions(engage=Engage(label="open_palm"), hold_ms={"open_palm": HOLD_MS})


def everything(name: str) -> list[Annotated]:
    if name.startswith("shrec"):
        return [x for split in ("train", "validation", "test") for x in dataset(name).load(split)]
    return load_hand_set(name, "train") + load_hand_set(name, "validation")


def _is_really_held(recording: Recording, t: float) -> bool:
    """Whether some hand has had four straight fingers, and kept its place, for the whole hold."""
    for track in tracks_of(recording, FPS, is_checked=False):
        joints = track.joints[(t - HOLD_MS <= track.times_ms) & (track.times_ms <= t)]
        if len(joints) >= 0.9 * HOLD_MS * FPS / 1000:
            moved = np.ptp(joints[:, PALM].mean(1), axis=0).max() / typical_palm_length(joints)
            if np.median(reaches(joints).min(1)) > 0.9 and moved < 0.5:
                return True
    return False


def false_wakes(events: Callable, streams: Iterable[Annotated]) -> dict[str, float]:
    hours, wakes, n_asleep = 0.0, [], 0
    for stream in streams:
        hours, is_awake = hours + stream.recording.seconds / 3600, False
        for event in events(stream.recording, ENGAGE):
            is_awake = {"engaged": True, "disengaged": False}.get(event.type, is_awake)
            n_asleep += event.type == "gesture" and not is_awake
            if event.type == "engaged":
                wakes.append(_is_really_held(stream.recording, event.t))
    return {
        "minutes": 60 * hours,
        "gestures while asleep": n_asleep,
        "wakes": len(wakes),
        "an hour": len(wakes) / hours,
        "with no open palm held": wakes.count(False),
    }


def _after_waking(split: str) -> Iterator[tuple[str, Recording, Recording]]:
    """Real swipes, made after a real open palm: by that hand, and by another while it stays."""
    rng = np.random.default_rng(0)
    palms = [x for x in load_hand_set("hagrid", split) if x.spans[0].label == "palm"]
    for clip in load_hand_set("webcam_clips", split):
        swipe = clip.joints[:, 0][np.isfinite(clip.joints[:, 0]).all((1, 2))]
        if not clip.spans[0].label.startswith("swipe") or len(swipe) < 30:
            continue
        # From a square image to this one's proportions.
        palm = centred(rng.choice(palms).joints[0, 0] * (1, 4 / 3, 1))
        size, there = typical_palm_length(swipe), swipe[0, PALM, :].mean(0)
        waking = size * palm + there + rng.normal(0, 0.01 * size, (2 * FPS + 60, 21, 3))
        ready = np.linspace(waking[0], swipe[0], 15)
        swipe = np.concatenate([ready, clip.joints[:, 0]])
        own = np.concatenate([waking[: 2 * FPS], swipe])
        other = np.concatenate([np.full((2 * FPS, 21, 3), np.nan), swipe])
        both = np.stack([waking[: len(other)] - (0, 3 * size, 0), other], 1)
        yield clip.spans[0].label, *(Recording.from_rate(clip.source, x, FPS) for x in (own, both))


def second_hands(events: Callable, split: str) -> dict[str, float]:
    woken, own, plain, others = [], [], [], 0
    for label, alone, both in _after_waking(split):
        heard = [*events(alone, ENGAGE)]
        woken.append(any(event.type == "engaged" for event in heard))
        if woken[-1]:
            own.append(label in _labels(heard))
            plain.append(label in _labels(events(alone, DetectorOptions())))
            heard = [*events(both, ENGAGE)]
            woke = next((event.hand for event in heard if event.type == "engaged"), None)
            others += sum(x.type == "gesture" and x.hand != woke for x in heard)
    return {
        "scenes": len(woken),
        "woken": np.mean(woken),
        "its own swipe fires": np.mean(own),
        "as it does with no engage": np.mean(plain),
        "gestures of the second hand": others,
    }


def _labels(events: Iterable) -> list[str]:
    return [event.label for event in events if event.type == "gesture"]
