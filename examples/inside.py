"""The stages of both papers' networks: `python examples/inside.py [PHOTO]`."""

import sys

import roadlens
from roadlens.examples.drawn import drawn_example
from roadlens.explain.attention import attention
from roadlens.explain.heatmaps import branches, sign_heatmap

lens = roadlens.Lens(detector="yolov5s-cbam-asff", segmenter="resnet18-ppm")
scene = lens.analyze(sys.argv[1] if sys.argv[1:] else drawn_example("sunny").path)

stages = attention(lens.detector, scene.picture)
for block, gate in stages.channel_gates.items():
    print(f"CBAM in {block} passes its channels at {gate.min():.2f} to {gate.max():.2f}")
for stride, weights in stages.level_weights.items():
    print(f"ASFF at stride {stride} weighs fine, middle, coarse as {weights.mean((1, 2)).round(2)}")
for sign in scene.signs:
    heat = sign_heatmap(lens.detector, scene, [sign])["signs"].at(scene.width, scene.height)
    print(f"Grad-CAM++ for {sign.name} is over half its range on {(heat > 0.5).sum()} pixels")

weather = branches(lens.weather, scene)
print(f"{weather.label}: the road branch gives {weather.shares['road']:.0%} of the evidence")
