"""The one training loop: seeded, resumable, on any device and any number of processes."""

import copy
import json
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch
from accelerate import Accelerator
from accelerate.utils import DistributedDataParallelKwargs, send_to_device
from torch import nn
from tqdm import tqdm

from roadlens.errors import DataError
from roadlens.evaluation.plots import training_curves
from roadlens.training.engine.optimizers import learning_rate, make_optimizer
from roadlens.training.engine.parallel import in_processes
from roadlens.training.history.checkpoint import Checkpoint, Progress
from roadlens.training.tasks import Batch, TrainingTask, device_of, part
from zoo.registry import save_network
from zoo.runtime.devices import choose_device, cpu_has_bf16
from zoo.runtime.quantization import measure_ranges
from zoo.store.config import Ranges

CHECKPOINT_SECONDS = 60
RANGE_BATCHES = 12


def batch_of_step(task: TrainingTask, process: int, step: int) -> Batch:
    """It depends on the seed, the step and the process alone, so that a run can resume."""
    return task.batch(np.random.default_rng([task.run.recipe.seed, step, process]))


def precision_for(device: torch.device) -> str:
    """bf16 where the hardware has it. Older cards, such as the T4, only emulate it, and slowly."""
    if device.type == "cuda":
        return "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"
    return "bf16" if device.type == "cpu" and cpu_has_bf16() else "no"


def make_accelerator(device: str | None = None) -> Accelerator:
    chosen = choose_device(device)
    if chosen.index:
        raise DataError(f"To train on {chosen}, set CUDA_VISIBLE_DEVICES={chosen.index}.")
    unused = DistributedDataParallelKwargs(find_unused_parameters=True)
    return Accelerator(
        mixed_precision=precision_for(chosen), cpu=chosen.type == "cpu", kwargs_handlers=[unused]
    )


def fit(task: TrainingTask, accelerator: Accelerator, on_start: Callable[[], None]) -> Path:
    """Train, or go on training, and return the folder of the checkpoint that validated best."""
    run, schedule, device = task.run, task.run.recipe.schedule, accelerator.device
    steps, per_epoch = task.length(accelerator.num_processes)
    torch.manual_seed(run.recipe.seed)
    network = task.network()
    learner = task.learner(network).to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    frozen = [part(learner, n, "schedule.frozen").requires_grad_(False) for n in schedule.frozen]
    wrapped, optimizer = accelerator.prepare(learner, make_optimizer(learner, schedule))
    checkpoint = Checkpoint(task, learner, optimizer)
    progress = checkpoint.load()
    if accelerator.is_main_process:
        on_start()

    make = partial(batch_of_step, task, accelerator.process_index)
    batches = in_processes(make, range(progress.step, steps), run.workers)
    quiet = not accelerator.is_main_process
    bar = tqdm(batches, run.folder.name, steps, initial=progress.step, disable=quiet, mininterval=2)
    learner.eval()
    for batch in bar:
        torch.manual_seed(run.recipe.seed * 1_000_003 + progress.step)
        if not learner.training:
            wrapped.train()
            for module in frozen:
                module.eval()
        for group in optimizer.param_groups:
            group["lr"] = group["share"] * learning_rate(schedule, progress.step, steps, per_epoch)
        loss = task.loss(wrapped, send_to_device(batch, device))
        if not loss.isfinite():
            raise DataError(f"The loss is {loss:g} at step {progress.step}: lower schedule.lr.")
        accelerator.backward(loss)
        accelerator.clip_grad_norm_(learner.parameters(), 10.0)
        optimizer.step()
        optimizer.zero_grad()
        progress.losses.append(loss.item())
        progress.step += 1
        validating = progress.step % schedule.validate_every == 0 or progress.step == steps
        bar.set_postfix(loss=f"{np.mean(progress.losses[-50:]):.3f}", refresh=False)
        if accelerator.is_main_process:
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
            batch = send_to_device(batch_of_step(task, 0, step), device_of(learner))
            task.loss(learner, batch)

    spared = tuple(task.run.recipe.in_floats)
    return {k: v for k, v in measure_ranges(network, run).items() if not k.startswith(spared)}


def _validate(task: TrainingTask, learner: nn.Module, progress: Progress) -> str:
    with torch.no_grad():
        figures = task.validate(learner.eval())
    score = next(iter(figures.values()))
    if score >= progress.best_score or not progress.best_weights:
        progress.best_score, progress.best_weights = score, copy.deepcopy(learner.state_dict())
    progress.validations.append({"step": progress.step, **figures})
    (task.run.folder / "validation.json").write_text(json.dumps(progress.validations, indent=1))
    training_curves(progress.losses, progress.validations, task.run.folder / "curves.png")
    return f"step {progress.step}: " + ", ".join(f"{k} {v:.4f}" for k, v in figures.items())
