import numpy as np
import pytest
import torch
from PIL import Image

from roadlens import Lens
from roadlens.errors import DataError
from roadlens.examples.drawn import draw_scene
from roadlens.training.data.augment import random_view
from roadlens.training.data.masks import IGNORE
from roadlens.training.hints import hint_loss, with_places
from roadlens.training.recipe import Recipe
from roadlens.training.teaching import agreed_mask
from roadlens.training.train import train
from zoo import architectures


@pytest.mark.parametrize("seed", range(6))
def test_hints_follow_the_picture_when_it_is_cropped_tilted_and_mirrored(seed):
    across, down = np.meshgrid(np.linspace(0, 255, 320), np.linspace(0, 255, 240))
    picture = np.dstack([down, across, across]).astype(np.uint8)
    hints = torch.tensor(picture[None, 4::8, 4::8] / 255).float()  # each patch's own colour
    places = with_places(np.zeros((240, 320), np.uint8))
    seen, planes = random_view(picture, places, (96, 64), 0.35, np.random.default_rng(seed))
    guess = torch.nn.functional.avg_pool2d(torch.tensor(seen).permute(2, 0, 1)[None] / 255, 16)
    moved = torch.tensor(planes[None, :, :, 1:])
    assert hint_loss(guess, hints, moved) < 1e-3 < hint_loss(guess.flip(3), hints, moved)


def test_a_coarse_mask_counts_where_the_teacher_agrees_and_loses_its_vehicles():
    chance, coarse = np.zeros((80, 80), np.float32), np.zeros((80, 80), np.uint8)
    chance[40:], coarse[20:], coarse[:, 70:] = 1, 1, IGNORE
    chance[55:63, 30:38] = 0  # a car
    assert agreed_mask(chance, coarse, False)[[10, 30, 58, 70], 33].tolist() == [
        0,
        IGNORE,
        IGNORE,
        1,
    ]
    assert agreed_mask(chance, coarse, True)[[10, 30, 58, 70], 33].tolist() == [0, IGNORE, 0, 1]
    assert agreed_mask(chance, coarse, False)[[10, 70], 75].tolist() == [0, 1]


@pytest.fixture
def data(tmp_path):
    mask = np.zeros((120, 160), np.uint8)
    mask[75:] = 1
    for folder in ("train", "val", "unlabelled"):
        for part in ("images", "masks"):
            (tmp_path / folder / part).mkdir(parents=True)
        for weather in ("sunny", "snowy", "cloudy"):
            scene = Image.fromarray(draw_scene(weather, [], (160, 120)))
            scene.save(tmp_path / folder / "images" / f"{weather}.png")
            Image.fromarray(mask).save(tmp_path / folder / "masks" / f"{weather}.png")
    return tmp_path


def student(**data):
    return Recipe(
        name="student",
        task="segmenter",
        architecture="road-fast",
        preprocessing={"size": (96, 64)},
        schedule={"steps": 16, "batch": 3, "warmup": 0, "lr": 3e-3},
        data={"crop": (96, 64), "hints": "merge16", **data},
    )


def test_a_teacher_is_trained_and_its_student_learns_the_hints(data, tmp_path, monkeypatch):
    transformers = pytest.importorskip("transformers", reason="needs the transformers extra")
    tiny = transformers.Dinov2Config(
        hidden_size=384, num_hidden_layers=4, num_attention_heads=2, mlp_ratio=1, image_size=56
    )
    transformers.Dinov2Model(tiny).save_pretrained(tmp_path / "dinov2")
    monkeypatch.setattr(architectures, "DINOV2", str(tmp_path / "dinov2"))
    teacher = Recipe(
        name="teacher",
        task="teacher",
        architecture="dinov2-head",
        preprocessing={"size": (308, 196)},
        schedule={"steps": 4, "batch": 2},
        data={"folder": ".", "labelled": [{"files": "train/images/*"}]},
    )
    taught = {"teacher": str(train(teacher, data, tmp_path / "runs"))}
    missed = []
    monkeypatch.setattr(
        "roadlens.training.tasks.segmenter.hint_loss",
        lambda *given: missed.append(hint_loss(*given)) or missed[-1],
    )
    recipe = student(unlabelled=[{"files": "unlabelled/images/*"}], **taught)
    model = train(recipe, data, tmp_path / "runs")
    assert sum(missed[-4:]) < 0.9 * sum(missed[:4])
    assert Lens(None, model, None).analyze(data / "val/images/sunny.png").road.mask.shape == (
        120,
        160,
    )


def test_hints_without_a_teacher_are_refused(data, tmp_path):
    with pytest.raises(DataError, match=r"needs a data\.teacher"):
        train(student(), data, tmp_path / "runs")
