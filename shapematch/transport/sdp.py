"""The semidefinite relaxation of Gromov-Wasserstein (Chen, Nguyen, Koh, Soh 2024): a lower bound, and a plan."""

from dataclasses import dataclass, field, replace

import numpy as np

from shapematch.errors import InputError

from . import conditional_gradient
from .coupling import Coupling
from .loss import Plan
from .marginals import rounded_plan
from .options import SDP_ENTRIES
from .space import Space

_TOLERANCE, _MOST_STEPS = 1e-7, 1500
_RESTARTS = 8


@dataclass(frozen=True, eq=False)
class BoundedCoupling(Coupling):
    """No plan between these two spaces has a loss under `lower_bound`."""

    lower_bound: float = field(kw_only=True)

    @property
    def gap(self) -> float:
        """How far above the best possible loss this plan can be. Zero certifies a global optimum."""
        return max(self.loss - self.lower_bound, 0.0)

    def with_plan(self, plan: Plan) -> "BoundedCoupling":
        return replace(self, plan=plan)


def solve(source: Space, target: Space, *, seed: int = 0) -> BoundedCoupling:
    """The relaxation's plan is poor where the bound is not tight, so conditional gradient polishes it."""
    if len(source) * len(target) > SDP_ENTRIES:
        raise InputError(f"sdp: {len(source)} by {len(target)} points is over {SDP_ENTRIES} pairs; pass samples=12")
    bound, plan = _relax(source, target)
    start = rounded_plan(plan, source.weights, target.weights)
    polished = conditional_gradient.solve(source, target, start=start, restarts=_RESTARTS, seed=seed)
    return BoundedCoupling(polished.plan, source, target, lower_bound=bound)


def _relax(source: Space, target: Space) -> tuple[float, np.ndarray]:
    """With x the flattened plan and P standing for xxᵀ: minimise ⟨K, P⟩ over [[P, x], [xᵀ, 1]] ⪰ 0 and P ≥ 0."""
    try:
        import cvxpy
    except ImportError:
        raise InputError('sdp: needs cvxpy; run pip install ".[sdp]" in a clone of shapematch') from None
    n, m = len(source), len(target)
    costs = np.square(source.between()[:, None, :, None] - target.between()[None, :, None, :]).reshape(n * m, n * m)
    scale, mass = costs.mean() or 1.0, max(n, m)  # so that the solver sees entries near 1
    sums = np.vstack([np.kron(np.eye(n), np.ones(m)), np.kron(np.ones(n), np.eye(m))])
    weights = mass * np.concatenate([source.weights, target.weights])[:, None]
    lifted = cvxpy.Variable((n * m + 1, n * m + 1), PSD=True)
    products, plan = lifted[:-1, :-1], lifted[-1:, :-1]
    nonnegative = products[np.triu_indices(n * m)] >= 0
    problem = cvxpy.Problem(
        cvxpy.Minimize(cvxpy.sum(cvxpy.multiply(costs / scale, products))),
        [nonnegative, lifted[-1, -1] == 1, sums @ plan.T == weights, sums @ products == weights @ plan],
    )
    # `problem.solve` in its steps, less its warning: stopping early loosens the bound, which stays valid.
    data, chain, inverse = problem.get_problem_data(cvxpy.SCS)
    solution = chain.solve_via_data(problem, data, solver_opts={"eps": _TOLERANCE, "max_iters": _MOST_STEPS})
    solution = chain.invert(solution, inverse)
    if solution.status not in cvxpy.settings.SOLUTION_PRESENT:
        raise InputError(f"sdp: the solver ended as {solution.status!r}; pass fewer samples")
    problem.unpack(solution)
    prices = np.zeros_like(costs)
    prices[np.triu_indices(n * m)] = np.clip(nonnegative.dual_value, 0, None) * scale / 2
    bound = _certified_bound(costs - prices - prices.T, source.weights, target.weights)
    return bound, np.asarray(plan.value).reshape(n, m) / mass


def _certified_bound(costs: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> float:
    """A number that xᵀ·costs·x is never under for a plan x, however roughly the relaxation was solved.

    Every plan is abᵀ + Uy with orthonormal U and |y|² ≤ r. Adding μ(|y|² − r) ≤ 0 leaves a convex quadratic in y.
    """
    product = np.outer(rows, columns).ravel()
    moves = np.kron(*(np.linalg.qr(np.diff(np.eye(len(weights)))).Q for weights in (rows, columns)))
    radius = min(rows @ rows, columns @ columns) + product @ product
    values, vectors = np.linalg.eigh(moves.T @ costs @ moves)
    slopes = vectors.T @ moves.T @ costs @ product
    shifts = -values.min(initial=0) + (np.abs(costs).max() or 1.0) * np.geomspace(1e-10, 1, 200)
    bounds = product @ costs @ product - (slopes**2 / (values + shifts[:, None])).sum(axis=1) - shifts * radius
    return max(float(bounds.max()), 0.0)
