"""Starts from rigid motions, for shapes whose geodesics may mean nothing: a skull has hundreds of handles."""

from itertools import permutations, product

import numpy as np

from shapematch.geometry.icp import Motions, distinct_motions, polish_motions, rigid_costs
from shapematch.matching.initialise.starts import Start, from_motion, from_overlapping, make_guides
from shapematch.matching.pair import Pair

AXIS_ALIGNMENTS = np.array(
    [np.eye(3)[list(order)] * signs for order in permutations(range(3)) for signs in product((1, -1), repeat=3)]
)
NEAR_TIE, MOST_TIED = 0.04, 3  # in rigid cost; an aircraft or a fish fits almost as well turned round
FAIR_FIT = 0.6  # a placement this good is also tried as one between broken shapes


def from_principal_axes(pair: Pair) -> list[Start]:
    """The best of the 24 ways to line up the axes at equal size, and of the way that the files lie."""
    field, (points, normals) = pair.target.nearest_field, pair.source.oriented_points()
    as_in_files = pair.target.surface.frame.rotation @ pair.source.surface.frame.rotation.T
    turns, starts = np.concatenate([AXIS_ALIGNMENTS, as_in_files[None]]), []
    for mirrored in pair.hands:
        motions = polish_motions(
            field, points[:96], normals[:96], Motions.of(turns[(np.linalg.det(turns) < 0) == mirrored])
        )
        costs = rigid_costs(field, points, normals, motions)
        best = distinct_motions(motions, np.where(costs < costs.min() + NEAR_TIE, costs, np.inf), points, MOST_TIED)
        found = motions.take(best).similarities()
        starts += [Start(from_motion(pair, motion, make_guides(pair))) for motion in found]
        if pair.settings.partial is not False and costs.min() < FAIR_FIT:
            starts.append(Start(from_overlapping(pair, found[0])))
    return starts
