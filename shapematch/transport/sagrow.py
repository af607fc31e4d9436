"""POT's sampled Gromov-Wasserstein, SaGroW (Kerdoncuff, Emonet, Sebban 2021)."""

import warnings

import numpy as np
import ot

from .coupling import Coupling
from .marginals import checked_plan, positive
from .options import require_count, require_dense_size, require_positive
from .space import Space
from .starts import unit_distances


def solve(
    source: Space, target: Space, *, draws: int = 10, epsilon: float = 0.1, steps: int = 80, seed: int = 0
) -> Coupling:
    """Each step estimates the gradient from `draws` entries of the plan, and moves by a KL step of size 1/ε."""
    require_dense_size("sagrow", source, target)
    require_count(draws=draws, steps=steps)
    require_positive(epsilon=epsilon)
    with warnings.catch_warnings(action="ignore"):  # inner solves that stop early are harmless; the result is checked
        try:
            plan = ot.gromov.sampled_gromov_wasserstein(
                unit_distances(source),
                unit_distances(target),
                positive(source.weights),
                positive(target.weights),
                lambda first, second: np.square(first - second),
                nb_samples_grad=min(int(draws), len(source)),
                epsilon=epsilon,
                max_iter=steps,
                random_state=int(seed),
            )
        except ValueError:  # a row of the plan underflowed, and POT cannot draw from it
            plan = np.zeros((len(source), len(target)))
    return Coupling(checked_plan(plan, source.weights, target.weights, "raise epsilon"), source, target)
