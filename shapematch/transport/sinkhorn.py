"""Sinkhorn's scaling for one problem or a batch, stable at any ε."""

import torch

# Smaller entries of the kernel count for nothing, and would be denormal floats, which are many times slower.
_LEAST_EXPONENT = -50.0


def sinkhorn(
    gain: torch.Tensor,
    source_weights: torch.Tensor,
    target_weights: torch.Tensor,
    potential: torch.Tensor,
    epsilon: float,
    sweeps: int,
) -> tuple[torch.Tensor, torch.Tensor]:
    """Move toward the plan that maximises ⟨gain, T⟩ + ε·entropy, from the columns' (..., m) dual `potential`.

    Returns the (..., n, m) plan, whose columns have exactly their weights, and the new potential. The potential is
    inside the exponent, so that the sweeps are plain products and yet nothing underflows. Weights must be positive.
    """
    kernel = (gain + potential[..., None, :]).div_(epsilon)
    kernel.sub_(kernel.amax(dim=-1, keepdim=True))
    slack = kernel.amax(dim=-2, keepdim=True)
    kernel.sub_(slack).clamp_(min=_LEAST_EXPONENT).exp_()
    columns = slack.clamp(min=_LEAST_EXPONENT / 2).exp()
    for _ in range(sweeps):
        rows = source_weights / (columns @ kernel.mT)
        columns = target_weights / (rows @ kernel)
    return kernel.mul_(rows.mT).mul_(columns), potential + epsilon * (columns.log() - slack)[..., 0, :]
