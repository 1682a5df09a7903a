"""An audit's page in a real browser."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import semae
from media_files import SIMPLE, pictures, tone, write_clip
from media_files import picture as generated

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
HOSTILE = (
    "</p><script>document.title = 'ran'</script><img src=x onerror=\"document.title = 'ran'\"> & more words"
)
OFFLINE = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="module")
def browser():
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)


def opened(browser, path):
    """The page's policy is lifted, so that escaping alone has to keep text inert."""
    page, requests = browser.new_page(bypass_csp=True, viewport={"width": 400, "height": 800}), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(Path(path).absolute().as_uri())
    assert [url for url in requests if not url.startswith("data:")] == [page.url]
    assert page.evaluate("document.documentElement.scrollWidth") <= 400
    return page


def test_rows_are_shown_with_their_media_and_their_text_stays_text(browser):
    photos = pictures(40)
    titles = [f"item number {one} is {'a' * (one % 7)} nice {'o' * (one % 5)}" for one in range(40)]
    sounds = [(tone(300 + 10 * one), 16_000) for one in range(40)]
    photos[39], titles[39], titles[2], sounds[39] = photos[2], HOSTILE, HOSTILE, sounds[2]
    ids = [f'<b>"{one}' for one in range(40)]
    rows = {"id": ids, "photo": photos, "<i>title": titles, "voice": sounds}
    findings = semae.audit(rows, encoders=SIMPLE, page="findings.html")
    shutil.rmtree("photos")

    page = opened(browser, "findings.html")
    assert page.title() == "semae audit: the input"
    for kind in ("duplicate", "mismatch", "outlier"):
        count = page.locator("#counts tr", has=page.locator("th", has_text=kind)).locator(".number")
        assert count.inner_text() == str((findings.kind == kind).sum())
    cards = page.locator("#duplicate article").first.locator("figure")
    captions = [one.strip() for one in cards.locator("figcaption").all_inner_texts()]
    assert captions[:2] == ['Flagged <b>"39', 'Original <b>"2']
    assert captions[2].startswith("Nearest normal")
    assert cards.first.locator("p.text").inner_text() == HOSTILE
    assert page.locator("script, i").count() == 0
    assert set(page.evaluate("[...document.images].map(one => one.naturalWidth)")) == {40}
    cards.first.click()  # a browser plays nothing before a gesture
    seconds = cards.first.locator("audio").evaluate("async one => { await one.play(); return one.duration }")
    assert seconds == pytest.approx(0.5, abs=0.15)


def test_a_video_shows_a_frame_and_a_clean_pile_only_its_counts(browser):
    clips = [write_clip(f"{one}.mp4", [generated(one)] * 2, 300 + 20 * one) for one in range(21)]
    semae.audit(
        {"clip": [*clips, clips[0]]},
        encoders={one: SIMPLE[one] for one in ("image", "audio")},
        page="clips.html",
    )
    card = opened(browser, "clips.html").locator("#duplicate figure").first
    assert (card.locator("img").count(), card.locator("audio").count()) == (1, 1)

    semae.audit(np.random.default_rng(0).normal(size=(100, 50)), page="clean.html")
    page = opened(browser, "clean.html")
    assert "0 of 100 rows are flagged" in page.inner_text("body")
    assert page.locator("article").count() == 0
