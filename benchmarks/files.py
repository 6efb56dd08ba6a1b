"""File in to files out, against the peer on the same files."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import av
import httpx

from benchmarks.inputs import Camera, Inputs
from benchmarks.interfaces import running_page, seconds, through_cli, through_page
from benchmarks.load import Visitor
from benchmarks.peer import measure_peer
from benchmarks.search import search_clips
from benchmarks.stages import codec_rate

FULL_HD = Camera(1920, 1080, 16)
CLIPS = {
    "720p clip": Camera(),
    "1080p clip": FULL_HD,
    "4K clip": Camera(3840, 2160, 45, seconds=6),
    "1440p HEVC clip": Camera(2560, 1440, 20, seconds=6, codec="libx265"),
    "1080p clip at 60 fps": Camera(1920, 1080, 24, fps=60, seconds=4),
    "1080p clip, dark and grainy": Camera(1920, 1080, 16, seconds=6, grain=6, light=0.4),
}
WITH_SIGNS = "1080p clip with fast signs throughout"
PHOTOS = "A folder of 720p photos"


def _clips(inputs: Inputs) -> dict[str, Path]:
    clips = {name: inputs.clip(camera) for name, camera in CLIPS.items()}
    return clips | {WITH_SIGNS: inputs.approaches(FULL_HD, 6)}


def _folders(inputs: Inputs) -> dict[str, Path]:
    heic = inputs.photos(4032, 3024, 6, ".heic")
    return {PHOTOS: inputs.photos(1280, 720, 100), "A folder of 12-megapixel HEIC photos": heic}


def _warm_up(inputs: Inputs) -> Path:
    return inputs.approaches(Camera(), 1)


def _frames(path: Path) -> int:
    with av.open(path) as clip:
        return clip.streams.video[0].frames


def prepare(inputs: Inputs) -> Iterator[str]:
    """Make the inputs and install the peer now, so that a later run only measures."""
    yield from map(str, (_clips(inputs) | _folders(inputs) | search_clips(inputs)).values())
    measure_peer(inputs.folder.parent / "peer", [_warm_up(inputs)])
    yield "The peer runs."


def file_table(inputs: Inputs) -> Iterator[str]:
    clips, folders, warm_up = _clips(inputs), _folders(inputs), _warm_up(inputs)
    paths = clips | folders
    peer = dict(
        zip(paths, measure_peer(inputs.folder.parent / "peer", [*paths.values()]), strict=True)
    )
    yield "| Work | RoadLens, a second | The peer | Times as fast | The codec alone |"
    yield "|---|---|---|---|---|"

    def row(name: str, rate: float, codec: str = "") -> str:
        return f"| {name} | {rate:.1f} | {peer[name]:.1f} | {rate / peer[name]:.2f} | {codec} |"

    (_, *times), memory = through_cli("analyze", [warm_up, *clips.values()], "--json")
    for (name, path), taken in zip(clips.items(), times, strict=True):
        yield row(name, _frames(path) / taken, f"{codec_rate(path):.0f}")
    rates = {}
    for name, folder in folders.items():
        photos = sorted(folder.iterdir())
        # Two photos are analysed ahead of the one that is saved, so more follow the timed ones.
        times = through_cli("analyze", [*photos[:2], *photos, *photos[:2]], "--json")[0][2:-2]
        rates[name] = len(times) / sum(times)
        yield row(name, rates[name])

    yield "\n| Work | Result |\n|---|---|"
    surveyed = {name: clips[name] for name in ("1080p clip", WITH_SIGNS)}
    # It prints a heading, a line for each file in the order given, and a summary.
    (_, _, *times, _), _ = through_cli("survey", [warm_up, *surveyed.values()])
    for (name, path), taken in zip(surveyed.items(), times, strict=True):
        pace = _frames(path) / FULL_HD.fps / taken
        yield f"| `survey` on the {name} | {pace:.1f} times real time |"
    yield f"| The command line's peak memory, 4K included | {memory:.0f} MB |"
    yield from _page_rows(sorted(folders[PHOTOS].iterdir()), rates[PHOTOS])


def _page_rows(photos: list[Path], on_command_line: float) -> Iterator[str]:
    with running_page() as page, httpx.Client(timeout=120, trust_env=False) as http:
        send = partial(through_page, page.client())
        send(photos[0])
        for at_once, some in ((1, photos[:40]), (4, photos[40:])):
            with ThreadPoolExecutor(at_once) as pool:
                rate = len(some) / seconds(lambda pool=pool, some=some: [*pool.map(send, some)])
            said = f"{rate:.1f} a second, {rate / on_command_line:.0%} of the command line's rate"
            yield f"| The page's API on the 720p photos, {at_once} at a time | {said} |"
        for models in ("fast", "papers"):
            visitor = Visitor(page, http)
            visitor.photo(photos[0].read_bytes(), models)
            visitor.heatmaps()
        memory = page.process.memory_info().rss / 2**20
        yield f"| The page's memory, after both model sets and their heatmaps | {memory:.0f} MB |"
