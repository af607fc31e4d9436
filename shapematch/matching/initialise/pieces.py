"""Starts for shapes that only overlap, or of which one is a piece of the other, at an unknown relative size."""

import numpy as np

from shapematch.geometry.fields import smoothed
from shapematch.geometry.icp import Motions, distinct_motions, polish_motions, rigid_costs
from shapematch.geometry.nearest import nearest_points
from shapematch.geometry.paths import distance_table
from shapematch.geometry.point_pairs import PointPairs, describe_pairs, vote_for_motions
from shapematch.geometry.rigid import Similarity
from shapematch.matching.initialise.starts import (
    Start,
    from_correspondences,
    from_motion,
    from_overlapping,
    make_guides,
)
from shapematch.matching.pair import Pair
from shapematch.matching.prepare.levels import COARSE
from shapematch.matching.register.correspondences import DESCRIPTOR_WIDTH, both_nearest
from shapematch.matching.register.misfit import measure_misfit
from shapematch.matching.register.registration import Registration
from shapematch.threads import thread_map

MOVING_PAIRS, FIXED_PAIRS = (40, 160), (600, 256)  # reference points, and others
POLISHED, RIGID_STARTS, BENT_STARTS = 120, 6, 4
LIKE_SIZE = 0.7  # from this scale up, two shapes may both be broken; below it the smaller is taken to be a piece
OPEN = 0.15  # a surface with more boundary than this, over √area, may have been cut from something
PROFILE_GAIN = 0.375  # makes distances to anchors about as steep as the profiles of a plan


def _point_pairs(pair: Pair, counts: tuple[int, int], flip: np.ndarray) -> PointPairs:
    """Of the source. A pin is the only reference point that is needed."""
    shape = pair.source
    references, others = (shape.oriented_points(count) for count in counts)
    if pins := pair.hints.pins:
        level = shape.level(COARSE)
        references = pins[0].placed[:4], level.normals[level.node_of_proxy[pins[0].on_proxy[:4]]].astype(np.float64)
    return describe_pairs((references[0] * flip, references[1] * flip), (others[0] * flip, others[1] * flip))


def _placements(pair: Pair, fixed: PointPairs, mirrored: bool) -> tuple[Motions, np.ndarray]:
    """Of the source on the target, which is at least about as large; and their costs."""
    field, (points, normals) = pair.target.nearest_field, pair.source.oriented_points()
    flip = np.array([-1 if mirrored else 1, 1, 1])
    motions = vote_for_motions(_point_pairs(pair, MOVING_PAIRS, flip), fixed)
    motions.matrices[:, :, :3] *= flip
    likely = np.argsort(rigid_costs(field, points[:64], normals[:64], motions), kind="stable")[:POLISHED]
    motions = polish_motions(field, points[:96], normals[:96], motions.take(likely), rescale=True)
    return motions, rigid_costs(field, points, normals, motions)


def _bend(pair: Pair, motion: Similarity) -> Registration:
    """Distances to the samples that the motion places well say where the rest go, however its limbs are posed."""
    rigid, sampling = from_motion(pair, motion, make_guides(pair)), pair.source.sampling
    ours, theirs, found = rigid.source, rigid.target, measure_misfit(rigid)
    quality = (np.maximum(1 - found.normal, 0) ** 3 / (1 + (found.gap / 2) ** 2))[: len(ours.points), None]
    quality = smoothed(ours.graph, quality, 4)[ours.node_of_proxy[sampling.proxy_of_sample], 0]
    anchors = np.resize(np.flatnonzero(quality >= np.median(quality)), DESCRIPTOR_WIDTH)
    placed = motion(pair.source.surface.proxy.points[sampling.proxy_of_sample[anchors]])
    images = nearest_points(pair.target.surface.proxy.points, placed)[1]
    their_fields = distance_table(pair.target.surface.geodesic, images, rough=True)
    our_fields = sampling.fields[:, anchors] * np.float32(sampling.mean_distance * motion.scale)
    guides = make_guides(pair, (PROFILE_GAIN * our_fields, PROFILE_GAIN * their_fields), (0, 1))
    closest = both_nearest(
        np.c_[guides[0].descriptors[ours.proxy_of_node], 0.4 * rigid.positions, 0.04 * rigid.rotate(ours.normals)],
        np.c_[guides[1].descriptors[theirs.proxy_of_node], 0.4 * theirs.points, 0.04 * theirs.normals],
    )
    return from_correspondences((ours, theirs), closest, guides, rigid.mirrored, motion.scale)


def _inward(pair: Pair) -> list[Registration]:
    """With the source as the smaller of the two."""
    fixed, points = _point_pairs(pair.swapped(), FIXED_PAIRS, np.ones(3)), pair.source.oriented_points()[0]
    is_piece = pair.source.surface.openness > max(OPEN, 1.5 * pair.target.surface.openness)
    fits = []
    for mirrored in pair.hands:
        motions, costs = _placements(pair, fixed, mirrored)
        best = distinct_motions(motions, costs, points, BENT_STARTS)
        # A small piece fits loosely in many places, so those of like size are sought apart.
        of_like_size = distinct_motions(
            motions, np.where(motions.scales > LIKE_SIZE, costs, np.inf), points, RIGID_STARTS
        )
        rigid = motions.take(np.union1d(best[:1], of_like_size)).similarities()
        fits += [from_overlapping(pair, motion) for motion in rigid]
        fits += [_bend(pair, motion) for motion in motions.take(best).similarities() if is_piece]
    return fits


def from_pieces(pair: Pair) -> list[Start]:
    """Also for closed shapes: a small cap cannot be told from a true end."""
    if pair.settings.partial is False:
        return []
    there, back = thread_map(_inward, (pair, pair.swapped()))
    return [Start(fit) for fit in (*there, *(fit.reversed() for fit in back))]
