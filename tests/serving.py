"""The real page in its own process, which may not reach any address but loopback."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
import urllib.error
import urllib.request
from dataclasses import dataclass
from pathlib import Path

from helpers import ROOT

# Records and stops, before it is made, any look-up or connection that would leave the machine.
FENCE = """
import os, sys
def fence(event, arguments):
    host = arguments[0] if event == "socket.getaddrinfo" else None
    if event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    if host not in (None, "127.0.0.1", "localhost", "::1", b"127.0.0.1", b"localhost"):
        with open(os.environ["FENCE_LOG"], "a") as log:
            log.write(f"{host}\\n")
        raise OSError("fenced in")
sys.addaudithook(fence)
"""


def fenced(folder, **variables):
    (folder / "sitecustomize.py").write_text(FENCE)
    paths = os.pathsep.join([str(folder), *variables.pop("paths", [])])
    ours = ("GRADIO_", "HF_HUB_DISABLE_TELEMETRY")  # the product must set these itself
    kept = {k: v for k, v in os.environ.items() if not k.startswith(ours) and k != "CI"}
    return kept | {"PYTHONPATH": paths, "FENCE_LOG": str(folder / "escapes")} | variables


@dataclass
class RunningPage:
    url: str
    process: subprocess.Popen
    folder: Path

    def stored(self):
        return [path for path in self.folder.glob("roadlens-*/*/**/*") if path.is_file()]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextlib.contextmanager
def running_page(ending=signal.SIGTERM, **variables):
    port = free_port()
    with tempfile.TemporaryDirectory() as name, open(Path(name, "log"), "w") as log:
        folder, url = Path(name), f"http://127.0.0.1:{port}/"
        environment = fenced(folder, TMPDIR=name, ROADLENS_PORT=str(port), **variables)
        process = subprocess.Popen(
            [sys.executable, ROOT / "app.py"], env=environment, stdout=log, stderr=log, cwd=folder
        )
        try:
            for _ in range(1200):
                assert process.poll() is None, (folder / "log").read_text()
                with contextlib.suppress(urllib.error.URLError, ConnectionError):
                    urllib.request.urlopen(url).close()
                    break
                time.sleep(0.2)
            yield RunningPage(url, process, folder)
        finally:
            process.send_signal(ending)
            process.wait(60)
        assert not list(folder.glob("roadlens-*")), "visitors' files outlived the server"
        assert not (folder / "escapes").exists(), (folder / "escapes").read_text()
        printed = (folder / "log").read_text()
        assert "roadlens/web" not in printed, printed  # no traceback of ours
