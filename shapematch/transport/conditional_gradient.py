"""POT's Gromov-Wasserstein solver: conditional gradient with an exact transport problem at each step."""

import numpy as np
import ot

from .coupling import Coupling
from .marginals import checked_plan
from .options import require_count, require_dense_size
from .space import Space
from .starts import checked_start, random_start, symmetry_breaker, unit_distances

# POT's default of 100,000 cuts the network simplex short near 5,000 points, and it then only warns.
_SIMPLEX_STEPS = 2**31 - 1


def solve(
    source: Space, target: Space, *, restarts: int = 0, start: np.ndarray | None = None, seed: int = 0
) -> Coupling:
    """The local optimum reached from `start` (by default abᵀ), or the best of that and `restarts` random starts."""
    require_dense_size("gw", source, target)
    require_count(0, restarts=restarts)
    distances = unit_distances(source), unit_distances(target)
    weights = source.weights, target.weights

    def descend(plan: np.ndarray) -> Coupling:
        plan = ot.gromov.gromov_wasserstein(*distances, *weights, symmetric=True, G0=plan, numItermaxEmd=_SIMPLEX_STEPS)
        return Coupling(checked_plan(plan, *weights, "try method='sinkhorn'"), source, target)

    best = descend(symmetry_breaker(source, target, seed) if start is None else checked_start(start, source, target))
    rng = np.random.default_rng([seed, 1])
    for _ in range(restarts):
        best = min(best, descend(random_start(source, target, rng)), key=lambda coupling: coupling.loss)
    return best
