"""The speed targets, each against its yardstick from the same run."""

import subprocess
import sys
import time
from collections.abc import Iterator

from benchmarks.inputs import Inputs
from benchmarks.interfaces import running_page, seconds, through_cli, through_page
from benchmarks.peer import measure_peer
from roadlens.media.photo import read_photo
from roadlens.pipeline import Lens
from zoo.store.sources import PAPERS


def target_table(inputs: Inputs) -> Iterator[str]:
    peer, lens = measure_peer(inputs), Lens(device="cpu")
    clip, photo, short = inputs.clip(1280, 720), inputs.photo(1280, 720), inputs.clip(1280, 720, 10)
    small, large = read_photo(photo), read_photo(inputs.photo(2048, 2048))

    def row(work: str, ours: float, other: float, unit: str, name: str = "peer") -> str:
        ratio = ours / other if unit == "fps" else other / ours
        return f"| {work} | {ours:.3g} {unit} | {other:.3g} {unit} ({name}) | {ratio:.2f} |"

    def ms(work: object) -> float:
        work()
        return 1000 * seconds(work, 7)

    yield "| Work | RoadLens | Yardstick | Times as fast |\n|---|---|---|---|"
    (_, once, _), memory = through_cli([short, clip, photo])
    yield row("720p clip, command line", 200 / once, peer["fps"], "fps")
    start = time.perf_counter()
    with running_page() as page:
        client = page.client()
        through_page(client, photo)
        page_start = time.perf_counter() - start
        through_page(client, short)
        time.sleep(4)  # its warm-up
        yield row(
            "720p clip, page", 200 / through_page(client, clip), 200 / once, "fps", "command line"
        )
    yield row(
        "720p clip with heatmaps, as a panel",
        200 / through_cli([short, clip], "--heatmaps")[0][1],
        peer["fps"],
        "fps",
    )
    signs = Lens(segmenter=None, weather=None, device="cpu")
    yield row(
        "2048 px photo, signs only", ms(lambda: signs.analyze(large)), 1000 * peer["2048"], "ms"
    )
    yield row(
        "720p photo, three models", ms(lambda: lens.analyze(small)), 1000 * peer["720p"], "ms"
    )
    yield row(
        "720p photo with heatmaps", ms(lambda: lens.analyze(small, True)), 1000 * peer["720p"], "ms"
    )
    papers = (Lens(**PAPERS, device="cpu", backend=name) for name in ("openvino", "torch"))
    yield row(
        "720p photo, papers' models",
        *(ms(lambda p=p: p.analyze(small)) for p in papers),
        "ms",
        "eager fp32",
    )
    imports = seconds(
        lambda: subprocess.run([sys.executable, "-c", "import torch, gradio"], check=True), 3
    )
    yield row(
        "Start to first result, command line", through_cli([photo])[0][0], imports, "s", "imports"
    )
    yield row("Start to first result, page", page_start, imports, "s", "imports")
    longer = through_cli([short, inputs.repeated(clip, 10), photo])[1]
    yield f"\nPeak memory: {memory:.0f} MB, and {longer:.0f} MB on a clip ten times as long."
