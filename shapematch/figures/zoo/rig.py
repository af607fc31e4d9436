"""A body as a skeleton whose bones carry tapered capsules, and its poses by forward kinematics.

x is the body's left, y is up and z is forward. Only the left half is described; paired bones are mirrored.
A bone's own axes are (side, front, along): for a hanging leg, left, forward and down.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
from numpy.random import Generator

Angles = tuple[float, float, float]  # degrees: flexion (tip to the front), abduction (tip to the side), twist
Posture = dict[str, Angles]
SKIN, GARMENT, PROP, HOLLOW = range(4)  # a garment takes the coordinates of the skin under it; a prop has none
WIDE, DEEP, BLEND, BOXY, ROLE = range(8, 13)  # columns of a capsule's row, after its two balls


def draw_scale(random: Generator, low: float, high: float) -> float:
    """Log-uniform: as likely to be half of any value as twice it."""
    return float(low * (high / low) ** random.random())


def rotation_of(angles: np.ndarray) -> np.ndarray:
    """(..., 3, 3) rotations in a bone's own axes, from (..., 3) `Angles`."""
    (cf, ca, ct), (sf, sa, st) = (np.moveaxis(f(np.radians(angles)), -1, 0) for f in (np.cos, np.sin))
    zero, one = np.zeros_like(cf), np.ones_like(cf)
    flexion = [one, zero, zero, zero, cf, sf, zero, -sf, cf]
    abduction = [ca, zero, sa, zero, one, zero, -sa, zero, ca]
    twist = [ct, -st, zero, st, ct, zero, zero, zero, one]
    first, second, third = (np.stack(turn, -1).reshape(*cf.shape, 3, 3) for turn in (flexion, abduction, twist))
    return first @ second @ third


@dataclass(eq=False)
class Bone:
    name: str
    parent: "Bone | None"
    start: np.ndarray
    axes: np.ndarray  # (3, 3) columns: side, front, along
    length: float
    canonical: np.ndarray  # (2, 4) centre and radius of both its ends on the canonical body
    paired: bool
    play: Angles  # the standard deviation of its random turns
    flexion: tuple[float, float]  # its least and most
    mirrors_capsules: bool  # whether one that lies off its middle is drawn on both sides
    capsules: list[list[float]] = field(default_factory=list)

    def point(self, along: float = 1, side: float = 0, front: float = 0) -> np.ndarray:
        """`along` is a share of its length; the others are distances."""
        return self.start + self.axes @ (side, front, along * self.length)

    def flesh(
        self,
        *balls: Sequence[float],
        wide: float = 1,
        deep: float = 1,
        blend: float = 0.4,
        boxy: float = 0,
        role: float = SKIN,
    ) -> "Bone":
        """Add a tube through balls (along, side, front, radius), scaled by `wide` and `deep` across the bone.

        It melts into earlier capsules over `blend` of its radius. `boxy` squares its section, from 0 to 1.
        """
        ends = [(side, front, along * self.length, radius) for along, side, front, radius in balls]
        for first, second in pairwise(ends * 2 if len(ends) == 1 else ends):
            self.capsules.append([*first, *second, wide, deep, blend * (first[3] + second[3]) / 2, boxy, role])
        return self

    def taper(self, *radii: float, **options: float) -> "Bone":
        """Add a tube along the whole bone, with evenly spaced radii."""
        balls = [(step / (len(radii) - 1), 0, 0, radius) for step, radius in enumerate(radii)]
        return self.flesh(*balls, **options)


@dataclass(eq=False)
class Rig:
    plan: str
    bones: list[Bone] = field(default_factory=list)
    postures: list[Sequence[Posture]] = field(
        default_factory=list
    )  # a pose takes one from each group, and later ones prevail
    softness: float = 1  # a factor on every capsule's blend
    share: float = 1  # of a whole body's area

    def add(
        self,
        name: str,
        parent: Bone | None,
        length: float,
        pitch: float,
        canonical: Sequence[Sequence[float]] | np.ndarray,
        *,
        start: Sequence[float] | np.ndarray | None = None,
        splay: float = 0,
        play: Angles = (0, 0, 0),
        flexion: tuple[float, float] = (-180, 180),
    ) -> Bone:
        """Add a bone at its parent's end. `pitch` is 0 for forward and 90 for up; `splay` turns it to the left."""
        start = np.array(parent.point() if start is None and parent else start, float)
        axes = rotation_of(np.array([pitch, splay, 0.0]))
        paired = bool(splay or start[0] > 1e-9)
        ends = np.array(canonical, float)
        self.bones.append(Bone(name, parent, start, axes, length, ends, paired, play, flexion, not paired))
        return self.bones[-1]

    def sided_bones(self) -> list[tuple[Bone, int]]:
        """Each bone with 1, and each paired bone again with -1 for the right side."""
        return [(bone, side) for bone in self.bones for side in ((1, -1) if bone.paired else (1,))]

    def draw_pose(self, random: Generator) -> np.ndarray:
        """(sided bones, 3) `Angles`: known postures, often alike on both sides, and random turns on top."""
        chosen: dict[int, dict[str, np.ndarray]] = {1: {}, -1: {}}
        for group in self.postures:
            alike = random.random() < 0.55
            for side in chosen:
                if side == 1 or not alike:
                    posture, amount = group[int(random.integers(len(group)))], min(random.uniform(0.4, 1.5), 1)
                chosen[side] |= {name: amount * np.array(angles) for name, angles in posture.items()}
        bones = self.sided_bones()
        angles = np.array([chosen[side].get(bone.name, np.zeros(3)) for bone, side in bones])
        angles += random.uniform(0.1, random.choice([1.2, 1.2, 2])) * random.normal(0, [bone.play for bone, _ in bones])
        angles *= min(random.uniform(0.15, 2.2), 1)  # most real bodies stand calmly
        angles[:, 0] = angles[:, 0].clip(*np.array([bone.flexion for bone, _ in bones]).T)
        return angles

    def frames(self, pose: np.ndarray | None = None) -> np.ndarray:
        """(sided bones, 4, 4) from each bone's own axes to the world, at rest or in a pose."""
        bones = self.sided_bones()
        rest = np.tile(np.eye(4), (len(bones), 1, 1))
        rest[:, :3, :3], rest[:, :3, 3] = [bone.axes for bone, _ in bones], [bone.start for bone, _ in bones]
        rest[:, 0] *= np.array([side for _, side in bones])[:, None]
        if pose is None:
            return rest
        posed, inverse, index = rest.copy(), np.linalg.inv(rest), {sided: row for row, sided in enumerate(bones)}
        posed[:, :3, :3] = rest[:, :3, :3] @ rotation_of(pose)
        for row, (bone, side) in enumerate(bones):
            if bone.parent:
                parent = index[bone.parent, side if bone.parent.paired else 1]
                posed[row] = posed[parent] @ inverse[parent] @ posed[row]
        return posed
