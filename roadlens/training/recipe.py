"""A recipe: everything that decides how one model is trained, as one TOML file.

Top-level keys describe the training. Optional `[[stages]]` tables split it into runs that follow
each other. Each has a `name` and overrides top-level keys; within `[schedule]`, `[data]` and the
other tables it overrides key by key.
"""

import copy
import csv
import re
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, PositiveInt, ValidationError

from roadlens.errors import DataError
from zoo.errors import first_problem
from zoo.store.config import About, Preprocessing

RECIPES = Path(__file__).parent / "recipes"
CARDS = RECIPES / "cards"  # the `[about]` table of each shipped recipe


class Strict(BaseModel):
    """A table in which a misspelt key is an error."""

    model_config = ConfigDict(extra="forbid")


class Schedule(Strict):
    steps: PositiveInt | None = None  # if absent, `epochs` decides
    epochs: PositiveInt = 10
    batch: PositiveInt = 16  # per process
    optimizer: Literal["adamw", "sgd", "muon"] = "adamw"
    muon_width: PositiveInt = 256  # wider layers use AdamW: Muon would cost more than the batch
    lr: PositiveFloat = 1e-3
    weight_decay: float = 0.02
    decay: Literal["linear", "exponential"] = "linear"
    hold: float = Field(default=0.4, ge=0, lt=1)  # the share of the run before a linear decay
    gamma: PositiveFloat = 0.9  # the exponential decay's factor per epoch
    warmup: int = 30
    frozen: list[str] = []  # modules that do not learn
    lr_scale: dict[str, float] = {}  # module -> the factor on its learning rate
    validate_every: PositiveInt = 200


class Recipe(Strict):
    """One stage with every key resolved. A whole recipe is its last stage."""

    name: str
    stage: str | None = None  # its name, if the file has stages
    earlier: list["Recipe"] = []  # the stages before it
    task: Literal["finder", "reader", "tuner", "yolo", "segmenter", "teacher", "weather"]
    architecture: str
    options: dict[str, Any] = {}
    backbone: str | None = None  # a timm model on the Hub to start from
    start: str | None = None  # a RoadLens model or an earlier stage to fine-tune
    needs: list[str] = []  # shipped recipes whose models this one reads, such as a teacher
    seed: int = 0
    eight_bit: bool = False  # measure what x86 processors need to run it in 8 bits
    in_floats: list[str] = []  # modules that `eight_bit` spares
    preprocessing: Preprocessing = Preprocessing()
    schedule: Schedule = Schedule()
    data: dict[str, Any] = {}  # each task has its own keys
    about: About = About()


def checked[Table: Strict](kind: type[Table], table: dict[str, Any], where: str) -> Table:
    try:
        return kind.model_validate(table)
    except ValidationError as error:
        raise DataError(f"{where} has a bad value at {first_problem(error)}.") from None


def label_rows(name: str | None) -> list[dict[str, str]]:
    """The rows of a CSV that a recipe names: one beside the shipped recipes, or a full path."""
    if not name:
        return []
    with (RECIPES / name).open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def recipe_names() -> list[str]:
    return sorted(path.stem for path in RECIPES.glob("*.toml"))


def load_recipe(name: str, settings: Sequence[str] = ()) -> Recipe:
    """A shipped recipe or a TOML file, changed by settings.

    `schedule.steps=100` changes every stage, and `stages.NAME.schedule.steps=100` changes one.
    """
    path = RECIPES / f"{name}.toml" if name in recipe_names() else Path(name)
    if not path.is_file():
        raise DataError(f"{name} is not a file or one of the recipes {', '.join(recipe_names())}.")
    top = {"name": path.stem} | _read_toml(path)
    if name in recipe_names() and (CARDS / path.name).is_file():
        top["about"] = _read_toml(CARDS / path.name)
    stages = _stage_tables(top, path)
    for setting in settings:
        one = re.fullmatch(r"stages\.([^.=]+)\.(.*)", setting)
        if one and one[1] not in stages:
            raise DataError(f"The recipe {path.name} has no stage {one[1]!r}.")
        for table in [stages[one[1]]] if one else stages.values():
            _change(table, one[2] if one else setting)
    resolved: list[Recipe] = []
    for stage, table in stages.items():
        where = f"The stage {stage} of {path.name}" if stage else f"The recipe {path.name}"
        recipe = checked(Recipe, table | {"stage": stage, "earlier": list(resolved)}, where)
        if like := recipe.data.pop("like", None):  # a shipped recipe gives the keys that it lacks
            if like not in recipe_names():
                raise DataError(f"data.like names {like!r}, which is not a shipped recipe.")
            recipe.data = load_recipe(like).data | recipe.data
        resolved.append(recipe)
    return resolved[-1]


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise DataError(f"{path} is not valid TOML: {error}.") from None


def _stage_tables(top: dict[str, Any], path: Path) -> dict[str | None, dict[str, Any]]:
    """Each stage's keys laid over the top-level ones. A file without stages has one, unnamed."""
    listed = top.pop("stages", [])
    if not isinstance(listed, list) or not all(isinstance(own, dict) for own in listed):
        raise DataError(f"{path}: write each stage as a [[stages]] table.")
    for table in (top, *listed):
        if isinstance(schedule := table.get("schedule"), dict) and "slow" in schedule:
            schedule["lr_scale"] = schedule.pop("slow")  # its name in users' stored recipes
    stages: dict[str | None, dict[str, Any]] = {}
    for own in listed:
        name = own.pop("name", None)
        if not isinstance(name, str) or not re.fullmatch(r"[\w-]+", name) or name in stages:
            raise DataError(
                f"{path}: each stage needs its own name, of letters, digits and dashes."
            )
        stages[name] = table = copy.deepcopy(top)
        for key, value in own.items():
            both_tables = isinstance(value, dict) and isinstance(table.get(key), dict)
            table[key] = table[key] | value if both_tables else value
    return stages or {None: top}


def _change(table: dict[str, Any], setting: str) -> None:
    key, equals, text = setting.partition("=")
    *parents, last = re.sub(r"^schedule\.slow\b", "schedule.lr_scale", key.strip()).split(".")
    for parent in parents:
        table = table.setdefault(parent, {}) if isinstance(table, dict) else table
    if not equals or not isinstance(table, dict):
        raise DataError(f"{setting!r} is not a setting such as schedule.steps=100.")
    try:
        table[last] = tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:  # a bare word or a path
        table[last] = text or None
