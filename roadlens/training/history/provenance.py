"""What a run is made from: its recipe, its data, the models that it reads, and the code."""

import hashlib
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import roadlens
from roadlens.datasets.files import files_in
from roadlens.media.photo import SUFFIXES
from roadlens.training.recipe import RECIPES, Recipe, label_rows
from roadlens.training.tasks import Run
from zoo.store.config import read_config
from zoo.store.folder import WEIGHTS
from zoo.store.sources import OWN_IDS, locate

DATA_SUFFIXES = {*SUFFIXES, ".txt", ".json", ".xml", ".yaml", ".yml", ".csv", ".names"}
NOT_TRAINING = {"name", "earlier", "about"}  # keys of a recipe that cannot change the weights


def identity(run: Run, settings: dict[str, Any], processes: int) -> dict[str, Any]:
    """All that decides a stage's weights. `settings` is its `[data]` with the task's defaults."""
    recipe = run.recipe.model_dump(mode="json", exclude=NOT_TRAINING, exclude_defaults=True)
    # A mean or std that is left out comes from the start model, so it differs from a stated one.
    recipe["preprocessing"] = run.recipe.preprocessing.model_dump(mode="json", exclude_unset=True)
    names = list(_strings(settings))
    return {
        "recipe": _portable(recipe),
        "data": _data_hash(run, names),
        "models": _model_hashes(run, names),
        "processes": processes,
    }


def training_record(run: Run, made_from: dict[str, Any]) -> dict[str, Any]:
    """The `training` table of a model's config."""
    earlier = [read_config(stage.folder / "model").training for stage in run.earlier()]
    code = {"version": roadlens.__version__, "commit": commit()}
    own = resolved(run.recipe) | {"data_sha256": made_from["data"], "models": made_from["models"]}
    stages = [*(record["stages"][-1] for record in earlier), own | code]
    hashes = dict.fromkeys(str(stage["data_sha256"]) for stage in stages)
    return {
        "recipe": run.recipe.name,
        **code,
        "data_sha256": hashlib.sha256("".join(hashes).encode()).hexdigest(),
        "processes": made_from["processes"],
        "stages": stages,
    }


def resolved(recipe: Recipe) -> dict[str, Any]:
    table = recipe.model_dump(mode="json", exclude=NOT_TRAINING)
    table["preprocessing"] = recipe.preprocessing.model_dump(mode="json", exclude_unset=True)
    return dict(_portable(table))


def commit() -> str | None:
    """The code's commit, in a checkout or a `git archive` of one. A wheel has only its version."""
    stamp = Path(__file__).with_name("commit.txt").read_text().strip()  # git archive fills it in
    if not stamp.startswith("$"):
        return stamp
    root = Path(roadlens.__file__).parents[1]
    if not (root / ".git").exists():
        return None
    describe = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    try:
        return (
            subprocess.run(describe, cwd=root, capture_output=True, text=True).stdout[:-1] or None
        )
    except OSError:
        return None


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str) and value:
        yield value
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


def _portable(value: Any) -> Any:
    """With each full path cut to its last part, since configs are published."""
    if isinstance(value, dict):
        return {key: _portable(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_portable(item) for item in value]
    return Path(value).name if isinstance(value, str) and Path(value).is_absolute() else value


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _model_folder(run: Run, name: str) -> Path | None:
    place = run.model(name)
    known = name == run.recipe.start or place in OWN_IDS or Path(place, WEIGHTS).is_file()
    return locate(place) if known else None


def _model_hashes(run: Run, names: list[str]) -> dict[str, str]:
    folders = {name: _model_folder(run, name) for name in _strings([run.recipe.start, names])}
    return {
        _portable(name): _sha256(folder / WEIGHTS)
        for name, folder in folders.items()
        if folder and (folder / WEIGHTS).is_file()
    }


def data_files(run: Run, names: list[str]) -> set[Path]:
    """The files that `[data]` names: by folder, by pattern, or in a CSV's `path` column."""
    files: set[Path] = set()
    for name in names:
        if name.endswith(".csv") and (RECIPES / name).is_file():
            files |= {RECIPES / name, *(run.data / row.get("path", "") for row in label_rows(name))}
        elif (run.data / name).is_dir() and not (run.data / name / WEIGHTS).exists():
            files.update(files_in(run.data / name, DATA_SUFFIXES))
        elif set(name) & set("*?[") and not Path(name).is_absolute():
            files.update(run.data.glob(name))
        else:
            files.add(run.data / name)
    return {path for path in files if path.is_file()}


def _data_hash(run: Run, names: list[str]) -> str:
    """By content and by place within the data set, so that a copy elsewhere has the same hash."""
    lines = []
    for path in data_files(run, names):
        inside = path.is_relative_to(run.data) and not path.is_relative_to(RECIPES)
        lines.append(f"{_sha256(path)} {path.relative_to(run.data).as_posix() if inside else ''}")
    return hashlib.sha256("\n".join(sorted(lines)).encode(errors="surrogateescape")).hexdigest()
