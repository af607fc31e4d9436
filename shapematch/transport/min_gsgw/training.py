"""Train the lift h and the top cuts of the slicer f by gradient, through an annealed LapSum relaxation of the sort."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch

from shapematch.transport.lapsum import soft_slots, tree_slots

from .growth import TopCuts

_LINEAR_LEVELS = np.linspace(0, 1, 17)[1:-1]
_MOMENTUM = 0.7


@dataclass(frozen=True, eq=False)
class Training:
    """The fixed inputs, each for the source and then the target."""

    profiles: tuple[np.ndarray, np.ndarray]  # (n, k)
    weights: tuple[np.ndarray, np.ndarray]  # (n,)
    distances: tuple[np.ndarray, np.ndarray]  # (n, n), at any scale
    linear: bool


@dataclass(frozen=True, eq=False)
class Parameters:
    matrices: tuple[np.ndarray, np.ndarray]  # (k, dimension) of the two lifts; the source's is h
    top: TopCuts


def train(
    training: Training, start: Parameters, alphas: np.ndarray, lift_rate: float, cut_rate: float
) -> Iterator[Parameters]:
    """Yield the parameters after a step at each α. The rates are in units of α: how far lifted points and cuts move."""
    profiles, weights, distances, matrices = (
        [torch.tensor(array, dtype=torch.float32) for array in pair]
        for pair in (training.profiles, training.weights, training.distances, start.matrices)
    )
    lifted_target = profiles[1] @ matrices[1]
    matrix, directions = matrices[0], torch.tensor(start.top.directions)
    lift_speed, cut_speed = torch.zeros_like(matrix), torch.zeros_like(directions)
    for alpha in map(float, alphas):
        with torch.enable_grad():
            moving = matrix.clone().requires_grad_(), directions.clone().requires_grad_()
            slots = [
                slot_masses(moving[1] @ lifted.T, mass, start.top.fractions, alpha, training.linear)
                for lifted, mass in zip((profiles[0] @ moving[0], lifted_target), weights, strict=True)
            ]
            lift_slope, cut_slope = torch.autograd.grad(soft_loss(*slots, *distances), moving)
        lift_speed = _MOMENTUM * lift_speed + lift_slope
        cut_speed = _MOMENTUM * cut_speed + cut_slope - directions * (cut_slope * directions).sum(1, keepdim=True)
        travel = (weights[0] @ (profiles[0] @ lift_speed).square().sum(1)).sqrt()
        matrix = matrix - lift_rate * alpha * lift_speed / travel.clamp(min=1e-30)
        directions = _unit(directions - cut_rate * alpha * _unit(cut_speed))
        yield Parameters((matrix.numpy(), start.matrices[1]), TopCuts(directions.numpy(), start.top.fractions))


def slot_masses(
    projections: torch.Tensor, weights: torch.Tensor, fractions: np.ndarray, alpha: float, linear: bool
) -> torch.Tensor:
    """(slots, n): each point's mass in each stretch of the soft order, from its (cuts, n) projections."""
    if linear:
        return soft_slots(projections[0], weights, _LINEAR_LEVELS, alpha) * weights
    return tree_slots(projections[None], weights[None], fractions, alpha)[0]


def soft_loss(
    source_slots: torch.Tensor,
    target_slots: torch.Tensor,
    source_distances: torch.Tensor,
    target_distances: torch.Tensor,
) -> torch.Tensor:
    """The GW loss, less its constant terms, of the plan that pairs all mass within each slot: −2⟨CTD, T⟩."""
    shares = source_slots / source_slots.detach().sum(1, keepdim=True)
    return -2 * ((shares @ source_distances @ shares.T) * (target_slots @ target_distances @ target_slots.T)).sum()


def _unit(rows: torch.Tensor) -> torch.Tensor:
    return torch.nn.functional.normalize(rows, dim=1, eps=1e-30)
