"""A school's page: a password, limits and its own model, behind real nginx with TLS and a sub-path.

nginx runs with the configuration that docs/hosting.md gives, on loopback.
"""

import re
import shutil
import signal
import ssl
import subprocess
import time
from contextlib import suppress
from socket import create_connection
from types import SimpleNamespace

import httpx
import pytest
from browsing import choose, chromium, needs_chromium, open_tab, settle, visit
from gradio_client import Client, handle_file
from helpers import ROOT, quadrants, write_clip
from PIL import Image
from playwright.sync_api import expect
from serving import free_port, running_page

from zoo.store.sources import SHIPPED

NGINX = shutil.which("nginx")
pytestmark = pytest.mark.skipif(
    not (NGINX and shutil.which("openssl")), reason="nginx or openssl is not on PATH"
)


def configuration(folder, port, page_url):
    (server,) = re.findall(
        r"```nginx\n(.*?)```", (ROOT / "docs/hosting.md").read_text("utf-8"), re.S
    )
    for documented, ours in {
        "listen 443": f"listen 127.0.0.1:{port}",
        "/etc/ssl/school": f"{folder}/school",
        "http://127.0.0.1:7860/": page_url,
    }.items():
        assert documented in server
        server = server.replace(documented, ours)
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    scratch = "".join(f"{kind}_temp_path {folder}/{kind};" for kind in kinds)
    alone = f"daemon off; master_process off; pid {folder}/pid;"
    return f"{alone} events {{}} http {{ access_log off; {scratch} {server} }}"


@pytest.fixture(scope="module")
def school(tmp_path_factory, picture):
    folder, port = tmp_path_factory.mktemp("school"), free_port()
    certificate = "req -x509 -newkey rsa:2048 -nodes -keyout school.key -out school.crt -days 1"
    name = "-subj /CN=school -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(
        ["openssl", *f"{certificate} {name}".split()], cwd=folder, check=True, capture_output=True
    )
    model = shutil.copytree(SHIPPED / "road-fast", folder / "our-roads" / "model")
    (examples := folder / "examples").mkdir()
    (examples / "a-broken.jpg").write_text("not a photo")
    for file, left in (("b.jpg", 0), ("c.jpg", 560)):
        Image.fromarray(picture[:, left:]).save(examples / file)
    settings = {"PASSWORD": "chalk", "ROOT_PATH": "/roadlens", "SEGMENTER": model}
    settings |= {"EXAMPLES": examples, "MAX_MINUTES": 0.02, "MAX_UPLOAD_MB": 2}
    variables = {f"ROADLENS_{key}": str(value) for key, value in settings.items()}
    with running_page(signal.SIGHUP, **variables) as page:  # as when its terminal is closed
        (folder / "nginx.conf").write_text(configuration(folder, port, page.url))
        nginx = subprocess.Popen([NGINX, "-e", "stderr", "-p", folder, "-c", "nginx.conf"])
        try:
            while nginx.poll() is None:
                with suppress(ConnectionError), create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.05)
            trust = ssl.create_default_context(cafile=folder / "school.crt")
            url = f"https://127.0.0.1:{port}/roadlens/"
            yield SimpleNamespace(url=url, trust=trust, folder=folder, page=page)
        finally:
            nginx.terminate()
            nginx.wait(60)


def test_the_api_works_within_the_password_and_the_limits(school, photo, tmp_path):
    def connect(password):
        options = {"verbose": False, "analytics_enabled": False, "ssl_verify": school.trust}
        return Client(school.url, auth=("anyone", password), **options)

    with pytest.raises(ValueError, match="Could not login"):
        connect("wrong")
    client = connect("chalk")
    record = client.predict(handle_file(photo), api_name="/analyze_image")
    with httpx.Client(base_url=school.url, verify=school.trust, trust_env=False) as http:
        for address in ("config", record["files"]["json"]):
            assert http.get(address).status_code == 401
        assert http.post("gradio_api/component_server/", json={}).status_code == 401
        link = http.get(
            record["files"]["json"], headers={"accept": "text/html"}, follow_redirects=True
        )
        assert (link.status_code, link.url) == (200, school.url)
        assert (
            http.get(record["files"]["json"], headers={"cookie": _cookie(client)}).json() == record
        )

    (tmp_path / "large.jpg").write_bytes(bytes(3 * 2**20))
    with pytest.raises(ValueError, match="exceeds the maximum"):
        client.predict(handle_file(tmp_path / "large.jpg"), api_name="/analyze_image")
    clip = write_clip(tmp_path / "a.mp4", [quadrants()] * 30)
    error = client.predict(handle_file(clip), api_name="/analyze_video")["error"]
    assert "longer than the limit" in error


def _cookie(client):
    return "; ".join(f"{name}={value}" for name, value in client.cookies.items())


@needs_chromium
def test_a_student_signs_in_and_uses_every_kind_of_request(school, picture, tmp_path):
    camera = write_clip(tmp_path / "a.y4m", [picture] * 2, codec="wrapped_avframe")
    with chromium(camera) as browser, visit(browser, school.url, ignore_https_errors=True) as page:
        page.fill("[type=password]", "chalk")  # and no user name
        page.keyboard.press("Enter")
        expect(page.locator("#chosen-photo")).to_contain_text("b.jpg")
        expect(page.locator("[data-view=road]")).to_contain_text("our-roads")
        expect(page.get_by_text("Host's models")).to_be_visible()

        shutil.copy(school.folder / "examples/b.jpg", school.folder / "examples/a-new.jpg")
        page.locator(".gallery button").last.click()
        expect(page.locator("#chosen-photo")).to_contain_text("c.jpg")

        open_tab(page, "zoo")
        page.select_option("[data-set=first_model]", "our-roads")
        expect(page.locator("[data-view=first]")).to_contain_text("our-roads")
        expect(page.locator(".card").first).to_contain_text("the host's own")
        assert school.folder.name not in page.content()

        open_tab(page, "live")
        choose(page, "camera", "true")
        expect(page.locator("#live-results .signs")).to_contain_text("Speed limit 60")
        page.set_input_files("#chooser", write_clip(tmp_path / "a.mp4", [quadrants()] * 10))
        expect(page.locator("#video-results video")).to_have_js_property("readyState", 4)
        settle(page)

        (tmp_path / "large.jpg").write_bytes(bytes(3 * 2**20))
        page.set_input_files("#chooser", tmp_path / "large.jpg")
        expect(page.get_by_text("over the limit of 2 MB")).to_be_visible()

        page.context.clear_cookies()
        open_tab(page, "lab")
        expect(page.locator("[type=password]")).to_be_visible()
