import numpy as np
import pytest
import torch

from handcue.hands.variation import Sampler, Variation, by_others, jittered, warped_positions
from handcue.model.training.data.faults import TorchSampler
from handcue.synthetic import perform


class SameInTorch(TorchSampler):
    def __init__(self, seed):
        super().__init__(torch.device("cpu"))
        self.source = Sampler(np.random.default_rng(seed))

    def normal(self, *shape):
        return torch.from_numpy(self.source.normal(*shape))

    def uniform(self, *shape):
        return torch.from_numpy(self.source.uniform(*shape))


@pytest.mark.parametrize("seed", range(3))
def test_training_and_teaching_vary_a_hand_alike(seed):
    joints = np.float32([10 * perform(["circle"]).joints] * 4)

    def varied(joints, draw):
        changed = jittered(*by_others(joints, Variation(clean=0.5), draw), draw)
        return changed, warped_positions(4, 30, 0.3, draw)

    in_numpy = varied(joints, Sampler(np.random.default_rng(seed)))
    for ours, theirs in zip(in_numpy, varied(torch.tensor(joints), SameInTorch(seed)), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-3)
    assert np.abs(in_numpy[0] - joints).max() > 0.1
