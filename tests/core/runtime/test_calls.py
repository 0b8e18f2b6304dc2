"""Small calls, on arrays that are bound once, give what any other call gives."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from handcue import Bundle
from handcue.runtime.calls import MOST_PINNED_ROWS, Calls
from handcue.synthetic import perform

JOINTS = perform(["circle"], fps=20).joints.astype(np.float32)


def differences(graph, n_rows, seed):
    rng, calls = np.random.default_rng(seed), Calls(graph)
    for _ in range(20):
        call = calls.sized(n_rows, 1)
        for feed in call.inputs:
            feed[:] = rng.uniform(-1, 1, feed.shape)
        call.inputs[0][:] = JOINTS[rng.integers(40, size=(n_rows, 1, 1)) + np.arange(3)]
        expected = graph.run(dict(zip(graph.input_shapes, map(np.copy, call.inputs), strict=True)))
        yield from (np.abs(a - b).max() for a, b in zip(call.run(), expected, strict=True))


@pytest.mark.parametrize("route", ["kernel", "onnx", "torch"])
def test_calls_of_any_size_agree_with_the_graph_in_threads_that_share_it(route):
    graph = Bundle.load(eigen=route).graphs["stream"]
    sizes = [*range(1, MOST_PINNED_ROWS + 2)] * 2
    with ThreadPoolExecutor(len(sizes)) as threads:
        worst = threads.map(lambda *run: max(differences(graph, *run)), sizes, range(len(sizes)))
    assert max(worst) < 1e-4


def test_only_small_and_usual_calls_are_kept():
    calls = Calls(Bundle.load().graphs["stream"])
    assert calls.sized(1, 1) is calls.sized(1, 1)
    for sizes in ((MOST_PINNED_ROWS + 1, 1), (1, 9, False)):
        assert calls.sized(*sizes) is not calls.sized(*sizes)
