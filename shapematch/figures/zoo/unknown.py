"""Things of no body plan, on which the canonical embedding must say that it does not know."""

import numpy as np
from numpy.random import Generator

from shapematch.figures.zoo.rig import HOLLOW, SKIN, Bone, Rig, draw_scale

# A part to a line reads best.
# ruff: noqa: E501
# fmt: off

NOWHERE = ((0, 0, 0, 0), (0, 0, 1, 0))


def _long_bone(random: Generator, bone: Bone) -> None:
    shaft = draw_scale(random, 0.025, 0.08)
    bone.flesh((0, 0, 0, 1.3 * shaft), (0.5, 0, random.normal(0, 0.02), shaft), (1, 0, 0, 1.4 * shaft))
    for end in (0, 0, 0, 1, 1, 1)[random.integers(2) :]:
        knob = (end + random.normal(0, 0.03), *random.normal(0, 1.1 * shaft, 2), shaft * random.uniform(0.9, 1.7))
        bone.flesh((abs(end - 0.06), 0, 0, shaft), knob, blend=0.6)
    if random.random() < 0.5:  # a ball joint on a neck
        ball = (random.uniform(1, 1.08), shaft * random.uniform(2, 3.5), random.normal(0, 0.5 * shaft))
        bone.flesh((0.93, 0, 0, 1.2 * shaft), (*ball, shaft)).flesh((*ball, shaft * random.uniform(1.4, 1.8)), blend=0.15)


def _vessel(random: Generator, bone: Bone) -> None:
    """A vase, cup or bowl, perhaps with a handle."""
    radii = draw_scale(random, 0.15, 0.9) * random.uniform(0.35, 1, 4)
    bone.taper(*radii, blend=0.2)
    if random.random() < 0.6:
        bone.flesh(*[(0.1 + step / 3, 0, 0, 0.8 * radius) for step, radius in enumerate(radii)], (1.5, 0, 0, radii[3]), role=HOLLOW, blend=0.05)
    if random.random() < 0.5:
        bone.flesh((0.2, radii[1], 0, 0.04), (0.35, radii[1] + 0.3, 0, 0.04), (0.75, radii[2] + 0.3, 0, 0.04), (0.8, radii[2], 0, 0.04))


def _tooth(random: Generator, bone: Bone) -> None:
    bone.flesh((0, 0, 0, 0.4), (random.uniform(0, 0.5), 0, 0, 0.4), deep=random.uniform(0.5, 0.9), boxy=0.5)
    for _ in range(random.integers(3, 8)):
        along, side = random.uniform(-0.25, 0.7), random.uniform(-0.3, 0.3)
        bone.flesh((along, side, 0.1, 0.2), (along, 1.15 * side, random.choice([-1, 1, 1]) * random.uniform(0.3, 0.7), 0.05))
    for _ in range(random.integers(3)):  # basins between the cusps
        bone.flesh((random.uniform(-0.1, 0.6), 0, 0.45, random.uniform(0.15, 0.25)), role=HOLLOW)


def _skull(random: Generator, bone: Bone) -> None:
    """Plates, arches and sockets round a hollow."""
    radius = random.uniform(0.2, 0.45)
    bone.flesh((0, 0, 0, radius), (random.uniform(0.2, 1), 0, -0.1, radius * random.uniform(0.25, 0.8)), deep=random.uniform(0.5, 1))
    for _ in range(random.integers(1, 4)):
        balls = [(random.uniform(-0.2, 0.8), radius * out, random.normal(0, 0.2), draw_scale(random, 0.03, 0.2)) for out in (0.5, random.uniform(1, 1.8), 0.4)]
        bone.flesh(*balls, wide=draw_scale(random, 0.2, 1))
    for _ in range(random.integers(1, 4)):
        bone.flesh((random.uniform(-0.2, 0.5), random.uniform(0, radius), random.normal(0, 0.1), radius * random.uniform(0.4, 0.85)), role=HOLLOW, blend=0.1)


def _girdle(random: Generator, bone: Bone) -> None:
    """A ring of struts with flaring plates, as a pelvis or a vertebra is."""
    width, strut = random.uniform(0.2, 0.35), draw_scale(random, 0.03, 0.07)
    joint, front = (0.4, width, random.normal(0, 0.05), 1.8 * strut), (random.uniform(0.55, 0.75), 0.02, -0.15, strut)
    foot = (random.uniform(0.1, 0.5), width * random.uniform(0.5, 0.9), -random.uniform(0.2, 0.4), 1.2 * strut)
    bone.flesh((0, 0.02, 0.2, 1.5 * strut), (0.05, 0.7 * width, 0.15, strut), joint, front, foot, joint)
    for along in np.linspace(0, random.uniform(0.4, 0.65), 6):  # a fan of rods makes a plate
        bone.flesh((0.3, 0.9 * width, 0.1, strut), (along, width + 0.4 * along * random.uniform(0.8, 1) - 0.1, random.uniform(0.4, 0.45), 0.7 * strut))
    if random.random() < 0.6:
        bone.flesh((0.05, 0, 0.25, 0.13), (random.uniform(-0.15, 0.1), 0, -0.15, 0.04), wide=1.2, deep=0.8)


def _solid(random: Generator, bone: Bone) -> None:
    """A ball, a rod, a block or a slab."""
    radius, flat = draw_scale(random, 0.15, 1), random.choice([1, 1, draw_scale(random, 0.05, 1)])
    bone.flesh((0, 0, 0, radius), (random.choice([0, random.random()]), 0, 0, radius), deep=flat, boxy=random.choice([0, 1]))


def _furniture(random: Generator, bone: Bone) -> None:
    width, height, leg = random.uniform(0.25, 0.5), random.uniform(0.3, 1), draw_scale(random, 0.025, 0.09)
    bone.flesh((0.35, 0, 0, width), (0.65, 0, 0, width), deep=draw_scale(random, 0.08, 0.6), boxy=1, blend=0)
    for along in (0.4 - 0.9 * width, 0.6 + 0.9 * width):
        bone.flesh((along, 0.75 * width, 0, leg), (along, width * random.uniform(0.75, 0.9), -height, leg), boxy=1, blend=0)
    if random.random() < 0.5:
        for side in np.linspace(0, 0.75 * width, random.integers(2, 6)):
            bone.flesh((0.4 - 0.9 * width, side, 0, 0.05), (0.3 - 0.9 * width, side, 0.8, 0.05), boxy=1, blend=0)


def _blob(random: Generator, bone: Bone) -> None:
    """Tubes, plates and blocks that grow out of each other: organic or machined."""
    balls, boxy = [np.array([0, 0, 0, draw_scale(random, 0.08, 0.5)])], random.choice([0, 0, 1])
    for part in range(random.integers(1, 8)):
        root, step = balls[random.integers(len(balls))], random.normal(0, 0.4, 3)
        step *= np.abs(step) == np.abs(step).max() if boxy else 1
        balls.append(np.append(root[:3] + step, draw_scale(random, 0.04, 0.35)))
        role = HOLLOW if part > 1 and random.random() < 0.15 else SKIN
        bone.flesh((*root[:3], min(root[3], 2 * balls[-1][3])), tuple(balls[-1]), deep=random.choice([1, 1, draw_scale(random, 0.1, 1)]), boxy=boxy, blend=0.5 * (1 - boxy), role=role)


def draw_unknown(random: Generator) -> Rig:
    rig, makers = Rig("unknown"), (_long_bone, _long_bone, _tooth, _tooth, _skull, _skull, _girdle, _solid, _vessel, _furniture, _blob, _blob)
    make = makers[random.integers(len(makers))]
    bone = rig.add("whole", None, 1, 0, NOWHERE, start=(0, 0, 0))
    bone.mirrors_capsules = make in (_skull, _girdle, _furniture) or (make is _blob and random.random() < 0.5)
    make(random, bone)
    return rig
