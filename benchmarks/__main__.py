"""Rerun the figures of docs/performance.md and docs/hosting.md, as Markdown. Linux only."""

import argparse
from pathlib import Path

from benchmarks.accelerator import gpu_lines
from benchmarks.inputs import Inputs
from benchmarks.load import load_table
from benchmarks.networks import network_table
from benchmarks.sizes import size_table
from benchmarks.stages import stage_table
from benchmarks.targets import target_table
from roadlens.evaluation.faithfulness import faithfulness
from roadlens.pipeline import Lens

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("clip", type=Path, help="a real clip, which is resized to each size")
parser.add_argument("photos", type=Path, nargs="+", help="real photos; the first is the one timed")
parser.add_argument(
    "--only", nargs="+", help="targets, stages, sizes, load, heatmaps, networks or gpu"
)
parser.add_argument(
    "--count", type=int, default=1000, choices=(100, 400, 1000), help="photos in bulk"
)
parser.add_argument("--work", type=Path, default=Path(__file__).parent / ".work")
given = parser.parse_args()

inputs = Inputs(
    given.clip, given.photos[0], given.work.resolve() / f"{given.clip.stem}-{given.photos[0].stem}"
)
inputs.folder.mkdir(parents=True, exist_ok=True)
parts = {
    "targets": lambda: target_table(inputs),
    "stages": lambda: stage_table(Lens(device="cpu"), inputs.clip(1280, 720)),
    "sizes": lambda: size_table(inputs, given.count),
    "load": lambda: load_table(inputs, given.count),
    "heatmaps": lambda: (
        f"{k}: {v}" for k, v in faithfulness(Lens(device="cpu"), given.photos).items()
    ),
    "networks": network_table,
    "gpu": lambda: gpu_lines(inputs),
}
for name in given.only or parts:
    print(f"\n## {name}\n")
    for line in parts[name]():
        print(line, flush=True)
