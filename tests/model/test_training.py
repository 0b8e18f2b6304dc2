import numpy as np
import pytest
import torch

from handcue import InputError
from handcue.hands.variation import Variation
from handcue.model.datasets.annotated import Span
from handcue.model.networks.streaming import TDN
from handcue.model.training.checkpoint import Checkpoint
from handcue.model.training.data.augment import mirror, varied
from handcue.model.training.data.corpus import IGNORED, Corpus, Part
from handcue.model.training.data.labelled import Labelled, in_palm_lengths, spliced
from handcue.model.training.recipes import load_checkpoint, recipe_named
from handcue.model.training.stream.losses import label_loss
from handcue.model.training.stream.task import StreamTask
from handcue.model.training.trainer import train
from handcue.synthetic import perform

BRIEF = {"steps": 12, "validations": 3, "synthetic_minutes": 1, "batch_size": 4}
LABELS = ("swipe_left", "swipe_right", "two")


def labelled(script):
    take = perform(script, fps=20)
    return Labelled(in_palm_lengths(take.joints), tuple(Span(*span) for span in take.spans))


@pytest.mark.parametrize("changes", [{}, {"muon": True, "network.memory": 64, "refit_from": 0.5}])
def test_a_resumed_run_ends_exactly_where_an_unbroken_one_does(tmp_path, monkeypatch, changes):
    recipe = recipe_named("tiny", BRIEF | changes)
    unbroken = train(recipe, tmp_path / "a.pt")
    loss = StreamTask.loss

    def failing(task, step):
        if step == 10:
            raise KeyboardInterrupt
        return loss(task, step)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(StreamTask, "loss", failing)
        train(recipe, tmp_path / "b.pt")
    assert load_checkpoint(tmp_path / "b.pt").step == 8
    resumed = train(recipe, tmp_path / "b.pt", resume=True)
    assert resumed.history == unbroken.history
    torch.testing.assert_close(resumed.best_weights, unbroken.best_weights, rtol=0, atol=0)


def test_a_checkpoint_is_never_overwritten_or_resumed_with_other_settings(tmp_path):
    path = tmp_path / "run.pt"
    Checkpoint(recipe_named("tiny", BRIEF)).save(path)
    with pytest.raises(InputError, match="--resume"):
        train(recipe_named("tiny", BRIEF), path)
    with pytest.raises(InputError, match="other settings"):
        train(recipe_named("tiny", BRIEF | {"seed": 1}), path, resume=True)


def test_labels_stay_with_their_movement_through_warping_and_mirroring():
    torch.manual_seed(0)
    corpus = Corpus([Part([labelled(["swipe_left"])], 1, LABELS)], LABELS, torch.device("cpu"))
    crops = corpus.draw(64, 61, tempo=0.3, mirrored=0.5)
    speed = varied(crops.joints, Variation(camera=0.5)).mean(2)[..., 0].diff(dim=1)
    assert speed[crops.class_ids[:, 1:] == 1].mean() < -0.1
    assert speed[crops.class_ids[:, 1:] == 2].mean() > 0.1


def test_a_mirrored_gesture_without_a_twin_is_not_taught():
    _, columns = mirror(
        torch.ones(1, 4, 21, 3), torch.tensor([[0, 1, 2, -1]]), ("swipe_left", "two"), 1
    )
    assert columns.tolist() == [[0, -1, 2, -1]]


def test_splicing_keeps_each_gesture_whole_and_the_palm_continuous():
    first, second = labelled(["circle"]), labelled(["two"])
    joined = spliced([first, Labelled(second.joints + 50, second.spans)], [3])
    _, start, end = joined.spans[1]
    _, was_start, was_end = second.spans[0]
    np.testing.assert_allclose(
        np.diff(joined.joints[start:end], axis=0),
        np.diff(second.joints[was_start:was_end], axis=0),
        atol=1e-4,
    )
    assert np.abs(np.diff(joined.joints, axis=0)).max() < 2


def test_a_label_that_the_data_never_annotates_is_not_punished():
    sure_of_label_2 = torch.tensor([[[0.0, 0, 20]]])
    no_gesture = torch.zeros(1, 1, dtype=torch.long)
    assert label_loss(sure_of_label_2, no_gesture, torch.tensor([[[0.0, 0, 1]]]), 0) < 1e-6
    assert label_loss(sure_of_label_2, no_gesture, torch.tensor([[[0.0, 1, 0]]]), 0) > 15


def test_a_refitted_run_keeps_the_weights_that_validation_judged(tmp_path):
    checkpoint = train(recipe_named("tiny", BRIEF | {"refit_from": 0.4}), tmp_path / "run.pt")
    assert [len(figures) > 1 for figures in checkpoint.history] == [True, False, False]
    name = "spdnet.classify.weight"
    assert not torch.equal(checkpoint.judged_weights[name], checkpoint.best_weights[name])


def test_a_crop_that_misses_a_swipe_is_taught_nothing_of_its_return():
    torch.manual_seed(0)
    x = np.interp(np.arange(200), [60, 70, 80, 90], [0, -3, -3, 0])
    joints = labelled([]).joints[0] + np.outer(x, [1, 0, 0])[:, None].astype(np.float32)
    track = Labelled(joints, (Span("swipe_left", 60, 70),))
    crops = Corpus([Part([track], 1, LABELS)], LABELS, torch.device("cpu")).draw(400, 41, 0, 0)
    speeds = crops.joints[:, :, 0, 0].diff(dim=1)
    saw_it_whole, missed_it = (speeds < -0.1).sum(1) >= 10, (speeds < -0.1).sum(1) == 0
    for rows, taught in ((saw_it_whole, 0), (missed_it, IGNORED)):
        assert set(crops.class_ids[rows, 1:][speeds[rows] > 0.1].tolist()) == {taught}


def test_a_resting_hand_may_be_an_open_palm_only_while_it_is_open_and_still():
    labels = ("open_palm", "fist")
    for script, resting_id in (("open_hand", 1), ("loose_fist", 2), ("rest", 0)):
        still = labelled([script]).joints[-20:]
        moving = still + np.arange(20, dtype=np.float32)[:, None, None] * 0.2
        for joints, expected in ((still, resting_id), (moving, 0)):
            corpus = Corpus([Part([Labelled(joints, ())], 1, ())], labels, torch.device("cpu"))
            assert corpus.draw(1, 20, 0, 0).resting_ids.unique().tolist() == [expected]


def test_the_tdn_answers_alike_whatever_the_order_and_number_of_labels():
    torch.manual_seed(0)
    tdn, gap = TDN(8), torch.arange(1.0, 6)
    heads = [torch.cat([torch.randn(5, 8), torch.randn(5, 4).softmax(1)], 1) for _ in range(2)]
    others = [torch.cat([head[:, :9], torch.zeros(5, 7), head[:, 9:].flip(1)], 1) for head in heads]
    torch.testing.assert_close(tdn(*others, gap), tdn(*heads, gap))
