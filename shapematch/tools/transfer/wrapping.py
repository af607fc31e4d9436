"""The source's own mesh, laid on the target."""

import numpy as np

from shapematch.io.polygons import runs
from shapematch.matching import Match
from shapematch.shape import Shape
from shapematch.threads import serial_blas
from shapematch.tools.landing import landed_vertices
from shapematch.tools.matches import require_match
from shapematch.tools.transfer.rigging import LocalFrames, moved_skeleton


def _wound_back(shape: Shape) -> Shape:
    """Each polygon from the same first corner, the other way round."""
    counts = np.ones(len(shape.faces), np.int64) if shape.polygon_sizes is None else shape.polygon_sizes - 2
    order = runs(np.cumsum(counts) - 1, counts, -1)
    uvs = None if shape.uvs is None else shape.uvs[order][:, [0, 2, 1]]
    return shape.replace(faces=np.ascontiguousarray(shape.faces[order][:, [0, 2, 1]]), uvs=uvs)


@serial_blas
def wrap(result: Match) -> Shape:
    """The source's mesh on the target, with its vertex order, polygons, UVs, groups and all else that it has.

    Its skeleton and blend shapes follow it. On a mirror image its faces are rewound, so that they still face out.
    """
    require_match(result)
    source, target = result.source, result.target
    wrapped = source.with_vertices(landed_vertices(result))
    wrapped = wrapped.replace(
        name=f"{source.name} on {target.name}", system=target.system, sidecars=source.sidecars + target.files
    )
    if source.skin or source.morphs:
        frames = LocalFrames.of(result)
        wrapped = wrapped.replace(
            skin=source.skin and moved_skeleton(source.skin, frames),
            morphs={name: frames.turned(offsets) for name, offsets in source.morphs.items()},
        )
    return _wound_back(wrapped) if result.mirrored else wrapped
