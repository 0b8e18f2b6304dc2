"""The contract of the eigen operation: every route, against one float64 reference."""

import os
import subprocess
import sys

import numpy as np
import pytest
import torch

from handcue.errors import InputError
from handcue.exporters.graph import export_graph
from handcue.model.spd import LogEig, gaussian_map
from handcue.runtime import eigen, jacobi
from handcue.runtime.graph import Graph

FLOOR = float(np.float32(1e-4))
# The largest error allowed in any entry of a logarithm; entries reach about 10.
TOLERANCES = {"kernel": 1e-4, "onnx": 2e-5, "torch": 2e-6}


def reference_log(matrices):
    values, vectors = np.linalg.eigh(matrices.astype(np.float64))
    return np.einsum("...ik,...k,...jk->...ij", vectors, np.log(values.clip(FLOOR)), vectors)


def symmetric(matrices):
    return ((matrices + matrices.mT) / 2).astype(np.float32)


def with_spectrum(values, count=100):
    rotations, _ = np.linalg.qr(np.random.default_rng(0).normal(size=(count, *[len(values)] * 2)))
    return symmetric((rotations * values) @ rotations.mT)


def moving_hand(ridge, n_frames=10, count=400):
    """Gaussians of synthetic clips: a pose, a few smooth motions from still to fast, and jitter."""
    rng = np.random.default_rng(1)
    time = np.arange(n_frames)[:, None] / 20
    phases = rng.uniform(0, 12, (count, 1, 3)) * time + rng.uniform(0, 7, (count, 1, 3))
    motion = np.sin(phases) @ rng.normal(size=(count, 3, 9)) * rng.uniform(0, 2, (count, 1, 1))
    clips = rng.normal(0, 3, (count, 1, 9)) + motion + rng.normal(0, 0.02, motion.shape)
    return symmetric(gaussian_map(torch.tensor(clips).float(), ridge).numpy())


def graded():
    scales = np.logspace(-2, 2.5, 10)
    return symmetric(with_spectrum(np.linspace(1, 3, 10)) * np.outer(scales, scales))


DEFINITE = {
    "moving hand": moving_hand(0.03),
    "identity": np.eye(10, dtype=np.float32)[None],
    "tied": with_spectrum([0.03] * 5 + [2.0] * 3 + [50.0] * 2),
    "nearly tied": with_spectrum(np.repeat([0.03, 40], 5) * (1 + 1e-4 * np.arange(10))),
    "near singular": with_spectrum(np.logspace(-3.9, 2, 10)),
    "graded": graded(),
    "huge": with_spectrum(np.logspace(18, 21, 10)),
}
FLOORED = {
    "rank deficient": moving_hand(0.0, n_frames=3),
    "rank deficient and large": moving_hand(0.0, n_frames=3) * np.float32(1e3),
    "around the floor": with_spectrum([*FLOOR * np.linspace(0.99, 1.01, 9), 1.0]),
    "at the floor": np.eye(10, dtype=np.float32)[None] * np.float32(FLOOR),
    "zero": np.zeros((1, 10, 10), np.float32),
    "tiny": with_spectrum(np.logspace(-30, -20, 10)),
    "indefinite": with_spectrum(np.linspace(-1, 2, 10)),
    "negative": with_spectrum(np.linspace(-2, -1, 10)),
}
MATRICES = DEFINITE | FLOORED


def export_log(path, floor_binds=True):
    dynamic = {"matrices": {0: "count", 1: "size", 2: "size"}}
    inputs = {"matrices": torch.eye(3)[None]}
    export_graph(LogEig(FLOOR), inputs, ["logs"], path, dynamic, floor_binds=floor_binds)
    return path


@pytest.fixture(scope="module")
def log_file(tmp_path_factory):
    return export_log(tmp_path_factory.mktemp("eigen") / "log.onnx")


@pytest.fixture(scope="module", params=TOLERANCES)
def graph(request, log_file):
    return Graph(log_file, request.param)


def log(graph, matrices):
    return graph.run({"matrices": matrices})[0]


def assert_meets_contract(graph, matrices):
    logs = log(graph, matrices)
    assert logs.dtype == np.float32
    np.testing.assert_allclose(logs, reference_log(matrices), rtol=0, atol=TOLERANCES[graph.eigen])


@pytest.mark.parametrize("kind", MATRICES)
def test_route_matches_the_reference(graph, kind):
    assert_meets_contract(graph, MATRICES[kind])


@pytest.mark.parametrize("size", [1, 2, 3, 9, 16, 17, 56, 200])
def test_route_takes_any_size(graph, size):
    assert_meets_contract(graph, with_spectrum(np.logspace(-6, 1, size), count=2))


def test_body_without_the_floor_matches_on_definite_matrices(tmp_path):
    graph = Graph(export_log(tmp_path / "log.onnx", floor_binds=False), "onnx")
    assert_meets_contract(graph, np.concatenate(list(DEFINITE.values())))


def test_result_does_not_depend_on_neighbours(graph):
    mixed = np.concatenate([matrices[:3] for matrices in MATRICES.values()])
    alone = np.concatenate([log(graph, matrix[None]) for matrix in mixed])
    # The ONNX body runs until the slowest matrix is done, adding terms far below float32's reach.
    slack = 1e-12 if graph.eigen == "onnx" else 0
    np.testing.assert_allclose(log(graph, mixed), alone, rtol=0, atol=slack)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("entry", [(0, 0), (9, 9), (7, 2)])
def test_broken_matrix_gives_nan_and_spoils_no_other(graph, bad, entry):
    matrices = DEFINITE["moving hand"][:20].copy()
    expected = log(graph, matrices)
    matrices[4][entry] = matrices[4].T[entry] = bad
    expected[4] = np.nan
    np.testing.assert_allclose(log(graph, matrices), expected, rtol=0, atol=1e-12)


def test_empty_batch(graph):
    assert log(graph, np.zeros((0, 10, 10), np.float32)).shape == (0, 10, 10)


@pytest.mark.parametrize("kind", [*DEFINITE, "rank deficient", "zero"])
def test_kernel_needs_no_help_from_lapack(kind):
    assert jacobi.log_matrices(MATRICES[kind], FLOOR, np.empty_like(MATRICES[kind])) == 0


def test_kernel_is_right_without_vector_extensions(tmp_path):
    matrices = np.concatenate(list(MATRICES.values()))
    np.save(tmp_path / "matrices.npy", matrices)
    script = (
        "import sys, numpy; from handcue.runtime.eigen import load_kernel_log;"
        "matrices = numpy.load('matrices.npy'); logs = numpy.empty_like(matrices);"
        f"load_kernel_log()(matrices, {FLOOR}, logs); numpy.save('logs.npy', logs);"
        "assert 'torch' not in sys.modules"
    )
    environment = os.environ | {"NUMBA_CPU_NAME": "generic"}
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=environment, check=True)
    logs = np.load(tmp_path / "logs.npy")
    np.testing.assert_allclose(logs, reference_log(matrices), rtol=0, atol=TOLERANCES["kernel"])


def test_auto_takes_the_best_route_installed(monkeypatch):
    assert eigen.resolve_route("auto") == "kernel"
    monkeypatch.setattr(eigen, "HAS_NUMBA", False)
    assert eigen.resolve_route("auto") == "torch"
    monkeypatch.setitem(sys.modules, "torch", None)
    assert eigen.resolve_route("auto") == "onnx"
    for route, package in [("kernel", "numba"), ("torch", "torch")]:
        with pytest.raises(InputError, match=f"needs {package}"):
            eigen.resolve_route(route)


def test_unknown_route_lists_the_choices():
    with pytest.raises(InputError, match="auto, kernel, onnx, torch"):
        eigen.resolve_route("lapack")
