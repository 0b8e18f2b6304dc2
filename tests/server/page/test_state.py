"""What the page keeps, and how it follows the server, in Chromium."""

import json
import signal
from base64 import b64encode

import httpx
import pytest
from playwright.sync_api import expect

from handcue.server.run import background_server
from handcue.server.settings import Settings
from handcue.synthetic import invent, perform
from tests.support.browser import card, detected, fired, saved, tab, visit
from tests.support.servers import server_process, started

FLICKS = [perform([invent(3)], seed=seed).frames() for seed in range(3)]


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return f"sqlite:///{tmp_path_factory.mktemp('page')}/sets.db"


@pytest.fixture(scope="module")
def module_url(store):
    with background_server(Settings(store=store)) as url:
        body = {"layout": "canonical", "examples": FLICKS}
        httpx.post(f"{url}/v1/sets/desk/gestures/flick", json=body, timeout=60).raise_for_status()
        yield url, httpx.get(f"{url}/v1/sets/desk/export").content


@pytest.fixture
def url(module_url):
    """A server whose set `desk` has three examples of `flick`, which the page did not make up."""
    url, exported = module_url
    if httpx.get(f"{url}/v1/sets/desk/export").content != exported:
        files = {"file": exported}
        httpx.post(
            f"{url}/v1/sets/desk/import?replace=true", files=files, timeout=60
        ).raise_for_status()
    return url


def at_flick(page, url):
    visit(page, url)
    page.select_option("#set", "desk")
    page.click("#taught button")
    expect(page.locator("#examples li")).to_have_count(3)


def desk(url):
    return httpx.get(f"{url}/v1/sets/desk").json()


def test_options_outlast_a_reload_and_a_recording_plays_as_it_was_shown(page, url, store, tmp_path):
    visit(page, url)
    card(page, "ok").click()
    expect(page.locator("#events summary")).to_contain_text("travel")
    page.click("#stop")
    page.select_option("#set", "desk")
    page.fill("#sensitivity", "0.6")
    card(page, "flick").click()
    expect(fired(page)).to_have_text(["flick", "ok"])
    found = detected(saved(page, tmp_path), "--store", store)
    assert [gesture["label"] for gesture in found] == ["ok", "flick"]
    page.reload()
    for field, value in {"#set": "desk", "#sensitivity": "0.6", "#teach-set": "desk"}.items():
        expect(page.locator(field)).to_have_value(value)


def test_a_recording_outlasts_a_long_wait_and_a_change_of_source(page, url, tmp_path):
    visit(page, url)
    camera = {"layout": "mediapipe", "mirrored": False, "image_size": [640, 480]}
    script = """async ([first, last, camera]) => {
        const recorder = new (await import("/page/recorder.js")).Recorder();
        const add = (frame, layout) => recorder.add(frame, layout, {});
        first.forEach((frame) => add(frame, { layout: "canonical" }));
        for (let t = 9000; t < 600_000; t += 100) add({ t, hands: [] }, camera);
        last.forEach((frame) => add({ ...frame, t: frame.t + 600_000 }, { layout: "canonical" }));
        document.querySelector("#save").disabled = false;
        document.querySelector("#save").onclick = () => recorder.save();
    }"""
    page.evaluate(script, [perform(["swipe_left"]).frames(), perform(["two"]).frames(), camera])
    file = saved(page, tmp_path)
    assert json.loads(file.read_text().partition("\n")[0]).items() >= camera.items()
    assert [(x["label"], x["side"]) for x in detected(file)] == [
        ("swipe_left", "right"),
        ("two", "right"),
    ]


def test_a_set_keeps_shipped_gestures_and_goes_to_a_file_and_back(page, url, tmp_path):
    page.on("dialog", lambda dialog: dialog.accept())
    at_flick(page, url)
    expect(page.locator("#include-notice")).to_be_visible()
    page.click("#include-all")
    expect(page.locator("#include-notice")).to_be_hidden()
    card(page, "swipe_left").click()
    expect(fired(page)).to_have_text(["swipe_left"])
    with page.expect_download() as download:
        page.click("#set-export")
    page.click("#set-delete")
    expect(page.locator("#set")).to_have_value("default")
    expect(page.locator("#set-import")).to_be_enabled()
    page.set_input_files("#set-file", download.value.path())
    expect(page.locator("#teach-status")).to_have_text("Imported desk. Labels: 26.")


def test_a_double_click_deletes_one_example_which_comes_back_and_other_tabs_are_followed(page, url):
    at_flick(page, url)
    page.locator("#examples li").first.get_by_text("Delete").dblclick(delay=120)
    expect(page.get_by_role("button", name="Undo")).to_be_visible()
    assert len(desk(url)["examples"]["flick"]) == 2
    page.get_by_role("button", name="Undo").click()
    expect(page.locator("#teach-status")).to_contain_text("flick is live")
    page.select_option("#set", "default")
    httpx.delete(f"{url}/v1/sets/desk/gestures/flick", timeout=60)
    expect(page.locator("#teach-status")).to_be_empty()
    expect(page.locator("#examples li")).to_have_count(0)


def test_no_stray_or_cut_off_example_is_stored(page, url):
    at_flick(page, url)
    status, before = page.locator("#teach-status"), desk(url)
    page.click("#teach-record")
    expect(status).to_contain_text("start the camera")
    expect(fired(page)).to_have_text(["flick"])
    page.fill("#teach-label", "new")
    page.click("#teach-record")
    expect(page.locator("#countdown")).to_contain_text("Recording")
    card(page, "flick").click()
    expect(status).to_have_text("Recording stopped.")
    for name, reason in {"default": "read-only", "a/b": "part of a URL"}.items():
        page.fill("#teach-set", name)
        page.click("#teach-record")
        expect(status).to_contain_text(reason, timeout=2000)
    assert desk(url) == before


def test_a_key_is_asked_for_in_time_and_loses_nothing(page):
    key = b64encode(bytes(range(250, 256)) + b"k").decode()
    assert {"/", "="} <= {*key}
    with background_server(Settings(api_key=key, recognition_key="seeing")) as url:
        page.goto(url)
        page.fill("#key", "seeing")
        page.keyboard.press("Enter")
        card(page, "tap").click()
        expect(fired(page)).to_have_text(["tap"])
        page.fill("#teach-label", "flick")
        page.click("#teach-record")
        expect(page.locator("#key-reason")).to_contain_text("Teaching needs", timeout=2000)
        page.fill("#key", key)
        page.keyboard.press("Enter")
        card(page, "two").click()
        expect(fired(page)).to_have_text(["two", "tap"])
        expect(page.locator("#save")).to_be_enabled()


def test_it_tells_the_truth_about_the_server_and_cancel_works(page):
    with server_process("--max-streams", "1") as (process, address):
        connection, status = page.locator("#connection"), page.locator("#teach-status")
        with started(address):
            page.goto(f"http://{address}")
            expect(connection).to_contain_text("full")
        expect(connection).to_have_text("Connected")
        page.fill("#teach-label", "flick")
        process.send_signal(signal.SIGSTOP)
        try:
            page.click("#teach-record")
            expect(connection).to_contain_text("not answering", timeout=10_000)
            page.click("#teach-cancel")
            expect(status).to_have_text("Cancelled.", timeout=1000)
        finally:
            process.kill()
        expect(connection).to_contain_text("gone")
        page.click("#teach-record")
        expect(status).to_contain_text("cannot be reached")


def in_view(locator, within="body"):
    return locator.evaluate(
        """(node, within) => {
            const own = node.getBoundingClientRect();
            const { top, bottom } = document.querySelector(within).getBoundingClientRect();
            const isBelowTop = own.top >= Math.max(0, top - 1);
            return isBelowTop && own.bottom <= Math.min(innerHeight, bottom + 1);
        }""",
        within,
    )


def test_new_and_opened_events_show(page, url):
    visit(page, url)
    page.evaluate("""async () => {
        const log = new (await import("/page/events.js")).EventLog();
        window.add = (id) => log.begin({ id, label: "ok", side: "left", confidence: 1 });
        for (let id = 0; id < 12; id++) add(id);
        document.querySelector("#events").scrollTop = 40;
        add(12);
    }""")
    rows = page.locator("#events li")
    assert in_view(rows.first, "#events")
    rows.last.locator("summary").click()
    page.wait_for_timeout(200)
    assert in_view(rows.last.locator("pre"), "#events")


def test_a_failed_card_is_tried_again_and_focus_stays(page, url):
    page.route("**/page/takes/swipe_up", lambda route: route.abort(), times=1)
    visit(page, url)
    expect(page.locator("#gallery button:disabled")).to_have_count(0)
    card(page, "thumbs_down").focus()
    scrolled = page.evaluate("scrollY")
    page.evaluate("import('/page/state.js').then(({ update }) => update({ sensitivity: 0.7 }))")
    page.wait_for_timeout(500)
    expect(card(page, "thumbs_down")).to_be_focused()
    assert page.evaluate("scrollY") == scrolled


def test_on_a_phone_stage_cards_and_cancel_are_in_view_together(browser, url, tmp_path):
    with tab(browser, viewport={"width": 375, "height": 667}) as page:
        visit(page, url)
        assert in_view(page.locator("#stage")) and in_view(card(page, "swipe_left"))
        page.fill("#teach-label", "new")
        page.click("#teach-record")
        expect(page.locator("#countdown")).not_to_be_empty()
        page.screenshot(path=tmp_path / "phone.png")
        for part in (page.locator("#stage"), card(page, "swipe_up"), page.locator("#teach-cancel")):
            assert in_view(part)
        assert page.evaluate("document.documentElement.scrollWidth") <= 375


def test_the_api_docs_need_no_internet(page, url):
    page.goto(f"{url}/docs")
    expect(page.get_by_text("/v1/classify").first).to_be_visible()
