import re
import textwrap

import numpy as np
from helpers import ROOT, quadrants, run
from PIL import Image

from roadlens import Lens
from zoo import registry


def test_the_manuals_three_steps_add_a_segmenter(tmp_path, monkeypatch):
    manual = (ROOT / "docs/architecture.md").read_text("utf-8")
    blocks = re.findall(r"```\w+\n(.*?) *```", manual, re.DOTALL)
    network, entry, recipe = map(textwrap.dedent, blocks)
    (tmp_path / "tiny_road.py").write_text(network)
    monkeypatch.setattr("modeling.__path__", [str(ROOT / "modeling"), str(tmp_path)])
    for name, architecture in eval(f"{{{entry}}}", vars(registry)).items():
        monkeypatch.setitem(registry.ARCHITECTURES, name, architecture)
    (tmp_path / "tiny-road.toml").write_text(recipe)

    picture = quadrants()
    road = picture[:, :, 1] == 180
    for kind, pixels in (("images", picture), ("masks", road.astype(np.uint8))):
        (tmp_path / "data" / kind).mkdir(parents=True)
        for number in range(6):
            Image.fromarray(pixels).save(tmp_path / "data" / kind / f"{number}.png")
    monkeypatch.chdir(tmp_path)
    quick = ["schedule.steps=40", "schedule.batch=4", "schedule.warmup=0", "schedule.lr=0.02"]
    quick += ["preprocessing.size=[64,64]", "data.crop=[64,48]"]
    settings = [part for setting in quick for part in ("--set", setting)]
    assert run("train", "tiny-road.toml", "--data", "data", *settings).exit_code == 0

    lens = Lens(None, "runs/tiny-road/model", None, "cpu")
    assert (lens.analyze(picture).road.mask == road).mean() > 0.9
