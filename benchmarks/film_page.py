"""Films the page for the README, while the synthetic hand goes through the kiosk. Needs Chromium.

python -m benchmarks.film_page
"""

import io
import shutil
from base64 import b64decode
from itertools import pairwise
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

from handcue.cli.client import own_server

ANIMATION = Path(__file__).parents[1] / "docs/images/page.webp"
VIEW, WIDTH, FPS = {"width": 1200, "height": 560}, 900, 10


def main() -> None:
    shots: list[dict] = []
    with own_server(None) as server, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport=VIEW, reduced_motion="reduce")
        page.goto(server.url)
        page.click("#use-kiosk")
        page.click("#use-synthetic")
        page.wait_for_timeout(2000)
        session = page.context.new_cdp_session(page)

        def keep(shot: dict) -> None:
            if not shots or _seconds(shot) - _seconds(shots[-1]) > 0.9 / FPS:
                shots.append(shot)
            session.send("Page.screencastFrameAck", {"sessionId": shot["sessionId"]})

        session.on("Page.screencastFrame", keep)
        page.click("#kiosk-tour")
        session.send("Page.startScreencast", {"format": "png", "maxWidth": WIDTH})
        page.get_by_text("You chose").wait_for()
        page.wait_for_timeout(1200)
        session.send("Page.stopScreencast")
    first, *rest = (Image.open(io.BytesIO(b64decode(shot["data"]))) for shot in shots[:-1])
    durations = [round(1000 * (_seconds(b) - _seconds(a))) for a, b in pairwise(shots)]
    first.save(ANIMATION, save_all=True, append_images=rest, duration=durations, quality=70)


def _seconds(shot: dict) -> float:
    return shot["metadata"]["timestamp"]


if __name__ == "__main__":
    main()
