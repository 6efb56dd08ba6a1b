"""Publishing model folders on the Hub."""

from collections.abc import Sequence
from pathlib import Path

from zoo.store import hub
from zoo.store.cards import card_files
from zoo.store.config import is_third_party, read_config
from zoo.store.sources import OWN_IDS, SHIPPED

KINDS = (".json", ".safetensors", ".md", ".png", ".onnx")


def publish(owner: str, models: Sequence[str] = (), private: bool = False) -> list[str]:
    """Upload shipped models or folders as `owner/NAME`: what ROADLENS_ZOO=owner then pulls."""
    folders = [SHIPPED / name if name in OWN_IDS else Path(name) for name in models or OWN_IDS]
    repositories = [_repository(folder) for folder in folders]  # a bad folder stops all uploads
    return [hub.upload(f"{owner}/{name}", files, private=private) for name, files in repositories]


def _repository(folder: Path) -> tuple[str, dict[str, Path | bytes]]:
    """Its name and its files."""
    config = None if is_third_party(folder) else read_config(folder)
    files: dict[str, Path | bytes] = {
        path.name: path for path in sorted(folder.iterdir()) if path.suffix in KINDS
    }
    if config:
        files |= card_files(config, folder)
    return (config and config.training.get("recipe")) or folder.resolve().name, files
