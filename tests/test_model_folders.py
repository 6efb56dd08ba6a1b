import json
import shutil

import pytest
import torch
from helpers import run
from huggingface_hub import ModelCard
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file, save_file

from roadlens import Lens, ModelError
from zoo import loader
from zoo.store.cards import card_files, write_card
from zoo.store.config import read_config
from zoo.store.folder import WEIGHTS, pack, unpack
from zoo.store.sources import OWN_IDS, SHIPPED


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(SHIPPED / "signs-fast", tmp_path / "model")


def edit(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_weights_survive_eight_bits():
    state = {
        "large": torch.randn(200, 200) * torch.logspace(-4, 2, 200)[:, None],
        "small": torch.randn(9),
    }
    packed = pack(state)
    back = unpack(packed)
    assert packed["large"].dtype == torch.int8 and torch.equal(back["small"], state["small"])
    assert (
        (back["large"] - state["large"]).abs().amax(1) <= state["large"].abs().amax(1) / 250
    ).all()


def test_the_shipped_zoo_fits_its_budget():
    assert sum(path.stat().st_size for path in SHIPPED.rglob("*")) <= 60e6


@pytest.mark.parametrize("name", OWN_IDS)
def test_a_shipped_card_is_what_its_config_generates(name, tmp_path):
    copy = shutil.copytree(SHIPPED / name, tmp_path / name)
    config = read_config(copy)
    write_card(config, copy)
    assert card_files(config, copy) == card_files(config, SHIPPED / name)
    assert ModelCard.load(copy / "README.md").data.eval_results
    assert (
        config.about.credits
        and config.about.failures
        and "research and teaching" in config.about.terms
    )


def test_a_model_loads_once(lens):
    assert Lens(device="cpu").detector is lens.detector


def test_a_folder_gives_the_same_answer_as_the_id(folder, lens, picture):
    assert Lens(folder, None, None, "cpu").analyze(picture).signs == lens.analyze(picture).signs


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format_version": 2}, "upgrade RoadLens"),
        ({"architecture": "os.system"}, "cannot run"),
        ({"classes": ["one"], "families": {}}, "do not fit"),
        ({"classes": []}, "bad value at classes"),
        ({"options": {"depth": 3}}, "options of signs-fast"),
    ],
)
def test_a_bad_config_is_named(folder, changes, message):
    edit(folder, **changes)
    with pytest.raises(ModelError, match=message):
        loader.load(folder)


def test_a_missing_weight_is_never_left_random(folder):
    state = load_file(folder / WEIGHTS)
    del state["reader.refine.bias"]
    save_file(state, folder / "new")
    (folder / "new").replace(folder / WEIGHTS)
    with pytest.raises(ModelError, match=r"reader\.refine\.bias is missing"):
        loader.load(folder)


def test_cut_off_and_pickled_weights_are_refused(folder):
    (folder / WEIGHTS).write_bytes((folder / WEIGHTS).read_bytes()[:50_000])
    with pytest.raises(ModelError, match="cut off"):
        loader.load(folder)
    (folder / WEIGHTS).rename(folder / "pytorch_model.bin")
    with pytest.raises(ModelError, match="no other kind of weights"):
        loader.load(folder)


def test_wrong_task_and_unknown_name():
    with pytest.raises(ModelError, match="is a weather model, and a detector"):
        Lens(detector="rsfn")
    with pytest.raises(ModelError, match="not a folder"):
        Lens(detector="signs-slow")


def test_a_config_saved_by_windows_reads_the_same(folder):
    before, path = read_config(folder), folder / "config.json"
    path.write_text(path.read_text("utf-8"), "utf-8-sig", newline="\r\n")
    assert read_config(folder) == before


JSON = st.recursive(
    st.none() | st.integers() | st.text(max_size=3),
    lambda c: st.lists(c, max_size=2) | st.dictionaries(st.text(max_size=3), c, max_size=2),
    max_leaves=4,
)


@given(
    st.sampled_from(["format_version", "task", "classes", "preprocessing", "families", "figures"]),
    JSON,
)
def test_any_config_value_is_read_or_refused_plainly(tmp_path_factory, key, value):
    folder = tmp_path_factory.mktemp("config")
    shutil.copy(SHIPPED / "road-fast" / "config.json", folder)
    edit(folder, **{key: value})
    try:
        assert read_config(folder).architecture == "road-fast"
    except ModelError as error:
        assert str(folder) in str(error) and "\n" not in str(error)


def test_list_shows_the_catalogue():
    listing = run("zoo", "list").stdout
    assert all(name in listing for name in (*OWN_IDS, "google/siglip-base-patch16-224"))


@pytest.mark.parametrize(
    ("name", "outputs"),
    [
        ("signs-fast", {"finder": ["cells"], "reader": ["logits", "box"]}),
        ("rsfn", {"model": ["logits", "outdoors_logit"]}),
    ],
)
def test_export_writes_a_folder_and_checked_onnx(name, outputs, tmp_path):
    onnxruntime = pytest.importorskip("onnxruntime", reason="needs the onnx extra")
    assert run("zoo", "export", name, tmp_path, "--onnx").exit_code == 0
    assert sorted(path.stem for path in tmp_path.glob("*.onnx")) == list(outputs)
    for part, names in outputs.items():
        session = onnxruntime.InferenceSession(tmp_path / f"{part}.onnx")
        assert [output.name for output in session.get_outputs()][: len(names)] == names
        metadata = session.get_modelmeta().custom_metadata_map
        assert json.loads(metadata["classes"]) == read_config(tmp_path).classes
    assert read_config(tmp_path) == read_config(SHIPPED / name)
    with pytest.raises(ModelError, match="not an empty folder"):
        run("zoo", "export", name, tmp_path)
