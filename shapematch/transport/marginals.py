"""A plan's row and column sums: make a solver's nearly feasible plan feasible, or refuse it."""

from typing import Any

import numpy as np

from shapematch.errors import InputError

NEGLIGIBLE_MASS = 1e-13
_MISPLACED_ALLOWED = 0.05


def positive(weights: np.ndarray) -> np.ndarray:
    """The weights with zeros raised to next to nothing, for solvers that divide by them or take their logarithm."""
    raised = np.maximum(weights, 1e-9 / len(weights))
    return raised / raised.sum()


def centred(table: Any, row_weights: Any, column_weights: Any) -> Any:
    """An (..., n, m) array or tensor less whatever is constant along a row or column, which no plan can change."""
    table = table - (table @ column_weights)[..., None]
    return table - (row_weights @ table)[..., None, :]


def is_feasible(plan: np.ndarray, source_weights: np.ndarray, target_weights: np.ndarray) -> bool:
    """Near enough to be rounded."""
    misplaced = np.abs(plan.sum(axis=1) - source_weights).sum() + np.abs(plan.sum(axis=0) - target_weights).sum()
    return bool(misplaced <= _MISPLACED_ALLOWED)  # NaN fails too


def checked_plan(plan: np.ndarray, source_weights: np.ndarray, target_weights: np.ndarray, fix: str) -> np.ndarray:
    """The plan with exact marginals. Solvers that fail only warn, so one far from feasible is refused, naming `fix`."""
    if not is_feasible(plan, source_weights, target_weights):
        raise InputError(f"the solver did not reach a plan with the given weights; {fix}")
    return rounded_plan(plan, source_weights, target_weights)


def rounded_plan(plan: np.ndarray, source_weights: np.ndarray, target_weights: np.ndarray) -> np.ndarray:
    """Scale down rows and columns that hold too much, then spread what is missing (Altschuler, Weed, Rigollet 2017)."""
    plan, rows, columns = within_weights(np.maximum(plan, 0, dtype=np.float64), source_weights, target_weights)
    if rows.sum() > NEGLIGIBLE_MASS:
        plan += np.outer(rows / rows.sum(), columns)
    return plan


def within_weights(
    plan: Any, source_weights: np.ndarray, target_weights: np.ndarray
) -> tuple[Any, np.ndarray, np.ndarray]:
    """A dense or sparse plan scaled down until no row or column holds too much, and what each of them then lacks."""
    plan = plan * _shrinkage(plan.sum(axis=1), source_weights)[:, None]
    plan = plan * _shrinkage(plan.sum(axis=0), target_weights)
    return plan, (source_weights - plan.sum(axis=1)).clip(0), (target_weights - plan.sum(axis=0)).clip(0)


def _shrinkage(sums: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.divide(weights, sums, out=np.ones_like(weights), where=sums > weights)
