"""Pins along a curve that is drawn on both shapes, such as the edge of a lip or an eyelid."""

import numpy as np
from numpy.typing import ArrayLike

from shapematch.arguments import require_count
from shapematch.errors import InputError
from shapematch.geometry.measures import lengths_of
from shapematch.io.given import numbers


def _evenly_along(curve: ArrayLike, count: int, name: str) -> np.ndarray:
    points = numbers(curve, name).astype(np.float64)
    if points.shape[1:] != (3,) or len(points) < 2 or not np.isfinite(points).all() or not np.ptp(points, axis=0).any():
        raise InputError(f"{name}: is no curve; give a (k, 3) array of two or more different positions, in order")
    arcs = np.r_[0, np.cumsum(lengths_of(np.diff(points, axis=0)))]
    places = np.linspace(0, arcs[-1], count, endpoint=not np.array_equal(points[0], points[-1]))
    return np.column_stack([np.interp(places, arcs, coordinates) for coordinates in points.T])


def curve_pins(source_curve: ArrayLike, target_curve: ArrayLike, count: int = 16) -> np.ndarray:
    """(count, 2, 3) pins for `match`, spaced evenly along two (k, 3) polylines that start alike and run the same way.

    A closed curve repeats its first point at its end.
    """
    require_count(2, 10_000, count=count)
    return np.stack(
        [_evenly_along(source_curve, count, "source_curve"), _evenly_along(target_curve, count, "target_curve")], axis=1
    )
