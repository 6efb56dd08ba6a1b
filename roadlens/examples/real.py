"""Real photos, downloaded on request from pinned addresses and checked against their checksums."""

import hashlib
import http.client
import tempfile
import tomllib
import urllib.request
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from roadlens.errors import RoadLensError
from roadlens.examples import Example
from zoo.runtime.machine import cache_folder

BUNDLED = Path(__file__).parents[2] / "examples" / "real"  # where `roadlens deploy` puts them
MOST_BYTES = 20_000_000


@dataclass(frozen=True)
class Source:
    file: str
    url: str
    sha256: str
    credit: str

    def matches(self, content: bytes) -> bool:
        return hashlib.sha256(content).hexdigest() == self.sha256

    def present(self) -> Path | None:
        paths = (folder / self.file for folder in (BUNDLED, examples_cache()))
        there = (path for path in paths if path.is_file())
        return next((p for p in there if _is_whole(self, p, p.stat().st_mtime_ns)), None)


@lru_cache(maxsize=64)
def _is_whole(source: Source, path: Path, modified: int) -> bool:
    """The page asks at each request, and a file is read again only once it has changed."""
    return source.matches(path.read_bytes())


_listing = tomllib.loads((Path(__file__).parent / "sources.toml").read_text(encoding="utf-8"))
SOURCES = [Source(**entry) for entry in _listing["source"]]


def examples_cache() -> Path:
    return cache_folder() / "examples"


def real_examples(sources: Sequence[Source] = SOURCES) -> list[Example]:
    """Those that are already here."""
    return [Example(path, source.credit) for source in sources if (path := source.present())]


def download_examples(sources: Sequence[Source] = SOURCES) -> list[Example]:
    examples_cache().mkdir(parents=True, exist_ok=True)
    for source in (source for source in sources if not source.present()):
        try:
            with urllib.request.urlopen(source.url, timeout=20) as response:
                content = response.read(MOST_BYTES)
        except (OSError, http.client.HTTPException) as error:
            cause = getattr(error, "reason", error)
            raise RoadLensError(f"Cannot download {source.file}: {cause}.") from None
        if not source.matches(content):
            raise RoadLensError(f"Cannot use {source.file}: its checksum is not the expected one.")
        with tempfile.NamedTemporaryFile(dir=examples_cache(), delete=False) as partial:
            partial.write(content)
        Path(partial.name).replace(examples_cache() / source.file)
    return real_examples(sources)
