"""Keep left from right for solvers that see only distances, and so score a mirrored plan as well as the true one."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from shapematch.matching.prepare.prepared import Prepared
from shapematch.matching.prepare.sampling import Sampling
from shapematch.transport.loss import Plan
from shapematch.transport.min_gsgw.anchors import best_anchor_plan


def handedness(plan: Plan, source: Sampling, target: Sampling) -> float:
    """From −1 to 1: how well the two orientation tables agree under the plan. Negative for a mirrored plan."""
    sizes = [side.weights @ np.square(side.orientation) @ side.weights for side in (source, target)]
    agreement = np.einsum("ji,ij->", plan.T @ source.orientation.T, plan @ target.orientation)
    return float(agreement / (np.sqrt(sizes[0] * sizes[1]) or 1.0))


def unmirrored(
    plan: Plan,
    source: Sampling,
    target: Sampling,
    target_shape: Prepared,
    restart: Callable[[np.ndarray], Plan] | None,
) -> Plan:
    """A mirrored plan, followed by the target's own mirror symmetry; then the solver's `restart` from there.

    The source plays no part in the symmetry, so the result is as good or bad as the solver's own plan.
    """
    turned = plan @ (_symmetry(target_shape, target) / target.weights[:, None])
    if restart is not None and handedness(restarted := restart(turned), source, target) > 0:
        return restarted
    return max(turned, plan, key=lambda option: handedness(option, source, target))


def _symmetry(shape: Prepared, sampling: Sampling) -> np.ndarray:
    """The (k, k) plan from the samples to their mirror images on the same shape."""
    from shapematch.transport.conditional_gradient import exact_transport  # POT takes a second to import

    anchors, table = shape.sampling.space(), shape.sampling.orientation
    nearness = np.exp(-shape.sampling.fields[sampling.proxy_of_sample].astype(np.float64))
    mirroring = best_anchor_plan(replace(anchors, orientation=table), replace(anchors, orientation=-table))
    gains = nearness @ mirroring @ nearness.T
    return exact_transport(gains, sampling.weights, sampling.weights)[0]
