"""Each example runs against a real server, mostly through a relay that notes what passes."""

import json
import os
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from importlib import import_module
from threading import Thread

import numpy as np
import pytest
from websockets.sync.server import serve

from handcue.cli.client import Endpoint, stream_events
from handcue.detector.options import DetectorOptions
from handcue.hands.frames import FramePacker
from handcue.hands.layouts import LAYOUTS, Source
from handcue.hands.recording import Recording
from handcue.synthetic import perform
from tests.support.processes import CHECKOUT, free_port, needs
from tests.support.relay import Relay, serving
from tests.support.sensors import encoded

EXAMPLES = CHECKOUT / "client_examples"
SCRIPT = ["swipe_right", "ok"]
KEY = "s3cret"
NODE = ["node", "--experimental-websocket", "--no-warnings"]
VIDEO_FPS = 15


def run(*command, **variables):
    command, env = list(map(str, command)), os.environ | variables
    return subprocess.run(command, capture_output=True, text=True, timeout=120, env=env)


def python(example, *arguments, **variables):
    return run(sys.executable, EXAMPLES / example, *arguments, **variables)


def labels_printed(result):
    assert result.returncode == 0, result.stderr
    return [line.split()[0] for line in result.stdout.splitlines()]


def wait_for(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.fixture
def example(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    return import_module


@pytest.fixture(scope="module")
def frames():
    return perform(SCRIPT).frames()


@pytest.fixture(params=[[], [{"type": "start", "layout": "canonical"}]], ids=["bare", "saved"])
def frames_file(request, frames, tmp_path):
    file = tmp_path / "frames.jsonl"
    file.write_text("\n".join(map(json.dumps, [*request.param, *frames])))
    return file


def test_the_minimal_client_prints_each_gesture(server, frames_file):
    result = python("stream.py", frames_file, "canonical", Endpoint(server).socket_url)
    assert (labels_printed(result), result.stderr) == (SCRIPT, "")


def test_the_minimal_client_passes_on_a_refusal(server, frames_file):
    result = python("stream.py", frames_file, "glove", Endpoint(server).socket_url)
    assert result.returncode == 1
    assert "unknown layout" in result.stderr


def test_the_minimal_client_is_short_enough_to_copy():
    assert len((EXAMPLES / "stream.py").read_text().splitlines()) < 40


@pytest.mark.parametrize("failure", ["restart", "cut"])
def test_the_shared_client_reconnects(example, relay, frames, failure):
    events = []
    with example("handcue_client").Client(events.append, relay.url, layout="canonical") as client:
        if failure == "restart":
            relay.clients[0].close(1012)
        else:
            relay.clients[0].socket.shutdown(socket.SHUT_RDWR)
        client.send({"t": -5000, "hands": []})  # stale by the time that the server is back
        wait_for(lambda: len(events) == 2)
        for frame in frames:
            client.send(frame)
    assert [event["label"] for event in events if event["type"] == "gesture"] == SCRIPT
    relay.assert_all_taken(len(frames))


def test_the_shared_client_keeps_its_changes_and_sleeps_when_cut_off(example, relay):
    events, Client = [], example("handcue_client").Client
    with Client(events.append, relay.url, layout="canonical") as client:
        client.configure(engage={"label": "ok"}, only=["tap"])
        for frame in perform(["ok"]).frames():
            client.send(frame)
        wait_for(lambda: client.engaged)
        relay.clients[0].socket.shutdown(socket.SHUT_RDWR)
        wait_for(lambda: len(events) == 5)
    kinds = ["ready", "ready", "engaged", "disengaged", "ready", "summary"]
    assert [event["type"] for event in events] == kinds
    assert events[4]["labels"] == ["tap", "ok"] and client.summary


def test_the_shared_client_waits_for_a_server_that_is_not_up_yet(example, server, capsys):
    relay, events = Relay(server), []
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        url = f"ws://127.0.0.1:{listener.getsockname()[1]}"
        with example("handcue_client").Client(events.append, url, layout="canonical"):
            assert "Trying again" in capsys.readouterr().err
            listener.listen()
            late = serve(relay.pass_on, sock=listener)
            Thread(target=late.serve_forever, daemon=True).start()
            wait_for(lambda: events)
        late.shutdown()
    assert [event["type"] for event in events] == ["ready", "summary"]


SEND_EACH = """
const [client, url, start, frames] = process.argv.slice(1);
const stream = new (await import(client)).Handcue(url).start(JSON.parse(start));
await stream.next("ready");
JSON.parse(frames).forEach((frame) => stream.send(frame));
await stream.end();
"""


@pytest.fixture(params=["python", pytest.param("javascript", marks=needs("node"))])
def send_each(request, example, relay):
    def from_python(start, frames):
        with example("handcue_client").Client(id, relay.url, **start) as client:
            for frame in frames:
                client.send(frame)

    def from_javascript(start, frames):
        client = (EXAMPLES.parent / "server/page/handcue.js").as_uri()
        arguments = [client, relay.url, json.dumps(start), json.dumps(frames)]
        result = run(*NODE, "--input-type=module", "--eval", SEND_EACH, *arguments)
        assert result.returncode == 0, result.stderr

    return from_python if request.param == "python" else from_javascript


def test_clients_pack_each_layout_as_the_server_would(send_each, relay):
    for layout in LAYOUTS:
        image = {"mirrored": True, "image_size": [4, 3]} if LAYOUTS[layout].is_image else {}
        joints = np.random.default_rng(0).random((LAYOUTS[layout].n_joints, 3)).tolist()
        hands = [{"id": 7, "side": "left", "joints": joints}, {"id": None, "joints": joints}]
        frames = [{"t": 0.25, "hands": hands}, {"t": 33, "hands": []}]
        relay.sent.clear()
        send_each({"layout": layout, **image}, frames)
        packer = FramePacker(Source(layout=layout, **image))
        assert relay.raw[-3:-1] == [packer.pack(frame) for frame in frames], layout


def test_clients_leave_a_malformed_frame_for_the_server_to_explain(send_each, relay):
    joints = [[1, 2, 3]] * 21
    hands = {
        "but got 26": {"joints": joints + joints[:5]},
        "Joint 0": {"joints": [[1, 2], [1, 2, 3, 4], *joints[2:]]},
        "Joint 20": {"joints": [*joints[1:], [1, 2, "3"]]},
        "`id`": {"id": -1, "joints": joints},
        "`side`": {"side": "both", "joints": joints},
        "list of `joints`": None,
    }
    frames = {cause: {"t": 0, "hands": [hand]} for cause, hand in hands.items()}
    frames |= {"`t` must": {"t": "0", "hands": []}, "`hands` must": {"t": 0, "hands": {}}}
    send_each({"layout": "canonical"}, list(frames.values()))
    errors = [message["message"] for message in relay.heard if message["type"] == "error"]
    for cause, error in zip(frames, errors, strict=True):
        assert cause in error


def test_a_fast_replay_sends_many_frames_to_a_message(relay):
    recording = Recording.from_frames(Source.canonical(), perform(SCRIPT * 2).frames())
    events = list(stream_events(Endpoint(relay.url), recording, DetectorOptions()))
    assert [event.label for event in events if event.type == "gesture"] == SCRIPT * 2
    messages = relay.raw[1:-1]
    assert b"".join(messages) == recording.packed
    assert all(32_000 < len(message) < 64_000 for message in messages[:-1])
    assert len(messages) > 1


def test_a_stalled_server_does_not_hold_up_the_sensor(example, relay):
    n_frames, padding = 1500, " " * 50_000  # far more than the network's buffers hold
    with example("handcue_client").Client(print, relay.url, layout="canonical") as client:
        relay.flowing.clear()

        def sense():
            for index in range(n_frames):
                client.send(json.dumps({"t": 10 * index, "hands": []}) + padding)
                time.sleep(0.0001)

        with ThreadPoolExecutor(1) as sensor:
            try:
                sensor.submit(sense).result(timeout=20)
                time.sleep(0.6)
            finally:
                relay.flowing.set()
        client.send({"t": 10 * n_frames, "hands": []})
        wait_for(lambda: relay.frames and relay.frames[-1]["t"] == 10 * n_frames)
    assert relay.frames[-2]["t"] < 10 * (n_frames - 1), "stale frames were sent"


def test_the_shared_client_sends_its_key_and_gives_up_on_a_refusal(example, relay):
    module, relay.key = example("handcue_client"), KEY
    for key, layout, cause in [(None, "leap", "401"), (KEY, "glove", "unknown layout")]:
        client = module.Client(print, relay.url, key, layout=layout)
        with pytest.raises(module.Refused, match=cause), client:
            pass


def test_an_error_in_the_handler_reaches_the_sensors_loop(example, relay, frames):
    def handle(event):
        if event["type"] == "gesture":
            raise ZeroDivisionError

    client = example("handcue_client").Client(handle, relay.url, layout="canonical")
    with pytest.raises(ZeroDivisionError), client:
        for frame in frames:
            client.send(frame)


@contextmanager
def leap_service(frames, controls):
    """As picky as Ultraleap's bridge: one path, and control messages compared byte for byte."""

    def admit(client, request):
        return None if request.path == "/v6.json" else client.respond(404, "")

    def replay(client):
        client.send('{"version":6}')
        while not {'{"focused":true}', '{"background":true}'} <= set(controls):
            controls.append(client.recv(timeout=10))
            assert len(controls[-1]) < 32
        client.send('{"event":{"type":"deviceEvent","state":{"streaming":true}}}')
        for frame in frames:
            client.send(json.dumps(frame))
            time.sleep(0.003)

    with serving(replay, process_request=admit) as url:
        yield f"{url}/v6.json"


def test_the_leap_bridge_forwards_the_real_recording_untouched(relay, samples):
    frames, relay.key = json.loads((samples / "recording.json").read_text())["data"], KEY
    with leap_service(frames, []) as leap:
        result = python("leap_bridge.py", "--leap", leap, "--url", relay.url, HANDCUE_API_KEY=KEY)
    assert (result.returncode, result.stderr) == (0, "")
    assert relay.sent[1] == {"version": 6}
    assert relay.frames == frames
    relay.assert_all_taken(630)


@pytest.mark.parametrize(("mount", "mode"), [("hmd", "HMD"), ("screentop", "Screentop")])
def test_the_leap_bridge_prints_gestures_from_a_sensor_that_is_not_on_the_desk(relay, mount, mode):
    controls = []
    with leap_service(encoded(perform(SCRIPT), f"leap-{mount} raw")[1], controls) as leap:
        result = python("leap_bridge.py", f"--{mount}", "--leap", leap, "--url", relay.url)
    assert labels_printed(result) == SCRIPT
    assert [one for one in controls if "optimize" in one] == [f'{{"optimize{mode}":true}}']


def test_the_leap_bridge_says_when_the_service_will_not_talk(relay):
    with leap_service([], []) as leap:
        result = python("leap_bridge.py", "--leap", leap.replace("v6", "v7"), "--url", relay.url)
    assert result.returncode == 1
    assert "Is the Leap service running?" in result.stderr


@pytest.fixture(scope="module")
def swipe(samples):
    """RGB pictures of a right hand in a mirror image, swiping to its right and then back."""
    from PIL import Image, ImageSequence

    with Image.open(samples / "swipe2_left_right.gif") as gif:
        return [np.array(picture.convert("RGB")) for picture in ImageSequence.Iterator(gif)]


def as_video(pictures, folder):
    import cv2

    path, (height, width, _) = folder / "hand.avi", pictures[0].shape
    video = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"FFV1"), VIDEO_FPS, (width, height))
    for picture in pictures:
        video.write(cv2.cvtColor(picture, cv2.COLOR_RGB2BGR))
    video.release()
    return path


def unmirrored(pictures):
    return [np.ascontiguousarray(picture[:, ::-1]) for picture in pictures]


def assert_a_right_hand_swiped_right(relay, n_frames):
    relay.assert_all_taken(n_frames)
    assert len(relay.hands) > 0.7 * n_frames
    assert np.mean([hand["side"] == "right" for hand in relay.hands]) > 0.9
    first = next(message for message in relay.heard if message["type"] == "gesture")
    assert (first["label"], first["side"]) == ("swipe_right", "right")


@needs("mediapipe")
@pytest.mark.parametrize("flags", [[], ["--mirrored"]])
def test_the_webcam_example_sees_a_real_swipe(relay, hand_model, swipe, tmp_path, flags):
    video = as_video(swipe if flags else unmirrored(swipe), tmp_path)
    result = python(
        "webcam.py", "--camera", video, "--model", hand_model, "--url", relay.url, *flags
    )
    assert labels_printed(result)[0] == "swipe_right"
    assert relay.sent[0]["image_size"] == [454, 284]
    times = [frame["t"] for frame in relay.frames]
    assert np.diff(times) == pytest.approx(1000 / VIDEO_FPS, abs=1)
    assert_a_right_hand_swiped_right(relay, len(swipe))


@needs("mediapipe")
def test_the_webcam_example_fails_when_the_server_is_down(hand_model, swipe, tmp_path):
    options = ["--camera", as_video(swipe[:5], tmp_path), "--hand-model", hand_model]
    result = python("webcam.py", *options, "--url", f"ws://127.0.0.1:{free_port()}")
    assert result.returncode == 1 and "Is `handcue serve` running?" in result.stderr


@needs("mediapipe", "pynput", "Xvfb")
def test_a_real_swipe_turns_a_slide(relay, hand_model, swipe, display, tmp_path):
    from Xlib import XK, X
    from Xlib.display import Display

    screen = Display(display)
    window = screen.screen().root.create_window(0, 0, 99, 99, 0, 0, event_mask=X.KeyPressMask)
    window.map()
    window.set_input_focus(X.RevertToParent, X.CurrentTime)
    screen.sync()
    options = ["--camera", as_video(unmirrored(swipe), tmp_path), "--model", hand_model]
    labels = labels_printed(python("slides.py", *options, "--url", relay.url, DISPLAY=display))
    screen.sync()
    events = [screen.next_event() for _ in range(screen.pending_events())]
    pressed = [screen.keycode_to_keysym(one.detail, 0) for one in events if one.type == X.KeyPress]
    screen.close()
    assert labels[0] == "swipe_right"
    assert pressed == [XK.XK_Left if label == "swipe_right" else XK.XK_Right for label in labels]


@contextmanager
def software_realsense(pictures, metres):
    """Framesets of a flat scene `metres` away, with holes, from a coarser depth camera."""
    import pyrealsense2 as rs

    height, width = 280, 448  # at the video's own 284 × 454, alignment corrupts the heap
    pictures = [picture[:height, :width].copy() for picture in pictures]
    depth = np.full((height // 2, width // 2), round(metres * 1000), np.uint16)
    depth[np.random.default_rng(0).random(depth.shape) < 0.5] = 0
    device, syncer, sensors = rs.software_device(), rs.syncer(), []
    for uid, (kind, form, sample) in enumerate(
        [(rs.stream.depth, rs.format.z16, depth), (rs.stream.color, rs.format.rgb8, pictures[0])]
    ):
        lens, stream = rs.intrinsics(), rs.video_stream()
        stream.height, stream.width = lens.height, lens.width = sample.shape[:2]
        lens.ppx, lens.ppy = lens.width / 2, lens.height / 2
        lens.fx = lens.fy = lens.width
        stream.type, stream.fmt, stream.uid, stream.intrinsics = kind, form, uid, lens
        stream.fps, stream.bpp = VIDEO_FPS, sample.strides[1]
        sensor = device.add_sensor(kind.name)
        sensors.append((sensor, sensor.add_video_stream(stream)))
    coincide = rs.extrinsics()
    coincide.rotation, coincide.translation = np.eye(3).ravel().tolist(), [0, 0, 0]
    sensors[0][1].register_extrinsics_to(sensors[1][1], coincide)
    for sensor, profile in sensors:
        sensor.open(profile)
        sensor.start(syncer)

    def framesets():
        for index, picture in enumerate(pictures):
            for (sensor, profile), pixels in zip(sensors, (depth, picture), strict=True):
                frame = rs.software_video_frame()
                frame.pixels, frame.profile = pixels, profile.as_video_stream_profile()
                frame.stride, frame.bpp = pixels.strides[:2]
                frame.timestamp, frame.frame_number = index * 1000 / VIDEO_FPS, index
                frame.domain, frame.depth_units = rs.timestamp_domain.hardware_clock, 0.001
                sensor.on_video_frame(frame)
            while frameset := syncer.poll_for_frames():
                yield frameset

    yield framesets()
    for sensor, _ in sensors:
        sensor.stop()
        sensor.close()


@needs("mediapipe", "pyrealsense2")
def test_the_realsense_example_sees_a_real_swipe_in_metres(example, relay, hand_model, swipe):
    with software_realsense(unmirrored(swipe), 0.8) as framesets:
        example("realsense").watch(framesets, hand_model, relay.url)
    assert len(relay.frames) >= len(swipe) - 2  # the syncer pairs nothing until it has met both
    joints = np.array([hand["joints"] for hand in relay.hands])
    assert joints[:, [0, 5, 9, 13, 17], 2].mean(axis=1) == pytest.approx(0.8, abs=0.03)
    assert 0.05 < np.median(np.linalg.norm(joints[:, 9] - joints[:, 0], axis=1)) < 0.15
    assert np.median(joints[:, 8, 2] - joints[:, 0, 2]) < 0, "the fingers lean to the camera"
    assert_a_right_hand_swiped_right(relay, len(relay.frames))


@needs("mediapipe", "pyrealsense2")
def test_the_realsense_example_leaves_out_a_hand_with_no_depth(example, relay, hand_model, swipe):
    with software_realsense(swipe[10:20], 0) as framesets:
        example("realsense").watch(framesets, hand_model, relay.url)
    assert relay.frames
    assert not relay.hands


@needs("node")
def test_the_node_example_prints_each_gesture_or_a_refusal(server, frames_file):
    command = [*NODE, EXAMPLES / "node.mjs", frames_file]
    assert labels_printed(run(*command, "canonical", server)) == SCRIPT
    refused = run(*command, "glove", server)
    assert refused.returncode == 1
    assert "unknown layout" in refused.stderr


FAKE_HEADSET = """
import { readFileSync } from "node:fs";
const [client, example, path, url] = process.argv.slice(1);
const [{ Handcue }, { streamHands }] = [await import(client), await import(example)];
const stream = new Handcue(url).on("gesture", ({ label, side }) => console.log(label, side));
await stream.start({ layout: "webxr" }).next("ready");

const hand = (side) => new Map(Array.from({ length: 25 }, (_, i) => [`joint ${i}`, { side, i }]));
const located = ([x, y, z], matrix) => ({ transform: { position: { x, y, z }, matrix } });
let onFrame;
const session = {
  inputSources: [
    { handedness: "left", hand: null },
    { handedness: "left", hand: hand("left") },
    { handedness: "right", hand: hand("right") },
  ],
  requestAnimationFrame: (callback) => (onFrame = callback),
};
streamHands(session, "room", stream);
for (const { t, head, joints } of JSON.parse(readFileSync(path))) {
  onFrame(t, {
    getViewerPose: () => head && located(head.slice(12), head),
    getJointPose: ({ side, i }) => (side === "right" ? located(joints[i]) : null),
  });
}
await stream.end();
"""


def head_pose(yaw_degrees, pitch_degrees=0):
    """Shape (4, 4): a head somewhere in the room, turned to the left and then tilted up."""
    (cy, cp), (sy, sp) = (f(np.radians([yaw_degrees, pitch_degrees])) for f in (np.cos, np.sin))
    pose = np.eye(4)
    turn = np.array([[cy, 0, sy], [0, 1, 0], [-sy, 0, cy]])
    pose[:3] = np.c_[turn @ [[1, 0, 0], [0, cp, -sp], [0, sp, cp]], [2, 1.6, -3]]
    return pose


def wear_headset(relay, folder, frames, facing, heads):
    body, path = head_pose(facing), folder / "session.json"
    session = [
        {
            "t": frame["t"],
            "head": None if head is None else head.T.ravel().tolist(),
            "joints": (frame["hands"][0]["joints"] @ body[:3, :3].T + body[:3, 3]).tolist(),
        }
        for frame, head in zip(frames, heads, strict=True)
    ]
    path.write_text(json.dumps(session))
    modules = (EXAMPLES.parent / "server/page/handcue.js", EXAMPLES / "webxr.mjs")
    script = ["--input-type=module", "--eval", FAKE_HEADSET]
    return run(*NODE, *script, *(module.as_uri() for module in modules), path, relay.url)


@needs("node")
@pytest.mark.parametrize("facing", [0, 100, 180])
def test_the_webxr_example_follows_the_way_that_the_wearer_faces(relay, tmp_path, facing):
    _, frames = encoded(perform(SCRIPT), "webxr")
    heads = [None, *[head_pose(facing, -60)] * (len(frames) - 1)]
    assert labels_printed(wear_headset(relay, tmp_path, frames, facing, heads)) == SCRIPT
    relay.assert_all_taken(len(frames))
    assert {hand["side"] for hand in relay.hands} == {"right"}
    made = [frame["hands"][0]["joints"] for frame in frames[1:]]
    np.testing.assert_allclose([hand["joints"] for hand in relay.hands], made, atol=1e-6)


@needs("node")
def test_in_webxr_a_glance_is_no_swipe(relay, tmp_path):
    _, frames = encoded(perform(["ok"]), "webxr")
    frames = [frames[0] | {"t": t} for t in range(0, 4000, 20)]
    yaws = np.interp([frame["t"] for frame in frames], [1000, 1300, 2000, 2300], [0, 45, 45, 0])
    heads = [head_pose((160 + yaw + 180) % 360 - 180) for yaw in yaws]
    assert labels_printed(wear_headset(relay, tmp_path, frames, 160, heads)) == []


@needs("curl", "sh")
def test_the_curl_example_makes_each_rest_call(server, tmp_path):
    body = tmp_path / "a body.json"
    body.write_text(json.dumps({"layout": "canonical", "frames": perform(SCRIPT[:1]).frames()}))
    result = run(EXAMPLES / "rest.sh", body, server)
    listed, classified, detected = map(json.loads, result.stdout.splitlines())
    assert classified["label"] in listed["labels"]
    assert [classified["label"]] == [one["label"] for one in detected["gestures"]] == SCRIPT[:1]

    body.write_text('{"layout": "glove", "frames": []}')
    refused = run(EXAMPLES / "rest.sh", body, server)
    assert refused.returncode != 0
    assert "unknown layout" in refused.stdout
