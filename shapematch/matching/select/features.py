"""What the scorer knows of a registration. All are measured on the overlap, and none asks where it came from."""

import numpy as np

from shapematch.geometry.measures import lengths_of
from shapematch.matching.pair import Pair
from shapematch.matching.register.arap import bending_rates
from shapematch.matching.register.misfit import measure_misfit
from shapematch.matching.register.registration import Registration

Features = dict[str, float]

PROBES = 96  # samples a side


def _geodesic_distortion(pair: Pair, fit: Registration) -> float:
    """The mean relative change of the distance between a sample of one shape and the preimage of one of the other."""
    ours, theirs = pair.source.sampling, pair.target.sampling
    rows, columns = fit.source.node_of_proxy[ours.on_proxy[:PROBES]], fit.target.node_of_proxy[theirs.on_proxy[:PROBES]]
    there = theirs.fields[fit.target.proxy_of_node[fit.forward[rows]], :PROBES] * theirs.mean_distance
    back = ours.fields[fit.source.proxy_of_node[fit.backward[columns]], :PROBES].T * (ours.mean_distance * fit.scale)
    weights = np.outer(fit.overlap[0][rows], fit.overlap[1][columns]) + 1e-6
    return float(np.average(np.abs(there - back) / (there + back + 0.3 * min(fit.scale, 1)), weights=weights))


def _embedding_distance(pair: Pair, fit: Registration) -> float:
    """How far apart on the standard body it puts corresponding points, under the hypotheses that suit it best."""
    ours, theirs, nodes = pair.source.embedding, pair.target.embedding, slice(None, None, 1 + len(fit.forward) // 500)
    rows, columns = fit.source.proxy_of_node[nodes], fit.target.proxy_of_node[fit.forward[nodes]]
    weights = (fit.source.areas * fit.overlap[0])[nodes] + 1e-12
    places = ours.coordinates[:, None, rows] * np.array([-1 if fit.mirrored else 1, 1, 1], np.float32)
    distances = lengths_of(places - theirs.coordinates[None, :, columns]) @ weights / weights.sum()
    return float((distances - 0.02 * np.log(np.outer(ours.chances, theirs.chances) + 1e-9)).min())


def _unexplained_gaps(pair: Pair, fit: Registration) -> float:
    """The area without a counterpart though the other surface goes on, and neither seems to be a cap or a prop."""
    levels, closest = (fit.source, fit.target), (fit.forward, fit.backward)
    body = [
        1 - shape.embedding.known * shape.embedding.foreign[level.proxy_of_node]
        for shape, level in zip((pair.source, pair.target), levels, strict=True)
    ]
    gaps = [
        (1 - fit.overlap[side]) * body[side] * (levels[1 - side].interior * body[1 - side])[closest[side]]
        for side in (0, 1)
    ]
    return float(levels[0].areas @ gaps[0] + levels[1].areas @ gaps[1])


def measure_features(pair: Pair, fit: Registration) -> Features:
    """Misfits are logs, so that a weight says how much a ratio between two candidates counts."""
    found, areas = measure_misfit(fit), fit.source.areas * fit.overlap[0] + 1e-12
    strain, bending = areas @ np.c_[fit.strain, bending_rates(fit.source, fit.rotations)] / areas.sum()
    known = pair.source.embedding.known, pair.target.embedding.known
    logs = {
        # The mean is ruled by a few parts that fit badly, such as toes on heels, and the usual value by the rest.
        "mean normal deviation": found.weights @ found.normal + 1e-3,
        "usual normal deviation": (found.weights @ np.sqrt(found.normal)) ** 2 + 1e-3,
        "curvature difference": found.weights @ found.curvature + 1e-4,
        "gap": found.weights @ found.gap + 0.05,
        "round trip": found.weights @ found.round_trip + 0.05,
        "strain": strain + 0.01,
        "bending": bending / min(fit.scale, 1) + 0.1,
        "geodesic distortion": _geodesic_distortion(pair, fit) + 0.005,
        "best coverage": max(fit.coverage) + 0.01,
        "least coverage": min(fit.coverage) + 0.01,
        "roughness": max(pair.source.roughness, pair.target.roughness) + 0.005,
    }
    return {name: float(np.log(value)) for name, value in logs.items()} | {
        "size ratio": abs(float(np.log(fit.scale))),
        "unexplained gaps": _unexplained_gaps(pair, fit),
        "embedding distance": known[0] * known[1] * float(np.log(_embedding_distance(pair, fit) / 0.15 + 0.1)),
        "both known": known[0] * known[1],
        "one known": abs(known[0] - known[1]),
    }
