"""The page's API and its safe defaults. Every page started here is also checked, when it stops,
to have tried no other host and to have left no visitor's file."""

import json
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler

import psutil
import pytest
from gradio_client import Client, handle_file
from gradio_client.exceptions import AppError
from helpers import on_loopback, write_clip
from PIL import Image
from serving import running_page

from roadlens.web.settings import read_settings

# As strict as the real one: a fork, pickles both ways, a quota that is found through the visitor's
# request, and a gr.Error once it is spent.
FAKE_SPACES = """
import multiprocessing, os, pickle
calls = []
def GPU(duration):
    def decorate(function):
        def call(*arguments):
            import gradio
            assert gradio.context.LocalContext.request.get(None).headers["host"]
            calls.append(None)
            if len(calls) > int(os.environ["GPU_CALLS"]):
                with open(os.environ["FORK_LOG"], "a") as log:
                    log.write("refused\\n")
                raise gradio.Error("You have exceeded your GPU quota")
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
    with urllib.request.urlopen(server.url + record["files"]["json"]) as saved:
        assert json.load(saved) == record and server.folder.name not in json.dumps(record)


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


def test_a_visitor_cannot_name_an_address_or_a_path(client, server, photo):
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


def test_results_cannot_be_listed_or_guessed(client, server, photo):
    first, second = (
        client.predict(handle_file(photo), api_name="/analyze_image")["files"]["panel"]
        for _ in range(2)
    )
    root, secret, _ = first.rsplit("/", 2)
    assert len(secret) == 32 and secret not in second
    assert {status(server.url + path) for path in (root, f"{root}/{secret}")} <= {403, 404}


def test_zerogpu_runs_in_a_fork_until_the_quota_is_spent_and_then_on_the_cpu(
    tmp_path, photo, picture
):
    (tmp_path / "spaces.py").write_text(FAKE_SPACES)
    log = tmp_path / "forks"
    zero = {"SPACES_ZERO_GPU": "true", "ROADLENS_BACKEND": "torch", "OMP_NUM_THREADS": "1"}
    zero |= {"FORK_LOG": str(log), "GPU_CALLS": "2", "ROADLENS_DEVICE": "cpu"}
    clip = write_clip(tmp_path / "a.mp4", [picture[192:320, 840:1000].copy()] * 160, rate=60)
    with running_page(paths=[str(tmp_path)], **zero) as page:
        client = connect(page)
        on_gpu = client.predict(handle_file(photo), api_name="/analyze_image")
        record = client.predict(handle_file(clip), api_name="/analyze_video")
        on_cpu = client.predict(handle_file(photo), api_name="/analyze_image")
    assert on_cpu["signs"] == on_gpu["signs"] != []
    assert [(sign["code"], sign["frames"]) for sign in record["signs"]] == [("pl60", 160)]
    assert log.read_text().split() == ["1", "150", "refused", "refused"]
