"""What breaking, scanning and remeshing do to a shape. Each function takes a mesh and returns another specimen."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from shapematch.figures.zoo.rig import draw_scale
from shapematch.figures.zoo.specimen import ZooShape
from shapematch.geometry.fields import smoothed
from shapematch.geometry.graph import edge_graph
from shapematch.geometry.measures import face_areas, face_normals, mean_by, unit, vertex_normals
from shapematch.geometry.paths import nearest_sources
from shapematch.geometry.proxy import grid_keys
from shapematch.geometry.topology import OPEN, connected_labels, piece_labels, side_twins, sides_where

CAP_RINGS = 5


def _size(specimen: ZooShape) -> float:
    return float(np.sqrt(face_areas(specimen.vertices, specimen.faces).sum()))


def _waves(random: Generator, points: np.ndarray, wavelength: float, count: int) -> np.ndarray:
    """(n, count) plane waves in random directions."""
    phases = points @ random.normal(0, 3.6 / wavelength, (3, count)) + random.uniform(0, 2 * np.pi, count)
    return np.sin(phases.astype(np.float32))


def _keep_lowest(specimen: ZooShape, values: np.ndarray, share: float) -> ZooShape:
    """The share of the faces on which (n,) values are lowest."""
    on_faces = values[specimen.faces] @ np.ones(3)
    return specimen.with_faces(on_faces <= np.quantile(on_faces, share))


def _geodesic_distances(specimen: ZooShape, sources: np.ndarray | list[int]) -> np.ndarray:
    distances = nearest_sources(edge_graph(specimen.vertices, specimen.faces), sources)[0]
    return np.minimum(distances, 1e3)


def _largest_piece(specimen: ZooShape) -> ZooShape:
    pieces = piece_labels(specimen.faces, len(specimen.vertices))[specimen.faces[:, 0]]
    return specimen.with_faces(pieces == np.bincount(pieces).argmax())


def warp(specimen: ZooShape, random: Generator) -> ZooShape:
    """Bend and stretch it unevenly, as no real body is symmetric."""
    points, size, amount = specimen.vertices, _size(specimen), random.uniform(0.2, 1.6)
    for wavelength in size * np.array([1.5, 0.6, 0.25]):
        points = points + _waves(random, points, wavelength, 3) @ random.normal(0, 0.008 * amount * wavelength, (3, 3))
    return replace(specimen, vertices=points)


def roughen(specimen: ZooShape, random: Generator) -> ZooShape:
    """Smooth it, or give it muscles, wrinkles and noise, so that no fine detail can be trusted far."""
    points, size = specimen.vertices, _size(specimen)
    if random.random() < 0.3:
        points = smoothed(edge_graph(points, specimen.faces), points, int(random.integers(1, 4)))
    if random.random() < 0.7:
        wavelength = size * draw_scale(random, 0.04, 0.2)
        heights = _waves(random, points, wavelength, 8).sum(axis=1) * min(wavelength, 0.1 * size)
        points = points + vertex_normals(points, specimen.faces) * heights[:, None] * random.uniform(0, 0.018)
    if random.random() < 0.15:
        points = points + random.normal(0, size * random.uniform(0, 0.003), points.shape)
    return replace(specimen, vertices=points)


def coarsen(specimen: ZooShape, random: Generator) -> ZooShape:
    """Merge vertices on a warped grid, which leaves large and uneven triangles."""
    points, size = specimen.vertices, _size(specimen)
    warped = points + 0.07 * size * _waves(random, points, 0.7 * size, 3)
    cells = connected_labels(specimen.faces, grid_keys(warped, size * random.uniform(0.018, 0.036)))
    faces, count = cells[specimen.faces], cells.max() + 1
    means = mean_by(cells, np.c_[points, specimen.coordinates, specimen.foreign], np.ones(len(cells)), count)
    merged = ZooShape(specimen.plan, means[:, :3].copy(), faces, means[:, 3:6], means[:, 6] > 0.5, specimen.share)
    return merged.with_faces((faces != np.roll(faces, 1, axis=1)).all(axis=1))


def cut(specimen: ZooShape, random: Generator, most: float = 0.92) -> ZooShape:
    """Keep one side of a plane: 12% to `most` of the surface. Half the planes are drawn to run along the body."""
    points, normal = specimen.vertices - specimen.vertices.mean(axis=0), random.normal(size=3)
    if random.random() < 0.5:
        variances, axes = np.linalg.eigh(points.T @ points)
        normal = axes @ (normal / np.sqrt(variances))
    piece = _keep_lowest(specimen, points @ normal, 0.12 + (most - 0.12) * random.beta(1.5, 1.1))
    return _largest_piece(piece) if random.random() < 0.5 else piece


def crop(specimen: ZooShape, random: Generator) -> ZooShape:
    """Keep a ball, geodesic or straight."""
    centre = int(random.integers(len(specimen.vertices)))
    straight = np.linalg.norm(specimen.vertices - specimen.vertices[centre], axis=1)
    distances = straight if random.random() < 0.3 else _geodesic_distances(specimen, [centre])
    return _keep_lowest(specimen, distances, random.uniform(0.1, 0.85))


def _extremity(specimen: ZooShape, random: Generator) -> int:
    """A vertex that is most likely on a hand, a foot, the head or the tail."""
    remoteness = np.linalg.norm(specimen.coordinates, axis=1) + 1e-9
    return int(random.choice(len(remoteness), p=remoteness**6 / (remoteness**6).sum()))


def isolate(specimen: ZooShape, random: Generator) -> ZooShape:
    """Keep one limb or the head, with more or less of the trunk."""
    distances = _geodesic_distances(specimen, [_extremity(specimen, random)])
    return _keep_lowest(specimen, distances, draw_scale(random, 0.06, 0.35))


def amputate(specimen: ZooShape, random: Generator) -> ZooShape:
    """Take off up to four extremities."""
    for _ in range(random.choice([1, 1, 2, 3, 4])):
        distances = _geodesic_distances(specimen, [_extremity(specimen, random)])
        specimen = _largest_piece(_keep_lowest(specimen, -distances, 1 - random.uniform(0.02, 0.17)))
    return specimen


def pierce(specimen: ZooShape, random: Generator) -> ZooShape:
    """Round holes, from a few specks to most of the surface."""
    distances = _geodesic_distances(specimen, random.integers(len(specimen.vertices), size=random.integers(3, 30)))
    return _keep_lowest(specimen, -distances, 1 - draw_scale(random, 0.04, 0.6))


def seal(specimen: ZooShape, random: Generator) -> ZooShape:
    """Cut it or take off limbs, then close each boundary loop with a cap."""
    specimen = (cut if random.random() < 0.7 else amputate)(specimen, random)
    points = specimen.vertices
    sides = sides_where(specimen.faces, side_twins(specimen.faces, len(points)) == OPEN)
    if not len(sides):
        return specimen
    boundary, sides = np.unique(sides, return_inverse=True)
    (start, end), count = sides.reshape(-1, 2).T, len(boundary)
    loops = piece_labels(np.c_[start, end], count)
    centres = mean_by(loops, points[boundary], np.ones(count), loops.max() + 1)
    rings = np.linspace(points[boundary], centres[loops], CAP_RINGS + 2)[1:-1].reshape(-1, 3)
    numbers = np.vstack([boundary, len(points) + np.arange(len(rings)).reshape(CAP_RINGS, count)])
    outer, inner = numbers, np.vstack([numbers[1:], len(points) + len(rings) + loops])
    halves = [outer[:, end], outer[:, start], inner[:, start]], [outer[:, end], inner[:, start], inner[:, end]]
    faces = np.concatenate([np.stack(half, -1).reshape(-1, 3) for half in halves])
    return specimen.with_foreign(np.vstack([rings, centres]), faces[faces[:, 1] != faces[:, 2]])


def view(specimen: ZooShape, random: Generator) -> ZooShape:
    """What one depth camera sees, mostly from the broad side. Occlusion splits it into pieces."""
    points = specimen.vertices - specimen.vertices.mean(axis=0)
    thinnest = np.linalg.eigh(points.T @ points)[1][:, 0] * random.choice([-1, 1])
    towards = unit(thinnest + random.normal(0, random.choice([0.3, 0.3, 1]), 3))
    screen = np.linalg.svd(towards[None])[2][1:]
    centres, pixel = (points[specimen.faces].transpose(0, 2, 1) @ np.full(3, 1 / 3)), 0.016 * _size(specimen)
    facing, heights = face_normals(points, specimen.faces) @ towards > 0, centres @ towards
    pixels = np.unique(np.floor(centres @ screen.T / pixel) @ [1, 1e4], return_inverse=True)[1]
    nearest = np.full(pixels.max() + 1, -np.inf)
    np.maximum.at(nearest, pixels, heights)
    return specimen.with_faces(facing & (heights > nearest[pixels] - pixel * random.uniform(2, 4)))


def _sample_points(specimen: ZooShape, random: Generator, count: int, noise: float) -> ZooShape:
    areas = face_areas(specimen.vertices, specimen.faces)
    corners = specimen.faces[random.choice(len(areas), count, p=areas / areas.sum())]
    shares = random.dirichlet(np.ones(3), count)
    points, coordinates = (
        np.einsum("nk,nkd->nd", shares, v[corners]) for v in (specimen.vertices, specimen.coordinates)
    )
    points += random.normal(0, noise * np.sqrt(areas.sum()), points.shape)
    return ZooShape(specimen.plan, points, corners[:0], coordinates, specimen.foreign[corners[:, 0]], specimen.share)


def scatter(specimen: ZooShape, random: Generator) -> ZooShape:
    """A point cloud of the whole or of one view, with up to 6% of outliers."""
    specimen = view(specimen, random) if random.random() < 0.4 else specimen
    cloud = _sample_points(specimen, random, int(draw_scale(random, 1500, 4500)), random.uniform(0, 0.002))
    outliers = int(len(cloud.vertices) * max(random.uniform(-0.06, 0.06), 0))
    return cloud.with_foreign(random.uniform(cloud.vertices.min(axis=0), cloud.vertices.max(axis=0), (outliers, 3)))


def blur(specimen: ZooShape, random: Generator) -> ZooShape:
    """A thick, noisy cloud, as from cheap depth cameras: often one-sided, cropped, and with a strip of the floor."""
    ground = np.quantile(specimen.vertices[:, 1], random.uniform(0, 0.03))
    specimen = view(specimen, random) if random.random() < 0.7 else specimen
    if random.random() < 0.6:
        specimen = _keep_lowest(specimen, specimen.vertices[:, 2], random.uniform(0.8, 0.97))
    size, noise = _size(specimen), random.uniform(0.01, 0.025)
    cloud = _sample_points(specimen, random, int(random.integers(2000, 3500)), noise)
    if random.random() < 0.3:
        return cloud
    low, high = specimen.vertices.min(axis=0), specimen.vertices.max(axis=0)
    low[0], high[0] = low[0] - 0.2 * size * random.random(), high[0] + 0.2 * size * random.random()
    high[1] = low[1] = ground
    floor = random.uniform(low, high, (int(len(cloud.vertices) * random.uniform(0.05, 0.45)), 3))
    return cloud.with_foreign(floor + random.normal(0, noise * size, floor.shape))


DAMAGES: dict[str, Callable[[ZooShape, Generator], ZooShape]] = {
    "whole": lambda specimen, random: specimen,
    **{damage.__name__: damage for damage in (cut, crop, isolate, amputate, pierce, seal, view, scatter, blur)},
}
