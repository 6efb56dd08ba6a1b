"""Arrows, junctions and figures, which every country draws in its own proportions.

The files of drawings have two or three designs of each. These are new each time.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from roadlens.training.synthesis.pen import Pen, arc, heading


def _straight(pen: Pen, degrees: float = 0, spread: float = 0) -> None:
    along = heading(degrees + pen.between(-spread, spread))
    pen.arrow(0.5 + 0.5j - 0.5 * along, 0.5 + 0.5j + (0.5 - pen.head_length) * along)


def _turn(pen: Pen, degrees: float = 90, pointed: bool = True, stem: float = 0.3) -> None:
    """Up from the bottom, and then to the right, around a corner or a curve."""
    top, reach = pen.between(0.35, 0.55), pen.between(0.2, 0.36) + 0.15 * (not pointed)
    if degrees == 90 and pen.at_times(0.35):
        corner = stem + (top - 0.12) * 1j
        pen.road(stem + 1j, corner, corner + reach + 0.08, pointed=pointed)
        return
    radius = pen.between(0.14, 0.32) * (90 / degrees) ** 1.3
    top += 0.15 * (degrees < 90)
    curve = arc(stem + radius + top * 1j, radius, 180, 180 + degrees)
    end = curve[-1] + heading(degrees) * max(0.05, reach - 0.6 * radius)
    pen.road(stem + 1j, curve, end, pointed=pointed)


def _turn_right(pen: Pen) -> None:
    if pen.at_times(0.25):
        _straight(pen, 90)
    else:
        _turn(pen, 90 if pen.at_times(0.8) else pen.between(65, 90))


def _bend(pen: Pen) -> None:
    _turn(pen, 90 if pen.at_times(0.45) else pen.between(40, 80), pen.at_times(0.75))


def _left_and_right(pen: Pen) -> None:
    pen.thinner(0.8)
    _turn(pen, stem=0.5)
    pen.mask |= pen.mask[:, ::-1]


def _ahead_and_right(pen: Pen) -> None:
    pen.thinner(0.8)
    pen.arrow(0.3 + 1j, 0.3 + pen.head_length * 0.8j)
    radius, y = pen.between(0.1, 0.28), pen.between(0.5, 0.64)
    pen.arrow(arc(0.3 + radius + (y + radius) * 1j, radius, 180, 270), 0.66 + y * 1j)


def _u_turn(pen: Pen, splayed: float = 0) -> None:
    pen.thinner(0.85)
    radius = pen.between(0.2, 0.3)
    curve = arc(0.5 + radius * 1j, radius, 180, 360 - splayed)
    end = curve[-1] + heading(180 - splayed) * pen.between(0.12, 0.45)
    pen.arrow(0.5 - radius + pen.between(0.8, 1) * 1j, curve, end)


def _hairpin(pen: Pen) -> None:
    _u_turn(pen, pen.between(0, 35) * pen.at_times(0.5))


def _double_bend(pen: Pen) -> None:
    pen.thinner(0.85)
    apart, pointed = pen.between(0.16, 0.28), pen.at_times(0.75)
    if pen.at_times(0.5):
        rise = pen.between(-0.14, 0.08) * pen.at_times(0.6)
        xs, ys = np.array([-1, -1, 1, 1]), np.array([1, 0.6 + rise, 0.6 - rise, 0.25 * pointed])
    else:
        ys = np.linspace(1, 0.22, 14)
        xs = np.tanh((0.62 - ys) * pen.between(7, 12)) * 0.8
    pen.road(0.5 + apart * xs + ys * 1j, pointed=pointed)


def _winding(pen: Pen) -> None:
    pen.thinner(0.7)
    along = np.linspace(0, 1, 28)
    waves = np.sin(along * np.pi * pen.between(2.9, 4.1)) * np.sin(along * np.pi) ** 0.6
    points = 0.5 + pen.between(0.11, 0.18) * waves + (0.95 - 0.75 * along) * 1j
    pen.limb(*points, width=pen.width)
    pen.line(0.5 + 1.05j, points[0])
    pen.arrow(points[-1], points[-1] - 0.06j)


def _main_road(pen: Pen, x: float, pointed: bool) -> None:
    pen.road(x + 1j, x + 1j * pen.head_length * pointed, pointed=pointed)


def _crossroads(pen: Pen) -> None:
    _main_road(pen, 0.5, pointed=False)
    reach = pen.between(0.4, 0.5)
    pen.line(0.5 - reach + 0.5j, 0.5 + reach + 0.5j)


def _priority(pen: Pen) -> None:
    half, reach = pen.between(0.12, 0.19), pen.between(0.33, 0.45)
    side = np.array([half + 1j, half + 0.25j])
    pen.fill(0.5 + np.hstack([pen.between(0.85, 1) * 1j, side, 0, -side.conj()[::-1]]))
    pen.line(0.5 - reach + 0.55j, 0.5 + reach + 0.55j, weight=pen.between(0.06, 0.13) / pen.width)


def _side_road(pen: Pen, degrees: float = 90) -> None:
    """A road on the right. The Vienna Convention's main road is thicker, and comes to a point."""
    y, weight = 0.5 - (degrees - 90) / 350, 1.0
    if pen.at_times(0.35):
        half, weight = pen.between(0.11, 0.17), pen.between(0.07, 0.14) / pen.width
        side = np.array([half + 1j, half + 0.22j])
        pen.fill(0.4 + np.hstack([pen.between(0.85, 1) * 1j, side, 0, -side.conj()[::-1]]))
    else:
        _main_road(pen, 0.4, pointed=degrees == 90 and pen.at_times(0.15))
        weight = pen.between(0.65, 1) if pen.at_times(0.4) else 1
    start = 0.4 + y * 1j
    reach = pen.between(0.38, 0.52) + 0.1 * (degrees != 90)
    pen.line(start, start + heading(degrees) * reach, weight=weight)


def _staggered(pen: Pen) -> None:
    _main_road(pen, 0.5, pointed=False)
    apart, weight = pen.between(0.12, 0.2), pen.between(0.6, 1)
    for side in (-1, 1):
        start = 0.5 + (0.5 + side * apart) * 1j
        pen.line(start, start + side * 0.38, weight=weight)


def _t_junction(pen: Pen) -> None:
    pen.line(0.2j, 1 + 0.2j)
    pen.line(0.5 + 0.2j, 0.5 + pen.between(0.7, 1.15) * 1j, weight=pen.between(0.9, 1.2))


def _y_junction(pen: Pen) -> None:
    fork = 0.5 + pen.between(0.45, 0.6) * 1j
    pen.line(0.5 + 1j, fork, fork + heading(pen.between(32, 50)) * pen.between(0.42, 0.6))
    pen.mask |= pen.mask[:, ::-1]


def _merge(pen: Pen) -> None:
    _main_road(pen, 0.4, pointed=True)
    along = np.linspace(0, 1, 7)
    away = pen.between(0.26, 0.42) * along ** pen.between(1, 2.2)
    top = pen.between(0.4, 0.55)
    pen.line(0.4 + away + (top + (0.93 - top) * along) * 1j, weight=pen.between(0.55, 1))


def _narrows(pen: Pen, both: bool) -> None:
    pen.thinner(0.68)
    near, step = pen.between(0.11, 0.16), pen.between(0.12, 0.2)
    low, high = pen.between(0.58, 0.72), pen.between(0.28, 0.42)
    pen.line(0.5 + near + np.array([step + 1j, step + low * 1j, high * 1j, 0]))
    if both:
        pen.mask |= pen.mask[:, ::-1]
    else:
        _main_road(pen, 0.5 - near, pointed=False)


def _narrow_bridge(pen: Pen) -> None:
    pen.thinner(0.65)
    step, end = pen.between(0.1, 0.18), pen.between(0.05, 0.16)
    upper = np.array([step, step + end * 1j, (end + 0.18) * 1j])
    pen.line(0.5 + pen.between(0.12, 0.17) + np.hstack([upper, upper.conj()[::-1] + 1j]))
    pen.mask |= pen.mask[:, ::-1]


def _two_way(pen: Pen, yielding: bool = False) -> None:
    """If `yielding`, the driver's own arrow is red."""
    pen.thinner(0.78)
    apart = pen.head_width * pen.between(0.5, 0.7)
    short = pen.between(0, 0.15) * yielding
    pen.arrow(0.5 + apart + (1 - short) * 1j, 0.5 + apart + (pen.head_length + short) * 1j)
    if yielding:
        pen.in_red()
    pen.arrow(0.5 - apart, 0.5 - apart + (1 - pen.head_length) * 1j)


def _overtaking(pen: Pen) -> None:
    """One arrow draws ahead of another, or swerves around it."""
    pen.thinner(0.75)
    apart, swerve = pen.head_width * pen.between(0.5, 0.7), pen.at_times(0.5)
    top = pen.between(0.25, 0.45) + pen.head_length
    pen.arrow(0.5 - apart + 1j, 0.5 - apart + top * 1j)
    ys = np.linspace(pen.between(0.75, 1), pen.head_length, 8)
    xs = 0.5 + apart - swerve * pen.between(0.05, 0.15) * (1 + np.tanh((0.45 - ys) * 12))
    pen.arrow(xs + ys * 1j)


def _either_side(pen: Pen) -> None:
    pen.thinner(0.85)
    start = 0.5 + pen.between(0, 0.12) + 0.25j
    pen.arrow(start, start + heading(pen.between(130, 148)) * pen.between(0.25, 0.42))
    pen.mask |= pen.mask[:, ::-1]


def _roundabout(pen: Pen) -> None:
    pen.thinner(0.7)
    first, sweep = pen.between(0, 120), pen.between(58, 78)
    for start in (first, first + 120, first + 240):
        pen.arrow(arc(0.5 + 0.5j, 0.4, start, start + sweep))


def _humps(pen: Pen, count: int) -> None:
    xs = np.linspace(0, 1, 41)
    flat = pen.between(0.08, 0.25) if count == 1 else pen.between(0.02, 0.1)
    waves = np.abs(np.sin(((xs - flat) / (1 - 2 * flat)).clip(0, 1) * np.pi * count))
    tops = 0.6 - pen.between(0.12, 0.26) / count**0.4 * waves ** pen.between(0.5, 2)
    base = (0.6 + pen.between(0.04, 0.16)) * 1j
    pen.fill(np.hstack([xs + tops * 1j, 1 + base, base]))


def _danger(pen: Pen) -> None:
    half = pen.between(0.07, 0.12)
    foot = half * pen.between(0.35, 1)
    pen.fill(0.5 + np.array([-half + 0.08j, half + 0.08j, foot + 0.68j, -foot + 0.68j]))
    pen.disc(0.5 + 0.09j, half * pen.at_times(0.6))
    pen.disc(0.5 + 0.88j, half * pen.between(0.9, 1.15))


def _fence(pen: Pen) -> None:
    posts, height = int(pen.rng.integers(4, 7)), pen.between(0.45, 0.75)
    pen.width = pen.between(0.3, 0.55) / posts
    pen.head_width, pen.head_length, pen.barb = pen.width, pen.width, 0
    for x in np.linspace(0.1, 0.9, posts):
        pen.arrow(x + 0.8j, x + (0.8 - height) * 1j)
    for share in (0.25, 0.72) if pen.at_times(0.8) else (0.5,):
        pen.line((0.8 - share * height) * 1j, 1 + (0.8 - share * height) * 1j, weight=0.8)


def _lightning(pen: Pen) -> None:
    jag, thick = pen.between(0.12, 0.2), pen.between(0.08, 0.16)
    left = [0.55, 0.5 - jag + 0.55j, 0.52 + 0.47j, 0.42 + 0.85j]
    pen.fill([*left, 0.56 + jag + 0.33j, 0.5 - jag + 1.6 * thick + 0.4j, 0.6 + thick])
    pen.head_width = pen.head_length = pen.between(0.16, 0.25)
    pen.head(0.45 + 0.78j, heading(200))


def _slope(pen: Pen, climbing: bool) -> None:
    """A truck or a car on a wedge, facing right."""
    rise = pen.between(0.38, 0.58)
    start, end = (1j, 1 + (1 - rise) * 1j) if climbing else ((1 - rise) * 1j, 1 + 1j)
    pen.fill([start, end, 1 + 1j if climbing else 1j])
    along, high = (end - start) * pen.between(0.62, 0.8), pen.between(0.36, 0.5)
    origin = (start + end - along) / 2 - 0.02j
    if pen.at_times(0.65):
        body = [(0, 0.1), (0, high), (0.66, high), (0.66, 0.14), (0.7, 0.14), (0.7, 0.8 * high)]
        body += [(0.88, 0.8 * high), (1, 0.5 * high), (1, 0.1)]
    else:
        body = [(0, 0.08), (0, 0.22), (0.14, 0.24), (0.24, 0.4), (0.6, 0.4), (0.73, 0.24)]
        body += [(1, 0.2), (1, 0.08)]
    pen.fill([origin + along * complex(x, -y) for x, y in body])
    for x in (0.2, 0.82):
        pen.disc(origin + along * (x - 0.09j), 0.09 * abs(along))


def _person(pen: Pen, feet: complex, tall: float, skirt: bool = False) -> None:
    """Walking to the right."""

    def at(x: float, y: float) -> complex:
        dx, dy = pen.rng.normal(0, 0.012, 2)
        return feet + complex(x + dx, dy - y) * tall

    width, stride = pen.between(0.06, 0.1) * tall, pen.between(0.14, 0.28)
    lean, swing = pen.between(0, 0.07), pen.between(0.12, 0.24)
    neck, hip = at(lean, 0.73), at(0, 0.45)
    pen.disc(at(1.5 * lean, 0.92), pen.between(0.07, 0.095) * tall)
    pen.limb(neck, hip, width=width * pen.between(1.6, 2.2))
    pen.limb(hip, at(0.65 * stride, 0.26), at(stride, 0.03), width=width)
    pen.limb(hip, at(-0.35 * stride, 0.24), at(-stride, 0.03), width=width)
    pen.limb(neck, at(lean + 0.45 * swing, 0.58), at(lean + swing, 0.49), width=0.75 * width)
    pen.limb(neck, at(-0.7 * swing, 0.62), at(-swing, 0.46), width=0.75 * width)
    if skirt:
        pen.fill([neck, at(0.17, 0.3), at(-0.17, 0.3)])


def walker(pen: Pen, crossing: float = 0) -> None:
    """`crossing` is the chance of stripes or lines underfoot."""
    _person(pen, 0.5 + 0.95j, 0.95)
    if not pen.at_times(crossing):
        return
    if pen.at_times(0.4):
        for y in (1.02j, 0.72j)[: pen.rng.integers(1, 3)]:
            pen.limb(0.05 + y, 0.95 + y, width=0.03)
        return
    count, top = int(pen.rng.integers(3, 6)), pen.between(0.7, 0.98)
    for x in np.linspace(-0.42, 0.42, count):
        half = 0.25 / count
        far, near = np.array([x - half, x + half]) * 0.8, np.array([x + half, x - half]) * 1.1
        pen.fill(0.5 + np.hstack([far + top * 1j, near + 1.1j]))


def _children(pen: Pen) -> None:
    apart, sizes = pen.between(0.17, 0.26), [0.95, pen.between(0.62, 0.85)]
    for side, tall in zip((-1, 1), pen.rng.permutation(sizes), strict=True):
        _person(pen, 0.5 + side * apart + 0.95j, tall, skirt=pen.at_times(0.4))
    if pen.at_times(0.4):  # a school bag
        pen.limb(0.3 - apart + 0.6j, 0.3 - apart + 0.66j, width=0.12)


def _worker(pen: Pen) -> None:
    """Bent over a shovel, with a heap on the right."""

    def near(x: float, y: float) -> complex:
        return complex(*pen.rng.normal((x, y), 0.018))

    width, bent = pen.between(0.06, 0.1), pen.between(0, 0.14)
    hip, neck = near(0.26, 0.52), near(0.38 + bent, 0.25 + bent / 2)
    hand, blade = near(0.52, 0.6), near(0.78, 0.8)
    pen.disc(neck + (neck - hip) * 0.5 + 0.02, pen.between(0.07, 0.09))
    pen.limb(neck, hip, width=1.9 * width)
    pen.limb(hip, near(0.38, 0.7), near(0.38, 0.93), width=width)
    pen.limb(hip, near(0.19, 0.73), near(0.08, 0.93), width=width)
    pen.limb(neck, hand, width=0.75 * width)
    pen.limb(neck, near(0.22, 0.28), near(0.18, 0.42), width=0.75 * width)
    pen.limb(near(0.16, 0.4), blade, width=0.03)
    half, high = pen.between(0.12, 0.25), pen.between(0.12, 0.34)
    xs = np.linspace(-1, 1, 9)
    pen.fill(0.8 + half * xs + (0.96 - high * (1 - np.abs(xs) ** pen.between(1, 2))) * 1j)


Stroke = Callable[[Pen], None]
# code -> how to draw its symbol. A sign to the left is drawn as the mirror image of one of these.
STROKED: dict[str, Stroke] = {
    "i1": walker,
    "i3": _roundabout,
    "i5": partial(_straight, degrees=135, spread=6),
    "i10": _turn_right,
    "i11": _left_and_right,
    "i13": _straight,
    "i14": _ahead_and_right,
    "one-way-straight": _straight,
    "pass-on-either-side": _either_side,
    "u-turn": _u_turn,
    "p1": _overtaking,
    "p5": _u_turn,
    "p9": walker,
    "p14": _straight,
    "p19": _turn_right,
    "p20": _left_and_right,
    "p21": _ahead_and_right,
    "pe": partial(_two_way, yielding=True),
    "w8": partial(_narrows, both=True),
    "w10": _double_bend,
    "w13": _crossroads,
    "w14": _staggered,
    "w16": partial(_side_road, degrees=138),
    "w19": partial(_side_road, degrees=42),
    "w20": _t_junction,
    "w22": _side_road,
    "w23": _roundabout,
    "w24": _winding,
    "w26": partial(_humps, count=2),
    "w29": partial(_humps, count=1),
    "w31": partial(_slope, climbing=True),
    "w32": _worker,
    "w35": _two_way,
    "w41": partial(_slope, climbing=False),
    "w42": _bend,
    "w46": _fence,
    "w47": partial(_narrows, both=False),
    "w49": _narrow_bridge,
    "w55": _children,
    "w57": partial(walker, crossing=0.5),
    "w59": _merge,
    "w63": _danger,
    "w66": _either_side,
    "electricity": _lightning,
    "hairpin-curve-right": _hairpin,
    "priority-at-junction": _priority,
    "y-roads": _y_junction,
}
