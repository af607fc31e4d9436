"""What separates two poses as wholes: a turn, a shift, a change of unit and perhaps a mirror."""

import numpy as np

from shapematch.geometry.graph import link_lengths
from shapematch.geometry.rigid import Similarity, fit_similarity
from shapematch.tools.nodes import Nodes

FLIP = np.array([-1.0, 1.0, 1.0])


def alignment_of(
    start: np.ndarray, end: np.ndarray, weights: np.ndarray, mirrored: bool, links: np.ndarray | None = None
) -> Similarity:
    """The motion of (n, 3) points onto their partners.

    Bending draws a shape together without making it smaller, so the scale is that of the (e, 2) links, where given.
    """
    weights = weights / weights.sum()
    flip = FLIP if mirrored else np.ones(3)
    rotation = fit_similarity(start * flip, end, weights).rotation * flip
    centres = weights @ start, weights @ end
    if links is None:
        before, after = (np.sqrt(weights @ ((pose - weights @ pose) ** 2).sum(axis=1)) for pose in (start, end))
    else:
        before, after = (link_lengths(pose, links).sum() for pose in (start, end))
    scale = float(after / before) if min(before, after) > 0 else 1.0
    return Similarity(rotation, scale, centres[1] - scale * rotation @ centres[0])


def alignment_between(
    nodes: Nodes, start: np.ndarray, end: np.ndarray, mirrored: bool = False, counted: np.ndarray | None = None
) -> Similarity:
    """Between two (n, 3) poses of a shape, or of the vertices that a mask marks as counted.

    It is fitted to the centres of the nodes' cells, which a rough map disturbs far less than single vertices.
    """
    before, after = nodes.centres(start, nodes.areas), nodes.centres(end, nodes.areas)
    weights, links = nodes.totals(nodes.areas), nodes.graph.links()
    if counted is not None:
        whole = nodes.totals(~counted[nodes.origin]) == 0
        if (inside := whole[links].all(axis=1)).any():
            weights, links = weights * whole, links[inside]
        elif counted.any():  # scattered vertices, which fill no cell
            return alignment_of(start[counted], end[counted], np.ones(counted.sum()), mirrored)
    return alignment_of(before, after, weights, mirrored, links)
