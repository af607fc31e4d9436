"""How far along the target a map's points land from the true ones."""

import numpy as np
from numpy.typing import ArrayLike

from shapematch.errors import InputError
from shapematch.evaluation.metric import SurfaceMetric
from shapematch.evaluation.protocols import protocol_named
from shapematch.io import as_shape
from shapematch.io.given import vertex_numbers


def geodesic_error(target: object, predicted: ArrayLike, true: ArrayLike, protocol: str = "princeton") -> np.ndarray:
    """(k,) distances along the target from predicted to true vertices, as fractions of the root of its area.

    "princeton" measures geodesics and "remeshed" paths along edges. A point that is predicted as -1, or on a piece
    apart from its true vertex, has the error 2.
    """
    shape, rules = as_shape(target, "target"), protocol_named(protocol)
    starts, ends = vertex_numbers(predicted, shape, "predicted", gaps=True), vertex_numbers(true, shape, "true")
    if len(starts) != len(ends):
        raise InputError(f"predicted: has {len(starts)} vertices and true has {len(ends)}; give one for each")
    return SurfaceMetric(shape).errors(starts, ends, rules)
