"""Birds, fish, insects and aircraft, each with a canonical body of its own. Trunks are about one unit long."""

import numpy as np
from numpy.random import Generator

from shapematch.figures.zoo.canonical import section
from shapematch.figures.zoo.rig import Bone, Rig, draw_scale, rotation_of

# A part to a line reads best.
# ruff: noqa: E501
# fmt: off

TRUNK = ((0, 0, -0.9, 0.12), (0, 0, -0.3, 0.25), (0, 0, 0.3, 0.25), (0, 0, 0.9, 0.15))
WING = ((0.2, 0, 0.1, 0.2), (1.4, 0, 0.15, 0.1))
TAILPLANE = ((0.08, 0, -0.9, 0.09), (0.55, 0, -0.89, 0.06))
TAIL_FIN = ((0, 0.1, -0.9, 0.08), (0, 0.6, -1.1, 0.05))


def _add_trunk(rig: Rig, lengths: np.ndarray, radii: np.ndarray, bend: float, wide: float = 1) -> list[Bone]:
    """Three bones from tail to head, with seven radii along them."""
    bones: list[Bone] = []
    for link, length in enumerate(lengths):
        parent, start = (bones[-1], None) if bones else (None, (0, 0, 0))
        bones.append(rig.add("trunk", parent, length, 0, section(TRUNK, link / 3, (link + 1) / 3), start=start, play=(bend, bend, 0)))
        bones[-1].taper(*radii[2 * link : 2 * link + 3], wide=wide, blend=0.1)
    return bones


def _add_blade(rig: Rig, parent: Bone, start: np.ndarray, ends: np.ndarray, span: float, chords: tuple[float, float], sweep: float, rise: float, flap: float = 0) -> Bone:
    """A flat wing or fin that reaches out to the side, swept back and raised by those degrees."""
    blade = rig.add("blade", parent, span, 0, ends, start=start, splay=90, play=(flap, flap / 2, flap / 3))
    back, up = span * np.tan(np.radians([sweep, rise]))
    return blade.flesh((0, 0, 0, chords[0]), (1, back, up, chords[1]), deep=0.15, blend=0.1)


def _add_fin(rig: Rig, parent: Bone, start: np.ndarray, ends: np.ndarray, height: float, chord: float, pitch: float) -> None:
    rig.add("fin", parent, height, pitch, ends, start=start).taper(chord, 0.4 * chord, wide=0.15, blend=0.1)


def draw_aircraft(random: Generator) -> Rig:
    rig, radius, uniform = Rig("aircraft"), draw_scale(random, 0.045, 0.11), random.uniform
    radii = radius * np.array([uniform(0.25, 0.7), uniform(0.55, 0.9), uniform(0.85, 1), 1, 1, uniform(0.8, 1), uniform(0.3, 0.75)])
    tail, middle, nose = _add_trunk(rig, np.array([uniform(0.3, 0.5), 0.35, uniform(0.12, 0.42)]), radii, 0)
    span, chord, sweep = uniform(0.35, 0.85), uniform(0.07, 0.19), uniform(-3, 42)
    if random.random() < 0.25:  # a fighter
        span, chord, sweep = uniform(0.25, 0.45), uniform(0.15, 0.28), uniform(20, 45)
    wing = _add_blade(rig, middle, middle.point(0.65, 0.01, radius * uniform(-0.7, 0.8)), section(WING), span, (chord, chord * uniform(0.25, 0.8)), sweep, uniform(-2, 8))
    for along in (0.3, 0.58)[: random.integers(3)]:  # engines
        back = along * span * np.tan(np.radians(sweep))
        wing.flesh((along, back - 1.2 * chord, -0.025, 0.032), (along, back, -0.025, 0.026))
    if sweep < 8 and random.random() < 0.4:  # a biplane
        wing.flesh((0, 0, 0.17, chord), (1, 0, 0.17, chord), deep=0.15).flesh((0.6, 0, 0, 0.015), (0.6, 0, 0.17, 0.015))
    height = uniform(0.12, 0.26)
    _add_fin(rig, tail, tail.point(0.15), section(TAIL_FIN), height, uniform(0.05, 0.1), uniform(100, 135))
    if random.random() < 0.15:  # twin fins
        rig.bones[-1].start[0], rig.bones[-1].paired = uniform(0.05, 0.15), True
    if random.random() < 0.15:  # a propeller
        nose.flesh((1, 0, 0, 0.015), (1, uniform(0.08, 0.18), uniform(-0.1, 0.1), 0.015))
    if random.random() < 0.9:
        _add_blade(rig, tail, tail.point(0.05, 0.01, height * random.choice([0, 0, 0, 0.8])), section(TAILPLANE), span * uniform(0.25, 0.45), (0.06, 0.035), sweep, 0)
    if random.random() < 0.4:
        nose.flesh((0, 0, 0.7 * radius, 0.55 * radius), (0.45, 0, 0.6 * radius, 0.5 * radius))  # canopy
    return rig


def draw_bird(random: Generator) -> Rig:
    rig, radius, uniform = Rig("bird"), draw_scale(random, 0.13, 0.27), random.uniform
    radii = radius * np.array([0.35, 0.55, 0.8, 1, 0.9, uniform(0.35, 0.6), uniform(0.25, 0.5)])
    tail, middle, neck = _add_trunk(rig, np.array([0.3, 0.35, draw_scale(random, 0.2, 0.6)]), radii, 8)
    neck.axes = rotation_of(np.array([uniform(0, 60), 0, 0]))
    skull = radius * uniform(0.4, 0.65)
    head = rig.add("head", neck, skull + draw_scale(random, 0.05, 0.3), uniform(-25, 5), ((0, 0, 0.95, 0.15), (0, 0, 1.3, 0.04)), play=(15, 15, 5))
    head.flesh((0, 0, 0, skull)).taper(0.5 * skull, 0.015)
    rig.add("tail", tail, uniform(0.12, 0.5), uniform(160, 195), ((0, 0, -0.9, 0.12), (0, 0, -1.35, 0.12)), start=tail.start, play=(10, 5, 5)).taper(0.07, uniform(0.04, 0.2), deep=0.2)
    if random.random() < 0.75:
        chord, span, rise = uniform(0.13, 0.26), uniform(0.3, 0.65), uniform(-15, 40)
        inner = _add_blade(rig, middle, middle.point(0.7, 0.5 * radius, 0.4 * radius), section(WING, 0, 0.5), span, (chord, chord), -8, rise, 12)
        wrist = inner.point(1, span * np.tan(np.radians(-8)), span * np.tan(np.radians(rise)))
        _add_blade(rig, inner, wrist, section(WING, 0.5, 1), span, (chord, chord * uniform(0.15, 0.6)), uniform(5, 40), rise - uniform(0, 35), 10)
    if random.random() < 0.65:
        leg = rig.add("leg", middle, radius + draw_scale(random, 0.08, 0.6), uniform(-140, -80), ((0.12, -0.2, -0.25, 0.07), (0.35, -0.8, -0.3, 0.05)), start=middle.point(0.15, 0.45 * radius, -0.3 * radius), splay=4, play=(15, 4, 0))
        leg.taper(0.4 * radius, 0.022, 0.018).flesh((1, 0, -0.02, 0.025), (1, 0, 0.09, 0.025))
    return rig


def draw_fish(random: Generator) -> Rig:
    rig, radius, uniform = Rig("fish"), draw_scale(random, 0.08, 0.32), random.uniform
    radii = radius * np.array([uniform(0.18, 0.3), uniform(0.42, 0.6), uniform(0.75, 0.9), 1, uniform(0.9, 1), uniform(0.65, 0.85), uniform(0.2, 0.5)])
    wide = uniform(0.35, 0.95)
    tail, middle, head = _add_trunk(rig, np.array([uniform(0.3, 0.45), 0.35, uniform(0.18, 0.3)]), radii, 12, wide)
    size = uniform(0.12, 0.3)
    if random.random() < 0.4:  # a whale's flukes
        _add_blade(rig, tail, tail.point(0, 0.01), section(TAILPLANE), 0.7 * size, (0.06, 0.025), 35, 0)
    else:
        _add_fin(rig, tail, tail.start, section(TAIL_FIN), size, 0.07, uniform(120, 155))
        _add_fin(rig, tail, tail.start, section(TAIL_FIN) * [1, -1, 1, 1], size * uniform(0.55, 1), 0.07, -uniform(120, 155))
    if random.random() < 0.9:
        _add_fin(rig, middle, middle.point(uniform(0.2, 0.8), 0, 0.75 * radius), np.array([(0, 0.25, 0, 0.12), (0, 0.6, -0.1, 0.06)]), uniform(0.08, 0.22), uniform(0.06, 0.14), uniform(110, 145))
    if random.random() < 0.35:  # a beak or a bill
        head.flesh((1, 0, -0.15 * radius, 0.3 * radius), (uniform(1.3, 1.9), 0, -0.2 * radius, 0.015))
    if random.random() < 0.35:  # pelvic fins
        middle.flesh((0.2, 0.3 * radius * wide, -0.8 * radius, 0.03), (0, 0.9 * radius * wide, -radius - uniform(0.02, 0.08), 0.012))
    if random.random() < 0.3:  # a second dorsal fin
        tail.flesh((0.6, 0, 0.4 * radius, 0.04), (0.45, 0, 0.6 * radius + uniform(0.02, 0.07), 0.015), wide=0.3)
    if random.random() < 0.5:
        _add_fin(rig, tail, tail.point(0.7, 0, -0.5 * radius), np.array([(0, -0.2, -0.5, 0.06), (0, -0.4, -0.6, 0.04)]), uniform(0.05, 0.14), 0.05, -135)
    if random.random() < 0.9:
        _add_blade(rig, head, head.point(0, 0.7 * radius * wide, -0.4 * radius), np.array([(0.22, -0.1, 0.35, 0.08), (0.7, -0.1, 0.36, 0.05)]), uniform(0.07, 0.22), (0.055, 0.025), uniform(20, 50), uniform(-40, 0), 10)
    return rig


def draw_insect(random: Generator) -> Rig:
    rig, uniform = Rig("insect"), random.uniform
    abdomen, thorax, skull, waist = uniform(0.11, 0.22), uniform(0.07, 0.13), uniform(0.08, 0.14), uniform(0.4, 0.9)
    radii = np.array([0.5 * abdomen, abdomen, waist * thorax, thorax, waist * thorax, skull, 0.6 * skull])
    rear, middle, head = _add_trunk(rig, np.array([uniform(0.35, 0.6), uniform(0.25, 0.4), uniform(0.2, 0.28)]), radii, 10)
    rear.flesh((0.35, 0, 0, abdomen * uniform(0.9, 1.3)), blend=0.1)
    head.flesh((0.65, 0, 0, skull * uniform(0.9, 1.35)), blend=0.1)
    thick, reach = uniform(0.015, 0.04), uniform(0.2, 0.5)
    for place in (-1, 0, 1):
        path = ((0.2, -0.1, 0.25 * place, 0.06), (1.1, -0.6, 0.85 * place, 0.04))
        femur = rig.add("femur", middle, reach, -90 + 75 * place, section(path, 0, 0.45), start=middle.point(0.5 + 0.3 * place, 0.6 * thorax, -0.3 * thorax), splay=uniform(60, 115) - 35 * abs(place), play=(15, 15, 0))
        tibia = rig.add("tibia", femur, reach * uniform(1, 1.6), -90 + 30 * place, section(path, 0.45, 1), splay=uniform(10, 60), play=(18, 18, 0))
        femur.taper(1.2 * thick, thick)
        tibia.taper(thick, 0.8 * thick)
    if random.random() < 0.85:
        rig.add("antenna", head, uniform(0.15, 0.5), uniform(10, 70), ((0.08, 0.12, 0.85, 0.04), (0.4, 0.5, 1.3, 0.03)), start=head.point(0.7, 0.4 * skull, 0.5 * skull), splay=uniform(15, 45), play=(15, 12, 0)).taper(thick, 0.8 * thick)
    if random.random() < 0.2:
        _add_blade(rig, middle, middle.point(0.5, 0.03, 0.8 * thorax), np.array([(0.12, 0.25, 0, 0.08), (1, 0.6, 0.02, 0.12)]), uniform(0.3, 0.7), (0.05, uniform(0.08, 0.2)), uniform(0, 50), uniform(10, 35), 10)
    return rig
