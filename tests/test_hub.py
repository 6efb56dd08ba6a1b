import pytest
from fake_hub import TOKEN, Hub
from helpers import ROOT, on_loopback, run
from huggingface_hub import constants

from roadlens import Lens, ModelError
from roadlens.web import deploy
from zoo import loader
from zoo.publish import publish
from zoo.store.sources import OWN_IDS, SHIPPED, locate


@pytest.fixture
def hub(monkeypatch, tmp_path):
    hub = Hub()
    with on_loopback(hub.handler()) as url:
        monkeypatch.setattr(constants, "ENDPOINT", url)
        monkeypatch.setattr(
            constants,
            "HUGGINGFACE_CO_URL_TEMPLATE",
            url + "/{repo_id}/resolve/{revision}/{filename}",
        )
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", True)
        monkeypatch.setenv("HF_TOKEN", TOKEN)
        yield hub


def test_publish_then_pull_the_whole_zoo(hub, monkeypatch, lens, picture):
    assert run("zoo", "publish", "school").exit_code == 0
    assert set(hub.commits) == {f"school/{name}" for name in OWN_IDS}
    monkeypatch.setenv("ROADLENS_ZOO", "school")
    pulled = Lens(device="cpu")
    assert SHIPPED not in pulled.weather.folder.parents
    assert pulled.analyze(picture).to_dict() == lens.analyze(picture).to_dict()
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    hub.requests.clear()
    assert Lens(device="cpu").detector is pulled.detector and not hub.requests


def test_a_revision_is_kept_and_code_is_never_fetched(hub):
    publish("school", ["signs-fast"])
    first, files = hub.files("school/signs-fast")
    hub.commits["school/signs-fast"]["f" * 40] = files | {
        "config.json": b'{"format_version": 9}',
        "evil.py": b"",
        "weights.bin": b"",
    }
    assert loader.load(f"school/signs-fast@{first}").config.task == "detector"
    with pytest.raises(ModelError, match="upgrade RoadLens"):
        loader.load("school/signs-fast")
    assert not any(path.endswith((".py", ".bin")) for path in hub.requests)


def test_each_failure_has_its_own_message(hub, monkeypatch):
    publish("gated", ["signs-fast"])
    publish("flaky", ["signs-fast"])
    hub.gated.add("gated/signs-fast")
    hub.cut_off.add("flaky/signs-fast")
    causes = {
        "nobody/nothing": "no such repository",
        "gated/signs-fast": "it is gated",
        "flaky/signs-fast@v9": "no revision v9",
        "flaky/signs-fast": "broke off",
    }
    for name, cause in causes.items():
        with pytest.raises(ModelError, match=cause):
            loader.load(name)
    monkeypatch.setenv("ROADLENS_ZOO", "nobody")
    with pytest.raises(ModelError, match="nobody/rsfn"):  # and not the shipped weights instead
        locate("rsfn")
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(ModelError, match="cannot be reached"):
        locate("rsfn")


def test_publishing_without_a_token_says_so(hub, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_wrong")
    with pytest.raises(ModelError, match="hf auth login"):
        publish("school", ["signs-fast"])


def test_deploy_uploads_what_the_dry_run_lists(hub, monkeypatch, tmp_path):
    listed = run("deploy", "school/demo", "--dry-run").stdout.split()
    assert not hub.created
    for source in deploy.SOURCES:
        (tmp_path / source.file).write_bytes(b"a photo")
    monkeypatch.setattr(deploy, "examples_cache", lambda: tmp_path)
    monkeypatch.setattr(deploy, "download_examples", list)
    assert run("deploy", "school/demo").stdout.strip().endswith("/spaces/school/demo")
    files = hub.files("school/demo")[1]
    assert sorted(files) == sorted(listed) and hub.created["school/demo"]["sdk"] == "gradio"
    assert {
        "app.py",
        "requirements.txt",
        "examples/real/sign50.png",
        "roadlens/words/words.toml",
    } < set(files)
    weights = "zoo/weights/rsfn/model.safetensors"
    assert files[weights] == (ROOT / weights).read_bytes()
    assert not any(name.startswith(("tests/", ".")) or "pycache" in name for name in files)
