"""Solve (graph Laplacian + a 3×3 block at each vertex) x = forces, in time linear in the graph's size.

Conjugate gradients with an additive multilevel preconditioner (Bramble, Pasciak, Xu 1990) on greedy aggregates: a slide
of a whole region takes as few iterations as a local one. The blocks may change at every solve, as nothing is factored.
"""

from typing import NamedTuple

import numpy as np

from shapematch.geometry.graph import Graph, link_graph
from shapematch.geometry.vectors import cross, dot, minus, plus, row, set_row, times, transformed
from shapematch.jit import kernel

COARSEST = 40  # aggregates; fewer add nothing
SOFTENING = 0.7  # of springs, a level: an aggregate that moves as one block seems stiffer than it is


class Membrane(NamedTuple):
    """A graph with a spring on each link. The vertices are numbered first, then the aggregates from fine to coarse."""

    graph: Graph
    springs: np.ndarray  # (links,)
    parents: np.ndarray  # (vertices and aggregates,) the aggregate that holds each, or -1 on the coarsest level
    diagonal: np.ndarray  # (vertices and aggregates,) the sum of the springs that lead out of each


@kernel
def _aggregate(graph: Graph) -> np.ndarray:
    """(n,) labels: each vertex whose neighbours are all free takes them, and the rest join a neighbour."""
    indptr, indices, _ = graph
    labels, count = np.full(len(indptr) - 1, -1), 0
    for vertex in range(len(labels)):
        free = labels[vertex] < 0
        for slot in range(indptr[vertex], indptr[vertex + 1]):
            free &= labels[indices[slot]] < 0
        if free:
            labels[vertex] = count
            for slot in range(indptr[vertex], indptr[vertex + 1]):
                labels[indices[slot]] = count
            count += 1
    seeded = labels.copy()
    for vertex in range(len(labels)):
        for slot in range(indptr[vertex], indptr[vertex + 1]):
            if labels[vertex] < 0:
                labels[vertex] = seeded[indices[slot]]
    return labels


def build_membrane(graph: Graph, areas: np.ndarray, multilevel: bool = True) -> Membrane:
    """With springs such that Σ spring · (difference along a link)² is about the integral of the squared gradient.

    One that is held firmly all over gains nothing by being `multilevel`.
    """
    rows, columns = graph.rows, graph.indices
    shares = areas / np.maximum(np.diff(graph.indptr), 1)
    # The second term keeps a very short link from being very stiff.
    springs = 2 * (shares[rows] + shares[columns]) / (graph.lengths**2 + 0.1 * (areas[rows] + areas[columns]) + 1e-30)
    parents, diagonal, level, crossing = [], [np.bincount(rows, springs, graph.size)], graph, springs
    while multilevel and level.size > COARSEST and len(rows):
        labels = _aggregate(level)
        parents.append(labels + sum(map(len, diagonal)))
        rows, columns, count = labels[rows], labels[columns], int(labels.max()) + 1
        apart = rows != columns
        rows, columns, crossing = rows[apart], columns[apart], SOFTENING * crossing[apart]
        diagonal.append(np.bincount(rows, crossing, count))
        level = link_graph(np.empty((count, 3)), np.column_stack([rows, columns]), crossing)
    parents.append(np.full(level.size, -1))
    return Membrane(
        graph, springs.astype(np.float32), np.concatenate(parents), np.concatenate(diagonal, dtype=np.float32)
    )


@kernel
def _inverse_blocks(membrane: Membrane, blocks: np.ndarray) -> np.ndarray:
    """Of each vertex and aggregate, moved by itself."""
    parents = membrane.parents
    sums = np.zeros((len(parents), 3, 3), np.float32)
    for item in range(len(parents)):
        for i in range(3):
            for j in range(3):
                if item < len(blocks):
                    sums[item, i, j] = blocks[item, i, j]
                if parents[item] >= 0:
                    sums[parents[item], i, j] += sums[item, i, j]
        own = membrane.diagonal[item] + 1e-4 * (sums[item, 0, 0] + sums[item, 1, 1] + sums[item, 2, 2]) + 1e-6
        a, b, c = row(sums[item], 0), row(sums[item], 1), row(sums[item], 2)
        x, y, z = plus(a, (own, 0.0, 0.0)), plus(b, (0.0, own, 0.0)), plus(c, (0.0, 0.0, own))
        for axis, cofactors in enumerate((cross(y, z), cross(z, x), cross(x, y))):
            set_row(sums[item], axis, times(1 / dot(x, cross(y, z)), cofactors))
    return sums


@kernel
def solve_membrane(membrane: Membrane, blocks: np.ndarray, forces: np.ndarray, iterations: int) -> np.ndarray:
    """The (n, 3) displacement under (n, 3) forces, with (n, 3, 3) symmetric Hessian blocks. All float32."""
    indptr, indices, _ = membrane.graph
    springs, parents, diagonal, count = membrane.springs, membrane.parents, membrane.diagonal, len(forces)
    inverses, zero = _inverse_blocks(membrane, blocks), np.float32(0)
    step, direction, product = np.zeros_like(forces), np.zeros_like(forces), np.empty_like(forces)
    residual, guess = np.zeros((len(parents), 3), np.float32), np.empty((len(parents), 3), np.float32)
    for vertex in range(count):
        set_row(residual, vertex, row(forces, vertex))
    previous = np.float32(1)
    for _iteration in range(iterations):
        remaining = zero
        for item in range(len(parents)):
            own = row(residual, item)
            alone = transformed(inverses, item, own)
            set_row(guess, item, alone)
            remaining += dot(own, alone)
            if parents[item] >= 0:
                set_row(residual, parents[item], plus(row(residual, parents[item]), own))
        if not remaining > 1e-24:
            break
        kept, previous, curvature = remaining / previous, remaining, zero
        for item in range(len(parents) - 1, -1, -1):
            total = row(guess, item) if parents[item] < 0 else plus(row(guess, item), row(guess, parents[item]))
            if item < count:
                set_row(direction, item, plus(total, times(kept, row(direction, item))))
            else:
                set_row(guess, item, total)
                set_row(residual, item, (zero, zero, zero))
        for vertex in range(count):
            own = row(direction, vertex)
            total = plus(transformed(blocks, vertex, own), times(diagonal[vertex], own))
            for slot in range(np.uint32(indptr[vertex]), np.uint32(indptr[vertex + 1])):
                total = minus(total, times(springs[slot], row(direction, indices[slot])))
            set_row(product, vertex, total)
            curvature += dot(own, total)
        if not curvature > 0:
            break
        length = remaining / curvature
        for vertex in range(count):
            set_row(step, vertex, plus(row(step, vertex), times(length, row(direction, vertex))))
            set_row(residual, vertex, minus(row(residual, vertex), times(length, row(product, vertex))))
    return step


def spread_values(membrane: Membrane, holds: np.ndarray, values: np.ndarray, iterations: int = 30) -> np.ndarray:
    """The (n, 3) field that is smoothest while each vertex is drawn to its value with its (n,) hold."""
    holds = holds.astype(np.float32)[:, None]
    blocks = holds[:, :, None] * np.eye(3, dtype=np.float32)
    return solve_membrane(membrane, blocks, np.ascontiguousarray(holds * values, np.float32), iterations)
