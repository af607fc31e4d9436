"""Sampled Gromov-Wasserstein, SaGroW (Kerdoncuff, Emonet, Sebban 2021).

POT's takes its first steps on noise alone and never forgets them, so shapes often end head to tail. Here the first
gradient is exact, and later estimates enter a running mean.
"""

import numpy as np
import torch
from scipy import sparse

from shapematch.arguments import require_count, require_positive

from .coupling import Coupling
from .entropic import LOOSE, TIGHT, precision_for, soft_transport
from .loss import feature_costs
from .marginals import centred, checked_plan, positive
from .options import require_dense_size
from .space import Space
from .starts import unit_distances

_MOST_DRAWS = 100_000
_NEW_SHARE = 0.3  # of the running mean
_FIRST_WEIGHT = 10.0  # of the exact gradient, which is faint beside the noise of the estimates that follow


def solve(
    source: Space, target: Space, *, draws: int = 3000, epsilon: float = 0.005, steps: int = 40, seed: int = 0
) -> Coupling:
    """Each step estimates the gradient from `draws` entries of the plan. ε is as in the `sinkhorn` method."""
    require_dense_size("sagrow", source, target)
    require_count(1, _MOST_DRAWS, draws=draws)
    require_count(steps=steps)
    require_positive(epsilon=epsilon)
    epsilon, dtype = precision_for(epsilon)
    arrays = unit_distances(source), unit_distances(target), positive(source.weights), positive(target.weights)
    source_distances, target_distances, rows, columns, costs = (
        torch.tensor(array, dtype=dtype) for array in (*arrays, feature_costs(source, target))
    )
    rng, potential = np.random.default_rng(seed), torch.zeros_like(columns)
    gain = _FIRST_WEIGHT * 4 * torch.outer(source_distances @ rows, target_distances @ columns)
    for _ in range(steps):
        plan, potential = soft_transport(centred(gain - costs, rows, columns), rows, columns, potential, epsilon, LOOSE)
        drawn = _sample_plan(plan.numpy(), draws, rng)
        used = np.flatnonzero(np.diff(drawn.indptr))
        estimate = 4 * source_distances[used].T @ torch.from_numpy(drawn[used] @ target_distances.numpy())
        gain = gain.lerp(estimate, _NEW_SHARE)
    plan = soft_transport(centred(gain - costs, rows, columns), rows, columns, potential, epsilon, TIGHT)[0]
    return Coupling(checked_plan(plan.numpy(), source.weights, target.weights, "raise epsilon"), source, target)


def _sample_plan(plan: np.ndarray, count: int, rng: np.random.Generator) -> sparse.csr_array:
    """A stratified sample of `count` entries, each with an equal share of the mass."""
    mass = np.cumsum(plan, dtype=np.float64)
    levels = (np.arange(count) + rng.random(count)) / count * mass[-1]
    entries = np.unravel_index(np.searchsorted(mass[:-1], levels), plan.shape)
    return sparse.csr_array((np.full(count, 1 / count, plan.dtype), entries), plan.shape)
