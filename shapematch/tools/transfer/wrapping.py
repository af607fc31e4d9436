"""The source's own mesh, laid on the target."""

import numpy as np

from shapematch.geometry.fields import smoothed
from shapematch.geometry.graph import edge_graph
from shapematch.geometry.repair import weld
from shapematch.io.polygons import runs
from shapematch.matching import Match
from shapematch.shape import Shape
from shapematch.tools.transfer.rigging import LocalFrames, moved_skeleton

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


def _wound_back(shape: Shape) -> Shape:
    """Each polygon from the same first corner, the other way round."""
    counts = np.ones(len(shape.faces), np.int64) if shape.polygon_sizes is None else shape.polygon_sizes - 2
    order = runs(np.cumsum(counts) - 1, counts, -1)
    uvs = None if shape.uvs is None else shape.uvs[order][:, [0, 2, 1]]
    return shape.replace(faces=np.ascontiguousarray(shape.faces[order][:, [0, 2, 1]]), uvs=uvs)


def wrap(result: Match) -> Shape:
    """The source's mesh on the target, with its vertex order, polygons, UVs, groups and all else that it has.

    Its skeleton and blend shapes follow it. On a mirror image its faces are rewound, so that they still face out.
    """
    source, target = result.source, result.target
    wrapped = source.with_vertices(landed_vertices(result))
    wrapped = wrapped.replace(name=f"{source.name} on {target.name}", system=target.system)
    if source.skin or source.morphs:
        frames = LocalFrames.of(result)
        wrapped = wrapped.replace(
            skin=source.skin and moved_skeleton(source.skin, frames),
            morphs={name: frames.turned(offsets) for name, offsets in source.morphs.items()},
        )
    return _wound_back(wrapped) if result.mirrored else wrapped
