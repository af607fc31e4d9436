"""The best linear map for a given plan, in closed form."""

import math

import torch


def best_map(moments: torch.Tensor, p: float, proper: bool = False) -> torch.Tensor:
    """The (..., e, d) P that maximises ⟨M, P⟩ with ‖singular values‖_p ≤ min(d, e)^(1/p), the identity's norm.

    M = Σ T[i,j] y_j x_iᵀ. With `proper`, a square P never has a negative determinant.
    """
    left, values, right = torch.linalg.svd(moments, full_matrices=False)
    if p == math.inf:
        spectrum = torch.ones_like(values)
    elif p == 1:
        spectrum = torch.zeros_like(values)
        spectrum[..., 0] = values.shape[-1]
    else:
        spectrum = ((values + 1e-30) / (values[..., :1] + 1e-30)) ** (1 / (p - 1))
        spectrum = spectrum / (spectrum**p).mean(dim=-1, keepdim=True) ** (1 / p)
    if proper and moments.shape[-1] == moments.shape[-2]:
        spectrum[..., -1] *= torch.linalg.det(left @ right).sign()
    return left * spectrum[..., None, :] @ right
