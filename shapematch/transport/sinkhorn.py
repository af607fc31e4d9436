"""Sinkhorn's scaling for one problem or a batch, stable at any ε. It runs on NumPy arrays and torch tensors alike."""

from typing import Any

from array_api_compat import array_namespace

Array = Any

# Smaller entries of the kernel count for nothing, and would be denormal floats, which are many times slower.
_LEAST_EXPONENT = -50.0


def sinkhorn(
    gain: Array, source_weights: Array, target_weights: Array, potential: Array, epsilon: float, sweeps: int
) -> tuple[Array, Array]:
    """Move toward the plan that maximises ⟨gain, T⟩ + ε·entropy, from the columns' (..., m) dual `potential`.

    Returns the (..., n, m) plan, whose columns have exactly their weights, and the new potential. The potential is
    inside the exponent, so that the sweeps are plain products and yet nothing underflows. Weights must be positive.
    """
    xp = array_namespace(gain)
    kernel = gain + potential[..., None, :]
    kernel /= epsilon
    kernel -= xp.max(kernel, axis=-1, keepdims=True)
    slack = xp.max(kernel, axis=-2, keepdims=True)
    kernel -= slack
    kernel = xp.exp(kernel.clip(min=_LEAST_EXPONENT))
    columns = xp.exp(slack.clip(min=_LEAST_EXPONENT / 2))
    for _ in range(sweeps):
        rows = source_weights / (columns @ kernel.mT)
        columns = target_weights / (rows @ kernel)
    kernel *= rows.mT
    kernel *= columns
    return kernel, potential + epsilon * (xp.log(columns) - slack)[..., 0, :]
