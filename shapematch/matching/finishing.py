"""From a chosen candidate to a Match in the files' own terms."""

import numpy as np
from scipy import sparse

from shapematch.geometry.closest import vertex_matrix, weight_matrix
from shapematch.geometry.paths import nearest_sources
from shapematch.matching.appraisal import confidence, has_counterpart, misfit
from shapematch.matching.candidates import Candidate, Pair
from shapematch.matching.fit import Fit
from shapematch.matching.partial import reversed_fit
from shapematch.matching.refinement import refined
from shapematch.matching.result import Match
from shapematch.matching.upsample.motion import NodeMotion
from shapematch.matching.upsample.pins import meet_pins, pinned_vertices
from shapematch.matching.upsample.vertices import upsample
from shapematch.transport import Coupling


def _coupling_of(pair: Pair, fit: Fit) -> Coupling:
    """For a candidate that grew from no plan: each sample's mass goes to the sample nearest to its partner."""
    ours, theirs = pair.source.sampling, pair.target.sampling
    columns = theirs.cells[fit.target.nodes[fit.forward[fit.source.cells[ours.on_proxy]]]]
    return pair.coupling(weight_matrix(columns[:, None], ours.weights[:, None], len(theirs.on_proxy)))


def _read_off(pair: Pair, coupling: Coupling) -> tuple[np.ndarray, sparse.csr_array]:
    """Each vertex goes where its nearest sample sends most mass."""
    assert coupling.target_samples is not None
    surface, vertices = pair.source.surface, pair.target.vertices
    cells = nearest_sources(surface.geodesic, surface.proxy_of[coupling.source_samples])[1]
    images = coupling.target_samples[coupling.assignment][cells[surface.proxy_of]]
    return vertices[images], vertex_matrix(images, len(vertices))


def finished(pair: Pair, candidate: Candidate, method: str, refine: bool) -> Match:
    fit, disagreement = candidate.fit, None
    if refine:
        fit, disagreement = refined(candidate.facing(pair), fit)
    found = misfit(fit)
    trust, kept = confidence(fit, found, disagreement), has_counterpart(fit, found)
    if candidate.backwards:
        fit, kept = reversed_fit(fit, found)
        trust = trust[fit.forward]
    source, target = pair.source, pair.target
    coupling = candidate.coupling or _coupling_of(pair, fit)
    pins = pair.hints.pins and (pair.hints.pins[0].weights, pair.hints.pins[1].weights)
    level, linear = fit.source, fit.rotations * np.float32(fit.scale)
    motion = NodeMotion(
        level.graph,
        level.points,
        level.cells,
        fit.positions,
        linear,
        fit.target.nodes[fit.forward],
        kept.astype(np.float32),
        fit.mirrored,
        pins,
    )
    deformed, matrix = upsample(source, target, motion) if refine else _read_off(pair, coupling)
    nodes = fit.source.cells[source.surface.proxy_of]
    matched = kept[nodes] & source.surface.taking_part
    trust = trust[nodes] * matched
    if pins:
        if not refine:
            deformed, matrix = meet_pins(deformed, matrix, pins, target.vertices)
        vertices = pinned_vertices(pins[0])[1]
        matched[vertices], trust[vertices] = True, 1
    return Match(
        source,
        target,
        matrix,
        deformed,
        trust,
        matched,
        mirrored=fit.mirrored,
        method=method,
        refined=refine,
        coupling=coupling,
        pins=pair.hints.pin_points(),
        repairs=(source.surface.repairs, target.surface.repairs),
    )
