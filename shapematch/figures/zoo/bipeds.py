"""Two-legged bodies: people of any build and age, apes, toys and characters. Lengths are in metres for an adult."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from shapematch.figures.zoo import canonical
from shapematch.figures.zoo.canonical import section
from shapematch.figures.zoo.rig import GARMENT, PROP, Bone, Posture, Rig, draw_scale

# A part to a line reads best.
# ruff: noqa: E501
# fmt: off

KINDS = {"adult": 0.5, "child": 0.2, "ape": 0.04, "character": 0.2, "brute": 0.06}

# The spine points up, so its front axis is the back, and negative flexion bends it forward.
TRUNK_POSTURES: list[Posture] = [
    {}, {}, {}, {}, {},
    {"waist": (-25, 0, 0), "chest": (-22, 0, 0), "neck": (10, 0, 0)},
    {"waist": (-40, 0, 0), "chest": (-30, 0, 0), "neck": (-15, 0, 0)},
    {"waist": (14, 0, 0), "chest": (14, 0, 0), "head": (18, 0, 0)},
    {"waist": (0, 20, 0), "chest": (0, 20, 15)}, {"waist": (0, -20, 0), "chest": (0, -20, -15)}, {},
]
# At rest the arms hang 50° from the body.
ARM_POSTURES: list[Posture] = [
    {}, {"arm": (0, 40, 0)}, {"arm": (0, 40, 0)},  # A and T
    {"arm": (0, -40, 0), "forearm": (8, 0, 0)}, {"arm": (0, -33, 0), "forearm": (15, 0, 0)}, {"arm": (0, -22, 0)},  # down
    {"arm": (0, -35, 0), "forearm": (85, 0, 0)},
    {"arm": (-15, -8, 80), "forearm": (90, 0, 0)},  # on the hip
    {"arm": (25, -40, 60), "forearm": (105, 0, 0)},  # across the chest
    {"arm": (75, -25, 20), "forearm": (20, 0, 0)}, {"arm": (60, -15, 30), "forearm": (90, 0, 0)},  # forward
    {"arm": (0, 40, -80), "forearm": (90, 0, 0)},  # flexed
    {"arm": (15, 105, -60), "forearm": (20, 0, 0)}, {"arm": (20, 85, -75), "forearm": (120, 0, 0)},  # up; on the head
    {"arm": (-45, -28, 30), "forearm": (40, 0, 0)},  # back
]
LEG_POSTURES: list[Posture] = [
    {}, {"thigh": (0, -6, 0)}, {"thigh": (0, -7, 0)}, {"thigh": (0, -8, 0)}, {"thigh": (0, -4, 0)}, {"thigh": (0, 18, -15)},
    {"thigh": (28, -6, 0), "shin": (-15, 0, 0)}, {"thigh": (-22, -6, 0), "shin": (-30, 0, 0)},  # walking
    {"thigh": (45, 0, 0), "shin": (-65, 0, 0), "foot": (18, 0, 0)},
    {"thigh": (88, 0, 0), "shin": (-90, 0, 0)},  # sitting
    {"thigh": (110, 10, 0), "shin": (-135, 0, 0), "foot": (25, 0, 0)},  # crouching
    {"thigh": (75, -4, 0), "shin": (-8, 0, 0)},  # kicking, or bent over
    {"thigh": (0, -4, 0), "shin": (-100, 0, 0), "foot": (-45, 0, 0)},  # kneeling
    {"thigh": (65, 35, -40), "shin": (-120, 0, 0)},  # cross-legged
]
_FOLDED_ARMS, _CURLED = {"arm": (35, -45, 45), "forearm": (125, 0, 0)}, {"waist": (-35, 0, 0), "chest": (-30, 0, 0), "neck": (-20, 0, 0)}
# Whole-body postures of yoga and gymnastics, in which limbs lie against the trunk and each other.
CONTORTIONS: list[Posture] = [
    _CURLED | {"thigh": (115, 0, 0), "shin": (-140, 0, 0), "foot": (-50, 0, 0), "arm": (15, -35, 0)},
    _CURLED | _FOLDED_ARMS | {"thigh": (110, -6, 0), "shin": (-90, 0, 0)},
    _CURLED | {"thigh": (95, -8, 0), "arm": (95, -45, 0), "forearm": (25, 0, 0)},
    {"thigh": (115, 5, 0), "shin": (-15, 0, 0), "arm": (55, -35, 0), "forearm": (30, 0, 0)},
    {"thigh": (20, 55, -30), "arm": (0, 80, 0)},
    {"thigh": (0, 25, 0), "shin": (-140, 0, 0), "foot": (-50, 0, 0), "arm": (-35, -30, 0)},
    {"thigh": (80, 30, -70), "shin": (-135, 0, 0), "arm": (25, -30, 0), "forearm": (30, 0, 0)},
    {"waist": (20, 0, 0), "chest": (20, 0, 0), "thigh": (-15, -8, 0), "shin": (-95, 0, 0), "arm": (95, -35, 0), "forearm": (135, 0, 0)},
    {"thigh": (0, -9, 0), "arm": (0, -44, 0)}, _FOLDED_ARMS | {"thigh": (0, -9, 0)},
    {"thigh": (90, -9, 0), "shin": (-90, 0, 0), "arm": (20, -42, 20), "forearm": (45, 0, 0)},
]


@dataclass
class Build:
    """Factors on a slim adult, but for the first three, which run from 0 to 1."""

    fat: float
    female: float
    muscle: float
    variety: float = 0.05  # the log standard deviation of each single measure
    head: float = 1
    neck: float = 1
    trunk: float = 1  # girth
    shoulders: float = 1
    arm_length: float = 1
    arm_girth: float = 1
    hand: float = 1
    leg_length: float = 1
    leg_girth: float = 1
    foot: float = 1
    taper: float = 1  # how much of a person's narrowing at the joints it has
    relief: float = 1  # of chest, buttocks and face
    snout: float = 0
    boxy: float = 0
    waist: float = 1

    def vary(self, random: Generator, value: float = 1) -> float:
        return float(value * np.exp(random.normal(0, self.variety)))


def _draw_build(random: Generator, kind: str) -> Build:
    female = float(random.random() < 0.45) * random.uniform(0.5, 1)
    build = Build(random.beta(1.1, 3.2), female, random.random() * (1 - female))
    if kind == "child":
        youth = random.uniform(0.3, 1)
        build.head, build.neck, build.female, build.muscle = 1 + 0.55 * youth, 1 - 0.4 * youth, 0, 0
        build.leg_length, build.arm_length, build.fat = 1 - 0.22 * youth, 1 - 0.12 * youth, random.uniform(0.1, 1)
        build.leg_girth, build.arm_girth, build.variety = random.uniform(1, 1.25), random.uniform(1, 1.25), 0.07
    elif kind == "brute":
        build = Build(random.random(), 0, 1, 0.13, head=draw_scale(random, 0.9, 1.7), neck=0.3, trunk=random.uniform(1.2, 1.7), shoulders=1.3, arm_length=1.3, arm_girth=random.uniform(1.7, 2.6), hand=1.9, leg_length=0.8, leg_girth=1.35, foot=1.4, snout=random.random())
    elif kind == "ape":
        build = Build(random.uniform(0.3, 1), 0, 1, 0.09, head=1.3, neck=0.5, trunk=1.15, shoulders=1.15, arm_length=1.35, arm_girth=1.35, hand=1.4, leg_length=0.72, leg_girth=1.05, foot=1.1, snout=0.6)
    elif kind == "toy":
        build = Build(random.uniform(0.4, 1), 0, 0, 0.15, head=draw_scale(random, 1.8, 3), neck=0.3, trunk=random.uniform(1.1, 1.6), arm_length=0.7, arm_girth=1.8, hand=random.uniform(0.3, 0.8), leg_length=0.48, leg_girth=1.3, foot=random.uniform(0.25, 1.1), taper=random.uniform(-0.2, 0.3), relief=random.uniform(0, 0.3), snout=random.uniform(0.3, 1))
    elif kind == "character":
        build.variety, build.head, build.neck = 0.13, draw_scale(random, 0.85, random.choice([1.3, 2.6])), random.uniform(0.3, 1.3)
        bulk = draw_scale(random, 0.7, 1.5)
        build.trunk, build.arm_girth, build.leg_girth = (bulk * draw_scale(random, 0.8, 1.25) for _ in range(3))
        build.arm_length, build.leg_length = random.uniform(0.8, 1.25), random.uniform(0.6, 1.15)
        build.shoulders, build.hand, build.foot = random.uniform(0.9, 1.3), draw_scale(random, 0.7, 1.8), draw_scale(random, 0.75, 1.5)
        build.taper, build.relief, build.boxy = random.uniform(0.1, 1.3), random.uniform(0, 1.2), random.choice([0, 0, 0.5, 1])
        build.snout, build.waist = random.choice([0, 0, 0, random.random()]), random.choice([1, 1, random.uniform(0.5, 1)])
    return build


def _add_trunk(rig: Rig, random: Generator, build: Build) -> tuple[Bone, Bone, float, float]:
    """Returns the pelvis, the chest, and the half widths of both."""
    fat, female, muscle, relief = build.fat, build.female, build.muscle, build.relief
    hip = build.vary(random, build.trunk * (0.148 + 0.045 * fat + 0.014 * female))
    waist = build.vary(random, build.waist * build.trunk * (0.126 + 0.08 * fat - 0.016 * female))
    ribs = build.vary(random, build.trunk * (0.146 + 0.04 * fat + 0.018 * muscle - 0.014 * female))
    deep, arch, height = build.vary(random, 0.7 + 0.12 * fat), random.uniform(0, 9), build.vary(random)
    shape = {"deep": deep, "blend": 0.12, "boxy": max(build.boxy, random.uniform(0, 0.4))}
    pelvis = rig.add("pelvis", None, 0.14 * height, 90 - arch, section(canonical.TORSO, 0, 0.28), start=(0, 0, 0))
    middle = rig.add("waist", pelvis, 0.15 * height, 90, section(canonical.TORSO, 0.28, 0.58), play=(8, 8, 10))
    chest = rig.add("chest", middle, 0.21 * height, 90 + arch, section(canonical.TORSO, 0.58, 1), play=(8, 8, 12))
    pelvis.flesh((0.42, 0, 0, 0.95 * hip), (1, 0, 0, (hip + 2 * waist) / 3), **shape)
    middle.flesh((0.3, 0, 0, waist), (1, 0, 0, (waist + 2 * ribs) / 3), **shape)
    chest.flesh((0.1, 0, 0, 0.97 * ribs), (0.46, 0, 0, ribs), **shape)
    buttock = build.vary(random, hip * (0.52 + 0.05 * female))
    pelvis.flesh((0.05, 0.43 * hip, relief * hip * random.uniform(0.2, 0.42), buttock), blend=0.3)
    middle.flesh((random.uniform(-0.2, 0.3), 0, -waist * (0.1 + 0.3 * fat * random.uniform(0.3, 1.3)), waist * (0.55 + 0.25 * fat)), wide=1.1, blend=0.3)  # belly
    chest.flesh((0.5, 0.46 * ribs, -0.62 * deep * ribs * relief, 0.45 * ribs), deep=0.55 + 0.2 * muscle, blend=0.3)  # pectoral
    chest.flesh((0.6, 0.48 * ribs, 0.55 * deep * ribs * relief, 0.46 * ribs), deep=0.62, blend=0.35)  # shoulder blade
    if female:
        chest.flesh((random.uniform(0.2, 0.4), 0.52 * ribs, -deep * ribs * random.uniform(0.75, 1), ribs * female * random.uniform(0.33, 0.48)), blend=0.35)
    shoulder = build.shoulders * (ribs + 0.028)
    chest.flesh((1.1, 0.02, 0.015, 0.045 * build.trunk), (0.9, 0.85 * shoulder, 0.005, 0.043 * build.arm_girth), blend=0.8)  # trapezius
    return pelvis, chest, hip, shoulder


def _add_head(rig: Rig, random: Generator, build: Build, chest: Bone) -> Bone:
    size, thick = build.vary(random, build.head), build.vary(random, (0.05 + 0.016 * build.fat + 0.007 * build.muscle) * build.trunk)
    neck = rig.add("neck", chest, build.vary(random, 0.06 + 0.075 * build.neck), random.uniform(66, 86), section(canonical.NECK, 0.15, 0.9), play=(10, 7, 12))
    neck.taper(1.12 * thick, thick)
    head = rig.add("head", neck, 0.1 * size, 90, canonical.UPRIGHT_HEAD, play=(12, 7, 20))

    def add(*balls: tuple[float, float, float, float], **options: float) -> None:
        head.flesh(*[(along, side * size, front * size, radius * size) for along, side, front, radius in balls], **options)

    add((0.72, 0, 0.002, 0.087), (0.74, 0, -0.025, 0.084), wide=build.vary(random, 0.88), deep=build.vary(random), blend=0.15, boxy=build.boxy)
    if random.random() < 0.3 + build.relief:
        jut = 0.05 * build.snout
        add((0.28, 0, -0.04, 0.066), (-0.36, 0, -0.075 - jut, build.vary(random, 0.029 + 0.01 * build.fat)), wide=0.9, blend=0.3)  # jaw
        add((0.55, 0, -0.1, 0.01), (0.22, 0, -build.vary(random, 0.118), 0.014))  # nose
        add((0.42, 0.078, -0.003, 0.02), wide=0.6)  # ear
        add((0.72, 0, -0.097, 0.014), (0.74, 0.04, -0.088, 0.014), blend=0.8)  # brow
        add((-0.05, 0, -0.102, 0.011), (-0.07, 0.018, -0.094, 0.009))  # lips
    if build.snout:
        add((0.3, 0, -0.06, 0.05), (0.15, 0, -0.08 - 0.05 * build.snout, 0.038))
    if random.random() < 0.15:  # hair: a bun, a ponytail or a mane
        drop = random.uniform(-2, 0.8)
        add((0.9, 0, 0.04, random.uniform(0.04, 0.085)), (drop, 0, random.uniform(0.08, 0.12), random.uniform(0.025, 0.06)), wide=random.uniform(1, 1.4), role=GARMENT)
    return head


def _girths(build: Build, random: Generator, scale: float, radii: list[float]) -> list[float]:
    usual = np.mean(radii)
    return [scale * max(usual + build.taper * (radius - usual), 0.4 * usual) * build.vary(random) ** 0.6 for radius in radii]


def _add_arm(rig: Rig, random: Generator, build: Build, chest: Bone, shoulder: float) -> list[Bone]:
    reach, size = build.vary(random, build.arm_length), build.vary(random, build.hand)
    girth = build.vary(random, build.arm_girth * (0.9 + 0.35 * build.fat + 0.15 * build.muscle))
    top, biceps, elbow, brawn, wrist = _girths(build, random, girth, [0.055, 0.047, 0.037, 0.041, 0.025])
    arm = rig.add("arm", chest, 0.28 * reach, -93, section(canonical.FORE_LIMB, 0, 0.42), start=chest.point(0.83, shoulder), splay=50, play=(20, 14, 20))
    forearm = rig.add("forearm", arm, 0.255 * reach, -85, section(canonical.FORE_LIMB, 0.42, 0.78), splay=50, play=(22, 0, 25), flexion=(-8, 140))
    hand = rig.add("hand", forearm, 0.17 * size, -85, section(canonical.FORE_LIMB, 0.78, 1), splay=50, play=(10, 20, 25))
    arm.flesh((0.03, 0, 0, top), (0.5, 0, 0.003, biceps), (1, 0, 0, elbow), wide=0.92, blend=0.3, boxy=build.boxy)
    forearm.flesh((0, 0, -0.004, elbow), (0.25, 0, 0.002, brawn), (1, 0, 0, wrist), wide=0.9, blend=0.15, boxy=build.boxy)
    # The palm faces the body, and the fingers curl towards it.
    curl, palm = random.beta(1, 2), max(0.042 * size, wrist)
    hand.flesh((0.1, 0, 0, 0.75 * palm), (0.42, 0, 0, palm), wide=0.45 + 0.3 * curl, blend=0.2)
    tip, inward = 0.92 - 0.4 * curl, -0.055 * size * curl
    if random.random() < 0.5:
        fan = random.uniform(1, 1.8)
        for front in (-0.75, -0.25, 0.25, 0.75):
            knuckle = (0.78 - 0.1 * curl, 0.3 * inward, (1 + fan) / 2 * front * palm, 0.01 * size)
            hand.flesh((0.5, 0, front * palm, 0.011 * size), knuckle, (tip + 0.12, inward, fan * front * palm, 0.008 * size))
    else:
        hand.flesh((0.5, 0, 0, palm), (tip, inward, 0, 0.7 * palm), wide=0.36 + 0.3 * curl, blend=0.2)
    if random.random() < 0.5 + build.relief:
        hand.flesh((0.15, -0.008, 0.5 * palm, 0.017 * size), (0.52, -size * random.uniform(0.01, 0.04), palm * random.uniform(1.1, 2), 0.011 * size))  # thumb
    return [arm, forearm, hand]


def _add_leg(rig: Rig, random: Generator, build: Build, pelvis: Bone, hip: float) -> list[Bone]:
    reach, size = build.vary(random, build.leg_length), build.vary(random, build.foot)
    girth = build.vary(random, build.leg_girth * (0.93 + 0.3 * build.fat + 0.04 * build.muscle))
    top, thigh_radius, knee, calf, ankle = _girths(build, random, girth, [0.088 + 0.006 * build.female, 0.077, 0.051, 0.056, 0.031])
    thigh = rig.add("thigh", pelvis, 0.41 * reach, -89, section(canonical.HIND_LIMB, 0, 0.42), start=pelvis.point(-0.05, max(0.57 * hip, 0.85 * top)), splay=10, play=(14, 6, 12), flexion=(-35, 125))
    shin = rig.add("shin", thigh, build.vary(random, 0.41) * reach, -94, section(canonical.HIND_LIMB, 0.42, 0.84), splay=10, play=(16, 0, 6), flexion=(-145, 3))
    foot = rig.add("foot", shin, 0.175 * size, -17, section(canonical.HIND_LIMB, 0.84, 1), splay=random.uniform(2, 18), play=(13, 8, 6), flexion=(-55, 30))
    relief = min(build.relief, 1)
    thigh.flesh((0.03, 0, 0, top), (0.42, 0, 0.01 * relief, thigh_radius), (1, 0, 0, knee), wide=0.94, blend=0.2, boxy=build.boxy)
    thigh.flesh((0.98, 0, 0.62 * knee * relief, 0.5 * knee))  # kneecap
    shin.flesh((0, 0, 0, knee), (0.3, 0, -0.014 * relief, calf), (0.78, 0, -0.003, 1.12 * ankle), (1, 0, 0, ankle), wide=0.93, blend=0.12, boxy=build.boxy)
    sole = max(0.036 * size, ankle)
    foot.flesh((-0.08, 0, -0.045 * size, 0.92 * sole), (0.25, 0, -0.02 * size, 1.08 * sole), (0.7, 0, -0.008, 0.7 * sole), blend=0.5)
    foot.flesh((0.55, 0, -0.015, 1.15 * sole), (0.92, -0.005, 0, 1.05 * sole), deep=random.uniform(0.42, 0.8), blend=0.3)  # toes
    return [thigh, shin, foot]


def _add_clothes(random: Generator, pelvis: Bone, hip: float, limbs: list[Bone]) -> None:
    """Sleeves, trousers and boots, and sometimes a skirt or a long coat."""
    for bone in limbs:
        if random.random() < 0.5:
            radius, (first, last) = max(bone.capsules[0][3], bone.capsules[0][7]), np.sort(random.uniform(-0.5, 1.5, 2)).clip(0, 1)
            bone.flesh((first, 0, 0, radius * random.uniform(0.95, 1.2)), (last, 0, 0, radius * random.uniform(0.8, 1.25)), blend=0.1)
    if random.random() < 0.4:
        flare, drop = hip * random.uniform(1.1, 1.8), random.uniform(0.3, 3.6)
        pelvis.flesh((0.3, 0, 0, hip), (-drop, 0, 0, flare), deep=random.uniform(0.7, 1), blend=0.1, boxy=0.6, role=GARMENT)


def _add_gear(rig: Rig, random: Generator, build: Build, bones: dict[str, Bone], hip: float) -> None:
    """Armour, pouches, spikes, a backpack, a hat, horns and a tail."""
    for _ in range(random.choice([0, 4, 10, 16])):
        bone = bones[random.choice(["pelvis", "waist", "chest", "chest", "arm", "forearm", "thigh", "shin", "head"])]
        radius, bearing, along = bone.capsules[0][3], random.uniform(0, 2 * np.pi), random.random()
        side, front = radius * np.cos(bearing) * bone.capsules[0][8], radius * np.sin(bearing) * bone.capsules[0][9]
        plate = min(radius * random.uniform(0.3, 0.8), 0.07)
        if random.random() < 0.2:
            far = 1 + random.uniform(0.05, 0.2) / radius
            bone.flesh((along, side, front, 0.5 * plate), (along + random.normal(0, 0.4), far * side, far * front, 0.008), blend=0.1)
        else:
            bone.flesh((along, 0.8 * side, 0.8 * front, plate), (along + random.normal(0, 0.25), 0.8 * side, 0.8 * front, plate), blend=0.05, boxy=random.random())
    if random.random() < 0.3:
        bones["arm"].flesh((0.05, 0.02, 0, bones["arm"].capsules[0][3] * random.uniform(1.2, 1.9)), blend=0.05)  # shoulder pad
    if random.random() < 0.2:
        bones["chest"].flesh((0.6, 0, 1.05 * hip, random.uniform(0.07, 0.12)), (random.uniform(-0.6, 0.2), 0, 1.05 * hip, 0.1), wide=1.3, blend=0.05, boxy=1)
    head, size = bones["head"], build.head
    if random.random() < 0.15:
        head.flesh((1.2, 0, 0, 0.09 * size), (random.uniform(1.3, 2.5), 0, 0, size * random.uniform(0.02, 0.09)), blend=0.05, boxy=random.random())
    if random.random() < 0.2:
        head.flesh((1.1, 0.05 * size, 0, 0.028 * size), (random.uniform(1, 2.6), size * random.uniform(0.06, 0.18), random.normal(0, 0.04), 0.012 * size))
    if random.random() < 0.2:
        _add_locks(random, head, size, 0.12)
    if random.random() < 0.15:
        length, radius, parent, start = random.uniform(0.05, 0.3), draw_scale(random, 0.02, 0.07), bones["pelvis"], bones["pelvis"].point(0.2, 0, 0.6 * hip)
        for link in range(3):
            parent = rig.add("tail", parent, length, 200, section(canonical.TAIL, link / 3, (link + 1) / 3), start=None if link else start, play=(22, 18, 0))
            parent.taper(radius * (1 - link / 4), radius * (0.75 - link / 4))


def _add_locks(random: Generator, head: Bone, size: float, longest: float) -> None:
    """Curls or spikes of hair over the crown and the back of the head."""
    for _ in range(random.integers(3, 10)):
        rise, bearing = random.uniform(-0.6, 1.4), random.uniform(0, 1.8)
        direction = np.array([np.sin(rise) / head.length, np.cos(rise) * np.sin(bearing), np.cos(rise) * np.cos(bearing)])
        root, tip = (np.array([0.72, 0, 0]) + direction * size * out for out in (0.065, 0.08 + longest * random.random()))
        head.flesh((*root, size * random.uniform(0.02, 0.04)), (*tip, size * random.uniform(0.008, 0.03)), role=GARMENT)


def draw_bust(random: Generator) -> Rig:
    """A sculpted head, on shoulders of any breadth and often on a pedestal."""
    rig, build = Rig("bust", share=0.2), _draw_build(random, "adult")
    half, drop = random.uniform(0.055, 0.22), 0.6 * random.random() ** 2
    chest = rig.add("chest", None, 0.21, 90, section(canonical.TORSO, 0.58, 1), start=(0, 0, 0))
    deep = min(0.045 + 0.3 * half, half)
    chest.flesh((0.75, 0, 0, deep), (0.75 - drop, 0, -0.01, deep), wide=0.8 * half / deep, boxy=random.random())
    chest.flesh((1.05, 0.01, 0.012, 0.045), (0.8, half - 0.04, 0.005, 0.045), blend=0.8)
    head = _add_head(rig, random, build, chest)
    if random.random() < 0.6:
        _add_locks(random, head, build.head, 0.02)
    if random.random() < 0.2:
        head.flesh((-0.1, 0, -0.055, 0.05), (-random.uniform(0.4, 0.9), 0, -0.08, 0.03), role=GARMENT)  # beard
    if random.random() < 0.5:
        foot = (-drop - random.uniform(0, 0.3), 0, 0, random.uniform(0.05, 0.1))
        chest.flesh((0.5 - drop, 0, 0, foot[3] * random.uniform(0.5, 1)), foot, blend=0.05, boxy=1, role=PROP)
    return rig


def _add_prop(rig: Rig, random: Generator, hand: Bone) -> None:
    """A staff, blade, club or shield, in the left hand or in both."""
    prop = rig.add("prop", hand, 0.2, random.normal(0, 25), hand.canonical, start=hand.point(0.5), splay=random.normal(0, 15))
    prop.paired = random.random() < 0.35
    length = random.uniform(1, 4.5)
    prop.flesh((-random.uniform(0.3, 2.5), 0, 0, 0.016), (length, 0, 0, 0.016), blend=0.05, role=PROP)
    if random.random() < 0.7:
        ends = [(length * random.uniform(0.2, 1), 0, random.normal(0, 0.08), draw_scale(random, 0.03, 0.16)) for _ in range(2)]
        prop.flesh(*ends, wide=draw_scale(random, 0.15, 1), blend=0.05, boxy=random.random(), role=PROP)


def draw_biped(random: Generator, toy: bool = False) -> Rig:
    kind = "toy" if toy else random.choice(list(KINDS), p=list(KINDS.values()))
    rig, build = Rig("toy" if toy else "biped", postures=[TRUNK_POSTURES, ARM_POSTURES, LEG_POSTURES]), _draw_build(random, kind)
    rig.softness = draw_scale(random, 0.8, 1.6)
    if random.random() < {"adult": 0.2, "child": 0.5}.get(kind, 0):
        rig.postures.append([*CONTORTIONS, {}, {}])
    pelvis, chest, hip, shoulder = _add_trunk(rig, random, build)
    head = _add_head(rig, random, build, chest)
    arm, leg = _add_arm(rig, random, build, chest, shoulder), _add_leg(rig, random, build, pelvis, hip)
    if random.random() < {"adult": 0.2, "character": 0.5}.get(kind, 0):
        _add_clothes(random, pelvis, hip, arm[:2] + leg[:2])
    if kind == "toy":  # stuffed limbs do not bend
        rig.postures.append([dict.fromkeys(("waist", "chest", "forearm", "shin", "foot"), (0, 0, 0))])
        head.flesh((1.35, 0.065 * build.head, 0, build.head * random.uniform(0.025, 0.04)), deep=0.5)  # ear
    if kind in ("character", "brute"):
        _add_gear(rig, random, build, {bone.name: bone for bone in rig.bones}, hip)
        if random.random() < 0.3:
            _add_prop(rig, random, arm[2])
    return rig
