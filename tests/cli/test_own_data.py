"""`teach --data` and `eval --data`, on folders of synthetic recordings."""

import json

import pytest
from typer.testing import CliRunner

from handcue.cli.main import app
from handcue.synthetic import improvise, perform

NAMES = {"swipe_left": "back", "ok": "fine", "circle": "loop"}


def save(path, take):
    path.parent.mkdir(parents=True, exist_ok=True)
    frames = [frame | {"t": frame["t"] + 5000} for frame in take.frames()]
    path.write_text(json.dumps({"layout": "canonical", "frames": frames}))


def streams(folder, seeds, names=NAMES):
    rows = ["file,label,start,end"]
    for seed in seeds:
        save(folder / f"{seed}.json", take := perform(list(NAMES), seed=seed))
        rows += [
            f"{seed}.json,{names[x]},{a / 30},{z / 30}" for x, a, z in take.spans if x in names
        ]
    (folder / "spans.csv").write_text("\n".join(rows))
    return folder


@pytest.fixture
def run(tmp_path):
    def invoke(*arguments):
        store = ["--store", f"sqlite:///{tmp_path}/sets.db"]
        return CliRunner().invoke(app, [*map(str, arguments), *store])

    return invoke


def test_a_set_is_taught_from_spans_and_each_mistake_is_listed(run, tmp_path):
    taught = run("teach", "mine", "--data", streams(tmp_path / "lessons", range(3)), "--json")
    reports = json.loads(taught.stdout)["labels"]
    kinds = {one["label"]: (one["kind"], len(one["spans"])) for one in reports}
    assert kinds == {"back": ("movement", 3), "fine": ("pose", 3), "loop": ("movement", 3)}

    trial = streams(tmp_path / "trial", [9], {"swipe_left": "back", "ok": "loop"})
    scores = json.loads(run("eval", "--data", trial, "--gestures", "mine", "--json").stdout)
    assert scores["overall"].items() >= {"checked_on": 2, "detected": 1}.items()
    mistakes = [(one["file"], one["kind"], one["label"]) for one in scores["mistakes"]]
    expected = [("missed", "loop"), ("false", "fine"), ("false", "loop")]
    assert mistakes == [("9.json", *one) for one in expected]
    _, first, _ = perform(list(NAMES), seed=9).spans[1]
    assert scores["mistakes"][0]["seconds"] == pytest.approx(first / 30, abs=0.02)
    printed = run("eval", "--data", trial, "--gestures", "mine").stdout
    assert ["9.json", "missed", "loop", f"{first / 30:.2f}"] in [
        *map(str.split, printed.splitlines())
    ]


def test_a_set_is_taught_from_clips_and_a_long_recording_of_none(run, tmp_path):
    for seed in range(3):
        save(tmp_path / f"clips/fine/{seed}.json", perform(["ok"], seed=seed))
    save(tmp_path / "clips/none/idle.json", improvise(0, 40, ()))
    printed = run("teach", "mine", "--data", tmp_path / "clips").stdout
    assert "fine to mine (pose). Examples: 3" in printed
    assert "none to mine (ignored). Examples: 2" in printed
    scored = run("eval", "--data", tmp_path / "clips", "--gestures", "mine", "--json")
    assert json.loads(scored.stdout)["labels"] == {
        "fine": {"checked_on": 3, "detected": 3, "false_positives": 0, "classified": 3}
    }


def test_the_shipped_labels_are_scored_without_a_set(run, tmp_path):
    folder = streams(
        tmp_path / "trial", [9], {"swipe_left": "swipe_left", "ok": "ok", "circle": "o"}
    )
    scored = run("eval", "--data", folder)
    assert "counted as missed: o." in scored.stderr
    assert "Detection 0.667, false positives 0.333." in scored.stdout


def test_an_unusable_span_is_named_and_nothing_is_taught(run, tmp_path):
    folder = tmp_path / "lessons"
    save(folder / "long.json", improvise(0, 40, ()))
    (folder / "spans.csv").write_text("file,label,start,end\nlong.json,a,1,2\nlong.json,b,5,39")
    refused = run("teach", "mine", "--data", folder)
    assert refused.exit_code == 1 and "long.json at 4.5 s: An example may last" in refused.stderr
    assert json.loads(run("sets", "list", "--json").stdout) == {"sets": []}


@pytest.mark.parametrize(
    "arguments", [("teach", "a"), ("teach", "a", "b", "--data", "c"), ("eval", "--gestures", "a")]
)
def test_a_command_with_no_data_or_two_kinds_says_what_to_give(run, arguments):
    refused = run(*arguments)
    assert refused.exit_code == 2 and "--data FOLDER" in refused.stderr
