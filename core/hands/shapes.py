"""A hand's shape apart from its place and its facing, and changes to it."""

import numpy as np

from handcue.arrays import Array
from handcue.hands.joints import KNUCKLES, N_JOINTS, PALM, TIPS, WRIST, knuckle_distances

# A finger's reach is the distance from the wrist to its tip, as a share of the most it can be.
_OPEN_REACH, _CLOSED_REACH = 0.94, 0.7
# In palm lengths squared: a real shape that is this much further away counts 1/e as much.
_SIMILARITY = 0.002


def palm_frames(joints: Array) -> Array:
    """Rotations (..., 3, 3) whose rows run across the palm, along it and out of it."""
    along = joints[..., KNUCKLES, :].mean(-2) - joints[..., WRIST, :]
    out = np.cross(joints[..., KNUCKLES[-1], :] - joints[..., KNUCKLES[0], :], along)
    axes = np.stack([np.cross(along, out), along, out], -2)
    return axes / (np.linalg.norm(axes, axis=-1, keepdims=True) + 1e-9)


def shapes_of(joints: Array) -> Array:
    """(..., 21, 3) about the wrist, in the palm's frame and in palm lengths."""
    size = knuckle_distances(joints).mean(-1)[..., None, None]
    return (joints - joints[..., :1, :]) / size @ palm_frames(joints).swapaxes(-1, -2)


def reaches(joints: Array) -> Array:
    """(..., 4): about 1 for a straight finger, and 0.4 for one in a fist."""
    fingers = joints[..., KNUCKLES[0] :, :].reshape(*joints.shape[:-2], 4, 4, 3)
    bones = np.linalg.norm(np.diff(fingers, axis=-2), axis=-1).sum(-1)
    tips = np.linalg.norm(fingers[..., -1, :] - joints[..., :1, :], axis=-1)
    return tips / (knuckle_distances(joints) + bones + 1e-9)


def resting_poses(joints: Array) -> dict[str, Array]:
    """Whether each hand (..., 21, 3) has the fingers of the two poses in which hands also rest."""
    reach = reaches(joints)
    return {"open_palm": reach.min(-1) > _OPEN_REACH, "fist": reach.max(-1) < _CLOSED_REACH}


def other_handed(joints: Array, at: int) -> Array:
    """`joints` (n, 21, 3) by the other hand, which at tick `at` is their mirror image.

    Left stays left, and clockwise clockwise.
    """
    centres, frames = joints[:, PALM].mean(1, keepdims=True), palm_frames(joints)
    turns = frames.swapaxes(1, 2) @ frames[at]
    mirrors = turns @ np.diag([-1, 1, 1]) @ turns.swapaxes(1, 2)
    return ((joints - centres) @ mirrors + centres).astype(np.float32)


def with_finger_toggled(joints: Array, finger: int) -> Array:
    """`joints` (n, 21, 3) with one of the four fingers curled if it is out, and else straight."""
    knuckle, frames, shapes = KNUCKLES[finger], palm_frames(joints), shapes_of(joints)
    bones = np.linalg.norm(np.diff(joints[:, knuckle : knuckle + 4], axis=1), axis=-1)
    # The fingertips lie on the palm's side, whichever hand it is.
    inward = np.sign(shapes[:, TIPS, 2].sum()) * frames[:, None, 2]
    is_out = np.median(reaches(joints)[:, finger]) > (_OPEN_REACH + _CLOSED_REACH) / 2
    bends = (np.radians([60, 150, 200]) if is_out else np.radians([5, 10, 15]))[:, None]
    moves = bones[..., None] * (np.cos(bends) * frames[:, None, 1] + np.sin(bends) * inward)
    toggled = joints.copy()
    toggled[:, knuckle + 1 : knuckle + 4] = joints[:, knuckle, None] + moves.cumsum(1)
    return toggled


def n_swings(joints: Array) -> int:
    """How many strokes the fingertips of `joints` (n, 21, 3) make along their main line."""
    tips = joints[:, TIPS].reshape(len(joints), -1)
    if len(tips) < 4:
        return 1
    along = np.linalg.svd(tips[2:] - tips[:-2], full_matrices=False)[0][:, 0]
    return 1 + int(np.count_nonzero(np.diff(along[np.abs(along) > 0.5 * along.std()] > 0)))


def like_real(joints: Array, real: Array, most_pull: float) -> Array:
    """A right hand's `joints` (n, 21, 3), drawn toward the nearest of the `real` shapes (m, 21, 3).

    That gives it a real tracker's idea of where joints are, and real people's way of bending them.
    No joint moves by more than `most_pull` palm lengths.
    """
    own, bank = shapes_of(joints).reshape(len(joints), -1), real.reshape(len(real), -1)
    closeness = (2 * own @ bank.T - (bank**2).sum(1)) / N_JOINTS / _SIMILARITY
    weights = np.exp(closeness - closeness.max(1, keepdims=True))
    pull = (weights / weights.sum(1, keepdims=True) @ bank - own).reshape(joints.shape)
    pull /= np.maximum(1, np.linalg.norm(pull, axis=-1, keepdims=True) / most_pull)
    return (joints + pull @ palm_frames(joints)).astype(np.float32)
