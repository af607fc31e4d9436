"""Four-legged animals, each a blend of two species with every measure varied. The unit is hip to shoulder."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from shapematch.figures.zoo import canonical
from shapematch.figures.zoo.canonical import section
from shapematch.figures.zoo.rig import Bone, Posture, Rig, draw_scale

# A species or a part to a line reads best.
# ruff: noqa: E501
# fmt: off


class Species(NamedTuple):
    girth: float  # half the depth of the chest
    belly: float  # these three are shares of the girth
    rump: float
    width: float
    leg: float  # from the middle of the chest to the ground
    shin: float  # radius
    hoofed: float  # 0 for paws, 1 for hooves on long cannon bones
    crouch: float  # how much the legs zigzag
    neck: float
    neck_radius: float
    neck_pitch: float
    skull: float  # radius
    snout: float
    snout_radius: float
    ear: float
    ear_radius: float
    tail: float
    tail_radius: float
    slope: float  # of the back, in degrees


SPECIES = {
    "cat":      Species(.21, 0.98, .90, .76, 0.76, .046, 0.0, 1.2, 0.30, .125, 25, .130, .08, .062, .11, .050, 0.95, .036, -2),
    "lion":     Species(.26, 0.86, .80, .72, 0.78, .060, 0.0, 1.0, 0.38, .180, 15, .160, .16, .090, .08, .050, 0.95, .032, 1),
    "cougar":   Species(.23, 0.92, .88, .74, 0.72, .058, 0.0, 1.1, 0.36, .145, 12, .135, .12, .075, .08, .045, 0.90, .042, -1),
    "dog":      Species(.28, 0.76, .72, .70, 0.95, .048, 0.1, 1.0, 0.42, .155, 42, .150, .20, .066, .17, .065, 0.60, .040, 3),
    "wolf":     Species(.27, 0.86, .80, .74, 0.86, .048, 0.1, 1.0, 0.40, .185, 22, .155, .21, .056, .14, .055, 0.68, .078, 1),
    "horse":    Species(.31, 0.98, .94, .80, 1.12, .043, 1.0, 0.8, 0.72, .185, 42, .135, .36, .072, .14, .040, 0.72, .066, 0),
    "zebra":    Species(.33, 1.02, .95, .82, 1.00, .048, 0.9, 0.8, 0.60, .185, 30, .135, .33, .078, .14, .042, 0.55, .040, 0),
    "cow":      Species(.35, 1.03, .90, .80, 0.86, .052, 0.8, 0.7, 0.44, .205, 12, .140, .26, .088, .16, .052, 0.65, .028, 0),
    "bison":    Species(.44, 0.85, .70, .72, 0.88, .056, 0.8, 0.7, 0.40, .290, -8, .200, .22, .105, .10, .045, 0.40, .028, 7),
    "hippo":    Species(.39, 1.06, .96, .92, 0.66, .082, 0.3, 0.7, 0.38, .260, 2,  .200, .36, .120, .07, .038, 0.24, .042, 0),
    "rhino":    Species(.39, 1.02, .94, .85, 0.74, .088, 0.4, 0.5, 0.38, .260, -5, .180, .34, .115, .17, .052, 0.40, .028, 0),
    "pig":      Species(.33, 1.04, .98, .86, 0.62, .054, 0.6, 0.7, 0.26, .255, 0,  .195, .25, .072, .18, .075, 0.26, .022, -1),
    "elephant": Species(.50, 1.02, .92, .84, 1.18, .125, 0.2, 0.3, 0.36, .330, 18, .290, .20, .160, .42, .260, 0.70, .032, 2),
    "giraffe":  Species(.40, 0.90, .78, .72, 1.90, .052, 1.0, 0.5, 1.75, .135, 58, .135, .32, .062, .17, .048, 0.80, .028, 16),
    "camel":    Species(.37, 0.96, .76, .76, 1.45, .050, 0.9, 0.7, 1.00, .135, 25, .125, .26, .072, .08, .032, 0.48, .032, 2),
    "deer":     Species(.27, 0.94, .88, .74, 1.12, .034, 1.0, 1.0, 0.56, .115, 52, .115, .21, .048, .19, .052, 0.16, .042, -2),
    "bear":     Species(.37, 1.02, .98, .86, 0.80, .100, 0.0, 0.6, 0.38, .240, 5,  .195, .20, .080, .09, .055, 0.09, .050, 0),
    "weasel":   Species(.19, 1.00, .98, .88, 0.42, .045, 0.0, 1.2, 0.30, .125, 28, .120, .14, .048, .09, .050, 0.60, .050, 0),
    "rodent":   Species(.32, 1.15, 1.2, .88, 0.55, .046, 0.0, 1.7, 0.24, .210, 15, .200, .19, .070, .28, .085, 0.60, .034, -4),
    "reptile":  Species(.25, 1.05, .95, 1.1, 0.55, .068, 0.0, 1.2, 0.48, .140, 15, .130, .24, .075, .02, .020, 1.40, .125, -3),
}
# The families that people match most are drawn more often.
COMMON = ("cat", "lion", "cougar", "dog", "wolf", "horse", "horse", "zebra", "cow", "cow", "hippo", "hippo", "elephant")

TRUNK_POSTURES: list[Posture] = [
    {}, {}, {}, {}, {},
    {"waist": (-18, 0, 0), "chest": (-18, 0, 0)}, {"waist": (12, 0, 0), "chest": (14, 0, 0)},  # arched; stretched
    {"waist": (-8, 28, 0), "chest": (-8, 28, 0), "neck": (0, 25, 0), "nape": (0, 25, 0)},  # curled
]
NECK_POSTURES: list[Posture] = [
    {}, {}, {}, {"neck": (-45, 0, 0), "nape": (-15, 0, 0), "head": (25, 0, 0)}, {"neck": (25, 0, 0), "head": (-20, 0, 0)},
]
FORE_POSTURES: list[Posture] = [
    {}, {}, {}, {"fore upper": (28, 0, 0)}, {"fore upper": (-22, 0, 0), "fore cannon": (-25, 0, 0)},
    {"fore upper": (30, 0, 0), "fore lower": (40, 0, 0), "fore cannon": (-90, 0, 0), "fore foot": (-35, 0, 0)},  # rearing
    {"fore upper": (55, 0, 0), "fore lower": (15, 0, 0)},  # leaping
    {"fore upper": (-15, 0, 0), "fore lower": (95, 0, 0), "fore foot": (-30, 0, 0)},  # lying
    {"fore lower": (65, 0, 0), "fore cannon": (-145, 0, 0)},  # folded
]
HIND_POSTURES: list[Posture] = [
    {}, {}, {}, {"hind upper": (24, 0, 0)}, {"hind upper": (-28, 0, 0)},
    {"hind upper": (-55, 0, 0), "hind lower": (15, 0, 0), "hind cannon": (-20, 0, 0), "hind foot": (-50, 0, 0)},  # leaping
    {"hind upper": (35, 4, 0), "hind lower": (-35, 0, 0), "hind cannon": (45, 0, 0)},  # gathered
    {"hind upper": (50, 14, 0), "hind lower": (-80, 0, 0), "hind cannon": (105, 0, 0), "hind foot": (-40, 0, 0)},  # sitting
]


def _draw_species(random: Generator) -> tuple[str, Species]:
    name, other = random.choice([*SPECIES, *COMMON], 2)
    share = 0.5 * random.random() ** 2
    blend = Species(*(1 - share) * np.array(SPECIES[name]) + share * np.array(SPECIES[other]))
    varied = Species(*np.exp(random.normal(0, random.uniform(0.05, 0.2), len(blend))) * blend)
    bulk = draw_scale(random, 0.8, 1.2)  # of head and legs against the trunk
    varied = varied._replace(**{part: bulk * getattr(varied, part) for part in ("skull", "snout", "snout_radius", "shin")})
    return name, varied._replace(
        belly=blend.belly * random.uniform(0.9, 1.1),
        rump=blend.rump * random.uniform(0.9, 1.1),
        leg=max(varied.leg, 1.45 * varied.girth),
        hoofed=min(varied.hoofed, 1),
        neck_pitch=blend.neck_pitch + random.normal(0, 10),
        tail=blend.tail * draw_scale(random, 0.6, 1.3),
        tail_radius=blend.tail_radius * draw_scale(random, 0.7, 1.4),
    )


def _add_trunk(rig: Rig, random: Generator, name: str, species: Species) -> tuple[Bone, Bone]:
    girth, belly, rump = species.girth, species.girth * species.belly, species.girth * species.rump
    sag, shape = random.normal(0, 5), {"wide": species.width, "blend": 0.1, "boxy": random.uniform(0, 0.35)}
    pelvis = rig.add("pelvis", None, 0.33, species.slope - sag, section(canonical.TORSO, 0, 0.33), start=(0, 0, -0.5))
    waist = rig.add("waist", pelvis, 0.33, species.slope, section(canonical.TORSO, 0.33, 0.66), play=(6, 9, 6))
    chest = rig.add("chest", waist, 0.34, species.slope + sag, section(canonical.TORSO, 0.66, 1), play=(6, 9, 6))
    # The back runs level, so a thinner part hangs higher.
    flank = min(belly, rump) * random.uniform(0.9, 1.05)
    pelvis.flesh((0.25, 0, girth - rump, rump), (1, 0, 0.9 * (girth - flank), flank), **shape)
    waist.flesh((0, 0, 0.9 * (girth - flank), flank), (0.8, 0, 0.6 * (girth - belly) - 0.04 * girth, (belly + girth) / 2), **shape | {"wide": species.width * random.uniform(0.95, 1.15)})
    chest.flesh((0.1, 0, 0, girth), (0.8, 0, 0, 0.88 * girth), **shape)
    chest.flesh((0.5, 0.3 * girth * species.width, 0.55 * girth, 0.4 * girth), (1.05, 0.52 * girth * species.width, -0.15 * girth, 0.42 * girth), wide=0.7, blend=0.3)  # shoulder blade
    pelvis.flesh((0.45, 0.42 * rump * species.width, girth - 0.45 * rump, rump * random.uniform(0.3, 0.48)), blend=0.3)  # hip bone
    if name == "camel":
        for along in random.choice(np.array([[0.5, 0.6], [-0.2, 1.3]])):
            waist.flesh((along, 0, 0.7 * girth, 0.6 * girth), (along, 0, girth * random.uniform(1.1, 1.5), 0.3 * girth), wide=0.8)
    if name == "bison" or random.random() < 0.1:
        chest.flesh((0.5, 0, girth * random.uniform(0.45, 0.75), 0.55 * girth), wide=0.7)  # hump
    if random.random() < (0.5 if name == "cow" else 0.08):
        pelvis.flesh((0.7, 0, girth - 1.9 * rump, rump * random.uniform(0.2, 0.42)))  # udder
    return pelvis, chest


def _add_leg(rig: Rig, random: Generator, species: Species, parent: Bone, fore: bool) -> None:
    girth, hoofed, shin = species.girth, species.hoofed, species.shin * random.uniform(0.93, 1.07)
    if fore:
        end, path, start = "fore", canonical.FORE_LIMB, parent.point(0.98, 0.58 * girth * species.width, -0.15 * girth)
        shares, zigzag, top = np.array([0.3, 0.45 - 0.1 * hoofed, 0.15 + 0.13 * hoofed]), np.array([-22, 2, 4]), girth * random.uniform(0.4, 0.52)
        limits = [(-50, 75), (-20, 110), (-150, 8)]
    else:
        end, path, start = "hind", canonical.HIND_LIMB, parent.point(0.12, 0.52 * girth * species.rump * species.width, girth * (1.05 - species.rump))
        shares, zigzag, top = np.array([0.36, 0.35 - 0.04 * hoofed, 0.2 + 0.09 * hoofed]), np.array([17, -32, 2]), girth * species.rump * random.uniform(0.62, 0.82)
        limits = [(-65, 65), (-90, 25), (-25, 115)]
    zigzag = species.crouch * zigzag + random.normal(0, 3, 3)
    lengths = shares * np.exp(random.normal(0, 0.07, 3))
    lengths *= (start[1] + species.leg * random.uniform(0.97, 1.03) - 1.5 * shin) / (lengths @ np.cos(np.radians(zigzag)))
    top = max(top, 1.5 * shin)
    elbow = max(top * random.uniform(0.56, 0.72), 1.3 * shin)
    joint, slim = shin * (1.08 + 0.17 * hoofed), shin * (1 - 0.12 * hoofed)
    upper = rig.add(f"{end} upper", parent, lengths[0], -90 + zigzag[0], section(path, 0, 0.28), start=start, splay=6, play=(14, 6, 5), flexion=limits[0])
    lower = rig.add(f"{end} lower", upper, lengths[1], -90 + zigzag[1], section(path, 0.28, 0.62), splay=3, play=(15, 3, 4), flexion=limits[1])
    cannon = rig.add(f"{end} cannon", lower, lengths[2], -90 + zigzag[2], section(path, 0.62, 0.88), splay=2, play=(18, 3, 4), flexion=limits[2])
    foot = rig.add(f"{end} foot", cannon, shin * random.uniform(1.2, 1.9) * (1 + 0.4 * hoofed) if shin < 0.07 else 0.09, -20 - 42 * hoofed, section(path, 0.88, 1), splay=2, play=(20, 4, 4), flexion=(-90, 25))
    upper.taper(top, elbow, wide=random.uniform(0.6, 0.8), blend=0.3)
    lower.taper(elbow, (elbow + 2 * shin) / 2.9, joint, wide=0.82, blend=0.2)
    cannon.taper(joint, slim, (joint + shin) / 2, wide=0.92, blend=0.2)
    foot.taper(shin, shin * random.uniform(1.05, 1.35), wide=1.08, deep=0.8 + 0.2 * hoofed, blend=0.2, boxy=0.6 * hoofed)
    if fore:
        lower.flesh((0, 0, -0.6 * elbow, 0.5 * elbow))  # point of the elbow
    else:
        cannon.flesh((-0.08, 0, -0.8 * joint, 0.6 * joint))  # point of the hock


def _add_chain(rig: Rig, name: str, parent: Bone, start: np.ndarray, length: float, pitches: np.ndarray, radii: np.ndarray, path: np.ndarray) -> None:
    """A tail or a trunk."""
    for link, pitch in enumerate(pitches):
        ends = section(tuple(path), link / len(pitches), (link + 1) / len(pitches))
        parent = rig.add(name, parent, length / len(pitches), pitch, ends, start=None if link else start, play=(17, 15, 0))
        parent.taper(*radii[link : link + 2])


def _add_tail(rig: Rig, random: Generator, species: Species, pelvis: Bone) -> None:
    rump = species.girth * species.rump
    profiles = np.array([[1.25, 1, 0.9, 0.8, 0.7], [0.9, 1.05, 1.25, 1.1, 0.55], [1.3, 0.8, 0.7, 0.9, 1.3], [1.5, 1.15, 0.85, 0.55, 0.3]])
    first, curve = random.uniform(150, 225) + 15 * species.hoofed, random.normal(12 * species.hoofed, 13)
    pitches = np.minimum(first + curve * np.arange(4), 255)
    start = pelvis.point(0.25 - 0.75 * rump / pelvis.length, 0, species.girth - 0.5 * rump)
    _add_chain(rig, "tail", pelvis, start, species.tail + 0.05, pitches, species.tail_radius * random.choice(profiles), section(canonical.TAIL))


def _add_head(rig: Rig, random: Generator, name: str, species: Species, chest: Bone) -> None:
    skull, thick, bend = species.skull, species.neck_radius, 55 if name == "camel" else random.normal(-5, 10)
    root, throat = max(1.2 * thick, 0.62 * species.girth), min(0.9 * thick, 1.05 * skull)
    neck = rig.add("neck", chest, species.neck / 2, species.neck_pitch - bend / 2, section(canonical.NECK, 0, 0.5), start=chest.point(1, 0, 0.2 * species.girth), play=(13, 14, 6))
    nape = rig.add("nape", neck, species.neck / 2, species.neck_pitch + bend / 2, section(canonical.NECK, 0.5, 1), play=(11, 14, 8))
    narrow = random.uniform(0.8, 0.95) - 0.15 * species.hoofed
    neck.taper(root, thick, wide=narrow, blend=0.25)
    nape.taper(thick, throat, wide=narrow, blend=0.1)
    neck.flesh((0.1, 0, -0.4 * root, 0.6 * root), (1.5, 0, -thick * random.uniform(0.2, 0.6), 0.5 * thick), wide=0.6)  # dewlap
    if random.random() < 0.2 * (1 + species.hoofed):  # a mane along the crest
        neck.flesh((0, 0, 0.8 * root, 0.4 * thick), (1, 0, 0.9 * thick, 0.45 * thick), wide=0.4)
        nape.flesh((0, 0, 0.9 * thick, 0.45 * thick), (1, 0, 0.9 * throat, 0.4 * thick), wide=0.4)
    elif name in ("lion", "bison") and random.random() < 0.4:
        nape.flesh((0.3, 0, -0.1 * thick, thick * random.uniform(1.2, 1.6)), wide=0.85)

    pitch = random.normal(-15 - 25 * species.hoofed, 9)
    head = rig.add("head", nape, 0.6 * skull, pitch, canonical.HEAD, play=(13, 12, 10))
    head.flesh((0.2, 0, 0, skull), (0.8, 0, -0.08 * skull, 0.93 * skull), wide=random.uniform(0.88, 1.05) - 0.15 * species.hoofed, blend=0.2)
    head.flesh((1.1, 0.5 * skull, 0.5 * skull, skull * random.uniform(0.2, 0.35)))  # brow
    muzzle, start = species.snout_radius, head.point(1, 0, -0.2 * skull)
    if name == "elephant":
        pitches = -45 + np.cumsum(random.normal(-8, 18, 4))
        _add_chain(rig, "trunk", head, start, random.uniform(0.8, 1.4), pitches, skull * np.array([0.62, 0.4, 0.3, 0.23, 0.17]), section(canonical.SNOUT))
    else:
        length = max(species.snout + 0.45 * skull - 0.6 * muzzle, 0.05)
        gaping = random.random() < (0.85 if name == "hippo" else 0.45)
        snout, broad = rig.add("snout", head, length, pitch - 5, canonical.SNOUT, start=start), random.uniform(0.85, 1.2)
        lift, deep = (0.3 * muzzle, random.uniform(0.55, 0.85)) if gaping else (0, 1)
        snout.flesh((0, 0, 0, max(0.68 * skull, muzzle)), (0.55, 0, lift, muzzle * random.uniform(0.8, 1.1)), (1, 0, lift, muzzle), wide=broad, deep=deep, boxy=random.uniform(0, 0.5), blend=0.2)
        if random.random() < 0.7:  # cheeks, which make a wedge of the head
            snout.flesh((0, 0, -0.1 * skull, skull * random.uniform(0.75, 1)), (random.uniform(0.15, 0.45 + 0.5 * species.hoofed), 0, -0.3 * muzzle, 1.1 * muzzle), wide=0.8, blend=0.2)
        if gaping:
            jaw = rig.add("jaw", head, length * random.uniform(0.85, 1.1) + 0.3 * skull, pitch - random.uniform(0, 32 - 18 * species.hoofed), canonical.JAW, start=head.point(0.7, 0, -0.65 * skull), play=(6, 0, 0))
            jaw.taper(skull * random.uniform(0.45, 0.65), muzzle * random.uniform(0.5, 0.8), muzzle * random.uniform(0.55, 0.95), deep=random.uniform(0.4, 0.75), blend=0.1)
        if name == "rhino":
            snout.flesh((0.85, 0, 0.6 * muzzle, 0.06), (1.1, 0, muzzle + random.uniform(0.1, 0.35), 0.015))
    if random.random() < 0.93:
        drooping = name in ("elephant", "cow", "bison") or random.random() < 0.2
        splay, width = random.uniform(60, 120) if drooping else random.uniform(10, 50), species.ear_radius
        ear = rig.add("ear", head, species.ear + 0.4 * skull * random.random(), random.uniform(70, 120), canonical.EAR, start=head.point(0, 0.6 * skull, (0.4 if drooping else 0.62) * skull), splay=splay, play=(12, 10, 20))
        ear.taper(0.75 * width, width, width * random.uniform(0.3, 0.9), deep=min(0.02 / width, 0.6), blend=0.15)
    if random.random() < {"cow": 0.6, "bison": 0.9, "deer": 0.6, "giraffe": 0.9}.get(name, 0.04):
        size, out = draw_scale(random, 0.08, 0.5 if name == "deer" else 0.25), random.uniform(0.2, 1)
        head.flesh((0.4, 0.4 * skull, 0.7 * skull, 0.032), (0.3, 0.5 * skull + 0.7 * out * size, 0.8 * skull + 0.5 * size, 0.025), (random.normal(0.3, 1), 0.5 * skull + out * size, skull + size, 0.014))
    if name == "elephant" and random.random() < 0.7:
        head.flesh((1.4, 0.45 * skull, -0.55 * skull, 0.045), (random.uniform(2.5, 4.5), 0.7 * skull, -skull * random.uniform(1, 1.8), 0.02))  # tusk


def draw_quadruped(random: Generator) -> Rig:
    name, species = _draw_species(random)
    rig = Rig("quadruped", postures=[TRUNK_POSTURES, NECK_POSTURES, FORE_POSTURES, HIND_POSTURES], softness=draw_scale(random, 0.8, 2.2))
    pelvis, chest = _add_trunk(rig, random, name, species)
    _add_leg(rig, random, species, chest, fore=True)
    _add_leg(rig, random, species, pelvis, fore=False)
    _add_head(rig, random, name, species, chest)
    if random.random() < 0.95:
        _add_tail(rig, random, species, pelvis)
    return rig
