"""`roadlens serve`, `examples` and `deploy`."""

from typing import Annotated

import typer

from roadlens.cli import console


def serve(
    port: Annotated[int | None, typer.Option(help="By default 7860, or the next free one.")] = None,
    host: Annotated[str | None, typer.Option(help="0.0.0.0 lets other machines in.")] = None,
    password: Annotated[str | None, typer.Option(help="Or set ROADLENS_PASSWORD.")] = None,
    root_path: Annotated[
        str | None, typer.Option(help="Where a proxy shows the page, such as /roadlens.")
    ] = None,
    browser: Annotated[bool, typer.Option("--open", help="Open the page in a browser.")] = False,
    detector: Annotated[str | None, typer.Option(help="In place of signs-fast.")] = None,
    segmenter: Annotated[str | None, typer.Option(help="In place of road-fast.")] = None,
    weather: Annotated[str | None, typer.Option(help="In place of rsfn.")] = None,
    device: Annotated[str | None, typer.Option(help="auto, cpu, cuda, cuda:N or mps.")] = None,
) -> None:
    """Run the web page."""
    from roadlens.web import serve

    models = {"detector": detector, "segmenter": segmenter, "weather": weather}
    address = {"port": port, "host": host, "root_path": root_path}
    serve(browser, password=password, device=device, **address, **models)


def examples() -> None:
    """Download the real example photos for the page, and print their credits."""
    from roadlens.examples.real import download_examples

    for example in download_examples():
        console.say(f"{example.path}: {example.credit}")


def deploy(
    space: Annotated[str, typer.Argument(help="OWNER/NAME of the Space.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only list the files.")] = False,
    hardware: Annotated[str | None, typer.Option(help="Such as zero-a10g, for ZeroGPU.")] = None,
    private: Annotated[
        bool, typer.Option("--private", help="Keep it private; a public one is refused.")
    ] = False,
) -> None:
    """Create a Hugging Face Space from this checkout, with the weights and real examples."""
    from roadlens.web.deploy import deploy, space_files

    if dry_run:
        for name in space_files():
            console.say(name)
    else:
        console.say(deploy(space, hardware, private))
