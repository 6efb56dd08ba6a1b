"""The page's API and its safe defaults. Every page started here is also checked, when it stops,
to have tried no other host and to have left no visitor's file."""

import os
import shutil
import time
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler

import psutil
import pytest
from gradio_client import Client, handle_file
from gradio_client.exceptions import AppError
from helpers import on_loopback, quadrants, write_clip
from PIL import Image
from serving import running_page

from roadlens import RoadLensError, Scene, Sign, Weather
from roadlens.web import markup
from roadlens.web.lenses import Lenses
from roadlens.web.settings import Settings, read_settings
from roadlens.web.storage import Storage

FAKE_SPACES = """
import multiprocessing, os, pickle
def GPU(duration):
    def decorate(function):
        def call(*arguments):
            here, there = multiprocessing.Pipe()
            sent = pickle.dumps(arguments)
            work = lambda: there.send(function(*pickle.loads(sent)))
            child = multiprocessing.get_context("fork").Process(target=work)
            child.start()
            there.close()
            result = here.recv()
            child.join()
            with open(os.environ["FORK_LOG"], "a") as log:
                log.write(f"{len(result)}\\n")
            return result
        return call
    return decorate
"""


def connect(page, **options):
    return Client(page.url, verbose=False, analytics_enabled=False, **options)


def status(url):
    try:
        with urllib.request.urlopen(url) as response:
            return response.status
    except urllib.error.HTTPError as error:
        return error.code


@pytest.fixture(scope="module")
def client(server):
    return connect(server)


def test_only_two_endpoints_are_public(client):
    assert set(client.view_api(return_format="dict")["named_endpoints"]) == {
        "/analyze_image",
        "/analyze_video",
    }


def test_the_api_returns_the_pipelines_record(client, server, lens, photo, drive):
    record = client.predict(handle_file(photo), api_name="/analyze_image")
    assert status(server.url + record.pop("files")["road_mask"]) == 200
    assert record == lens.analyze(photo).to_dict() | {"source": photo.name}
    record = client.predict(handle_file(drive), api_name="/analyze_video")
    assert record["frames"] == 60 and status(server.url + record["files"]["video"]) == 200


def test_bad_input_gets_a_sentence_and_the_next_request_works(client, photo, drive, tmp_path):
    (tmp_path / "notes.jpg").write_text("hello")
    for path, cause in ((tmp_path / "notes.jpg", "not a photo"), (drive, "it is a video")):
        error = client.predict(handle_file(path), api_name="/analyze_image")["error"]
        assert path.name in error and cause in error and "/" not in error
    assert client.predict(handle_file(photo), api_name="/analyze_image")["signs"]


def test_visitors_at_once_each_get_their_own(client, picture, tmp_path):
    def visit(n):
        path = tmp_path / str(n) / "photo.png"
        path.parent.mkdir()
        Image.fromarray(picture[:, 30 * n :]).save(path, compress_level=1)
        return client.predict(handle_file(path), api_name="/analyze_image")["width"]

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(visit, range(6))) == [1120 - 30 * n for n in range(6)]


def test_it_listens_on_loopback_unless_on_a_space(server, monkeypatch):
    sockets = psutil.Process(server.process.pid).net_connections()
    assert {s.laddr.ip for s in sockets if s.status == "LISTEN"} == {"127.0.0.1"}
    monkeypatch.setenv("SPACE_ID", "school/demo")
    assert read_settings().host == "0.0.0.0"


def test_a_visitor_cannot_name_an_address_a_path_or_a_model(client, server, photo):
    asked = []

    class Listener(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

    with on_loopback(Listener) as url:
        with pytest.raises(Exception, match="fetches no addresses"):
            client.predict(handle_file(f"{url}/a.jpg"), api_name="/analyze_image")
        assert status(f"{server.url}gradio_api/file={url}/a.jpg") == 403
    assert not asked and status(f"{server.url}gradio_api/file={photo}") == 403
    with pytest.raises(AppError):
        client.predict({"path": str(photo)}, api_name="/analyze_image")
    with pytest.raises(RoadLensError, match="Choose the fast"):
        Lenses(Settings()).for_photos("signs-fast")


def test_results_cannot_be_listed_or_guessed(client, server, photo):
    first, second = (
        client.predict(handle_file(photo), api_name="/analyze_image")["files"]["panel"]
        for _ in range(2)
    )
    root, secret, _ = first.rsplit("/", 2)
    assert len(secret) == 32 and secret not in second
    assert {status(server.url + path) for path in (root, f"{root}/{secret}")} <= {403, 404}


def test_old_files_are_deleted_unless_in_use(monkeypatch, photo):
    monkeypatch.setenv("GRADIO_TEMP_DIR", "")
    storage = Storage(keep_seconds=600)
    old, busy, new = (storage.new_folder() for _ in range(3))
    for folder in (old, busy):
        for path in (shutil.copy(photo, folder), folder):
            os.utime(path, (time.time() - 601,) * 2)
    with storage.holding(busy / photo.name):
        storage.sweep()
    assert set(storage.root.iterdir()) == {busy, new} and storage.root.stat().st_mode & 0o077 == 0
    with pytest.raises(RoadLensError, match="opens nothing else"):
        storage.upload({"path": str(new / ".." / ".." / photo.name)})
    storage.close()


def test_class_names_stay_text(picture):
    name = "<img src=x onerror=alert(1)>${1}{{x}}"
    scene = Scene(picture, [Sign(name, 0.9, (5, 5, 50, 50))], None, Weather({name: 1.0}))
    text = markup.scene_signs(scene) + "".join(
        markup.model_views(scene, markup.page_painter(scene), picture.copy()).values()
    )
    assert "&lt;img src=x" in text and not any(mark in text for mark in ("<img src=x", "${", "{{"))


def test_password_limits_and_retention(tmp_path, photo):
    limits = {
        "ROADLENS_MAX_MINUTES": "0.02",
        "ROADLENS_MAX_UPLOAD_MB": "0.01",
        "ROADLENS_KEEP_MINUTES": "0.05",
    }
    with running_page(ROADLENS_PASSWORD="chalk", **limits) as page:
        assert status(page.url + "config") == 401
        with pytest.raises(ValueError, match="Could not login"):
            connect(page, auth=("anyone", "wrong"))
        client, clip = (
            connect(page, auth=("anyone", "chalk")),
            write_clip(tmp_path / "a.mp4", [quadrants()] * 30),
        )
        with pytest.raises(ValueError, match="exceeds the maximum"):
            client.predict(handle_file(photo), api_name="/analyze_image")
        assert (
            "longer than the limit"
            in client.predict(handle_file(clip), api_name="/analyze_video")["error"]
        )
        for _ in range(300):
            time.sleep(0.1 * bool(page.stored()))
        assert not page.stored()


def test_handlers_survive_zerogpus_fork(tmp_path, photo, drive):
    (tmp_path / "spaces.py").write_text(FAKE_SPACES)
    log = tmp_path / "forks"
    zero = {"SPACES_ZERO_GPU": "true", "ROADLENS_BACKEND": "torch", "OMP_NUM_THREADS": "1"}
    with running_page(
        paths=[str(tmp_path)], FORK_LOG=str(log), ROADLENS_DEVICE="cpu", **zero
    ) as page:
        client = connect(page)
        assert len(client.predict(handle_file(photo), api_name="/analyze_image")["signs"]) == 2
        record = client.predict(handle_file(drive), api_name="/analyze_video")
    assert [sign["code"] for sign in record["signs"]] == ["pl80", "pn", "pl50"]
    assert log.read_text().split() == ["1", "60"]
