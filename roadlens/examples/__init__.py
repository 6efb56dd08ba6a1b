"""What the page offers to click: scenes that we draw, real photos, or a folder of the host's."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Example:
    path: Path
    credit: str  # or "drawn"
