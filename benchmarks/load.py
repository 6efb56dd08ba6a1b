"""A class at once, and a long day, against a server of our own on loopback. Bounded in count."""

import base64
import io
import os
import secrets
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import httpx
from gradio_client import handle_file
from PIL import Image

from benchmarks.inputs import Inputs
from benchmarks.interfaces import Page, running_page, seconds
from roadlens.examples.drawn import draw_scene


class Visitor:
    """Sends what the page sends."""

    def __init__(self, page: Page, http: httpx.Client) -> None:
        self.api, self.http = f"{page.url}gradio_api", http
        self.state: dict[str, Any] = {"visitor": secrets.token_hex(6)}
        components = http.get(f"{page.url}config").json()["components"]
        self.component = next(c["id"] for c in components if c["type"] == "html")

    def ask(self, view: str, **more: Any) -> str:
        """The HTML of a view, such as "photo-heat"."""
        request = {"component_id": self.component, "fn_name": "ask", "session_hash": "benchmark"}
        request["data"] = {"name": view, "state": self.state | more}
        answer = self.http.post(f"{self.api}/component_server/", json=request).json()
        assert not answer["problem"], answer["html"]
        return answer["html"]

    def photo(self, content: bytes, models: str = "fast") -> str:
        """Upload a photo, and return what the Photo tab first shows of it."""
        files = {"files": ("photo.jpg", content)}
        (path,) = self.http.post(f"{self.api}/upload", files=files).json()
        self.ask("open-file", subject=path)
        self.state |= {"photo": path, "models": models}
        return self.ask("photo-results")

    def heatmaps(self) -> str:
        return self.ask("photo-heat")


def _photo(number: int) -> tuple[bytes, str]:
    """Each visitor has their own shape and speed limit."""
    limit, file = (40, 50, 60, 80, 30)[number % 5], io.BytesIO()
    size = (1280 - 16 * number, 720) if number % 3 else (720, 900 + 10 * number)
    Image.fromarray(draw_scene("sunny", [(4.6, 12, [f"pl{limit}"])], size)).save(file, "JPEG")
    return file.getvalue(), f"Speed limit {limit}"


def _inside_and_live(page: Page, http: httpx.Client, photos: list[bytes]) -> Iterator[str]:
    visitors = [Visitor(page, http) for _ in photos]
    for visitor, content in zip(visitors, photos, strict=True):
        visitor.photo(content)
    with ThreadPoolExecutor(2 * len(visitors)) as pool:
        start, halves = time.perf_counter(), {}
        for view in ("inside-weather", "inside-signs"):
            halves[view] = [pool.submit(visitor.ask, view) for visitor in visitors]
        yield ""
        for view, asked in halves.items():
            assert all("data-view" in answer.result() for answer in asked)
            yield f"All open Inside at once; the last {view}: {time.perf_counter() - start:.1f} s."
    frame = f"data:image/jpeg;base64,{base64.b64encode(photos[1]).decode()}"
    live = partial(visitors[0].ask, "live-results", camera=True, repeat=True, subject=frame)
    yield f"A frame of Live, sent to answered: {1000 * seconds(live, 31):.0f} ms."


def load_table(inputs: Inputs, requests: int) -> Iterator[str]:
    photos = [_photo(number) for number in range(30)]
    with (
        tempfile.TemporaryDirectory() as folder,
        running_page(env=os.environ | {"TMPDIR": folder, "ROADLENS_KEEP_MINUTES": "0.5"}) as page,
        httpx.Client(timeout=120, trust_env=False) as http,
    ):

        def visit(number: int, models: str) -> tuple[float, float]:
            visitor, start = Visitor(page, http), time.perf_counter()
            content = photos[number][0] + secrets.token_bytes(8)  # so that no result is remembered
            assert photos[number][1] in visitor.photo(content, models), (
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
        yield from _inside_and_live(page, http, [content for content, _ in photos])
        video = page.client().submit(handle_file(inputs.clip()), api_name="/analyze_video")
        threading.Event().wait(1.5)
        yield f"\nA photo while a clip is running: {visit(1, 'fast')[0]:.1f} s."
        video.result()

        def one(number: int) -> None:
            visitor = Visitor(page, http)
            visitor.photo(photos[number % 30][0] + str(number).encode())  # a new file each time
            if number % 10 == 0:
                visitor.heatmaps()

        for start in range(0, requests, requests // 4):
            with ThreadPoolExecutor(3) as pool:
                list(pool.map(one, range(start, start + requests // 4)))
            yield f"After {start + requests // 4} more photos, a tenth with heatmaps: {state()}."
