"""The small plan that the lift h starts from: entropic GW between a few anchors of each space, from many starts."""

import numpy as np

from shapematch.transport.multistart import Descent, Pyramid, Schedule, best_plans
from shapematch.transport.space import Space
from shapematch.transport.starts import unit_distances

ANCHORS = 256
_PLANS = 4
# The exponential sees fine detail; the plain distances lead to the optimum of the loss that min-GSGW minimises.
_SCHEDULE = Schedule(
    96,
    Descent(tuple(np.geomspace(0.012, 0.003, 10).tolist()), height=2, reach=0.35, slope=1, orientation_weight=1.5),
    Descent(tuple(np.geomspace(0.005, 0.001, 8).tolist()), 2, 0.35, 1, 1.5, rank=32),
)


def best_anchor_plan(
    source: Space, target: Space, orientations: tuple[np.ndarray, np.ndarray] | None = None, mirror: bool = False
) -> np.ndarray:
    """The (k, l) plan of least loss between points in farthest-point order. No coordinates enter.

    `orientations` are (k, k) and (l, l) tables that a mirror negates. The plan keeps their sign, unless `mirror` is
    True and the other sign fits better.
    """
    ours, theirs = (
        Pyramid.of(unit_distances(space), space.weights, table, _SCHEDULE)
        for space, table in zip((source, target), orientations or (None, None), strict=True)
    )
    found = [plan for hand in [ours, ours.mirrored()][: 1 + mirror] for plan in best_plans(hand, theirs, _PLANS)]
    return min(found, key=lambda each: each[1])[0].astype(np.float64)
