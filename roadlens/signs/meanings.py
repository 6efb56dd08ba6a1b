"""The table of meanings, `meanings.csv`, and look-ups in it."""

import csv
import re
from dataclasses import dataclass
from pathlib import Path

UNKNOWN = ("io", "po", "wo")  # one unknown sign for each family
TT100K_45 = (
    "i2 i4 i5 il100 il60 il80 io ip p10 p11 p12 p19 p23 p26 p27 p3 p5 p6 pg ph4 ph4.5 ph5 pl100 "
    "pl120 pl20 pl30 pl40 pl5 pl50 pl60 pl70 pl80 pm20 pm30 pm55 pn pne po pr40 w13 w32 w55 w57 "
    "w59 wo"
).split()
MERGED = {"p22": "p18"}  # codes that older models answer, and the meaning that each has joined
NUMBER = r"\d+(?:\.\d+)?"


@dataclass(frozen=True)
class Meaning:
    """One row. In a numbered sign's code and names, `#` stands for the number."""

    code: str
    en: str
    zh: str
    family: str  # the code of its family's unknown sign
    shape: str  # its usual outline, a key of `roadlens.drawing.sign_art.OUTLINES`
    mirror: str  # the code of its mirror image; empty if that is no sign
    numbers: tuple[str, ...]  # those that signs-fast reads
    aliases: tuple[str, ...]  # other names that data sets give it
    gtsrb: str  # its class name in GTSRB and GTSDB
    mapillary: tuple[str, ...]  # its drawings: `CATEGORY--meaning`, or one design with `--gN`


def read_table(name: str) -> list[dict[str, str]]:
    with (Path(__file__).parent / name).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def _meaning(row: dict[str, str]) -> Meaning:
    return Meaning(
        **{key: row[key] for key in ("code", "en", "zh", "family", "shape", "mirror", "gtsrb")},
        numbers=tuple(row["numbers"].split()),
        aliases=tuple(filter(None, row["aliases"].split(";"))),
        mapillary=tuple(row["mapillary"].split()),
    )


MEANINGS = {row["code"]: _meaning(row) for row in read_table("meanings.csv")}
CODES = [  # the classes of signs-fast
    row.code.replace("#", number) for row in MEANINGS.values() for number in row.numbers or [""]
]
# COCO's everyday things, which other people's detectors answer by their English names.
_OBJECTS = {row["en"]: row for row in read_table("objects.csv")}
_KINDS = "|".join(row.code.removesuffix("#") for row in MEANINGS.values() if row.numbers)
_NUMBERED = re.compile(f"({_KINDS})({NUMBER})")


def split_number(code: str) -> tuple[str, str]:
    """`pl50` as ("pl", "50"); a code without a number on the sign as (code, "")."""
    match = _NUMBERED.fullmatch(code)
    return (match[1], match[2]) if match else (code, "")


def meaning(code: str) -> Meaning | None:
    """None for a class that is not a known sign."""
    kind, number = split_number(code)
    return MEANINGS.get(f"{kind}#" if number else MERGED.get(code, code))


def sign_name(code: str, language: str = "en") -> str:
    """The name in "en" or "zh". A class of your own model is its own name."""
    if not (row := meaning(code)):
        return _OBJECTS[code][language] if code in _OBJECTS else code
    return {"en": row.en, "zh": row.zh}[language].replace("#", split_number(code)[1])


def family(code: str) -> str | None:
    """The unknown-sign code of a sign's family, or None for a class that is not a known sign."""
    return row.family if (row := meaning(code)) else None
