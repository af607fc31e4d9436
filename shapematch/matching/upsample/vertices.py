"""From a fit between a few thousand nodes to a point on the target for every vertex of the source's file."""

import numpy as np
from scipy import sparse

from shapematch.geometry.closest import walk_to_closest, weight_matrix
from shapematch.geometry.deformation_graph import blend_weights, extend_motion, move_points
from shapematch.geometry.measures import unit
from shapematch.geometry.nearest import nearest_points
from shapematch.matching.prepare.prepared import Prepared
from shapematch.matching.upsample.motion import NodeMotion
from shapematch.matching.upsample.pins import meet_pins

WALK_STEPS = 64


def upsample(source: Prepared, target: Prepared, motion: NodeMotion) -> tuple[np.ndarray, sparse.csr_array]:
    """The source's (n, 3) vertices as fitted, in the target file's frame, and the (n, n_target) map."""
    ours, theirs = source.surface, target.surface
    nodes = motion.cells[ours.proxy_of]
    rest = ours.frame(source.vertices)
    extended = extend_motion(motion.graph, motion.rest, motion.positions, motion.linear, motion.overlap > 0)
    moved = move_points(blend_weights(motion.graph, motion.rest, nodes, rest), motion.rest, *extended, rest)
    partners = motion.correspondences[nodes]
    to_file = theirs.frame.inverse()
    deformed = to_file(moved)
    if len(theirs.faces):
        starts = theirs.proxy.origin[partners][:, None]
        corners, weights = walk_to_closest(target.vertices, theirs.faces, deformed, starts, WALK_STEPS)
    else:
        # On its partner's tangent plane first, so that a point stays on the sheet that its partner is on.
        normals = unit(theirs.proxy.facing)[partners]
        landed = moved - normals * np.einsum("nd,nd->n", moved - theirs.proxy.points[partners], normals)[:, None]
        allowed = np.flatnonzero(theirs.taking_part)
        corners = allowed[nearest_points(target.vertices[allowed], to_file(landed))[1]][:, None]
        weights = np.ones(corners.shape)
    matrix = weight_matrix(corners, weights, len(target.vertices))
    return meet_pins(deformed, matrix, motion.pins, target.vertices) if motion.pins else (deformed, matrix)
