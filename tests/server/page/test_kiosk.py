"""The kiosk, run by the synthetic hand."""

from playwright.sync_api import expect

from tests.support.browser import card, fired, visit
from tests.support.processes import CHECKOUT


def test_it_is_short_enough_to_copy_and_stands_alone():
    code = (CHECKOUT / "server/page/kiosk.js").read_text()
    assert len(code.splitlines()) < 150 and "import " not in code


def test_it_sleeps_until_woken_and_then_swipes_drags_zooms_and_confirms(page, server, tmp_path):
    page.set_viewport_size({"width": 1360, "height": 860})
    visit(page, server)
    page.click("#use-kiosk")
    status, caption = page.locator("#kiosk [role=status]"), page.locator("#kiosk figcaption")
    card(page, "swipe_left").click()
    expect(fired(page)).to_have_text(["swipe_left"])
    expect(status).to_contain_text("open palm")
    expect(caption).to_have_text("Dawn · 1 of 5 · 1.0×")

    page.evaluate("""() => {
        const ring = document.querySelector("#kiosk .ring");
        window.filling = new Set();
        const observer = new MutationObserver(() => filling.add(ring.ariaValueNow));
        observer.observe(ring, { attributes: true });
    }""")
    page.click("#kiosk-tour")
    expect(status).to_contain_text("Swipe to browse")
    expect(status).to_have_text("You chose Lagoon.")
    page.screenshot(path=tmp_path / "kiosk.png")
    assert 1.5 < float(caption.inner_text().split()[-1].removesuffix("×")) < 2.2
    assert 80 <= int(page.locator("#kiosk input").input_value()) <= 95
    assert page.evaluate("filling.size") > 15
    expect(status).to_contain_text("open palm")
