"""POT's low-rank Gromov-Wasserstein (Scetbon, Peyré, Cuturi 2022), on the spaces' own distances."""

from threading import Lock

import numpy as np
import ot

from shapematch.arguments import require_count

from .coupling import Coupling
from .marginals import checked_plan, positive
from .options import require_dense_size
from .space import Space
from .starts import unit_distances

_DISTANCE_RANK = 32
_PROJECTION_STEPS = 100  # POT allows 10,000, which end at the same loss and take seconds even on ten points
_SHRINKAGE = 0.15  # POT's step is 10 over the gradient's size, and at a mean distance of 1 it barely leaves its start
_POT_GENERATOR = Lock()  # POT seeds and draws from one generator, which all threads share


def solve(source: Space, target: Space, *, rank: int = 50, steps: int = 150, seed: int = 0) -> Coupling:
    """A dense plan of at most that rank: mass flows through `rank` shared clusters."""
    require_dense_size("low-rank", source, target)
    require_count(rank=rank, steps=steps)
    rng = np.random.default_rng(seed)
    source_factors, target_factors = _factors(unit_distances(source), rng), _factors(unit_distances(target), rng)
    if not (source_factors[1].any() and target_factors[1].any()):  # a single place: every plan is as good
        return Coupling(np.outer(source.weights, target.weights), source, target)
    with _POT_GENERATOR, np.errstate(all="ignore"):
        left, right, mass = ot.gromov.lowrank_gromov_wasserstein_samples(
            source_factors[0],  # given the factors, POT reads only the number of points from these two
            target_factors[0],
            positive(source.weights),
            positive(target.weights),
            rank=min(rank, len(source), len(target)),
            cost_factorized_Xs=source_factors,
            cost_factorized_Xt=target_factors,
            numItermax=steps,
            numItermax_dykstra=_PROJECTION_STEPS,
            stopThr=0,  # its test passes at once, on the plateau around the random start
            seed_init=seed % 2**32,
            warn=False,
        )
    plan = checked_plan((left / mass) @ right.T, source.weights, target.weights, "try another rank or seed")
    return Coupling(plan, source, target)


def _factors(distances: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Two (n, k) tables with first @ second.T ∝ distances; POT's own factors are of squared Euclidean distances."""
    basis = rng.normal(size=(len(distances), _DISTANCE_RANK))
    for _ in range(2):
        basis = np.linalg.qr(distances @ basis).Q
    return basis, _SHRINKAGE * distances @ basis
