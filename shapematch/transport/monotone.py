"""The monotone coupling: sort both sides by a score and match the mass in that order (the north-west corner rule)."""

import numpy as np
from scipy import sparse


def monotone_plan(
    source_scores: np.ndarray, target_scores: np.ndarray, source_weights: np.ndarray, target_weights: np.ndarray
) -> sparse.csr_array:
    """The (n, m) plan, with exact marginals and at most n + m − 1 entries. Ties keep the order of the input."""
    orders = np.argsort(source_scores, kind="stable"), np.argsort(target_scores, kind="stable")
    return ordered_plan(*orders, source_weights, target_weights)


def ordered_plan(
    source_order: np.ndarray, target_order: np.ndarray, source_weights: np.ndarray, target_weights: np.ndarray
) -> sparse.csr_array:
    """The monotone plan between points taken in these two orders."""
    rows, columns, mass = north_west_corner(source_weights[source_order], target_weights[target_order])
    shape = len(source_order), len(target_order)
    return sparse.csr_array((mass, (source_order[rows], target_order[columns])), shape=shape)


def north_west_corner(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(rows, columns, mass) of the coupling that keeps the order of two weight vectors of the same total."""
    total = first.sum()
    if is_uniform(first) and is_uniform(second):
        # In integers, breakpoints that should coincide do; rounded ones would each leave a sliver of an entry.
        first, second = np.full(len(first), len(second)), np.full(len(second), len(first))
    first_ends, second_ends = np.cumsum(first), np.cumsum(second)
    end = min(first_ends[-1], second_ends[-1])
    breakpoints = np.sort(np.concatenate([[0], first_ends, second_ends]).clip(max=end), kind="stable")
    lengths = np.diff(breakpoints)
    starts = breakpoints[:-1][lengths > 0]
    rows, columns = np.searchsorted(first_ends, starts, "right"), np.searchsorted(second_ends, starts, "right")
    return rows, columns, lengths[lengths > 0] * (total / end)


def is_uniform(weights: np.ndarray) -> bool:
    return bool(weights.min() == weights.max())
