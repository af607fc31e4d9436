"""How good a fit is: as a whole, to choose between fits, and node by node, as confidence."""

from dataclasses import dataclass

import numpy as np

from shapematch.geometry.fields import smoothed
from shapematch.geometry.measures import lengths_of
from shapematch.matching.elastic import add_spring_forces, link_vectors
from shapematch.matching.fit import Fit


@dataclass(frozen=True)
class Misfit:
    """(k,) at each source node."""

    strain: np.ndarray  # squared
    gap: np.ndarray  # squared distance to its partner
    tilt: np.ndarray  # 1 − cos between the normals
    areas: np.ndarray


def misfit(fit: Fit) -> Misfit:
    source, target = fit.source, fit.target
    unused = np.zeros_like(fit.positions)
    strain = add_spring_forces(source, link_vectors(source), fit.positions, fit.rotations, fit.scale, unused)
    normals = np.einsum("nab,nb->na", fit.rotations, source.normals)
    nodes = np.r_[np.arange(len(normals)), fit.backward]
    others = np.r_[fit.forward, np.arange(len(fit.backward))]
    weights = np.r_[source.areas, target.areas]
    gaps = lengths_of(fit.positions[nodes] - target.points[others]) ** 2
    tilts = 1 - np.einsum("nd,nd->n", normals[nodes], target.normals[others])
    gap, tilt = (np.bincount(nodes, weights * values) / source.areas for values in (gaps, tilts))
    return Misfit(strain / source.areas, gap, tilt, source.areas)


def score(fit: Fit, loss: float) -> float:
    """Lower is better."""
    found = misfit(fit)
    terms = [found.areas @ values for values in (found.strain, found.gap, found.tilt)]
    return float(np.log(np.array([*terms, max(loss, 0)]) + 1e-6).sum())


def confidence(fit: Fit) -> np.ndarray:
    found = misfit(fit)
    doubt = smoothed(fit.source.graph, (found.strain + found.tilt)[:, None], 8)[:, 0]
    return 1 / (1 + np.maximum(doubt, 0))
