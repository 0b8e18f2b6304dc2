"""`handcue.spd`, as docs/spd.md shows it."""

import re

import numpy as np
import onnx
import pytest
import torch

from handcue import InputError
from handcue.spd import FG2019, FG2021, BiMap, GaussAgg, Graph, LogEig, ReEig, VecMat, export_onnx
from tests.support.processes import CHECKOUT

PARTS = [[0, 1, 2], [7, 6, 5, 4, 3], [8, 9]]


def test_the_manuals_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names, page = {}, (CHECKOUT / "docs/spd.md").read_text()
    for code in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(code, names)
    assert names["accuracy"] == 1 and names["difference"] < 1e-4
    np.testing.assert_allclose(names["stock"], names["faster"], atol=1e-3)
    nodes = [node.op_type for node in onnx.load("stack.onnx").graph.node if node.domain]
    assert nodes == ["ReEig", "LogEig"]


@pytest.mark.parametrize("last", [[], [LogEig(1e-4), VecMat(4)], [LogEig(0.5)]])
def test_a_floor_that_binds_survives_export(last, tmp_path):
    torch.manual_seed(0)
    stack = torch.nn.Sequential(BiMap(1, 6, 4), ReEig(0.1), *last)
    matrices = GaussAgg()(torch.randn(7, 1, 3, 5))
    export_onnx(stack, matrices[:1], tmp_path / "stack.onnx")
    for route in ("kernel", "onnx"):
        (got,) = Graph(tmp_path / "stack.onnx", route).run({"input": matrices.numpy()})
        np.testing.assert_allclose(got, stack(matrices).detach(), atol=1e-4)


@pytest.mark.parametrize("build", [FG2019, lambda *sizes, **more: FG2021(*sizes, 2, **more)])
def test_a_network_reads_just_its_parts_and_refuses_other_shapes(build):
    torch.manual_seed(0)
    network, clips = build(3, 12, parts=PARTS).double(), torch.randn(2, 12, 11, 3).double()
    network.logits(clips.requires_grad_()).sum().backward()
    assert (clips.grad.abs().sum((0, 1, 3)) > 0).tolist() == [True] * 10 + [False]
    for shape, advice in [
        ((2, 13, 11, 3), "12 frames"),
        ((2, 12, 9, 3), "10 joints"),
        ((12, 11, 3), "shape"),
    ]:
        with pytest.raises(InputError, match=advice):
            network(torch.zeros(shape))
    with pytest.raises(InputError, match="give your skeleton as `parts`"):
        build(3, 12)(torch.zeros(2, 12, 25, 3))


def test_a_layer_names_the_shape_that_it_takes():
    with pytest.raises(InputError, match=r"takes \(\.\.\., 3, 5, 5\), not \(8, 5, 5\)"):
        BiMap(3, 5, 4)(torch.zeros(8, 5, 5))
    with pytest.raises(InputError, match=r"takes \(\.\.\., 4, 4\)"):
        VecMat(4)(torch.zeros(8, 5, 5))
