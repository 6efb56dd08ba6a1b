"""`roadlens analyze`."""

import json
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from roadlens.cli import console
from roadlens.errors import MediaError, RoadLensError
from zoo.store.sources import DEFAULTS

if TYPE_CHECKING:
    from roadlens.jobs.analyze import ClipJob
    from roadlens.results import Scene


def _with_progress(job: "ClipJob") -> dict[str, Any]:
    from tqdm import tqdm

    shape = "{desc}: {percentage:3.0f}%|{bar}| {remaining} left"
    name = console.printable(job.path.name)
    with tqdm(desc=name, total=1, bar_format=shape, disable=None, leave=False) as bar:
        return job.run(lambda share: bar.update(share - bar.n))


def _summary(record: dict[str, Any]) -> str:
    parts = [", ".join(sign["name"] for sign in record["signs"]) or "no signs"]
    if record["road"]:
        parts.append(f"road {record['road']['fraction']:.0%}")
    if record["weather"]:
        label, light = record["weather"]["label"], record["weather"]["light"]
        parts.append(", ".join(filter(None, (label, light))) if label else "not outdoors")
    files = record["files"]
    return f"{record['source']}: {'; '.join(parts)} -> {files.get('video', files['panel'])}"


def analyze(
    paths: Annotated[
        list[Path], typer.Argument(help="Photos, videos and folders.", readable=False)
    ],
    out: Annotated[Path, typer.Option(help="Where results go. Nothing is overwritten.")] = Path(
        "results"
    ),
    as_json: Annotated[bool, typer.Option("--json", help="Print one record per input.")] = False,
    heatmaps: Annotated[bool, typer.Option("--heatmaps", help="Add Grad-CAM++.")] = False,
    panel: Annotated[bool, typer.Option("--panel", help="Videos as four views, not one.")] = False,
    every_frame: Annotated[
        bool, typer.Option("--every-frame", help="Search all of every frame for signs: slower.")
    ] = False,
    min_score: Annotated[float, typer.Option(help="The lowest score of a sign.")] = 0.5,
    detector: console.Detector = DEFAULTS["detector"],
    segmenter: console.Segmenter = DEFAULTS["segmenter"],
    weather: console.Weather = DEFAULTS["weather"],
    device: console.Device = "auto",
) -> None:
    """Find signs, road and weather in photos and videos, and save pictures and JSON."""
    from roadlens.jobs.analyze import ClipJob, save_scene
    from roadlens.media.background import in_pairs
    from roadlens.media.inputs import find_media, is_photo
    from roadlens.pipeline import Lens

    models = [console.model_name(name) for name in (detector, segmenter, weather)]
    lens = Lens(models[0], models[1], models[2], device, min_score)
    inputs = find_media(paths)

    def start(path: Path) -> "tuple[Path, Scene | ClipJob | Exception]":
        """Runs ahead, so that photos are analysed while an earlier one is saved."""
        try:
            if is_photo(path):
                return path, lens.analyze(path, heatmaps)
            return path, ClipJob(lens, path, out, heatmaps, panel, every_frame=every_frame)
        except Exception as error:
            return path, error

    failed = False
    for path, work in in_pairs(partial(start, path) for path in inputs.files):
        try:
            if isinstance(work, Exception):
                raise work
            record = _with_progress(work) if isinstance(work, ClipJob) else save_scene(work, out)
        except Exception as error:  # whatever one input does to a library, the others go on
            if not isinstance(error, RoadLensError):
                error = MediaError(path.name, f"it caused an unexpected {error!r}")
            failed, record = True, {"source": str(path), "error": str(error)}
            console.complain(str(error))
        if "warning" in record:
            console.complain(f"{path}: {record['warning']}")
        if as_json:
            print(json.dumps(record), flush=True)
        elif "error" not in record:
            console.say(_summary(record))
    if inputs.passed_over:
        console.complain(f"Files passed over, as neither photos nor videos: {inputs.passed_over}.")
    raise typer.Exit(int(failed))
