import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch
from torch.nn import functional as F
from torchvision.ops import nms

from modeling.blocks import CBL
from roadlens import Lens, ModelError
from zoo import loader
from zoo.predictors.base import example
from zoo.predictors.sign_search import pyramid, tiles
from zoo.runtime import compiled, memory, ops
from zoo.runtime.capture import capture
from zoo.runtime.runtime import Runtime
from zoo.store.sources import DEFAULTS, PAPERS

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs an NVIDIA GPU")


def assert_alike(a, b):
    assert sorted(sign.code for sign in a.signs) == sorted(sign.code for sign in b.signs) != []
    assert np.allclose(sorted(s.box for s in a.signs), sorted(s.box for s in b.signs), atol=2)
    assert (a.road.mask == b.road.mask).mean() > 0.995
    assert a.weather.probabilities == pytest.approx(b.weather.probabilities, abs=0.03)


@pytest.mark.parametrize("models", [DEFAULTS, PAPERS])
def test_compiled_models_agree_with_pytorch_at_any_size(models, picture):
    fast, eager = (Lens(**models, device="cpu", backend=name) for name in ("openvino", "torch"))
    stored = set(Path(os.environ["ROADLENS_CACHE"]).glob("compiled/*"))
    for part in (picture[:, 500:], picture[150:451, 600:]):
        assert_alike(fast.analyze(part), eager.analyze(part))
    assert set(Path(os.environ["ROADLENS_CACHE"]).glob("compiled/*")) == stored


def test_a_damaged_compiled_model_is_made_again(tmp_path, monkeypatch):
    def answer():
        model = loader.load("signs-fast", runtime=Runtime("cpu"))
        return model.graphs["reader"](*model.parts()["reader"].examples)[0]

    def replace(path, content):  # as a new file, since a loaded model maps the old one
        path.unlink()
        path.write_bytes(content)

    monkeypatch.setenv("ROADLENS_CACHE", str(tmp_path))
    expected = answer()
    sizes = {path: path.stat().st_size for path in tmp_path.glob("compiled/*/*")}
    for kept in (0, 0.5):
        folders = sorted(tmp_path.glob("compiled/*"))
        for folder, name in zip(folders, ["model.xml", "model.bin"], strict=False):
            replace(folder / name, (folder / name).read_bytes()[: int(kept * sizes[folder / name])])
        assert torch.equal(answer(), expected)
        assert all(path.stat().st_size > 0.9 * size for path, size in sizes.items())


def test_a_model_answers_the_same_after_a_pause_has_released_its_memory(picture, monkeypatch):
    lens, released = Lens(PAPERS["detector"], None, None, "cpu"), threading.Event()
    monkeypatch.setattr(memory, "IDLE_SECONDS", 0.01)
    before, release = lens.analyze(picture).signs, compiled._Copy.release
    monkeypatch.setattr(compiled._Copy, "release", lambda copy: (release(copy), released.set()))
    lens.analyze(picture)
    assert released.wait(60) and lens.analyze(picture).signs == before != []


def test_freed_memory_is_returned_while_the_models_never_pause(monkeypatch):
    sweeper, returned = memory._Sweeper(), []
    monkeypatch.setattr(memory, "TRIM_SECONDS", 0)
    monkeypatch.setattr(
        memory, "_return_freed_memory", lambda: returned.append(threading.current_thread())
    )
    released = threading.Event()
    for _ in range(3000):
        sweeper(released.set)
        if released.wait(0.01) or sweeper._thread in returned:
            break
    assert sweeper._thread in returned and not released.is_set()
    sweeper._stop()


def test_heatmaps_go_on_while_another_thread_compiles(lens, picture):
    """torch.export patches nn.Module for the whole process while it runs."""
    scene, inside, done = lens.analyze(picture), threading.Event(), threading.Event()

    class Waits(CBL):
        def forward(self, x):
            inside.set()
            done.wait(120)
            return super().forward(x)

    def heat():
        return [heatmap.at(64, 64) for heatmap in lens.explain(scene).heatmaps.values()]

    expected = heat()
    with ThreadPoolExecutor(1) as pool:
        program = pool.submit(capture, Waits(3, 4), [torch.zeros(1, 3, 8, 8)])
        try:
            assert inside.wait(120) and np.allclose(heat(), expected, atol=1e-4)
        finally:
            done.set()
    assert sum(node.op == "call_function" for node in program.result().graph.nodes) < 10


@pytest.mark.parametrize("count", [0, 1, 200])
def test_the_cpu_suppresses_the_boxes_that_a_gpu_would(count):
    noise = torch.rand(count, 5, generator=torch.Generator().manual_seed(0))
    boxes = torch.cat([noise[:, :2] * 60, noise[:, :2] * 60 + 5 + noise[:, 2:4] * 20], dim=1)
    assert ops.suppress(boxes, noise[:, 4], 0.4).tolist() == nms(boxes, noise[:, 4], 0.4).tolist()


@pytest.mark.parametrize("size", [(1, 1), (4, 4), (5, 900), (333, 517)])
def test_each_smaller_copy_holds_the_means_of_the_pixels_that_its_factor_names(size):
    frames = torch.cat([example(*size), example(*size).flip(1)])
    levels = list(pyramid(frames, smallest=1))
    assert min(levels[-1][0].shape[1:3]) < 4
    for level, factor in levels:
        means = F.avg_pool2d(frames.permute(0, 3, 1, 2).float(), factor).permute(0, 2, 3, 1)
        assert level.shape == means.shape and (level - means).abs().max() <= 2


def test_threads_that_share_a_compiled_model_at_many_sizes_each_get_their_own_answer(picture):
    finder = Lens(device="cpu").detector.graphs["finder"]
    parts = [torch.from_numpy(picture)[None, n : n + 64, : 16 * (1 + n % 5)] for n in range(40)]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(finder, parts))
    assert all(torch.equal(a[0], finder(b)[0]) for a, b in zip(together, parts, strict=True))


def test_a_start_from_compiled_models_does_not_import_torchvision(lens, photo):
    program = (
        "import sys; sys.modules.update(torchvision=None); import roadlens, roadlens.web.server;"
        "print(len(roadlens.Lens(device='cpu').analyze(sys.argv[1]).signs))"
    )
    assert subprocess.check_output([sys.executable, "-c", program, photo], text=True) == "2\n"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_two_jobs_run_side_by_side_in_a_fork_too():
    program = (
        "import os, threading; from zoo.runtime.runtime import Runtime; runtime = Runtime('cpu');"
        "runtime.overlaps = True; meet = threading.Barrier(2, timeout=20).wait;"
        "runtime.side_by_side(meet, meet); child = os.fork();"
        "print(sum(runtime.side_by_side(meet, meet))); child and os.wait()"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == ["1"] * 2


def test_a_batch_gives_each_frame_its_own_result(picture, monkeypatch):
    lens = Lens(device="cpu", backend="torch")
    frames = [picture, np.ascontiguousarray(picture // 2), np.zeros_like(picture)]
    alone = lens.analyze_frames(frames)
    monkeypatch.setattr(lens.runtime, "batch", 4)
    together = lens.analyze_frames(frames, road=[True, True, False])
    assert_alike(alone[0], together[0])
    assert_alike(alone[1], together[1])
    assert together[2].signs == [] and together[2].road is None


@pytest.mark.cuda
@needs_cuda
@pytest.mark.parametrize("models", [DEFAULTS, PAPERS])
def test_cuda_agrees_with_the_cpu(models, picture):
    reference = Lens(**models, device="cpu", backend="torch").analyze(picture)
    for scene in Lens(**models, device="cuda").analyze_frames([picture] * 3):
        assert_alike(scene, reference)


@pytest.mark.parametrize(("name", "message"), [("cuda:99", "not present"), ("tpu", "not a device")])
def test_an_absent_device_is_named(name, message):
    with pytest.raises(ModelError, match=message):
        Lens(device=name)


@pytest.mark.parametrize(
    "error", [torch.OutOfMemoryError, RuntimeError("MPS backend out of memory")]
)
def test_running_out_of_memory_halves_the_batch(error):
    runtime, fits = Runtime("cpu"), [3]
    runtime.batch = 16

    def work(part):
        if part.stop - part.start > fits[0]:
            raise error
        return list(range(20))[part]

    assert runtime.in_batches(work, 20) == list(range(20)) and runtime.batch == 2
    fits[0] = 0
    with pytest.raises(ModelError, match="does not fit"):
        runtime.in_batches(work, 1)


@pytest.mark.parametrize("size", [(1, 1), (2049, 2049), (9000, 700), (8160, 6120)])
def test_tiles_cover_every_sign_whole(size):
    windows = np.array(list(tiles(*size, 2048, 160)))
    for corner in np.random.default_rng(0).uniform(0, 1, (300, 2)) * size:
        far = np.minimum(corner + 150, size)
        assert ((windows[:, :2] <= corner) & (windows[:, 2:] >= far)).all(1).any()


def test_models_and_training_need_neither_gradio_nor_pyav(photo):
    program = (
        "import sys; sys.modules.update(gradio=None, av=None, openvino=None); import roadlens;"
        "import roadlens.training.train, roadlens.training.ablation;"
        "from roadlens.training.tasks import finder, reader, segmenter, teacher, weather, yolo;"
        "print(roadlens.Lens(backend='torch').analyze(sys.argv[1]).weather.label)"
    )
    assert subprocess.check_output([sys.executable, "-c", program, photo], text=True) == "sunny\n"


@pytest.mark.skipif(torch.cuda.is_available(), reason="with a GPU, Triton is left alone")
def test_heatmaps_work_without_triton_and_do_not_load_it():
    program = (
        "import sys, roadlens; from zoo.runtime import memory; memory.leave_out_triton();"
        "from roadlens.examples.drawn import SCENES, drawn_example;"
        "assert roadlens.analyze(drawn_example([*SCENES][0]).path, heatmaps=True).heatmaps;"
        "import torch.utils.flop_counter;"
        "assert 'torchvision' in sys.modules and not sys.modules['triton']"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=300)
    assert done.returncode == 0 and b"triton" not in done.stderr, done.stderr
