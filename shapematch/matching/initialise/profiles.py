"""Distance profiles: a point's nearness to every sample. A plan between two shapes makes theirs comparable."""

import numpy as np

from shapematch.matching.initialise.starts import Sides
from shapematch.matching.pair import Pair
from shapematch.matching.prepare.prepared import Prepared
from shapematch.matching.register.correspondences import DESCRIPTOR_WIDTH
from shapematch.transport.loss import Plan
from shapematch.transport.multistart import leading_basis

COMPONENTS, RIDGE = 32, 1e-6


def distance_profiles(shape: Prepared) -> np.ndarray:
    """(proxy, COMPONENTS) their principal components."""

    def compute() -> np.ndarray:
        sampling = shape.sampling
        roots, at_samples = (
            np.sqrt(sampling.weights).astype(np.float32),
            np.exp(-sampling.fields[sampling.proxy_of_sample]),
        )
        mean = roots**2 @ at_samples
        reading = 2 * roots[:, None] * leading_basis(roots[:, None] * (at_samples - mean) * roots, COMPONENTS)
        blocks = np.array_split(sampling.fields, 24)  # each stays in cache
        return np.concatenate([np.exp(-block) @ reading for block in blocks]) - mean @ reading

    return shape.keep("distance profiles", compute)


def shared_profiles(pair: Pair, rows: np.ndarray, columns: np.ndarray, plan: Plan) -> Sides:
    """The source's profiles, and the mix of the target's that best predicts them under a plan of proxy vertices."""
    ours, theirs = distance_profiles(pair.source)[:, :DESCRIPTOR_WIDTH], distance_profiles(pair.target)
    theirs = np.column_stack([theirs, np.ones(len(theirs), np.float32)])
    seen = theirs[columns].astype(np.float64)
    normal = (seen.T * np.ravel(plan.sum(axis=0))) @ seen + RIDGE * np.eye(seen.shape[1])
    return ours, theirs @ np.linalg.solve(normal, seen.T @ (plan.T @ ours[rows])).astype(np.float32)
