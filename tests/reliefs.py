"""A closed blob with bumps of any size, meshed in any way, so that the true map between two of them is known."""

import bodies
import numpy as np
from scipy.spatial.transform import Rotation

import shapematch
from shapematch.geometry.closest import closest_points
from shapematch.geometry.measures import face_normals, unit
from shapematch.geometry.topology import side_twins

BUMPS = Rotation.random(7, random_state=0).apply([1, 0, 0])
PIMPLES = Rotation.random(60, random_state=1).apply([1, 0, 0])


def directions(meshing=0, subdivisions=4):
    """A unit sphere whose vertex order and faces tell nothing of another's."""
    ball, rng = bodies.sphere(subdivisions), np.random.default_rng(meshing)
    order = rng.permutation(len(ball.vertices))
    return shapematch.Shape(
        Rotation.random(random_state=meshing).apply(ball.vertices[order]), np.argsort(order)[ball.faces]
    )


def blob_points(at, stretch=(1, 1, 1), pimples=0.0):
    heights = 1 + np.exp(12 * (at @ BUMPS.T - 1)) @ np.linspace(0.15, 0.5, 7)
    heights += pimples * np.exp(90 * (at @ PIMPLES.T - 1)).max(axis=1)
    return at * heights[:, None] * [1.4, 1, 0.8] * stretch


def blob(meshing=0, subdivisions=4, **options):
    ball = directions(meshing, subdivisions)
    return ball.replace(vertices=blob_points(ball.vertices, **options))


def bends(shape, points=None):
    """The cosine at each inner edge, where the vertices are at `points`."""
    normals = unit(face_normals(shape.vertices if points is None else points, shape.faces))
    twins = side_twins(shape.faces, len(shape.vertices))
    sides = np.flatnonzero(twins > np.arange(len(twins)))
    return (normals[sides // 3] * normals[twins[sides] // 3]).sum(axis=1)


def folds(shape, points):
    """Smooth edges that are creased or collapsed at `points`, in a thousand."""
    after = bends(shape, points)[bends(shape) > 0.5]
    return 1000 * ((after < -0.5) | (after == 0)).mean()


def gaps(points, shape):
    return np.linalg.norm(closest_points(shape.vertices, shape.faces, points) @ shape.vertices - points, axis=1)
