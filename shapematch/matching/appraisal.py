"""How good a fit is: as a whole, to choose between fits, and node by node, as confidence."""

from dataclasses import dataclass

import numpy as np

from shapematch.geometry.fields import smoothed
from shapematch.matching.elastic import bends
from shapematch.matching.fit import Fit

# Of the logs of: mean tilt, usual tilt, curvature, bend, strain, and the proposer's loss. From a logistic fit to which
# candidate was right on a few hundred pairs of people, animals, teeth and pieces, rounded.
WEIGHTS, FLOORS = np.array([0.9, 1.5, 0.8, 0.5, 0.3, 0.5]), np.array([1e-4, 1e-4, 1e-5, 1e-2, 1e-5, 0])
# Doubt is in units of strain, weighed for how well each part ranks true errors. Any two meshes of one surface have
# LEAST_DOUBT. A fit that was not checked the other way gets what that check usually adds.
GAP_DOUBT, WIDTH_DOUBT, DISAGREEMENT_DOUBT, UNCHECKED_DOUBT = 1.4, 0.55, 3.0, 1.3
LEAST_DOUBT, HALF_CONFIDENT = 0.9, 1.25
OFF_BOUNDARY = 0.025  # more than the spacing of nodes, or a pinhole would cost its neighbours their counterparts


@dataclass(frozen=True)
class Misfit:
    """For each pair: the source's nodes with their partners, then the target's with theirs."""

    nodes: np.ndarray  # its source node
    weights: np.ndarray  # its share of the area; zero where one side has no counterpart
    tilt: np.ndarray  # 1 − cos of the angle between its normals
    curvature: np.ndarray  # the squared difference in curvature
    gap: np.ndarray  # its length, in the source's units
    overhanging: np.ndarray  # True where one end lies off the other surface's boundary


def _dot(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    return np.einsum("nd,nd->n", ours, theirs)


def misfit(fit: Fit) -> Misfit:
    source, target, count = fit.source, fit.target, len(fit.forward)
    nodes, others = np.r_[np.arange(count), fit.backward], np.r_[fit.forward, np.arange(len(fit.backward))]
    areas = np.r_[source.areas, target.areas / fit.scale**2]
    offsets = (fit.positions[nodes] - target.points[others]) / fit.scale
    outward = np.concatenate([target.boundary[fit.forward], -fit.turned(source.boundary)[fit.backward]])
    squared_gaps = _dot(offsets, offsets)
    overhanging = (_dot(offsets, outward) > 0) & (squared_gaps > areas / 2)
    weights = areas * ~overhanging + 1e-12
    if fit.partial:
        weights[count:] = 0
    tilt = np.maximum(1 - _dot(fit.turned(source.normals)[nodes], target.normals[others]), 0)
    curvature = source.curvature[nodes] - target.curvature[others]
    return Misfit(nodes, weights / weights.sum(), tilt, _dot(curvature, curvature), np.sqrt(squared_gaps), overhanging)


def score(fit: Fit, relative_loss: float = 1.0) -> float:
    """Lower is better. `relative_loss` is what the candidate's proposer made of it, over the best that it proposed.

    Distances alone often prefer a body turned front to back; its toes and nose then fail to fit.
    """
    found = misfit(fit)
    if not (fit.source.normals.any() and fit.target.normals.any()):  # tilt and curvature then say nothing
        return float(np.log(found.weights @ found.gap**2 + 1e-8) + np.log(relative_loss))
    # The mean tilt is ruled by a few parts that fit badly, the usual tilt by the rest; both tell.
    mean_tilt, usual_tilt = found.weights @ found.tilt, (found.weights @ np.sqrt(found.tilt)) ** 2
    usual_strain, usual_bend = (fit.source.areas @ np.c_[fit.strain, bends(fit.source, fit.rotations)]) ** 2
    terms = np.array([mean_tilt, usual_tilt, found.weights @ found.curvature, usual_bend, usual_strain, relative_loss])
    unexplained = 1 - min(fit.scale, 1) ** 2 if fit.partial else 0
    return float(np.log(terms + FLOORS) @ WEIGHTS + 0.3 * unexplained)


def has_counterpart(fit: Fit, found: Misfit) -> np.ndarray:
    """(k,) False for the source's nodes that lie off the target's boundary."""
    off = (found.overhanging & (found.gap > OFF_BOUNDARY))[: len(fit.forward)]
    # A lone node is only a poor fit beside a pinhole.
    return ~(off & (smoothed(fit.source.graph, off[:, None].astype(np.float64), 1)[:, 0] > 0.35))


def confidence(fit: Fit, found: Misfit, disagreement: np.ndarray | None) -> np.ndarray:
    """(k,) in [0, 1]: low where the fit strains, stays off the target, is coarse, or differs from the reverse fit."""
    graph, widths = fit.source.graph, np.sqrt(fit.source.areas)
    spacing = max(widths.mean(), np.sqrt(fit.target.areas).mean() / fit.scale)
    gaps = np.bincount(found.nodes, found.weights * found.gap) / (np.bincount(found.nodes, found.weights) + 1e-30)
    strain = UNCHECKED_DOUBT * fit.strain if disagreement is None else fit.strain + DISAGREEMENT_DOUBT * disagreement
    spread = (
        strain + WIDTH_DOUBT * widths / widths.mean() + GAP_DOUBT * smoothed(graph, gaps[:, None], 30)[:, 0] / spacing
    )
    spread += max(found.weights @ found.gap / spacing - 1.5, 0)  # a target left mostly uncovered casts doubt on all
    doubt = np.maximum(smoothed(graph, spread[:, None], 12)[:, 0] - LEAST_DOUBT, 0)
    return 1 / (1 + (doubt / HALF_CONFIDENT) ** 2)
