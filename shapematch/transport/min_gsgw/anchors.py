"""The small plan that the lift h starts from: entropic GW between a few anchors of each space, from many starts."""

from itertools import product

import numpy as np
import torch

from shapematch.transport import multistart
from shapematch.transport.marginals import positive
from shapematch.transport.sinkhorn import sinkhorn
from shapematch.transport.space import Space
from shapematch.transport.starts import unit_distances
from shapematch.transport.subsets import leading_subset

ANCHORS = 256
_COARSE_ANCHORS = 96
_COARSE_RANK, _FINE_RANK = 24, 32
_PAIRINGS, _FINALISTS = 32, 4
_COARSE_EPSILONS, _FINE_EPSILONS = np.geomspace(0.012, 0.003, 10), np.geomspace(0.004, 0.001, 6)


def best_anchor_plan(source: Space, target: Space, device: torch.device) -> np.ndarray:
    """The (k, l) plan of least loss between points in farthest-point order. It depends on their distances alone."""
    subsets = leading_subset(source, _COARSE_ANCHORS), leading_subset(target, _COARSE_ANCHORS)
    few = [space.subset(part.indices, part.weights) for space, part in zip((source, target), subsets, strict=True)]
    coarse = _structure(few[0], _COARSE_RANK, device), _structure(few[1], _COARSE_RANK, device)
    gains = torch.tensor(_starting_gains(*few), dtype=torch.float32, device=device)
    plans = sinkhorn(gains, coarse[0].weights, coarse[1].weights, torch.zeros_like(gains[:, 0]), 0.02, 15)[0]
    plans = multistart.descend(*coarse, plans, _COARSE_EPSILONS)
    plans = plans[_distinct(plans, multistart.losses(*coarse, plans))]

    fine = _structure(source, _FINE_RANK, device), _structure(target, _FINE_RANK, device)
    densities = plans / torch.outer(coarse[0].weights, coarse[1].weights)
    plans = densities[:, subsets[0].cells][:, :, subsets[1].cells] * torch.outer(fine[0].weights, fine[1].weights)
    plans = multistart.descend(*fine, plans, _FINE_EPSILONS)
    return plans[multistart.losses(*fine, plans).argmin()].cpu().numpy().astype(np.float64)


def _structure(space: Space, rank: int, device: torch.device) -> multistart.Structure:
    return multistart.structure_of(unit_distances(space), positive(space.weights), None, rank).to(device)


def _starting_gains(source: Space, target: Space) -> np.ndarray:
    """(starts, k, l): likely pairings of the extremities, and each way to align the three main axes."""
    first, second = unit_distances(source), unit_distances(target)
    pairings = multistart.extremity_pairings(first, second, _PAIRINGS)
    by_extremities = first[:, : pairings.shape[1]] @ second[pairings] / 2
    source_axes, target_axes = _main_axes(first, source.weights), _main_axes(second, target.weights)
    by_axes = (source_axes * np.array(list(product((1, -1), repeat=3)))[:, None]) @ target_axes.T
    gains = np.concatenate([by_extremities, by_axes])
    gains -= (gains @ target.weights)[:, :, None]
    return gains - (source.weights @ gains)[:, None]


def _main_axes(distances: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(k, 3) coordinates by classical scaling, each signed so that the first point is on its positive side."""
    products = -(distances**2) / 2
    products -= (products @ weights)[:, None]
    products -= weights @ products
    values, vectors = np.linalg.eigh(products)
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
