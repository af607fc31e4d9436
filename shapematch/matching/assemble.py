"""From a chosen candidate to a Match in the files' own terms."""

import numpy as np
from scipy import sparse

from shapematch.geometry.closest import vertex_matrix, weight_matrix
from shapematch.geometry.paths import nearest_sources
from shapematch.matching.pair import Pair
from shapematch.matching.prepare.prepared import Prepared
from shapematch.matching.register.registration import Registration
from shapematch.matching.result import Match
from shapematch.matching.same_mesh import find_copy
from shapematch.matching.select.confidence import find_counterparts, node_confidence
from shapematch.matching.select.scorer import WIDEST_MARGIN, follows_vertex_order, reliability
from shapematch.matching.select.search import Candidate, Search
from shapematch.matching.upsample.motion import NodeMotion
from shapematch.matching.upsample.pins import meet_pins, pinned_vertices
from shapematch.matching.upsample.vertices import upsample
from shapematch.transport import Coupling

TIE, LITTLE_OVERLAP = 2.0, 0.6  # a margin in log odds, and a share of the area


def _implied_coupling(pair: Pair, fit: Registration) -> Coupling:
    """Each sample's mass goes to the sample nearest to its image."""
    ours, theirs = pair.source.sampling, pair.target.sampling
    columns = theirs.sample_of_proxy[fit.images(ours.proxy_of_sample)]
    return pair.coupling(weight_matrix(columns[:, None], ours.weights[:, None], len(theirs.proxy_of_sample)))


def _read_off(pair: Pair, coupling: Coupling) -> np.ndarray:
    """Each vertex goes where its nearest sample sends most mass."""
    assert coupling.target_samples is not None
    surface = pair.source.surface
    cells = nearest_sources(surface.geodesic, surface.proxy_of[coupling.source_samples])[1]
    return coupling.target_samples[coupling.assignment][cells[surface.proxy_of]]


def _present(shape: Prepared) -> np.ndarray:
    """(n,) True for the vertices that are finite and not masked out, debris included."""
    present = np.ones(len(shape.vertices), bool) if shape.mask is None else shape.mask.copy()
    return present if shape.missing is None else present & ~shape.missing


def _doubt(search: Search, candidate: Candidate) -> str:
    """The likeliest cause, should the match be poor."""
    margin = search.margin(candidate)
    if margin is not None and margin < TIE and reliability(candidate.features, WIDEST_MARGIN) >= 0.5:
        return "tie"
    return "overlap" if min(candidate.fit.coverage) < LITTLE_OVERLAP else "unlike"


def build_match(search: Search, candidate: Candidate) -> Match:
    assert candidate.disagreement is not None
    pair, fit, refine = search.pair, candidate.fit, search.pair.settings.refine
    source, target, level = pair.source, pair.target, fit.source
    copy = find_copy(source, target, fit) if refine and pair.unguided else None
    exact = np.arange(len(source.vertices)) if refine and follows_vertex_order(pair, fit) else copy
    kept, reached = find_counterparts(fit), find_counterparts(fit.reversed())
    confidence = node_confidence(fit, candidate.disagreement)
    if pair.settings.partial is False:
        kept[:] = reached[:] = True
    nodes = level.node_of_proxy[source.surface.proxy_of]
    matched = kept[nodes] & source.surface.taking_part
    covered = reached[fit.target.node_of_proxy[target.surface.proxy_of]] & target.surface.taking_part
    if exact is not None:
        matched = _present(source) & _present(target)[exact]
        covered = np.bincount(exact, matched, len(covered)) > 0
    confidence = (confidence[nodes] if exact is None else 1.0) * matched

    coupling = candidate.coupling or _implied_coupling(pair, fit)
    pins = pair.hints.pins and (pair.hints.pins[0].weights, pair.hints.pins[1].weights)
    images = exact if refine else _read_off(pair, coupling)
    if images is None:
        linear, closest = fit.rotations * np.float32(fit.scale), fit.target.proxy_of_node[fit.forward]
        at_nodes = fit.positions, linear, closest, kept.astype(np.float32), fit.mirrored, pins
        deformed, matrix = upsample(
            source, target, NodeMotion(level.graph, level.points, level.node_of_proxy, *at_nodes)
        )
    else:
        deformed, matrix = target.vertices[images], vertex_matrix(images, len(target.vertices))
        if pins:
            deformed, matrix = meet_pins(deformed, matrix, pins, target.vertices)
    if pins:
        vertices = pinned_vertices(pins[0])[1]
        matched[vertices], confidence[vertices] = True, 1
    return Match(
        source,
        target,
        sparse.csr_array(matrix),
        deformed,
        confidence,
        matched,
        covered=covered,
        reliability=1.0 if copy is not None else search.reliability(candidate),
        doubt=_doubt(search, candidate),
        mirrored=fit.mirrored and not pair.flat,
        method=pair.settings.method,
        refined=refine,
        coupling=coupling,
        pins=pair.hints.pin_points(),
        repairs=(source.surface.repairs, target.surface.repairs),
    )
