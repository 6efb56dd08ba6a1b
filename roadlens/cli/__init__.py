"""The command line. Commands import what they need when they run, so help is instant."""

import io
import signal
import sys
import warnings

import typer

from roadlens.cli import analyze, hosting, models, survey, training
from roadlens.cli.console import complain
from roadlens.errors import RoadLensError
from zoo.runtime.machine import keep_threads_within_quota

EXTRAS = {"accelerate": "training", "pycocotools": "training", "distributed": "cluster"}

app = typer.Typer(
    help="Traffic signs, the road, the weather and heatmaps from road photos and videos.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (
    hosting.serve,
    analyze.analyze,
    survey.survey,
    survey.label,
    training.train,
    training.evaluate,
    training.ablate,
    training.robustness,
    training.frames,
    hosting.examples,
    hosting.deploy,
):
    app.command()(command)
app.add_typer(models.app, name="zoo")


def main() -> None:
    keep_threads_within_quota()
    for stream in (sys.stdout, sys.stderr):  # Windows's cp1252 lacks Chinese, for one
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that partial files are removed
    warnings.filterwarnings("ignore", "Image size")  # Pillow's; our own refusal follows
    try:
        app(prog_name="roadlens")
    except RoadLensError as error:
        complain(str(error))
        sys.exit(1)
    except OSError as error:
        complain(f"{error.filename}: {error.strerror}." if error.filename else f"{error}.")
        sys.exit(1)
    except ModuleNotFoundError as error:
        if not (extra := EXTRAS.get(error.name or "")):
            raise
        complain(f'This command needs the {extra} extra: run `pip install ".[{extra}]"`.')
        sys.exit(1)
