"""Random changes that leave a gesture what it is: other people, viewpoints and sensors' noise.

Training and teaching share them, so they take batches of joints (batch, n, 21, 3), in palm
lengths, in NumPy or in torch.
"""

import math
from functools import cache
from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from handcue.arrays import Array
from handcue.hands.joints import BONES, FINGERS, KNUCKLES, N_JOINTS, PALM, WRIST, Joints

# Takes a vector (3,) to the matrix of its cross product, flattened.
_CROSS = np.cross(np.eye(3)[:, None], np.eye(3)).reshape(3, 9)


class Variation(BaseModel):
    """How far each kind of change goes. Spreads are standard deviations."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    tempo: float = Field(0.2, description="Spread of the logarithm of speed.")
    mirrored: float = Field(0.5, description="Share of crops made with the other hand.")
    viewpoint: float = Field(12.0, description="Spread of the view's yaw and pitch, in degrees.")
    wrist: float = Field(8.0, description="Spread of the hand's tilt against its path.")
    reach: float = Field(0.2, description="Spread of the logarithm of the path's size.")
    anatomy: float = Field(1.0, description="Bone lengths, and where a tracker puts joints.")
    noise: float = Field(1.0, description="Jitter, wander and lost frames.")
    clean: float = Field(0.0, description="Share of crops without jitter or wander.")
    glitches: float = Field(0.0, description="Share of crops with a depth tracker's mistakes.")
    camera: float = Field(0.0, description="Share of crops seen by one camera, without distance.")


class Sampler:
    """Random numbers and constants, as arrays of the library `xp`. This one is NumPy's."""

    xp: Any = np

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng

    def normal(self, *shape: int) -> Any:
        return self._rng.standard_normal(shape, np.float32)

    def uniform(self, *shape: int) -> Any:
        return self._rng.random(shape, np.float32)

    def constant(self, values: Array) -> Any:
        return values.astype(np.float32)


def palm_of(joints: Joints) -> Joints:
    """(batch, n, 1, 3)"""
    return (joints[:, :, :1] + joints[:, :, KNUCKLES[0] :: 4].sum(2)[:, :, None]) / len(PALM)


def by_others(joints: Joints, variation: Variation, draw: Sampler) -> tuple[Joints, Joints]:
    """Each crop by another hand, from another angle; and how noisy (batch, 1, 1, 1) to make it."""
    batch, n_ticks = joints.shape[:2]
    palm = palm_of(joints)
    by_joint = (joints - palm).swapaxes(1, 2).reshape(batch, N_JOINTS, -1)
    shape = _reshaping(batch, variation.anatomy, draw) @ by_joint
    shape = shape.reshape(batch, N_JOINTS, n_ticks, 3).swapaxes(1, 2)
    shape = turned(shape, draw.normal(batch, 3) * variation.wrist, draw)
    stretch = draw.normal(batch, 1, 1, 1) + 0.5 * draw.normal(batch, 1, 1, 3)
    path = (palm - palm.mean(1)[:, None]) * draw.xp.exp(variation.reach * stretch)
    is_noisy = draw.uniform(batch, 1, 1, 1) >= variation.clean
    noise = draw.constant(np.array(variation.noise)) * is_noisy
    path = path + noise * 0.1 * draw.normal(batch, 1, 1, 1) * wander(path, 12, 3, draw)[:, :, None]
    angles = draw.normal(batch, 3) * variation.viewpoint
    # People hold a sensor level far more surely than they face it.
    angles[:, 2] *= 0.6
    return turned(shape + path, angles, draw), noise


def jittered(joints: Joints, noise: Joints, draw: Sampler) -> Joints:
    batch, n_ticks = joints.shape[:2]

    def level() -> Any:
        return 0.004 * draw.xp.exp(draw.normal(batch, 1, 1, 1)).clip(max=6)

    drift = wander(joints, 6, 3 * N_JOINTS, draw).reshape(joints.shape)
    drift = drift * 0.015 * draw.normal(batch, 1, 1, 1)
    jitter = draw.normal(*joints.shape) * level() + draw.normal(batch, n_ticks, 1, 3) * level()
    return joints + noise * (drift + jitter)


def wander(joints: Joints, ticks: int, channels: int, draw: Sampler) -> Joints:
    """Noise (batch, n, channels) of unit size that changes over about `ticks`."""
    batch, n_ticks = joints.shape[:2]
    knots = draw.normal(batch, channels, n_ticks // ticks + 2)
    return draw.constant(_interpolation(n_ticks, knots.shape[2])) @ knots.swapaxes(1, 2)


def warped_positions(batch: int, n_ticks: int, tempo: float, draw: Sampler) -> Any:
    """Rising positions (batch, n_ticks) from 0, at a random and slowly changing speed."""
    level = draw.normal(batch, 1).clip(-2, 2)
    knots = draw.normal(batch, n_ticks // 10 + 2)
    drift = knots @ draw.constant(_interpolation(n_ticks, knots.shape[1])).T
    positions = draw.xp.exp(tempo * (level + 0.6 * drift)).cumsum(1)
    return positions - positions[:, :1]


def turned(joints: Joints, degrees: Joints, draw: Sampler) -> Joints:
    """Rotate each crop by its rotation vector (batch, 3)."""
    vector = degrees * (math.pi / 180)
    angle = ((vector * vector).sum(-1) ** 0.5)[:, None, None] + 1e-8
    cross = (vector @ draw.constant(_CROSS)).reshape(-1, 3, 3) / angle
    turn = draw.xp.sin(angle) * cross + (1 - draw.xp.cos(angle)) * (cross @ cross)
    rotation = draw.constant(np.eye(3)) + turn
    return (joints.reshape(len(joints), -1, 3) @ rotation).reshape(joints.shape)


def _interpolation(n_ticks: int, n_knots: int) -> Array:
    """The linear one (ticks, knots)."""
    at = ((np.arange(n_ticks) + 0.5) * n_knots / n_ticks - 0.5).clip(0, n_knots - 1)
    return (1 - np.abs(at[:, None] - np.arange(n_knots))).clip(0)


@cache
def _skeleton() -> tuple[Array, Array, Array]:
    """Joints to bones (20, 21), bones to joints (21, 20), and each joint's slack along each."""
    chains, slack = np.zeros((2, N_JOINTS, len(BONES)))
    for finger in FINGERS:
        for place, joint in enumerate(finger):
            chains[joint, finger[0] - 1 : joint] = 1
            slack[joint, joint - 1 : finger[0] - 1 + min(place + 2, 4)] = 0.05
    palm_bones = [joint - 1 for joint in (FINGERS[0][0], *KNUCKLES)]
    slack[:, palm_bones] = 0.012
    # Trackers disagree most on the wrist and the root of the thumb.
    slack[WRIST, palm_bones], slack[FINGERS[0][0], palm_bones] = 0.05, 0.07
    return np.diff(np.eye(N_JOINTS)[np.array(BONES)], axis=1)[:, 0], chains, slack


def _reshaping(batch: int, amount: float, draw: Sampler) -> Any:
    """Matrices (batch, 21, 21) that give a hand other bone lengths and joint placements."""
    to_bones, chains, slack = map(draw.constant, _skeleton())
    fingers = 0.07 * draw.normal(batch, 1, 1) * draw.constant(np.arange(len(BONES)) % 4 != 0)
    lengths = draw.xp.exp(amount * (0.05 * draw.normal(batch, 1, len(BONES)) + fingers))
    matrices = (chains * lengths + amount * slack * draw.normal(batch, *slack.shape)) @ to_bones
    return matrices - palm_of(matrices[:, None])[:, 0]
