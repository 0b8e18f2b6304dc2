"""Training takes from the hand generator."""

from collections.abc import Sequence

import numpy as np

from handcue.hands.shapes import like_real
from handcue.labels import NONE, POSES
from handcue.model.datasets.annotated import Span
from handcue.model.networks.streaming import RATE_HZ
from handcue.model.training.data.labelled import (
    Labelled,
    in_palm_lengths,
)
from handcue.model.training.data.poses import RESTING, doubting_quick_changes, real_poses
from handcue.synthetic import GESTURES, Gesture, Performer, Take, improvise, invent, perform
from handcue.synthetic.poses import LOOSE_ONE, NEAR_MISSES
from handcue.synthetic.repertoire import LEISURELY
from handcue.synthetic.sampling import pick
from handcue.synthetic.swipes import PAGING
from handcue.synthetic.takes import page

TAKE_SECONDS = 30
_SHAPES_PER_TAKE = 80
_GRAB_AND_OPEN = Gesture("grab", tuple(form for form in GESTURES["grab"].forms if form.retrace))
_OF_THE_ARM = (*("swipe_left", "swipe_right") * 4, *("swipe_up", "swipe_down") * 3, "wave")


class Generated:
    """Takes of `labels`. Most of their hands take after those of the real `pose_sets`, if any."""

    def __init__(self, labels: Sequence[str], pose_sets: Sequence[str]) -> None:
        self._labels, self._pose_sets = labels, pose_sets

    def improvised(self, rng: np.random.Generator) -> Labelled:
        if not self._pose_sets:
            take = improvise(rng, TAKE_SECONDS, self._labels, RATE_HZ)
            return self._lifelike(take, False, rng)
        repertoire = self._repertoire(rng)
        take = improvise(rng, TAKE_SECONDS, repertoire, RATE_HZ, is_busy=True)
        is_arm_only = all(one in _OF_THE_ARM for one in repertoire)
        return doubting_quick_changes(self._lifelike(take, is_arm_only, rng))

    def paging(self, rng: np.random.Generator) -> Labelled:
        is_arm_only = rng.random() < 0.9
        take = page(rng, TAKE_SECONDS, PAGING if is_arm_only else [_GRAB_AND_OPEN], RATE_HZ)
        return self._lifelike(take, is_arm_only, rng)

    def plain(self, rng: np.random.Generator) -> Labelled:
        """One gesture at a time, near the textbook's form, which is rare among all the styles."""
        usual = [label for label in self._labels if label not in RESTING] or [*self._labels]
        vertical = [label for label in usual if label in ("swipe_up", "swipe_down")]
        items: list[str | Gesture] = [*usual, *vertical * 4, *[LOOSE_ONE] * 4 * ("one" in usual)]
        items += [one for one in LEISURELY if one.label in usual]
        script, variety = [pick(rng, items) for _ in range(6)], rng.uniform(0.1, 0.55)
        performer = Performer.random(rng)
        take = perform(script, seed=rng, fps=RATE_HZ, performer=performer, variety=variety)
        return self._lifelike(take, False, rng)

    def _lifelike(self, take: Take, is_arm_only: bool, rng: np.random.Generator) -> Labelled:
        joints, to_right = in_palm_lengths(take.joints), (-1 if take.side == "left" else 1, 1, 1)
        if self._pose_sets and rng.random() < 0.65:
            poses = real_poses(pick(rng, self._pose_sets), "train")
            most_pull = rng.uniform(0.1, 0.3)
            real = [pick(rng, poses) for _ in range(_SHAPES_PER_TAKE)]
            # Real hands must swipe too, or the network learns that such hands only hold poses.
            if is_arm_only:
                real, most_pull = [one for one in real if one.label in (NONE, "open_palm")], 1
            shapes = np.array([pose.shape for pose in real])
            joints = like_real(joints * to_right, shapes, most_pull) * to_right
        return Labelled(joints.astype(np.float32), tuple(Span(*one) for one in take.spans))

    def _repertoire(self, rng: np.random.Generator) -> list[str | Gesture]:
        """One person's. Invented gestures are only there for the embeddings to learn from."""
        labels, chance = self._labels, rng.random()
        if chance < 0.3:
            return [label for label in _OF_THE_ARM if label in labels] or [*labels]
        if chance < 0.4:
            return [*(label for label in labels if label in POSES), *[NEAR_MISSES] * 8]
        if chance < 0.45:
            return [invent(rng) for _ in range(8)]
        movements = [label for label in labels if label not in POSES]
        return [*labels, *movements, *(label for label in labels if label == "tap"), NEAR_MISSES]
