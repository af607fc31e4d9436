"""The semidefinite relaxation of Gromov-Wasserstein (Chen, Nguyen, Koh, Soh 2024): a lower bound, and a plan."""

from dataclasses import dataclass, field, replace

import numpy as np

from shapematch.errors import InputError

from . import conditional_gradient
from .coupling import Coupling
from .loss import Plan
from .marginals import checked_plan
from .options import SDP_ENTRIES
from .space import Space

_TOLERANCE = 1e-6
_RESTARTS = 8


@dataclass(frozen=True, eq=False)
class BoundedCoupling(Coupling):
    """No plan between these two spaces has a loss under `lower_bound`, up to the solver's tolerance."""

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
    start = checked_plan(plan, source.weights, target.weights, "pass fewer samples")
    polished = conditional_gradient.solve(source, target, start=start, restarts=_RESTARTS, seed=seed)
    return BoundedCoupling(polished.plan, source, target, lower_bound=bound)


def _relax(source: Space, target: Space) -> tuple[float, np.ndarray]:
    """With x the flattened plan and P standing for xxᵀ: minimise ⟨K, P⟩ over [[P, x], [xᵀ, 1]] ⪰ 0 and ≥ 0."""
    try:
        import cvxpy
    except ImportError:
        raise InputError("sdp: cvxpy is not installed; run pip install 'shapematch[sdp]'") from None
    n, m = len(source), len(target)
    costs = np.square(source.between()[:, None, :, None] - target.between()[None, :, None, :]).reshape(n * m, n * m)
    scale = costs.mean() or 1.0
    sums = np.vstack([np.kron(np.eye(n), np.ones(m)), np.kron(np.ones(n), np.eye(m))])
    # The plan is scaled so that its largest entries are near 1, where the solver's tolerance means most.
    mass = max(n, m)
    weights = mass * np.concatenate([source.weights, target.weights])
    lifted = cvxpy.Variable((n * m + 1, n * m + 1), PSD=True)
    products, plan = lifted[:-1, :-1], lifted[-1:, :-1]
    problem = cvxpy.Problem(
        cvxpy.Minimize(cvxpy.sum(cvxpy.multiply(costs / scale, products))),
        [
            cvxpy.upper_tri(lifted) >= 0,
            lifted[-1, -1] == 1,
            sums @ plan.T == weights[:, None],
            sums @ products == weights[:, None] @ plan,
        ],
    )
    problem.solve(solver=cvxpy.SCS, eps=_TOLERANCE, max_iters=20_000)
    if plan.value is None:
        raise InputError(f"sdp: the solver ended as {problem.status!r}; pass fewer samples")
    bound = np.sum(costs * products.value) / mass**2
    return max(float(bound), 0.0), np.asarray(plan.value).reshape(n, m) / mass
