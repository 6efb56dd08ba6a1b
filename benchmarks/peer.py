"""The peer, YOLO26n on OpenVINO, in an environment that borrows our PyTorch and OpenVINO."""

import json
import subprocess
import sysconfig
import venv
from pathlib import Path

from benchmarks.inputs import Inputs


def measure_peer(inputs: Inputs) -> dict[str, float]:
    folder = inputs.folder.parent / "peer"
    python = folder / "bin" / "python"
    if not (folder / "ready").exists():
        venv.create(folder, with_pip=True)
        site = next(folder.glob("lib/*/site-packages"))
        (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
        subprocess.run([python, "-m", "pip", "install", "--quiet", "ultralytics"], check=True)
        (folder / "ready").touch()
    files = inputs.clip(1280, 720), inputs.photo(1280, 720), inputs.photo(2048, 2048)
    worker = Path(__file__).with_name("peer_worker.py")
    return json.loads(
        subprocess.check_output([python, worker, *files], cwd=folder).splitlines()[-1]
    )
