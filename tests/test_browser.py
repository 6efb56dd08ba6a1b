"""The page as an impatient visitor uses it."""

import json
import re
import shutil

import pillow_heif
import pytest
from browsing import (
    ASKING,
    choose,
    chromium,
    hand_over,
    needs_chromium,
    open_tab,
    record_changes,
    settle,
    slow,
    type_in,
    visit,
)
from helpers import write_clip
from PIL import Image
from playwright.sync_api import expect

from roadlens.examples.drawn import drawn_example, drawn_picture

pytestmark = needs_chromium
TABS = ("photo", "video", "live", "inside", "lab", "zoo")

# Lists what is too small to touch, and text whose contrast with its ground is under 4.5:1.
AUDIT = """() => {
    const faults = [], seen = (e) => e.checkVisibility() && !e.closest(".unseen");
    for (const e of document.querySelectorAll("button, a, summary, select, input")) {
        const box = (e.closest("label") ?? e).getBoundingClientRect();
        if (seen(e) && Math.min(box.width, box.height) < 39.9) faults.push(`small: ${e.outerHTML}`);
    }
    const rgba = (colour) => [...colour.match(/[\\d.]+/g).map(Number), 1].slice(0, 4);
    const ground = (e) => {
        if (!e) return [255, 255, 255];
        const own = rgba(getComputedStyle(e).backgroundColor);
        const overPicture = e.parentElement?.closest(".stage, .gallery button") && own[3] > 0;
        return ground(overPicture ? null : e.parentElement).map((c, i) => own[i] * own[3] + c * (1 - own[3]));
    };
    const light = (colour) => [0.2126, 0.7152, 0.0722].reduce((sum, weight, i) => {
        const c = colour[i] / 255;
        return sum + weight * (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4);
    }, 0.05);
    for (const e of document.querySelectorAll("body *")) {
        if (!seen(e) || ![...e.childNodes].some((n) => n.nodeType === 3 && n.data.trim())) continue;
        const ratio = light(rgba(getComputedStyle(e).color)) / light(ground(e));
        if (Math.max(ratio, 1 / ratio) < 4.5) faults.push(`faint: ${e.textContent}`);
    }
    if (document.documentElement.scrollWidth > innerWidth) faults.push("scrolls sideways");
    return faults;
}"""


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    camera = tmp_path_factory.mktemp("camera") / "a.y4m"
    with chromium(write_clip(camera, [drawn_picture("sunny")] * 2, codec="wrapped_avframe")) as it:
        yield it


@pytest.fixture
def page(browser, server):
    with visit(browser, server.url) as page:
        settle(page)
        yield page


@pytest.fixture
def stop_sign(tmp_path):
    """Another photo than the opening one, which has a speed limit 60."""
    return shutil.copy(drawn_example("cloudy").path, tmp_path / "stop.jpg")


def signs(page, within="#photo-results"):
    return page.locator(f"{within} .signs li")


def downloaded(page, selector):
    with page.expect_download() as download:
        page.click(selector)
    return download.value.path()


def test_it_opens_on_a_result_with_four_views_on_one_screen(page, server):
    for name in ("signs", "road", "weather", "attention"):
        expect(page.locator(f"[data-view={name}] img:visible")).to_be_in_viewport(ratio=1)
    expect(page.locator("#photo-results .signs")).to_contain_text("Speed limit 60")
    record = downloaded(page, "[data-download=json]").read_text()
    assert len(json.loads(record)["signs"]) == 2 and server.folder.name not in record
    assert Image.open(downloaded(page, "[data-download=road_mask]")).size == (1120, 700)

    choose(page, "layout", "overlay")
    expect(page.locator("#tab-photo .view:visible")).to_have_count(1)
    page.click("[data-enlarge=overlay]")
    expect(page.locator(".large img")).to_have_js_property("naturalWidth", 1600)
    assert page.locator(".large").bounding_box()["width"] > 1300
    page.keyboard.press("Escape")
    expect(page.locator(".large")).to_have_count(0)


def test_an_older_answer_is_never_shown(page):
    box = page.locator("#threshold [type=number]")
    box.fill("")
    box.press_sequentially("0.7")
    settle(page)
    expect(page.locator("#threshold [type=range]")).to_have_value("0.7")
    expect(page.locator(".problem:visible")).to_have_count(0)

    with slow(page, "photo-results"):
        choose(page, "photo", "example:drawn-cloudy.jpg")
        expect(page.locator("#photo-results")).to_have_attribute("aria-busy", "true")
        expect(page.locator("#photo-results img:visible")).to_have_count(0)
        texts = record_changes(page, "#photo-results")
        choose(page, "photo", "example:drawn-snowy.jpg")
    settle(page)
    assert texts() and all("Speed limit 40" in text for text in texts())

    with slow(page, "photo-heat"):
        choose(page, "models", "papers")
        expect(page.locator("[data-view=signs]")).to_contain_text("yolov5s-cbam-asff")
        choose(page, "photo", "")
    settle(page)
    expect(page.locator("#tab-photo .results img")).to_have_count(0)
    open_tab(page, "inside")
    expect(page.locator("#inside-weather")).to_contain_text("Choose a photo")


def test_any_file_can_be_dropped_or_pasted_anywhere(page, server, stop_sign, tmp_path):
    heic = tmp_path / "IMG_0001.HEIC"
    pillow_heif.from_pillow(Image.open(stop_sign).reduce(2)).save(heic)
    open_tab(page, "video")
    hand_over(page, heic)
    expect(page.locator("#chosen-photo")).to_contain_text("IMG_0001.HEIC")
    expect(page.locator("#chosen-photo img:visible")).to_have_js_property("naturalWidth", 560)

    hand_over(page, stop_sign, "paste")
    expect(page.locator("#chosen-photo")).to_contain_text("stop.jpg")
    bad = tmp_path / "<b>路.jpg"
    bad.write_bytes(stop_sign.read_bytes()[:20_000])
    page.set_input_files("#chooser", bad)
    expect(page.locator("#notice")).to_contain_text("路.jpg: the photo is cut off or damaged.")
    choose(page, "language", "zh")
    expect(page.locator("#notice .problem:visible")).to_have_text(
        re.compile("^无法读取 .*照片不完整或已损坏"), use_inner_text=True
    )
    choose(page, "language", "en")

    page.route("**/upload", lambda route: route.abort(), times=1)
    hand_over(page, heic)
    expect(page.get_by_text("did not reach the server")).to_be_visible()
    settle(page)
    expect(page.locator("#chosen-photo")).to_contain_text("stop.jpg")
    expect(page.locator("#photo-results .signs")).to_contain_text("Stop")
    assert not {heic.name, bad.name} & {path.name for path in server.stored()}


def test_the_page_outlives_an_expired_photo_and_a_lost_connection(page, server, stop_sign):
    page.set_input_files("#chooser", stop_sign)
    expect(page.locator("#photo-results .signs")).to_contain_text("Stop")
    settle(page)
    for path in server.stored():
        path.unlink()
    open_tab(page, "lab")
    expect(page.locator("#lab-results .source")).to_contain_text("stop.jpg")
    page.route(ASKING, lambda route: route.abort(), times=1)
    type_in(page, "blur", 0.1)
    expect(page.locator("#lab-results")).to_contain_text("cannot be reached")
    expect(page.locator("[data-answers=original]")).to_contain_text("Stop")


def test_inside_follows_hasty_clicks_and_keeps_the_mask(page, stop_sign):
    open_tab(page, "inside")
    settle(page)
    expect(page.locator("#inside-signs .note")).to_contain_text("Photo tab is using signs-fast")
    type_in(page, "threshold", 0.1)
    settle(page)
    second = signs(page, "#inside-signs").nth(1).locator(".sign-name").text_content()
    with slow(page, "inside-signs"):
        for field, value in (("stride", 16), ("stride", 32), ("sign", 0), ("sign", 1)):
            choose(page, field, value)
    settle(page)
    expect(page.locator("[data-view=box-cam] .sign-name")).to_have_text(second)
    expect(page.locator("[data-view=channel-gate]")).to_contain_text("256 channels")

    masked = page.locator("[data-view=masked] img")
    unpainted = masked.get_attribute("src")
    page.locator(".paint").click(position={"x": 30, "y": 20})
    expect(masked).not_to_have_attribute("src", unpainted)
    painted = page.evaluate("document.querySelector('.paint').toDataURL()")
    open_tab(page, "photo")
    open_tab(page, "inside")
    choose(page, "label", "foggy")
    page.get_by_label("Road branch on").uncheck()
    expect(page.locator("[data-view=branch-road]")).to_contain_text("has no say on Foggy")
    expect(page.locator("[data-view=branch-global]")).to_contain_text("speaks against Foggy")
    assert page.evaluate("document.querySelector('.paint').toDataURL()") == painted

    open_tab(page, "photo")
    with slow(page, "open-file"):
        page.set_input_files("#chooser", stop_sign)
        open_tab(page, "inside")
        expect(page.locator("#tab-inside img:visible")).to_have_count(0)
    expect(page.locator("#inside-weather .source")).to_contain_text("stop.jpg")
    settle(page)
    expect(page.get_by_text("Back to the model's mask")).to_be_hidden()


def test_the_lab_and_the_zoo_follow_the_state(page):
    open_tab(page, "lab")
    type_in(page, "darkness", 1)
    settle(page)
    original, changed = (page.locator(f"[data-view={n}] img") for n in ("original", "changed"))
    assert original.get_attribute("src") != changed.get_attribute("src")
    expect(page.locator("[data-answers=original]")).to_contain_text("Speed limit 60")
    for field, value in (("models", "papers"), ("language", "zh")):
        with page.expect_request(lambda request: "lab-results" in (request.post_data or "")) as it:
            choose(page, field, value)
        assert it.value.post_data_json["data"]["state"][field] == value
        settle(page)

    page.reload()
    open_tab(page, "zoo")
    expect(page.locator("[data-answers=second] .signs")).to_contain_text("限速 60")
    page.select_option("[data-set=second_model]", "road-fast")
    expect(page.locator("[data-view=second]")).to_contain_text("道路")
    card = page.locator(".card", has=page.get_by_role("heading", name="signs-fast"))
    card.locator("summary").first.click()
    expect(card).to_contain_text("毫秒")
    expect(card.locator("th").first).to_have_text("测试集（图片数）", use_inner_text=True)  # noqa: RUF001


def test_a_clip_goes_to_its_tab_and_its_signs_move_the_player(page, server, drive):
    choose(page, "layout", "overlay")
    hand_over(page, drive)
    video = page.locator("#video-results video")
    expect(video).to_have_js_property("videoWidth", 800)  # two views wide
    expect(page.get_by_role("button", name="Stop", exact=True)).to_be_hidden()
    record = json.loads(downloaded(page, "[data-kind=json]").read_text())
    for card, sign in zip(signs(page, "#video-results").all(), record["signs"], strict=True):
        expect(card.locator(".sign-name")).to_contain_text(f"{sign['track']}{sign['name']}")
    card.click()
    assert video.evaluate("v => v.currentTime") == pytest.approx(sign["time"], abs=0.01)
    page.click(".timeline svg")
    assert video.evaluate("v => v.currentTime") == pytest.approx(2, abs=0.05)

    address = video.get_attribute("src")
    choose(page, "clip_layout", "overlay")
    expect(video).to_have_js_property("videoWidth", 640)
    assert page.request.get(server.url + address).status == 404


def test_a_run_ends_when_the_state_moves_on(page, server, picture, tmp_path):
    def running():
        return {path.parent.name for path in server.folder.glob("roadlens-*/*/.partial-*")}

    def until(condition):
        for _ in range(1200):
            if condition():
                return
            page.wait_for_timeout(100)
        pytest.fail(f"running: {running()}")

    clip = write_clip(tmp_path / "long.mp4", [picture[:48, :64].copy()] * 9000, rate=25)
    page.set_input_files("#chooser", clip)
    expect(page.locator("#video-results progress[value]")).to_be_visible()
    first = running()
    choose(page, "clip_layout", "overlay")
    until(lambda: running() and not running() & first)
    page.get_by_role("button", name="Stop", exact=True).click()
    until(lambda: not running())
    page.get_by_text("Start again").click()
    until(running)
    choose(page, "clip", "")
    until(lambda: not running() and "long.mp4" not in {path.name for path in server.stored()})
    expect(page.locator("#video-results")).to_contain_text("Choose a video")


def test_the_camera_is_not_mirrored_and_stops_with_its_tab(page):
    page.click("#take-photo")
    expect(page.locator("#live-results .signs")).to_contain_text("Speed limit 60")
    track = page.evaluate_handle("document.querySelector('#camera').srcObject.getTracks()[0]")
    page.click("#keep-frame")
    expect(page.locator("#chosen-photo:visible")).to_contain_text("camera.jpg")
    assert track.evaluate("track => track.readyState") == "ended"

    page.evaluate("() => { navigator.mediaDevices.getUserMedia = async () => { throw Error() } }")
    page.click("#take-photo")
    expect(page.get_by_text("No camera was found")).to_be_visible()


@pytest.mark.parametrize(("scheme", "locale"), [("light", "en-GB"), ("dark", "zh-CN")])
def test_every_tab_suits_a_phone(browser, server, scheme, locale):
    phone = {"viewport": {"width": 390, "height": 664}, "color_scheme": scheme, "locale": locale}
    with visit(browser, server.url, **phone) as page:
        for name in TABS:
            open_tab(page, name)
            settle(page)
            assert page.evaluate(AUDIT) == [], name
        open_tab(page, "lab")
        page.locator("#blur").evaluate("slider => slider.scrollIntoView({block: 'end'})")
        page.mouse.wheel(0, 150)
        for selector in ("#blur", "[data-view=changed] .summary"):
            expect(page.locator(selector)).to_be_in_viewport(ratio=1)
