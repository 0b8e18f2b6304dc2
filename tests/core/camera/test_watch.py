"""`handcue watch`, and videos as recordings, on a GIF of a real hand in a mirror."""

import json
import os
import shutil
import signal
import subprocess
import sys
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from typer.testing import CliRunner

from handcue.cli.main import app
from tests.support.processes import free_port, needs, wait_until

pytestmark = needs("mediapipe")
WATCH = [sys.executable, "-c", "from handcue.cli.main import app; app()", "watch"]


@pytest.fixture
def gif(samples):
    return samples / "swipe2_left_right.gif"


@pytest.fixture(autouse=True)
def offline(monkeypatch, tmp_path):
    """No model in the cache, and none to fetch."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("HANDCUE_HAND_MODEL", "")
    monkeypatch.setenv("HANDCUE_HAND_MODEL_URL", f"http://127.0.0.1:{free_port()}/model")
    monkeypatch.setenv("no_proxy", "127.0.0.1")


def handcue(*arguments):
    return CliRunner().invoke(app, [*map(str, arguments)])


def gestures(result):
    assert result.exit_code == 0, result.output
    events = map(json.loads, result.stdout.splitlines())
    return [(x["label"], x["side"], x["t"]) for x in events if x["type"] == "gesture"]


def test_a_video_gives_the_same_gestures_every_way(gif, hand_model, server, tmp_path):
    model, saved = ["--hand-model", hand_model], tmp_path / "take.jsonl"
    options = [gif, "--mirrored", "--only", "swipe_left,swipe_right", "--json", *model]
    watched = gestures(handcue("watch", *options, "--save", saved))
    assert watched[0][:2] == ("swipe_right", "right")
    assert gestures(handcue("watch", *options, "--url", server)) == watched
    for arguments in (options, [saved, "--json"]):
        found = json.loads(handcue("detect", *arguments).stdout)["gestures"]
        assert [(x["label"], x["side"], x["t"]) for x in found] == watched
    assert gestures(handcue("watch", gif, "--json", *model))[0][:2] == ("swipe_left", "left")
    assert "exists" in handcue("watch", *options, "--save", saved).stderr


def test_a_folder_of_videos_can_be_taught_and_classified(gif, hand_model, tmp_path):
    (folder := tmp_path / "clips" / "shoo").mkdir(parents=True)
    shutil.copy(gif, folder / "first take")
    options = ["--mirrored", "--hand-model", hand_model, "--store", f"sqlite:///{tmp_path}/s.db"]
    taught = handcue("teach", "mine", "--data", folder.parent, *options)
    assert taught.exit_code == 0, taught.output
    assert handcue("classify", gif, "--gestures", "mine", *options).stdout.startswith("shoo")


def test_the_model_is_fetched_once_and_only_if_whole(hand_model, tmp_path, monkeypatch):
    from handcue.camera.hand_model import hand_model as load

    served, requests = tmp_path / "model", []

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            requests.append(self.path)

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path)) as stand_in:
        Thread(target=stand_in.serve_forever, daemon=True).start()
        monkeypatch.setenv(
            "HANDCUE_HAND_MODEL_URL", f"http://127.0.0.1:{stand_in.server_port}/model"
        )
        served.write_bytes(hand_model.read_bytes()[:-5000])
        with pytest.raises(ValueError, match=r"no hand model.*--hand-model"):
            load()
        shutil.copy(hand_model, served)
        assert load() == load() == hand_model.read_bytes()
        stand_in.shutdown()
    assert len(requests) == 2


def test_each_failure_says_what_to_do(gif, hand_model, tmp_path, monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    broken, model = tmp_path / "broken.mp4", ["--hand-model", hand_model]
    broken.write_bytes(b"\0\0\0\x18ftypisom" + bytes(99))
    for arguments, advice in [
        (["watch", gif], "--hand-model FILE"),
        (["detect", gif, "--hand-model", gif], "is no hand model"),
        (["watch", 63], "Camera 63 gives no picture"),
        (["watch", "absent.mp4"], "no video file absent.mp4"),
        (["watch", broken], "cannot be read as a video"),
        (["detect", broken], "cannot be read as a video"),
        (["watch", gif, "--only", "okk"], "Did you mean 'ok'"),
        (["watch", gif, "--show"], "needs a screen"),
        (["watch", gif, *model, "--url", f"127.0.0.1:{free_port()}"], "Start `handcue serve`"),
    ]:
        result = handcue(*arguments)
        assert result.exit_code == 1 and advice in result.stderr, (arguments, result.output)


@needs("Xvfb")
def test_it_shows_a_window_tells_of_the_metrics_and_ends_well_on_ctrl_c(
    gif, hand_model, display, tmp_path
):
    saved = tmp_path / "take.jsonl"
    command = [*WATCH, gif, "--show", "--hand-model", hand_model, "--save", saved]
    env = os.environ | {"DISPLAY": display}
    with subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True) as process:
        wait_until(lambda: saved.exists() and saved.read_text().count("\n") > 8, 120)
        process.send_signal(signal.SIGINT)
        said = process.communicate(timeout=30)[1]
    assert process.returncode == 0 and "usage metrics" in said and "Gestures: " in said
    assert 8 < len([json.loads(line) for line in saved.read_text().splitlines()]) < 40
