import torch

from roadlens.training.engine import echo
from roadlens.training.engine.parallel import in_processes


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
