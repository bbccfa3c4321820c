"""The page, in headless Chromium."""

import json
import re
import sys

import pytest
from browser import chromium, page  # noqa: F401
from footage import encode
from squares import Bright, clip

import saliflow

AWKWARD = "100% #1 ü" if sys.platform == "win32" else "<img src=x onerror=alert(1)> 100% #1 ü?"


@pytest.fixture(scope="module")
def footage(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page") / "in"
    encode(folder / "a_quiet.mp4", clip(3), fps=10)
    encode(folder / f"{AWKWARD}.mp4", clip(8, (4, 5)), fps=10)
    encode(folder / "gate_20260314_095950.mp4", clip(20, (3, 8), (13, 15)), fps=10)
    (folder / "broken.mp4").touch()
    return folder


def search(footage, name, **options):
    with pytest.warns(UserWarning, match="broken"):
        return saliflow.events(footage, footage.parent / name, Bright, progress=False, **options)


def titles(page):  # noqa: F811
    return page.locator("h2").all_inner_texts()


def test_ranking_filters_pictures_and_clips(footage, page):  # noqa: F811
    page.goto(search(footage, "clips", clips=True).page.as_uri())
    assert titles(page) == ["gate_20260314_095950", AWKWARD, "broken", "a_quiet"]
    assert re.match(r"3 events in 2 of 4 videos.*1 failed", page.inner_text("#summary"))
    page.wait_for_function(
        "[...document.querySelectorAll('main img')].filter(i => i.naturalWidth).length == 6"
    )

    line, mark = (page.locator(each).first.bounding_box() for each in (".timeline", ".timeline button"))
    assert [(mark["x"] - line["x"]) / line["width"], mark["width"] / line["width"]] == pytest.approx(
        [0.15, 0.25], abs=0.01
    )
    page.locator(".timeline button").first.click()
    page.wait_for_function("document.querySelector('video').currentTime > 0.2")
    assert page.evaluate("document.querySelector('video').duration") == pytest.approx(8.5, abs=0.35)
    page.click("#later")
    page.click("#later")
    assert page.inner_text("#playing").startswith(AWKWARD)
    page.wait_for_function("document.querySelector('video').currentTime > 0.2")
    page.keyboard.press("Escape")

    page.locator("#bars button").last.click()
    assert page.locator(".event").all_inner_texts() == ["2026-03-14 10:00:03 · 2.0 s"]
    page.fill("#search", "")
    page.select_option("#show", "empty")
    assert titles(page) == ["a_quiet"]
    page.select_option("#show", "problems")
    assert "the file is empty" in page.inner_text("main")


def test_without_clips_events_play_from_the_original(footage, page):  # noqa: F811
    page.goto(search(footage, "plain").page.as_uri())
    page.locator(".event").nth(1).click()
    page.wait_for_function("document.querySelector('video').readyState >= 2")
    assert 11.5 <= page.evaluate("document.querySelector('video').currentTime") < 17


def test_twenty_thousand_clips_are_drawn_a_page_at_a_time(footage, page):  # noqa: F811
    found = search(footage, "many")
    text = found.page.read_text()
    data = re.search(r'type="application/json">(.*?)</script>', text)[1]
    busy = max(json.loads(data), key=lambda each: len(each["events"]))
    many = [busy | {"name": f"trap{at}"} for at in range(20_000)]
    many[0] |= {"events": busy["events"] * 3000}
    found.page.write_text(text.replace(data, json.dumps(many)))
    page.goto(found.page.as_uri())
    assert page.inner_text("#range").endswith("50 of 20,000")
    assert page.evaluate("document.querySelectorAll('*').length") < 2000
    page.click(".more")
    assert page.locator("article").first.locator(".event").count() == 108
    page.fill("#page", "400")
    page.press("#page", "Enter")
    assert titles(page)[-1] == "trap19999"
    page.fill("#search", "trap12345")
    assert titles(page) == ["trap12345"]
