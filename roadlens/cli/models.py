"""`roadlens zoo`."""

from pathlib import Path
from typing import Annotated

import typer

from roadlens.cli.console import say

app = typer.Typer(help="List, pull, export and publish models.", no_args_is_help=True)
Model = Annotated[str, typer.Argument(help="A shipped id, a folder, or owner/repo@revision.")]


@app.command("list")
def list_models() -> None:
    """Show the catalogue. Defaults are starred."""
    from zoo.catalogue import catalogue
    from zoo.store.cards import figure_rows

    for entry in catalogue():
        name = entry.name + " *" * entry.default
        figures = [
            f"{data}: {measure} {value}" for data, measure, value in figure_rows(entry.config)
        ]
        say(f"{name:32}{entry.config.task:11}{entry.megabytes:6.1f} MB  {''.join(figures[:1])}")


@app.command()
def pull(model: Model) -> None:
    """Download a model into the Hub's cache, check that it loads, and print its folder."""
    from zoo import loader

    say(str(loader.load(model).folder))


@app.command()
def export(
    model: Model,
    folder: Annotated[Path, typer.Argument(help="A new or empty folder.")],
    onnx: Annotated[bool, typer.Option("--onnx", help="Also write checked ONNX files.")] = False,
) -> None:
    """Copy a model into a folder of its own."""
    from zoo.export import export

    for path in export(model, folder, onnx):
        say(str(path))


@app.command()
def publish(
    owner: Annotated[str, typer.Argument(help="Your Hub account or organisation.")],
    models: Annotated[
        list[str] | None, typer.Argument(help="Ids or folders; all shipped ones if none.")
    ] = None,
    private: Annotated[
        bool, typer.Option("--private", help="Upload only to private repositories.")
    ] = False,
) -> None:
    """Upload models to the Hub, one repository each."""
    from zoo.publish import publish

    for url in publish(owner, models or (), private):
        say(url)
