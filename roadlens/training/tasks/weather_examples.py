"""The pictures that a weather model learns from, each with its road mask and its labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from roadlens.datasets.classes import LabelledPicture, read_classes
from roadlens.datasets.drives import Drive, read_drives
from roadlens.datasets.files import held_out
from roadlens.errors import DataError
from roadlens.media.photo import Picture, read_photo
from roadlens.predictions import ALIKE_AT_NIGHT
from roadlens.training.cache import cached_each, folder_for
from roadlens.training.engine.parallel import in_threads
from roadlens.training.picks import Pick, pick
from roadlens.training.recipe import Strict, label_rows
from roadlens.training.synthesis.augment import shrink
from zoo.predictors.base import Segmenter

WEATHERS = ["sunny", "cloudy", "rainy", "foggy", "snowy"]
STORED_SIDE = 320
MASKED_SIZE = 384, 256  # at which the segmenter is shown every picture
BRIGHT = 95  # a picture whose mean is higher was taken by day


class Sources(Strict):
    folder: str = "."
    class_map: dict[str, str] = {}  # a folder's name -> its class, or "" to drop it
    more_labels: str | None = None  # a CSV of path and label, beside the shipped recipes
    drives: str | None = None  # a folder like the project's `drives`, which also teaches the light
    dry: list[Pick] = []  # pictures known only to be sunny or cloudy
    unlabelled: list[Pick] = []  # pictures that only the teacher labels
    teacher: str | None = None  # a SigLIP model
    segmenter: str = "road-fast"
    weights: dict[str, float] = {}  # view -> how often its pictures are drawn
    balance: float = 0.7  # 0 draws classes as often as they occur, and 1 equally often
    held_out_views: list[str] = []  # views that val lacks, and gets a fifth of the groups of
    left_out: str | None = None  # pictures whose source starts so are all validated on


@dataclass(frozen=True)
class Example:
    picture: Picture
    margin: np.ndarray  # the segmenter's
    label: str = ""  # a class, "dry", or empty if unknown
    view: str = ""
    night: float = np.nan  # if unknown
    outdoors: bool = True
    sure: bool = False  # whether the label cannot be wrong, as that of drawn fog


def labelled(
    sources: Sources, data: Path
) -> tuple[list[LabelledPicture], list[LabelledPicture], list[str]]:
    """The training and validation pictures, and the classes."""
    train, val = (
        read_classes(data / sources.folder, split, sources.class_map) for split in ("train", "val")
    )
    val += [i for i in train if i.view in sources.held_out_views and held_out(i.group, 0.2)]
    val += [i for i in train if sources.left_out and i.source.startswith(sources.left_out)]
    train = sorted(set(train) - set(val), key=lambda item: item.path)
    for row in label_rows(sources.more_labels):
        train.append(LabelledPicture(data / row["path"], row["label"], view="dashcam"))
    found = {item.label for item in train}
    if strangers := [item for item in val if item.label not in found]:
        raise DataError(f"{strangers[0].path} is of a class that has no training pictures.")
    if (sources.drives or sources.dry) and not found >= set(WEATHERS):
        raise DataError(f"data.drives and data.dry need the classes {', '.join(WEATHERS)}.")
    if sources.drives:
        train += read_drives(data / sources.drives, "train")
        val += [drive for drive in read_drives(data / sources.drives, "val") if drive.label]
    return train, val, [name for name in WEATHERS if name in found] + sorted(found - set(WEATHERS))


def with_partial_labels(
    items: list[LabelledPicture], sources: Sources, data: Path
) -> dict[LabelledPicture, float]:
    """The items and the pictures with a partial label or none, by how often each is drawn."""
    weights = np.array([sources.weights.get(item.view, 1.0) for item in items])
    kinds = np.unique([item.label for item in items], return_inverse=True)[1]
    weights /= np.bincount(kinds, weights)[kinds] ** sources.balance
    drawn = dict(zip(items, weights / weights.mean(), strict=True))
    known = {item.path for item in items}
    for label, picks in (("dry", sources.dry), ("", sources.unlabelled)):
        picked = pick(data, picks).items()
        drawn |= {LabelledPicture(path, label): w for path, w in picked if path not in known}
    return drawn


def allowed(label: str, classes: Sequence[str]) -> np.ndarray:
    """Which classes a label leaves open: one, the two dry ones, or all."""
    names = [label] if label in classes else ALIKE_AT_NIGHT if label else classes
    return np.isin(classes, names)


def read_examples(
    items: Sequence[LabelledPicture], segmenter: Segmenter, cache: Path
) -> list[Example]:
    @torch.inference_mode()
    def segment(pictures: Tensor) -> Tensor:
        parts = pictures.to(segmenter.runtime.device).split(segmenter.runtime.batch)
        return torch.cat([segmenter.segment(part)[:, 0].clone() for part in parts])

    paths, folder = [item.path for item in items], folder_for(cache, "margins", segmenter.folder)
    margins = cached_each(folder, paths, MASKED_SIZE, segment, "road masks")
    pictures = in_threads(lambda path: shrink(read_photo(path), STORED_SIDE), paths, "pictures")
    return [
        Example(
            picture,
            margin.astype(np.float32),
            item.label,
            item.view,
            _night(item, picture),
            sure=item.label == "dry" and not isinstance(item, Drive),
        )
        for item, picture, margin in zip(items, pictures, margins, strict=True)
    ]


def _night(item: LabelledPicture, picture: Picture) -> float:
    if isinstance(item, Drive):
        return {"day": 0.0, "night": 1.0}.get(item.light, np.nan)
    return 0.0 if item.label in ALIKE_AT_NIGHT or picture[::8, ::8].mean() > BRIGHT else np.nan
