"""The models that the Zoo tab shows: the catalogue's and the host's own.

Whatever must be downloaded is downloaded here, at the start. A visitor is given only folders.
"""

from dataclasses import dataclass
from pathlib import Path

from roadlens.errors import RoadLensError
from roadlens.web.services.lenses import Lenses, ModelSet
from roadlens.web.settings import Settings
from zoo.catalogue import Entry, catalogue
from zoo.store.config import ModelConfig


@dataclass(frozen=True)
class Listed:
    name: str
    config: ModelConfig
    folder: Path | None  # None if it is on the Hub and the host has not pulled it
    megabytes: float
    tags: tuple[str, ...]  # keys of words
    from_hub: bool = False


def _listed(entry: Entry) -> Listed:
    folder, from_hub = entry.local, not entry.self_contained
    tags = ("default",) * entry.default + ("from-hub" if folder else "not-pulled",) * from_hub
    return Listed(entry.name, entry.config, folder, entry.megabytes, tags, from_hub)


def _pull(entries: dict[str, Entry], setting: str) -> None:
    for name in entries if setting == "all" else setting.replace(",", " ").split():
        if name not in entries:
            choices = ", ".join(e.name for e in entries.values() if not e.self_contained)
            raise RoadLensError(f"ROADLENS_PULL takes all, or some of {choices}; not {name}.")
        entries[name].pull()


def _public_name(name: str) -> str:
    """A folder is not named by its path. `train` leaves each model as RUN/model."""
    if not Path(name).is_dir():
        return name
    folder = Path(name).resolve()
    return folder.parent.name if folder.name == "model" else folder.name


class Shelf:
    def __init__(self, settings: Settings, lenses: Lenses) -> None:
        self._entries = {entry.name: entry for entry in catalogue()}
        _pull(self._entries, settings.pull)
        self._names = {models: dict(names) for models, names in lenses.names.items()}
        self.hosts_own = any(
            name not in self._entries or not self._entries[name].default
            for name in lenses.names["fast"].values()
        )
        self._own: dict[str, Listed] = {}
        for task, given in lenses.names["fast"].items():
            if given not in self._entries:
                name, model = _public_name(given), getattr(lenses.free("fast"), task)
                while name in self._entries or name in self._own:
                    name += "*"
                size = sum(path.stat().st_size for path in model.folder.glob("*.safetensors"))
                self._own[name] = Listed(name, model.config, model.folder, size / 1e6, ("hosts",))
                self._names["fast"][task] = name

    def names_in(self, models: ModelSet) -> dict[str, str]:
        """By task."""
        return self._names[models]

    def models(self) -> dict[str, Listed]:
        """Looked up each time, so that a model that is pulled meanwhile needs no restart."""
        return self._own | {name: _listed(entry) for name, entry in self._entries.items()}
