"""Small and large inputs through each interface, file in to files out."""

import time
from collections.abc import Iterator

from benchmarks.inputs import Inputs
from benchmarks.interfaces import running_page, through_api, through_cli, through_page
from roadlens.pipeline import Lens

CLIPS = {
    "320x240": (320, 240, 200),
    "portrait": (720, 1280, 100),
    "1080p": (1920, 1080, 60),
    "4K": (3840, 2160, 25),
}


def size_table(inputs: Inputs, photos: int) -> Iterator[str]:
    files = {f"{name} clip, fps": (inputs.clip(*shape), shape[2]) for name, shape in CLIPS.items()}
    files |= {
        "720p photo, s": (inputs.photo(1280, 720), 0),
        "50 signs, s": (inputs.fifty_signs(), 0),
    }
    files |= {"5-megapixel photo, s": (inputs.photo(2580, 1936), 0)}
    files |= {"50-megapixel photo, s": (inputs.photo(8160, 6120), 0)}
    warm, lens = inputs.clip(1280, 720, 10), Lens(device="cpu")
    through_api(lens, warm)
    yield "| Input | API | Command line | Page | Peak MB |\n|---|---|---|---|---|"
    with running_page() as page:
        client = page.client()
        through_page(client, warm)
        time.sleep(4)  # its warm-up
        for name, (path, frames) in files.items():
            # The command works one photo ahead, so a photo is timed among others like it.
            (_, cli, *_), memory = through_cli(
                [warm, path, warm] if frames else [path] * 3 + [warm]
            )
            times = through_api(lens, path), cli, through_page(client, path)
            yield (
                f"| {name} | "
                + " | ".join(f"{frames / t:.0f}" if frames else f"{t:.2f}" for t in times)
                + f" | {memory:.0f} |"
            )
        folder = inputs.photos(photos)
        some = sorted(folder.iterdir())[:50]
        each, memory = through_cli([folder])
        rates = (
            50 / sum(through_api(lens, p) for p in some),
            (photos - 1) / sum(each[1:]),
            50 / sum(through_page(client, p) for p in some),
        )
        yield (
            f"| {photos:,} VGA photos, a second | "
            + " | ".join(f"{rate:.1f}" for rate in rates)
            + f" | {memory:.0f} |"
        )
