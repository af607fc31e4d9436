"""Alternate Sinkhorn for the plan with the closed form for the map, from a batch of maps at once."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from shapematch.transport.marginals import positive
from shapematch.transport.sinkhorn import sinkhorn

from .schatten import best_map


@dataclass(frozen=True)
class TensorCloud:
    """(n, d) float32 points, centred and of unit mean square length, with (n,) positive weights."""

    points: torch.Tensor
    weights: torch.Tensor

    @classmethod
    def of(cls, points: np.ndarray, weights: np.ndarray, device: torch.device | str = "cpu") -> "TensorCloud":
        return cls(*(torch.tensor(array, dtype=torch.float32, device=device) for array in (points, positive(weights))))

    def covariance(self) -> torch.Tensor:
        return self.points.T * self.weights @ self.points


@dataclass(frozen=True)
class Alternation:
    """For each of s starts: its (e, d) map, (n, m) plan, and objective ⟨M, P⟩, which is 1 for a perfect rigid fit."""

    maps: torch.Tensor
    plans: torch.Tensor
    objectives: torch.Tensor


def alternate(
    source: TensorCloud,
    target: TensorCloud,
    maps: torch.Tensor,
    epsilons: Sequence[float] | np.ndarray,
    norms: Sequence[float] | np.ndarray,
    proper: bool,
    sweeps: int,
) -> Alternation:
    """One step for each ε and Schatten p in `norms`. ε is in standard deviations of ⟨Px, y⟩ over all pairs, which
    makes one schedule fit any p and any dimension."""
    covariances = source.covariance(), target.covariance()
    potentials = None
    for epsilon, p in zip(epsilons, norms, strict=True):
        spread = (maps @ covariances[0] * (covariances[1] @ maps)).sum((1, 2)).sqrt().clamp(min=1e-12)[:, None]
        if potentials is None:  # the exact potential where the two sets coincide
            potentials = -target.points.square().sum(1) / 2 / spread
        gains = source.points @ (maps.mT / spread[:, None]) @ target.points.T
        plans, potentials = sinkhorn(gains, source.weights, target.weights, potentials, float(epsilon), sweeps)
        moments = (source.points.T @ plans @ target.points).mT
        maps = best_map(moments, float(p), proper)
    # The rows' sums are not exact yet; uncorrected, a plan would gain by favouring the outer points.
    surplus = ((plans.sum(2) - source.weights) * (source.points @ maps.mT).square().sum(2)).sum(1)
    return Alternation(maps, plans, (moments * maps).sum((1, 2)) - surplus / 2)
