"""Train the lift h by gradient descent on the GW loss of the LapSum plan, under a new random tree at each step."""

from typing import NamedTuple

import numpy as np

from shapematch.transport.lapsum import SoftSlots, soft_sort
from shapematch.transport.loss import squared_gaps
from shapematch.transport.multistart import leading_basis
from shapematch.transport.sinkhorn import sinkhorn

from .lift import Profiles

_ALPHAS = 0.3, 0.2  # first and last
_DEPTHS = 5.6, 7.4
_STEP_LENGTHS = 0.03, 0.005  # the root mean square move of the lifted points, which have unit variance
_MOMENTUM, _BALANCING, _RIDGE = 0.5, 0.5, 1e-5
_AVERAGING = 0.7  # of the iterates, since each random tree adds its own noise
_RANK = 32
_SOFTNESS, _SWEEPS = (8, 4), 30  # ε, in mean squared distances to the nearest target point


class LossTerms(NamedTuple):
    """What the loss needs of one space. Its distances are about `left` @ `right`.T."""

    left: np.ndarray  # (n, r)
    right: np.ndarray  # (n, r)
    features: np.ndarray | None  # (n, c)

    @classmethod
    def of(cls, distances: np.ndarray, features: np.ndarray | None) -> "LossTerms":
        basis = leading_basis(distances, _RANK)
        return cls(distances @ basis, basis, None if features is None else features.astype(distances.dtype))


def soft_gradient(source: SoftSlots, target: SoftSlots, ours: LossTerms, theirs: LossTerms) -> np.ndarray:
    """(n, k) the gradient, in the lifted source points, of the loss of the plan that pairs all mass within each slot.

    Up to a constant the loss is −2⟨CTD, T⟩ − 2 Σ T[i,j] ⟨p_i, q_j⟩, for features p and q.
    """
    shares = target.masses / target.masses.sum(axis=1, keepdims=True)
    slopes = -4 * (shares @ theirs.left) @ ((shares @ theirs.right).T @ (source.masses @ ours.left)) @ ours.right.T
    if ours.features is not None and theirs.features is not None:
        slopes -= 2 * (shares @ theirs.features) @ ours.features.T
    return source.backpropagate(slopes)


def train_lift(
    profiles: Profiles,
    matrix: np.ndarray,
    places: np.ndarray,
    target_weights: np.ndarray,
    terms: tuple[LossTerms, LossTerms],
    steps: int,
    balance: bool,
    rng: np.random.Generator,
) -> np.ndarray:
    """h's matrix after `steps` steps from `matrix`, against the (m, k) `places` of the target's points.

    LapSum cuts each side at its own quantile. With `balance`, each step also moves the source's share of each slot
    toward the target's, so that the two quantiles meet and one threshold serves both.
    """
    weights = profiles.weights.astype(np.float32)
    fit, velocity, average = profiles.regression(_RIDGE), np.zeros_like(matrix), matrix
    deepest = max(1, min(len(weights), len(places)).bit_length() - 3)
    first, last = np.transpose([_ALPHAS, _DEPTHS, _STEP_LENGTHS])
    for alpha, depth, length in np.geomspace(first, last, steps).tolist():
        points = profiles.values @ matrix, places
        source, target = soft_sort(points, (weights, target_weights), min(round(depth), deepest), alpha, rng)
        # Regressing the moves on the profiles preconditions the gradient, and keeps h smooth.
        velocity = _MOMENTUM * velocity - fit @ (soft_gradient(source, target, *terms) / weights[:, None])
        speed = float(np.sqrt(weights @ np.square(profiles.values @ velocity).sum(axis=1)))
        matrix = matrix + length / (speed + 1e-12) * velocity
        if balance:
            matrix += _BALANCING * fit @ (source.masses.T @ (target.means() - source.means()) / weights[:, None])
        average = matrix + _AVERAGING * (average - matrix)
    return average


def balance_lift(profiles: Profiles, matrix: np.ndarray, places: np.ndarray, target_weights: np.ndarray) -> np.ndarray:
    """h's matrix, bent a little so that the lifted source has the target's density.

    A tree cannot pass a surplus from neighbour to neighbour: one point too many in a tail sends its tip anywhere.
    """
    rows, columns, fit = (
        profiles.weights.astype(np.float32),
        target_weights.astype(np.float32),
        profiles.regression(_RIDGE),
    )
    for softness in _SOFTNESS:
        lifted = profiles.values @ matrix
        gaps = squared_gaps(lifted, places)
        epsilon = softness * max(float(rows @ gaps.min(axis=1)), 1e-5)
        plan = sinkhorn(-gaps, rows, columns, epsilon * np.log(columns), epsilon, _SWEEPS)[0]
        # Measured at the target's points and carried back, so that the blur does not shrink the set.
        misses = places - plan.T @ lifted / columns[:, None]
        matrix = matrix + fit @ (plan @ misses / plan.sum(axis=1, keepdims=True))
    return matrix
