"""Labels that are silent until a client asks for them, and poses in a single frame."""

import json

import httpx
import numpy as np
import pytest
from typer.testing import CliRunner
from websockets.sync.client import connect

from handcue import InputError, Recognizer
from handcue.cli.main import app
from handcue.labels import LABELS, ON_REQUEST, PAIRED, POSES
from handcue.synthetic import perform
from handcue.teaching.taught_set import TaughtSet
from tests.support.streams import events_for, frames_of, labels_in


def still(label):
    take = perform([label], jitter=0)
    return take.joints[sum(take.spans[0][1:]) // 2]


def held(label, n_frames=45):
    return frames_of(np.arange(n_frames) * 1000 / 30, np.stack([still(label)] * n_frames))


@pytest.mark.parametrize("label", ON_REQUEST)
def test_a_label_on_request_is_silent_until_it_is_named(label):
    frames = held(label)
    assert events_for(frames) == []
    assert Recognizer().classify(frames).label is None
    included = TaughtSet(Recognizer().bundle, {}, [label])
    for options in ({"also": [label]}, {"only": [label]}, {"taught": included}):
        assert labels_in(events_for(frames, **options)) == [label]
        assert Recognizer(**options).classify(frames).label == label


def test_also_adds_to_the_usual_labels_or_to_only():
    assert Recognizer(also=["rock", "ok"]).labels == [*LABELS, "rock"]
    assert Recognizer(only=["ok"], also=["fist"]).labels == ["ok", "fist"]
    with pytest.raises(InputError, match="Did you mean 'open_palm'"):
        Recognizer(also=["open palm"])


def test_a_stream_can_ask_for_labels_and_give_them_up(server):
    with connect(f"ws{server.removeprefix('http')}/v1/stream", proxy=None) as socket:

        def answer(**message):
            socket.send(json.dumps(message))
            return json.loads(socket.recv(10))

        assert answer(type="start", layout="canonical", also=["call"])["labels"][-1] == "call"
        assert answer(type="configure", sensitivity=0.6)["labels"] == [*LABELS, "call"]
        assert answer(type="configure", also=["phone"])["code"] == "unknown_label"
        assert answer(type="configure", also=[])["labels"] == [*LABELS]


def test_rest_lists_them_and_takes_also_in_a_body_or_a_query(server):
    with httpx.Client(base_url=f"{server}/v1", trust_env=False) as api:
        info = api.get("/sets/default").json()
        assert (info["labels"], info["on_request"]) == ([*LABELS], [*ON_REQUEST, *PAIRED])
        body = {"layout": "canonical", "frames": held("rock"), "also": ["rock"]}
        assert api.post("/detect", json=body).json()["gestures"][0]["label"] == "rock"
        file = "\n".join(map(json.dumps, held("love")))
        answer = api.post("/classify?layout=canonical&also=fist,love", content=file)
        assert answer.json()["label"] == "love"


@pytest.mark.parametrize("label", POSES)
@pytest.mark.parametrize("n_frames", [1, 2, 45])
def test_classify_names_a_pose_in_any_number_of_equal_frames(label, n_frames):
    assert Recognizer(also=ON_REQUEST).classify(held(label, n_frames)).label == label


def test_a_single_frame_needs_no_time_in_rest_or_in_a_file(server, tmp_path):
    joints = still("thumbs_up")
    body = {"layout": "canonical", "frames": [joints.tolist()]}
    answer = httpx.post(f"{server}/v1/classify", json=body, trust_env=False)
    assert answer.json()["label"] == "thumbs_up"
    for index, shape in enumerate([(63,), (1, 63), (21, 3), (1, 21, 3)]):
        np.save(tmp_path / f"{index}.npy", joints.reshape(shape))
    np.savetxt(tmp_path / "row.csv", joints.reshape(1, 63), delimiter=",")
    for file in tmp_path.iterdir():
        command = ["classify", str(file), "--layout", "canonical", "--also", "fist", "--json"]
        assert json.loads(CliRunner().invoke(app, command).stdout)["label"] == "thumbs_up"
