"""Specimens and pairs of them, from a seed."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.random import Generator

from shapematch.arguments import require_choice, require_count
from shapematch.figures.zoo.bipeds import draw_biped, draw_bust
from shapematch.figures.zoo.damage import DAMAGES, coarsen, roughen, warp
from shapematch.figures.zoo.meshing import RiggedMesh, mesh_rig
from shapematch.figures.zoo.other_plans import draw_aircraft, draw_bird, draw_fish, draw_insect
from shapematch.figures.zoo.quadrupeds import draw_quadruped
from shapematch.figures.zoo.rig import Rig
from shapematch.figures.zoo.specimen import ZooShape
from shapematch.figures.zoo.unknown import draw_unknown
from shapematch.geometry.nearest import nearest_points

RIGS: dict[str, Callable[[Generator], Rig]] = {
    "biped": draw_biped,
    "quadruped": draw_quadruped,
    "toy": partial(draw_biped, toy=True),
    "bust": draw_bust,
    "bird": draw_bird,
    "fish": draw_fish,
    "insect": draw_insect,
    "aircraft": draw_aircraft,
    "unknown": draw_unknown,
}
PLANS = tuple(RIGS)


@dataclass(frozen=True, eq=False)
class ZooPair:
    source: ZooShape
    target: ZooShape
    true_map: np.ndarray  # (n_source,) the target vertex nearest on the canonical body; true where they overlap
    source_overlap: np.ndarray  # (n_source,) True where the target has the vertex's counterpart
    target_overlap: np.ndarray  # (n_target,)


def _specimen_of(rig: Rig, skin: RiggedMesh, vertices: np.ndarray) -> ZooShape:
    # A thing of no plan is its own canonical body.
    coordinates = skin.vertices if rig.plan == "unknown" else skin.coordinates
    return ZooShape(rig.plan, vertices, skin.faces, coordinates, skin.foreign, rig.share)


def draw_poses(rig: Rig, random: Generator, vertices: int, fused: bool) -> Iterator[ZooShape]:
    """One mesh of a rig, without end in new poses.

    A fused one is meshed in its pose, so that limbs that touch are one surface; after that only the warp changes.
    """
    skin = mesh_rig(rig, rig.frames(rig.draw_pose(random) if fused else None), vertices)
    while True:
        points = skin.vertices if fused else skin.posed(rig.frames(rig.draw_pose(random)))
        yield warp(_specimen_of(rig, skin, points), random)


def scan(specimen: ZooShape, random: Generator, damage: str) -> ZooShape:
    """Give it a surface texture and a meshing of its own, and one of DAMAGES."""
    specimen = roughen(specimen, random)
    return DAMAGES[damage](coarsen(specimen, random) if random.random() < 0.15 else specimen, random)


def draw_specimen(
    seed: int, plan: str = "quadruped", damage: str = "whole", *, fused: bool = False, vertices: int = 5000
) -> ZooShape:
    """A random body of one of PLANS in a random pose, with one of DAMAGES. `vertices` is met only roughly."""
    require_count(0, seed=seed)
    require_count(1000, 200_000, vertices=vertices)
    require_choice(PLANS, plan=plan)
    require_choice(tuple(DAMAGES), damage=damage)
    random = np.random.default_rng([3, seed])
    return DAMAGES[damage](next(draw_poses(RIGS[plan](random), random, vertices, fused)), random)


def _overlap(specimen: ZooShape, other_whole: ZooShape, other: ZooShape) -> np.ndarray:
    """A vertex overlaps if the other's damage left its counterpart."""
    body = other_whole.coordinates[~other_whole.foreign]
    counterparts = body[nearest_points(body, specimen.coordinates)[1]]
    left = other.coordinates[~other.foreign]
    # A mesh keeps the whole one's own vertices, and a cloud's points lie between them.
    tolerance = 1e-9 if len(other.faces) else np.median(nearest_points(left, left, 7)[0][:, -1])
    return ~specimen.foreign & (nearest_points(left, counterparts)[0] < tolerance)


def draw_pair(
    seed: int,
    plan: str = "quadruped",
    damages: tuple[str, str] = ("whole", "whole"),
    *,
    same_body: bool = False,
    fused: bool = False,
    vertices: int = 5000,
) -> ZooPair:
    """Two specimens of one plan, each posed, meshed, damaged and turned by itself, with the truth about them.

    They are two species or builds, or with `same_body` one. Two "unknown" things are always warped copies of one.
    """
    require_count(0, seed=seed)
    require_count(1000, 200_000, vertices=vertices)
    require_choice(PLANS, plan=plan)
    for damage in damages:
        require_choice(tuple(DAMAGES), damages=damage)
    random = np.random.default_rng([4, seed])
    first = RIGS[plan](random)
    rigs = first, first if same_body or plan == "unknown" else RIGS[plan](random)
    wholes = [next(draw_poses(rig, random, int(vertices * random.uniform(0.8, 1.2)), fused)) for rig in rigs]
    source, target = (
        _turned(DAMAGES[damage](roughen(whole, random), random), random)
        for whole, damage in zip(wholes, damages, strict=True)
    )
    body = np.flatnonzero(~target.foreign)
    true_map = body[nearest_points(target.coordinates[body], source.coordinates)[1]]
    overlaps = _overlap(source, wholes[1], target), _overlap(target, wholes[0], source)
    return ZooPair(source, target, true_map, *overlaps)


def _turned(specimen: ZooShape, random: Generator) -> ZooShape:
    rotation = np.linalg.qr(random.normal(size=(3, 3)))[0]
    return replace(specimen, vertices=specimen.vertices @ (rotation * np.linalg.det(rotation)))
