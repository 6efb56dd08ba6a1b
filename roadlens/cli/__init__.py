"""The command line. Commands import what they need when they run, so help is instant."""

import signal
import sys
import warnings

import typer

from roadlens.cli import analyze, hosting, models, training
from roadlens.cli.console import complain
from roadlens.errors import RoadLensError

TRAINING_EXTRA = ("accelerate", "pycocotools")

app = typer.Typer(
    help="Traffic signs, the road, the weather and heatmaps from road photos and videos.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (hosting.serve, analyze.analyze, training.train, training.evaluate):
    app.command()(command)
for command in (training.ablate, training.robustness, training.frames):  # type: ignore[assignment]
    app.command()(command)
for command in (hosting.examples, hosting.deploy):  # type: ignore[assignment]
    app.command()(command)
app.add_typer(models.app, name="zoo")


def main() -> None:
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
        if error.name not in TRAINING_EXTRA:
            raise
        complain('This command needs the training extra: run `pip install ".[training]"`.')
        sys.exit(1)
