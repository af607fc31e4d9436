"""An object from its seed, as points drawn on its surface."""

from dataclasses import dataclass

import numpy as np

from shapematch.arguments import require_choice, require_count
from shapematch.figures.objects.aeroplane import aeroplane
from shapematch.figures.objects.furniture import chair, table
from shapematch.figures.objects.lamp import lamp
from shapematch.geometry.measures import face_areas
from shapematch.shape import Shape

_KINDS = {
    "chair": (chair, ("back", "seat", "leg", "arm")),
    "table": (table, ("top", "leg", "shelf")),
    "aeroplane": (aeroplane, ("body", "wing", "tail", "engine")),
    "lamp": (lamp, ("base", "pole", "shade")),
}
OBJECT_KINDS = tuple(_KINDS)
_MOST_POINTS = 5_000_000


@dataclass(frozen=True, eq=False)
class LabelledCloud:
    """Points in random order, on an object that stands along +y and faces +z."""

    shape: Shape
    labels: np.ndarray  # (n,) each point's part, an index into part_names
    part_names: tuple[str, ...]  # of its kind; an object may lack the last


def object_cloud(kind: str, seed: int = 0, points: int = 1024, *, drawing: int = 0) -> LabelledCloud:
    """A chair, table, aeroplane or lamp. Each seed is another design; `drawing` seeds other points on the same one."""
    require_choice(OBJECT_KINDS, kind=kind)
    require_count(0, seed=seed, drawing=drawing)
    require_count(1, _MOST_POINTS, points=points)
    build, names = _KINDS[kind]
    design = OBJECT_KINDS.index(kind), seed
    parts = {names.index(name): np.concatenate(pieces) for name, pieces in build(np.random.default_rng(design)).items()}
    corners = np.concatenate(list(parts.values())).reshape(-1, 3)
    labels = np.repeat(list(parts), [len(triangles) for triangles in parts.values()])
    random = np.random.default_rng([*design, 1, drawing])
    drawn, faces = surface_points(corners, np.arange(len(corners)).reshape(-1, 3), points, random)
    return LabelledCloud(Shape(drawn, name=f"{kind}-{seed}"), labels[faces], names)


def surface_points(
    vertices: np.ndarray, faces: np.ndarray, count: int, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """(count, 3) points drawn evenly by area, and the (count,) faces that they lie on."""
    areas = face_areas(vertices, faces)
    chosen = random.choice(len(faces), count, p=areas / areas.sum())
    return np.einsum("nc,ncd->nd", random.dirichlet(np.ones(3), count), vertices[faces[chosen]]), chosen
