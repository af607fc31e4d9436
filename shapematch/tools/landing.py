"""Where the source's vertices end up, for a mesh that must stay whole."""

import numpy as np

from shapematch.geometry.deformation_graph import extend_motion, move_points
from shapematch.geometry.fields import smoothed
from shapematch.geometry.graph import Graph, edge_graph
from shapematch.geometry.repair import weld
from shapematch.matching import Match
from shapematch.shape import Shape
from shapematch.tools.alignment import alignment_between
from shapematch.tools.matches import welded_vertices, whole_surface
from shapematch.tools.nodes import spread_nodes

FEATHER = 12  # rounds of smoothing, over which a part with no counterpart leaves the target's surface
CLOUD_SMOOTHING = 2


def _welded_edges(shape: Shape) -> Graph:
    return edge_graph(shape.vertices, weld(shape.vertices, shape.faces)[0])


def _carried_along(result: Match, end: np.ndarray) -> np.ndarray:
    """(n, 3) the whole source, with each part that has no counterpart hung rigidly on the parts that have one."""
    start = result.source.vertices
    nodes = spread_nodes(whole_surface(result.source), start)
    areas = nodes.areas * np.where(result.matched[nodes.origin], 1, 1e-9)
    known = nodes.totals(areas) > 0.5 * nodes.totals(nodes.areas)
    if not known.any():
        return result.deformed
    motion = alignment_between(nodes, start, end, result.mirrored, result.matched)
    centre = motion(start[nodes.origin].mean(axis=0))
    start, end = motion(start) - centre, end - centre
    rest = nodes.centres(start, areas)
    moved = extend_motion(nodes.graph, rest, nodes.centres(end, areas), nodes.rotations(start, end, areas), known)
    return move_points((nodes.steering, nodes.weights), rest, *moved, start) + centre


def hang_unmatched(result: Match, end: np.ndarray) -> np.ndarray:
    """(n, 3) `end`, but with each part that has no counterpart in its own shape, joined smoothly to the rest."""
    if result.matched.all():
        return end
    graph, matched, carried = _welded_edges(result.source), result.matched[:, None], _carried_along(result, end)
    offsets = landing = np.where(matched, end - carried, 0.0)
    for _ in range(FEATHER):
        offsets = np.where(matched, landing, smoothed(graph, offsets, 1))
    return np.where(matched, end, carried + offsets)


def landed_vertices(result: Match) -> np.ndarray:
    """(n_source, 3) on the target. A part with no counterpart keeps its own shape, and seams stay shut."""
    source, end = result.source, result.points
    if len(source.faces) and not len(result.target.faces):
        # Snapping to its points would collapse triangles; the mean of nearby snaps leads to the surface between them.
        snaps = np.where(result.matched[:, None], end - result.deformed, 0.0)
        end = result.deformed + smoothed(_welded_edges(source), snaps, CLOUD_SMOOTHING)
    return hang_unmatched(result, end)[welded_vertices(source)]
