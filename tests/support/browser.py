"""The page in a browser tab."""

import json
from contextlib import contextmanager

from playwright.sync_api import expect
from typer.testing import CliRunner

from handcue.cli.main import app
from handcue.hands.frames import FramePacker
from handcue.hands.layouts import Source

PATIENCE_MS = 60_000
INSECURE_HOST = "page.test"
expect.set_options(timeout=PATIENCE_MS)


@contextmanager
def tab(browser, **options):
    """A page that must end with no uncaught error."""
    with browser.new_context(reduced_motion="reduce", **options) as context:
        page, errors = context.new_page(), []
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", errors.append)
        yield page
        assert not errors


def visit(page, url):
    """Returns the list that the page's socket messages go into."""
    sent = []

    def note(message):
        # Every layout that the page sends has 21 joints, and so unpacks alike.
        unpack = FramePacker(Source.canonical()).unpack
        sent.extend([json.loads(message)] if isinstance(message, str) else unpack(message))

    page.on("websocket", lambda socket: socket.on("framesent", note))
    page.goto(url)
    expect(page.locator("#connection")).to_have_text("Connected")
    return sent


def card(page, label):
    return page.locator("#gallery button").filter(has=page.get_by_text(label, exact=True))


def fired(page):
    return page.locator("#events bdi")


def saved(page, folder):
    with page.expect_download() as download:
        page.click("#save")
    download.value.save_as(folder / "saved.jsonl")
    return folder / "saved.jsonl"


def detected(recording, *options):
    result = CliRunner().invoke(app, ["detect", str(recording), "--json", *options])
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)["gestures"]


def inked(canvas):
    """The box around what is drawn, as shares of the canvas: left, top, right, bottom."""
    return canvas.evaluate("""canvas => {
        const { width, height } = canvas;
        const { data } = canvas.getContext("2d").getImageData(0, 0, width, height);
        const box = [1, 1, 0, 0];
        for (let i = 0; i < width * height; i++) {
            if (!data[4 * i + 3]) continue;
            [i % width / width, i / width / height].forEach((at, axis) => {
                box[axis] = Math.min(box[axis], at);
                box[axis + 2] = Math.max(box[axis + 2], at);
            });
        }
        return box;
    }""")
