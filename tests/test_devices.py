from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import pytest
import torch
from pretend_gpu import PretendGpu
from test_runtime import assert_alike
from torch.nn import functional as F

from roadlens import Lens, ModelError
from zoo import loader
from zoo.runtime import ops
from zoo.runtime.devices import choose_device
from zoo.runtime.runtime import Runtime
from zoo.store.sources import DEFAULTS, PAPERS

PYPI_BUILD = ["sm_75", "sm_80", "sm_86", "sm_90a", "sm_100", "sm_120", "compute_120"]


@pytest.fixture
def machine(monkeypatch):
    """Call it with an NVIDIA card's capability, or with none for a Mac."""

    def install(capability=None, built=PYPI_BUILD):
        monkeypatch.setattr(torch.backends.mps, "is_available", lambda: capability is None)
        monkeypatch.setattr(torch.cuda, "is_available", lambda: capability is not None)
        monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: built)
        monkeypatch.setattr(torch.cuda, "get_device_capability", lambda *_: capability)

    monkeypatch.setattr(loader, "_loaded", {})
    monkeypatch.setattr(loader, "_runtime", cache(Runtime))
    return install


@pytest.mark.parametrize(
    ("capability", "built", "chosen"),
    [
        (None, [], "cpu"),
        ((6, 1), PYPI_BUILD, "cpu"),
        ((7, 0), PYPI_BUILD, "cpu"),
        ((7, 5), PYPI_BUILD, "cuda"),
        ((8, 9), PYPI_BUILD, "cuda"),
        ((13, 0), PYPI_BUILD, "cuda"),
        ((12, 0), ["sm_75", "sm_90"], "cpu"),
        ((11, 0), ["gfx1100"], "cuda"),
    ],
)
def test_auto_chooses_only_what_works(machine, capability, built, chosen):
    machine(capability, built)
    assert choose_device("auto").type == chosen


def test_a_card_that_the_build_lacks_is_named(machine):
    machine((6, 1))
    with pytest.raises(ModelError, match="does not support the card"):
        Lens(device="cuda")


def test_the_pretend_gpu_refuses_what_a_real_one_would():
    with PretendGpu("mps") as gpu:
        x = torch.ones(1, 1, 5, 5, device=gpu.device)
        for wrong in (
            x.numpy,
            x.double,
            lambda: x + torch.ones(5),
            lambda: F.adaptive_avg_pool2d(x, (2, 2)),
        ):
            with pytest.raises((RuntimeError, TypeError)):
                wrong()
        assert (2 * x).device == gpu.device and x.cpu().numpy().sum() == 25


@pytest.mark.parametrize("kind", ["cuda", "mps"])
@pytest.mark.parametrize("models", [DEFAULTS, PAPERS])
def test_a_pretend_gpu_agrees_with_the_cpu(machine, models, kind, picture):
    part = np.ascontiguousarray(picture[150:451, 600:])
    reference = Lens(**models, device="cpu", backend="torch").analyze(part)
    machine((8, 6) if kind == "cuda" else None)
    with PretendGpu(kind) as gpu:
        lens = Lens(**models, device=kind)
        scenes = lens.analyze_frames([part] * 2)
        heatmaps = lens.explain(scenes[0]).heatmaps
    assert gpu.convolutions and len(heatmaps) == 3
    for scene in scenes:
        assert_alike(scene, reference)


def test_threads_take_turns_on_mps(machine, picture):
    def analyze(_):
        with PretendGpu("mps"):
            return Lens(weather=None, device="mps").analyze(picture[:256, :256]).to_dict()

    machine()
    with ThreadPoolExecutor(3) as pool:
        first, *others = pool.map(analyze, range(6))
    assert others == [first] * 5


def test_a_gpu_shrinks_a_huge_close_up():
    ramp = torch.linspace(0, 255, 8000).to(torch.uint8)[None, None, :, None].expand(1, 60, -1, 3)
    with PretendGpu("cuda") as gpu:
        small = ops.resize(ramp.to(gpu.device), 48, 48).cpu()
    assert (small.int() - ops.resize(ramp.contiguous(), 48, 48)).abs().max() <= 1
