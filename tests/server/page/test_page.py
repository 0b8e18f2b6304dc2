"""The page and its JavaScript client, in Chromium, against a real server."""

import json
import os
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx
import numpy as np
import pytest
from PIL import Image, ImageOps, ImageSequence
from playwright.sync_api import expect

from handcue.hands.layouts import Source
from handcue.hands.recording import Recording
from handcue.labels import LABELS
from handcue.runtime.bundle import DEFAULT_BUNDLE
from handcue.server.page_tracker import TRACKER_CDN
from handcue.server.run import background_server
from handcue.server.settings import Settings
from handcue.synthetic import perform
from tests.support.browser import INSECURE_HOST, card, detected, fired, inked, saved, tab, visit

# The videos play in slow motion, so that a busy machine still tracks enough of their frames.
SLOWDOWN = 4
SERVE = [sys.executable, "-c", "from handcue.cli.main import app; app()", "serve"]
ODD_LABELS = {"circle": "<img src=x onerror=alert(1)>", "draw_v": "לחיצה 手", "tap": "constructor"}


def folder_from(variable, contents):
    if not os.environ.get(variable):
        pytest.skip(f"needs {contents}: set {variable} to their folder")
    return Path(os.environ[variable])


@pytest.fixture(scope="module")
def assets():
    return folder_from("HANDCUE_TRACKER_ASSETS", "the files of @mediapipe/hands")


@pytest.fixture(scope="module")
def offline_server(assets):
    with background_server(Settings(tracker_assets=assets)) as url:
        yield url


@pytest.fixture(scope="module")
def cdn_server():
    with background_server(Settings(tracker_assets=None)) as url:
        yield url


def fake_camera(gif, flipped, path, slowdown=SLOWDOWN):
    """A GIF as a looping Motion JPEG at 30 fps, which in slow motion ends with no hand."""
    with Image.open(gif) as animation, path.open("wb") as video:
        elapsed_ms = n_written = 0
        for frame in ImageSequence.Iterator(animation):
            picture = ImageOps.pad(frame.convert("RGB"), (640, 480))
            elapsed_ms += frame.info["duration"]
            while n_written < elapsed_ms * slowdown * 30 / 1000:
                (ImageOps.mirror(picture) if flipped else picture).save(video, "JPEG", quality=90)
                n_written += 1
        for _ in range(60 if slowdown > 1 else 0):
            Image.new("RGB", (640, 480), "grey").save(video, "JPEG")
    return "--use-fake-ui-for-media-stream", f"--use-file-for-fake-video-capture={path}"


def test_every_label_has_a_take(server):
    assert set(LABELS) <= set(httpx.get(f"{server}/page/setup").json()["takes"])
    take = httpx.get(f"{server}/page/takes/circle").json()
    np.testing.assert_allclose(take["joints"], perform(["circle"]).joints, atol=1e-4)
    assert httpx.get(f"{server}/page/takes/absent").json()["code"] == "unknown_label"


def test_a_folder_without_the_tracker_is_refused(tmp_path):
    result = subprocess.run(
        [*SERVE, "--port", "0", "--tracker-assets", tmp_path],
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert result.returncode == 1
    assert "has no hands.js" in result.stderr and "npm install" in result.stderr


def test_the_synthetic_hand_fires_events_and_its_recording_reads_back(page, server, tmp_path):
    sent = visit(page, server)
    labels = httpx.get(f"{server}/v1/sets/default").json()["labels"]
    expect(page.locator("#gallery bdi")).to_have_text(labels)

    card(page, "swipe_left").click()
    expect(fired(page)).to_have_text(["swipe_left"])
    expect(page.locator("[aria-live]")).to_have_text("swipe left, right hand")
    expect(page.locator("#scores li")).to_have_count(5)
    expect(page.locator("#events summary")).to_contain_text("travel")
    card(page, "two").click()
    expect(fired(page)).to_have_text(["two", "swipe_left"])
    left, _, right, _ = inked(card(page, "swipe_left").locator("canvas"))
    assert right - left > 0.3

    assert [found["label"] for found in detected(saved(page, tmp_path))] == ["swipe_left", "two"]
    assert any(message.get("hands") == [] for message in sent)


def test_sets_and_sensitivity_are_sent_and_labels_stay_text(page, tmp_path):
    folder = shutil.copytree(DEFAULT_BUNDLE, tmp_path / "<b>été")
    manifest = (folder / "manifest.json").read_text()
    for label, odd in ODD_LABELS.items():
        manifest = manifest.replace(json.dumps(label), json.dumps(odd))
    (folder / "manifest.json").write_text(manifest)

    with background_server(Settings(model=[folder])) as url:
        sent = visit(page, url)
        card(page, "circle").click()
        page.select_option("#set", folder.name)
        page.fill("#sensitivity", "0.6")
        expect(fired(page)).to_have_text([ODD_LABELS["circle"]])
        for odd in ODD_LABELS.values():
            expect(card(page, odd)).to_contain_text("No animation")
        assert page.locator("main img").count() == 0
        assert {"type": "configure", "gestures": folder.name, "sensitivity": 0.6} in sent


@contextmanager
def server_on(port, *arguments):
    with subprocess.Popen(
        [*SERVE, "--port", str(port), *arguments], stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            assert any("running on" in line for line in process.stderr)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.kill()


def test_the_page_outlives_its_server_and_a_set_that_is_gone(page, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with server_on(port, "--model", shutil.copytree(DEFAULT_BUNDLE, tmp_path / "extra")) as url:
        visit(page, url)
        page.click("#use-synthetic")
        page.select_option("#set", "extra")
    expect(page.locator("#connection")).to_contain_text("Reconnecting")
    with server_on(port):
        expect(page.locator("#connection")).to_have_text("Connected")
        expect(page.locator("#set")).to_have_value("default")
        card(page, "swipe_right").click()
        expect(fired(page)).to_have_text(["swipe_right"])


def test_a_refused_camera_is_explained(page, server):
    visit(page, server)
    page.click("#notice-camera")
    expect(page.locator("#notice h2")).to_have_text("Camera access was refused")
    page.click("#notice-synthetic")
    expect(page.locator("#notice")).to_be_hidden()


def test_an_insecure_origin_is_explained(page):
    with background_server(Settings(no_auth=True)) as url:
        visit(page, url.replace("127.0.0.1", INSECURE_HOST))
        page.click("#notice-camera")
        expect(page.locator("#notice h2")).to_have_text("The camera needs a secure page")


@pytest.mark.parametrize("blocked", ["hands.js", ".wasm"])
def test_a_tracker_that_fails_to_load_can_be_tried_again(chromium, cdn_server, assets, blocked):
    is_down = True

    def stand_in_for_cdn(route):
        name = route.request.url.removeprefix(TRACKER_CDN)
        if is_down and name.endswith(blocked):
            route.abort()
        else:
            route.fulfill(path=assets / name, headers={"Access-Control-Allow-Origin": "*"})

    with chromium("--use-fake-ui-for-media-stream") as browser:
        page = browser.new_page(reduced_motion="reduce")
        page.route(f"{TRACKER_CDN}*", stand_in_for_cdn)
        visit(page, cdn_server)
        page.click("#notice-camera")
        expect(page.locator("#notice h2")).to_have_text("The hand tracker did not load")
        expect(page.locator("#notice p")).to_contain_text("--tracker-assets")
        is_down = False
        page.click("#notice-camera")
        expect(page.locator("#caption")).to_contain_text("no hand in view")


# The GIF is a mirror's view of a right hand that swipes to and fro. Flipped, it is what a camera
# sees of that hand; as it is, it is what a camera sees of a left hand.
@pytest.mark.parametrize(("flipped", "side"), [(True, "right"), (False, "left")])
def test_a_real_hand_on_camera(chromium, offline_server, samples, tmp_path, flipped, side):
    camera = fake_camera(samples / "swipe2_left_right.gif", flipped, tmp_path / "camera.mjpeg")
    with chromium(*camera) as browser, tab(browser) as page:
        requests = []
        page.on("request", lambda request: requests.append((request.method, request.url)))
        sent = visit(page, offline_server)
        page.click("#notice-camera")
        expect(page.locator("#caption")).to_contain_text(f"{side} hand")
        page.wait_for_function("() => parseInt(save.textContent.split('(')[1]) >= 19")
        page.click("#stop")
        assert page.evaluate("() => document.querySelector('video').srcObject") is None
        expect(page.locator("#fault")).to_be_hidden()
        recording = saved(page, tmp_path)

    assert all(method == "GET" and url.startswith(offline_server) for method, url in requests)
    start, *frames = map(json.loads, recording.read_text().splitlines())
    assert start | {"trace": True} in sent
    assert list(Recording.from_frames(Source.canonical(), frames[-10:]).frames()) == sent[-10:]
    assert start.items() >= {"mirrored": False, "image_size": [640, 480]}.items()
    hands = [hand for frame in frames for hand in frame["hands"]]
    assert len(hands) > 0.5 * len(frames) and any(not frame["hands"] for frame in frames)
    assert np.mean([hand["side"] == side for hand in hands]) > 0.8

    at_true_speed = [frame | {"t": frame["t"] / SLOWDOWN} for frame in frames]
    recording.write_text("\n".join(map(json.dumps, [start, *at_true_speed])))
    swipes = detected(recording, "--only", "swipe_left,swipe_right")
    assert swipes
    seen = [frame for frame in at_true_speed if frame["hands"]]
    times, tips = [f["t"] for f in seen], [f["hands"][0]["joints"][8][0] for f in seen]
    for swipe in swipes:
        before, after = np.interp([swipe["start"] - 200, swipe["end"]], times, tips)
        # A person's right is the left of the camera's image.
        assert swipe["label"] == ("swipe_right" if after < before else "swipe_left")


def test_teaching_by_camera_outlasts_a_reload_and_none_goes_beside_included_labels(
    chromium, assets, samples, tmp_path
):
    camera = fake_camera(samples / "swipe2_left_right.gif", True, tmp_path / "camera.mjpeg", 1)
    settings = Settings(tracker_assets=assets, store=f"sqlite:///{tmp_path}/sets.db")
    with background_server(settings) as url, chromium(*camera) as browser, tab(browser) as page:
        status = page.locator("#teach-status")
        visit(page, url)
        page.click("#notice-camera")
        expect(page.locator("#caption")).to_contain_text("right hand")
        page.fill("#teach-label", "shoo")
        page.click("#teach-record")
        expect(status).to_contain_text("shoo is live")

        page.reload()
        page.click("#taught button")
        page.click("#teach-try")
        expect(fired(page).first).to_have_text("shoo")
        page.click("#include-all")
        page.click("#use-camera")
        expect(page.locator("#caption")).to_contain_text("right hand")
        page.click("#teach-none")
        expect(status).to_contain_text("none will be ignored")
        mine = httpx.get(f"{url}/v1/sets/mine").json()
        assert (len(mine["examples"]["none"]), mine["include"]) == (3, [*LABELS])
        card(page, "circle").click()
        expect(fired(page).first).to_have_text("circle")


def test_the_skeleton_is_mirrored_like_the_video(page, server):
    visit(page, server)
    page.evaluate("""async () => {
        const stage = new (await import("/page/stage.js")).Stage();
        stage.video = { videoWidth: 640, videoHeight: 480 };
        stage.showCamera({ t: 0, hands: [{ side: "left", joints: Array(21).fill([0.2, 0.25]) }] });
    }""")
    left, top, right, bottom = inked(page.locator("#stage canvas"))
    assert 0.65 < left < right < 0.85 and 0.2 < top < bottom < 0.3
    expect(page.locator("video")).to_have_css("transform", "matrix(-1, 0, 0, 1, 0, 0)")


def in_client(page, server, body, argument=None):
    page.goto(f"{server}/healthz")
    load = "const { Handcue } = await import('/handcue.js');"
    return page.evaluate(f"async (argument) => {{ {load} {body} }}", argument)


def test_the_client_streams_and_ends(page, server):
    frames = perform(["swipe_left"]).frames()
    script = """
        const labels = [];
        const stream = new Handcue(location.origin).on("gesture", (e) => labels.push(e.label));
        const sentEarly = stream.start({ layout: "canonical" }).send(argument[0]);
        await stream.next("ready");
        argument.forEach((frame) => stream.send(frame));
        return [sentEarly, (await stream.end()).frames, labels];"""
    assert in_client(page, server, script, frames) == [False, len(frames), ["swipe_left"]]


def test_the_client_does_not_retry_a_refused_start(page, server):
    script = """
        const stream = new Handcue(location.origin).start({ layout: "unheard-of" });
        return [await stream.next("ready").catch((error) => error.message), stream.state];"""
    message, state = in_client(page, server, script)
    assert "unheard-of" in message and state == "closed"


def test_the_client_reconnects_with_its_key_and_the_options_that_were_accepted(page, server):
    script = """
        const sockets = [], offers = [];
        class Watched extends WebSocket {
            constructor(url, protocols) {
                super(url);
                sockets.push(this);
                offers.push(protocols);
            }
        }
        const stream = new Handcue(location.origin, { key: "k3y", WebSocket: Watched });
        await stream.start({ layout: "canonical" }).next("ready");
        stream.configure({ only: ["ok"] }).configure({ only: ["absent"] });
        const { code } = await stream.next("error");
        sockets[0].close();
        return [code, (await stream.next("ready")).labels, offers];"""
    offers = [["handcue", "bearer.k3y"]] * 2
    assert in_client(page, server, script) == ["unknown_label", ["ok"], offers]


def test_the_client_takes_typed_arrays_and_starts_again_at_once(page, server):
    script = """
        const stream = new Handcue(location.origin), labels = [], summaries = [];
        stream.on("gesture_end", ({ label }) => labels.push(label)).start({ layout: "canonical" });
        const whole = (joints) => new Float32Array(joints.flat());
        for (const typed of [whole, (joints) => joints.map((xyz) => Float32Array.from(xyz))]) {
            await stream.next("ready");
            for (const { t, hands } of argument) {
                stream.send({ t, hands: [{ joints: typed(hands[0].joints) }] });
            }
            const ending = stream.end();
            stream.start({ layout: "canonical" });
            summaries.push(ending);
        }
        return [(await Promise.all(summaries)).map((x) => x.frames), labels];"""
    frames = perform(["ok"]).frames()[:75]
    assert in_client(page, server, script, frames) == [[75, 75], ["ok", "ok"]]


def test_the_client_sleeps_when_its_stream_is_lost(page, server):
    script = """
        const stream = new Handcue(location.origin).start({ layout: "canonical" });
        stream.configure({ engage: { label: "ok" } });
        await stream.next("ready");
        argument.forEach((frame) => stream.send(frame));
        await stream.next("engaged");
        const parting = stream.next("disengaged");
        stream.close();
        return [(await parting).reason, stream.engaged];"""
    assert in_client(page, server, script, perform(["ok"]).frames()) == ["stream", None]
