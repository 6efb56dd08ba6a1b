"""Model folders as the first release wrote them open whole, and compute what they did then.

Each file in released/format-1 has a folder's config, the names, types and shapes of its tensors,
and what that release's network made of the stand-in weights below. They are never regenerated.
"""

import json
import zlib
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.numpy import save_file

from roadlens import Lens
from zoo import registry

RELEASED = Path(__file__).parent / "released" / "format-1"


def stand_in(name, kind, shape):
    """Values that depend only on the name, of a size that keeps a network's activations moderate."""
    rng = np.random.RandomState(zlib.crc32(name.encode()))
    if kind == "int8":
        return rng.randint(-127, 128, shape).astype(kind)
    if name.endswith(".scale"):
        return rng.uniform(3e-4, 6e-4, shape).astype(kind)
    if len(shape) > 1:
        return rng.normal(0, np.prod(shape[1:]) ** -0.5, shape).astype(kind)
    centre = 1 if name.endswith(("weight", "running_var")) else 0
    return np.asarray(rng.uniform(centre - 0.3, centre + 0.3, shape)).astype(kind)


def write_folder(released, folder):
    (folder / "config.json").write_text(json.dumps(released["config"]))
    tensors = {name: stand_in(name, *form) for name, form in released["tensors"].items()}
    save_file(tensors, folder / "model.safetensors")


def sample(network, shapes):
    """Eight values of the first output."""
    inputs = [torch.from_numpy(stand_in("x", "int8", shape)) / 60 for shape in shapes]
    with torch.no_grad():
        output = network(*inputs)
    values = (output if torch.is_tensor(output) else output[0]).flatten()
    return values[torch.linspace(0, len(values) - 1, 8).long()].tolist()


@pytest.mark.parametrize("path", sorted(RELEASED.glob("*.json")), ids=lambda path: path.stem)
def test_a_released_folder_opens_whole(path, tmp_path, monkeypatch, picture):
    released = json.loads(path.read_text())
    write_folder(released, tmp_path)
    if path.stem == "road-dinov2":
        transformers = pytest.importorskip("transformers", reason="needs the transformers extra")
        width = released["tensors"]["0.weight"][1][0] // 2
        backbone = transformers.Dinov2Config(hidden_size=width, num_hidden_layers=4, mlp_ratio=1)
        transformers.Dinov2Model(backbone).save_pretrained(tmp_path / "backbone")
        for size in registry.DINOV2:
            monkeypatch.setitem(registry.DINOV2, size, str(tmp_path / "backbone"))
    task = released["config"]["task"]
    models = {"detector": None, "segmenter": None, "weather": None, task: tmp_path}
    lens = Lens(**models, device="cpu", backend="torch")
    model = getattr(lens, task)
    read = model.config.model_dump(mode="json")
    assert {key: read[key] for key in released["config"]} == released["config"]
    network = model.load_network()
    for part, (shapes, then) in released["samples"].items():
        now = sample(network.get_submodule(part), shapes)
        assert now == pytest.approx(then, abs=1e-3 * np.abs(then).max())
    scene = lens.analyze(picture[:64, :64], heatmaps=True)
    assert set(scene.heatmaps) == set(model.heatmaps)
