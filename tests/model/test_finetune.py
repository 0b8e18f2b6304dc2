import json
import re
import shlex
import shutil
from pathlib import Path

import httpx
import numpy as np
import pytest
import torch
from typer.testing import CliRunner

from handcue.cli.main import app
from handcue.errors import BundleError, InputError
from handcue.model.datasets.user import counts_of, load_user_data
from handcue.model.training.finetune.task import finetune_recipe
from handcue.model.training.finetune.tracks import labelled
from handcue.model.training.finetune.weights import WEIGHTS_FILE, Start
from handcue.model.training.recipes import RECIPES
from handcue.runtime.bundle import DEFAULT_BUNDLE, Bundle
from handcue.server.run import background_server
from handcue.server.settings import Settings
from handcue.synthetic import perform
from tests.support.processes import CHECKOUT

DOCS = (CHECKOUT / "docs" / "training.md").read_text(encoding="utf-8")
QUICK = ["--steps", "90", "--set", "batch_size=12", "--set", "crop_steps=32"]
QUICK += ["--set", "validations=1", "--set", "synthetic_minutes=4", "--set", "primer_crops=60"]
CANONICAL = {"layout": "canonical"}


def block(language):
    return re.search(f"```{language}\n(.*?)```", DOCS, re.DOTALL)[1]


@pytest.fixture(scope="module")
def start():
    return Start.load(DEFAULT_BUNDLE)


def test_the_tutorial_ends_in_a_report_and_a_bundle_that_is_served(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(block("python"), {})
    train, detect, serve = (shlex.split(line)[1:] for line in block("sh").splitlines())
    trained = CliRunner().invoke(app, train + QUICK)
    assert trained.exit_code == 0, trained.output
    report = json.loads(Path("mine/report.json").read_text(encoding="utf-8"))
    kinds = {label: figures["held"] for label, figures in report["labels"].items()}
    assert kinds == {"next": False, "shake": False, "stop": True}
    (person,) = report["people_held_out"]
    assert all(f"/{person}/" in name for name in report["files_held_out"])
    assert report["overall"]["checked_on"] == 12
    assert report["overall"]["classified"] >= 9
    assert "next" in CliRunner().invoke(app, detect).stdout
    with background_server(Settings(model=[Path(serve[-1])])) as url:
        answer = httpx.post(
            f"{url}/v1/classify",
            params=CANONICAL | {"gestures": "mine"},
            content=Path("recordings/stop/anna/0.csv").read_bytes(),
        )
    assert answer.json()["label"] == "stop"
    assert Start.load(Path("mine")).labels == ("next", "shake", "stop", "ok")
    assert report["undetected"] == [x for x in kinds if not report["labels"][x]["detected"]]

    lesson = CANONICAL | {"examples": [perform(["circle"], seed=n).frames() for n in range(3)]}
    attempts = CANONICAL | {"frames": perform(["ok", "circle"], seed=9).frames(), "gestures": "b"}
    with background_server(Settings(teach_with=Path("mine"), store="sqlite:///sets.db")) as url:
        httpx.post(f"{url}/v1/sets/b/gestures/loop", json=lesson, timeout=30).raise_for_status()
        httpx.put(f"{url}/v1/sets/b", json={"include": ["ok", "stop"]}).raise_for_status()
        found = httpx.post(f"{url}/v1/detect", json=attempts).json()["gestures"]
    assert [one["label"] for one in found] == ["ok", "loop"]


def test_a_run_that_leaves_labels_at_zero_says_so(streams, tmp_path):
    untrained = ["--steps", "1", "--set", "primer_crops=0", "--set", "synthetic_minutes=1"]
    command = ["train", "--data", str(streams), "--out", str(tmp_path / "out"), *untrained]
    assert "Warning: ?, ? , ← never fired" in CliRunner().invoke(app, command).stderr


def test_the_shipped_weights_are_those_of_the_shipped_graph(start):
    graph = Bundle.load().graphs["stream"]
    feeds = {
        name: np.zeros((1, *shape), np.float32)
        for name, shape in start.network.spdnet.state_shapes.items()
    }
    ticks = 2 * np.arange(30)[:, None] + np.arange(3)
    feeds["joints"] = perform(["circle"], fps=20).joints[ticks][None].astype(np.float32)
    scores = start.network.eval().graphs()["stream"].run(feeds)[0]
    assert scores == pytest.approx(graph.run(feeds)[0], abs=0.02)


def test_a_known_label_keeps_its_weights(start):
    old, new = start.network.spdnet.classify, start.adapted(("mine", "ok")).spdnet.classify
    assert torch.equal(new.weight[[0, 2]], old.weight[[0, 1 + start.labels.index("ok")]])


def test_a_bundle_with_damaged_weights_or_none_is_no_start(tmp_path):
    folder = Path(shutil.copytree(DEFAULT_BUNDLE, tmp_path / "copy"))
    (folder / WEIGHTS_FILE).write_bytes((folder / WEIGHTS_FILE).read_bytes()[:1000])
    with pytest.raises(BundleError, match="damaged"):
        Start.load(folder)
    (folder / WEIGHTS_FILE).unlink()
    with pytest.raises(BundleError, match="has no weights"):
        Start.load(folder)


LABELS = {"swipe_left": "? , ←", "two": "?"}


@pytest.fixture
def streams(tmp_path):
    rows = ["My spans", "File;Label;Start;End"]
    for seed in range(3):
        take = perform(list(LABELS), seed=seed)
        frames = [frame | {"t": frame["t"] + 5000} for frame in take.frames()]
        (tmp_path / f"{seed}.json").write_text(json.dumps(CANONICAL | {"frames": frames}))
        for name, first, last in take.spans:
            times = f"{first / 30:.2f};{last / 30:.2f}".replace(".", ",")
            rows.append(f"{seed}.json;{LABELS[name]};{times}")
    (tmp_path / "spans.csv").write_text("\n".join(rows), encoding="utf-8-sig")
    return tmp_path


def test_streams_are_learnt_from_their_spans_whatever_the_labels(streams, start):
    data = load_user_data(streams, {}, None)
    assert (len(data.train), len(data.validation), data.people_held_out) == (2, 1, ())
    recipe = finetune_recipe(data, start, {"synthetic_minutes": 1, "batch_size": 4})
    assert (recipe.labels, recipe.held) == (("?", "? , ←"), ("?",))
    own = data.train[0]
    (track,) = labelled(own, recipe.held, {label: name for name, label in LABELS.items()})
    truth = perform(list(LABELS), seed=int(own.name[0])).spans
    for span, (name, first, last) in zip(track.spans, truth, strict=True):
        assert span.label == name
        assert span[1:] == pytest.approx((first * 2 / 3, last * 2 / 3), abs=1.5)
    task = recipe.task(torch.device("cpu"))
    assert task.loss(0).isfinite()
    assert task.finish(task.network).stream.durations_ms.keys() == set(LABELS.values())


@pytest.mark.parametrize(
    ("table", "reason"),
    [
        ("file,label,from,to", "needs a header"),
        ("file,label,start,end\n0.json,a,1200,1900", "line 2: .* seconds"),
        ("file,label,start,end\n0.json,a,1,5,2,5", "more cells"),
        ("file,label,start,end\n0.json,a,1,3\n0.json,b,2,4", "overlap"),
        ("file,label,start,end\n9.json,a,1,3", "line 2: No file '9"),
        ("file,label,start,end\n0.json,a,1,3", "Too few recordings of 'a'"),
        ("file,label,start,end\n0.json,,,", "holds no gestures"),
    ],
)
def test_a_bad_table_of_spans_is_refused_with_the_reason(streams, table, reason):
    (streams / "spans.csv").write_text(table)
    with pytest.raises(InputError, match=reason):
        load_user_data(streams, {}, None)


def test_a_person_who_alone_has_a_label_is_not_held_out(tmp_path):
    joints = perform(["ok"]).joints
    for name in ("a/anna/1", "a/anna/2", "b/ben/1", "b/ben/2", "none/ben/1", "a/.hidden/1"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        np.save(tmp_path / name, joints)
    (tmp_path / "a" / "README.md").write_text("Notes")
    data = load_user_data(tmp_path, CANONICAL, 30)
    assert counts_of(data.train) == counts_of(data.validation) == {"a": 1, "b": 1}
    assert (data.labels, data.people_held_out, len(data.train)) == (("a", "b"), (), 3)


def test_every_recipe_is_listed_in_the_docs():
    assert [name for name in RECIPES if f"`{name}`" not in DOCS] == []
