"""The same file through the Python API, the command line and the page, timed."""

import contextlib
import json
import socket
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from roadlens.jobs.analyze import ClipJob, is_photo, save_scene
from roadlens.pipeline import Lens

ROADLENS = [sys.executable, "-m", "roadlens"]


def seconds(work: Callable[[], Any], repeats: int = 1) -> float:
    """The median of the repeats."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def through_api(lens: Lens, path: Path, heatmaps: bool = False) -> float:
    with tempfile.TemporaryDirectory() as out:
        if is_photo(path):
            return seconds(lambda: save_scene(lens.analyze(path, heatmaps), Path(out)))
        return seconds(ClipJob(lens, path, Path(out), heatmaps).run)


def through_cli(paths: list[Path], *options: str) -> tuple[list[float], float]:
    """Seconds from each record to the next (the first from the start), and peak resident MB."""
    with tempfile.TemporaryDirectory() as out:
        times = [time.perf_counter()]
        command = [*ROADLENS, "analyze", *paths, "--out", out, "--json", *options]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            peak = 0.0
            for line in process.stdout:
                assert "error" not in json.loads(line), line
                times.append(time.perf_counter())
                peak = max(peak, peak_megabytes(process.pid))
    return [after - before for before, after in zip(times, times[1:], strict=False)], peak  # noqa: RUF007


def peak_megabytes(pid: int) -> float:
    """Linux's high-water mark."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next((int(line.split()[1]) / 1024 for line in lines if line.startswith("VmHWM")), 0)


@dataclass(frozen=True)
class Page:
    url: str
    process: psutil.Process

    def client(self) -> Any:
        from gradio_client import Client

        return Client(self.url, verbose=False, analytics_enabled=False)


def through_page(client: Any, path: Path) -> float:
    from gradio_client import handle_file

    name = "/analyze_image" if is_photo(path) else "/analyze_video"
    start = time.perf_counter()
    record = client.predict(handle_file(path), api_name=name)
    assert "error" not in record, record
    return time.perf_counter() - start


@contextlib.contextmanager
def running_page(**options: Any) -> Iterator[Page]:
    """A server of our own on loopback: the only thing that the benchmarks ever call."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [*ROADLENS, "serve", "--host", "127.0.0.1", "--port", str(port)]
    process, url = (
        psutil.Popen(command, stdout=subprocess.DEVNULL, **options),
        f"http://127.0.0.1:{port}/",
    )
    try:
        for _ in range(1200):
            with contextlib.suppress(OSError), urllib.request.urlopen(url + "config"):
                break
            time.sleep(0.05)
        yield Page(url, process)
    finally:
        process.terminate()
        process.wait()
