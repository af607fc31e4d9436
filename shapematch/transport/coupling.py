"""What every solver returns."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .loss import Plan, gw_loss
from .space import Space


@dataclass(frozen=True, eq=False)
class Coupling:
    """An (n, m) plan, dense or scipy sparse, whose entry [i, j] is the mass sent from source point i to target point j.

    Where the plan is between samples (of shapes, or of a space too large for the method), `source_samples` and
    `target_samples` say which vertices or rows of the input they are, and `source` and `target` hold only those.
    """

    plan: Plan
    source: Space
    target: Space
    source_samples: np.ndarray | None = None
    target_samples: np.ndarray | None = None

    @cached_property
    def loss(self) -> float:
        """The GW loss in the spaces' own distances: exact up to 6,000 points a side, estimated by sampling above."""
        return gw_loss(self.plan, self.source, self.target)

    @cached_property
    def assignment(self) -> np.ndarray:
        """(n,) the column to which each row sends most mass."""
        return np.asarray(self.plan.argmax(axis=1)).ravel()

    def with_plan(self, plan: Plan) -> "Coupling":
        """Another plan between the same points, without whatever a solver recorded about this one."""
        return Coupling(plan, self.source, self.target, self.source_samples, self.target_samples)
