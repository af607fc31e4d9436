"""A plan between a few samples gives every proxy vertex of both shapes features that can be compared."""

import numpy as np

from shapematch.matching.partners import PROFILE_WIDTH
from shapematch.matching.prepare.prepared import Prepared
from shapematch.transport.loss import Plan

RIDGE = 1e-6


def shared_profiles(
    source: Prepared, target: Prepared, rows: np.ndarray, columns: np.ndarray, plan: Plan
) -> tuple[np.ndarray, np.ndarray]:
    """The source's distance profiles, and the mix of the target's that best predicts them under the plan.

    `rows` and `columns` are the proxy vertices that the plan is between.
    """
    ours = np.zeros((len(source.profiles), PROFILE_WIDTH), np.float32)
    ours[:, : source.profiles.shape[1]] = source.profiles[:, :PROFILE_WIDTH]
    theirs = np.column_stack([target.profiles, np.ones(len(target.profiles), np.float32)])
    seen = theirs[columns].astype(np.float64)
    normal = (seen.T * np.ravel(plan.sum(axis=0))) @ seen + RIDGE * np.eye(seen.shape[1])
    return ours, theirs @ np.linalg.solve(normal, seen.T @ (plan.T @ ours[rows])).astype(np.float32)
