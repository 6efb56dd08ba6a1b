"""The peer, YOLO26n on OpenVINO, in an environment that borrows our PyTorch and OpenVINO."""

import json
import subprocess
import sysconfig
import venv
from pathlib import Path


def measure_peer(folder: Path, paths: list[Path]) -> list[float]:
    """Frames or photos a second, for each clip or folder. The first call installs the peer."""
    python = folder / "bin" / "python"
    if not (folder / "ready").exists():
        venv.create(folder, with_pip=True)
        site = next(folder.glob("lib/*/site-packages"))
        (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
        subprocess.run([python, "-m", "pip", "install", "--quiet", "ultralytics"], check=True)
        (folder / "ready").touch()
    worker = Path(__file__).with_name("peer_worker.py")
    return json.loads(
        subprocess.check_output([python, worker, *paths], cwd=folder).splitlines()[-1]
    )
