import json
import os

from helpers import quadrants, write_clip
from PIL import Image

from roadlens.media.inputs import find_media


def test_a_folder_is_searched_by_content_and_through_links(tmp_path):
    card, elsewhere = tmp_path / "card", tmp_path / "elsewhere"
    for folder in (card / "out", card / ".trash", elsewhere):
        folder.mkdir(parents=True)
    for name, kind in {"a.h264": "h264", "b.LRV": "mp4", "trip.video.mp4": "mp4"}.items():
        write_clip(card / name, [quadrants()] * 3, format=kind)
    write_clip(card / "c.asf", [quadrants()] * 3, codec="wmv2")
    for name in ("d.mpo", "e", "out/crop.jpg", ".trash/f.jpg", "g.panel.jpg", "../elsewhere/h.jpg"):
        Image.fromarray(quadrants()).save(card / name, "JPEG")
    (card / "g.json").write_text(json.dumps({"files": {"json": "g.json", "panel": "g.panel.jpg"}}))
    for name, text in {"trip.json": "[1]", "notes": "hi", "empty": "", "broken.mp4": "x"}.items():
        (card / name).write_text(text)
    os.mkfifo(card / "pipe")
    (card / "linked").symlink_to(elsewhere)
    (elsewhere / "back").symlink_to(card)
    found = find_media([card], skip=[card / "out"])
    assert [path.relative_to(card).as_posix() for path in found.files] == (
        "a.h264 b.LRV broken.mp4 c.asf d.mpo e linked/h.jpg trip.video.mp4".split()
    )
    assert found.passed_over == 4
