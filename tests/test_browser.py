"""Each tab in real Chromium. Any console error, or request to another host, fails the test."""

import json
import re
import shutil
import time

import pytest
from helpers import write_clip
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from roadlens.examples.drawn import drawn_picture

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on PATH")
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    camera = write_clip(
        tmp_path_factory.mktemp("camera") / "a.y4m",
        [drawn_picture("sunny")] * 2,
        codec="wrapped_avframe",
    )
    fake = [
        "--use-fake-ui-for-media-stream",
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-video-capture={camera}",
    ]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET + fake)


@pytest.fixture
def page(browser, server):
    page, complaints = browser.new_page(viewport={"width": 1366, "height": 768}, locale="en-GB"), []
    page.on("console", lambda m: m.type == "error" and complaints.append(m.text))
    page.on("pageerror", lambda error: complaints.append(str(error)))
    page.on(
        "request",
        lambda r: r.url.startswith((server.url, "data:", "blob:")) or complaints.append(r.url),
    )
    page.goto(server.url)
    expect(page.locator("#examples button").first).to_be_visible()
    yield page
    assert complaints == []
    page.close()


def open_tab(page, name):
    page.get_by_role("tab", name=name).click()


def shown(locator):
    return expect(locator.locator("visible=true").first)


def test_an_uploaded_photo_shows_four_views_on_one_screen(page, photo):
    page.locator("#photo-upload input[type=file]").set_input_files(photo)
    for name in ("signs", "road", "weather", "attention"):
        view = page.locator(f"#photo-results [data-view={name}]")
        shown(view.locator("img")).to_be_visible()
        expect(view).to_be_in_viewport(ratio=1)
    expect(page.locator("#photo-results .signs")).to_contain_text("Speed limit 60")
    expect(page.locator("#photo-results .bars .top")).to_contain_text("Sunny")
    with page.expect_download() as download:
        page.locator("#photo-results [data-kind=json]").click()
    assert len(json.loads(download.value.path().read_text())["signs"]) == 2
    with page.expect_download() as download:
        page.locator("#photo-results [data-kind=road_mask]").click()
    assert Image.open(download.value.path()).size == (1120, 700)


def test_one_click_then_threshold_models_and_chinese(page):
    page.locator("#examples button").first.click()
    cards = page.locator("#photo-results .signs li")
    expect(cards).to_have_count(2)
    page.get_by_text("Papers' models").click()
    page.locator("#threshold input[type=number]").fill("0.95")
    expect(cards).not_to_have_count(2)
    page.get_by_text("Fast models").click()
    page.locator("#threshold input[type=number]").fill("0.5")
    page.get_by_text("中文").click()
    expect(page.get_by_text("限速 60")).to_be_visible()
    expect(page.get_by_role("tab", name="天气实验室")).to_be_visible()
    expect(page.get_by_text("Speed limit 60")).to_be_hidden()


def test_a_bad_file_is_named_as_text(page, tmp_path, photo):
    bad = tmp_path / "cut 路.jpg"
    bad.write_bytes(photo.read_bytes()[:20_000])
    page.locator("#photo-upload input[type=file]").set_input_files(bad)
    expect(page.locator("#photo-results .problem")).to_have_text(
        "Cannot read cut 路.jpg: the photo is cut off or damaged."
    )


def test_a_clip_plays_with_its_signs_and_timeline(page, drive):
    open_tab(page, "Video")
    page.locator("#video-upload input[type=file]").set_input_files(drive)
    expect(page.locator("#video-results progress")).to_be_visible()
    expect(page.locator("#video-results video")).to_have_js_property(
        "videoWidth", 800
    )  # two views wide
    page.wait_for_function("document.querySelector('#video-results video').currentTime > 0.2")
    expect(page.locator("#video-results .signs li")).to_have_count(3)
    expect(page.locator("#video-results .timeline svg")).to_be_visible()
    with page.expect_download() as download:
        page.locator("#video-results [data-kind=csv]").click()
    assert "Speed limit 80" in download.value.path().read_text("utf-8-sig")


@pytest.mark.parametrize("how", ["stop", "leave"])
def test_stopping_or_leaving_frees_the_worker(page, server, picture, tmp_path, how):
    clip = write_clip(tmp_path / f"{how}.mp4", [picture[:96, :128].copy()] * 9000, rate=25)
    open_tab(page, "Video")
    page.locator("#video-upload input[type=file]").set_input_files(clip)
    expect(page.locator("#video-results progress")).to_be_visible()
    if how == "stop":
        page.get_by_role("button", name="Stop").click()
    else:
        page.close()
    for _ in range(300):
        if not list(server.folder.glob("roadlens-*/*/.partial-*")):
            break
        time.sleep(0.1)
    assert not [
        path
        for path in server.stored()
        if ".partial-" in str(path) or path.name == f"{how}.video.mp4"
    ]


def test_the_webcam_is_not_mirrored(page):
    open_tab(page, "Live")
    page.locator("#camera").get_by_text("Click to Access Webcam").click()
    page.locator("#camera").get_by_text("Record").click()
    expect(page.locator("#live-results .signs")).to_contain_text("Speed limit 60")


def test_inside_the_models(page):
    open_tab(page, "Inside the models")
    for name in (
        "boxes",
        "box-cam",
        "channel-gate",
        "spatial-gate",
        "asff",
        "masked",
        "branch-global",
        "branch-road",
    ):
        expect(page.locator(f"[data-view={name}] img")).to_be_visible()
    masked, road = (
        page.locator("[data-view=masked] img"),
        page.locator("[data-view=branch-road] figcaption"),
    )
    before = masked.get_attribute("src")
    page.locator(".paint").click(position={"x": 30, "y": 20})
    expect(masked).not_to_have_attribute("src", before)
    page.get_by_label("Road branch on").uncheck()
    expect(road).to_contain_text(re.compile(r"[+-]0%"))
    page.locator(".box").last.click()
    expect(page.locator(".box").last).to_have_class(re.compile("chosen"))


def test_the_lab_changes_the_answer(page):
    open_tab(page, "Weather lab")
    expect(page.locator("#lab-results .bars .top")).to_contain_text("Sunny")
    page.locator("#lab-fog input[type=number]").fill("1")
    expect(page.locator("#lab-results .bars .top")).to_contain_text("Foggy")


def test_the_zoo_shows_cards_and_compares(page):
    open_tab(page, "Zoo")
    expect(page.locator(".card")).to_have_count(7)
    expect(page.locator("#compared [data-view=signs]")).to_have_count(2)
    expect(page.locator(".card").first).to_contain_text("ms for a 720p picture")


def test_a_phone_needs_no_sideways_scrolling(page):
    page.set_viewport_size({"width": 390, "height": 844})
    page.locator("#examples button").first.click()
    expect(page.locator("#photo-results [data-view=attention]")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
