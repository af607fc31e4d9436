"""How far along the target a map's points land from the true ones."""

import numpy as np
from numpy.typing import ArrayLike

from shapematch.errors import InputError
from shapematch.evaluation.protocols import protocol_named
from shapematch.evaluation.ruler import Ruler
from shapematch.io import as_shape
from shapematch.shape import Shape


def checked_vertices(values: object, shape: Shape, name: str, gaps: bool = False) -> np.ndarray:
    """(k,) int64 vertices of the shape. With `gaps`, -1 and NaN stand for none, and both come back as -1."""
    try:
        array = np.asarray(values)
    except (ValueError, TypeError, RuntimeError):
        array = np.asarray(None)
    if gaps and array.dtype.kind == "f":
        array = np.where(np.isnan(array), -1, array)
    if array.ndim != 1 or array.dtype.kind not in "iuf" or (array != np.round(array)).any():
        raise InputError(f"{name}: is not a flat list of whole numbers; give vertices of {shape.name}")
    if len(array) and not -gaps <= array.min() <= array.max() < len(shape.vertices):
        raise InputError(f"{name}: {shape.name} has the vertices 0 to {len(shape.vertices) - 1} only; count from 0")
    return array.astype(np.int64)


def geodesic_error(target: object, predicted: ArrayLike, true: ArrayLike, protocol: str = "princeton") -> np.ndarray:
    """(k,) distances along the target from predicted to true vertices, as fractions of the root of its area.

    "princeton" measures geodesics and "remeshed" paths along edges. A point that is predicted as -1, or on a piece
    apart from its true vertex, has the error 2.
    """
    shape, rules = as_shape(target, "target"), protocol_named(protocol)
    starts, ends = checked_vertices(predicted, shape, "predicted", gaps=True), checked_vertices(true, shape, "true")
    if len(starts) != len(ends):
        raise InputError(f"predicted: has {len(starts)} vertices and true has {len(ends)}; give one for each")
    return Ruler(shape).errors(starts, ends, rules)
