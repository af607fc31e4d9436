"""What the iterative solvers start from."""

import numpy as np
from scipy import sparse

from shapematch.errors import InputError

from .loss import Plan
from .marginals import is_feasible, rounded_plan
from .monotone import monotone_plan
from .space import Space, finite_numbers


def unit_distances(space: Space) -> np.ndarray:
    """The (n, n) distances over their mean. The best plan is the same at any scale of either space."""
    distances = space.between()
    return distances / (space.weights @ distances @ space.weights or 1.0)


def checked_start(start: Plan, source: Space, target: Space) -> np.ndarray:
    plan = finite_numbers(sparse.coo_array(start).toarray() if sparse.issparse(start) else start, "start")
    if plan.shape != (len(source), len(target)):
        raise InputError(f"start: shape {plan.shape}; give a {len(source)} by {len(target)} plan")
    if plan.min() < 0 or not is_feasible(plan, source.weights, target.weights):
        raise InputError("start: give a plan with no negative entry, whose rows and columns sum to the weights")
    return rounded_plan(plan, source.weights, target.weights)


def random_start(source: Space, target: Space, rng: np.random.Generator) -> np.ndarray:
    """The plan that pairs a random point of each space, and all others by their distance from those."""
    scores = [space.between(rng.choice(len(space), 1, p=space.weights))[0] for space in (source, target)]
    return monotone_plan(scores[0], scores[1], source.weights, target.weights).toarray()


def default_start(source: Space, target: Space, seed: int) -> np.ndarray:
    """The usual start, abᵀ, unless all points of a space are alike (a cycle, say): then abᵀ has no way downhill."""
    if any(np.ptp(unit_distances(space) @ space.weights) < 1e-9 for space in (source, target)):
        return random_start(source, target, np.random.default_rng(seed))
    return np.outer(source.weights, target.weights)
