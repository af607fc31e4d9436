"""Entropic Gromov-Wasserstein from many starts at once, on a kernel of the distances and an orientation channel.

With K = height·exp(−d / reach) − slope·(d − 1), and an orientation table A that changes sign under a mirror, a plan T
is scored by ‖K₁ − K₂‖²_T + ‖A₁ − A₂‖²_T, where ‖X − Y‖²_T = Σ (X_ik − Y_jl)² T_ij T_kl. Both tables are held at low
rank.
"""

from dataclasses import dataclass, replace
from functools import cache
from itertools import permutations

import numpy as np
import torch

from shapematch.transport.sinkhorn import sinkhorn


def leading_basis(table: np.ndarray, rank: int) -> np.ndarray:
    """(k, rank) orthonormal columns near the leading right singular vectors of an (n, k) table, strongest first.

    Subspace iteration from the first rows, which for farthest-point samples are a good start already.
    """
    basis = np.linalg.qr(table.T @ (table @ table[: rank + 4].T))[0]
    projected = table @ basis
    return basis @ np.linalg.eigh(projected.T @ projected)[1][:, ::-1][:, :rank]


@dataclass(frozen=True)
class Structure:
    """n weighted points whose tables are K ≈ kernel · basisᵀ and A ≈ orientation · basisᵀ; all three are (n, r)."""

    weights: torch.Tensor
    basis: torch.Tensor
    kernel: torch.Tensor
    orientation: torch.Tensor

    def mirrored(self) -> "Structure":
        return replace(self, orientation=-self.orientation)

    def to(self, device: torch.device) -> "Structure":
        return Structure(*(part.to(device) for part in (self.weights, self.basis, self.kernel, self.orientation)))

    def energies(self, mass: torch.Tensor) -> torch.Tensor:
        """(s, n): half the slope of Σ (K_ik² + A_ik²) p_i p_k at each of (s, n) marginals p."""
        squares = (self.kernel @ self.basis.T).square() + (self.orientation @ self.basis.T).square()
        return mass @ ((squares + squares.T) / 2)


def structure_of(
    distances: np.ndarray,
    weights: np.ndarray,
    orientation: np.ndarray | None,
    rank: int,
    reach: float = 0.35,
    orientation_weight: float = 2.0,
    height: float = 3.0,
    slope: float = 0.0,
) -> Structure:
    """From (n, n) distances whose mean is about 1. Without an orientation table, mirror images score alike."""
    roots = np.sqrt(weights / weights.sum()).astype(np.float32)
    kernel = (height * np.exp(distances / -reach) - slope * (distances - 1)).astype(np.float32)
    turning = np.zeros_like(kernel) if orientation is None else orientation_weight * orientation.astype(np.float32)
    directions = leading_basis(roots[:, None] * kernel * roots, rank)
    reading = directions * roots[:, None]
    parts = roots**2, directions / np.maximum(roots, 1e-12)[:, None], kernel @ reading, turning @ reading
    return Structure(*(torch.from_numpy(np.ascontiguousarray(part, np.float32)) for part in parts))


def gains(source: Structure, target: Structure, plans: torch.Tensor) -> torch.Tensor:
    """(s, n, m) 2·K₁TK₂ + A₁TA₂ᵀ + A₁ᵀTA₂: what mass at each entry earns, given each of (s, n, m) plans."""
    on_basis, on_turning = (plans @ torch.cat([target.basis, target.orientation], 1)).chunk(2, dim=2)
    forward, backward = source.basis.T @ on_basis, source.orientation.T @ on_turning
    left = torch.cat([2 * source.kernel @ forward, source.orientation @ forward, source.basis @ backward], 2)
    return left @ torch.cat([target.kernel, target.orientation, target.basis], 1).T


def losses(
    source: Structure, target: Structure, plans: torch.Tensor, bonus: torch.Tensor | None = None
) -> torch.Tensor:
    """(s,) the score of each plan, over its own marginals."""
    rows, columns = plans.sum(2), plans.sum(1)
    own = (source.energies(rows) * rows).sum(1) + (target.energies(columns) * columns).sum(1)
    return own - ((gains(source, target, plans) + (0 if bonus is None else 2 * bonus)) * plans).sum((1, 2))


def descend(
    source: Structure,
    target: Structure,
    plans: torch.Tensor,
    epsilons: np.ndarray,
    sweeps: int = 15,
    bonus: torch.Tensor | None = None,
) -> torch.Tensor:
    """Improve (s, n, m) plans, one step for each ε. `bonus` is a further (n, m) gain, from features or pins."""
    duals = float(epsilons[0]) * target.weights.log() - target.energies(target.weights[None])
    for epsilon in epsilons:
        gain = gains(source, target, plans)
        if bonus is not None:
            gain += bonus
        plans, duals = sinkhorn(gain, source.weights, target.weights, duals, float(epsilon), sweeps)
    return plans


@cache
def _arrangements(choices: int, count: int) -> np.ndarray:
    return np.array(list(permutations(range(choices), count)))


def extremity_pairings(source: np.ndarray, target: np.ndarray, keep: int, count: int = 4, among: int = 8) -> np.ndarray:
    """(keep, count) target points for the first source points, least distorting first.

    The distances are between farthest-point samples, whose first few are the shape's extremities.
    """
    count = min(count, len(source), len(target))
    pairings = _arrangements(min(among, len(target)), count)
    distortion = (target[pairings[:, :, None], pairings[:, None, :]] - source[:count, :count]) ** 2
    return pairings[np.argsort(distortion.sum(axis=(1, 2)), kind="stable")[:keep]]
