import json
import pickle
import subprocess
import sys
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from helpers import run
from PIL import Image

from roadlens import Lens
from roadlens.examples.drawn import draw_scene
from roadlens.training.engine.optimizers import learning_rate, make_optimizer, orthogonalise
from roadlens.training.engine.parallel import Calls
from roadlens.training.loop import batch_of_step, precision_for
from roadlens.training.recipe import Schedule, load_recipe
from roadlens.training.tasks import Run
from roadlens.training.tasks.finder import FinderTask
from roadlens.training.tasks.weather import WeatherTask
from roadlens.training.tasks.yolo import YoloTask
from roadlens.training.train import train
from zoo import loader
from zoo.store.config import read_config
from zoo.store.folder import WEIGHTS

FINDER = """
task = "finder"
architecture = "sign-finder"
schedule = { steps = 6, batch = 2, optimizer = "muon", validate_every = 3, warmup = 0 }
data = { side = 64, sizes = [12, 40] }
"""


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """Drawn scenes as boxes, masks and class folders, with classes that no shipped model has."""
    root = tmp_path_factory.mktemp("data")
    for split, count in (("train", 6), ("val", 2), ("test", 2)):
        for n in range(count):
            x, name = 1.5 + n * 0.4, f"{split}{n}"
            image = Image.fromarray(
                draw_scene(
                    ("sunny", "snowy")[n % 2], [(x, 7, [("pne", "pl30")[n % 2]])], (320, 240)
                )
            )
            mask = np.zeros((240, 320), np.uint8)
            mask[150:] = 1
            scale = 0.85 * 320 / 7
            box = (
                (160 + (x - 1.5) * scale) / 320,
                (125 - 1.325 * scale) / 240,
                0.95 * scale / 320,
                0.95 * scale / 240,
            )
            files = {f"boxes/{split}/{name}.jpg": image, f"masks/{split}/images/{name}.jpg": image}
            files |= {
                f"masks/{split}/masks/{name}.png": Image.fromarray(mask),
                f"classes/{split}/{('dry', 'icy')[n % 2]}/{name}.jpg": image,
            }
            for path, content in files.items():
                (root / path).parent.mkdir(parents=True, exist_ok=True)
                content.save(root / path)
            (root / f"boxes/{split}/{name}.txt").write_text(" ".join(map(str, (n % 2, *box))))
    (root / "boxes/classes.txt").write_text("closed\nslow\n")
    (root / "finder.toml").write_text(FINDER)
    return root


def trained(recipe, data, out, *settings):
    result = run("train", recipe, "--data", data, "--out", out, *(f"--set={s}" for s in settings))
    assert result.exit_code == 0
    return out / recipe / "model"


def test_an_interrupted_run_resumes_to_the_same_weights(data, tmp_path, monkeypatch):
    recipe = load_recipe(str(data / "finder.toml"))
    whole = train(recipe, data / "boxes", tmp_path / "whole")
    real, calls = FinderTask.loss, []

    def interrupted(*arguments):
        calls.append(1)
        if len(calls) == 5:
            raise KeyboardInterrupt
        return real(*arguments)

    monkeypatch.setattr(FinderTask, "loss", interrupted)
    with pytest.raises(KeyboardInterrupt):
        train(recipe, data / "boxes", tmp_path / "broken")
    resumed = train(recipe, data / "boxes", tmp_path / "broken")
    assert len(calls) == 5 + 3 and (resumed.parent / "curves.png").exists()
    assert (resumed / WEIGHTS).read_bytes() == (whole / WEIGHTS).read_bytes()


def test_two_processes_train_one_model(data, tmp_path):
    launch = [
        sys.executable,
        "-m",
        "accelerate.commands.launch",
        "--multi_gpu",
        "--num_processes=2",
        "--main_process_ip=127.0.0.1",
        "--main_process_port=29617",
    ]
    command = [
        "-m",
        "roadlens",
        "train",
        data / "finder.toml",
        "--data",
        data / "boxes",
        "--out",
        tmp_path,
    ]
    done = subprocess.run([*launch, *command], capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    assert read_config(tmp_path / "finder/model").training["processes"] == 2


def test_fine_tuning_learns_new_sign_classes(data, tmp_path):
    folder = trained(
        "tune-signs",
        data / "boxes",
        tmp_path,
        "schedule.steps=120",
        "schedule.batch=16",
        "schedule.lr=1e-2",
        "schedule.warmup=5",
    )
    lens = Lens(folder, None, None)
    assert lens.detector.config.input_ranges == Lens().detector.config.input_ranges != {}
    assert lens.detector.config.preprocessing == Lens().detector.config.preprocessing
    assert [lens.analyze(data / f"boxes/test/test{n}.jpg").signs[0].name for n in (0, 1)] == [
        "closed",
        "slow",
    ]
    assert (
        run("evaluate", folder, "--data", data / "boxes", "--out", tmp_path, "--save").exit_code
        == 0
    )
    assert (
        read_config(folder).figures["boxes"]["mAP50"] > 0.9
        and "mAP50" in (folder / "README.md").read_text()
    )
    assert {p.name for p in (tmp_path / "boxes").iterdir()} == {
        "classes.csv",
        "confusion.png",
        "figures.json",
        "precision-recall.png",
    }


def test_fine_tuning_learns_new_weather_classes(data, tmp_path):
    folder = trained(
        "tune-weather",
        data / "classes",
        tmp_path,
        "schedule.steps=12",
        "schedule.batch=4",
        "schedule.warmup=0",
        "data.crop=96",
        "preprocessing.size=[96,96]",
    )
    run("evaluate", folder, "--data", data / "classes", "--out", tmp_path)
    assert read_config(folder).classes == ["dry", "icy"]
    assert json.loads((tmp_path / "classes/figures.json").read_text())["accuracy"] == 1


@pytest.mark.parametrize(
    ("recipe", "folder", "settings"),
    [
        (
            "tune-yolo",
            "boxes",
            ["data.side=96", "data.box_loss=giou", "data.focal=false", "data.pasted=[2,4]"],
        ),
        ("ppm-paper", "masks", ["backbone=", "data.crop=[96,96]"]),
    ],
)
def test_the_papers_networks_train_into_folders_that_load(data, tmp_path, recipe, folder, settings):
    model = trained(
        recipe,
        data / folder,
        tmp_path,
        "schedule.steps=12",
        "schedule.batch=3",
        "schedule.warmup=0",
        *settings,
    )
    losses = torch.load(model.parent / "checkpoint.pt")["progress"]["losses"]
    assert np.mean(losses[-4:]) < np.mean(losses[:4])
    assert run("evaluate", model, "--data", data / folder, "--out", tmp_path).exit_code == 0


@pytest.mark.parametrize(
    ("recipe", "folder", "kind"),
    [("tune-yolo", "boxes", YoloTask), ("tune-weather", "classes", WeatherTask)],
)
def test_a_task_that_is_sent_to_a_worker_makes_the_same_batches(
    data, tmp_path, recipe, folder, kind
):
    run = Run(load_recipe(recipe, ["schedule.batch=2"]), data / folder, tmp_path)
    task = kind(run)
    here = Calls(partial(batch_of_step, task, 0))
    task.model = loader.load("road-fast", "segmenter")  # which cannot be pickled
    torch.testing.assert_close(
        pickle.loads(pickle.dumps(here))[3], here[3], rtol=0, atol=0, equal_nan=True
    )


@pytest.mark.parametrize(("capability", "precision"), [((7, 5), "fp16"), ((8, 6), "bf16")])
def test_bf16_is_used_only_on_cards_that_have_it(monkeypatch, capability, precision):
    card = SimpleNamespace(major=capability[0], minor=capability[1])
    monkeypatch.setattr(torch.version, "cuda", "12.8")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "current_device", lambda: 0)
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda *_: card)
    monkeypatch.setattr(torch.cuda, "_check_bf16_tensor_supported", lambda _: True)  # emulation
    assert torch.cuda.is_bf16_supported() and precision_for(torch.device("cuda")) == precision


def test_muon_skips_a_step_whose_fp16_gradients_overflowed():
    network, scaler = torch.nn.Conv2d(8, 8, 3), torch.amp.GradScaler("cpu")
    optimizer, before = make_optimizer(network, Schedule(optimizer="muon")), network.weight.clone()
    scaler.scale(network(torch.ones(1, 8, 3, 3)).sum()).backward()
    network.weight.grad[0, 0] = torch.inf
    scaler.step(optimizer)
    assert torch.equal(network.weight, before)


def test_schedules():
    paper = Schedule(lr=0.001, decay="exponential", warmup=0)
    assert [learning_rate(paper, step, 99, 10) for step in (0, 9, 10, 25)] == pytest.approx(
        [1e-3, 1e-3, 9e-4, 8.1e-4]
    )
    ours = Schedule(lr=1, warmup=10)
    assert [learning_rate(ours, step, 100, 1) for step in (4, 40, 70)] == pytest.approx(
        [0.5, 1, 0.5]
    )
    held = Schedule(lr=1, warmup=0, hold=0.8)
    assert [learning_rate(held, step, 100, 1) for step in (80, 90)] == pytest.approx([1, 0.5])


def test_orthogonalising_evens_out_singular_values():
    torch.manual_seed(0)
    values = torch.linalg.svdvals(
        orthogonalise(torch.randn(16, 80) * torch.logspace(-1, 0, 16)[:, None])
    )
    assert values.min() > 0.6 and values.max() < 1.25
