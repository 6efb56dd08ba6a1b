"""Optimizers and learning-rate schedules."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from roadlens.training.recipe import Schedule


def orthogonalise(matrix: Tensor) -> Tensor:
    """Push all singular values toward one with Muon's quintic Newton-Schulz iteration.

    It iterates on the small Gram matrix, so that the wide one is multiplied only twice. A stack of
    matrices is done at once.
    """
    if matrix.shape[-2] > matrix.shape[-1]:
        return orthogonalise(matrix.mT).mT
    x = matrix / (matrix.norm(dim=(-2, -1), keepdim=True) + 1e-7)
    gram = x @ x.mT
    product = identity = torch.eye(x.shape[-2], device=x.device)
    start = 3.4445 * identity
    for _ in range(5):
        step = torch.add(start, gram, alpha=-4.7750).add_(gram @ gram, alpha=2.0315)
        gram, product = step @ gram @ step, step @ product
    return product @ x


class Muon(torch.optim.AdamW):
    """Orthogonalised momentum for the groups marked `orthogonal`, AdamW for the rest.

    PyTorch's own Muon takes no convolutions and iterates in bf16, which many CPUs only emulate.
    """

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        # A fused AdamW would be called with fp16's overflowed gradients, to skip them by itself.
        self._step_supports_amp_scaling = False

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            by_shape = defaultdict(list)
            for weight in group["params"] if group["orthogonal"] else ():
                if weight.grad is not None:
                    by_shape[weight.shape].append(weight)
            for weights in by_shape.values():
                self._orthogonal_step(weights, group["lr"], group["weight_decay"])
        super().step()

    def _orthogonal_step(self, weights: list[Any], lr: float, decay: float) -> None:
        """For weights of one shape together, which on a GPU takes hardly longer than one."""
        for weight in weights:
            if "momentum" not in self.state[weight]:  # AdamW's loader wants the step
                self.state[weight] |= {
                    "momentum": torch.zeros_like(weight),
                    "step": torch.zeros(()),
                }
        grads = [weight.grad for weight in weights]
        momenta = [self.state[weight]["momentum"] for weight in weights]
        torch._foreach_lerp_(momenta, grads, 0.1)
        ahead = torch.stack(grads).lerp_(torch.stack(momenta), 0.9)
        update = orthogonalise(ahead.flatten(2))
        as_large_as_adam = 0.2 * max(update.shape[1:]) ** 0.5
        update = (update.reshape(ahead.shape) * as_large_as_adam).add_(
            torch.stack(weights), alpha=decay
        )
        torch._foreach_sub_(weights, list(update * lr))
        for weight in weights:
            weight.grad = None  # so that AdamW passes it over


def make_optimizer(network: nn.Module, schedule: Schedule) -> torch.optim.Optimizer:
    groups: dict[tuple[float, bool, bool], list[Tensor]] = {}
    for name, weight in network.named_parameters():
        if weight.requires_grad:
            share = next((s for part, s in schedule.lr_scale.items() if name.startswith(part)), 1.0)
            narrow = weight.ndim == 4 and 8 <= min(weight.flatten(1).shape) <= schedule.muon_width
            groups.setdefault((share, weight.ndim > 1, narrow), []).append(weight)
    settings = [
        {
            "params": weights,
            "share": share,
            "weight_decay": schedule.weight_decay * decays,
            "orthogonal": narrow,
        }
        for (share, decays, narrow), weights in groups.items()
    ]
    makers: dict[str, Callable[[], torch.optim.Optimizer]] = {
        "sgd": lambda: torch.optim.SGD(settings, schedule.lr, momentum=0.9),
        "adamw": lambda: torch.optim.AdamW(settings, schedule.lr, fused=True),
        "muon": lambda: Muon(settings, schedule.lr, fused=True),
    }
    return makers[schedule.optimizer]()


def learning_rate(schedule: Schedule, step: int, steps: int, steps_per_epoch: int) -> float:
    """Warm up, then decay by the epoch (the weather paper's equation 7) or hold and fall to zero.

    Until the hold ends, the run can be resumed with another length and is the same as if it had
    had that length from the start.
    """
    warm = min(1.0, (step + 1) / max(schedule.warmup, 1))
    if schedule.decay == "exponential":
        return schedule.lr * warm * schedule.gamma ** (step // steps_per_epoch)
    return schedule.lr * warm * min(1.0, (steps - step) / ((1 - schedule.hold) * steps))
