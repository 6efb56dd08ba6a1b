"""Rerun the figures of docs/performance.md and docs/hosting.md, as Markdown. Linux only."""

import argparse
from pathlib import Path

from benchmarks.accelerator import gpu_lines
from benchmarks.files import CLIPS, file_table, prepare
from benchmarks.inputs import Inputs
from benchmarks.load import load_table
from benchmarks.networks import network_table
from benchmarks.search import search_table
from benchmarks.stages import stage_table
from roadlens.evaluation.faithfulness import faithfulness
from roadlens.pipeline import Lens

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("clip", type=Path, help="a real clip, which is resized to each size")
parser.add_argument(
    "photos", type=Path, nargs="+", help="real street photos with signs, 16 or more"
)
parser.add_argument(
    "--only",
    nargs="+",
    default=["files", "search"],
    choices=("prepare", "files", "search", "stages", "load", "heatmaps", "networks", "gpu"),
    help="the parts to run: files and search, unless you say otherwise",
)
parser.add_argument("--count", type=int, default=1000, help="photos that `load` sends")
parser.add_argument("--work", type=Path, default=Path(__file__).parent / ".work")
given = parser.parse_args()

folder = given.work.resolve() / f"{given.clip.stem}-{given.photos[0].stem}"
folder.mkdir(parents=True, exist_ok=True)
inputs = Inputs(given.clip, given.photos, folder)
parts = {
    "prepare": lambda: prepare(inputs),
    "files": lambda: file_table(inputs),
    "search": lambda: search_table(inputs),
    "stages": lambda: stage_table(
        Lens(device="cpu"), {k: inputs.clip(v) for k, v in CLIPS.items()}
    ),
    "load": lambda: load_table(inputs, given.count),
    "heatmaps": lambda: (
        f"{k}: {v}" for k, v in faithfulness(Lens(device="cpu"), given.photos).items()
    ),
    "networks": network_table,
    "gpu": lambda: gpu_lines(inputs),
}
for name in given.only:
    print(f"\n## {name}\n")
    for line in parts[name]():
        print(line, flush=True)
