"""Take the folds and self-intersections out of a fitted mesh, by giving it back its own shape around them."""

import numpy as np

from shapematch.geometry.graph import Graph, edge_graph, link_graph
from shapematch.geometry.intersections import crossing_faces, morton_order
from shapematch.geometry.measures import lengths_of
from shapematch.geometry.membrane import Membrane, solve_membrane
from shapematch.geometry.rotations import nearest_rotations
from shapematch.geometry.topology import side_twins
from shapematch.matching.upsample.icp import local_maps, spring_forces
from shapematch.matching.upsample.untangling import find_folds

ROUNDS = 14
NEAR = 0.12  # parts that were farther apart than this cross because the target's do, as where a hand sinks into a hip
HOLD, FIXED = 0.1, 1e3  # against springs of 1 each


def _grown(graph: Graph, chosen: np.ndarray, rings: int) -> np.ndarray:
    chosen, degrees = chosen.copy(), np.diff(graph.indptr)
    for _ in range(rings):
        chosen[graph.indices[np.repeat(chosen, degrees)]] = True
    return chosen


def _relax(graph: Graph, rest: np.ndarray, points: np.ndarray, free: np.ndarray, mirrored: bool) -> np.ndarray:
    """A step of the free vertices towards a deformation that is locally a similarity."""
    degrees = np.diff(graph.indptr).astype(np.float32)
    membrane = Membrane(graph, np.ones(len(graph.indices), np.float32), np.full(graph.size, -1), degrees)
    maps = local_maps(membrane, rest, points, 4)
    rotations = nearest_rotations(maps, mirrored)
    linear = rotations * np.einsum("nab,nab->n", maps, rotations)[:, None, None]
    blocks = np.where(free, HOLD, FIXED).astype(np.float32)[:, None, None] * np.eye(3, dtype=np.float32)
    return free[:, None] * solve_membrane(membrane, blocks, spring_forces(membrane, rest, points, linear), 12)


def clear_faults(
    faces: np.ndarray, rest: np.ndarray, points: np.ndarray, movable: np.ndarray, scale: float, mirrored: bool
) -> np.ndarray:
    """(n, 3) points without the faults that `rest`, at unit area, does not have. `scale` is between the two.

    Faces that cross are tied together by springs, which put them back on their own sides of each other.
    """
    faces, points, graph = faces[morton_order(rest[faces[:, 0]])], points.copy(), edge_graph(rest, faces)
    twins, changed, ties = side_twins(faces, len(rest)), movable, np.empty((0, 2), np.int64)
    crossed_at_rest = np.zeros(len(rest), bool)
    crossed_at_rest[faces[crossing_faces(rest, faces, movable[faces].any(axis=1))]] = True
    excused = _grown(graph, crossed_at_rest, 1)[faces].any(axis=1)
    for number in range(ROUNDS):
        faulty = find_folds(rest, faces, twins, points, scale**2, changed)
        pairs = crossing_faces(points, faces, changed[faces].any(axis=1))
        ours, theirs = faces[pairs[~excused[pairs].all(axis=1)].T]
        near = lengths_of(rest[ours[:, 0]] - rest[theirs[:, 0]]) < NEAR
        ties = np.concatenate([ties, np.column_stack([ours[near].repeat(3), np.tile(theirs[near], 3).ravel()])])
        faulty[ours[near]] = faulty[theirs[near]] = True
        if not (faulty & movable).any():
            break
        changed = _grown(graph, faulty, 1 + number // 3) & movable
        region = _grown(graph, changed | faulty, 2)
        renamed = np.cumsum(region) - 1
        links = np.concatenate([graph.within(region)[0].links(), renamed[ties[region[ties].all(axis=1)]]])
        before, after = rest[region].astype(np.float32), points[region].astype(np.float32)
        points[region] += _relax(link_graph(rest[region], links), before, after, changed[region], mirrored)
    return points
