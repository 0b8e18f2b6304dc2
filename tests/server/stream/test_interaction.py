"""The interaction's options on the socket, in REST and on the command line."""

import json
import socket
from dataclasses import asdict

import httpx
import pytest
from typer.testing import CliRunner
from websockets.sync.client import connect

from handcue import Recording, Source
from handcue.cli.main import app
from tests.support.processes import wait_until
from tests.support.scenes import REST, held, made, pose, scene, still
from tests.support.servers import END, metrics, open_socket, until_closed
from tests.support.streams import events_for

OPTIONS = {
    "engage": {"label": "open_palm", "idle_ms": 20_000},
    "hold_ms": {"ok": 1000, "open_palm": 700},
    "cooldown_ms": 500,
    "sensitivity": {"tap": 0.6},
}
AS_TEXT = {"engage": "open_palm", "hold_ms": "ok=1000,open_palm=700", "sensitivity": "tap=0.6"}
FRAMES = scene([made("tap"), held("open_palm", 1), held("ok", 0.6), made("tap"), held("ok", 1.4)])


def conversed(server, *messages, **options):
    with open_socket(server) as client:
        for message in ({"type": "start", "layout": "canonical"} | options, *messages):
            client.send(json.dumps(message))
        client.send(END)
        return until_closed(client)[0]


def test_the_socket_gives_every_event_of_the_library(server):
    _, *events, summary = conversed(server, FRAMES, updates=True, **OPTIONS)
    expected = json.loads(json.dumps([*map(asdict, events_for(FRAMES, updates=True, **OPTIONS))]))
    for event in (*events, *expected):
        event.pop("confidence", None)
    assert events == expected and summary["gestures"] == 2


def test_rest_and_the_commands_take_the_same_options(server, tmp_path):
    body, file = {"layout": "canonical", "frames": FRAMES}, tmp_path / "take.json"
    file.write_text(json.dumps(body))
    as_json = {name: json.dumps(value) for name, value in OPTIONS.items()}
    answers = [
        httpx.post(f"{server}/v1/detect", json=body | OPTIONS).json(),
        *(
            httpx.post(f"{server}/v1/detect", files={"file": file.read_bytes()}, data=data).json()
            for data in (AS_TEXT, as_json)
        ),
    ]
    for fields in (AS_TEXT | {"idle_ms": "20000"}, as_json):
        flags = [f"--{name.replace('_', '-')}={text}" for name, text in fields.items()]
        answers.append(
            json.loads(CliRunner().invoke(app, ["detect", str(file), "--json", *flags]).stdout)
        )
    for answer in answers:
        assert [(x["label"], round(x["size"], 2)) for x in answer["gestures"]] == [
            ("tap", 0.18),
            ("ok", 0.18),
        ]
    printed = (
        CliRunner().invoke(app, ["replay", str(file), "--fast", "--url", server, *flags]).stdout
    )
    assert [line.split()[2] for line in printed.splitlines()] == [
        "awake,",
        "tap",
        "ended:",
        "ok",
        "ended:",
        "asleep",
    ]
    refused = httpx.post(f"{server}/v1/detect", json=body | {"updates": True})
    assert refused.status_code == 422 and "only a stream" in refused.json()["message"]


def test_a_change_of_set_ends_the_gesture_and_the_engagement(server):
    httpx.put(f"{server}/v1/sets/few", json={"include": ["ok", "spread"]}).raise_for_status()
    frames, change = scene([held("open_palm", 1), still(pose("ok"), 2)]), {"type": "configure"}
    changes = [
        change | {"hold_ms": {"tap": 1}},
        change | {"gestures": "few"},
        change | {"only": []},
    ]
    messages = conversed(server, frames, *changes, **OPTIONS)
    httpx.delete(f"{server}/v1/sets/few")
    assert [(x["type"], x.get("reason") or x.get("code")) for x in messages[1:6]] == [
        ("engaged", None),
        ("gesture", None),
        ("error", "bad_option"),
        ("gesture_end", "stream"),
        ("disengaged", "stream"),
    ]
    assert [x["labels"] for x in messages[6:8]] == [["ok", "spread", "open_palm"], ["open_palm"]]


def n_frames(server):
    return metrics(server)["handcue_frames_total"]


@pytest.mark.parametrize("frames_a_message", [1, 100])
def test_a_slow_reader_loses_updates_and_no_gesture(server, frames_a_message):
    frames = scene([made("tap"), still(REST, 6)] * 100)
    packed = [*Recording.from_frames(Source.canonical(), frames).packed_frames()]
    host, port = server.removeprefix("http://").split(":")
    link, n_before = socket.socket(), n_frames(server)
    link.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    link.connect((host, int(port)))
    with connect(
        f"ws://{host}:{port}/v1/stream", sock=link, max_queue=1, compression=None
    ) as client:
        client.send(json.dumps({"type": "start", "layout": "canonical", "updates": True}))
        for first in range(0, len(packed), frames_a_message):
            client.send(b"".join(packed[first : first + frames_a_message]))
        wait_until(lambda: n_frames(server) == n_before + len(frames), 60)
        client.send(END)
        messages, _ = until_closed(client)
    hands = [x["t"] for x in messages if x["type"] == "hand"]
    assert hands == sorted(hands) and hands[-1] == frames[-1]["t"] and len(hands) < len(frames)
    assert [x["label"] for x in messages if x["type"] == "gesture"] == ["tap"] * 100


@pytest.mark.parametrize("is_one_list", [False, True])
def test_a_recording_is_played_with_its_own_options_unless_others_are_given(
    server, tmp_path, is_one_list
):
    frames, half = scene([made("tap"), made("circle")] * 2), len(made("tap")) + len(made("circle"))
    start = {"type": "start", "layout": "canonical", "only": ["tap"], "trace": True}
    messages = [start, *frames[:half], {"type": "configure", "only": ["circle"]}, *frames[half:]]
    file = tmp_path / "take"
    file.write_text(json.dumps(messages) if is_one_list else "\n".join(map(json.dumps, messages)))
    for flags, labels in [([], ["tap", "circle"]), (["--only", "tap"], ["tap", "tap"])]:
        detected = CliRunner().invoke(app, ["detect", str(file), "--json", *flags]).stdout
        assert [found["label"] for found in json.loads(detected)["gestures"]] == labels
        replay = ["replay", str(file), "--json", "--fast", "--url", server, *flags]
        events = map(json.loads, CliRunner().invoke(app, replay).stdout.splitlines())
        assert [event["label"] for event in events if event["type"] == "gesture"] == labels
    file.write_text("\n".join(map(json.dumps, [start | {"hold_ms": "long"}, *frames])))
    assert "options at frame 0: `hold_ms`" in CliRunner().invoke(app, ["detect", str(file)]).stderr
