"""Announce each sign of a clip when its name first settles: `python examples/video.py [CLIP]`."""

import sys

import roadlens
from roadlens.examples.drawn import drawn_example

announced = {}
for scene in roadlens.Lens().stream(sys.argv[1] if sys.argv[1:] else drawn_example("drive").path):
    for sign in scene.signs:
        if sign.score > 0.8 and announced.get(sign.track) != sign.code:
            announced[sign.track] = sign.code
            print(f"{scene.time:5.1f} s  {sign.name}  ({scene.weather.label})")
