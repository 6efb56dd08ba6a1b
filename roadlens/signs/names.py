"""From the class names of other people's data sets to our codes."""

import re
from dataclasses import dataclass

from roadlens.signs.meanings import MEANINGS, MERGED, NUMBER, meaning, read_table


def _plain(name: str) -> str:
    """A name without what varies between spellings: case, spaces, punctuation, units and "sign"."""
    name = re.sub(r"[^\w#.]|_", "", name.casefold())
    name = re.sub(r"(?<=[\d#])(kmh|kph|mph|km|m|t|米|吨)$", "", name)
    return re.sub(r"(?<=.)(sign|标志)$", "", name)


_BY_NAME = {
    _plain(name): row.code
    for row in MEANINGS.values()
    for name in (row.code, row.en, row.zh, *row.aliases)
}
_BY_GTSRB = {row.gtsrb: row.code for row in MEANINGS.values() if row.gtsrb}
_BY_MAPILLARY = {name: row.code for row in MEANINGS.values() for name in row.mapillary}


def _look_up(name: str, table: dict[str, str]) -> str | None:
    """The table's code for a name, in which the table may have `#` for the first number."""
    if name in table or not (number := re.search(NUMBER, name)):
        return table.get(name)
    code = table.get(name.replace(number[0], "#", 1))
    return code and code.replace("#", f"{float(number[0]):g}")


def as_code(label: str) -> str:
    """The code for a class name. A name that matches no meaning stays as it is.

    It knows our codes, our English and Chinese names and common other ones however they are spelt
    ("stop", "Speed Limit 50", "noLeftTurn"), GTSRB's (`14-stop`) and Mapillary's
    (`regulatory--stop--g1`).
    """
    if meaning(label):
        return MERGED.get(label, label)
    if "--" in label:
        any_design = re.sub(r"--g\d+$", "", label)
        return _look_up(label, _BY_MAPILLARY) or _look_up(any_design, _BY_MAPILLARY) or label
    if numbered := re.fullmatch(r"\d\d-(.+)", label):
        code = _BY_GTSRB.get(numbered[1]) or _look_up(_plain(numbered[1]), _BY_NAME)
        if code:
            return code
    return _look_up(_plain(label), _BY_NAME) or label


@dataclass(frozen=True)
class Label:
    """What a class of a public data set can mean."""

    codes: tuple[str, ...]  # several if it leaves a side open; `pl#` for any number; or none
    shape: str = ""  # its outline in that country, where that is not the meaning's usual one

    def allows(self, code: str) -> bool:
        row = meaning(code)
        return code in self.codes or (row is not None and row.code in self.codes)


_LABELS = {
    (row["data_set"], row["class"]): Label(tuple(row["codes"].split()), row["shape"])
    for row in read_table("data_set_classes.csv")
}
_LABELS |= {(data_set, as_code(name)): label for (data_set, name), label in _LABELS.items()}


def label_in(data_set: str, name: str) -> Label:
    """A class of one of the data sets in `data_set_classes.csv`. Any other goes by its name.

    `name` may have been through `as_code` already, as the names of boxes have.
    """
    return _LABELS.get((data_set, name)) or Label((as_code(name),))
