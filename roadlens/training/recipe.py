"""A recipe: everything that decides a training run, as one TOML file."""

import csv
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, PositiveFloat, PositiveInt, ValidationError

from roadlens.errors import DataError
from zoo.errors import first_problem
from zoo.store.config import About, Preprocessing

RECIPES = Path(__file__).parent / "recipes"
Table = TypeVar("Table", bound="Strict")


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
    gamma: PositiveFloat = 0.9  # the exponential decay's factor per epoch
    warmup: int = 30
    frozen: list[str] = []  # modules that do not learn
    slow: dict[str, float] = {}  # module -> its share of the learning rate
    validate_every: PositiveInt = 200


class Recipe(Strict):
    name: str
    task: Literal["finder", "reader", "yolo", "segmenter", "teacher", "weather"]
    architecture: str
    options: dict[str, Any] = {}
    backbone: str | None = None  # a timm model on the Hub to start from
    start: str | None = None  # a RoadLens model to fine-tune
    needs: list[str] = []  # recipes whose results this one reads
    seed: int = 0
    eight_bit: bool = False  # measure what x86 processors need to run it in 8 bits
    in_floats: list[str] = []  # modules that `eight_bit` spares
    preprocessing: Preprocessing = Preprocessing()
    schedule: Schedule = Schedule()
    data: dict[str, Any] = {}  # each task has its own keys
    about: About = About()


def checked(kind: type[Table], table: dict[str, Any], where: str) -> Table:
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
    """A shipped recipe or a TOML file, changed by settings such as `schedule.steps=100`.

    `data.like` names a shipped recipe, whose `[data]` gives the keys that this one's lacks.
    """
    path = RECIPES / f"{name}.toml" if name in recipe_names() else Path(name)
    if not path.is_file():
        raise DataError(f"{name} is not a file or one of the recipes {', '.join(recipe_names())}.")
    try:
        table = {"name": path.stem} | tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise DataError(f"{path} is not valid TOML: {error}.") from None
    for setting in settings:
        _change(table, setting)
    recipe = checked(Recipe, table, f"The recipe {path.name}")
    if like := recipe.data.pop("like", None):
        if like not in recipe_names():
            raise DataError(f"data.like names {like!r}, which is not a shipped recipe.")
        recipe.data = load_recipe(like).data | recipe.data
    return recipe


def _change(table: dict[str, Any], setting: str) -> None:
    key, equals, text = setting.partition("=")
    *parents, last = key.strip().split(".")
    for parent in parents:
        table = table.setdefault(parent, {}) if isinstance(table, dict) else table
    if not equals or not isinstance(table, dict):
        raise DataError(f"{setting!r} is not a setting such as schedule.steps=100.")
    try:
        table[last] = tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:  # a bare word or a path
        table[last] = text or None
