"""Where the source's vertices end up, for a mesh that must stay whole."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from shapematch.geometry.fields import smoothed
from shapematch.geometry.graph import edge_graph
from shapematch.geometry.measures import sum_by
from shapematch.geometry.repair import weld
from shapematch.geometry.rotations import nearest_rotations
from shapematch.matching import Match
from shapematch.tools.alignment import alignment_between
from shapematch.tools.matches import welded_vertices, whole_surface
from shapematch.tools.nodes import spread_nodes

FEATHER = 12  # rounds of smoothing, over which a part with no counterpart leaves the target's surface
CLOUD_SMOOTHING = 2
HOLD = 100.0  # how much more firmly a node that is wholly matched is held by the map than by a neighbour


def _carried_along(result: Match, end: np.ndarray) -> np.ndarray:
    """(n, 3) the whole source, with each part that has no counterpart hung rigidly on the parts that have one.

    Rotations are continued smoothly from the matched nodes, then positions from the links as those rotations turn them.
    """
    start = result.source.vertices
    nodes = spread_nodes(whole_surface(result.source), start)
    matched = result.matched[nodes.origin]
    if not matched.any():
        return result.deformed
    motion = alignment_between(nodes, start, end, result.mirrored, result.matched)
    count, graph, centre = nodes.graph.size, nodes.graph, motion(start[nodes.origin].mean(axis=0))
    start, end = motion(start) - centre, end - centre
    known = nodes.areas * np.where(matched, 1, 1e-9)
    holds = HOLD * nodes.totals(known) / nodes.totals(nodes.areas)
    solve = splu((sparse.diags_array(np.diff(graph.indptr) + holds) - nodes.neighbours()).tocsc()).solve

    turns = nodes.rotations(start, end, known).reshape(-1, 9)
    turns = nearest_rotations(np.ascontiguousarray(solve(holds[:, None] * turns)).reshape(-1, 3, 3))
    before, after = nodes.centres(start, known), nodes.centres(end, known)
    own, other = graph.rows, graph.indices
    links = np.einsum("eab,eb->ea", turns[own] + turns[other], before[own] - before[other]) / 2
    shifts = solve(holds[:, None] * after + sum_by(own, links, count)) - np.einsum("kab,kb->ka", turns, before)
    blend = nodes.blend()
    return np.einsum("nab,nb->na", (blend @ turns.reshape(-1, 9)).reshape(-1, 3, 3), start) + blend @ shifts + centre


def landed_vertices(result: Match) -> np.ndarray:
    """(n_source, 3) on the target. A part with no counterpart keeps its own shape, and seams stay shut."""
    source, end, matched = result.source, result.points, result.matched[:, None]
    onto_cloud = len(source.faces) and not len(result.target.faces)
    if matched.all() and not onto_cloud:
        return end[welded_vertices(source)]
    faces, welded, _ = weld(source.vertices, source.faces)
    graph = edge_graph(source.vertices, faces)
    if onto_cloud:
        # Snapping to its points would collapse triangles; the mean of nearby snaps leads to the surface between them.
        end = result.deformed + smoothed(graph, np.where(matched, end - result.deformed, 0.0), CLOUD_SMOOTHING)
    if not matched.all():
        carried = _carried_along(result, end)
        offsets = landing = np.where(matched, end - carried, 0.0)
        for _ in range(FEATHER):
            offsets = np.where(matched, landing, smoothed(graph, offsets, 1))
        end = np.where(matched, end, carried + offsets)
    return end[welded]
