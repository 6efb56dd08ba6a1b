"""The pictures that a weather model learns from, each with its road mask and its targets."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm

from roadlens.datasets.classes import LabelledPicture, read_classes
from roadlens.datasets.drives import Drive, read_drives
from roadlens.datasets.files import held_out
from roadlens.errors import DataError
from roadlens.media.photo import Picture, read_photo
from roadlens.predictions import ALIKE_AT_NIGHT
from roadlens.training.cache import cached
from roadlens.training.distillation.weather import principal_components, probe, siglip_features
from roadlens.training.picks import Pick, pick
from roadlens.training.recipe import Strict, label_rows
from roadlens.training.synthesis.augment import shrink
from zoo.predictors.base import Segmenter

WEATHERS = ["sunny", "cloudy", "rainy", "foggy", "snowy"]
STORED_SIDE = 320
SMOOTHING = 0.1  # of a label, when there is no teacher
TEACHERS_SHARE = 0.5  # of a labelled picture's target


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
    """A target of None is unknown, and is not trained on."""

    picture: Picture
    margin: np.ndarray  # the segmenter's
    label: str = ""
    view: str = ""
    target: np.ndarray | None = None  # class probabilities
    night: float | None = None
    features: np.ndarray | None = None  # the teacher's
    outdoors: bool = True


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


def target_of(label: str, classes: Sequence[str]) -> np.ndarray | None:
    if not label:
        return None
    open_ = allowed(label, classes)
    return (1 - SMOOTHING) * open_ / open_.sum() + SMOOTHING / len(classes)


def read_examples(
    items: Sequence[LabelledPicture], classes: Sequence[str], segmenter: Segmenter, cache: Path
) -> list[Example]:
    """Road masks are cached by the segmenter's weights and the picture's pixels."""
    weights = sorted(segmenter.folder.glob("*.safetensors"))[0].read_bytes()
    folder = cache / f"masks-{hashlib.sha1(weights).hexdigest()}"
    folder.mkdir(parents=True, exist_ok=True)

    def segment(picture: Picture) -> np.ndarray:
        with torch.inference_mode():
            return segmenter.segment(segmenter.runtime.upload([picture])).cpu().numpy()

    examples = []
    for item in tqdm(items, "road masks", mininterval=2):
        picture = shrink(read_photo(item.path), STORED_SIDE)
        file = folder / f"{hashlib.sha1(picture.tobytes()).hexdigest()}.npy"
        margin = cached(file, partial(segment, picture))[0, 0]
        night = {"day": 0.0, "night": 1.0}.get(item.light if isinstance(item, Drive) else "day")
        examples.append(
            Example(picture, margin, item.label, item.view, target_of(item.label, classes), night)
        )
    return examples


def with_teacher(
    examples: list[Example],
    items: Sequence[LabelledPicture],
    classes: Sequence[str],
    teacher: str,
    cache: Path,
) -> list[Example]:
    """The teacher softens each label, completes a partial one, and tells the light where none is given."""
    features = siglip_features(teacher, [item.path for item in items], cache)
    lights = [item.light if isinstance(item, Drive) else "" for item in items]
    nights = np.zeros(len(items))
    if {"day", "night"} <= set(lights):
        nights = probe(features, [light.replace("dusk", "") for light in lights])["night"]

    # "dry" is a class of its own to the probe, since at night it stands for no kind of sky.
    names = [
        i.label if i.label in classes or light == "night" else ""
        for i, light in zip(items, lights, strict=True)
    ]
    chances = probe(features, names)
    opinions = sum(
        np.outer(p, (open_ := allowed(name, classes)) / open_.sum()) for name, p in chances.items()
    )
    taught = []
    rows = zip(
        examples, lights, nights, np.asarray(opinions), principal_components(features), strict=True
    )
    for example, light, night, opinion, components in rows:
        given = opinion * allowed(example.label, classes) + 1e-9
        # A partial label is sure, as far as it goes. A whole one may be wrong.
        share = 0.1 if example.label == "dry" and not light else TEACHERS_SHARE
        target = (1 - share) * given / given.sum() + share * opinion
        if not light:
            example = replace(example, night=1.0 if night > 0.7 else 0.0 if night < 0.5 else None)
        taught.append(replace(example, target=target, features=components))
    return taught
