"""The GW start of the lift h: entropic GW between a few anchors of each space, from many starts."""

import numpy as np

from shapematch.transport.loss import feature_costs
from shapematch.transport.multistart import Descent, Pyramid, Schedule, best_plans
from shapematch.transport.space import Space
from shapematch.transport.starts import unit_distances

ANCHORS = 256
_PLANS = 4  # which takes 48 starts
# The exponential sees fine detail; the plain distances lead to the optimum of the loss that min-GSGW minimises.
_SCHEDULE = Schedule(
    64,
    Descent(tuple(np.geomspace(0.012, 0.003, 8).tolist()), height=2, reach=0.35, slope=1, orientation_weight=1.5),
    Descent(tuple(np.geomspace(0.005, 0.001, 6).tolist()), 2, 0.35, 1, 1.5, rank=32),
)
_FEATURE_GAIN = 3.0  # the loss of these tables is about that many times the loss of plain distances


def best_anchor_plan(source: Space, target: Space, mirror: bool = False) -> np.ndarray:
    """The (k, l) plan of least loss between points in farthest-point order. No coordinates enter.

    Between oriented spaces it keeps their handedness, unless `mirror` is True and the other hand fits better.
    """
    oriented = source.orientation is not None and target.orientation is not None
    ours, theirs = (
        Pyramid.of(unit_distances(space), space.weights, space.orientation if oriented else None, _SCHEDULE)
        for space in (source, target)
    )
    costs = (_FEATURE_GAIN * feature_costs(source, target)).astype(np.float32)
    hands = [ours, ours.mirrored()] if mirror and oriented else [ours]
    found = [plan for hand in hands for plan in best_plans(hand, theirs, _PLANS, costs)]
    return min(found, key=lambda each: each[1])[0].astype(np.float64)
