"""What fine-tuning changed: both detectors through the real pipeline, and a sheet of mistakes."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from roadlens.datasets.boxes import BoxedPicture, overlaps
from roadlens.drawing.crops import sign_crop
from roadlens.drawing.text import put, tag
from roadlens.media.photo import Picture, read_photo
from roadlens.pipeline import Lens
from roadlens.results import Sign
from roadlens.signs import sign_name

MOST_PICTURES = 200  # of each split
MOST_MISTAKES = 96
COLUMNS, TILE = 6, 200
Mistake = tuple[np.ndarray, str]  # a box, and what went wrong there


def review_tuning(
    before: Path, after: Path, splits: Mapping[str, Sequence[BoxedPicture]], sheet: Path
) -> str:
    """A table of both models' figures on each split. The tuned one's mistakes go into `sheet`."""
    old, tuned = Lens(before, None, None), Lens(after, None, None)
    taught = {code for scenes in splits.values() for scene in scenes for code in scene.labels}
    lines, tiles = [], []
    for split, scenes in splits.items():
        tallies: tuple[Counter[str], Counter[str]] = Counter(), Counter()
        for scene in scenes[:MOST_PICTURES]:
            picture = read_photo(scene.path)
            first, second = old.analyze(picture).signs, tuned.analyze(picture).signs
            others = [s for s in _unlabelled(scene, first) if s.code not in taught]
            _judge(scene, first, others, taught, tallies[0])
            for box, words in _judge(scene, second, others, taught, tallies[1]):
                tiles.append(_tile(picture, box, words, scene.path.name))
        lines += _table(f"{len(scenes[:MOST_PICTURES])} {split} pictures", *tallies)
    sheet.unlink(missing_ok=True)
    if not tiles:
        return "\n".join([*lines, "The tuned model makes no mistake on these pictures."])
    _save_sheet(tiles[:MOST_MISTAKES], sheet)
    return "\n".join([*lines, f"Mistakes: {len(tiles)}. See {sheet}"])


def _boxes(signs: Sequence[Sign]) -> np.ndarray:
    return np.array([sign.box for sign in signs], float).reshape(-1, 4)


def _unlabelled(scene: BoxedPicture, signs: Sequence[Sign]) -> Iterator[Sign]:
    boxes = _boxes(signs)
    alone = scene.judged(boxes) & ~(overlaps(boxes, scene.boxes) >= 0.5).any(1)
    return (sign for sign, is_alone in zip(signs, alone, strict=True) if is_alone)


def _judge(
    scene: BoxedPicture,
    signs: list[Sign],
    others: list[Sign],
    taught: set[str],
    tally: Counter[str],
) -> list[Mistake]:
    """Count one model's answers. `others` are the unlabelled signs that the old model names."""
    mistakes = []
    wanted = [(box, code, code) for box, code in zip(scene.boxes, scene.labels, strict=True)]
    wanted += [(np.array(sign.box), sign.code, "others") for sign in others]
    for box, code, row in wanted:
        near = overlaps(box, _boxes(signs))[0] >= 0.5
        answers = [sign.code for sign, is_near in zip(signs, near, strict=True) if is_near]
        tally[f"wanted {row}"] += 1
        tally[f"right {row}"] += code in answers
        if code not in answers:
            instead = sign_name(answers[0]) if answers else "missed"
            mistakes.append((box, f"{sign_name(code)}: {instead}"))
    for sign in _unlabelled(scene, signs):
        if sign.code in taught:
            tally["false"] += 1
            mistakes.append((np.array(sign.box), f"not labelled: {sign_name(sign.code)}"))
    return mistakes


def _table(title: str, before: Counter[str], after: Counter[str]) -> list[str]:
    def shares(row: str) -> list[str]:
        return [f"{t[f'right {row}']} of {t[f'wanted {row}']}" for t in (before, after)]

    codes = sorted(key.removeprefix("wanted ") for key in after if key.startswith("wanted "))
    rows = [[title, "before", "after"]]
    rows += [[f"  {sign_name(c)}: found and named", *shares(c)] for c in codes if c != "others"]
    rows.append(["  Your classes where no box is", str(before["false"]), str(after["false"])])
    rows.append(["  Other signs that keep their name", *shares("others")])
    width = max(44, *(len(row[0]) for row in rows))
    return [f"{name:{width}}{first:>14}{second:>14}" for name, first, second in rows]


def _tile(picture: Picture, box: np.ndarray, words: str, source: str) -> Picture:
    tile = np.full((TILE + 44, TILE, 3), 255, np.uint8)
    x1, y1, x2, y2 = box.round().astype(int).tolist()
    tile[: TILE - 4, : TILE - 4] = sign_crop(picture, (x1, y1, x2 + 1, y2 + 1), TILE - 4)
    for line, text in enumerate((words, source)):
        put(tile, tag(text, 12, (255, 255, 255))[:20, :TILE], 0, TILE - 2 + 20 * line)
    return tile


def _save_sheet(tiles: list[Picture], path: Path) -> None:
    padded = tiles + [np.full_like(tiles[0], 255)] * (-len(tiles) % COLUMNS)
    rows = [np.hstack(padded[start : start + COLUMNS]) for start in range(0, len(padded), COLUMNS)]
    Image.fromarray(np.vstack(rows)).save(path, quality=90)
