"""Which nodes of a finished registration have a counterpart, and how far each can be trusted."""

import numpy as np

from shapematch.geometry.fields import smoothed
from shapematch.matching.register.misfit import measure_misfit
from shapematch.matching.register.overlap import without_small_regions
from shapematch.matching.register.registration import Registration

# Shares of the smaller shape's area. A smaller gap is a pinhole or, where the other surface goes on, only a poor fit.
SMALLEST_GAP_AT_BOUNDARY, SMALLEST_GAP = 0.003, 0.015
# Doubt is in units of strain, weighed for how well each part ranks true errors. Any two meshes of one surface have
# LEAST_DOUBT.
GAP_DOUBT, WIDTH_DOUBT, DISAGREEMENT_DOUBT = 1.4, 0.55, 3.0
LEAST_DOUBT, HALF_CONFIDENT = 0.9, 1.25


def find_counterparts(fit: Registration) -> np.ndarray:
    """(k,) True for the source's nodes that have one."""
    smallest = np.where(fit.target.interior[fit.forward] < 0.5, SMALLEST_GAP_AT_BOUNDARY, SMALLEST_GAP)
    return without_small_regions(fit.source, fit.overlap[0] > 0.5, max(fit.scale, 1) ** 2 / smallest)


def node_confidence(fit: Registration, disagreement: np.ndarray) -> np.ndarray:
    """(k,) in [0, 1]: low where the fit strains, stays off the target, is coarse, or differs from the reverse fit."""
    found, graph, widths = measure_misfit(fit), fit.source.graph, np.sqrt(fit.source.areas)
    gaps = np.bincount(found.nodes, found.weights * found.gap) / np.bincount(found.nodes, found.weights)
    doubt = fit.strain + DISAGREEMENT_DOUBT * disagreement + WIDTH_DOUBT * widths / widths.mean()
    doubt += GAP_DOUBT * smoothed(graph, gaps[:, None], 30)[:, 0]
    doubt = np.maximum(smoothed(graph, doubt[:, None], 12)[:, 0] - LEAST_DOUBT, 0)
    return 1 / (1 + (doubt / HALF_CONFIDENT) ** 2)
