"""The Gromov-Wasserstein loss Σ (C[i,k] − D[j,l])² T[i,j] T[k,l] (Mémoli 2011), with no ½ and no root."""

from typing import TypeAlias

import numpy as np
from scipy import sparse

from .space import Space

Plan: TypeAlias = np.ndarray | sparse.sparray

EXACT_POINTS = 6_000
"""Above this many points on either side the loss is estimated."""

_DRAWN_PAIRS = 1_000_000
_CHUNK = 25_000


def gw_loss(plan: Plan, source: Space, target: Space) -> float:
    """Exact up to EXACT_POINTS a side, estimated beyond."""
    if max(len(source), len(target)) > EXACT_POINTS:
        return estimated_loss(plan, source, target)
    return exact_loss(plan, source.between(), target.between())


def feature_costs(source: Space, target: Space) -> np.ndarray:
    """(n, m) squared distances between the features: the linear term of fused GW (Vayer et al. 2019). Else zeros."""
    if source.features is None or target.features is None:
        return np.zeros((len(source), len(target)))
    centre = source.weights @ source.features  # so that little cancels
    return squared_gaps(source.features - centre, target.features - centre)


def squared_gaps(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """(..., n, m) squared distances between (..., n, d) and (..., m, d) rows."""
    own = (ours**2).sum(axis=-1)[..., :, None] + (theirs**2).sum(axis=-1)[..., None, :]
    return own - 2 * ours @ theirs.swapaxes(-1, -2)


def exact_loss(plan: Plan, source_distances: np.ndarray, target_distances: np.ndarray) -> float:
    """pᵀC²p + qᵀD²q − 2⟨CT, TD⟩ with the plan's own marginals p and q, so it holds for partial plans too."""
    plan = plan.astype(np.float64, copy=False)  # the three terms cancel
    rows, columns = plan.sum(axis=1), plan.sum(axis=0)
    own = rows @ np.square(source_distances) @ rows + columns @ np.square(target_distances) @ columns
    cross = np.einsum("ji,ij->", plan.T @ source_distances, plan @ target_distances)
    return max(float(own - 2 * cross), 0.0)


def estimated_loss(plan: Plan, source: Space, target: Space) -> float:
    """The mean distortion of a million pairs of entries drawn from the plan, the same ones on every call."""
    entries = sparse.coo_array(plan)
    mass = entries.data.sum(dtype=np.float64)
    rng = np.random.default_rng(0)
    drawn = np.repeat(np.arange(entries.nnz), rng.multinomial(2 * _DRAWN_PAIRS, entries.data / mass))
    total = 0.0
    for first, second in rng.permutation(drawn).reshape(-1, 2, _CHUNK):
        gaps = source.along(entries.row[first], entries.row[second])
        gaps -= target.along(entries.col[first], entries.col[second])
        total += gaps @ gaps
    return float(total / _DRAWN_PAIRS * mass**2)
