"""`config.json`: the record that ties a model's weights to its classes, input and figures."""

import json
import math
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field, PositiveFloat, PositiveInt, ValidationError, model_validator

from zoo.errors import ModelError, first_problem

FORMAT_VERSION = 1
Task = Literal["detector", "segmenter", "weather"]
Ranges = dict[str, tuple[float, float]]  # a convolution's name -> its lowest and highest input


class Preprocessing(BaseModel):
    """How a picture becomes a network's input. Detectors have no `size`: they see every pixel."""

    size: tuple[PositiveInt, PositiveInt] | None = None  # width, height
    keep_aspect: bool = False  # if so, `size` gives the area and not the shape
    mean: tuple[float, float, float] = (0.485, 0.456, 0.406)
    std: tuple[PositiveFloat, PositiveFloat, PositiveFloat] = (0.229, 0.224, 0.225)

    def input_size(self, width: int, height: int) -> tuple[int, int]:
        """The width and height at which the network sees a picture of this size."""
        if self.size is None or not self.keep_aspect:
            return self.size or (width, height)
        side = math.sqrt(self.size[0] * self.size[1])
        stretch = math.sqrt(min(max(width / height, 1 / 4), 6))
        return max(1, round(side * stretch / 32)) * 32, max(1, round(side / stretch / 32)) * 32


class About(BaseModel):
    """The prose of a model card."""

    summary: str = ""
    terms: str = "The terms of the data that it was trained on apply."
    credits: list[str] = []
    failures: list[str] = []
    base_model: str | None = None


class ModelConfig(BaseModel):
    format_version: int = FORMAT_VERSION
    task: Task
    architecture: str
    options: dict[str, Any] = {}
    classes: list[str] = Field(min_length=1)
    families: dict[str, str] = {}  # class -> the class to answer when unsure of it
    thresholds: dict[str, float] = {}  # class -> the belief below which its family is answered
    preprocessing: Preprocessing = Preprocessing()
    input_ranges: Ranges = {}  # for 8-bit arithmetic
    figures: dict[str, dict[str, float]] = {}  # data set -> measure -> value
    about: About = About()
    training: dict[str, Any] = {}  # the recipe that made it

    @model_validator(mode="after")
    def _families_are_classes(self) -> "ModelConfig":
        if strangers := set(self.families.values()) - set(self.classes):
            raise ValueError(f"the family {min(strangers)} is not a class")
        return self

    @model_validator(mode="after")
    def _ranges_hold_zero(self) -> "ModelConfig":
        for name, (low, high) in self.input_ranges.items():
            if not -math.inf < low <= 0 <= high < math.inf:
                raise ValueError(f"the input range of {name} does not include 0")
        return self


def _read_json(folder: Path) -> dict[str, Any]:
    path = folder / "config.json"
    try:
        raw = json.loads(path.read_bytes())
    except OSError:
        cause = "it has no config.json" if folder.exists() else "it does not exist"
        raise ModelError(f"{folder} is not a model folder: {cause}.") from None
    except ValueError as error:
        raise ModelError(f"{path} is not valid JSON: {error}.") from None
    return raw if isinstance(raw, dict) else {}


def is_third_party(folder: Path) -> bool:
    """Whether the folder holds a model of the transformers library."""
    raw = _read_json(folder)
    return "model_type" in raw and "format_version" not in raw


def read_config(folder: Path) -> ModelConfig:
    path, raw = folder / "config.json", _read_json(folder)
    version = raw.get("format_version")
    if not isinstance(version, int):
        raise ModelError(f"{path} is not a RoadLens model: it has no format_version.")
    if version > FORMAT_VERSION:
        raise ModelError(
            f"{folder} is in model format {version} and this RoadLens reads up to "
            f"{FORMAT_VERSION}: upgrade RoadLens."
        )
    try:
        return ModelConfig.model_validate(raw)
    except ValidationError as error:
        raise ModelError(f"{path} has a bad value at {first_problem(error)}.") from None


def write_config(config: ModelConfig, folder: Path) -> None:
    (folder / "config.json").write_text(config.model_dump_json(indent=2) + "\n", encoding="utf-8")
