"""Visitors' uploads and results: in one private folder, under unguessable names, for a stated time."""

import contextlib
import os
import secrets
import shutil
import tempfile
import threading
import time
from pathlib import Path
from typing import Any
from urllib.parse import quote

from roadlens.errors import RoadLensError


class Storage:
    def __init__(self, keep_seconds: float) -> None:
        self.root = Path(tempfile.mkdtemp(prefix="roadlens-")).resolve()
        self.keep_seconds = keep_seconds
        self._busy: list[Path] = []
        self._closed = threading.Event()
        os.environ["GRADIO_TEMP_DIR"] = str(self.root)  # so that uploads land here too
        threading.Thread(target=self._keep_sweeping, daemon=True).start()

    def new_folder(self) -> Path:
        folder = self.root / secrets.token_hex(16)
        folder.mkdir()
        return folder

    def adopt(self, path: Path) -> str:
        """A copy of one of the host's files that the page may show, as if it had been uploaded."""
        return str(shutil.copyfile(path, self.new_folder() / path.name))

    def upload(self, payload: Any) -> Path:
        """The file that a browser's message names, if it is one that was uploaded."""
        name = payload.get("path") if isinstance(payload, dict) else None
        path = Path(name).resolve() if isinstance(name, str) and "\0" not in name else None
        if path is None or self.root not in path.parents:
            raise RoadLensError("Upload a file: the server opens nothing else.")
        return path

    @staticmethod
    def url(path: str | Path) -> str:
        """Relative to the page."""
        return f"gradio_api/file={quote(Path(path).as_posix())}"

    @contextlib.contextmanager
    def holding(self, *paths: Path) -> Any:
        """Spare these while a long job works on them."""
        self._busy += paths
        try:
            yield
        finally:
            for path in paths:
                self._busy.remove(path)

    def sweep(self) -> None:
        """Delete each upload and each result folder that was last written to too long ago."""
        for entry in self.root.iterdir():
            with contextlib.suppress(OSError):
                written = max(path.stat().st_mtime for path in [entry, *entry.rglob("*")])
                busy = any(path.is_relative_to(entry) for path in [*self._busy])
                if time.time() - written > self.keep_seconds and not busy:
                    shutil.rmtree(entry) if entry.is_dir() else entry.unlink()

    def _keep_sweeping(self) -> None:
        while not self._closed.wait(min(60, self.keep_seconds / 4)):
            self.root.mkdir(mode=0o700, exist_ok=True)  # a system cleaner may have taken it
            self.sweep()

    def close(self) -> None:
        self._closed.set()
        shutil.rmtree(self.root, ignore_errors=True)
