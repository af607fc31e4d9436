"""Each node's partner on the other shape: its nearest in position, normal, relief and distance profile."""

import numpy as np

from shapematch.geometry.graph import Graph
from shapematch.jit import Index, Real, kernel

# A description is position (3), normal (3), relief (2) and profile, each times its weight.
WIDTH, PROFILE_WIDTH = 24, 16


@kernel
def gap(ours: np.ndarray, node: int, theirs: np.ndarray, other: Index) -> Real:
    total = np.float32(0)
    for column in range(WIDTH):
        difference = ours[node, column] - theirs[other, column]
        total += difference * difference
    return total


@kernel
def improve_partners(
    ours: np.ndarray, graph: Graph, theirs: np.ndarray, their_graph: Graph, partners: np.ndarray
) -> None:
    """Try the neighbours' partners, then walk downhill over the other surface.

    A search of the whole surface would cost ten times more, and would let a hand jump to the hip that it touches.
    """
    indptr, indices, _ = graph
    their_indptr, their_indices, _ = their_graph
    for node in range(len(ours)):
        best = np.uint32(partners[node])
        least = gap(ours, node, theirs, best)
        for slot in range(np.uint32(indptr[node]), np.uint32(indptr[node + 1])):
            other = np.uint32(partners[np.uint32(indices[slot])])
            found = gap(ours, node, theirs, other)
            best, least = (other, found) if found < least else (best, least)
        while True:
            start = best
            for slot in range(np.uint32(their_indptr[start]), np.uint32(their_indptr[start + 1])):
                other = np.uint32(their_indices[slot])
                found = gap(ours, node, theirs, other)
                best, least = (other, found) if found < least else (best, least)
            if best == start:
                break
        partners[node] = best


def nearest_rows(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """Each of our rows' nearest among theirs, by trying all."""
    padded = np.column_stack([ours, np.ones(len(ours), ours.dtype)])
    return (padded @ np.vstack([-2 * theirs.T, np.einsum("nd,nd->n", theirs, theirs)])).argmin(axis=1)


def both_nearest(ours: np.ndarray, theirs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return nearest_rows(ours, theirs), nearest_rows(theirs, ours)
