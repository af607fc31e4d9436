"""Gromov-Wasserstein by conditional gradient, with an exact transport problem at each step.

It takes the steps of POT's `gromov_wasserstein`, and so ends at its plan, but starts each transport problem from the
last one's duals and needs one dense product a step.
"""

from itertools import chain

import numpy as np
import ot
import torch
from scipy import sparse

from shapematch.arguments import require_count

from .coupling import Coupling
from .loss import feature_costs
from .marginals import checked_plan
from .options import require_dense_size
from .space import Space
from .starts import checked_start, default_start, random_start, unit_distances

# POT's default of 100,000 cuts the network simplex short near 5,000 points, and it then only warns.
_SIMPLEX_STEPS = 2**31 - 1
_LEAST_FALL = 1e-9  # of the loss in a step, where both mean distances are 1

Duals = tuple[np.ndarray, np.ndarray]


def solve(
    source: Space, target: Space, *, restarts: int = 0, start: np.ndarray | None = None, seed: int = 0
) -> Coupling:
    """The local optimum reached from `start` (by default abᵀ), or the best of that and `restarts` random starts."""
    require_dense_size("gw", source, target)
    require_count(0, restarts=restarts)
    first = default_start(source, target, seed) if start is None else checked_start(start, source, target)
    rng = np.random.default_rng([seed, 1])
    starts = chain([first], (random_start(source, target, rng) for _ in range(restarts)))
    plan = min((_descend(source, target, plan) for plan in starts), key=lambda found: found[1])[0]
    return Coupling(checked_plan(plan, source.weights, target.weights, "try method='sinkhorn'"), source, target)


def exact_transport(
    gain: np.ndarray, source_weights: np.ndarray, target_weights: np.ndarray, duals: Duals | None = None
) -> tuple[np.ndarray, Duals]:
    """The plan that maximises ⟨gain, T⟩, and its duals, which shorten the search under a gain that is much the same."""
    costs = gain.max() - gain
    plan, log = ot.emd(source_weights, target_weights, costs, _SIMPLEX_STEPS, log=True, potentials_init=duals)
    return plan, (log["u"], log["v"])


def _descend(source: Space, target: Space, plan: np.ndarray) -> tuple[np.ndarray, float]:
    """A local minimum of ⟨M − 2CTD, T⟩, the fused loss less a constant, and its value. Line searches are exact."""
    source_distances, target_distances = torch.from_numpy(unit_distances(source)), unit_distances(target)

    def gain_of(plan: np.ndarray | sparse.csr_array) -> np.ndarray:
        # By torch, which has all the cores even while NumPy is held to one.
        return (source_distances @ torch.from_numpy(plan @ target_distances)).numpy()

    costs = feature_costs(source, target)
    gain, duals, fall = gain_of(plan) - costs / 4, None, np.inf
    while fall >= _LEAST_FALL:
        corner, duals = exact_transport(gain, source.weights, target.weights, duals)
        move, change = corner - plan, gain_of(sparse.csr_array(corner)) - gain
        slope, curvature = 2 * np.vdot(gain, move), np.vdot(change, move)
        step = np.clip(slope / (-2 * curvature), 0, 1) if curvature < 0 else float(slope + curvature > 0)
        plan, gain = plan + step * move, gain + step * change
        fall = 2 * (slope * step + curvature * step**2)
    return plan, float(np.vdot(costs / 2 - 2 * gain, plan))
