"""The small plan that the lift h starts from: entropic GW between a few anchors of each space, from many starts."""

from itertools import product

import numpy as np
import torch

from shapematch.geometry.measures import mean_by
from shapematch.transport import multistart
from shapematch.transport.marginals import centred, positive
from shapematch.transport.sinkhorn import sinkhorn
from shapematch.transport.space import Space
from shapematch.transport.starts import unit_distances
from shapematch.transport.subsets import leading_subset

ANCHORS = 256
_COARSE_ANCHORS = 96
_COARSE_RANK, _FINE_RANK = 24, 32
_PAIRINGS, _FINALISTS = 32, 6
_COARSE_EPSILONS, _FINE_EPSILONS = np.geomspace(0.012, 0.003, 10), np.geomspace(0.005, 0.001, 8)


def best_anchor_plan(
    source: Space,
    target: Space,
    device: torch.device,
    orientations: tuple[np.ndarray, np.ndarray] | None = None,
    mirror: bool = False,
) -> np.ndarray:
    """The (k, l) plan of least loss between points in farthest-point order. No coordinates enter.

    `orientations` are (k, k) and (l, l) tables that a mirror negates. The plan keeps their sign, unless `mirror` is
    True and the other sign fits better.
    """
    tables = orientations or (np.zeros((len(source),) * 2), np.zeros((len(target),) * 2))
    first, second = _Scales(source, tables[0], device), _Scales(target, tables[1], device)
    gains = torch.tensor(_starting_gains(first.few, second.few), dtype=torch.float32, device=device)
    weights = first.coarse.weights, second.coarse.weights
    starts = sinkhorn(gains, *weights, torch.zeros_like(gains[:, 0]), 0.02, 15)[0]
    hands = [(first.coarse, first.fine)]
    if mirror:
        hands.append((first.coarse.mirrored(), first.fine.mirrored()))
    found: list[tuple[float, torch.Tensor]] = []
    for coarse, fine in hands:
        plans = multistart.descend(coarse, second.coarse, starts, _COARSE_EPSILONS)
        densities = plans[_distinct(plans, multistart.losses(coarse, second.coarse, plans))] / torch.outer(*weights)
        plans = densities[:, first.cells][:, :, second.cells] * torch.outer(fine.weights, second.fine.weights)
        plans = multistart.descend(fine, second.fine, plans, _FINE_EPSILONS)
        found += zip(multistart.losses(fine, second.fine, plans).tolist(), plans, strict=True)
    return min(found, key=lambda pair: pair[0])[1].cpu().numpy().astype(np.float64)


class _Scales:
    """One space's anchors in the form that the solver takes: all of them, and the first few with the rest's mass."""

    def __init__(self, space: Space, orientation: np.ndarray, device: torch.device) -> None:
        subset = leading_subset(space, _COARSE_ANCHORS)
        count = len(subset.indices)
        self.few, self.cells = space.subset(subset.indices, subset.weights), subset.cells
        few_orientation = mean_by(subset.cells, orientation[:, :count], space.weights, count)
        self.coarse = _structure(self.few, few_orientation, _COARSE_RANK).to(device)
        self.fine = _structure(space, orientation, _FINE_RANK).to(device)


def _structure(space: Space, orientation: np.ndarray, rank: int) -> multistart.Structure:
    """The exponential sees fine detail; the plain distances lead to the optimum of the loss that min-GSGW minimises."""
    distances, weights = unit_distances(space), positive(space.weights)
    kernel, roots = 2 * np.exp(distances / -0.35) - distances, np.sqrt(weights)[:, None]
    reading = roots * multistart.leading_basis(roots * kernel * roots.T, rank)
    parts = weights, reading / roots**2, kernel @ reading, 1.5 * orientation @ reading
    return multistart.Structure(*(torch.tensor(part, dtype=torch.float32) for part in parts))


def _starting_gains(source: Space, target: Space) -> np.ndarray:
    """(starts, k, l): likely pairings of the extremities, and each way to align the three main axes."""
    first, second = unit_distances(source), unit_distances(target)
    pairings = multistart.extremity_pairings(first, second, _PAIRINGS)
    by_extremities = first[:, : pairings.shape[1]] @ second[pairings] / 2
    source_axes, target_axes = _main_axes(first, source.weights), _main_axes(second, target.weights)
    by_axes = (source_axes * np.array(list(product((1, -1), repeat=3)))[:, None]) @ target_axes.T
    return centred(np.concatenate([by_extremities, by_axes]), source.weights, target.weights)


def _main_axes(distances: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(k, 3) coordinates by classical scaling, each signed so that the first point is on its positive side."""
    values, vectors = np.linalg.eigh(centred(-(distances**2) / 2, weights, weights))
    axes = (vectors * np.sqrt(values.clip(0)) * np.where(vectors[0] < 0, -1, 1))[:, :-4:-1]
    return np.pad(axes, ((0, 0), (0, 3 - axes.shape[1])))


def _distinct(plans: torch.Tensor, losses: torch.Tensor) -> list[int]:
    """The best few plans, leaving out any that mostly overlaps a better one."""
    flat = torch.nn.functional.normalize(plans.flatten(1), dim=1)
    alike = (flat @ flat.T > 0.9).tolist()
    kept: list[int] = []
    for index in losses.argsort(stable=True).tolist():
        if not any(alike[index][other] for other in kept):
            kept.append(index)
    return kept[:_FINALISTS]
