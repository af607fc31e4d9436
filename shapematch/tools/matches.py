"""What the tools ask of a match and its shapes."""

import numpy as np

from shapematch.arguments import require_instance
from shapematch.geometry.repair import weld
from shapematch.geometry.surface import Surface, surface_of
from shapematch.matching import Match, Prepared
from shapematch.shape import Shape


def require_match(result: object) -> None:
    require_instance(Match, "what `match` or `load_match` returns", result=result)


def is_read_from_plan(result: Match) -> bool:
    """Whether no fit followed the coupling. Once one has, the map itself is the finer coupling."""
    return result.coupling is not None and not result.refined


def whole_surface(shape: Shape) -> Surface:
    """The one that it was matched by, where that leaves nothing out."""
    return shape.surface if isinstance(shape, Prepared) and shape.surface.taking_part.all() else surface_of(shape)


def welded_vertices(shape: Shape) -> np.ndarray:
    """(n,) the vertex that stands for each one once seams are joined."""
    if isinstance(shape, Prepared) and shape.surface.taking_part.all() and not shape.surface.repairs:
        return np.arange(len(shape.vertices))
    return weld(shape.vertices, shape.faces)[1]
