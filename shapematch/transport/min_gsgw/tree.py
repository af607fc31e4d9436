"""The slicer f: a binary space partition whose leaves, in order, give each point a place on the line."""

from typing import NamedTuple

import numpy as np

from shapematch.jit import kernel

LEAF = -1
_INSIDE = 0.9  # of the way from a leaf's centre to its boundary


class Tree(NamedTuple):
    """Nodes are numbered from left to right, with gaps; node 0 only holds the root, as its first child.

    A point goes to a node's second child if its projection on the node's direction is over the threshold.
    """

    directions: np.ndarray  # (nodes, k) float32 unit vectors
    thresholds: np.ndarray  # (nodes,); in a leaf, the projection of its centre
    children: np.ndarray  # (nodes, 2), or LEAF

    def __call__(self, points: np.ndarray) -> np.ndarray:
        """(n,) for (n, k) points: the number of each one's leaf, plus a fraction that grows along its direction."""
        return _score(self, np.ascontiguousarray(points, np.float64))


@kernel
def project(points: np.ndarray, row: int, directions: np.ndarray, node: int) -> float:
    total = 0.0
    for axis in range(points.shape[1]):
        total += np.float64(points[row, axis]) * directions[node, axis]
    return total


@kernel
def _score(tree: Tree, points: np.ndarray) -> np.ndarray:
    scores = np.empty(len(points))
    for row in range(len(points)):
        node = tree.children[0, 0]
        while node != LEAF:
            offset = project(points, row, tree.directions, node) - tree.thresholds[node]
            scores[row], node = node + offset / (abs(offset) + 1) / 2, tree.children[node, int(offset > 0)]
    return scores


@kernel
def move_into_leaves(
    tree: Tree, points: np.ndarray, order: np.ndarray, leaves: np.ndarray, centres: np.ndarray
) -> np.ndarray:
    """(n, k) float64 points that the tree sorts into `order`; `leaves[p]` is the leaf wanted for point `order[p]`.

    A point outside its leaf goes toward the leaf's centre until it is inside. No point then passes another of its leaf.
    """
    kept, offsets = np.ones(len(order)), np.empty(len(order))  # the share of its distance that each point keeps
    for place in range(len(order)):
        node, leaf = tree.children[0, 0], leaves[place]
        while node != leaf:
            margin = project(centres, leaf, tree.directions, node) - tree.thresholds[node]
            offset = project(points, order[place], tree.directions, node) - tree.thresholds[node]
            if offset / margin < 1 - _INSIDE:
                kept[place] = min(kept[place], _INSIDE * margin / (margin - offset))
            node = tree.children[node, int(leaf > node)]
        offsets[place] = project(points, order[place], tree.directions, leaf) - tree.thresholds[leaf]
    for side in (1, -1):  # from both ends of each leaf inward
        for place in range(1, len(order), 1) if side > 0 else range(len(order) - 2, -1, -1):
            outer = place - side
            if leaves[place] == leaves[outer] and side * offsets[place] < 0:
                kept[place] = min(kept[place], kept[outer] * max(1.0, _INSIDE * offsets[outer] / offsets[place]))
    moved = np.empty(points.shape)
    for place in range(len(order)):
        for axis in range(points.shape[1]):
            centre = centres[leaves[place], axis]
            moved[order[place], axis] = centre + kept[place] * (points[order[place], axis] - centre)
    return moved
