"""The one training loop: seeded, resumable, on any device and any number of processes."""

import copy
import json
import math
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator
from accelerate.utils import DistributedDataParallelKwargs, send_to_device
from torch import nn
from torch.utils.data import DataLoader, Dataset
from tqdm import tqdm

from roadlens.errors import DataError
from roadlens.training.optimizers import learning_rate, make_optimizer
from roadlens.training.tasks import Batch, TrainingTask, cpu_has_bf16, device_of, part
from zoo.runtime.quantization import measure_ranges
from zoo.store.config import Ranges
from zoo.store.folder import save_network

CHECKPOINT_SECONDS = 60
RANGE_BATCHES = 12


@dataclass
class Progress:
    step: int = 0
    losses: list[float] = field(default_factory=list)
    validations: list[dict[str, float]] = field(default_factory=list)
    best_score: float = -math.inf
    best_weights: dict[str, torch.Tensor] = field(default_factory=dict)


class Batches(Dataset[Batch]):
    """The batch of a step depends on the seed, the step and the process, so resuming is exact."""

    def __init__(self, task: TrainingTask, process: int) -> None:
        self.task, self.process = task, process

    def __getitem__(self, step: int) -> Batch:
        rng = np.random.default_rng([self.task.run.recipe.seed, step, self.process])
        return self.task.batch(rng)


def make_accelerator() -> Accelerator:
    if torch.cuda.is_available():
        precision = "bf16" if torch.cuda.is_bf16_supported() else "fp16"
    else:
        precision = "bf16" if cpu_has_bf16() else "no"
    unused = DistributedDataParallelKwargs(find_unused_parameters=True)
    on_cpu = not (torch.cuda.is_available() or torch.backends.mps.is_available())
    return Accelerator(mixed_precision=precision, cpu=on_cpu, kwargs_handlers=[unused])


def fit(task: TrainingTask, accelerator: Accelerator, workers: int = 0) -> Path:
    """Train, or go on training, and return the folder of the checkpoint that validated best."""
    run, schedule = task.run, task.run.recipe.schedule
    per_epoch = math.ceil(task.pictures / (schedule.batch * accelerator.num_processes))
    steps = schedule.steps or schedule.epochs * per_epoch
    torch.manual_seed(run.recipe.seed)
    network = task.network()
    learner = task.learner(network).to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    frozen = [part(learner, n, "schedule.frozen").requires_grad_(False) for n in schedule.frozen]
    wrapped, optimizer = accelerator.prepare(learner, make_optimizer(learner, schedule))
    run.folder.mkdir(parents=True, exist_ok=True)
    checkpoint = Checkpoint(task, learner, optimizer)
    progress = checkpoint.load()

    batches = DataLoader(
        Batches(task, accelerator.process_index),
        batch_size=None,
        sampler=range(progress.step, steps),
        num_workers=workers,
    )
    quiet = not accelerator.is_main_process
    bar = tqdm(batches, run.folder.name, steps, initial=progress.step, disable=quiet, mininterval=2)
    for batch in bar:
        torch.manual_seed(run.recipe.seed * 1_000_003 + progress.step)
        wrapped.train()
        for module in frozen:
            module.eval()
        for group in optimizer.param_groups:
            group["lr"] = group["share"] * learning_rate(schedule, progress.step, steps, per_epoch)
        loss = task.loss(wrapped, send_to_device(batch, accelerator.device))
        if not loss.isfinite():
            raise DataError(f"The loss is {loss} at step {progress.step}: lower schedule.lr.")
        accelerator.backward(loss)
        accelerator.clip_grad_norm_(learner.parameters(), 10.0)
        optimizer.step()
        optimizer.zero_grad()
        progress.step += 1
        progress.losses.append(loss.item())
        bar.set_postfix(loss=f"{np.mean(progress.losses[-50:]):.3f}", refresh=False)
        if accelerator.is_main_process:
            validating = progress.step % schedule.validate_every == 0 or progress.step == steps
            if validating:
                bar.write(_validate(task, learner, progress))
            if validating or time.monotonic() - checkpoint.saved > CHECKPOINT_SECONDS:
                checkpoint.save(progress)

    if accelerator.is_main_process:
        learner.load_state_dict(progress.best_weights)
        task.finish(network.eval())
        if run.recipe.eight_bit:
            task.config.input_ranges |= _input_ranges(task, network, learner)
        save_network(network, task.config, run.folder / "model")
    accelerator.wait_for_everyone()
    return run.folder / "model"


def _input_ranges(task: TrainingTask, network: nn.Module, learner: nn.Module) -> Ranges:
    def run() -> None:
        for step in range(RANGE_BATCHES):
            task.loss(learner, send_to_device(Batches(task, 0)[step], device_of(learner)))

    spared = tuple(task.run.recipe.in_floats)
    return {k: v for k, v in measure_ranges(network, run).items() if not k.startswith(spared)}


def _validate(task: TrainingTask, learner: nn.Module, progress: Progress) -> str:
    from roadlens.evaluation.plots import training_curves

    with torch.no_grad():
        figures = task.validate(learner.eval())
    score = next(iter(figures.values()))
    if score >= progress.best_score or not progress.best_weights:
        progress.best_score, progress.best_weights = score, copy.deepcopy(learner.state_dict())
    progress.validations.append({"step": progress.step, **figures})
    (task.run.folder / "validation.json").write_text(json.dumps(progress.validations, indent=1))
    training_curves(progress.losses, progress.validations, task.run.folder / "curves.png")
    return f"step {progress.step}: " + ", ".join(f"{k} {v:.4f}" for k, v in figures.items())


class Checkpoint:
    """The state of a run in one file, which is replaced whole or not at all."""

    def __init__(self, task: TrainingTask, learner: nn.Module, optimizer: Any) -> None:
        self.path = task.run.folder / "checkpoint.pt"
        self.learner, self.optimizer = learner, optimizer
        self.identity = task.config.model_dump(include={"architecture", "options", "classes"})
        self.saved = time.monotonic()

    def save(self, progress: Progress) -> None:
        state = {
            "format_version": 1,
            "identity": self.identity,
            "weights": self.learner.state_dict(),
            "optimizer": self.optimizer.state_dict(),
            "progress": vars(progress),
        }
        partial = self.path.with_suffix(".partial")
        torch.save(state, partial)
        partial.replace(self.path)
        self.saved = time.monotonic()

    def load(self) -> Progress:
        if not self.path.exists():
            return Progress()
        state = torch.load(self.path, map_location="cpu", weights_only=True)
        if state["identity"] != self.identity:
            raise DataError(
                f"{self.path} is from a run with other classes or another network: "
                "choose another --out, or delete it."
            )
        try:
            self.learner.load_state_dict(state["weights"])
            self.optimizer.load_state_dict(state["optimizer"])
        except (RuntimeError, ValueError):
            raise DataError(
                f"{self.path} is from a recipe that trained other parts: "
                "resume it with that recipe, or choose another --out."
            ) from None
        return Progress(**state["progress"])
