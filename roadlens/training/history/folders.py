"""A run's folder holds one run only. Another one that is found there is moved, never overwritten."""

import copy
import itertools
import json
from pathlib import Path
from typing import Any

import torch

from roadlens.training.optimizers import learning_rate
from roadlens.training.recipe import Schedule
from roadlens.training.tasks import Run

RECORD = "run.json"
CHANGES = {
    "recipe": "another recipe",
    "data": "other data",
    "models": "another earlier stage or model",
    "processes": "another number of processes",
}


def claim(run: Run, identity: dict[str, Any]) -> str | None:
    """Make the run's folder that of this identity. Returns what to tell the user."""
    folder, shelf, news = run.folder, run.runs / "replaced", None
    stored = _identity(folder)
    if folder.exists() and stored != identity and not _can_go_on(run, stored, identity):
        places = (shelf / f"{folder.name}-{number}" for number in itertools.count(1))
        place = next(place for place in places if not place.exists())
        shelf.mkdir(exist_ok=True)
        folder.rename(place)
        changes = [text for key, text in CHANGES.items() if stored and stored[key] != identity[key]]
        cause = " and ".join(changes) or "no record of its recipe and data"
        news = f"{folder} held a run with {cause}. That run is now in {place}."
    for place in sorted(shelf.glob(f"{folder.name}-*")):
        if not folder.exists() and _identity(place) == identity:
            place.rename(folder)
    folder.mkdir(parents=True, exist_ok=True)
    partial = folder / f"{RECORD}.partial"
    partial.write_text(json.dumps(identity, indent=1), encoding="utf-8")
    partial.replace(folder / RECORD)
    return news


def is_finished(folder: Path) -> bool:
    return (folder / "model" / "README.md").exists()  # the card is written last


def _identity(folder: Path) -> dict[str, Any] | None:
    record = folder / RECORD
    return json.loads(record.read_bytes()) if record.exists() else None


def _can_go_on(run: Run, stored: dict[str, Any] | None, identity: dict[str, Any]) -> bool:
    """Whether the steps taken so far are those that this run would have taken."""
    checkpoint, schedule = run.folder / "checkpoint.pt", run.recipe.schedule
    if (run.folder / "model").exists():
        return False
    if not checkpoint.exists() or not stored:
        return True
    before, now = copy.deepcopy(stored), copy.deepcopy(identity)
    old_steps = before["recipe"].get("schedule", {}).pop("steps", None)
    now["recipe"].get("schedule", {}).pop("steps", None)
    if before != now or not old_steps or not schedule.steps:
        return False
    step = torch.load(checkpoint, map_location="cpu", mmap=True)["progress"]["step"]
    return step < schedule.steps and _same_rates(schedule, step, old_steps, schedule.steps)


def _same_rates(schedule: Schedule, step: int, *lengths: int) -> bool:
    return (
        len({learning_rate(schedule, step - 1, steps, steps_per_epoch=1) for steps in lengths}) == 1
    )
