"""Plans worth trying: Gromov-Wasserstein from many starts on a few samples, and the best of them on more."""

import numpy as np
import torch

from shapematch.matching.prepare.prepared import Prepared
from shapematch.matching.prepare.sampling import FEW_SAMPLES
from shapematch.transport.multistart import descend, extremity_pairings, losses
from shapematch.transport.sinkhorn import sinkhorn

STARTS_PER_PLAN, LIFTED_PER_PLAN = 10, 1.5  # for each plan that is asked for
START_EPSILON = 0.02
FIRST_EPSILONS, LAST_EPSILONS = np.geomspace(0.006, 0.004, 6), np.geomspace(0.004, 0.002, 4)
# Two plans differ when they send this share of the mass this many mean distances apart: a limb, rather than a jitter.
DISTINCT_SHARE, DISTINCT_DISTANCE = 0.05, 0.5
HALF_TURNS = np.array([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]], np.float32)


def _squared_gaps(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """(..., n, m) between (..., n, d) and (..., m, d) rows."""
    own = (ours**2).sum(axis=-1)[..., :, None] + (theirs**2).sum(axis=-1)[..., None, :]
    return own - 2 * ours @ theirs.swapaxes(-1, -2)


def _pairing_costs(ours: np.ndarray, theirs: np.ndarray, count: int) -> np.ndarray:
    pairings = extremity_pairings(ours, theirs, count)
    paired = pairings.shape[1]
    return _squared_gaps(ours[:, :paired], theirs[pairings].swapaxes(1, 2)) / paired


def _start_costs(source: Prepared, target: Prepared, mirrored: bool, count: int) -> np.ndarray:
    """(starts, n, m): ways to pair the extremities, and ways to line up the principal axes."""
    ours, theirs = (shape.sampling.distances[:FEW_SAMPLES, :FEW_SAMPLES] for shape in (source, target))
    # Both ways round, as only one of the shapes may have clear extremities.
    by_extremities = _pairing_costs(ours, theirs, count // 2), _pairing_costs(theirs, ours, count // 2).swapaxes(1, 2)
    ours, theirs = (shape.surface.proxy.points[shape.sampling.on_proxy[:FEW_SAMPLES]] for shape in (source, target))
    by_axes = 2 * _squared_gaps(ours * HALF_TURNS[:, None] * (-1 if mirrored else 1), theirs)
    return np.concatenate([*by_extremities, by_axes], dtype=np.float32)


def _distinct(
    plans: torch.Tensor, scores: torch.Tensor, weights: torch.Tensor, distances: np.ndarray, keep: int
) -> list[int]:
    images, shares = plans.cpu().numpy().argmax(axis=2), weights.cpu().numpy()
    kept: list[int] = []
    for index in scores.argsort(stable=True).tolist():
        if (
            len(kept) < keep
            and ((distances[images[index], images[kept]] > DISTINCT_DISTANCE) @ shares > DISTINCT_SHARE).all()
        ):
            kept.append(index)
    return kept


def proposed_plans(
    source: Prepared,
    target: Prepared,
    features: list[np.ndarray] | None,
    mirrored: bool,
    keep: int,
    device: torch.device,
) -> list[tuple[np.ndarray, float]]:
    """At most `keep` distinct (n, m) plans between the shapes' samples, each with its loss."""
    few, many = (part.to(device) for part in source.structures)
    their_few, their_many = (part.to(device) for part in target.structures)
    if mirrored:
        few, many = few.mirrored(), many.mirrored()
    rows, columns = len(few.weights), len(their_few.weights)
    gain = -torch.from_numpy(_start_costs(source, target, mirrored, STARTS_PER_PLAN * keep)).to(device)
    bonus = None if features is None else -torch.from_numpy(_squared_gaps(*features)).to(device)
    few_bonus = None if bonus is None else bonus[:rows, :columns]
    if few_bonus is not None:
        gain += few_bonus
    plans, _ = sinkhorn(gain, few.weights, their_few.weights, gain.new_zeros(columns), START_EPSILON, 15)
    plans = descend(few, their_few, plans, FIRST_EPSILONS, bonus=few_bonus)
    scores = losses(few, their_few, plans, few_bonus)
    plans = plans[_distinct(plans, scores, few.weights, target.sampling.distances, int(LIFTED_PER_PLAN * keep))]

    ours, theirs = (torch.from_numpy(shape.sampling.parents(FEW_SAMPLES)).to(device) for shape in (source, target))
    plans = plans[:, ours][:, :, theirs] * (many.weights / few.weights[ours])[:, None]
    plans *= their_many.weights / their_few.weights[theirs]
    plans = descend(many, their_many, plans, LAST_EPSILONS, sweeps=10, bonus=bonus)
    scores = losses(many, their_many, plans, bonus)
    kept = _distinct(plans, scores, many.weights, target.sampling.distances, keep)
    return list(zip(plans[kept].cpu().numpy(), scores[kept].tolist(), strict=True))
