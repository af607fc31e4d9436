"""A few thousand points that stand for a shape of any size, evenly over its area."""

from dataclasses import dataclass

import numpy as np

from shapematch.shape import Shape

_MOST_FACES = 30_000  # of a larger mesh, a random share is as good


@dataclass(frozen=True)
class Sketch:
    """(k, 3) points and unit normals of arbitrary sign; the normals are zero for a cloud."""

    points: np.ndarray
    normals: np.ndarray

    @property
    def center(self) -> np.ndarray:
        return self.points.mean(axis=0)

    @property
    def radius(self) -> float:
        """Root mean square distance from the centre; 1 for a single point."""
        return float(np.sqrt(self.points.var(axis=0).sum())) or 1.0


def sketch(shape: Shape, count: int = 3000) -> Sketch:
    random = np.random.default_rng(0)
    faces = shape.faces
    if len(faces) > _MOST_FACES:
        faces = faces[random.integers(len(faces), size=_MOST_FACES)]
    corners = shape.vertices[faces]
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    areas = np.linalg.norm(normals, axis=1)
    if not areas.sum() > 0:
        points = shape.vertices[random.choice(len(shape.vertices), min(count, len(shape.vertices)), replace=False)]
        return Sketch(points, np.zeros_like(points))
    total = np.cumsum(areas)
    chosen = np.searchsorted(total, (np.arange(count) + 0.5) / count * total[-1])
    points = np.einsum("kc,kcd->kd", random.dirichlet((1, 1, 1), count), corners[chosen])
    return Sketch(points, normals[chosen] / areas[chosen, None])
