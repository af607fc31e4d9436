"""One node of a growing tree: sort its source and target points, choose where to cut them, and measure the result."""

from typing import NamedTuple

import numpy as np

from shapematch.jit import kernel

from .tree import project

_LEAST_GAP = 1e-9  # no cut falls between points closer than this, so that rounding cannot change their side
_LEAF_POINTS = 6  # of both sides; one sort orders so few as well as further cuts would
_LONG_MOVE_COST = 10
_OFF_CENTRE_COST, _OFF_CENTRE_LIMIT = 0.02, 0.17


class OrderedPoints(NamedTuple):
    """One space's (n, k) lifted points and (n,) weights; their order so far, and the projections last sorted by."""

    points: np.ndarray
    weights: np.ndarray
    order: np.ndarray
    keys: np.ndarray


class Span(NamedTuple):
    """A node's stretch of each order. `lead` is the source's mass before it less the target's."""

    source_start: int
    source_end: int
    target_start: int
    target_end: int
    lead: float


@kernel
def sort_along(side: OrderedPoints, start: int, end: int, rows: np.ndarray, direction: int) -> None:
    points, _, order, keys = side
    for place in range(start, end):
        keys[place] = project(points, order[place], rows, direction)
    if end - start > 48:
        unsorted_keys, unsorted = keys[start:end].copy(), order[start:end].copy()
        for place, origin in enumerate(np.argsort(unsorted_keys, kind="mergesort")):
            keys[start + place], order[start + place] = unsorted_keys[origin], unsorted[origin]
        return
    for place in range(start + 1, end):  # most nodes are tiny, and this allocates nothing
        key, point = keys[place], order[place]
        while place > start and keys[place - 1] > key:
            keys[place], order[place] = keys[place - 1], order[place - 1]
            place -= 1
        keys[place], order[place] = key, point


@kernel
def best_cut(
    source: OrderedPoints, target: OrderedPoints, span: Span, fraction: float, leaf_size: int
) -> tuple[int, int, float]:
    """Where to cut both sorted stretches, near `fraction` of their mass, and the lead there; (0, 0, 0) for nowhere.

    Whatever mass one side has over the other at a cut is paired across it, so the two are made to agree.
    """
    if span.source_end - span.source_start + span.target_end - span.target_start <= _LEAF_POINTS:
        return 0, 0, 0.0
    mass = 0.0
    for place in range(span.target_start, span.target_end):
        mass += target.weights[target.order[place]]
    i, j = span.source_start + 1, span.target_start + 1
    source_mass, target_mass = span.lead + source.weights[source.order[i - 1]], target.weights[target.order[j - 1]]
    best, least = (0, 0, 0.0), np.inf
    while i < span.source_end and j <= span.target_end - leaf_size:
        source_tied = source.keys[i] - source.keys[i - 1] < _LEAST_GAP
        target_tied = target.keys[j] - target.keys[j - 1] < _LEAST_GAP or j < span.target_start + leaf_size
        off_centre = abs(target_mass - fraction * mass)
        cost = abs(source_mass - target_mass) + _OFF_CENTRE_COST * off_centre
        cost += max(0.0, off_centre - _OFF_CENTRE_LIMIT * mass)
        if cost < least and not source_tied and not target_tied:
            best, least = (i, j, source_mass - target_mass), cost
        source_behind = source_mass < target_mass or j == span.target_end - leaf_size
        if source_tied or (not target_tied and source_behind and i < span.source_end - 1):
            source_mass += source.weights[source.order[i]]
            i += 1
        else:
            target_mass += target.weights[target.order[j]]
            j += 1
    return best


@kernel
def matching_cost(source: OrderedPoints, target: OrderedPoints, span: Span) -> float:
    """How far the monotone coupling of a span moves points, with what it trades with its two neighbours.

    Every point counts alike and long moves count extra, or a light point such as a tail's tip would be sent anywhere.
    """
    i, j = span.source_start, span.target_start
    source_left, target_left = source.weights[source.order[i]], target.weights[target.order[j]]
    if span.lead > 0 and i > 0:
        i, source_left = i - 1, span.lead
    elif span.lead < 0 and j > 0:
        j, target_left = j - 1, -span.lead
    cost = 0.0
    while i < span.source_end or j < span.target_end:
        square, moved = np.float32(0), min(source_left, target_left)
        for axis in range(source.points.shape[1]):
            square += (source.points[source.order[i], axis] - target.points[target.order[j], axis]) ** 2
        shares = moved / source.weights[source.order[i]] + moved / target.weights[target.order[j]]
        cost += shares * square * (1 + _LONG_MOVE_COST * square)
        source_left, target_left = source_left - moved, target_left - moved
        i, j = i + (source_left <= 0), j + (target_left <= 0)
        if i == len(source.order) or j == len(target.order):
            break
        source_left = source_left if source_left > 0 else source.weights[source.order[i]]
        target_left = target_left if target_left > 0 else target.weights[target.order[j]]
    return cost
