"""The product's words in English and Chinese. Sign names are in `signs`."""

import re
import tomllib
from functools import cache
from pathlib import Path
from typing import Any

LANGUAGES = ("en", "zh")


def _read(name: str) -> dict[str, Any]:
    return tomllib.loads((Path(__file__).parent / name).read_text(encoding="utf-8"))


WORDS: dict[str, list[str]] = _read("words.toml")


def word(key: str, language: str = "en") -> str:
    """The wording of a key. A class of your own model is its own word."""
    return WORDS[key][LANGUAGES.index(language)] if key in WORDS else key


@cache
def _chinese() -> dict[str, str]:
    return dict(WORDS.values()) | _read("errors.toml") | _read("cards.toml")  # type: ignore[arg-type]


def translated(english: str, language: str) -> str:
    """Text that is written in English elsewhere: an error, or a line of a card.

    In the tables, {} stands for a part that is translated in its turn, and {name} for a file's
    name. What they lack stays English.
    """
    if language == "en" or english in _chinese():
        return english if language == "en" else _chinese()[english]
    for pattern, chinese in _chinese().items():
        if "{}" in pattern:
            shape = re.escape(pattern).replace(r"\{\}", "(.+)").replace(r"\{name\}", "(?P<name>.+)")
            if match := re.fullmatch(shape, english):
                named = match.groupdict()
                parts = [translated(part, language) for part in match.groups()[len(named) :]]
                return chinese.format(*parts, **named)
    return english
