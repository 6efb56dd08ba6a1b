"""Times the peer. It runs in the peer's own environment, since Ultralytics is AGPL.

The network is built from its description, so it finds nothing and has nothing to draw.
"""

import json
import os
import sys
import time
from pathlib import Path

os.environ |= {"YOLO_OFFLINE": "true", "YOLO_AUTOINSTALL": "false", "YOLO_CONFIG_DIR": os.getcwd()}
sys.modules["openvino_telemetry"] = None

import cv2  # noqa: E402
from ultralytics import YOLO, settings  # noqa: E402

settings.update({"sync": False})


def model(height: int, width: int) -> YOLO:
    folder = Path(f"{width}x{height}_openvino_model")
    if not folder.exists():
        Path(YOLO("yolo26n.yaml").export(format="openvino", imgsz=(height, width))).rename(folder)
    return YOLO(folder, task="detect")


def photo_seconds(path: str, height: int, width: int) -> float:
    detector, picture, times = model(height, width), cv2.imread(path), []
    for _ in range(9):
        start = time.perf_counter()
        detector.predict(picture, imgsz=(height, width), verbose=False)
        times.append(time.perf_counter() - start)
    return sorted(times)[4]


def clip_rate(path: str) -> float:
    options = {"stream": True, "save": True, "verbose": False, "project": "out", "exist_ok": True}
    times = [
        time.perf_counter() for _ in model(736, 1280).predict(path, imgsz=(736, 1280), **options)
    ]
    return (len(times) - 1) / (times[-1] - times[0])


clip, small, large = sys.argv[1:]
measured = {"fps": clip_rate(clip), "720p": photo_seconds(small, 736, 1280)}
print(json.dumps(measured | {"2048": photo_seconds(large, 2048, 2048)}))
