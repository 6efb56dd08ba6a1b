"""A new architecture from recipe to answer, and what a second `train` does with the first's work."""

import lzma
import re
import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import run
from PIL import Image
from torch import nn

from roadlens import DataError, Lens
from roadlens.training import loop
from roadlens.training.engine import parallel
from roadlens.training.history.checkpoint import read_checkpoint
from roadlens.training.recipe import load_recipe
from roadlens.training.tasks.segmenter import SegmenterTask
from roadlens.training.train import train
from zoo import registry
from zoo.predictors.road import OwnSegmenter
from zoo.store.config import read_config
from zoo.store.folder import WEIGHTS

RECIPE = """
task = "segmenter"
architecture = "tiny"
preprocessing = { size = [64, 64] }
schedule = { steps = 2, batch = 2, lr = 0.03, warmup = 0 }
data = { crop = [32, 32] }
"""
STAGES = """
[[stages]]
name = "rough"
[[stages]]
name = "fine"
start = "rough"
"""
# The recipe of released/checkpoint-1.pt.xz, which RoadLens 0.1.0 wrote after three steps.
RELEASED = """
task = "finder"
architecture = "sign-finder"
data = { side = 64, sizes = [12, 40] }
[schedule]
steps = 6
batch = 2
optimizer = "muon"
validate_every = 3
warmup = 0
frozen = ["coarse", "merge", "fine.3"]
"""


class Tiny(nn.Sequential):
    def __init__(self, classes):
        super().__init__(nn.Conv2d(3, 8, 4, 4), nn.ReLU(), nn.Conv2d(8, classes, 1))


@pytest.fixture
def data(tmp_path, monkeypatch):
    """Dark ground under a bright sky. The runs lie inside the data, as they do with `--data .`."""
    entry = registry.Architecture("segmenter", Tiny, OwnSegmenter)
    monkeypatch.setitem(registry.ARCHITECTURES, "tiny", entry)
    monkeypatch.setattr(loop, "training_curves", lambda *_: None)  # slower than the training
    root = tmp_path / "data"
    for folder in ("images", "masks"):
        (root / folder).mkdir(parents=True)
    for n in range(4):
        mask = np.zeros((64, 64), np.uint8)
        mask[24 + 4 * n :] = 1
        Image.fromarray(mask).save(root / f"masks/{n}.png")
        Image.fromarray(220 - 170 * mask).save(root / f"images/{n}.png")
    (tmp_path / "tiny.toml").write_text(RECIPE)
    (tmp_path / "two.toml").write_text(RECIPE + STAGES)
    return root


def trained(data, *settings, recipe="tiny", workers=0):
    loaded = load_recipe(str(data.parent / f"{recipe}.toml"), settings)
    return train(loaded, data, data / "runs", workers)


def weights(data, *settings, **options):
    return (trained(data, *settings, **options) / WEIGHTS).read_bytes()


def replaced(data):
    return sorted(path.name for path in data.glob("runs/replaced/*"))


@pytest.fixture
def steps(monkeypatch):
    """Counts the steps that are taken, and interrupts the run at a limit."""
    real = SegmenterTask.loss

    class Steps:
        count, limit = 0, None

    def loss(*arguments):
        if Steps.count == Steps.limit:
            raise KeyboardInterrupt
        Steps.count += 1
        return real(*arguments)

    monkeypatch.setattr(SegmenterTask, "loss", loss)
    return Steps


def test_a_new_segmenter_needs_a_network_a_registry_entry_and_a_recipe(data):
    result = run(
        "train", data.parent / "tiny.toml", "--data", data, "--out", data / "runs",
        "--set", "schedule.steps=40",
    )  # fmt: skip
    assert re.search(
        r"\(masks\), train: 3 pictures\n  Pictures by class: other 3, road 3", result.stderr
    )
    assert "val: 1 picture, cut from train" in result.stderr
    mask = Lens(None, result.stdout.splitlines()[-1], None).analyze(data / "images/2.png").road.mask
    assert mask[36:].all() and not mask[:28].any()


def test_the_same_run_is_not_trained_again_wherever_its_data_lies(data, steps):
    first = weights(data)
    moved = data.rename(data.parent / "moved")
    assert weights(moved, "about.summary=New words.") == first
    assert steps.count == 2 and replaced(moved) == []
    assert "New words." in (moved / "runs/tiny/model/README.md").read_text()


@pytest.mark.parametrize("change", ["picture", "label", "one more picture", "learning rate"])
def test_a_change_trains_again_and_keeps_the_old_model(data, steps, change):
    first = weights(data)
    copies = {
        "picture": [("images/0.png", "images/1.png")],
        "label": [("masks/0.png", "masks/1.png")],
        "one more picture": [("images/0.png", "images/9.png"), ("masks/0.png", "masks/9.png")],
    }
    for source, target in copies.get(change, ()):
        shutil.copy(data / source, data / target)
    trained(data, *["schedule.lr=0.01"] * (change == "learning rate"))
    assert (
        steps.count == 4 and (data / "runs/replaced/tiny-1/model" / WEIGHTS).read_bytes() == first
    )


def test_a_changed_stage_trains_again_with_those_after_it(data, steps):
    two = partial(weights, data, recipe="two")
    first = two()
    assert two("stages.fine.schedule.lr=0.01") != first and replaced(data) == ["two-1"]
    assert two("stages.rough.schedule.lr=0.01") != first and steps.count == 4 + 2 + 4
    assert two() == first and steps.count == 10  # both stages were brought back


def test_a_changed_teacher_or_start_model_trains_again(data, steps):
    base = shutil.copytree(trained(data), data.parent / "base")
    first = weights(data, "name=tuned", f"start={base}")
    shutil.copy(trained(data, "seed=1") / WEIGHTS, base)
    assert weights(data, "name=tuned", f"start={base}") != first


def test_bad_data_leaves_the_old_model_where_it_is(data):
    model = trained(data)
    (data / "masks/1.png").unlink()
    with pytest.raises(DataError, match="no mask"):
        trained(data)
    assert (model / WEIGHTS).exists()


@pytest.mark.parametrize(("stop", "more"), [(2, 10), (8, 12)])
def test_a_run_gets_another_length_only_before_its_rate_falls(data, steps, stop, more):
    steps.limit = stop
    with pytest.raises(KeyboardInterrupt):
        trained(data, "schedule.steps=10", "schedule.validate_every=2")
    steps.limit, longer = None, ("schedule.steps=12", "schedule.validate_every=2")
    resumed = weights(data, *longer)
    assert steps.count == stop + more and resumed == weights(data, *longer, "name=whole")


def test_a_config_records_every_stage_and_no_path_of_this_machine(data):
    base = trained(data)
    model = trained(data, f"stages.rough.start={base}", "stages.fine.seed=5", recipe="two")
    record = read_config(model).training
    assert [(stage["stage"], stage["seed"]) for stage in record["stages"]] == [
        ("rough", 0),
        ("fine", 5),
    ]
    assert record["stages"][0]["schedule"]["weight_decay"] == 0.02  # a default, spelt out
    assert record["data_sha256"] == read_config(base).training["data_sha256"]
    assert record["version"] and re.fullmatch(r"[0-9a-f]{40}(-dirty)?|None", str(record["commit"]))
    assert not [f for f in model.iterdir() if str(data.parent).encode() in f.read_bytes()]


def test_a_start_of_another_architecture_is_refused(data):
    with pytest.raises(DataError, match="road-fast, whose architecture is road-fast, not tiny"):
        trained(data, "start=road-fast")


def test_a_tuned_card_keeps_its_bases_terms_and_its_example_runs(data, monkeypatch):
    base = trained(data, "about.terms=For research only.", "about.credits=['Their pictures.']")
    model = trained(data, "name=tuned", f"start={base}", "about.terms=Ask me first.")
    card = (model / "README.md").read_text()
    assert "For research only. Ask me first." in card and "- Their pictures." in card
    shutil.copy(data / "images/0.png", model / "street.jpg")
    monkeypatch.chdir(model)
    exec(re.search(r"```python\n(.*?)```", card, re.S)[1], names := {})
    assert names["lens"].segmenter.config.training["recipe"] == "tuned" and names["scene"].road


def test_workers_that_are_not_forked_give_the_same_weights(data, monkeypatch):
    spawning = partial(parallel.DataLoader, multiprocessing_context="spawn")
    monkeypatch.setattr(parallel, "DataLoader", spawning)
    no_road = "data.without_road=[{files='images/0.png'}]"  # which the task keeps in a closure
    spawned = weights(data, no_road, "name=spawned", workers=1)
    monkeypatch.setattr(parallel, "DataLoader", spawning.func)
    assert spawned == weights(data, no_road)


@pytest.mark.parametrize(("settings", "kept"), [([], True), (["schedule.lr=0.5"], False)])
def test_a_checkpoint_of_the_first_release_resumes(tmp_path, settings, kept):
    picture = np.full((240, 320, 3), 120, np.uint8)
    picture[100:140, 140:180] = 200, 0, 0
    for split in ("train", "val"):
        (tmp_path / split).mkdir()
        Image.fromarray(picture).save(tmp_path / split / "a.png")
        (tmp_path / split / "a.txt").write_text("0 .5 .5 .125 .1667")
    (tmp_path / "classes.txt").write_text("closed")
    (tmp_path / "finder.toml").write_text(RELEASED)
    stored = tmp_path / "runs/finder/checkpoint.pt"
    stored.parent.mkdir(parents=True)
    packed = Path(__file__).parent / "released/checkpoint-1.pt.xz"
    stored.write_bytes(lzma.decompress(packed.read_bytes()))
    before = read_checkpoint(stored)
    train(load_recipe(str(tmp_path / "finder.toml"), settings), tmp_path, tmp_path / "runs")
    after = read_checkpoint(stored)
    assert (before["progress"]["step"], after["progress"]["step"]) == (3, 6)
    assert (after["progress"]["losses"][:3] == before["progress"]["losses"]) == kept
    frozen = next(name for name in before["weights"] if name.startswith("merge"))
    assert torch.equal(after["weights"][frozen], before["weights"][frozen]) == kept
    assert replaced(tmp_path) == ([] if kept else ["finder-1"])
