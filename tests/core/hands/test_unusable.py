"""Input in which no gesture could be found gets an error that says why, in every interface."""

import json

import httpx
import numpy as np
import pytest
from typer.testing import CliRunner

from handcue import InputError, Library, Recognizer, Recording, Source
from handcue.cli.main import app
from handcue.store import set_file
from handcue.store.records import RawExample
from handcue.synthetic import perform
from tests.support.sensors import encoded
from tests.support.servers import END, open_socket, until_closed
from tests.support.streams import events_for, frames_of, labels_in

TAKE = perform(["swipe_left"])
NUMBERS = np.arange(len(TAKE.joints))
CANONICAL = {"layout": "canonical"}
CAMERA = {"layout": "mediapipe", "mirrored": True, "image_size": [1000, 1000]}
LANDMARKS = (TAKE.joints - TAKE.joints[:, :1] * [0, 0, 1]) * [1, -1, 1] + [0.5, 0.5, 0]


def timed(times):
    return CANONICAL, frames_of(np.asarray(times), TAKE.joints)


def filmed(joints):
    return CAMERA, frames_of(TAKE.times_ms, joints)


def without_depth(frames):
    return [
        frame | {"hands": [{"joints": [[x, y, None] for x, y, _ in frame["hands"][0]["joints"]]}]}
        for frame in frames
    ]


def leap(**changes):
    """The service's frames, with `changes` to each finger. None takes a field out."""
    source, frames = encoded(TAKE, "leap raw")
    for frame in frames:
        frame["pointables"] = [
            {name: value for name, value in (finger | changes).items() if value is not None}
            for finger in frame["pointables"]
        ]
    return source, frames


BAD_CLOCKS = {
    "frame numbers": (timed(NUMBERS), "counts frames"),
    "every other frame's number": (timed(100 + 2 * NUMBERS), "counts frames"),
    "whole seconds": (timed(1.7e9 + NUMBERS // 30), "whole seconds"),
    "whole seconds, as milliseconds": (timed(1000 * (NUMBERS // 30)), "whole seconds"),
    "constant": (timed(0 * NUMBERS), "constant"),
    "seconds": (timed(TAKE.times_ms / 1000), "not seconds"),
    "microseconds": (timed(TAKE.times_ms * 1000), "not microseconds"),
}
CASES = BAD_CLOCKS | {
    "1 fps": ((CANONICAL, frames_of(1000.0 * NUMBERS[:25], TAKE.joints[:25])), "rate is too low"),
    "backwards": (timed(-TAKE.times_ms), "rising"),
    "world landmarks": (filmed(LANDMARKS - LANDMARKS.mean(1, keepdims=True)), "world landmarks"),
    "from the wrist": (filmed(LANDMARKS - LANDMARKS[:, :1]), "centred on the hand"),
    "pixels": (filmed(LANDMARKS * [1000, 1000, 1]), "pixels"),
    "z is null": ((CANONICAL, without_depth(TAKE.frames())), "No hand can be used"),
    "Leap fingers with no type": (leap(type=None), "'type'"),
    "Leap fingers of no hand": (leap(handId=-1), "pointables"),
    "Leap fingers with named types": (leap(type="thumb"), "pointables"),
}


@pytest.mark.parametrize("name", CASES)
def test_the_socket_says_why(server, name):
    (source, frames), reason = CASES[name]
    with open_socket(server) as client:
        for message in (json.dumps({"type": "start"} | source), json.dumps(frames), END):
            client.send(message)
        messages, _ = until_closed(client)
    assert any(reason in one["message"] for one in messages if one["type"] == "error")


@pytest.mark.parametrize("call", ["classify", "detect", "sets/unusable/gestures/flick"])
@pytest.mark.parametrize("name", CASES)
def test_rest_and_teaching_say_why(server, name, call):
    (source, frames), reason = CASES[name]
    body = source | ({"examples": [frames]} if "/" in call else {"frames": frames})
    answer = httpx.post(f"{server}/v1/{call}", json=body, timeout=60)
    assert answer.status_code == 422
    assert reason in answer.json()["message"]


def command(tmp_path, source, frames, *options):
    (path := tmp_path / "take.json").write_text(json.dumps(source | {"frames": frames}))
    return CliRunner().invoke(app, ["detect", str(path), *options], catch_exceptions=False)


@pytest.mark.parametrize("name", CASES)
def test_a_command_says_why(tmp_path, name):
    (source, frames), reason = CASES[name]
    result = command(tmp_path, source, frames)
    assert (result.exit_code, result.stdout) == (1, "")
    assert reason in result.stderr


@pytest.mark.parametrize("name", BAD_CLOCKS)
def test_a_rate_rescues_frames_whose_times_are_no_clock(server, tmp_path, name):
    (source, frames), _ = BAD_CLOCKS[name]
    printed = json.loads(command(tmp_path, source, frames, "--fps", "30", "--json").stdout)
    posted = httpx.post(f"{server}/v1/detect", json=source | {"frames": frames, "fps": 30}).json()
    (expected,) = Recognizer().detect(TAKE.frames())
    for answer in (printed, posted):
        (found,) = answer["gestures"]
        assert (found["label"], found["t"]) == ("swipe_left", pytest.approx(expected.t))


def test_good_times_win_over_a_rate(tmp_path):
    timed, rated = (command(tmp_path, CANONICAL, TAKE.frames(), *x) for x in ([], ["--fps", "9"]))
    assert timed.stdout == rated.stdout


def test_a_lasting_symptom_is_told_once_and_soon_and_a_brief_stream_at_its_end():
    recognizer, (_, frames) = Recognizer(), timed(NUMBERS)
    assert [event.code for event in recognizer.push_many(frames[:25])] == ["bad_timestamp"]
    assert recognizer.push_many(frames[25:]) + recognizer.end() == []
    assert recognizer.push_many(frames[:6]) == []
    assert [event.code for event in recognizer.end()] == ["bad_timestamp"]


def test_a_clock_that_stops_in_mid_stream_is_told():
    _, frames = timed(np.minimum(TAKE.times_ms, 1000))
    assert [event.code for event in events_for(frames)] == ["bad_timestamp"]


FAST = perform(["swipe_left"], fps=240)
UNUSUAL = {
    "240 fps in whole milliseconds": (CANONICAL, frames_of(FAST.times_ms.round(), FAST.joints)),
    "a clock rounded to 100 ms": timed(TAKE.times_ms // 100 * 100),
    "each frame polled 30 times": (CANONICAL, [f for f in TAKE.frames() for _ in range(30)]),
    "stamped in bursts": timed(TAKE.times_ms // 100 * 100 + NUMBERS % 3 / 10),
    "partly outside the image": filmed(LANDMARKS - [0.5, 0, 0]),
    "a hidden joint now and then": (
        CANONICAL,
        [without_depth([f])[0] if i % 5 == 0 else f for i, f in enumerate(TAKE.frames())],
    ),
}


@pytest.mark.parametrize("name", UNUSUAL)
def test_unusual_input_that_can_be_used_gets_no_error(name):
    source, frames = UNUSUAL[name]
    events = events_for(frames, **source)
    assert [event.type for event in events] == ["gesture", "gesture_end"]
    assert [found.label for found in Recognizer(**source).detect(frames)] == labels_in(events)


def test_an_array_may_really_have_a_thousand_frames_a_second(server):
    joints = perform(["swipe_left"], fps=1000).joints.round(4).tolist()
    answer = httpx.post(f"{server}/v1/detect", json=CANONICAL | {"frames": joints, "fps": 1000})
    assert [found["label"] for found in answer.json()["gestures"]] == ["swipe_left"]


def test_a_set_file_opens_whole_though_its_examples_would_not_be_taught_now(tmp_path):
    recordings = [
        Recording.from_frames(Source(**source), frames)
        for (source, frames), _ in (CASES["every other frame's number"], CASES["world landmarks"])
    ]
    text = set_file.dump([], [RawExample("flick", recording) for recording in recordings])
    with Library(f"sqlite:///{tmp_path}/sets.db") as library:
        assert len(library.import_("old", text).examples["flick"]) == 2
        with pytest.raises(InputError, match="counts frames"):
            library.teach("old", "flick", recordings[:1])
    with Library(f"sqlite:///{tmp_path}/sets.db") as library:
        assert len(library["old"].head.outlines) == 2


def test_a_clip_of_hours_is_refused_before_it_takes_memory(server):
    body = CANONICAL | {"frames": TAKE.joints[[0] * 400].tolist(), "fps": 3}
    answer = httpx.post(f"{server}/v1/classify", json=body)
    assert (answer.status_code, answer.json()["code"]) == (422, "too_long")
    assert httpx.post(f"{server}/v1/detect", json=body).json() == {"gestures": []}
