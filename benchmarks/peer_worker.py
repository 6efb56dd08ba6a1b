"""Times the peer. It runs in the peer's own environment, since Ultralytics is AGPL.

The network is built from its description, so it finds nothing and has nothing to draw.
"""

import json
import os
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path

os.environ |= {"YOLO_OFFLINE": "true", "YOLO_AUTOINSTALL": "false", "YOLO_CONFIG_DIR": os.getcwd()}
sys.modules["openvino_telemetry"] = None

import pillow_heif  # noqa: E402
import torch  # noqa: E402
from ultralytics import YOLO, settings  # noqa: E402

settings.update({"sync": False})
pillow_heif.register_heif_opener()
# Ultralytics exports through torch.jit.trace, which PyTorch no longer has.
torch.jit.trace = lambda model, picture, **_: torch.export.export(model, (picture,))

SIZE = 736, 1280
MODEL = Path("1280x736_openvino_model")
FRAMES = 60  # its rate does not depend on the picture, so a clip's start is enough


def rate(path: str) -> float:
    """From the first result to the last, so that neither loading nor opening the file counts."""
    with tempfile.TemporaryDirectory() as out:
        options = {"stream": True, "save": True, "verbose": False, "project": out}
        results = YOLO(MODEL, task="detect").predict(path, imgsz=SIZE, **options)
        times = [time.perf_counter() for _ in islice(results, FRAMES)]
    return (len(times) - 1) / (times[-1] - times[0])


if not MODEL.exists():
    Path(YOLO("yolo26n.yaml").export(format="openvino", imgsz=SIZE)).rename(MODEL)
print(json.dumps([rate(path) for path in sys.argv[1:]]))
