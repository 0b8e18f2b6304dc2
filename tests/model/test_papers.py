from itertools import groupby, product

import numpy as np
import pytest
import torch
from sklearn.svm import LinearSVC

from handcue.classification import classify
from handcue.detector.events import Gesture, Step
from handcue.detector.options import DetectorOptions
from handcue.exporters.bundle import export_bundle
from handcue.hands.layouts import Source
from handcue.model.datasets.annotated import Annotated, Span
from handcue.model.datasets.catalog import DATASETS, Dataset
from handcue.model.networks.fg2019 import FG2019
from handcue.model.networks.fg2021 import FG2021
from handcue.model.networks.paper_layers import equal_parts
from handcue.model.training.papers.offline import fold_svm
from handcue.model.training.papers.online import GestureClips
from handcue.model.training.papers.streams import end_to_end, gestures_in_clips
from handcue.model.training.recipes import recipe_named
from handcue.model.training.trainer import train
from handcue.offline import events_of
from handcue.runtime.bundle import Bundle
from handcue.synthetic import perform
from tests.support.processes import CHECKOUT

MODELS = CHECKOUT / "benchmarks" / "models"
LABELS = ("swipe_left", "circle", "two")


def gaussian(samples, divisor):
    mean = np.mean(samples, 0)
    covariance = sum(np.outer(x - mean, x - mean) for x in samples) / divisor
    return np.block([[covariance + np.outer(mean, mean), mean[:, None]], [mean, 1]])


def of_eigenvalues(function, matrix):
    values, vectors = np.linalg.eigh(matrix)
    return vectors @ np.diag(function(values)) @ vectors.T


def log_vector(matrix):
    rectified = of_eigenvalues(lambda values: np.maximum(values, 1e-4), matrix)
    log, size = of_eigenvalues(np.log, rectified), len(matrix)
    return np.array(
        [log[u, v] * (1 if u == v else 2**0.5) for u in range(size) for v in range(u, size)]
    )


def convolved(joints, weights, offsets):
    """(n, 21, 3) to (n, finger, joint, 9)."""
    grid = joints[:, 1:].reshape(-1, 5, 4, 3)
    features = np.zeros((len(joints), 5, 4, 9))
    for finger, joint in product(range(5), range(4)):
        for weight, (across, along) in zip(weights, offsets, strict=True):
            if 0 <= finger + across < 5 and 0 <= joint + along < 4:
                features[:, finger, joint] += grid[:, finger + across, joint + along] @ weight
    return features


def pyramid(sequence):
    return [part for level in (1, 2, 3) for part in np.split(np.array(sequence), level)]


def branches_2019(joints, weights):
    features = convolved(joints, weights, [(0, 0), (0, 1), (0, -1)])
    for finger in range(5):
        vectors = [log_vector(gaussian(frame[finger], 3)) for frame in features]
        for part in pyramid(vectors):
            yield gaussian(part, len(part))


def branches_2021(joints, weights):
    features = convolved(joints, weights, list(product((-1, 0, 1), repeat=2)))
    for finger in range(5):
        for part in pyramid(features[:, finger]):
            vectors = [
                log_vector(gaussian(piece[:, joint], len(piece)))
                for joint in range(4)
                for piece in np.split(part, 2)
            ]
            yield gaussian(vectors, len(vectors))


@pytest.mark.parametrize(
    ("build", "branches", "size"),
    [
        (lambda: FG2019(3, 24), branches_2019, 1596),
        (lambda: FG2021(3, 24, 2), branches_2021, 20_100),
    ],
    ids=["fg2019", "fg2021"],
)
def test_a_network_computes_its_papers_equations(build, branches, size):
    torch.manual_seed(0)
    network = build().double().requires_grad_(False)
    clips = 0.1 * torch.randn(2, 24, 21, 3, dtype=torch.float64)
    vectors = network.encode(network.prepare(clips))
    assert vectors.shape == (2, size)
    for joints, vector in zip(clips.numpy(), vectors.numpy(), strict=True):
        gaussians = branches(joints, network.convolve.weight.numpy())
        pairs = zip(network.bimap.weight.numpy(), gaussians, strict=True)
        np.testing.assert_allclose(
            vector, log_vector(sum(w @ x @ w.T for w, x in pairs)), atol=1e-7
        )


@pytest.mark.parametrize(("n_frames", "n_parts"), [(171, 2), (500, 3), (167, 15), (10, 3), (4, 1)])
def test_equal_parts_cover_every_frame_and_share_at_most_one(n_frames, n_parts):
    parts = equal_parts(n_frames, n_parts)
    assert parts.unique().tolist() == list(range(n_frames))
    assert set((parts[1:, 0] - parts[:-1, -1]).tolist()) <= {0, 1}


def test_a_scaled_network_ignores_place_and_unit():
    torch.manual_seed(0)
    network, clip = FG2021(3, 10, 2, palm_length=1), torch.randn(1, 10, 21, 3)
    torch.testing.assert_close(network.prepare(1000 * clip + 50), network.prepare(clip))


def test_the_folded_layer_is_liblinears_svm():
    torch.manual_seed(0)
    vectors, classes, unseen = torch.randn(40, 300), torch.arange(40) % 4, torch.randn(50, 300)
    layer = torch.nn.Linear(300, 4)
    fold_svm(layer, vectors, classes)
    svm = LinearSVC(C=1, tol=0.1, dual=True, fit_intercept=False, random_state=0)
    margins = svm.fit(vectors.numpy(), classes.numpy()).decision_function(unseen.numpy())
    logits = layer(unseen).detach().numpy()
    np.testing.assert_allclose(logits / logits.std(), margins / margins.std(), atol=1e-3)


def synthetic_clips(split):
    clips = []
    for label, seed in product(LABELS, range(4) if split == "train" else [len(split) + 4]):
        take = perform([label], seed=seed)
        _, first, last = take.spans[0]
        joints = take.joints[first : last + 1]
        times_ms, spans = np.arange(len(joints)) * 1000 / 30, (Span(label, 0, last - first),)
        clips.append(Annotated(label, Source.canonical(), times_ms, joints, spans))
    return clips


@pytest.fixture
def synthetic(monkeypatch):
    data = Dataset(synthetic_clips, LABELS, "Synthetic hands", is_trimmed=True)
    monkeypatch.setitem(DATASETS, "synthetic-clips", data)
    return {"dataset": "synthetic-clips", "steps": 2, "batch_size": 4, "validations": 1}


def exported(name, changes, folder):
    export_bundle([train(recipe_named(name, changes), folder / "run.pt")], folder / "bundle")
    return Bundle.load(folder / "bundle")


@pytest.mark.parametrize("name", ["fg2019-14", "fg2021-14"])
def test_a_brief_run_exports_a_bundle_that_knows_its_clips(name, synthetic, tmp_path):
    bundle = exported(name, synthetic | {"n_frames": 90}, tmp_path)
    for clip in synthetic_clips("train"):
        assert classify(bundle, clip.recording, DetectorOptions()).label == clip.name


def test_pairs_are_balanced_and_truthful(synthetic):
    torch.manual_seed(0)
    gestures = gestures_in_clips(synthetic["dataset"], "train", 30)
    clips = GestureClips(gestures, LABELS)
    owners = np.repeat(range(len(gestures)), [len(one.joints) // 10 for one in gestures])
    (first, second), is_different = clips.pairs(200)
    assert is_different.sum() == 200 and (first != second).all()
    assert torch.equal(clips.classes[first] != clips.classes[second], is_different)
    assert (owners[first] != owners[second]).tolist() == is_different.tolist()


def test_the_online_system_classifies_once_at_each_critical_point(synthetic, tmp_path):
    bundle = exported("fg2021-online", synthetic | {"tdn_steps": 60, "tdn_pairs": 16}, tmp_path)
    gestures = gestures_in_clips(synthetic["dataset"], "train", 30)
    stream = end_to_end(gestures, 30, np.random.default_rng(0))
    events = events_of(bundle, stream.recording, DetectorOptions(), trace=True)
    steps = [event for event in events if isinstance(event, Step)]
    fired = [event for event in events if isinstance(event, Gesture)]
    assert len(steps) == 30
    opening = [steps[0], *(step for step in steps[1:] if step.dissimilarity > 0.5)]
    assert [(one.t, one.label) for one in fired] == [
        (step.t, max(step.scores, key=step.scores.get)) for step in opening
    ]
    assert [one.t - one.start for one in fired] == pytest.approx([300] * len(fired), abs=1)
    labels = [label for label, _ in groupby(one.label for one in fired)]
    assert labels == [span.label for span in stream.spans]


@pytest.mark.parametrize(
    ("name", "data", "least"),
    [
        ("fg2019-14", "shrec17", 0.88),
        ("fg2019-28", "shrec17-28", 0.80),
        ("fg2021-14", "shrec17", 0.89),
        ("fg2021-28", "shrec17-28", 0.83),
    ],
)
def test_a_committed_bundle_keeps_its_accuracy(name, data, least, datasets):
    bundle, clips = Bundle.load(MODELS / name), DATASETS[data].load("test")[::5]
    hits = [
        classify(bundle, c.recording, DetectorOptions()).label == c.spans[0].label for c in clips
    ]
    assert np.mean(hits) >= least


def test_the_committed_online_system_finds_the_boundaries(datasets):
    gestures = gestures_in_clips("shrec17", "test", 30)
    stream = end_to_end(gestures, 160, np.random.default_rng(0))
    events = events_of(Bundle.load(MODELS / "fg2021-online"), stream.recording, DetectorOptions())
    starts = {round(event.start * 30 / 1000) for event in events if isinstance(event, Gesture)}
    truth = {span.first for span in stream.spans}
    assert len(starts & truth) >= 0.8 * len(truth)
    assert len(starts - truth) <= 0.3 * (160 - len(truth))


@pytest.mark.parametrize(
    "name", ["fg2019-14", "fg2019-28", "fg2021-14", "fg2021-28", "fg2021-online"]
)
def test_a_committed_bundle_is_under_10_mb(name):
    assert 0 < sum(path.stat().st_size for path in (MODELS / name).iterdir()) < 10_000_000


def test_the_papers_step_keeps_to_the_manifold_and_stops_when_validation_does(synthetic, tmp_path):
    changes = {"n_frames": 30, "steps": 60, "validations": 60, "patience": 2}
    run = train(recipe := recipe_named("fg2019-14", synthetic | changes), tmp_path / "run.pt")
    errors = [figures["error"] for figures in run.history]
    assert run.step == len(errors) == errors.index(min(errors)) + 3 < 60
    torch.manual_seed(0)
    initial, weight = recipe.build_network().bimap.free_weight, run.network().bimap.free_weight
    torch.testing.assert_close(weight @ weight.mT, initial @ initial.mT, atol=1e-5, rtol=0)
    assert 1e-5 < (weight - initial).abs().max() < 0.1
