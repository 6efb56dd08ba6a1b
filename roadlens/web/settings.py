"""What a host can change, each also as an environment variable: `keep_minutes` is ROADLENS_KEEP_MINUTES."""

import os
from typing import Any

from pydantic import BaseModel, DirectoryPath, Field, PositiveFloat, ValidationError

from roadlens.errors import RoadLensError
from zoo.errors import first_problem
from zoo.store.sources import DEFAULTS


class Settings(BaseModel):
    host: str = Field(
        default_factory=lambda: "0.0.0.0" if os.environ.get("SPACE_ID") else "127.0.0.1"
    )
    port: int | None = Field(None, ge=1, le=65535)
    password: str | None = None
    root_path: str = Field("", pattern=r"^(/[^/\s]+)*/?$")
    device: str = "auto"
    detector: str = DEFAULTS["detector"]
    segmenter: str = DEFAULTS["segmenter"]
    weather: str = DEFAULTS["weather"]
    examples: DirectoryPath | None = None
    pull: str = ""
    max_upload_mb: PositiveFloat = 1024
    max_minutes: PositiveFloat = 15
    keep_minutes: PositiveFloat = 60
    max_visitor_mb: PositiveFloat | None = None
    max_storage_mb: PositiveFloat | None = None

    @property
    def upload_bytes(self) -> int:
        return round(self.max_upload_mb * 2**20)

    @property
    def visitor_bytes(self) -> float:
        """By default there is room for the largest upload and its results."""
        return (self.max_visitor_mb or max(4096, 4 * self.max_upload_mb)) * 2**20

    @property
    def total_bytes(self) -> float:
        return self.max_storage_mb * 2**20 if self.max_storage_mb else 4 * self.visitor_bytes


def read_settings(**given: Any) -> Settings:
    values = {name: os.environ.get(f"ROADLENS_{name.upper()}") for name in Settings.model_fields}
    values |= {name: value for name, value in given.items() if value is not None}
    try:
        return Settings.model_validate({k: v for k, v in values.items() if v not in (None, "")})
    except ValidationError as error:
        raise RoadLensError(f"A setting is wrong: {first_problem(error)}.") from None
