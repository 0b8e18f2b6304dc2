"""Synthetic hands whose timing a test sets: held poses, pinches, and several hands at once."""

from functools import cache

import numpy as np

from handcue.hands.tracks import eased
from handcue.synthetic import Gesture, perform
from handcue.synthetic.gesture import Form
from handcue.synthetic.shapes import TO_CAMERA, Shape

FPS = 30
REST = perform([], jitter=0).joints[0]


@cache
def pose(label):
    ring = Gesture("pinch", (Form((Shape("o(((", "index", 0.8),), (TO_CAMERA,)),))
    take = perform([ring if label == "pinched" else label], jitter=0)
    _, first, last = take.spans[0]
    return take.joints[(first + last) // 2]


def still(joints, seconds):
    return np.repeat(joints[None], round(seconds * FPS), 0)


def away(seconds):
    return still(REST * np.nan, seconds)


def held(label, seconds):
    """1 s of rest, 0.3 s to form the pose, the hold, 0.3 s to drop it, and 1 s of rest."""
    there = pose(label)
    moves = [eased(REST, there, 9), still(there, seconds), eased(there, REST, 9)]
    return np.concatenate([still(REST, 1), *moves, still(REST, 1)])


def moved(joints, by):
    return eased(joints, joints + by, FPS)


@cache
def made(label):
    joints = perform([label], jitter=0).joints
    return np.concatenate([joints, eased(joints[-1], REST, 15)])


def mirrored(joints, about=0.0):
    return joints * (-1, 1, 1) + (2 * about, 0, 0)


def scene(*hands, t=0):
    """Each hand is a list of pieces. One that is shorter than the others stays as it ends."""
    hands, rng = [np.concatenate(pieces) for pieces in hands], np.random.default_rng(0)
    frames = []
    for index in range(max(map(len, hands))):
        seen = enumerate(hand[min(index, len(hand) - 1)] for hand in hands)
        listed = [
            {"id": number, "joints": (joints + rng.normal(0, 2e-4, (21, 3))).tolist()}
            for number, joints in seen
            if np.isfinite(joints).all()
        ]
        frames.append({"t": round(t + 1000 * index / FPS, 2), "hands": listed})
    return frames


def told(events, *kinds):
    """Each event of these types in a word: a gesture's label, or else its type and any reason."""
    return [
        x.label if x.type == "gesture" else " ".join([x.type, *[getattr(x, "reason", "")]]).strip()
        for x in events
        if x.type in (kinds or ("gesture", "engaged", "disengaged"))
    ]
