"""Grow a tree that sorts two point sets in step, and improve it by regrowing its branches."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from shapematch.jit import kernel
from shapematch.transport.marginals import positive
from shapematch.transport.monotone import ordered_plan

from .cuts import OrderedPoints, Span, best_cut, matching_cost, sort_along
from .directions import DIRECTION, SCRATCH_ROWS, natural_direction, random_direction
from .tree import LEAF, Tree

_MOST_LEAVES = 2**14
_TOP_SIZE = 200  # target points; a larger branch gets fewer trials, as they cost more and gain less


class Partition(NamedTuple):
    """A tree over the target's points, and the order into which the source's must come to stay in step with them.

    Each node divides the source where it has the same mass as the target before the cut.
    """

    tree: Tree
    source: OrderedPoints
    target: OrderedPoints
    places: np.ndarray  # (nodes, 2) where each node cuts the source's order and the target's; where a leaf starts
    leads: np.ndarray  # (nodes,) the source's mass before each cut, less the target's
    source_thresholds: np.ndarray  # (nodes,) the projection at which the source was divided


def grow_partition(
    points: tuple[np.ndarray, np.ndarray],
    weights: tuple[np.ndarray, np.ndarray],
    trials: int = 0,
    seed: int = 0,
    linear: bool = False,
) -> Partition:
    """The partition of (n, k) source and (m, k) target points, by 2-means cuts. A `linear` tree is one leaf.

    Then each node, from the root down, is regrown up to `trials` times from a random cut, and the branch whose
    monotone coupling moves mass least is kept.
    """
    count, dimension = points[1].shape
    leaf_size = count if linear else -(-count // _MOST_LEAVES)
    nodes = 2 * (count // leaf_size) + 1
    sides = [(np.ascontiguousarray(x, np.float32), positive(w)) for x, w in zip(points, weights, strict=True)]

    def empty() -> Partition:
        tree = Tree(np.zeros((nodes, dimension), np.float32), np.zeros(nodes), np.full((nodes, 2), LEAF))
        source, target = (OrderedPoints(x, w, np.arange(len(w)), np.empty(len(w))) for x, w in sides)
        return Partition(tree, source, target, np.zeros((nodes, 2), np.int64), np.zeros(nodes), np.zeros(nodes))

    best, whole = empty(), Span(0, len(points[0]), 0, count, 0.0)
    rows = np.zeros((SCRATCH_ROWS, dimension), np.float32)
    best.tree.children[0, 0] = _grow(best, whole, 0.0, leaf_size, rows)
    if trials:
        _search(best, empty(), whole, int(trials), leaf_size, rows, np.random.default_rng(seed))
    return best


def tree_plan(
    source: np.ndarray, target: np.ndarray, source_weights: np.ndarray, target_weights: np.ndarray
) -> sparse.csr_array:
    """A sparse plan that pairs near points of two weighted sets in the same frame, of any equal total mass."""
    shares = source_weights / source_weights.sum(), target_weights / target_weights.sum()
    partition = grow_partition((source, target), shares)
    return ordered_plan(partition.source.order, partition.target.order, source_weights, target_weights)


@kernel
def _grow(partition: Partition, whole: Span, fraction: float, leaf_size: int, rows: np.ndarray) -> int:
    """Grow the branch over a span, and return its node. A node is numbered by where it cuts the target's order.

    With a `fraction`, the first cut lies near that share of the mass, across the direction that is in `rows`.
    """
    tree, source, target, places, leads, source_thresholds = partition
    root, pending = 0, [(whole, LEAF, 0)]
    while pending:
        span, parent, side = pending.pop()
        if parent != LEAF or not fraction:
            fraction = 0.5
            natural_direction(source, target, span, rows)
        sort_along(source, span.source_start, span.source_end, rows, DIRECTION)
        sort_along(target, span.target_start, span.target_end, rows, DIRECTION)
        i, j, lead = best_cut(source, target, span, fraction, leaf_size)
        if j:
            node = 2 * (j // leaf_size)
            places[node, 0], places[node, 1], leads[node] = i, j, lead
            source_thresholds[node] = (source.keys[i - 1] + source.keys[i]) / 2
            tree.thresholds[node] = (target.keys[j - 1] + target.keys[j]) / 2
            first, second = _halves(span, i, j, lead)
            pending.append((second, node, 1))
            pending.append((first, node, 0))
        else:
            node = 2 * (span.target_start // leaf_size) + 1
            places[node, 0], places[node, 1] = span.source_start, span.target_start
        for axis in range(rows.shape[1]):
            tree.directions[node, axis] = rows[DIRECTION, axis]
        if parent == LEAF:
            root = node
        else:
            tree.children[parent, side] = node
    return root


@kernel
def _search(
    best: Partition,
    trial: Partition,
    whole: Span,
    trials: int,
    leaf_size: int,
    rows: np.ndarray,
    rng: np.random.Generator,
) -> None:
    pending = [(whole, 0, 0)]
    while pending:
        span, parent, side = pending.pop()
        least = matching_cost(best.source, best.target, span)
        _copy(best, trial, span, leaf_size)
        attempts = trials if span.target_end - span.target_start <= _TOP_SIZE else (trials + 2) // 3
        for attempt in range(attempts if least > 0 else 0):
            random_direction(trial.source, trial.target, span, rows, rng, attempt)
            node = _grow(trial, span, 0.3 + 0.4 * rng.random(), leaf_size, rows)
            cost = matching_cost(trial.source, trial.target, span)
            if cost < least * (1 - 1e-6):
                least, best.tree.children[parent, side] = cost, node
                _copy(trial, best, span, leaf_size)
        _copy(best, trial, span, leaf_size)
        node = best.tree.children[parent, side]
        if best.tree.children[node, 0] != LEAF:
            first, second = _halves(span, best.places[node, 0], best.places[node, 1], best.leads[node])
            pending.append((second, node, 1))
            pending.append((first, node, 0))


@kernel
def _halves(span: Span, i: int, j: int, lead: float) -> tuple[Span, Span]:
    first = Span(span.source_start, i, span.target_start, j, span.lead)
    return first, Span(i, span.source_end, j, span.target_end, lead)


@kernel
def _copy(origin: Partition, to: Partition, span: Span, leaf_size: int) -> None:
    for place in range(span.source_start, span.source_end):
        to.source.order[place] = origin.source.order[place]
    for place in range(span.target_start, span.target_end):
        to.target.order[place] = origin.target.order[place]
    for node in range(2 * (span.target_start // leaf_size) + 1, 2 * (span.target_end // leaf_size)):
        to.leads[node], to.tree.thresholds[node] = origin.leads[node], origin.tree.thresholds[node]
        to.source_thresholds[node] = origin.source_thresholds[node]
        for side in range(2):
            to.places[node, side] = origin.places[node, side]
            to.tree.children[node, side] = origin.tree.children[node, side]
        for axis in range(to.tree.directions.shape[1]):
            to.tree.directions[node, axis] = origin.tree.directions[node, axis]
