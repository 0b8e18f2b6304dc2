"""Every source's encoding of one take gives the same events."""

import csv
import json

import httpx
import numpy as np
import pytest
from typer.testing import CliRunner
from websockets.sync.client import connect

from handcue.cli.client import Endpoint
from handcue.cli.main import app
from handcue.hands.frames import SIDES
from handcue.hands.layouts import LAYOUTS, Source
from handcue.hands.recording import Recording
from handcue.hands.tracker import OWNER, Tracker
from handcue.recordings.reader import read_recording
from handcue.synthetic import Performer, perform
from tests.support.sensors import (
    HEIGHT,
    NOTICES,
    PICTURE,
    SOURCES,
    WIDTH,
    as_is,
    encoded,
    take_of,
)

SCRIPT = ["swipe_left", "ok", "swipe_right", "two"]


def streamed(server, source, frames):
    """Everything that the socket says after `ready`."""
    with connect(Endpoint(server).socket_url, max_queue=None, proxy=None) as socket:
        for message in ({"type": "start", **source}, *frames, {"type": "end"}):
            socket.send(json.dumps(message))
        ready, *messages = map(json.loads, socket)
    assert ready["type"] == "ready"
    return messages


def posted(server, call, source, frames):
    response = httpx.post(f"{server}/v1/{call}", json=source | {"frames": frames}, timeout=60)
    assert response.status_code == 200, response.text
    return response.json()


def detected(server, source, frames):
    return posted(server, "detect", source, frames)["gestures"]


def of_type(kind, messages):
    return [message for message in messages if message["type"] == kind]


def assert_same_gestures(found, expected, view=as_is):
    assert len(found) == len(expected)
    for one, other in zip(found, expected, strict=True):
        for field in one.keys() - {"position", "size"}:
            assert one[field] == pytest.approx(other[field], abs=0.11), field
        if "position" in one:
            assert one["position"] == pytest.approx(view(*other["position"]), rel=1e-4, abs=2e-3)


@pytest.fixture(scope="module")
def take():
    return take_of(SCRIPT)


def test_every_layout_has_an_encoder_here():
    assert {source["layout"] for source, _, _ in SOURCES.values()} == set(LAYOUTS)


@pytest.mark.parametrize("name", SOURCES)
def test_every_source_gives_the_same_events_with_its_own_positions(server, take, name):
    expected = streamed(server, *encoded(take, "canonical"))
    assert [event["label"] for event in of_type("gesture", expected)] == SCRIPT
    assert_same_gestures(streamed(server, *encoded(take, name)), expected, SOURCES[name][2])


@pytest.mark.parametrize("name", SOURCES)
def test_rest_finds_a_left_hand_in_every_source_untold(server, name):
    take = take_of(SCRIPT[:2], "left")
    expected = detected(server, *encoded(take, "canonical"))
    assert [(found["label"], found["side"]) for found in expected] == [
        (label, "left") for label in SCRIPT[:2]
    ]
    assert_same_gestures(detected(server, *encoded(take, name)), expected, SOURCES[name][2])


@pytest.mark.parametrize("name", ["mediapipe", "leap-hmd raw", "mrtk3"])
def test_a_clip_is_classified_alike_from_any_source(server, name):
    clip = take_of(["swipe_right"])
    expected = posted(server, "classify", *encoded(clip, "canonical"))
    answer = posted(server, "classify", *encoded(clip, name))
    assert answer["label"] == expected["label"] == "swipe_right"
    assert answer["scores"] == pytest.approx(expected["scores"], abs=0.01)


@pytest.mark.parametrize("name", ["canonical", "leap raw"])
@pytest.mark.parametrize(("told", "side"), [(None, "right"), ("left", "left"), ("Right", "right")])
def test_side_is_as_told_or_else_judged(server, take, name, told, side):
    assert {found["side"] for found in detected(server, *encoded(take, name, told))} == {side}


def test_position_is_the_palm_when_the_gesture_fires(server, take):
    for found in detected(server, *encoded(take, "canonical")):
        recent = take.joints[(take.times_ms > found["t"] - 150) & (take.times_ms <= found["t"])]
        palms = (recent[:, 0] + recent[:, 9]) / 2
        assert np.linalg.norm(palms - found["position"], axis=1).min() < 0.02


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize(
    ("label", "axis", "sign"),
    [("swipe_left", 0, -1), ("swipe_right", 0, 1), ("swipe_up", 1, 1), ("swipe_down", 1, -1)],
)
def test_travel_is_in_hand_lengths_as_the_user_sees_it(server, side, label, axis, sign):
    take = take_of([label], side)
    source, frames = encoded(take, "mediapipe")
    (found,) = detected(server, source | {"only": [label]}, frames)
    ((_, first, last),) = take.spans
    stroke = (take.joints[last] - take.joints[first])[[0, 9], axis].mean() / Performer.hand_length
    assert found["label"] == label
    assert np.abs(found["travel"]).argmax() == axis
    assert 0.5 * abs(stroke) < sign * found["travel"][axis] < 1.3 * abs(stroke)


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize(("label", "sign"), [("rotate_cw", 1), ("rotate_ccw", -1)])
def test_turn_is_positive_clockwise_as_the_user_sees_it(server, side, label, sign):
    take = take_of([label], side)
    ((_, first, last),) = take.spans
    (x0, y0), (x1, y1) = (take.joints[i, 17, :2] - take.joints[i, 5, :2] for i in (first, last))
    clockwise = -np.degrees(np.angle(complex(x1, y1) / complex(x0, y0)))
    source, frames = encoded(take, "mediapipe")
    (found,) = detected(server, source | {"only": [label]}, frames)
    assert found["label"] == label
    assert 0.4 < found["turn"] / clockwise < 1.3
    assert sign * found["turn"] > 20


def test_the_wrong_mirroring_swaps_left_and_right(server, take):
    source, frames = encoded(take, "mediapipe")
    first, *_ = detected(server, source | {"mirrored": True}, frames)
    assert (first["label"], first["side"]) == ("swipe_right", "left")


@pytest.mark.parametrize("given", [{}, {"mirrored": True}, {"image_size": [640, 480]}])
def test_mediapipe_is_refused_without_its_picture(server, take, given):
    body = {"layout": "mediapipe", "frames": take.frames()[:9], **given}
    answer = httpx.post(f"{server}/v1/detect", json=body).json()
    assert answer["code"] == "bad_option"
    assert "`mirrored`" in answer["message"] and "`image_size`" in answer["message"]


def test_joints_may_be_objects(server, take):
    source, frames = encoded(take, "mediapipe")
    expected = streamed(server, source, frames), detected(server, source, frames)
    for frame in frames:
        (hand,) = frame["hands"]
        hand["joints"] = [{"x": x, "y": y, "z": z, "visibility": 0} for x, y, z in hand["joints"]]
    assert (streamed(server, source, frames), detected(server, source, frames)) == expected


def test_leap_notices_are_silent_and_uncounted(server, take):
    source, frames = encoded(take, "leap raw", "right")
    chatty = [*NOTICES, *frames[:40], NOTICES[-1], *frames[40:]]
    messages = streamed(server, source, chatty)
    assert messages == streamed(server, source, frames)
    assert (messages[-1]["frames"], messages[-1]["skipped"]) == (len(frames), 0)
    for call in ("detect", "classify"):
        assert posted(server, call, source, chatty) == posted(server, call, source, frames)


def test_two_leap_hands_get_their_own_fingers(server):
    source, frames = encoded(take_of(["two"]), "leap raw", "right")
    _, others = encoded(take_of(["ok"], "left"), "leap raw", "left")
    for frame, other in zip(frames, others, strict=False):
        frame["hands"].insert(0, other["hands"][0] | {"id": 7})
        frame["pointables"] += [finger | {"handId": 7} for finger in other["pointables"]]
        frame["pointables"].sort(key=lambda finger: finger["type"])
    found = {(one["label"], one["hand"], one["side"]) for one in detected(server, source, frames)}
    assert found == {("two", 0, "right"), ("ok", 7, "left")}


def test_a_broken_leap_frame_is_named_and_skipped(server, take):
    source, frames = encoded(take, "leap raw")
    del frames[3]["pointables"][0]["dipPosition"]
    messages = streamed(server, source, frames)
    (error,) = of_type("error", messages)
    assert error["code"] == "bad_frame" and "lacks 'dipPosition'" in error["message"]
    assert (messages[-1]["skipped"], messages[-1]["gestures"]) == (1, len(SCRIPT))


def as_early_leap(frame):
    """With no `wrist` and no `btipPosition`, and with a pencil in view."""
    fingers = [
        {name: value for name, value in finger.items() if name != "btipPosition"}
        | {"tipPosition": finger["btipPosition"]}
        for finger in frame["pointables"]
    ]
    hands = [{"id": hand["id"], "type": hand["type"]} for hand in frame["hands"]]
    return frame | {"hands": hands, "pointables": [*fingers, {"handId": -1, "tool": True}]}


def test_early_leap_frames_give_the_same_gestures(server):
    source, frames = encoded(perform(SCRIPT), "leap raw")
    found = detected(server, source, [*map(as_early_leap, frames)])
    assert [one["label"] for one in found] == SCRIPT


def test_the_wrist_that_early_leap_frames_lack_is_put_near_the_real_one(samples):
    frames = json.loads((samples / "recording.json").read_text())["data"]
    real, guessed = (
        [hand["joints"][0] for frame in recording.frames() for hand in frame["hands"]]
        for sent in (frames, map(as_early_leap, frames))
        for recording in [Recording.from_frames(Source(layout="leap"), sent)]
    )
    assert np.linalg.norm(np.subtract(real, guessed), axis=1).mean() < 13


def test_the_real_leap_recording_is_taken_whole(server, samples):
    frames = json.loads((samples / "recording.json").read_text())["data"]
    messages = streamed(server, {"layout": "leap", "trace": True}, [NOTICES[0], *frames])
    assert (messages[-1]["frames"], messages[-1]["skipped"]) == (630, 0)
    seen = [(frame["timestamp"] / 1000, hand["id"]) for frame in frames for hand in frame["hands"]]
    steps = {(step["t"], step["hand"]) for step in of_type("step", messages)}
    assert steps <= set(seen)
    assert {hand for _, hand in steps} == {hand for _, hand in seen}


def judged_sides(source, frames):
    """The side that an event would carry, at each step."""
    packed = Recording.from_frames(Source(**source), frames)
    tracker = Tracker(rate_hz=20, hop=1)
    tracker.resize(1)
    tracker.reset(0, packed.source)
    blocks = tracker.follow(packed.packed, OWNER.pack(0) * packed.n_frames)
    return [(int(step["hand"]), SIDES[step["side"]]) for steps, _ in blocks for step in steps]


def test_the_side_of_real_leap_hands_is_judged_from_their_joints(samples):
    frames = json.loads((samples / "recording.json").read_text())["data"]
    truth = {(hand["id"], hand.pop("type")) for frame in frames for hand in frame["hands"]}
    assert {side for _, side in truth} == {"left", "right"}
    assert set(judged_sides({"layout": "leap"}, frames)) == truth


@pytest.mark.parametrize(("name", "least"), [("person_a_1", 0.98), ("person_a_2", 0.9)])
def test_the_side_of_real_webcam_hands_is_judged_from_their_joints(datasets, name, least):
    _, *rows = csv.reader((datasets / "webcam" / f"{name}.csv").read_text("utf-8").splitlines())
    assert {row[3] for row in rows} == {"rechts"}
    frames = [
        {"t": float(row[0]) * 1000, "hands": [{"joints": np.array(row[4:], float).reshape(21, 3)}]}
        for row in rows
    ]
    sides = [side for _, side in judged_sides(PICTURE | {"mirrored": True}, frames)]
    assert sides.count("right") / len(sides) > least


@pytest.mark.parametrize("command", ["classify", "detect", "replay"])
@pytest.mark.parametrize(
    ("flag", "label"), [("--no-mirrored", "swipe_left"), ("--mirrored", "swipe_right")]
)
def test_the_command_line_describes_the_picture(server, tmp_path, command, flag, label):
    file = tmp_path / "take.json"
    file.write_text(json.dumps(encoded(take_of(["swipe_left"]), "mediapipe")[1]))
    options = ["--layout", "mediapipe", flag, "--image-size", f"{WIDTH}x{HEIGHT}", "--json"]
    if command == "replay":
        options += ["--fast", "--url", server]
    result = CliRunner().invoke(app, [command, str(file), *options])
    answer = json.loads(result.stdout.splitlines()[0])
    assert answer.get("gestures", [answer])[0]["label"] == label


def test_the_command_line_explains_a_bad_image_size():
    result = CliRunner().invoke(app, ["detect", "take.json", "--image-size", "720p"])
    assert result.exit_code == 1
    assert "1280x720" in result.stderr


def test_a_file_of_raw_leap_messages_is_read(tmp_path, take):
    file = tmp_path / "leap.jsonl"
    file.write_text("\n".join(map(json.dumps, [*NOTICES, *encoded(take, "leap raw")[1]])))
    assert [
        frame["t"] for frame in read_recording(file, {"layout": "leap"}).frames()
    ] == pytest.approx(take.times_ms)
