"""The source's own mesh, laid on the target."""

import numpy as np

from shapematch.geometry.fields import smoothed
from shapematch.geometry.graph import edge_graph
from shapematch.geometry.repair import weld
from shapematch.matching import Match

FEATHER = 12  # rounds of smoothing, over which a part with no counterpart leaves the target's surface
CLOUD_SMOOTHING = 2


def landed_vertices(result: Match) -> np.ndarray:
    """(n_source, 3) on the target. A part with no counterpart keeps its fitted shape, and seams stay shut."""
    source = result.source
    faces, welded, _ = weld(source.vertices, source.faces)
    onto_cloud = len(faces) and not len(result.target.faces)
    if result.matched.all() and not onto_cloud:
        return result.points[welded]
    graph, matched = edge_graph(source.vertices, faces), result.matched[:, None]
    landing = np.where(matched, result.points - result.deformed, 0.0)
    # Snapping to a cloud's points would collapse triangles; the mean of nearby snaps leads to the surface between them.
    offsets = landing = smoothed(graph, landing, CLOUD_SMOOTHING) if onto_cloud else landing
    for _ in range(0 if matched.all() else FEATHER):
        offsets = np.where(matched, landing, smoothed(graph, offsets, 1))
    return (result.deformed + offsets)[welded]
