"""The models that RoadLens knows by name."""

from dataclasses import dataclass
from pathlib import Path

from zoo import registry
from zoo.predictors import third_party
from zoo.store import hub
from zoo.store.config import ModelConfig, read_config
from zoo.store.folder import WEIGHTS
from zoo.store.sources import DEFAULTS, OWN_IDS, locate

GUESTS = Path(__file__).parent / "guests"  # our descriptions of other people's models


@dataclass(frozen=True)
class Entry:
    name: str
    config: ModelConfig
    folder: Path | None  # None for a guest, which is on the Hub

    @property
    def default(self) -> bool:
        return self.name in DEFAULTS.values()

    @property
    def repository(self) -> str | None:
        """What it needs from the Hub: itself if it is a guest, or else perhaps a backbone."""
        if self.folder is None:
            return self.name
        backbone = registry.architecture(self.config).backbone
        return backbone(self.config) if backbone else None

    @property
    def self_contained(self) -> bool:
        """Whether it runs with no download and no extra."""
        return self.repository is None

    @property
    def local(self) -> Path | None:
        """A folder that loads with no request to the Hub, or None if it has not been pulled."""
        if self.repository is None:
            return self.folder
        pulled = hub.cached(self.repository) if third_party.installed() else None
        return pulled and (self.folder or pulled)

    def pull(self) -> None:
        """Download what it needs, without loading it."""
        if self.repository:
            third_party.require()
            hub.download(self.repository)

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
