import csv

from PIL import Image

from modeling.yolo.cbam import ChannelGate
from modeling.yolo.network import YOLOv5s
from roadlens.examples.drawn import draw_scene
from roadlens.training.ablation import STUDIES, ablate
from roadlens.training.recipe import load_recipe
from roadlens.training.tasks import Run
from roadlens.training.tasks.yolo import YoloTask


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


def test_the_narrow_detector_learns_families_with_channel_gates_as_wide_as_the_full_ones(tmp_path):
    for split in ("train", "val"):
        (tmp_path / split).mkdir()
        Image.fromarray(draw_scene("sunny", [], (96, 72))).save(tmp_path / split / "0.png")
        (tmp_path / split / "0.txt").write_text("0 0.2 0.3 0.2 0.3\n1 0.7 0.3 0.2 0.3")
    (tmp_path / "classes.txt").write_text("pl30\nw57\n")
    settings = [*STUDIES["detector"].settings, "data.scenes=['.']", "data.more_signs="]
    settings += [f"data.{key}=[]" for key in ("untyped", "backgrounds", "crops", "drawings")]
    task = YoloTask(Run(load_recipe("yolov5s-cbam-asff", settings), tmp_path, tmp_path / "runs"))
    assert task.config.classes == ["io", "po", "wo"]
    assert [task.bank.class_of(code) for code in ("pl30", "w57", "")] == ["po", "wo", ""]

    def hidden(network):
        return [m.mlp[0].out_channels for m in network.modules() if isinstance(m, ChannelGate)]

    assert hidden(task.network()) == hidden(YOLOv5s(45)) == [8, 4, 8, 16]
