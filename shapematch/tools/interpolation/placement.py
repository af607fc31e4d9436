"""What separates two poses as wholes: a turn, a shift, a change of unit and perhaps a mirror."""

import numpy as np

from shapematch.geometry.graph import link_lengths
from shapematch.geometry.rigid import Similarity, fit_similarity

_FLIP = np.array([-1.0, 1.0, 1.0])


def placement_of(
    start: np.ndarray, end: np.ndarray, weights: np.ndarray, mirrored: bool, links: np.ndarray | None = None
) -> Similarity:
    """The motion of (n, 3) points onto their partners.

    Bending draws a shape together without making it smaller, so the scale is that of the (e, 2) links, where given.
    """
    weights = weights / weights.sum()
    flip = _FLIP if mirrored else np.ones(3)
    rotation = fit_similarity(start * flip, end, weights).rotation * flip
    centres = weights @ start, weights @ end
    if links is None:
        before, after = (np.sqrt(weights @ ((pose - weights @ pose) ** 2).sum(axis=1)) for pose in (start, end))
    else:
        before, after = (link_lengths(pose, links).sum() for pose in (start, end))
    scale = float(after / before) if min(before, after) > 0 else 1.0
    return Similarity(rotation, scale, centres[1] - scale * rotation @ centres[0])
