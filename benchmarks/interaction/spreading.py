"""`spread` and `squeeze`, from two real swipes of one person, side by side."""

from collections import defaultdict
from collections.abc import Callable

import numpy as np

from handcue.detector.options import DetectorOptions
from handcue.hands.joints import typical_palm_length
from handcue.hands.recording import Recording
from handcue.labels import PAIRED, SPREAD, SQUEEZE
from handcue.model.datasets.hand_sets import load_hand_set

FPS, _LATE_FRAMES = 30, 4


def spreads(events: Callable, split: str) -> dict[str, float]:
    """The second hand is the first in a mirror, up to 130 ms early or late; or else it rests."""
    rng, outcomes = np.random.default_rng(0), defaultdict(list)

    def fired(*hands: np.ndarray) -> list[str]:
        recording = Recording.from_rate(clip.source, np.stack(hands, 1), FPS)
        heard = events(recording, DetectorOptions(also=PAIRED))
        return [event.label for event in heard if event.type == "gesture"]

    for clip in load_hand_set("webcam_clips", split):
        label, joints = clip.spans[0].label, clip.joints[:, 0]
        if not label.startswith("swipe") or fired(joints) != [label]:
            continue
        seen = joints[np.isfinite(joints).all((1, 2))]
        size, late = typical_palm_length(seen), rng.integers(-_LATE_FRAMES, _LATE_FRAMES + 1)
        later = joints[(np.arange(len(joints)) + late).clip(0, len(joints) - 1)]
        for mirror, is_left in (
            (seen[..., 0].min() - size, True),
            (seen[..., 0].max() + size, False),
        ):
            other = later * (-1, 1, 1) + (2 * mirror, 0, 0)
            made = SPREAD if is_left == (label == "swipe_right") else SQUEEZE
            heard = fired(joints, other)
            outcomes[f"{made} alone"].append(heard == [made])
            outcomes["a swipe gets out"].append(any(one.startswith("swipe") for one in heard))
        resting = np.broadcast_to(seen[0] - (0, 3 * size, 0), joints.shape)
        outcomes["beside a still hand, the swipe fires"].append(label in fired(joints, resting))
    return {name: np.mean(values) for name, values in outcomes.items()}
