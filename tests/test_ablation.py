import csv

from PIL import Image

from roadlens.examples.drawn import draw_scene
from roadlens.training.ablation import ablate


def test_an_ablation_reports_the_spread_over_seeds_and_the_costs(tmp_path):
    for split in ("train", "val", "test"):
        for weather in ("sunny", "snowy"):
            folder = tmp_path / "data/weather" / split / weather
            folder.mkdir(parents=True)
            Image.fromarray(draw_scene(weather, [], (96, 72))).save(folder / "0.png")
    settings = ["backbone=", "data.crop=64", "schedule.batch=2", "schedule.optimizer=sgd"]
    settings += [f"data.{key}=" for key in ("more_labels", "drives", "signs")]
    settings += ["data.dry=[]", "data.drawn={}", "data.drawn_night=0", "preprocessing.size=[64,64]"]
    table = ablate("weather", tmp_path / "data", tmp_path, 1, ["resnet18"], settings, seeds=2)
    assert "| 11.2 |" in table.splitlines()[2]
    weights = [path.read_bytes() for path in tmp_path.glob("ablation-*/model/model.safetensors")]
    assert len(set(weights)) == 2
    with (tmp_path / "ablation-1-weather.csv").open(encoding="utf-8-sig") as file:
        (row,) = csv.DictReader(file)
    assert row["variant"] == "resnet18" and float(row["low"]) <= float(row["mean"]) <= float(
        row["high"]
    )
