"""Made-up words in other scripts than the Latin one, as masks."""

from functools import cache
from pathlib import Path

import cv2
import matplotlib
import numpy as np
from numpy.random import Generator

from roadlens.drawing.sign_art import Face, lettering

# Matplotlib brings this font, and it has all these alphabets. Lao stands in for Thai and Khmer.
WIDE_FONT = str(Path(matplotlib.get_data_path()) / "fonts/ttf/DejaVuSans-Bold.ttf")
LAO = [*"ກຂຄງຈຊຍດຕຖທນບປຜພມຢລວສຫອເແໂາະ", "ຢຸ", "ດີ", "ນັ", "ວ່"]
ALPHABETS = [
    LAO,
    LAO,
    LAO,
    [*"БВГДЖЗИКЛМНОПРСТУЦШЯ"],
    [*"ابتجحدرسصطعفقكلمنهوي"],
    [*"abdeghilmnorstuy"],
]
WORDS = 240  # of each length


def _square_characters(count: int, rng: Generator) -> np.ndarray:
    """Strokes in squares, like Chinese, Japanese and Korean."""
    mask, weight = np.zeros((48, 50 * count), np.uint8), int(rng.integers(3, 6))
    for left in range(0, mask.shape[1], 50):
        for stroke in range(rng.integers(5, 10)):
            start, end, at = rng.integers((3, 26, 4), (20, 46, 45)).tolist()
            slant = int(rng.integers(-14, 15)) * (stroke > 4)
            ends = np.array([(start, at), (end, np.clip(at + slant, 3, 45))])
            points = (ends[:, ::-1] if stroke % 2 else ends) + np.array([left, 0])
            cv2.polylines(mask, [points.astype(np.int32)], False, (255,), weight)
    return mask


@cache
def _word(number: int, letters: int) -> np.ndarray:
    rng = np.random.default_rng([number, letters])
    if number % 4 == 0:
        return _square_characters(max(1, letters * 2 // 3), rng)
    alphabet = ALPHABETS[rng.integers(len(ALPHABETS))]
    mask = cv2.resize(
        lettering("".join(rng.choice(alphabet, letters)), WIDE_FONT), (22 * letters, 40)
    )
    if number % 8 == 1:  # letters that hang from a line, as in India
        mask[4:9] = 255
    return mask


def write_foreign(
    face: Face, x: float, y: float, widest: float, h: float, paint: str, letters: int = 0
) -> None:
    """One word, of four to nine letters unless their number is given."""
    mask = _word(int(face.rng.integers(WORDS)), letters or int(face.rng.integers(4, 10)))
    w = h * mask.shape[1] / len(mask) * face.rng.uniform(1, 1.4) / face.aspect
    face.stamp(mask, x, y, min(w, widest), h, paint)
