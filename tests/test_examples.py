import functools
import hashlib
import runpy
import shutil
import sys
from http.server import SimpleHTTPRequestHandler

import pytest
from helpers import ROOT, on_loopback

from roadlens import RoadLensError
from roadlens.examples.offer import offered_photos
from roadlens.examples.real import Source, download_examples, real_examples


def test_downloads_are_checked_cached_and_credited(photo, tmp_path, monkeypatch):
    monkeypatch.setenv("ROADLENS_CACHE", str(tmp_path))
    checksum = hashlib.sha256(photo.read_bytes()).hexdigest()
    with on_loopback(functools.partial(SimpleHTTPRequestHandler, directory=photo.parent)) as url:
        good = Source("good.jpg", f"{url}/{photo.name}", checksum, "RoadLens, CC0")
        (example,) = download_examples([good])
        swapped = Source("swapped.jpg", good.url, "0" * 64, "")
        for source, cause in (
            (swapped, "checksum"),
            (Source("gone.jpg", f"{url}/gone", checksum, ""), "Cannot download"),
        ):
            with pytest.raises(RoadLensError, match=cause):
                download_examples([source])
    assert download_examples([good]) == [example] and example.credit == "RoadLens, CC0"
    assert list((tmp_path / "examples").iterdir()) == [example.path]
    example.path.write_bytes(b"damaged")
    assert real_examples([good]) == []


def test_a_folder_of_examples_replaces_ours(photo, tmp_path):
    shutil.copy(photo, tmp_path / "ours.JPG")
    (tmp_path / "notes.txt").touch()
    assert [example.path.name for example in offered_photos(tmp_path)] == ["ours.JPG"]


EXPECTED = {"photo.py": "Speed limit 60", "video.py": "Speed limit 80", "inside.py": "road branch"}


@pytest.mark.parametrize("script", sorted(path.name for path in (ROOT / "examples").glob("*.py")))
def test_scripts_run(script, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [script])
    runpy.run_path(str(ROOT / "examples" / script), run_name="__main__")
    assert EXPECTED[script] in capsys.readouterr().out
