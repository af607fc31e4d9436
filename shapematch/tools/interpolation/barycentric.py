"""Where a transport plan sends the source's vertices."""

import numpy as np

from shapematch.geometry.surface import Surface
from shapematch.matching import Match
from shapematch.tools.alignment import alignment_of
from shapematch.tools.nodes import nodes_at


def projected_vertices(result: Match, surface: Surface) -> np.ndarray:
    """(n_source, 3) in the target's frame. Sample i goes to Σ_j T_ij y_j / Σ_j T_ij, with its surroundings."""
    coupling, vertices = result.coupling, result.source.vertices
    assert coupling is not None and coupling.source_samples is not None
    masses = np.asarray(coupling.plan.sum(axis=1), np.float64).ravel()
    sent = masses > 0
    samples = coupling.source_samples[sent]
    images = (coupling.plan @ result.target.vertices[coupling.target_samples])[sent] / masses[sent, None]
    aligned = alignment_of(vertices[samples], images, masses[sent], result.mirrored)(vertices)
    return aligned + nodes_at(surface, vertices, samples).blend() @ (images - aligned[samples])
