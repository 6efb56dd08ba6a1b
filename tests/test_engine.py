import copy

import pytest
import torch

from modeling.blocks import CBL
from roadlens.training.engine import echo
from roadlens.training.engine.optimizers import make_optimizer
from roadlens.training.engine.parallel import in_processes
from roadlens.training.engine.recording import Recorded
from roadlens.training.recipe import Schedule
from roadlens.training.synthesis import on_device


def test_an_echoed_batch_keeps_rows_together_and_forgets_old_samples(monkeypatch):
    monkeypatch.setattr(echo, "KEPT_STEPS", 5)
    torch.manual_seed(0)
    echoed = echo.Echo(200)
    for step in range(12):
        numbers = torch.tensor([2 * step, 2 * step + 1])
        batch = echoed({"x": numbers, "y": -numbers})
        assert torch.equal(batch["x"], -batch["y"])
        assert set(batch["x"].tolist()) == set(range(max(0, 2 * step - 8), 2 * step + 2))
    upright = echoed({"x": torch.ones(2, 3), "y": torch.ones(2)})
    assert torch.equal(upright["x"], torch.ones(200, 3))


def test_workers_give_their_results_in_order():
    assert list(in_processes(lambda n: n * n, range(3, 30), 2)) == [n * n for n in range(3, 30)]


def test_a_mask_is_mirrored_with_its_picture():
    torch.manual_seed(0)
    pictures = torch.rand(16, 4, 6, 3)
    turned, masks = on_device.mirror(pictures, pictures[..., 0])
    assert torch.equal(turned[..., 0], masks)
    assert 0 < (turned == pictures).flatten(1).all(1).sum() < 16


def test_a_box_follows_its_sign_when_the_crop_is_redrawn():
    torch.manual_seed(0)
    crops = torch.zeros(20, 96, 96, 3)
    crops[:, 24:84, 12:72] = 255
    moved, boxes = on_device.redraw(crops, torch.tensor([[12, 24, 72, 84]] * 20) / 96, 0.02)
    for crop, box in zip(moved[..., 0] > 127, 96 * boxes, strict=True):
        rows, columns = crop.nonzero().T
        found = torch.stack([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1])
        assert (found - box).abs().max() < 1


@pytest.mark.cuda
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs an NVIDIA GPU")
@pytest.mark.parametrize("kind", ["adamw", "muon"])
def test_recorded_steps_learn_what_plain_ones_do(kind):
    torch.manual_seed(0)
    start = torch.nn.Sequential(CBL(8, 16, 3), torch.nn.Conv2d(16, 1, 1)).cuda()
    batches = [{"x": torch.randn(4, 8, 8, 8 + n % 2, device="cuda")} for n in range(20)]

    def losses(recorded):
        network = copy.deepcopy(start)
        optimizer = make_optimizer(network, Schedule(optimizer=kind))

        def step(batch):
            loss = (network(batch["x"]) - batch["x"][:, :1]).square().mean()
            loss.backward()
            optimizer.step()
            optimizer.zero_grad()
            return loss.detach()

        learn, found = Recorded(step, optimizer) if recorded else step, []
        for n, batch in enumerate(batches):
            for group in optimizer.param_groups:
                group["lr"] = 1e-3 * n
            found.append(learn(batch))
        return torch.stack(found)

    torch.testing.assert_close(losses(True), losses(False), rtol=0.01, atol=0)
