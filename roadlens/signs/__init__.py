"""What sign codes mean. A code is TT100K's, or a readable one where TT100K lacks the meaning."""

import csv
import re
from pathlib import Path

with (Path(__file__).parent / "meanings.csv").open(encoding="utf-8", newline="") as _file:
    NAMES = {row["code"]: row for row in csv.DictReader(_file)}

UNKNOWN = ("io", "po", "wo")
TT100K_45 = (
    "i2 i4 i5 il100 il60 il80 io ip p10 p11 p12 p19 p23 p26 p27 p3 p5 p6 pg ph4 ph4.5 ph5 pl100 "
    "pl120 pl20 pl30 pl40 pl5 pl50 pl60 pl70 pl80 pm20 pm30 pm55 pn pne po pr40 w13 w32 w55 w57 "
    "w59 wo"
).split()
_GERMAN = {row["german"]: code for code, row in NAMES.items() if row["german"]}


def split_number(code: str) -> tuple[str, str]:
    """`pl50` as ("pl", "50"); a code without a number on the sign as (code, "")."""
    match = re.fullmatch(r"(il|pl|pr|ph|pw|pm|pa)(\d+(?:\.\d+)?)", code)
    return (match[1], match[2]) if match else (code, "")


def sign_name(code: str, language: str = "en") -> str:
    """The name in "en" or "zh". A class of your own model is its own name."""
    kind, number = split_number(code)
    row = NAMES.get(f"{kind}#" if number else code)
    return row[language].replace("#", number) if row else code


def family(code: str) -> str | None:
    """The unknown-sign code of a sign's family, or None for a class that is not a known sign."""
    if code not in NAMES and not split_number(code)[1]:
        return None
    if "-" in code:
        return {"priority-road": "io", "priority-at-junction": "wo"}.get(code, "po")
    return f"{code[0]}o"


def as_code(label: str) -> str:
    """The code for a GTSRB or GTSDB class name such as `14-stop`. Other labels stay as they are."""
    match = re.fullmatch(r"\d\d-(.+)", label)
    if not match:
        return label
    if limit := re.fullmatch(r"(speed-limit|restriction-ends)-(\d+)", match[1]):
        return ("pl" if limit[1] == "speed-limit" else "pr") + limit[2]
    return _GERMAN.get(match[1], label)
