"""Four-legged animals of no species, from dachshund to giraffe to elephant, whose every point has a known home.

A home is a place on one standard animal, whose legs are spread so that far parts lie far apart. The unit is the length
from hip to shoulder; x is the animal's left, y is up and z is forward.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.random import Generator

from shapematch.figures.anatomy import Ball, Point, Stroke
from shapematch.figures.clay import distance_to, ease, sculpt, smooth_path
from shapematch.geometry.measures import unit
from shapematch.geometry.nearest import nearest_points
from shapematch.geometry.rotations import rotations_about
from shapematch.shape import Shape

VOXEL, THINNEST, FADE = 0.026, 0.024, 0.03


@dataclass(frozen=True)
class _Part:
    stroke: Stroke
    homes: list[Ball]  # one for each of the stroke's balls


def _spread(random: Generator, low: float, high: float) -> float:
    """As likely to be half of any value as twice it."""
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def _chain(start: np.ndarray, lengths: np.ndarray, pitches: np.ndarray, splay: float, radii: list[float]) -> list[Ball]:
    """Links at pitches in degrees, from 0 (forward) to 90 (up), each leaning `splay` of its length to the left."""
    angles = np.radians(pitches)
    links = np.c_[np.full(len(angles), splay), np.sin(angles), np.cos(angles)] * lengths[:, None] / np.hypot(1, splay)
    centres = start + np.r_[np.zeros((1, 3)), links.cumsum(axis=0)]
    return [(x, y, z, max(radius, THINNEST)) for (x, y, z), radius in zip(centres, radii, strict=True)]


def _arc(
    random: Generator, start: np.ndarray, length: float, pitch: float, splay: float, radii: list[float]
) -> list[Ball]:
    links = len(radii) - 1
    return _chain(start, np.full(links, length / links), pitch + random.normal(0, 15) * np.arange(links), splay, radii)


def _straight(first: Ball, last: Ball, count: int) -> list[Ball]:
    return [tuple(ball) for ball in np.linspace(first, last, count)]


def _torso(random: Generator, girth: float) -> _Part:
    hip, middle, chest = girth * random.uniform([0.7, 0.8, 0.8], [1.05, 1.15, 1.1])
    balls: list[Ball] = [
        (0, 0, -0.45, hip),
        (0, random.normal(0, 0.05), 0, middle),
        (0, random.normal(0, 0.04), 0.45, chest),
    ]
    return _Part(Stroke(balls, 0.05, random.uniform(0.7, 1)), _straight((0, 0, -0.45, 0.3), (0, 0, 0.45, 0.3), 3))


def _legs(random: Generator, girth: float) -> list[_Part]:
    reach, shin = 0.8 * girth + random.uniform(0.25, 1), girth * _spread(random, 0.11, 0.36)
    paw, crouch = random.uniform(0.2, 2) * min(shin, 0.08), random.uniform(0.1, 1.2)
    parts = []
    for end, bulk, zigzag in ((1, (0.3, 0.55), (-22, 0, 3)), (-1, (0.45, 0.8), (22, -35, 3))):
        top, thin = girth * random.uniform(*bulk), shin * random.uniform(0.9, 1.1)
        start = np.array([girth * random.uniform(0.35, 0.55), 0, end * random.uniform(0.42, 0.55)])
        lengths = reach * random.uniform(0.92, 1.08) * random.dirichlet([42, 33, 25])
        pitches = -90 + crouch * np.array(zigzag) + random.normal(8 * end, 14) + random.normal(0, 10, 3)
        radii = [top, max(top * random.uniform(0.45, 0.7), 1.15 * thin), thin, thin * random.uniform(0.75, 1)]
        leg = _chain(start, lengths, pitches, random.uniform(0.05, 0.25), radii)
        homes = [
            (0.17, -0.02, 0.48, 0.18),
            (0.33, -0.33, 0.55, 0.11),
            (0.5, -0.6, 0.62, 0.06),
            (0.65, -0.85, 0.7, 0.05),
        ]
        homes = [(x, y, end * z, radius) for x, y, z, radius in homes]
        parts.append(_Part(Stroke(leg, 0.06, random.uniform(0.7, 1)), homes))
        foot = _arc(
            random, np.array(leg[-1][:3]), paw, random.uniform(-60, 0), 0, [radii[3], thin * random.uniform(0.8, 1.25)]
        )
        parts.append(_Part(Stroke(foot, 0.02), [homes[-1], (0.69, -0.92, end * 0.72 + 0.03, 0.05)]))
    return parts


def _tail(random: Generator, girth: float) -> list[_Part]:
    root, bushy = _spread(random, 0.025, 0.08), random.choice([0.7, 0.9, 1.5])
    start, length = np.array([0, 0.45 * girth, -0.45 - 0.6 * girth]), 0.2 * girth + random.uniform(0.05, 1.4)
    tail = _arc(
        random, start, length, random.uniform(140, 225), 0, [1.2 * root, bushy**0.7 * root, bushy * root, 0.7 * root]
    )
    return [_Part(Stroke(tail, 0.04), _straight((0, 0.17, -0.68, 0.06), (0, 0.3, -1.4, 0.04), 4))]


def _ear(random: Generator, centre: np.ndarray, skull: float) -> _Part:
    huge = random.random() < 0.3
    length = random.uniform(0.3, 0.75) if huge else _spread(random, 0.07, 0.3)
    width, rise = (
        length * random.uniform(*((0.3, 0.65) if huge else (0.2, 0.45))),
        random.uniform(0, 0.7 if huge else 1.2),
    )
    outward = np.array([np.cos(rise), np.sin(rise), random.uniform(-0.5, 0)])
    radii = np.maximum(width * np.array([random.uniform(0.5, 0.9), 1, random.uniform(0.3, 0.9)]), THINNEST)
    offsets = 0.8 * skull + np.linspace(0, length - radii[2] / 2, 3)
    balls = [(*(centre + offset * outward), radius) for offset, radius in zip(offsets, radii, strict=True)]
    facing: Point = (-outward[2] * np.cos(rise), -outward[2] * np.sin(rise), 1)
    squash = min(max(1.1 * THINNEST / radii.min(), random.uniform(0.05, 0.15 if huge else 0.5)), 1)
    return _Part(Stroke(balls, 0.03, squash, facing), _straight((0.1, 0.3, 1.08, 0.05), (0.25, 0.45, 1.05, 0.03), 3))


def _head(random: Generator, girth: float) -> list[_Part]:
    skull, rise = max(girth * random.uniform(0.35, 0.8), 0.1), random.uniform(-10, 60)
    length = 0.5 * girth + 0.6 * skull + _spread(random, 0.04, 0.9)
    radii = [girth * random.uniform(0.55, 0.85), skull * random.uniform(0.7, 1), skull * random.uniform(0.7, 1)]
    neck = _arc(random, np.array([0, 0.2 * girth, 0.5]), length, rise, 0, radii)
    centre, home = np.array(neck[-1][:3]), (0, 0.18, 1.12, 0.17)
    pitch = random.uniform(-60, 10)
    if random.random() < 0.25:  # a trunk
        length, radii = skull + random.uniform(0.4, 1.4), [0.9 * skull, 0.45 * skull, 0.32 * skull, 0.18 * skull]
    else:
        length, radii = skull * random.uniform(0.7, 2.8), [0.9 * skull, 0.65 * skull, skull * random.uniform(0.25, 0.6)]
    snout = _arc(random, centre, length, pitch, 0, radii)
    parts = [
        _Part(Stroke(neck, 0.06, random.uniform(0.7, 1)), [(0, 0.06, 0.55, 0.24), (0, 0.12, 0.85, 0.17), home]),
        _Part(Stroke([(*neck[-1][:3], skull)], 0.04, random.uniform(0.75, 1.05)), [home]),
        _Part(Stroke(snout, 0.04), _straight(home, (0, 0.1, 1.5, 0.05), len(snout))),
    ]
    if random.random() < 0.9:
        parts.append(_ear(random, centre, skull))
    # A jaw, tusks and horns have no home of their own: each takes that of the place where it grows.
    for chance, turn, splay, longest, thickness, root in (
        (0.3, -40, 0.0, 1.2 * skull, 0.45, (0, 0.04, 1.25, 0.02)),
        (0.25, 0, 0.45, 0.9, 0.22, (0.1, 0.1, 1.3, 0.02)),
        (0.15, 110, 0.5, 0.6, 0.22, (0.06, 0.33, 1.16, 0.02)),
    ):
        if random.random() < chance:
            radii = [thickness * skull * share for share in (1.3, 0.9, 0.5)]
            length = skull + longest * random.uniform(0.2, 1)
            parts.append(_Part(Stroke(_arc(random, centre, length, pitch + turn, splay, radii), 0.02), [root] * 3))
    return parts


def _homes(parts: list[_Part], points: np.ndarray) -> np.ndarray:
    """Each point keeps its bearing from the nearest ball of the strokes that it lies on."""
    sides = np.where(points[:, :1] < 0, [-1, 1, 1], 1)
    left, homes, total = points * sides, np.zeros_like(points), np.zeros((len(points), 1))
    for part in parts:
        path = smooth_path(np.c_[part.stroke.balls, part.homes])
        balls, distances = np.linspace(path[:-1], path[1:], 4).reshape(-1, 8), distance_to(part.stroke, left)
        on = np.flatnonzero(distances < 5 * FADE)
        nearest = balls[nearest_points(balls[:, :3], left[on])[1]]
        weights = np.exp(distances[on, None] / -FADE)
        homes[on] += weights * (nearest[:, 4:7] + nearest[:, 7:] * unit(left[on] - nearest[:, :3]))
        total[on] += weights
    return homes / total * sides


def _joints(homes: np.ndarray) -> Iterator[tuple[np.ndarray, Point]]:
    """Tips first: each vertex's share in a joint's turn, and the usual degrees of that turn about x, y and z."""
    x, y, z = homes.T
    for side, end in product((1, -1), repeat=2):
        down = (np.c_[side * x, y, end * z] - (0.17, -0.02, 0.48)) @ (0.49, -0.84, 0.22)
        quarter = ease(side * x / 0.15) * ease(end * z / 0.3)
        for start, span, degrees in ((0.62, 0.15, (55, 5, 5)), (0.3, 0.2, (55, 5, 5)), (0.05, 0.3, (25, 8, 10))):
            yield quarter * ease((down - start) / span), degrees
    ahead = 0.5 * y + 0.87 * z
    yield ease((ahead - 0.7) / 0.25), (25, 25, 15)
    yield ease((ahead - 0.5) / 0.3), (20, 20, 10)
    yield ease((-z - 0.1) / 0.3), (15, 10, 10)
    yield ease(z / 0.3), (15, 10, 10)


def _posed(random: Generator, points: np.ndarray, homes: np.ndarray) -> np.ndarray:
    """Limbs may pass through each other, which changes no distance along the skin."""
    points, vigour = points.copy(), random.uniform(0, 1.3)
    for shares, degrees in _joints(homes):
        turn, moved = np.radians(vigour * random.normal(0, degrees)), np.flatnonzero(shares)
        pivot = np.average(points, axis=0, weights=shares * (1 - shares) + 1e-12)
        turns = rotations_about(unit(turn[None])[0], shares[moved] * np.linalg.norm(turn))
        points[moved] = pivot + np.einsum("nab,nb->na", turns, points[moved] - pivot)
    return points


def _warped(random: Generator, points: np.ndarray) -> np.ndarray:
    """Bent and stretched unevenly, as no real body is symmetric."""
    for wavelength in (4.0, 3.0, 2.0, 1.2, 1.2, 0.7):
        waves = np.sin(points @ random.normal(0, 3.6 / wavelength, 3) + random.uniform(0, 2 * np.pi))
        points = points + waves[:, None] * random.normal(0, 0.016 * wavelength, 3)
    return points


def animal(seed: int) -> tuple[Shape, np.ndarray]:
    """A random animal in a random pose, and the (n, 3) homes of its vertices."""
    random = np.random.default_rng([3, seed])
    girth = _spread(random, 0.2, 0.58)
    parts = [_torso(random, girth), *_legs(random, girth), *_head(random, girth)]
    parts += _tail(random, girth) if random.random() < 0.9 else []
    vertices, faces = sculpt([part.stroke for part in parts], VOXEL)
    homes = _homes(parts, vertices)
    return Shape(_warped(random, _posed(random, vertices, homes)), faces, name=f"animal-{seed}"), homes


def oddity(seed: int) -> Shape:
    """A body with limbs anywhere, which is no animal."""
    random = np.random.default_rng([4, seed])
    strokes = [_torso(random, _spread(random, 0.1, 0.6)).stroke]
    for _ in range(random.integers(0, 6)):
        start = np.array([0, *strokes[random.integers(len(strokes))].balls[random.integers(3)][1:3]])
        radii = list(_spread(random, 0.04, 0.25) * random.uniform(0.5, 1.5, 3))
        splay = random.choice([0, random.uniform(0.3, 2)])
        strokes.append(
            Stroke(_arc(random, start, random.uniform(0.3, 1.3), random.uniform(0, 360), splay, radii), 0.05)
        )
    vertices, faces = sculpt(strokes, VOXEL)
    return Shape(_warped(random, vertices), faces, name=f"oddity-{seed}")
