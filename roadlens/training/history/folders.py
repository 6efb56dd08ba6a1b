"""A run's folder holds one run only. Another one that is found there is moved, never overwritten."""

import copy
import itertools
import json
import math
from pathlib import Path
from typing import Any

from roadlens.training.engine.optimizers import learning_rate
from roadlens.training.history.checkpoint import network_identity, read_checkpoint
from roadlens.training.tasks import Run, TrainingTask

Identity = dict[str, Any]
RECORD = "run.json"
CHANGES = {
    "recipe": "another recipe",
    "data": "other data",
    "models": "another earlier stage or model",
    "processes": "another number of processes",
}


def is_trained(run: Run, identity: Identity) -> bool:
    """Whether this very run has finished, in its folder or among those that were moved aside."""
    folder = _find(run, identity)
    return bool(folder and (folder / "model" / "README.md").exists())  # the card is written last


def claim(run: Run, identity: Identity, task: TrainingTask | None = None) -> str | None:
    """Make the run's folder that of this identity, and return what to tell the user.

    `task` is given if there is training left to do.
    """
    folder, own, stored = run.folder, _find(run, identity), _identity(run.folder)
    if own == folder:
        return None
    if task and not own and _can_go_on(task, stored, identity):
        unchecked = not stored and (folder / "checkpoint.pt").exists()
        return f"{folder} has no record of its data. Resuming it as it is." if unchecked else None
    news = None
    if folder.exists():
        places = (_shelf(run) / f"{folder.name}-{number}" for number in itertools.count(1))
        place = next(place for place in places if not place.exists())
        place.parent.mkdir(exist_ok=True)
        folder.rename(place)
        changes = [text for key, text in CHANGES.items() if stored and stored[key] != identity[key]]
        cause = " and ".join(changes) or "no record of its recipe and data"
        news = f"{folder} held a run with {cause}. That run is now in {place}."
    if own:
        own.rename(folder)
    return news


def write_identity(run: Run, identity: Identity) -> None:
    partial = run.folder / f"{RECORD}.partial"
    partial.write_text(json.dumps(identity, indent=1), encoding="utf-8")
    partial.replace(run.folder / RECORD)


def _shelf(run: Run) -> Path:
    return run.runs / "replaced"


def _find(run: Run, identity: Identity) -> Path | None:
    moved = [p for p in _shelf(run).glob("*") if p.name.rpartition("-")[0] == run.folder.name]
    return next((folder for folder in (run.folder, *moved) if _identity(folder) == identity), None)


def _identity(folder: Path) -> Identity | None:
    record = folder / RECORD
    return json.loads(record.read_bytes()) if record.exists() else None


def _can_go_on(task: TrainingTask, stored: Identity | None, identity: Identity) -> bool:
    """Whether the steps that an unfinished run has taken are those that this one would have taken.

    That is so when only its length changed, and the learning rate had not begun to fall. The
    first release kept no record, so there the network and the learning rate are all we can check.
    """
    folder = task.run.folder
    if (folder / "model").exists():
        return False
    if not (folder / "checkpoint.pt").exists():
        return True
    if stored and _without_length(stored) != _without_length(identity):
        return False
    state = read_checkpoint(folder / "checkpoint.pt")
    step, group = state["progress"]["step"], state["optimizer"]["param_groups"][0]
    steps, per_epoch = task.length(identity["processes"])
    rate = group["share"] * learning_rate(task.run.recipe.schedule, step - 1, steps, per_epoch)
    same_network = state["identity"] == network_identity(task.config)
    return same_network and step < steps and math.isclose(group["lr"], rate)


def _without_length(identity: Identity) -> Identity:
    identity = copy.deepcopy(identity)
    for key in ("steps", "epochs"):
        identity["recipe"].setdefault("schedule", {}).pop(key, None)
    return identity
