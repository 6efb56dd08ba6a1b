import numpy as np
import pytest
import torch
from PIL import Image

from roadlens import Lens
from roadlens.datasets.masks import IGNORE
from roadlens.errors import DataError
from roadlens.examples.drawn import draw_scene
from roadlens.training.distillation.features import feature_loss, with_places
from roadlens.training.distillation.road import agreed_mask, without_traffic
from roadlens.training.distillation.weather import principal_components, probe
from roadlens.training.recipe import Recipe
from roadlens.training.synthesis.augment import random_view
from roadlens.training.train import train
from zoo import registry


@pytest.mark.parametrize("seed", range(6))
def test_features_follow_the_picture_when_it_is_cropped_tilted_and_mirrored(seed):
    across, down = np.meshgrid(np.linspace(0, 255, 320), np.linspace(0, 255, 240))
    picture = np.dstack([down, across, across]).astype(np.uint8)
    hints = torch.tensor(picture[None, 4::8, 4::8] / 255).float()  # each patch's own colour
    places = with_places(np.zeros((240, 320), np.uint8))
    seen, planes = random_view(picture, places, (96, 64), 0.35, np.random.default_rng(seed))
    guess = torch.nn.functional.avg_pool2d(torch.tensor(seen).permute(2, 0, 1)[None] / 255, 16)
    moved = torch.tensor(planes[None, :, :, 1:])
    assert feature_loss(guess, hints, moved) < 1e-3 < feature_loss(guess.flip(3), hints, moved)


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


def test_the_middle_of_a_vehicle_is_cut_out_of_a_taught_mask():
    mask = without_traffic(np.ones((100, 200), np.uint8), [(0.25, 0.2, 0.75, 0.6)])
    assert mask[[40, 59, 40, 80], [100, 100, 52, 100]].tolist() == [0, 1, 1, 1]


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
        schedule={"steps": 20, "batch": 3, "warmup": 0, "lr": 3e-3, "lr_scale": {"guess": 0.15}},
        data={"crop": (96, 64), "distil_at": "merge16", **data},
    )


def test_a_teacher_is_trained_and_its_student_learns_its_features(data, tmp_path, monkeypatch):
    transformers = pytest.importorskip("transformers", reason="needs the transformers extra")
    tiny = transformers.Dinov2Config(
        hidden_size=96, num_hidden_layers=4, num_attention_heads=2, mlp_ratio=1, image_size=56
    )
    transformers.Dinov2Model(tiny).save_pretrained(tmp_path / "dinov2")
    monkeypatch.setitem(registry.DINOV2, "base", str(tmp_path / "dinov2"))
    teacher = Recipe(
        name="teacher",
        task="teacher",
        architecture="dinov2-head",
        options={"size": "base"},
        preprocessing={"size": (308, 196)},
        schedule={"steps": 4, "batch": 2},
        data={"folder": ".", "labelled": [{"files": "train/images/*"}]},
    )
    taught = {"teacher": str(train(teacher, data, tmp_path / "runs"))}
    missed = []
    monkeypatch.setattr(
        "roadlens.training.tasks.segmenter.feature_loss",
        lambda *given: missed.append(feature_loss(*given)) or missed[-1],
    )
    recipe = student(unlabelled=[{"files": "unlabelled/images/*", "weight": 9}], **taught)
    model = train(recipe, data, tmp_path / "runs")
    assert torch.cat(missed[-4:]).mean() < 0.9 * torch.cat(missed[:4]).mean()
    assert Lens(None, model, None).analyze(data / "val/images/sunny.png").road.mask.shape == (
        120,
        160,
    )


def test_distilling_without_a_teacher_are_refused(data, tmp_path):
    with pytest.raises(DataError, match=r"needs a data\.teacher"):
        train(student(), data, tmp_path / "runs")


def test_the_weather_teacher_doubts_a_wrong_label_and_names_unlabelled_pictures():
    truth = np.arange(300) % 3
    features = np.random.default_rng(0).normal(0, 1, (300, 90)) + 2 * np.tile(np.eye(3), 30)[truth]
    labels = truth.astype(str)
    labels[0], labels[250:] = "1", ""
    chances = probe(features, labels)
    assert (np.argmax([chances[name] for name in "012"], axis=0) == truth).all()
    assert principal_components(features).var(0).sum() == pytest.approx(1, abs=1e-4)


def test_a_weather_model_learns_from_its_teacher(tmp_path):
    transformers = pytest.importorskip("transformers", reason="needs the transformers extra")
    tiny = {"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 2}
    config = transformers.SiglipConfig(
        text_config=tiny | {"num_hidden_layers": 1},
        vision_config=tiny | {"num_hidden_layers": 4, "image_size": 32},
    )
    torch.manual_seed(0)
    transformers.SiglipModel(config).save_pretrained(tmp_path / "siglip")
    for folder, count in (("labelled/train", 2), ("labelled/val", 1), ("more", 32)):
        for weather in ("sunny", "snowy"):
            (tmp_path / folder / weather).mkdir(parents=True)
            for n in range(count):
                scene = draw_scene(weather, [], (96 + 2 * n, 72))
                Image.fromarray(scene).save(tmp_path / folder / weather / f"{n}.png")
    recipe = Recipe(
        name="student",
        task="weather",
        architecture="rsfn",
        start="rsfn",
        preprocessing={"size": (64, 64)},
        schedule={"steps": 40, "batch": 8, "warmup": 5, "lr": 2e-4, "frozen": ["network.conv_1"]},
        data={
            "folder": "labelled",
            "crop": 64,
            "teacher": str(tmp_path / "siglip"),
            "unlabelled": [{"files": "more/*/*", "weight": 5}],
        },
    )
    lens = Lens(None, weather=train(recipe, tmp_path, tmp_path / "runs"))
    for weather in ("sunny", "snowy"):
        assert lens.analyze(tmp_path / f"labelled/val/{weather}/0.png").weather.label == weather
