"""What the tools ask of a match and its shapes."""

import numpy as np

from shapematch.arguments import require_instance
from shapematch.geometry.repair import weld
from shapematch.geometry.surface import Surface, surface_of
from shapematch.matching import Match
from shapematch.shape import Shape


def require_match(result: object) -> None:
    require_instance(Match, "what `match` or `load_match` returns", result=result)


def is_read_from_plan(result: Match) -> bool:
    """Whether no fit followed the coupling. Once one has, the map itself is the finer coupling."""
    return result.coupling is not None and not result.refined


def _prepared_surface(shape: Shape) -> Surface | None:
    """The one that it was matched by, if that leaves nothing out. Naming the class `Prepared` would import torch."""
    surface = getattr(shape, "surface", None)
    return surface if surface and surface.taking_part.all() and not surface.subdivided else None


def whole_surface(shape: Shape) -> Surface:
    return _prepared_surface(shape) or surface_of(shape, subdivide=False)


def welded_vertices(shape: Shape) -> np.ndarray:
    """(n,) the vertex that stands for each one once seams are joined."""
    if (surface := _prepared_surface(shape)) and not surface.repairs:
        return np.arange(len(shape.vertices))
    return weld(shape.vertices, shape.faces)[1]
