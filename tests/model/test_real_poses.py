"""What training makes of real still poses."""

import numpy as np
import pytest

from handcue.hands.shapes import like_real, reaches, shapes_of
from handcue.labels import NONE, POSES
from handcue.model.datasets.hand_sets import load_hand_set
from handcue.model.training.data.labelled import in_palm_lengths
from handcue.model.training.data.poses import pose_scenes, real_poses
from handcue.synthetic import perform
from handcue.synthetic.skeleton import rotation

OUT = {"one": [1, 0, 0, 0], "two": [1, 1, 0, 0], "four": [1, 1, 1, 1], "love": [1, 0, 0, 1]}


@pytest.mark.parametrize("name", ["leap_poses", "webcam_clips", "washing"])
def test_nobody_is_in_both_splits(datasets, name):
    train, validation = (
        {clip.name.partition("/")[0] for clip in load_hand_set(name, split)}
        for split in ("train", "validation")
    )
    assert train and validation and not train & validation


@pytest.mark.parametrize("name", ["hagrid", "leap_poses"])
def test_scenes_hold_every_pose_with_the_right_fingers_out(datasets, name):
    scenes = pose_scenes(real_poses(name, "validation"), 1200, np.random.default_rng(0))
    held = [(x.label, one.joints[(x.first + x.last) // 2]) for one in scenes for x in one.spans]
    assert {label for label, _ in held} >= {NONE, *POSES} - {"menu"}
    for label, fingers in OUT.items():
        reach = np.median([reaches(joints) for own, joints in held if own == label], axis=0)
        assert (reach > 0.8).tolist() == fingers, label


def test_a_shape_is_free_of_place_size_and_facing():
    joints = perform(["ok"]).joints
    moved = 7 * joints @ rotation(np.array([40.0, -70, 10])) + 3
    np.testing.assert_allclose(shapes_of(moved), shapes_of(joints), atol=1e-4)


def test_a_hand_is_drawn_toward_a_real_one_but_only_so_far():
    joints = in_palm_lengths(perform(["two"]).joints)
    real = shapes_of(perform(["open_hand"]).joints[-1:])
    assert np.linalg.norm(like_real(joints, real, 0.2) - joints, axis=-1).max() < 0.201
    assert np.abs(shapes_of(like_real(joints, real, 10)) - real).max() < 0.1
