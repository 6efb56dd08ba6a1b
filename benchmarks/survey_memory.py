"""The peak memory of a survey of 100 and of 10,000 photos: `python -m benchmarks.survey_memory`.

Each photo is a small cut-out with one sign, so that every file adds a row and a crop. Further
arguments go to the survey, such as `--weather none --segmenter none` for a quicker run.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image

import roadlens
from roadlens.examples.drawn import drawn_picture


def peak_megabytes(photo: Image.Image, files: int, options: list[str]) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        card = Path(scratch, "card")
        card.mkdir()
        for number in range(files):
            photo.save(card / f"{number:05}.jpg")
        command = [sys.executable, "-m", "roadlens", "survey", str(card), "--out", f"{scratch}/out"]
        with subprocess.Popen([*command, *options], stdout=subprocess.PIPE, text=True) as process:
            assert process.stdout
            print(process.stdout.readlines()[-1], end="")
            peak = os.wait4(process.pid, 0)[2].ru_maxrss
    return peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


if __name__ == "__main__":
    picture = drawn_picture("sunny")
    x1, y1, x2, y2 = roadlens.Lens(segmenter=None, weather=None).analyze(picture).signs[0].box
    cut_out = Image.fromarray(picture).crop((x1 - 40, y1 - 40, x2 + 40, y2 + 40))
    for files in (100, 10_000):
        print(f"{files} files: {peak_megabytes(cut_out, files, sys.argv[1:]):.0f} MB")
