"""The product's words in English and Chinese. Sign names are in `signs`."""

import tomllib
from pathlib import Path

LANGUAGES = ("en", "zh")
WORDS: dict[str, list[str]] = tomllib.loads(
    (Path(__file__).parent / "words.toml").read_text(encoding="utf-8")
)


def word(key: str, language: str = "en") -> str:
    """The wording of a key. A class of your own model is its own word."""
    return WORDS[key][LANGUAGES.index(language)] if key in WORDS else key
