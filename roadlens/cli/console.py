"""Printing, and the options that several commands share."""

import sys
from typing import Annotated, TextIO

import typer

_MODEL = "A shipped id, a folder, owner/repo@revision, or none."
Detector = Annotated[str, typer.Option(help=_MODEL)]
Segmenter = Annotated[str, typer.Option(help=_MODEL)]
Weather = Annotated[str, typer.Option(help=_MODEL)]
Device = Annotated[str, typer.Option(help="auto, cpu, cuda, cuda:N or mps.")]


def model_name(option: str) -> str | None:
    return None if option.lower() == "none" else option


def printable(text: str) -> str:
    """File and class names stay text: control characters are shown, not obeyed."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def _print(text: str, stream: TextIO) -> None:
    """What the stream's encoding lacks, as Windows's cp1252 lacks Chinese, is shown as an escape."""
    encoding = stream.encoding or "utf-8"
    safe = printable(text).encode(encoding, "backslashreplace").decode(encoding)
    print(safe, file=stream, flush=True)


def say(text: str) -> None:
    _print(text, sys.stdout)


def complain(text: str) -> None:
    _print(text, sys.stderr)
