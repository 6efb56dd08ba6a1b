"""Visitors' uploads and results: in one private folder, under unguessable names, within limits.

Each upload and each set of results is one subfolder. When space runs out, for one visitor or in
all, those that have gone unused for longest are deleted early.
"""

import contextlib
import os
import secrets
import shutil
import tempfile
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote

from filelock import FileLock

from roadlens.errors import RoadLensError
from roadlens.words import word

PREFIX = "roadlens-page-"
LOCK = ".lock"  # held while the server lives, so that a killed server's folder can be told


class ExpiredError(RoadLensError):
    """An upload is no longer here."""


@dataclass
class _Entry:
    size: int = 0
    used: float = field(default_factory=time.time)
    visitors: set[str] = field(default_factory=set)  # Gradio keeps equal uploads once
    holds: int = 0
    forgotten: bool = False


def _files(folder: Path) -> Iterator[os.stat_result]:
    for parent, _, names in os.walk(folder):
        for name in names:
            with contextlib.suppress(OSError):  # a running job moves its files
                yield Path(parent, name).stat()


def _delete_abandoned_folders() -> None:
    for folder in Path(tempfile.gettempdir()).glob(f"{PREFIX}*"):
        with contextlib.suppress(OSError):  # a lock that is held, or another user's folder
            if not folder.is_symlink() and (folder / LOCK).exists():
                with FileLock(folder / LOCK, timeout=0):
                    shutil.rmtree(folder, ignore_errors=True)


class Storage:
    def __init__(self, keep_seconds: float, total_bytes: float, visitor_bytes: float) -> None:
        _delete_abandoned_folders()
        self.root = Path(tempfile.mkdtemp(prefix=PREFIX)).resolve()
        self._alive = FileLock(self.root / LOCK, thread_local=False)
        self._alive.acquire()
        self.keep_seconds, self._visitor_bytes = keep_seconds, visitor_bytes
        self._total_bytes = min(total_bytes, shutil.disk_usage(self.root).free / 2)
        self._entries: dict[Path, _Entry] = {}
        self._arriving = 0
        self._lock = threading.RLock()
        self._closed = threading.Event()
        os.environ["GRADIO_TEMP_DIR"] = str(self.root)  # so that uploads land here too
        threading.Thread(target=self._keep_sweeping, daemon=True).start()

    def _folder(self, path: Path) -> Path:
        return self.root / path.relative_to(self.root).parts[0]

    def _measure(self, path: Path) -> _Entry:
        folder = self._folder(path)
        entry = self._entries.setdefault(folder, _Entry())
        entry.size, entry.used = sum(file.st_size for file in _files(folder)), time.time()
        return entry

    def _delete(self, folder: Path) -> None:
        self._entries.pop(folder, None)
        shutil.rmtree(folder, ignore_errors=True)

    def _fit(self, limit: float, complaint: str, visitor: str | None = None) -> None:
        """Bring all files, or one visitor's, under a limit. If that cannot be, delete nothing."""
        entries = [
            (folder, entry)
            for folder, entry in self._entries.items()
            if visitor is None or visitor in entry.visitors
        ]
        excess = sum(entry.size for _, entry in entries) - limit
        if excess <= 0:
            return
        if sum(entry.size for _, entry in entries if entry.holds) > limit:
            raise RoadLensError(word(complaint))
        for folder, entry in sorted(entries, key=lambda pair: pair[1].used):
            if excess > 0 and not entry.holds:
                excess -= entry.size
                self.forget(folder, visitor) if visitor else self._delete(folder)

    def check(self, visitor: str, path: Path) -> None:
        """Make room for what `path` has grown to, or say that there is none."""
        with self._lock:
            self._measure(path)
            self._fit(self._visitor_bytes, "over-your-share", visitor)
            self._fit(self._total_bytes - self._arriving, "server-full")

    @contextlib.contextmanager
    def receiving(self, size: int) -> Iterator[None]:
        """Room for an upload while it arrives."""
        with self._lock:
            self._fit(self._total_bytes - self._arriving - size, "server-full")
            self._arriving += size
        try:
            yield
        finally:
            with self._lock:
                self._arriving -= size

    def received(self, name: str) -> None:
        with self._lock:
            self._measure(Path(name)).forgotten = False

    def upload(self, name: Any, visitor: str) -> Path:
        """The file that a message names, if it was uploaded. It now counts as this visitor's."""
        path = Path(name).resolve() if isinstance(name, str) and "\0" not in name else None
        if path is None or path.parent.parent != self.root:
            raise RoadLensError(word("upload-only"))
        with self._lock:
            if not os.path.isfile(path):
                raise ExpiredError(word("expired"))
            entry = self._measure(path)
            if visitor not in entry.visitors:
                entry.visitors.add(visitor)
                with self.holding(path):
                    self.check(visitor, path)
        return path

    def new_folder(self, visitor: str) -> Path:
        folder = self.root / secrets.token_hex(16)
        with self._lock:
            folder.mkdir()
            self._measure(folder).visitors.add(visitor)
        return folder

    def url(self, path: str | Path) -> str:
        """Relative to the page. It does not show where the file is on the server."""
        return f"files/{quote(Path(path).relative_to(self.root).as_posix())}"

    @contextlib.contextmanager
    def holding(self, *paths: Path) -> Iterator[None]:
        """Spare these while a job waits for them or works on them. The host's files need no care."""
        ours = [path for path in paths if path.is_relative_to(self.root)]
        with self._lock:
            for path in ours:
                self._measure(path).holds += 1
        try:
            yield
        finally:
            with self._lock:
                for path in ours:
                    entry = self._measure(path)
                    entry.holds -= 1
                    if entry.forgotten and not entry.holds:
                        self._delete(self._folder(path))

    def forget(self, path: Path, visitor: str) -> None:
        """Delete what a visitor has replaced, as soon as nobody else needs it."""
        with self._lock:
            if entry := self._entries.get(self._folder(path)):
                entry.visitors.discard(visitor)
                entry.forgotten = not entry.visitors
                if entry.forgotten and not entry.holds:
                    self._delete(self._folder(path))

    def sweep(self) -> None:
        """Delete whatever has gone unused for too long, broken-off uploads included."""
        for path in self.root.iterdir():
            with self._lock, contextlib.suppress(OSError):
                entry = self._entries.get(path) or _Entry(used=path.stat().st_mtime)
                old = time.time() - entry.used > self.keep_seconds
                if old and not entry.holds and path.name != LOCK:
                    self._delete(path) if path.is_dir() else path.unlink()

    def _keep_sweeping(self) -> None:
        while not self._closed.wait(min(60, self.keep_seconds / 4)):
            self.root.mkdir(mode=0o700, exist_ok=True)  # a system cleaner may have taken it
            self.sweep()

    def close(self) -> None:
        self._closed.set()
        self._alive.release()
        shutil.rmtree(self.root, ignore_errors=True)
