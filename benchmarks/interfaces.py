"""Files through the command line and the page, timed."""

import contextlib
import socket
import ssl
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import psutil

from roadlens.media.inputs import is_photo

ROADLENS = [sys.executable, "-m", "roadlens"]


def seconds(work: Callable[[], Any], repeats: int = 1) -> float:
    """The median of the repeats."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def through_cli(command: str, paths: list[Path], *options: str) -> tuple[list[float], float]:
    """Seconds from each line of output to the next (the first from the start), and peak MB."""
    with tempfile.TemporaryDirectory() as out:
        times, peak = [time.perf_counter()], 0.0
        arguments = [*ROADLENS, command, *paths, "--out", out, *options]
        with subprocess.Popen(arguments, stdout=subprocess.PIPE) as process:
            for _ in process.stdout:
                times.append(time.perf_counter())
                peak = max(peak, peak_megabytes(process.pid))
        assert process.returncode == 0, f"roadlens {command} failed"
    return [after - before for before, after in pairwise(times)], peak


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

        tls = ssl.create_default_context()  # or the client loads all certificates for each call
        return Client(self.url, verbose=False, analytics_enabled=False, ssl_verify=tls)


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
            assert process.poll() is None, "the page did not start"
            with contextlib.suppress(OSError), urllib.request.urlopen(url + "config"):
                break
            time.sleep(0.05)
        while process.cpu_percent(interval=1) > 20:  # it is still warming up
            pass
        yield Page(url, process)
    finally:
        process.terminate()
        process.wait()
