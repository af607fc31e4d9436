"""A closed triangle mesh that can lose edges and flip them without changing its topology.

Halfedge 3f + i runs from corner i of face f to the next corner. A removed one starts at vertex -1.
"""

from typing import NamedTuple

import numpy as np

from shapematch.jit import kernel


class Halfedges(NamedTuple):
    start: np.ndarray  # (3m,) vertex
    twin: np.ndarray  # (3m,) the halfedge that runs the other way
    out: np.ndarray  # (n,) a halfedge that leaves each vertex; -1 once the vertex is removed


def halfedges(faces: np.ndarray) -> Halfedges:
    start, end = faces.ravel().copy(), faces[:, [1, 2, 0]].ravel()
    pairs = np.argsort(np.minimum(start, end) * len(start) + np.maximum(start, end)).reshape(-1, 2)
    twin, out = np.empty_like(start), np.empty(start.max() + 1, np.int64)
    twin[pairs] = pairs[:, ::-1]
    out[start] = np.arange(len(start))
    return Halfedges(start, twin, out)


@kernel
def after(edge: int) -> int:
    return edge - 2 if edge % 3 == 2 else edge + 1


@kernel
def before(edge: int) -> int:
    return edge + 2 if edge % 3 == 0 else edge - 1


@kernel
def fan(mesh: Halfedges, vertex: int, edges: np.ndarray) -> int:
    """Fill `edges` with the halfedges that leave a vertex, and return their number."""
    edge, count = mesh.out[vertex], 0
    while count == 0 or edge != mesh.out[vertex]:
        edges[count] = edge
        count += 1
        edge = mesh.twin[before(edge)]
    return count


@kernel
def _join(mesh: Halfedges, one: int, other: int) -> None:
    mesh.twin[one], mesh.twin[other] = other, one


@kernel
def collapse(mesh: Halfedges, edge: int, leaving: np.ndarray, count: int) -> None:
    """Merge the edge's start, whose fan is given, into its end. They must share exactly two neighbours."""
    kept = mesh.start[after(edge)]
    mesh.out[mesh.start[edge]] = -1
    for i in range(count):
        mesh.start[leaving[i]] = kept
    for side in (edge, mesh.twin[edge]):
        from_apex, to_apex = mesh.twin[after(side)], mesh.twin[before(side)]
        _join(mesh, from_apex, to_apex)
        mesh.out[mesh.start[from_apex]], mesh.out[kept] = from_apex, to_apex
        mesh.start[side] = mesh.start[after(side)] = mesh.start[before(side)] = -1


@kernel
def flip(mesh: Halfedges, edge: int) -> None:
    """Replace the edge by its quadrilateral's other diagonal, which must not be an edge already."""
    other = mesh.twin[edge]
    a, b, c, d = mesh.start[edge], mesh.start[other], mesh.start[before(edge)], mesh.start[before(other)]
    outside_bc, outside_ad = mesh.twin[after(edge)], mesh.twin[after(other)]
    mesh.start[after(edge)], mesh.start[after(other)] = d, c
    _join(mesh, edge, outside_ad)
    _join(mesh, other, outside_bc)
    _join(mesh, after(edge), after(other))
    mesh.out[a], mesh.out[b] = edge, other
