"""Draw openings that correspond, such as mouths and eyes, onto each other. Closest points alone would let them slip."""

from typing import NamedTuple

import numpy as np

from shapematch.geometry.measures import mean_by, unit
from shapematch.geometry.topology import connected_labels
from shapematch.matching.pair import Pair
from shapematch.matching.prepare.prepared import Prepared
from shapematch.matching.register.correspondences import both_nearest
from shapematch.matching.register.nonrigid_icp import NO_ANCHORS, Anchors
from shapematch.matching.register.registration import Registration

FEWEST_LOOPS, MOST_LOOPS = 2, 12  # one loop is only where the surface was cut off
FARTHEST = 0.12  # between the centres of loops that correspond, over √area
DIRECTION_WEIGHT = 0.05  # tells an upper lip from the lower one that touches it
WEIGHT = 30.0  # per unit length of boundary


class Loops(NamedTuple):
    proxy: np.ndarray  # (b,) the proxy vertices on a boundary
    numbers: np.ndarray  # (b,) the loop of each
    points: np.ndarray  # (b, 3)
    outward: np.ndarray  # (b, 3)
    lengths: np.ndarray  # (b,)


def _find_loops(shape: Prepared) -> Loops:
    proxy = shape.surface.proxy
    on_boundary = np.any(proxy.boundary, axis=1)
    vertices = np.flatnonzero(on_boundary)
    regions = connected_labels(shape.links, on_boundary.astype(np.int64))
    numbers = np.unique(regions[vertices], return_inverse=True)[1]
    return Loops(
        vertices, numbers, proxy.points[vertices], unit(proxy.boundary[vertices]), proxy.areas[vertices] ** 0.5
    )


def boundary_anchors(pair: Pair, fit: Registration) -> Anchors:
    """None unless every loop of either shape has its counterpart; holes and cuts pair up only by chance."""
    if not (fit.source.boundary.any() and fit.target.boundary.any()):
        return NO_ANCHORS
    ours, theirs = (shape.keep("loops", lambda shape=shape: _find_loops(shape)) for shape in (pair.source, pair.target))  # type: ignore[misc]
    count = ours.numbers.max() + 1
    if count != theirs.numbers.max() + 1 or not FEWEST_LOOPS <= count <= MOST_LOOPS:
        return NO_ANCHORS
    nodes = fit.source.node_of_proxy[ours.proxy]
    moved = fit.move(nodes, ours.points)
    centres = (
        mean_by(ours.numbers, moved, ours.lengths, count),
        mean_by(theirs.numbers, theirs.points, theirs.lengths, count),
    )
    partners, back = both_nearest(*centres)
    if (back[partners] != np.arange(count)).any() or np.linalg.norm(
        centres[0] - centres[1][partners], axis=1
    ).max() > FARTHEST:
        return NO_ANCHORS
    outward = np.einsum("nab,nb->na", fit.rotations[nodes], ours.outward)
    there, here = both_nearest(
        np.c_[moved - centres[0][ours.numbers], DIRECTION_WEIGHT * outward, partners[ours.numbers]],
        np.c_[theirs.points - centres[1][theirs.numbers], DIRECTION_WEIGHT * theirs.outward, theirs.numbers],
    )
    rows, columns = np.r_[np.arange(len(there)), here], np.r_[there, np.arange(len(here))]
    offsets = ours.points[rows] - fit.source.points[nodes[rows]]
    parts = offsets, theirs.points[columns], WEIGHT * np.r_[ours.lengths, theirs.lengths]
    return Anchors(nodes[rows], *(part.astype(np.float32) for part in parts))
