"""Entropic Gromov-Wasserstein (Peyré, Cuturi, Solomon 2016). POT's gives an all-zero plan at small ε; this does not."""

import numpy as np
import torch

from .coupling import Coupling
from .device import choose_device
from .marginals import positive, rounded_plan
from .options import require_count, require_dense_size, require_positive
from .sinkhorn import sinkhorn
from .space import Space
from .starts import checked_start, symmetry_breaker, unit_distances

_FIRST_EPSILON, _COOLING = 0.1, 0.7
_SWEEPS, _FINAL_ROUNDS = 30, 30
_SETTLED = 1e-4  # of the mass


def solve(
    source: Space,
    target: Space,
    *,
    epsilon: float = 0.005,
    steps: int = 100,
    start: np.ndarray | None = None,
    seed: int = 0,
    device: str = "auto",
) -> Coupling:
    """Repeat T ← Sinkhorn(gradient of the loss at T, ε), with ε in units of the product of the two mean distances.

    With no `start`, ε is lowered to its value step by step; `steps` more follow at most.
    """
    require_dense_size("sinkhorn", source, target)
    require_positive(epsilon=epsilon)
    require_count(steps=steps)
    first = symmetry_breaker(source, target, seed) if start is None else checked_start(start, source, target)
    dtype = torch.float32 if epsilon >= 1e-3 else torch.float64
    arrays = unit_distances(source), unit_distances(target), positive(source.weights), positive(target.weights), first
    source_distances, target_distances, *weights, plan = (
        torch.tensor(array, dtype=dtype, device=choose_device(device)) for array in arrays
    )
    potential = torch.zeros_like(weights[1])
    current = max(epsilon, _FIRST_EPSILON if start is None else _FIRST_EPSILON / 10)
    while steps:
        gain = 4 * source_distances @ plan @ target_distances
        # Whatever is constant along a row or column belongs in the potentials, where it costs no precision.
        gain -= (gain @ weights[1])[:, None]
        gain -= weights[0] @ gain
        previous = plan
        plan, potential = sinkhorn(gain, weights[0], weights[1], potential, current, _SWEEPS)
        if current == epsilon:
            steps = 0 if (plan - previous).abs().sum() < _SETTLED else steps - 1
        current = max(epsilon, current * _COOLING)
    for _ in range(_FINAL_ROUNDS):
        if (plan.sum(dim=1) - weights[0]).abs().sum() < _SETTLED:
            break
        plan, potential = sinkhorn(gain, weights[0], weights[1], potential, epsilon, _SWEEPS)
    return Coupling(rounded_plan(plan.cpu().numpy(), source.weights, target.weights), source, target)
