"""Many takes from one example: by other hands, at other paces, and with near misses among them."""

import zlib
from typing import NamedTuple

import numpy as np

from handcue.arrays import Array
from handcue.hands.joints import PALM, TIPS, typical_palm_length
from handcue.hands.shapes import other_handed, with_finger_toggled
from handcue.hands.tracks import eased, sampled, stretched
from handcue.hands.variation import Sampler, Variation, by_others, jittered, warped_positions
from handcue.runtime.bundle import Bundle
from handcue.synthetic.skeleton import rotation
from handcue.teaching.example import Performance, embedded, teachable

# What a step shows: the gesture, its edge, no gesture, or anything but this one.
IS, MAY_BE, REST, IS_NOT = range(4)
_VARIATION = Variation(tempo=0.3, viewpoint=13, wrist=13, reach=0.25, anatomy=1.3, clean=0.1)
# In ticks: what is kept around a gesture and of a pose, a way back, and the blur of an edge.
_AROUND, _LONGEST_POSE, _WAY_BACK, _EDGE, _USUAL_TAKE = 24, 20, 12, 4, 90
# A stroke need not be known until this share of it has been made.
_ONSET = 0.2
# A movement is another if its velocities differ by this share of its speed.
_OTHER_WAY = 0.6
# Shares of the takes: by a hand that has just come into view, and straight after a way back.
_FRESH, _REPEATS = 0.4, 0.3
# In palm lengths: a hand is in a pose if no joint is further from it, and out of it beyond.
_IN_POSE, _OUT_OF_POSE = 0.25, 0.5


class Manner(NamedTuple):
    is_pose: bool
    n_takes: int  # of the usual length
    is_one_handed: bool = True
    is_ignored: bool = False  # then all of the recording counts


class Rehearsal(NamedTuple):
    embeddings: Array  # (takes, steps, size)
    shows: Array  # (takes, steps)
    scores: Array  # (labels + 1,): what the bundle takes the gesture for


def rehearsed(bundle: Bundle, hand: Performance, manner: Manner) -> Rehearsal:
    (primer, spec, _), is_pose = teachable(bundle), manner.is_pose
    joints, (first, last, _) = hand.track.joints, hand.span(is_pose)
    rng = np.random.default_rng(zlib.crc32(joints.tobytes()))
    last = min(last, first + _LONGEST_POSE) if is_pose else last
    start, stop = (first - _AROUND // 2, last) if is_pose else (first - _AROUND, last + _AROUND)
    start, stop = (0, len(joints)) if manner.is_ignored else (max(0, start), stop + 1)
    cut = (joints[start:stop] - joints[first, :1]) / typical_palm_length(joints)
    back = eased(cut[-1], cut[0], _WAY_BACK)
    scene = np.concatenate([back, cut, back])
    first, last = first - start + _WAY_BACK, last - start + _WAY_BACK

    n_ticks = len(cut) + (_WAY_BACK // 2 if is_pose else 3 * _WAY_BACK)
    n_takes = max(1, round(manner.n_takes * min(2, _USUAL_TAKE / n_ticks)))
    clocks = warped_positions(n_takes, n_ticks, _VARIATION.tempo, draw := Sampler(rng))
    positions = np.array([_positions(one, len(cut), first, is_pose, rng) for one in clocks])
    # The scores trail the hand, as the bundle's own do.
    ticks = np.arange(spec.hop, n_ticks, spec.hop) - spec.hop * spec.label_delay_steps
    if is_pose:
        shows = _pose_shown(scene, first, last)[positions[:, ticks.clip(0)].round().astype(int)]
        shows[:, ticks < 0] = MAY_BE
    else:
        shows = _stroke_shown(positions, first, last, ticks)
    other = other_handed(scene, (first + last) // 2) if manner.is_one_handed else scene
    takes = [sampled(other if n % 4 == 3 else scene, at) for n, at in enumerate(positions)]
    if not manner.is_ignored:
        misses = _near_misses(scene, first, last, is_pose, rng)[: n_takes // 2]
        takes += [sampled(miss, at) for miss, at in zip(misses, positions, strict=False)]
        shows = np.vstack([shows, np.where(shows[: len(misses)] == IS, IS_NOT, MAY_BE)])

    varied = jittered(*by_others(np.array(takes, np.float32), _VARIATION, draw), draw)
    memories = rng.choice(primer.memories, len(takes)) * (rng.random((len(takes), 1)) > _FRESH)
    embeddings, scores = embedded(bundle, varied, memories)
    if manner.is_ignored:
        shows = np.where((shows == IS) | (scores[..., 0] < 0.5), IS, MAY_BE)
    taken_for = scores[shows == IS].sum(0) / max(1, np.count_nonzero(shows == IS))
    return Rehearsal(embeddings.astype(np.float16), shows, taken_for)


def _positions(clock: Array, n: int, first: int, is_pose: bool, rng: np.random.Generator) -> Array:
    """Where a take is in the scene at each tick. It waits at both ends of the `n` real ones."""
    before, after = rng.uniform(6, 24), rng.uniform(0, 14) + len(clock) * is_pose
    knots = np.cumsum([0, _WAY_BACK, before, n - 1, after, _WAY_BACK - 1])
    places = np.cumsum([0, _WAY_BACK, 0, n - 1, 0, _WAY_BACK])
    start = rng.uniform(max(knots[1], knots[2] - 10), knots[2] + first - _WAY_BACK + 2)
    return np.interp(clock + start * (is_pose or rng.random() > _REPEATS), knots, places)


def _stroke_shown(positions: Array, first: int, last: int, ticks: Array) -> Array:
    began, ended = (positions <= first).sum(1)[:, None], (positions < last).sum(1)[:, None]
    shows = np.where((positions[:, :1] < _WAY_BACK) & (ticks < _WAY_BACK + _EDGE), IS_NOT, REST)
    shows[(began - 2 * _EDGE <= ticks) & (ticks <= ended + 1.5 * _EDGE)] = MAY_BE
    shows[(began + _ONSET * (ended - began) <= ticks) & (ticks <= ended + 1)] = IS
    return shows


def _pose_shown(scene: Array, first: int, last: int) -> Array:
    shapes, held = scene - scene[:, PALM].mean(1, keepdims=True), slice(first, last + 1)
    away = np.linalg.norm(shapes - np.median(shapes[held], 0), axis=-1).max(1)
    away[held] = away[held].clip(max=_OUT_OF_POSE)
    is_in = away <= max(_IN_POSE, np.median(away[held]))
    return np.select([is_in, away <= _OUT_OF_POSE], [IS, MAY_BE], REST)


def _near_misses(
    scene: Array, first: int, last: int, is_pose: bool, rng: np.random.Generator
) -> list[Array]:
    """A pose with one finger changed; or the same hand all but still, or going another way."""
    if is_pose:
        return [with_finger_toggled(scene, finger) for finger in rng.permutation(4)]
    palms, ticks = scene[:, PALM].mean(1, keepdims=True), np.arange(len(scene))
    still = sampled(scene, rng.uniform(first, last) + (ticks - first).clip(0, last - first) / 10)
    turns = rotation(100 * rng.permutation(np.vstack([np.eye(3), -np.eye(3)])))
    ways = [
        scene[(first + last - ticks).clip(first, last)],
        *(scene - palms + palms @ turns[:, None]),
    ]
    # A circle that is turned, or a wave that is reversed, still has the same velocities.
    own, *others = (
        np.diff(stretched(one[first : last + 1, TIPS], 9), axis=0).reshape(8, -1)
        for one in (scene, *ways)
    )
    gaps = np.linalg.norm(np.array(others)[:, :, None] - own, axis=-1).min(2).mean(1)
    is_other = gaps > _OTHER_WAY * np.linalg.norm(own, axis=1).mean()
    return [still, *(ways[at] for at in np.flatnonzero(is_other)[:4])]
