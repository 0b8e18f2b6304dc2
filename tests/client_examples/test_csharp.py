"""The C# client against a real server, and the Unity component against a stand-in for Unity."""

import json
import os
import shutil
import socket
import subprocess
from dataclasses import asdict
from pathlib import Path
from threading import Thread

import numpy as np
import pytest

from handcue.server.run import background_server
from handcue.server.settings import Settings
from handcue.synthetic import perform
from tests.support.processes import CHECKOUT, needs, wait_until
from tests.support.scenes import held, scene
from tests.support.sensors import encoded
from tests.support.streams import events_for

pytestmark = needs("dotnet")
QUIET = {"DOTNET_CLI_TELEMETRY_OPTOUT": "1", "DOTNET_NOLOGO": "1"}
QUIET |= {"DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1"}
CANONICAL = {"layout": "canonical"}


@pytest.fixture(scope="module")
def harness(tmp_path_factory):
    folder = tmp_path_factory.mktemp("csharp")
    for source in (Path(__file__).with_name("csharp"), CHECKOUT / "client_examples/unity"):
        shutil.copytree(source, folder, dirs_exist_ok=True)
    env = os.environ | QUIET | {"DOTNET_CLI_HOME": str(folder / ".home")}
    build = ["dotnet", "build", "--source", ".", "--output", "out", "--disable-build-servers"]
    built = subprocess.run(build, cwd=folder, env=env, capture_output=True, text=True)
    assert built.returncode == 0, built.stdout

    def run(mode, url, options, lines, key=""):
        command = ["dotnet", folder / "out/Harness.dll", mode, url, json.dumps(options), key]
        text = "\n".join(map(json.dumps, lines))
        return subprocess.run(
            command, input=text, env=env, capture_output=True, text=True, timeout=60
        )

    return run


def heard(result):
    assert result.returncode == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_it_gives_the_librarys_events(harness, relay):
    frames, options = scene([held("ok", 1.4)]), {"hold_ms": {"ok": 1000}, "updates": True}
    _, *events, summary = heard(harness("client", relay.url, CANONICAL | options, frames))
    assert (summary["frames"], events[0]["hand"], events[0]["side"]) == (len(frames), 7, "right")
    expected = [asdict(event) for event in events_for(frames, **options)]
    assert [(x["type"], x["t"]) for x in events] == [(x["type"], x["t"]) for x in expected]


def test_it_reconnects_with_its_changes_and_sleeps_meanwhile(harness, relay):
    def cut():
        wait_until(lambda: any(message["type"] == "engaged" for message in relay.heard), 30)
        relay.clients[0].socket.shutdown(socket.SHUT_RDWR)

    Thread(target=cut, daemon=True).start()
    changes = {"engage": {"label": "ok"}, "only": ["tap"]}
    lines = [changes, *perform(["ok"]).frames(), "await a new connection"]
    messages = heard(harness("client", relay.url, CANONICAL, lines))
    kinds = ["ready", "ready", "engaged", "disengaged", "ready", "summary"]
    assert [message["type"] for message in messages] == kinds
    assert messages[4]["labels"] == ["tap", "ok"]


def test_it_sends_its_key_and_explains_a_refusal(harness):
    with background_server(Settings(api_key="a/b+c=")) as url:
        url = f"{url.replace('http', 'ws')}/v1/stream"
        assert heard(harness("client", url, CANONICAL, [], "a/b+c="))[-1]["type"] == "summary"
        assert "key is wrong" in harness("client", url, CANONICAL, [], "other").stderr
        odd = CANONICAL | {"only": ['"手"\\\n😀']}
        assert repr(odd["only"][0]) in harness("client", url, odd, [], "a/b+c=").stderr


@pytest.mark.parametrize("yaw", [0, 250])
def test_the_unity_component_follows_the_way_that_the_wearer_faces(harness, relay, yaw):
    script, head = ["swipe_right", "ok", "swipe_left"], np.array([2, 1.6, -3])
    sine, cosine = np.sin(np.radians(yaw)), np.cos(np.radians(yaw))
    right_up_forward = np.array([[cosine, 0, -sine], [0, 1, 0], [sine, 0, cosine]])
    lines = []
    for frame in encoded(perform(script), "mrtk")[1]:
        joints = (frame["hands"][0]["joints"] @ right_up_forward + head).tolist()
        joints[1] = None  # not every headset has a palm
        lines.append({"t": frame["t"], "head": head.tolist(), "yaw": yaw, "joints": joints})
    result = harness("unity", relay.url, {"cooldown_ms": 100} if yaw else {}, lines)
    assert (result.stdout.split(), result.stderr) == (script, "")
