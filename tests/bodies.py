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
