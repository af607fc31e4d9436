"""Where the source's vertices end up, for a mesh that must stay whole."""

import numpy as np

from shapematch.geometry.deformation_graph import extend_motion, move_points
from shapematch.geometry.fields import smoothed
from shapematch.geometry.graph import edge_graph
from shapematch.geometry.repair import weld
from shapematch.matching import Match
from shapematch.tools.alignment import alignment_between
from shapematch.tools.matches import welded_vertices, whole_surface
from shapematch.tools.nodes import spread_nodes

FEATHER = 12  # rounds of smoothing, over which a part with no counterpart leaves the target's surface
CLOUD_SMOOTHING = 2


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
