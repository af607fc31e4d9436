"""Grow the tree over two lifted point sets, and improve it by regrowing its branches."""

from typing import NamedTuple

import numpy as np

from shapematch.jit import kernel
from shapematch.transport.marginals import positive

from .cuts import Side, Span, best_cut, matching_cost, sort_along
from .directions import DIRECTION, SCRATCH_ROWS, natural_direction, normalise, random_direction
from .tree import LEAF, SOURCE, TARGET, Tree

_MOST_LEAVES = 2**14


class TopCuts(NamedTuple):
    """The first levels of a tree, level by level: (c, k) directions, and the (c,) share of mass that each cut leaves
    on its first side. A direction of zeros leaves the choice to the growth."""

    directions: np.ndarray
    fractions: np.ndarray


class _Draft(NamedTuple):
    """A tree being grown, with the two orders that it gives and the places where each node cuts them."""

    tree: Tree
    source: Side
    target: Side
    places: np.ndarray  # (nodes, 2)
    leads: np.ndarray  # (nodes,)


def no_cuts(dimension: int) -> TopCuts:
    return TopCuts(np.zeros((0, dimension), np.float32), np.zeros(0))


def grow_tree(
    points: tuple[np.ndarray, np.ndarray],
    weights: tuple[np.ndarray, np.ndarray],
    top: TopCuts,
    trials: np.ndarray | tuple[int, ...] = (),
    seed: int = 0,
    linear: bool = False,
) -> tuple[Tree, TopCuts]:
    """The tree over float32 (n, k) source and (m, k) target points that begins with `top`, and its own top cuts.

    Then each node at depth d, from the root down, is regrown trials[d] times from a random cut, and the branch whose
    monotone coupling moves mass least is kept. A `linear` tree is one leaf: a single projection.
    """
    count, dimension = points[TARGET].shape
    leaf_size = count if linear else -(-count // _MOST_LEAVES)
    nodes = 2 * (count // leaf_size) + 1
    weights = positive(weights[SOURCE]), positive(weights[TARGET])

    def new_draft() -> _Draft:
        directions, homes = np.zeros((2, nodes, dimension), np.float32)
        tree = Tree(directions, np.zeros((nodes, 2)), np.full((nodes, 2), LEAF), homes)
        source, target = (Side(x, w, np.arange(len(w)), np.empty(len(w))) for x, w in zip(points, weights, strict=True))
        return _Draft(tree, source, target, np.zeros((nodes, 2), np.int64), np.zeros(nodes))

    best, whole = new_draft(), Span(0, len(points[SOURCE]), 0, count, 0.0)
    best.tree.children[0, 0] = _grow(best, whole, top, leaf_size, np.zeros((SCRATCH_ROWS, dimension), np.float32))
    if len(trials):
        _search(best, new_draft(), whole, np.array(trials, np.int64), leaf_size, np.random.default_rng(seed))
    return best.tree, _top_cuts(best, len(top.fractions))


def _top_cuts(draft: _Draft, count: int) -> TopCuts:
    top = TopCuts(np.zeros((count, draft.target.points.shape[1]), np.float32), np.full(count, 0.5))
    mass = np.concatenate([[0], np.cumsum(draft.target.weights[draft.target.order])])
    pending = [(0, draft.tree.children[0, 0], 0.0, mass[-1])]
    while pending:
        index, node, before, after = pending.pop()
        if index >= count:
            continue
        top.directions[index] = draft.tree.directions[node]
        first, second = draft.tree.children[node]
        if first != LEAF:
            middle = mass[draft.places[node, TARGET]]
            top.fractions[index] = np.clip((middle - before) / max(after - before, 1e-300), 0.1, 0.9)
            pending += [(2 * index + 1, first, before, middle), (2 * index + 2, second, middle, after)]
    return top


@kernel
def _grow(draft: _Draft, whole: Span, top: TopCuts, leaf_size: int, rows: np.ndarray) -> int:
    """Grow the branch over a span, and return its node. A node is numbered by where it cuts the target's order."""
    tree, source, target, places, leads = draft
    root, pending = 0, [(whole, 0, LEAF, 0)]
    while pending:
        span, index, parent, side = pending.pop()
        given = index < len(top.fractions)
        for axis in range(rows.shape[1]):
            rows[DIRECTION, axis] = top.directions[index, axis] if given else 0
        if not given or not normalise(rows):
            natural_direction(source, target, span, rows)
        sort_along(source, span.source_start, span.source_end, rows, DIRECTION)
        sort_along(target, span.target_start, span.target_end, rows, DIRECTION)
        i, j, lead = best_cut(source, target, span, top.fractions[index] if given else 0.5, leaf_size)
        if j:
            node = 2 * (j // leaf_size)
            places[node, SOURCE], places[node, TARGET], leads[node] = i, j, lead
            tree.thresholds[node, SOURCE] = (source.keys[i - 1] + source.keys[i]) / 2
            tree.thresholds[node, TARGET] = (target.keys[j - 1] + target.keys[j]) / 2
            first, second = _halves(span, i, j, lead)
            index = min(index, len(top.fractions))
            pending.append((second, 2 * index + 2, node, 1))
            pending.append((first, 2 * index + 1, node, 0))
        else:
            node = 2 * (span.target_start // leaf_size) + 1
            tree.thresholds[node, SOURCE] = source.keys[(span.source_start + span.source_end) // 2]
            home = target.order[(span.target_start + span.target_end) // 2]
            for axis in range(rows.shape[1]):
                tree.homes[node, axis] = target.points[home, axis]
        for axis in range(rows.shape[1]):
            tree.directions[node, axis] = rows[DIRECTION, axis]
        if parent == LEAF:
            root = node
        else:
            tree.children[parent, side] = node
    return root


@kernel
def _search(
    best: _Draft, trial: _Draft, whole: Span, trials: np.ndarray, leaf_size: int, rng: np.random.Generator
) -> None:
    dimension = best.source.points.shape[1]
    rows, cut = (
        np.zeros((SCRATCH_ROWS, dimension), np.float32),
        TopCuts(np.zeros((1, dimension), np.float32), np.zeros(1)),
    )
    pending = [(whole, 0, 0, 0)]
    while pending:
        span, depth, parent, side = pending.pop()
        least = matching_cost(best.source, best.target, span)
        _copy(best, trial, span, leaf_size)
        for attempt in range(trials[min(depth, len(trials) - 1)] if least > 0 else 0):
            random_direction(trial.source, trial.target, span, rows, rng, attempt)
            for axis in range(rows.shape[1]):
                cut.directions[0, axis] = rows[DIRECTION, axis]
            cut.fractions[0] = 0.3 + 0.4 * rng.random()
            node = _grow(trial, span, cut, leaf_size, rows)
            cost = matching_cost(trial.source, trial.target, span)
            if cost < least * (1 - 1e-6):
                least, best.tree.children[parent, side] = cost, node
                _copy(trial, best, span, leaf_size)
        _copy(best, trial, span, leaf_size)
        node = best.tree.children[parent, side]
        if best.tree.children[node, 0] != LEAF:
            first, second = _halves(span, best.places[node, SOURCE], best.places[node, TARGET], best.leads[node])
            pending.append((second, depth + 1, node, 1))
            pending.append((first, depth + 1, node, 0))


@kernel
def _halves(span: Span, i: int, j: int, lead: float) -> tuple[Span, Span]:
    first = Span(span.source_start, i, span.target_start, j, span.lead)
    return first, Span(i, span.source_end, j, span.target_end, lead)


@kernel
def _copy(origin: _Draft, to: _Draft, span: Span, leaf_size: int) -> None:
    for place in range(span.source_start, span.source_end):
        to.source.order[place] = origin.source.order[place]
    for place in range(span.target_start, span.target_end):
        to.target.order[place] = origin.target.order[place]
    for node in range(2 * (span.target_start // leaf_size) + 1, 2 * (span.target_end // leaf_size)):
        to.leads[node] = origin.leads[node]
        for side in range(2):
            to.places[node, side] = origin.places[node, side]
            to.tree.thresholds[node, side] = origin.tree.thresholds[node, side]
            to.tree.children[node, side] = origin.tree.children[node, side]
        for axis in range(to.tree.homes.shape[1]):
            to.tree.directions[node, axis] = origin.tree.directions[node, axis]
            to.tree.homes[node, axis] = origin.tree.homes[node, axis]
