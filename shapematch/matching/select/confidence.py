"""Which nodes of a finished registration have a counterpart, and how far each can be trusted."""

import numpy as np

from shapematch.geometry.fields import smoothed
from shapematch.geometry.measures import lengths_of
from shapematch.matching.prepare.levels import Level
from shapematch.matching.register.misfit import measure_misfit
from shapematch.matching.register.overlap import without_small_regions
from shapematch.matching.register.registration import Registration

# Shares of the smaller shape's area. A smaller gap is a pinhole or, where the other surface goes on, only a poor fit.
SMALLEST_GAP_AT_BOUNDARY, SMALLEST_GAP = 0.003, 0.015
# Doubt is in units of strain, weighed for how well each part ranks true errors. Any two meshes of one surface have
# LEAST_DOUBT.
GAP_DOUBT, WIDTH_DOUBT, DISAGREEMENT_DOUBT = 1.4, 1.1, 3.0
USUAL_SLOPE, SLIDING_POWER = 4.0, 0.07  # of the curvature
LEAST_DOUBT, HALF_CONFIDENT = 1.45, 1.25


def find_counterparts(fit: Registration) -> np.ndarray:
    """(k,) True for the source's nodes that have one."""
    smallest = np.where(fit.target.interior[fit.forward] < 0.5, SMALLEST_GAP_AT_BOUNDARY, SMALLEST_GAP)
    return without_small_regions(fit.source, fit.overlap[0] > 0.5, max(fit.scale, 1) ** 2 / smallest)


def _widths(level: Level) -> np.ndarray:
    return np.sqrt(level.areas) / np.sqrt(level.areas).mean()


def node_confidence(fit: Registration, disagreement: np.ndarray) -> np.ndarray:
    """(k,) in [0, 1]: low where the fit strains, stays off the target, is coarse, differs from the reverse fit, or has
    no features to keep it from sliding."""
    found, graph = measure_misfit(fit), fit.source.graph
    gaps = np.bincount(found.nodes, found.weights * found.gap) / np.bincount(found.nodes, found.weights)
    widths = (_widths(fit.source) + _widths(fit.target)[fit.forward]) / 2
    doubt = fit.strain + DISAGREEMENT_DOUBT * disagreement + WIDTH_DOUBT * widths
    doubt += GAP_DOUBT * smoothed(graph, gaps[:, None], 30)[:, 0]
    ours, theirs = (
        lengths_of(level.curvature_slopes.reshape(-1, 3)).reshape(-1, 2).sum(1) for level in (fit.source, fit.target)
    )
    features = smoothed(graph, np.minimum(ours, theirs[fit.forward])[:, None], 4)[:, 0]
    doubt = smoothed(graph, doubt[:, None], 12)[:, 0] * (features / USUAL_SLOPE + 0.1) ** -SLIDING_POWER
    return 1 / (1 + (np.maximum(doubt - LEAST_DOUBT, 0) / HALF_CONFIDENT) ** 2)
