"""A class at once, and a long day, against a server of our own on loopback. Bounded in count."""

import io
import json
import os
import secrets
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import httpx
from gradio_client import handle_file
from PIL import Image

from benchmarks.inputs import Inputs
from benchmarks.interfaces import Page, running_page
from roadlens.examples.drawn import draw_scene


class Visitor:
    """Sends what the Photo tab sends."""

    def __init__(self, page: Page, http: httpx.Client, listeners: dict[str, int]) -> None:
        self.api, self.http, self.listeners = f"{page.url}gradio_api", http, listeners
        self.session = secrets.token_hex(6)

    def _call(self, name: str, *data: Any) -> str:
        request = {"data": data, "fn_index": self.listeners[name], "session_hash": self.session}
        self.http.post(f"{self.api}/queue/join", json=request).raise_for_status()
        with self.http.stream(
            "GET", f"{self.api}/queue/data?session_hash={self.session}"
        ) as events:
            for line in events.iter_lines():
                if (
                    line.startswith("data:")
                    and (event := json.loads(line[5:]))["msg"] == "process_completed"
                ):
                    return event["output"]["data"][-1]
        raise AssertionError("the server sent no result")

    def photo(self, content: bytes, models: str = "fast") -> str:
        (path,) = self.http.post(
            f"{self.api}/upload", files={"files": ("photo.jpg", content)}
        ).json()
        return self._call(
            "analyze", {"path": path, "meta": {"_type": "gradio.FileData"}}, models, 0.5, "en"
        )

    def heatmaps(self) -> str:
        return self._call("explain", None, 0.5, "en")


def _photo(number: int) -> tuple[bytes, str]:
    """Each visitor has their own shape and speed limit."""
    limit, file = (40, 50, 60, 80, 30)[number % 5], io.BytesIO()
    size = (1280 - 16 * number, 720) if number % 3 else (720, 900 + 10 * number)
    Image.fromarray(draw_scene("sunny", [(4.6, 12, [f"pl{limit}"])], size)).save(file, "JPEG")
    return file.getvalue(), f"Speed limit {limit}"


def load_table(inputs: Inputs, requests: int) -> Iterator[str]:
    photos = [_photo(number) for number in range(30)]
    with (
        tempfile.TemporaryDirectory() as folder,
        running_page(env=os.environ | {"TMPDIR": folder, "ROADLENS_KEEP_MINUTES": "0.5"}) as page,
        httpx.Client(timeout=120, trust_env=False) as http,
    ):
        config = http.get(f"{page.url}config").json()
        listeners = {d["api_name"]: d["id"] for d in reversed(config["dependencies"])}

        def visit(number: int, models: str) -> tuple[float, float]:
            visitor, start = Visitor(page, http, listeners), time.perf_counter()
            assert photos[number][1] in visitor.photo(photos[number][0], models), (
                f"visitor {number} got a wrong result"
            )
            first = time.perf_counter() - start
            assert 'data-view="attention"' in visitor.heatmaps()
            return first, time.perf_counter() - start

        def state() -> str:
            files = sum(path.is_file() for path in Path(folder).rglob("*"))
            memory = page.process.memory_info().rss / 2**20
            return f"{memory:.0f} MB, {page.process.num_fds()} open files, {files} stored files"

        for models in ("fast", "papers"):
            visit(0, models)
        yield "| 30 visitors at once | Last result, s | Last heatmap, s |\n|---|---|---|"
        for name, papers in (("fast models", 0), ("one in five on the papers' models", 6)):
            with ThreadPoolExecutor(30) as pool:
                times = list(
                    pool.map(visit, range(30), ["papers"] * papers + ["fast"] * (30 - papers))
                )
            yield f"| {name} | {max(t[0] for t in times):.1f} | {max(t[1] for t in times):.1f} |"
        video = page.client().submit(handle_file(inputs.clip(1280, 720)), api_name="/analyze_video")
        threading.Event().wait(1.5)
        yield f"\nA photo while a clip is running: {visit(1, 'fast')[0]:.1f} s."
        video.result()

        def one(number: int) -> None:
            visitor = Visitor(page, http, listeners)
            visitor.photo(photos[number % 30][0] + str(number).encode())  # a new file each time
            if number % 10 == 0:
                visitor.heatmaps()

        for start in range(0, requests, requests // 4):
            with ThreadPoolExecutor(3) as pool:
                list(pool.map(one, range(start, start + requests // 4)))
            yield f"After {start + requests // 4} more photos, a tenth with heatmaps: {state()}."
