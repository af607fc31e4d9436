"""Which way to cut a node: across its longest extent, found by 2-means on its source and target points together.

All work in a small scratch table, `rows`, and leave the direction in its row DIRECTION.
"""

import numpy as np

from shapematch.jit import kernel

from .cuts import OrderedPoints, Span
from .tree import project

_SOURCE_CENTRE, _TARGET_CENTRE, DIRECTION, _PULL, SCRATCH_ROWS = range(5)
_DIRECTION_POINTS = 128  # a larger node's direction is estimated from about this many


@kernel
def natural_direction(source: OrderedPoints, target: OrderedPoints, span: Span, rows: np.ndarray) -> None:
    """Two steps of 2-means from the two outermost points."""
    _find_centres(source, target, span, rows)
    x = _outermost(source, span.source_start, span.source_end, rows, _SOURCE_CENTRE)
    y = _outermost(target, span.target_start, span.target_end, rows, _TARGET_CENTRE)
    for axis in range(rows.shape[1]):
        rows[DIRECTION, axis] = source.points[x, axis] - rows[_SOURCE_CENTRE, axis]
    same_way = project(target.points, y, rows, DIRECTION) >= project(rows, _TARGET_CENTRE, rows, DIRECTION)
    for axis in range(rows.shape[1]):
        rows[DIRECTION, axis] += (1 if same_way else -1) * (target.points[y, axis] - rows[_TARGET_CENTRE, axis])
    _two_means(source, target, span, rows, 2 if span.target_end - span.target_start > 3 else 1, True)


@kernel
def random_direction(
    source: OrderedPoints, target: OrderedPoints, span: Span, rows: np.ndarray, rng: np.random.Generator, attempt: int
) -> None:
    """A few steps of 2-means from random points."""
    _find_centres(source, target, span, rows)
    source_count, target_count = span.source_end - span.source_start, span.target_end - span.target_start
    for axis in range(rows.shape[1]):
        rows[DIRECTION, axis] = 0
    for sign in (1, -1):
        x = source.order[span.source_start + int(rng.random() * source_count)]
        y = target.order[span.target_start + int(rng.random() * target_count)]
        for axis in range(rows.shape[1]):
            rows[DIRECTION, axis] += sign * (source.points[x, axis] + target.points[y, axis])
    _two_means(source, target, span, rows, attempt % 3 + (source_count >= 16), attempt % 2 == 0)


@kernel
def _find_centres(source: OrderedPoints, target: OrderedPoints, span: Span, rows: np.ndarray) -> None:
    _find_centre(source, span.source_start, span.source_end, rows, _SOURCE_CENTRE)
    _find_centre(target, span.target_start, span.target_end, rows, _TARGET_CENTRE)


@kernel
def _two_means(
    source: OrderedPoints, target: OrderedPoints, span: Span, rows: np.ndarray, steps: int, onward: bool
) -> None:
    """Take 2-means steps. If `onward`, run from the point before the span to the one after, so the order is a path."""
    for _ in range(steps):
        for axis in range(rows.shape[1]):
            rows[_PULL, axis] = 0
        _add_pull(source, span.source_start, span.source_end, rows, _SOURCE_CENTRE, DIRECTION, _PULL)
        _add_pull(target, span.target_start, span.target_end, rows, _TARGET_CENTRE, DIRECTION, _PULL)
        for axis in range(rows.shape[1]):
            rows[DIRECTION, axis] = rows[_PULL, axis]
    length = np.sqrt(project(rows, DIRECTION, rows, DIRECTION))
    for axis in range(rows.shape[1] if length > 0 else 0):
        rows[DIRECTION, axis] /= length
    before, after = (
        target.order[max(span.target_start - 1, 0)],
        target.order[min(span.target_end, len(target.order) - 1)],
    )
    if onward and project(target.points, after, rows, DIRECTION) < project(target.points, before, rows, DIRECTION):
        for axis in range(rows.shape[1]):
            rows[DIRECTION, axis] = -rows[DIRECTION, axis]


@kernel
def _find_centre(side: OrderedPoints, start: int, end: int, rows: np.ndarray, row: int) -> None:
    points, weights, order, _ = side
    mass = 0.0
    for axis in range(points.shape[1]):
        rows[row, axis] = 0
    for place in range(start, end, 1 + (end - start) // _DIRECTION_POINTS):
        point = order[place]
        mass += weights[point]
        for axis in range(points.shape[1]):
            rows[row, axis] += np.float32(weights[point]) * points[point, axis]
    for axis in range(points.shape[1]):
        rows[row, axis] *= np.float32(1 / mass)


@kernel
def _outermost(side: OrderedPoints, start: int, end: int, rows: np.ndarray, centre: int) -> int:
    points, _, order, _ = side
    found, most = order[start], np.float32(0)
    for place in range(start, end, 1 + (end - start) // _DIRECTION_POINTS):
        square = np.float32(0)
        for axis in range(points.shape[1]):
            square += (points[order[place], axis] - rows[centre, axis]) ** 2
        if square > most:
            found, most = order[place], square
    return found


@kernel
def _add_pull(
    side: OrderedPoints, start: int, end: int, rows: np.ndarray, centre: int, direction: int, pull: int
) -> None:
    """Half a step of 2-means: add the mass ahead of the centre, less the mass behind it, to row `pull`."""
    points, weights, order, _ = side
    for place in range(start, end, 1 + (end - start) // _DIRECTION_POINTS):
        point, ahead = order[place], np.float32(0)
        for axis in range(points.shape[1]):
            ahead += (points[point, axis] - rows[centre, axis]) * rows[direction, axis]
        weight = np.float32(weights[point] if ahead > 0 else -weights[point])
        for axis in range(points.shape[1]):
            rows[pull, axis] += weight * (points[point, axis] - rows[centre, axis])
