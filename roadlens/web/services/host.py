"""Everything of the host's that a view may use."""

from pathlib import Path

from roadlens.errors import RoadLensError
from roadlens.examples import Example
from roadlens.examples.offer import offered_clip, offered_photos
from roadlens.web.services.cache import Cache
from roadlens.web.services.clips import Clips
from roadlens.web.services.lenses import Lenses
from roadlens.web.services.photos import Photo, Photos
from roadlens.web.services.shelf import Shelf
from roadlens.web.services.storage import Storage
from roadlens.web.services.workers import Workers
from roadlens.web.settings import Settings
from roadlens.words import word

EXAMPLE = "example:"  # a visitor names a file by this and an example's name, or by an upload's path


class NothingChosenError(RoadLensError):
    """A view needs a photo, and the visitor has removed theirs."""


def example_photo(example: Example) -> Photo:
    return Photo(example.path, example.credit, example.path.stat().st_mtime_ns)


class Host:
    def __init__(self, settings: Settings) -> None:
        self.settings, keep_seconds = settings, 60 * settings.keep_minutes
        self.lenses = Lenses(settings)
        self.shelf = Shelf(settings, self.lenses)
        self.storage = Storage(keep_seconds, settings.total_bytes, settings.visitor_bytes)
        self.workers = Workers()
        self.photos = Photos(self.lenses, keep_seconds)
        self.clips = Clips(self.storage, self.workers, 60 * settings.max_minutes)
        self.cameras = Cache(200_000, keep_seconds=60)  # each visitor's tracks in Live

    def photo(self, name: str, visitor: str) -> Photo:
        if not name:
            raise NothingChosenError(word("start-here"))
        if not name.startswith(EXAMPLE):
            return Photo(self.storage.upload(name, visitor))
        for example in offered_photos(self.settings.examples):
            if EXAMPLE + example.path.name == name:
                return example_photo(example)
        raise RoadLensError(word("example-gone"))

    def clip(self, name: str, visitor: str) -> tuple[Path, str]:
        """The file, and its credit."""
        if name == EXAMPLE:
            example = offered_clip(self.settings.examples)
            return example.path, example.credit
        return self.storage.upload(name, visitor), ""

    def close(self) -> None:
        self.clips.close()
        self.workers.close()
        self.storage.close()
