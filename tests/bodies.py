"""Shapes with known answers, and what scanners do to them."""

from functools import cache

import numpy as np
import trimesh
from scipy.spatial.transform import Rotation

import shapematch
from shapematch.figures import figure, true_map
from shapematch.geometry.measures import face_areas


@cache
def made(kind, pose, body=0, vertices=3000):
    return figure(kind, pose, body, vertices)


@cache
def prepared(kind, pose, body=0):
    return shapematch.prepare(made(kind, pose, body).shape)


@cache
def horses():
    """Two poses, their match and the true map."""
    source, target = prepared("horse", 2), prepared("horse", 5)
    return source, target, shapematch.match(source, target), true_map(made("horse", 2), made("horse", 5))


def size(shape):
    return np.sqrt(face_areas(shape.vertices, shape.faces).sum())


def error(target, points, true):
    """The mean straight-line error over √area, x100."""
    return 100 * np.linalg.norm(points - target.vertices[true], axis=1).mean() / size(target)


def sphere(subdivisions=3):
    mesh = trimesh.creation.icosphere(subdivisions)
    return shapematch.Shape(np.array(mesh.vertices), np.array(mesh.faces))


def sheet(side, jitter=0.0, seed=0):
    """The unit square in the plane z = 0."""
    grid = np.arange(side * side).reshape(side, side)
    points = np.c_[np.indices((side, side)).reshape(2, -1).T / (side - 1), np.zeros(side * side)]
    inner = grid[1:-1, 1:-1].ravel()
    points[inner, :2] += np.random.default_rng(seed).uniform(-jitter, jitter, (len(inner), 2)) / (side - 1)
    a, b, c, d = grid[:-1, :-1].ravel(), grid[1:, :-1].ravel(), grid[1:, 1:].ravel(), grid[:-1, 1:].ravel()
    return shapematch.Shape(points, np.c_[a, b, c, a, c, d].reshape(-1, 3))


def disguised(shape, seed):
    """Turned, scaled, moved far away and shuffled; and the old number of each new vertex."""
    rng = np.random.default_rng(seed)
    order = rng.permutation(len(shape.vertices))
    moved = Rotation.from_quat(rng.normal(size=4)).apply(shape.vertices[order]) * 10 ** rng.uniform(-2, 3)
    return shapematch.Shape(moved + 1e4 * rng.normal(size=3), rng.permutation(np.argsort(order)[shape.faces])), order


def piece(shape, kept):
    """The faces whose corners are all kept; and the old number of each vertex."""
    origin, faces = np.unique(shape.faces[kept[shape.faces].all(axis=1)], return_inverse=True)
    return shapematch.Shape(shape.vertices[origin], faces.reshape(-1, 3)), origin


def glued(shape, here, there):
    """With a tube between the faces nearest to two points."""
    centres = shape.vertices[shape.faces].mean(axis=1)
    ends = [np.linalg.norm(centres - point, axis=1).argmin() for point in (here, there)]
    a, b = shape.faces[ends[0]], shape.faces[ends[1], ::-1]
    tube = [face for k in range(3) for face in ([a[k - 1], a[k], b[k]], [a[k - 1], b[k], b[k - 1]])]
    return shapematch.Shape(shape.vertices, np.r_[np.delete(shape.faces, ends, axis=0), tube])


def scattered(shape, count, seed=0):
    """A cloud drawn from the surface; and the nearest corner of each point."""
    rng, areas = np.random.default_rng(seed), face_areas(shape.vertices, shape.faces)
    corners, shares = shape.faces[rng.choice(len(areas), count, p=areas / areas.sum())], rng.dirichlet([1, 1, 1], count)
    points = np.einsum("nk,nkd->nd", shares, shape.vertices[corners])
    return shapematch.Shape(points), corners[np.arange(count), shares.argmax(axis=1)]


def mirror_image(shape):
    return shapematch.Shape(shape.vertices * [-1, 1, 1], shape.faces[:, ::-1].copy())


@cache
def bone(girth=1.0):
    """A twisted shaft along x, from -1 to 1, with unlike knobs at its ends. It has no symmetry."""
    tube = trimesh.creation.uv_sphere(count=[90, 20])
    along, angle = np.arcsin(tube.vertices[:, 2].clip(-1, 1)) * 2 / np.pi, np.arctan2(*tube.vertices[:, 1::-1].T)
    radius = 0.11 * (1 + 0.22 * np.cos(3 * angle + 2.5 * along) + 0.15 * along * np.cos(2 * angle))
    for at, around, height in (0.85, 0, 0.25), (0.7, 2, 0.12), (-0.85, 1, 0.16), (-0.85, 4, 0.2), (0.2, 3, 0.05):
        radius += height * np.exp(-(((along - at) / 0.13) ** 2) + 2.5 * (np.cos(angle - around) - 1))
    radius *= girth * np.sqrt(1 - along**12)
    points = np.c_[along, radius * np.cos(angle) + 0.08 * along**2, radius * np.sin(angle)]
    return shapematch.Shape(points, np.array(tube.faces))


def cut(shape, kept, sealed):
    """As `piece`. A sealed one has its one boundary closed by rings of further vertices."""
    part, origin = piece(shape, kept)
    if not sealed:
        return part, origin
    sides = part.faces[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)
    rim, ends = np.unique(sides[~np.isin(sides @ [10**6, 1], sides @ [1, 10**6])], return_inverse=True)
    rings = np.linspace(part.vertices[rim], part.vertices[rim].mean(axis=0), 7)[1:]
    numbers = np.vstack([rim, len(origin) + np.arange(rings.size // 3).reshape(6, -1)])
    (a, b), outer, inner = ends.reshape(-1, 2).T, numbers[:-1], numbers[1:]
    cap = np.stack([outer[:, b], outer[:, a], inner[:, a], outer[:, b], inner[:, a], inner[:, b]], -1).reshape(-1, 3)
    return shapematch.Shape(np.r_[part.vertices, rings.reshape(-1, 3)], np.r_[part.faces, cap]), origin


def overlap_score(found, true):
    return (found & true).sum() / (found | true).sum()
