"""Driving the page in real Chromium. A script error, or a request to another host, fails a test."""

import base64
import contextlib
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
needs_chromium = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on PATH")
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]
ASKING = "**/component_server/"
expect.set_options(timeout=120_000)


@contextlib.contextmanager
def chromium(camera=None):
    """`camera` is a .y4m clip that stands in for a webcam."""
    fake = [
        "--use-fake-ui-for-media-stream",
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-video-capture={camera}",
    ]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET + fake * bool(camera))


@contextlib.contextmanager
def visit(browser, url, **options):
    options = {"viewport": {"width": 1366, "height": 768}, "locale": "en-GB"} | options
    page, complaints = browser.new_page(reduced_motion="reduce", **options), []
    page.set_default_timeout(120_000)
    page.on("pageerror", lambda error: complaints.append(str(error)))
    page.on(  # tests provoke failed requests, but no other error
        "console",
        lambda m: (
            m.type == "error" and "Failed to load" not in m.text and complaints.append(m.text)
        ),
    )
    page.on(
        "request", lambda r: r.url.startswith((url, "data:", "blob:")) or complaints.append(r.url)
    )
    page.goto(url)
    yield page
    page.close()
    assert complaints == []


def open_tab(page, name):
    page.click(f"[role=tab][value={name}]")


def choose(page, field, value):
    page.locator(f"button[data-set={field}][value='{value}']:visible").click()


def type_in(page, field, value):
    page.fill(f"#{field} [type=number]", str(value))


def settle(page):
    """Until no view on the open tab is being worked out."""
    page.wait_for_function(
        """() => document.querySelector("[aria-busy=false]")
            && [...document.querySelectorAll("[aria-busy=true]")].every((v) => v.closest("[hidden]"))"""
    )


def hand_over(page, path, how="drop"):
    """By "drop" or "paste", and with no type, as some browsers give a HEIC file."""
    page.evaluate(
        """([name, content, how]) => {
            const files = new DataTransfer();
            files.items.add(new File([Uint8Array.from(atob(content), (c) => c.charCodeAt(0))], name));
            document.dispatchEvent(how === "drop" ? new DragEvent(how, { dataTransfer: files })
                                                  : new ClipboardEvent(how, { clipboardData: files }));
        }""",
        [path.name, base64.b64encode(path.read_bytes()).decode(), how],
    )


@contextlib.contextmanager
def slow(page, view):
    """Hold back a view's requests for the length of the block, as a busy server would."""
    held = []

    def hold(route):
        mine = route.request.post_data_json["data"]["name"] == view
        held.append(route) if mine and holding else route.continue_()

    holding = True
    page.route(ASKING, hold)
    yield held
    holding = False
    for route in held:
        route.continue_()


def record_changes(page, selector):
    """Returns a function that lists every text which the element has had since, unless marked busy."""
    page.evaluate(
        """(selector) => {
            const slot = document.querySelector(selector), seen = (window.seen = []);
            new MutationObserver(() => slot.ariaBusy === "false" && seen.push(slot.textContent))
                .observe(slot, { subtree: true, childList: true, attributes: true });
        }""",
        selector,
    )
    return lambda: page.evaluate("window.seen")
