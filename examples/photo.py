"""One photo: `python examples/photo.py [PHOTO]`."""

import sys

import roadlens
from roadlens.examples.drawn import drawn_example

scene = roadlens.analyze(
    sys.argv[1] if sys.argv[1:] else drawn_example("sunny").path, heatmaps=True
)
for sign in scene.signs:
    print(f"{sign.name} ({sign.score:.0%}) at {sign.box}")
print(f"road: {scene.road.fraction:.0%} of the picture; weather: {scene.weather.label}")
scene.plot(panel=True).save("panel.jpg")
