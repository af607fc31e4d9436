"""LapSum (Struski, Bednarczyk, Podolak, Tabor 2025): a soft sort with a closed form, here with weights.

Each score is blurred by a Laplace distribution of width α. The mixture F(t) = Σ weight·Φ((t − score)/α) is strictly
increasing, and cutting it at F⁻¹(level) puts exactly `level` of the mass below the cut, at every α.
"""

import numpy as np
import torch

from shapematch.jit import kernel

_NARROWING = 0.75  # of a tree's node, and so of α, from one level to the next


def laplace_cdf(values: torch.Tensor) -> torch.Tensor:
    # Written with abs(), autograd would find a slope of 0 at 0, where it is ½.
    below = values < 0
    tail = torch.where(below, values, -values).clamp(min=-40).exp() / 2
    return torch.where(below, tail, 1 - tail)


def mass_below(scores: torch.Tensor, weights: torch.Tensor, levels: np.ndarray, alpha: float) -> torch.Tensor:
    """(rows, k, n): how much of each point lies below each of k cuts, for (rows, n) scores and weights.

    `levels` is (rows, k): the increasing shares of its row's mass, in (0, 1), that each cut leaves below it.
    Differentiable in scores and weights.
    """
    values, mass = (tensor.detach().cpu().numpy().astype(np.float64) for tensor in (scores, weights))
    cuts = torch.from_numpy(quantiles(values, mass, levels, alpha)).to(scores)
    offsets = (cuts[:, :, None] - scores[:, None, :]) / alpha
    # One Newton step on F(t) = level leaves the value as it is, and gives the cuts their implicit derivative.
    excess = ((laplace_cdf(offsets) - scores.new_tensor(levels)[:, :, None]) * weights[:, None, :]).sum(dim=2)
    with torch.no_grad():
        slope = (offsets.abs().clamp(max=40).neg().exp() * weights[:, None, :]).sum(dim=2) / 2
    return laplace_cdf(offsets - ((excess - excess.detach()) / slope)[:, :, None])


def soft_slots(scores: torch.Tensor, weights: torch.Tensor, levels: np.ndarray, alpha: float) -> torch.Tensor:
    """(k + 1, n): the soft sort of (n,) points into the slots between k increasing levels. Each column sums to 1."""
    below = mass_below(scores[None], weights[None], levels[None], alpha)[0]
    return torch.diff(below, dim=0, prepend=torch.zeros_like(scores)[None], append=torch.ones_like(scores)[None])


def tree_slots(scores: torch.Tensor, weights: torch.Tensor, fractions: np.ndarray, alpha: float) -> torch.Tensor:
    """(b, cuts + 1, n): each point's mass in each leaf of a full binary tree, for b sets with (b, n) weights.

    `scores` are (b, cuts, n), level by level. Each cut selects its share in `fractions` of its node's mass, so a leaf
    holds the same mass in every set.
    """
    masses = weights[:, None]
    while (nodes := masses.shape[1]) <= len(fractions):
        level = slice(nodes - 1, 2 * nodes - 1)
        shares = np.tile(fractions[level], len(masses))[:, None]
        below = mass_below(scores[:, level].flatten(0, 1), masses.flatten(0, 1), shares, alpha).view_as(masses)
        masses = torch.stack([masses * below, masses * (1 - below)], dim=2).flatten(1, 2) + 1e-20
        alpha *= _NARROWING
    return masses


@kernel
def quantiles(scores: np.ndarray, weights: np.ndarray, levels: np.ndarray, alpha: float) -> np.ndarray:
    """(rows, k) values of F⁻¹ at the increasing (rows, k) shares `levels` of each row's mass."""
    cuts = np.empty(levels.shape)
    for row in range(len(scores)):
        present = np.flatnonzero(weights[row] > 1e-12 * weights[row].max())
        order = present[np.argsort(scores[row][present])]
        mass = weights[row][order]
        _invert(scores[row][order], mass / mass.sum(), levels[row], alpha, cuts[row])
    return cuts


@kernel
def _invert(scores: np.ndarray, weights: np.ndarray, levels: np.ndarray, alpha: float, cuts: np.ndarray) -> None:
    """Between two neighbouring scores F is a constant plus two exponentials, so F = level is a quadratic."""
    count = len(scores)
    decay = np.exp((scores[:-1] - scores[1:]) / alpha)
    from_left, from_right, cumulative = weights.copy(), weights.copy(), np.cumsum(weights)
    for k in range(1, count):
        from_left[k] += decay[k - 1] * from_left[k - 1]
        from_right[count - 1 - k] += decay[count - 1 - k] * from_right[count - k]
    k = 0
    for j, level in enumerate(levels):
        while k < count and cumulative[k] + (from_right[k] - from_left[k] - weights[k]) / 2 < level:
            k += 1
        if k == 0:
            cuts[j] = scores[0] + alpha * np.log(2 * level / from_right[0])
        elif k == count:
            cuts[j] = scores[-1] - alpha * np.log(2 * (1 - level) / from_left[-1])
        else:
            left, right, surplus = from_left[k - 1], from_right[k], level - cumulative[k - 1]
            root = np.sqrt(surplus**2 + left * right * decay[k - 1])
            if abs(surplus) < 1e-15:
                cuts[j] = (scores[k - 1] + scores[k] + alpha * np.log(left / right)) / 2
            elif surplus > 0:
                cuts[j] = scores[k] + alpha * np.log((root + surplus) / right)
            else:
                cuts[j] = scores[k - 1] - alpha * np.log((root - surplus) / left)
