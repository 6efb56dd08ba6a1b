"""What searching fewer frames costs, against a search of all of every frame."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.inputs import Camera, Inputs
from roadlens.media.video import Clip
from roadlens.pipeline import Lens
from roadlens.results import Sign
from roadlens.video.analysis import ClipAnalysis
from roadlens.video.tracking import Track


def search_clips(inputs: Inputs) -> dict[str, Path]:
    return {
        "720p, 30 fps": inputs.approaches(Camera(), 16),
        "720p, 60 fps, dark and grainy": inputs.approaches(Camera(fps=60, grain=6, light=0.4), 6),
    }


def _follow(path: Path, every_frame: bool) -> tuple[dict[float, list[Sign]], list[Track]]:
    analysis = ClipAnalysis(Lens(segmenter=None, weather=None), every_frame=every_frame)
    with Clip(path) as clip:
        signs = {scene.time: scene.signs for scene in analysis.scenes(clip, str(path))}
    return signs, analysis.tracker.tracks()


def _matches(sign: Sign, others: list[Sign]) -> list[Sign]:
    """Those that overlap it with an IoU of 0.5."""

    def area(x1: int, y1: int, x2: int, y2: int) -> int:
        return max(0, x2 - x1) * max(0, y2 - y1)

    def shared(box: tuple[int, ...]) -> int:
        return area(*map(max, sign.box[:2], box[:2]), *map(min, sign.box[2:], box[2:]))

    return [s for s in others if 3 * shared(s.box) >= area(*sign.box) + area(*s.box)]


def compare(path: Path) -> str:
    """A listed sign is the same if ours has its class and shares a box with it in some frame."""
    (full, wanted), (ours, listed) = _follow(path, True), _follow(path, False)
    boxes = [(time, sign, _matches(sign, ours[time])) for time in full for sign in full[time]]
    added = sum(not _matches(sign, full[time]) for time in ours for sign in ours[time])
    unclaimed, same, delays = {track.number: track.code for track in listed}, 0, []
    for track in wanted:
        hits = [
            (time, s.track)
            for time, sign, found in boxes
            if sign.track == track.number
            for s in found
        ]
        if twin := next((n for _, n in hits if unclaimed.get(n) == track.code), None):
            same += bool(unclaimed.pop(twin))
        delays += [time - track.first for time, _ in hits[:1]]
    kept = sum(bool(found) for *_, found in boxes) / max(len(boxes), 1)
    return (
        f"{same} of {len(wanted)}, and {len(unclaimed)} others | "
        f"{kept:.1%} of {len(boxes)}, and {added} others | "
        f"{sum(delay <= 0.15 for delay in delays)} of {len(wanted)}"
    )


def search_table(inputs: Inputs) -> Iterator[str]:
    yield "| Clip | The same listed signs | The same boxes | New signs boxed within 0.15 s |"
    yield "|---|---|---|---|"
    for name, path in search_clips(inputs).items():
        yield f"| {name} | {compare(path)} |"
