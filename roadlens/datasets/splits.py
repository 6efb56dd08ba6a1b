"""Which pictures are for training, validation and testing, and the account of what was read."""

import logging
import re
import textwrap
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from roadlens.datasets.files import SPLITS, held_out
from roadlens.datasets.lists import Lists
from roadlens.errors import DataError

log = logging.getLogger("roadlens.datasets")


def near_copies(path: Path) -> str:
    """One name for the frames of a minute of a clip, and for Roboflow's copies of a picture."""
    return re.sub(r"(?<=_\d\dh\d\dm)\d\d\.\d{3}s$|\.rf\.[0-9a-f]+$", "", path.stem)


@dataclass
class DataSet:
    """The pictures that a reader found."""

    root: Path
    format: str
    placed: dict[Path, str | None]  # picture -> the split that its folder or label file names
    classes_in: Callable[[Path], Collection[str]]
    classes: Collection[str]
    lists: Lists = field(default_factory=dict)  # they overrule the folders
    group: Callable[[Path], str] = near_copies  # a group is held out whole

    def choose(self, split: str, every_class: bool = True) -> list[Path]:
        """The pictures of a split. Where the data has no `val`, it is cut from `train` by name."""
        if split not in (*SPLITS, "all"):
            raise DataError(f"The split is train, val, test or all, not {split!r}.")
        splits = self._stated()
        cut = not splits["val"] and split in ("train", "val")
        if cut:
            splits["val"] = self._cut(sorted(splits["train"]), every_class)
            splits["train"] -= splits["val"]
        chosen = [path for path in self.placed if split == "all" or path in splits[split]]
        if not chosen:
            hint = ": use --split val or --split all" if self.placed and split == "test" else ""
            raise DataError(f"{self.root} has no labelled pictures in a {split} split{hint}.")
        if log.isEnabledFor(logging.INFO):
            log.info(self._account(split, chosen, splits, cut))
        return chosen

    def _stated(self) -> Lists:
        splits: Lists = {split: set() for split in SPLITS}
        for path, split in self.placed.items():
            splits[split or "train"].add(path)
        lists = {split: paths & self.placed.keys() for split, paths in self.lists.items()}
        if "train" in lists:  # a list that only repeats the training pictures holds nothing out
            lists = {
                s: paths for s, paths in lists.items() if s == "train" or paths != lists["train"]
            }
        listed = set().union(*lists.values())
        splits = {split: lists.get(split, paths - listed) for split, paths in splits.items()}
        splits["train"] = splits["train"] - splits["val"] - splits["test"]
        return splits

    def _cut(self, pool: list[Path], every_class: bool) -> set[Path]:
        for group in (self.group, lambda path: path.stem):  # the second if there are too few groups
            classes: dict[str, set[str]] = defaultdict(set)
            for path in pool:
                classes[group(path)].update(self.classes_in(path) if every_class else ())
            held = _held_groups(classes)
            if chosen := {path for path in pool if group(path) in held}:
                return chosen
        return set(pool[1:2])

    def _account(self, split: str, chosen: list[Path], splits: Lists, cut: bool) -> str:
        counts = Counter(name for path in chosen for name in set(self.classes_in(path)))
        how = ", cut from train" if cut and split == "val" else ""
        lines = [_listing("Pictures by class", (f"{k} {n}" for k, n in sorted(counts.items())))]
        lines.append(_listing("No picture of", sorted(set(self.classes) - set(counts))))
        if split == "train":
            unused = {"in test": splits["test"]}
            unused["in no list"] = set(self.placed).difference(*splits.values())
            lines.append(_listing("Not used", (f"{len(p)} {k}" for k, p in unused.items() if p)))
        size = f"{len(chosen)} picture{'s' * (len(chosen) > 1)}"
        title = f"{self.root} ({self.format}), {split}: {size}{how}"
        return "\n".join([title, *filter(None, lines)])


def _held_groups(classes: dict[str, set[str]]) -> set[str]:
    """A fixed share by name, changed as little as it takes to have each class on both sides."""
    held = {group for group in classes if held_out(group)}
    homes: dict[str, list[str]] = defaultdict(list)
    for group in sorted(classes, key=lambda name: zlib.crc32(name.encode())):
        for name in sorted(classes[group]):
            homes[name].append(group)
    for groups in homes.values():
        if held.issuperset(groups):
            held.remove(groups[-1])
    for groups in sorted(homes.values(), key=len):
        if held.isdisjoint(groups):
            spare = (g for g in groups if all(set(homes[name]) - held - {g} for name in classes[g]))
            if group := next(spare, ""):
                held.add(group)
    return held if len(held) < len(classes) else set()


def _listing(title: str, items: Iterable[str]) -> str:
    text = ", ".join(items)
    return text and textwrap.fill(
        f"{title}: {text}", 100, initial_indent="  ", subsequent_indent="    "
    )
