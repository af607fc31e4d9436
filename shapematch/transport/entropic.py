"""Entropic Gromov-Wasserstein (Peyré, Cuturi, Solomon 2016). POT's gives an all-zero plan at small ε; this does not."""

import numpy as np
import torch

from shapematch.arguments import require_count, require_positive

from .coupling import Coupling
from .loss import feature_costs
from .marginals import centred, checked_plan, positive
from .options import require_dense_size
from .sinkhorn import sinkhorn
from .space import Space
from .starts import checked_start, default_start, unit_distances

_FIRST_EPSILON, _COOLING = 0.1, 0.7
_LEAST_EPSILON = 1e-6  # the entropy then changes the loss by less than the marginals' tolerance does
_SWEEPS, _PATIENCE, _ROUNDS = 30, 4, 50
LOOSE, TIGHT = 2e-3, 2e-5  # tolerances, in misplaced mass
_REACH = 5.0  # of a Newton step, in units of ε


def solve(
    source: Space,
    target: Space,
    *,
    epsilon: float = 0.005,
    steps: int = 100,
    start: np.ndarray | None = None,
    seed: int = 0,
    device: str = "cpu",
) -> Coupling:
    """Repeat T ← Sinkhorn(gradient of the loss at T, ε), with ε in units of the product of the two mean distances.

    With no `start`, ε is lowered to its value step by step; `steps` more follow at most.
    """
    require_dense_size("sinkhorn", source, target)
    require_positive(epsilon=epsilon)
    require_count(steps=steps)
    epsilon, dtype = precision_for(epsilon)
    first = default_start(source, target, seed) if start is None else checked_start(start, source, target)
    arrays = unit_distances(source), unit_distances(target), positive(source.weights), positive(target.weights), first
    source_distances, target_distances, rows, columns, plan, costs = (
        torch.tensor(array, dtype=dtype, device=device) for array in (*arrays, feature_costs(source, target))
    )
    potential = torch.zeros_like(columns)
    current = max(epsilon, _FIRST_EPSILON if start is None else _FIRST_EPSILON / 10)
    while steps:
        # Whatever is constant along a row or column belongs in the potentials, where it costs no precision.
        gain = centred(4 * source_distances @ plan @ target_distances - costs, rows, columns)
        previous = plan
        plan, potential = soft_transport(gain, rows, columns, potential, current, LOOSE)
        if current == epsilon:
            steps = 0 if (plan - previous).abs().sum() < LOOSE else steps - 1
        current = max(epsilon, current * _COOLING)
    plan = soft_transport(gain, rows, columns, potential, epsilon, TIGHT)[0]
    return Coupling(checked_plan(plan.cpu().numpy(), source.weights, target.weights, "raise epsilon"), source, target)


def precision_for(epsilon: float) -> tuple[float, torch.dtype]:
    """ε raised to the least that works, and the precision that it needs."""
    return max(float(epsilon), _LEAST_EPSILON), torch.float32 if epsilon >= 1e-3 else torch.float64


def soft_transport(
    gain: torch.Tensor, rows: torch.Tensor, columns: torch.Tensor, potential: torch.Tensor, epsilon: float, error: float
) -> tuple[torch.Tensor, torch.Tensor]:
    """Sinkhorn until the marginals are within `error`. At small ε it crawls, so damped Newton steps help it along."""
    for attempt in range(_ROUNDS):
        plan, potential = sinkhorn(gain, rows, columns, potential, epsilon, _SWEEPS)
        shares = plan / plan.sum(dim=1, keepdim=True)
        sums = rows @ shares
        misplaced = float((columns - sums).abs().sum())
        if misplaced < error:
            break
        if attempt == _PATIENCE and misplaced > 10 * LOOSE and epsilon < _FIRST_EPSILON:
            # The gain has moved too far for this ε to follow; a softer problem finds the way.
            potential = soft_transport(gain, rows, columns, potential, 4 * epsilon, LOOSE)[1]
            continue
        shares = shares.masked_fill_(shares < 1e-12, 0)
        curvature = torch.diag(sums + 0.1 * misplaced * columns + 1e-5 * sums) - shares.T * rows @ shares
        potential = potential + epsilon * torch.linalg.solve(curvature, columns - sums).clamp(-_REACH, _REACH)
    return plan, potential
