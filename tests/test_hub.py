import shutil

import pytest
from fake_hub import TOKEN, Hub
from helpers import ROOT, on_loopback, run
from huggingface_hub import constants

from roadlens import Lens, ModelError
from roadlens.web import deploy
from zoo import loader
from zoo.catalogue import catalogue
from zoo.publish import publish
from zoo.store.hub import cached, upload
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
        monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", constants.DEFAULT_ETAG_TIMEOUT)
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


def test_nothing_meant_to_be_private_goes_into_a_public_repository(hub):
    publish("school", ["signs-fast"])
    before = dict(hub.commits["school/signs-fast"]), dict(hub.blobs)
    with pytest.raises(ModelError, match="it exists and is public"):
        publish("school", ["signs-fast"], private=True)
    assert (hub.commits["school/signs-fast"], hub.blobs) == before
    for private in (True, True, False):  # made, updated, and not opened by a later upload
        publish("home", ["signs-fast"], private)
        assert hub.is_private("home/signs-fast")


def test_hardware_is_set_on_a_space_that_exists(hub):
    files = {"app.py": b"pass"}
    upload("school/demo", files, "space")
    upload("school/demo", files, "space", hardware="zero-a10g")
    upload("school/demo", files, "space")
    assert hub.created["school/demo"]["hardware"] == "zero-a10g"
    with pytest.raises(ModelError, match="Invalid hardware"):
        upload("school/demo", files, "space", hardware="abacus")


def test_a_refused_card_is_named_as_the_cause(hub):
    card = b"---\nlicense: other\nlicense_link: terms.txt\n---\n"
    with pytest.raises(ModelError, match=r'metadata in README.md: "license_link" is not valid\.$'):
        upload("school/model", {"README.md": card})


def test_a_card_of_the_first_release_is_published_with_its_terms(hub, tmp_path):
    folder = shutil.copytree(SHIPPED / "signs-fast", tmp_path / "signs-fast")
    (folder / "LICENSE.md").unlink(missing_ok=True)
    (folder / "README.md").write_text("---\nlicense: other\nlicense_link: README.md\n---\nMine")
    publish("school", [str(folder)])
    files = hub.files("school/signs-fast")[1]
    assert files["README.md"].endswith(b"LICENSE.md\n---\nMine")
    assert b"research and teaching" in files["LICENSE.md"]


@pytest.mark.parametrize("offline", [False, True])
def test_a_mistyped_folder_or_a_file_is_not_blamed_on_the_hub(hub, monkeypatch, tmp_path, offline):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", offline)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "runs").mkdir()
    (tmp_path / "runs/model.onnx").touch()
    causes = {
        "runs/modle": "^There is no folder runs/modle: check its spelling.$",
        "runs/model.onnx": "is a file, and a model is a folder",
        "rnus/model": "^rnus/model is not a folder here, and the Hub",
    }
    for name, cause in causes.items():
        with pytest.raises(ModelError, match=cause):
            loader.load(name)


def test_the_catalogue_knows_what_is_pulled_without_asking_the_hub(hub):
    pytest.importorskip("transformers", reason="needs the transformers extra")
    entries = {entry.name: entry for entry in catalogue()}
    guest, teacher = entries["facebook/detr-resnet-50"], entries["road-dinov2"]
    for entry in (guest, teacher):
        upload(entry.repository, {"config.json": b"{}", "model.safetensors": bytes(2000)})
    hub.cut_off.add(guest.name)
    with pytest.raises(ModelError, match="broke off"):
        guest.pull()
    hub.requests.clear()
    assert guest.local is teacher.local is None and entries["rsfn"].local == SHIPPED / "rsfn"
    assert not hub.requests
    hub.cut_off.clear()
    guest.pull(), teacher.pull()
    hub.requests.clear()
    assert (guest.local, teacher.local) == (cached(guest.name), teacher.folder)
    assert (guest.local / "model.safetensors").exists() and not hub.requests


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
