"""Each shipped model keeps its figures on a small fixed part of the real test data.

They are measured as the cards' figures are, and pinned in figures.json with a digest of the weights.
After replacing a model's weights, or changing its answers on purpose, pin them again:

    python tests/test_figures.py DATA [MODEL...]
"""

import hashlib
import json
import sys
from pathlib import Path

import pytest

from roadlens.datasets.boxes import read_boxes
from roadlens.datasets.classes import read_classes
from roadlens.datasets.masks import read_masks
from roadlens.evaluation.evaluate import lens_for
from roadlens.evaluation.road import evaluate_road
from roadlens.evaluation.signs import evaluate_scenes
from roadlens.evaluation.weather import evaluate_weather
from roadlens.signs import TT100K_45
from zoo.catalogue import catalogue

PINS = Path(__file__).with_name("figures.json")
MODELS = {entry.name: entry for entry in catalogue() if entry.self_contained}
SIGN_SCENES = ("2", "73", "117", "8169", "79688")  # those with the most signs
# Kernels differ between processors by a sign or a picture at most.
TOLERANCE = {"detector": 0.04, "segmenter": 0.01, "weather": 0.03}
FLOOR = 0.65  # so that a broken model cannot be pinned


def spread(items, count):
    return sorted(items, key=lambda item: item.path)[:: len(items) // count][:count]


def measure(lens, data):
    if lens.detector:
        scenes = read_boxes(data / "signs/tt100k", "test")
        report = evaluate_scenes(lens, [s for s in scenes if s.path.stem in SIGN_SCENES], TT100K_45)
        names = ["mAP50", "F1"]
    elif lens.weather:
        report = evaluate_weather(lens, spread(read_classes(data / "weather", "test"), 40))
        names = ["accuracy"]
    else:
        items, classes = read_masks(data / "road", "test")
        dashcams = [item for item in items if item.source in ("idd", "camvid")]
        report = evaluate_road(lens, spread(dashcams, 20), classes.index("road"))
        names = ["IoU idd", "IoU camvid"]
    return {name: round(float(report.figures[name]), 3) for name in names}


def digest(lens):
    """Of every model that the figures depend on: for weather, the segmenter too."""
    models = filter(None, (lens.detector, lens.segmenter, lens.weather))
    weights = b"".join((model.folder / "model.safetensors").read_bytes() for model in models)
    return hashlib.sha256(weights).hexdigest()[:12]


@pytest.mark.parametrize("name", MODELS)
def test_a_shipped_model_keeps_its_figures(name, shared):
    pinned, lens = json.loads(PINS.read_text())[name], lens_for(name, device="cpu")
    assert digest(lens) == pinned["weights"], f"new weights: run `python {__file__} DATA {name}`"
    figures, tolerance = measure(lens, shared), TOLERANCE[MODELS[name].config.task]
    assert figures == pytest.approx(pinned["figures"], abs=tolerance)
    assert min(figures.values()) > FLOOR


if __name__ == "__main__":
    pins = json.loads(PINS.read_text())
    for name in sys.argv[2:] or MODELS:
        lens, before = lens_for(name, device="cpu"), pins.get(name, {}).get("figures")
        pins[name] = {"weights": digest(lens), "figures": measure(lens, Path(sys.argv[1]))}
        print(f"{name}: {before} -> {pins[name]['figures']}")
    PINS.write_text(json.dumps(pins, indent=2) + "\n")
