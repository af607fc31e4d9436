"""Starts from Gromov-Wasserstein plans, for whole shapes that bend without stretching much."""

import numpy as np

from shapematch.matching.initialise.profiles import distance_profiles, shared_profiles
from shapematch.matching.initialise.starts import Start, from_descriptors, make_guides
from shapematch.matching.pair import Pair
from shapematch.matching.prepare.prepared import Prepared
from shapematch.threads import thread_map
from shapematch.transport.loss import squared_gaps
from shapematch.transport.multistart import Descent, Pyramid, Schedule, best_plans

# Finding the right limbs takes far distances and a firm sense of left and right; placing them takes near distances.
# A smaller last ε, or a stronger orientation term, gives worse plans.
SCHEDULE = Schedule(
    64,
    Descent(tuple(np.geomspace(0.006, 0.004, 6).tolist()), height=2.5, reach=0.35, slope=0.5, orientation_weight=1.7),
    Descent(tuple(np.geomspace(0.004, 0.002, 4).tolist()), 3, 0.3, 0, 1.2, sweeps=10),
)
HALF_TURNS = np.array([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]], np.float32)


def _pyramid(shape: Prepared) -> Pyramid:
    sampling = shape.sampling
    distance_profiles(shape)  # here, while each shape has a thread
    return shape.keep(
        "pyramid", lambda: Pyramid.of(sampling.distances, sampling.weights, sampling.orientation, SCHEDULE)
    )


def from_geodesics(pair: Pair, plans: int) -> list[Start]:
    source, target = pair.source, pair.target
    ours, theirs = thread_map(_pyramid, (source, target))
    features = pair.hints.sample_features(source, target)
    costs = squared_gaps(*features) if features else None
    points = [shape.surface.proxy.points[shape.spread[: SCHEDULE.coarse_points]] for shape in (source, target)]
    found = []
    for mirrored in pair.hands:
        by_axes = 2 * squared_gaps(points[0] * HALF_TURNS[:, None] * (-1 if mirrored else 1), points[1])
        best = best_plans(ours.mirrored() if mirrored else ours, theirs, plans, costs, by_axes)
        found += [(plan, mirrored) for plan, _ in best]

    def start(plan: np.ndarray, mirrored: bool) -> Start:
        profiles = shared_profiles(pair, source.sampling.proxy_of_sample, target.sampling.proxy_of_sample, plan)
        return Start(from_descriptors(pair, make_guides(pair, profiles), mirrored), pair.coupling(plan))

    return thread_map(lambda each: start(*each), found)
