"""The models that RoadLens knows by name."""

from dataclasses import dataclass
from pathlib import Path

from zoo.store.config import ModelConfig, read_config
from zoo.store.folder import WEIGHTS
from zoo.store.sources import DEFAULTS, OWN_IDS, locate

GUESTS = Path(__file__).parent / "guests"  # our measurements of other people's models


@dataclass(frozen=True)
class Entry:
    name: str
    config: ModelConfig
    folder: Path | None  # None for a guest, which is pulled from the Hub when it is used

    @property
    def default(self) -> bool:
        return self.name in DEFAULTS.values()

    @property
    def self_contained(self) -> bool:
        """Whether it runs with no download and no extra."""
        return self.folder is not None and self.config.architecture != "dinov2-head"

    @property
    def megabytes(self) -> float:
        if self.folder is None:
            return float(self.config.options["megabytes"])
        return (self.folder / WEIGHTS).stat().st_size / 1e6


def catalogue() -> list[Entry]:
    folders = {name: locate(name) for name in OWN_IDS}
    own = [Entry(name, read_config(folder), folder) for name, folder in folders.items()]
    guests = sorted(GUESTS.glob("*/*/config.json"))
    return own + [
        Entry(path.parent.relative_to(GUESTS).as_posix(), read_config(path.parent), None)
        for path in guests
    ]
