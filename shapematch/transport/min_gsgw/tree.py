"""The slicer f, a tree of cuts that gives each lifted point a place on the line; and the last step of h."""

from typing import NamedTuple

import numpy as np

from shapematch.jit import kernel

SOURCE, TARGET = 0, 1
LEAF = -1


class Tree(NamedTuple):
    """Nodes are numbered from left to right, with gaps; node 0 only holds the root, as its first child.

    A point goes to a node's second child if its projection on the node's direction is over the TARGET threshold.
    The SOURCE threshold is where the same mass of the lifted source lies below, and only `balance` reads it.
    """

    directions: np.ndarray  # (nodes, k) unit vectors
    thresholds: np.ndarray  # (nodes, 2); in a leaf, the middle of each side's projections
    children: np.ndarray  # (nodes, 2), or LEAF
    homes: np.ndarray  # (nodes, k) a point inside each leaf


@kernel
def project(points: np.ndarray, row: int, directions: np.ndarray, node: int) -> float:
    total = 0.0
    for axis in range(points.shape[1]):
        total += np.float64(points[row, axis]) * directions[node, axis]
    return total


@kernel
def _descend(tree: Tree, points: np.ndarray, row: int, side: int) -> tuple[int, float]:
    """The point's leaf, and its distance from the nearest cut on the way."""
    node, margin = tree.children[0, 0], 1.0
    while tree.children[node, 0] != LEAF:
        offset = project(points, row, tree.directions, node) - tree.thresholds[node, side]
        node, margin = tree.children[node, int(offset > 0)], min(margin, abs(offset))
    return node, margin


@kernel
def leaf_radii(tree: Tree) -> np.ndarray:
    """(nodes,) how far a point can stray from each leaf's home and stay in that leaf."""
    return np.array([_descend(tree, tree.homes, node, TARGET)[1] for node in range(len(tree.homes))])


@kernel
def score(tree: Tree, radii: np.ndarray, points: np.ndarray) -> np.ndarray:
    """f of (n, k) lifted points: the number of the leaf, plus a fraction that grows along the leaf's direction."""
    scores = np.empty(len(points))
    for row in range(len(points)):
        leaf = _descend(tree, points, row, TARGET)[0]
        offset = project(points, row, tree.directions, leaf) - project(tree.homes, leaf, tree.directions, leaf)
        scores[row] = leaf + offset / (abs(offset) + radii[leaf]) / 2
    return scores


@kernel
def balance(tree: Tree, radii: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Move (n, k) lifted source points so that every cut of f leaves as much source as target on each side.

    Without this, surplus mass at one cut shifts the rest of the order, and far points are paired at every later cut.
    """
    moved = np.empty(points.shape)
    for row in range(len(points)):
        leaf = _descend(tree, points, row, SOURCE)[0]
        offset = project(points, row, tree.directions, leaf) - tree.thresholds[leaf, SOURCE]
        step = radii[leaf] * offset / (abs(offset) + 1) / 2
        for axis in range(points.shape[1]):
            moved[row, axis] = np.float64(tree.homes[leaf, axis]) + step * tree.directions[leaf, axis]
    return moved
