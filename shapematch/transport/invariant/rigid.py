"""Quick rigid candidates for two small sets of 3-D points."""

from dataclasses import dataclass

import numpy as np
import torch

from shapematch.geometry.rigid import Similarity

from .alternation import Cloud, alternate
from .frames import axis_alignments, frame_of

_EPSILONS = np.geomspace(0.05, 0.005, 8)


@dataclass(frozen=True, eq=False)
class RigidCandidates:
    """For each start, best first: its motion of source onto target, its (n, m) plan, and that plan's mean squared
    distance after the motion, over the target's mean squared radius."""

    motions: list[Similarity]
    plans: np.ndarray
    costs: np.ndarray


def rigid_candidates(
    source: np.ndarray,
    target: np.ndarray,
    source_weights: np.ndarray,
    target_weights: np.ndarray,
    *,
    proper: bool = True,
    swaps: bool = False,
) -> RigidCandidates:
    """Invariant transport with p = ∞ from all alignments of the principal axes at once.

    There are 4 starts; twice as many unless `proper`; six times as many with `swaps`, for axes of about equal length.
    """
    weights = source_weights / source_weights.sum(), target_weights / target_weights.sum()
    first, second = frame_of(source, weights[0]), frame_of(target, weights[1])
    starts = torch.tensor(axis_alignments(first.axes, second.axes, proper, swaps), dtype=torch.float32)
    clouds = Cloud.of(first(source), weights[0]), Cloud.of(second(target), weights[1])
    found = alternate(*clouds, starts, _EPSILONS, [np.inf] * len(_EPSILONS), proper, sweeps=3)
    order = found.objectives.argsort(descending=True)
    scale = float(first.scaling[0, 0] * second.inverse[0, 0])
    rotations = found.maps[order].numpy().astype(np.float64)
    motions = [Similarity(rotation, scale, second.centre - scale * rotation @ first.centre) for rotation in rotations]
    return RigidCandidates(motions, found.plans[order].numpy(), 2 - 2 * found.objectives[order].numpy())
