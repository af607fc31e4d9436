"""The source's own mesh, laid on the target."""

import numpy as np

from shapematch.arguments import require_number
from shapematch.matching import Match
from shapematch.matching.prepare.masks import Mask, resolve_mask
from shapematch.shape import Shape
from shapematch.threads import serial_blas
from shapematch.tools.matches import require_match
from shapematch.tools.transfer.reshaping import reshape
from shapematch.tools.wrapping.vertices import wrap_vertices

SOFTEST, STIFFEST = 0.01, 1000


@serial_blas
def wrap(result: Match, stiffness: float = 1.0, keep: Mask | None = None) -> Shape:
    """The source's mesh on the target, with its vertex order, polygons, UVs, groups and all else that it has.

    It keeps its own shape where the target has no such surface. Loose eyes and teeth, its skeleton and its blend shapes
    follow it. On a mirror image its faces are rewound, so that they still face out.

    Args:
        result: a match from the template to the target. Its masks and pins hold here too.
        stiffness: higher keeps more of the template's own detail, and takes less of the target's.
        keep: the vertices that keep their own shape, given as a mask is.
    """
    require_match(result)
    require_number(SOFTEST, STIFFEST, stiffness=stiffness)
    source, target, count = result.source, result.target, len(result.deformed)
    kept = np.zeros(count, bool) if keep is None else resolve_mask(keep, source)
    return reshape(result, wrap_vertices(result, stiffness, kept)).replace(
        name=f"{source.name} on {target.name}", system=target.system, sidecars=source.sidecars + target.files
    )
