"""What the scorer knows of a registration. All are measured on the overlap, and none asks where it came from."""

import numpy as np

from shapematch.geometry.fields import smoothed
from shapematch.geometry.measures import lengths_of, sum_by
from shapematch.geometry.topology import connected_labels
from shapematch.matching.pair import Pair
from shapematch.matching.prepare.hypotheses import REFLECTION
from shapematch.matching.prepare.levels import Level
from shapematch.matching.prepare.prepared import Prepared
from shapematch.matching.register.arap import bending_rates
from shapematch.matching.register.correspondences import nearest_rows
from shapematch.matching.register.misfit import measure_misfit
from shapematch.matching.register.registration import Registration

Features = dict[str, float]

CAP_FLATNESS = 0.5, 0.8  # the length of a region's mean normal: 0.5 for a dome, and 1 for a plane
SAME_PLACE = 0.1  # on the canonical body


def _compare_embeddings(pair: Pair, fit: Registration) -> tuple[float, float, float]:
    """Under the two hypotheses that suit the fit best: how far apart on the canonical body it puts corresponding
    points, the area that it leaves out though the other shape has that part, and the log odds against the two."""
    embeddings, levels = (pair.source.embedding, pair.target.embedding), (fit.source, fit.target)
    ours, theirs = embeddings[0].coordinates * (REFLECTION if fit.mirrored else 1), embeddings[1].coordinates
    some = slice(None, None, 1 + len(fit.forward) // 400)
    rows, columns = fit.source.proxy_of_node[some], fit.target.proxy_of_node[fit.forward[some]]
    weights = (fit.source.areas * fit.overlap[0])[some] + 1e-12
    distances = lengths_of(ours[:, None, rows] - theirs[None, :, columns]) @ weights / weights.sum()
    chances = np.log(np.outer(embeddings[0].chances, embeddings[1].chances) + 1e-4)
    best = np.unravel_index((distances - 0.02 * chances).argmin(), distances.shape)

    places, dropped = (ours[best[0]], theirs[best[1]]), 0.0
    for side, shape in enumerate((pair.source, pair.target)):
        on_proxy, other = shape.sampling.proxy_of_sample, (pair.target, pair.source)[side].spread[:500]
        lacking = (1 - fit.overlap[side][levels[side].node_of_proxy[on_proxy]]) * (
            1 - shape.embedding.foreign[on_proxy]
        )
        if lacking.any():
            here, there = places[side][on_proxy], places[1 - side][other]
            present = lengths_of(here - there[nearest_rows(here, there)]) < SAME_PLACE
            dropped += float(shape.sampling.weights @ (lacking * present))
    return float(distances[best]), dropped, float(chances.max() - chances[best])


def _caps(shape: Prepared, level: Level, overlap: np.ndarray) -> np.ndarray:
    """(k,) from 0 to 1: what has no counterpart and seems no part of the shape, being flat or known to be foreign."""
    regions = connected_labels(level.graph.links(), (overlap > 0.5).astype(np.int64))
    facing = sum_by(regions, level.areas[:, None] * level.normals, regions.max() + 1)
    flat = np.interp(lengths_of(facing) / np.bincount(regions, level.areas), CAP_FLATNESS, (0, 1))[regions]
    return np.maximum(flat, shape.embedding.foreign[level.proxy_of_node]) * (overlap <= 0.5)


def _unexplained_gaps(pair: Pair, fit: Registration) -> list[float]:
    """On either side, the area without a counterpart, though the other surface ends in neither a boundary nor a cap.

    A missing limb leaves such a gap on one side, and a limb that the fit has missed leaves one on both.
    """
    if min(fit.coverage) > 0.999:
        return [0.0, 0.0]
    levels, closest = (fit.source, fit.target), (fit.forward, fit.backward)
    caps = [_caps(*each) for each in zip((pair.source, pair.target), levels, fit.overlap, strict=True)]
    goes_on = [
        level.interior * np.maximum(1 - 6 * smoothed(level.graph, cap[:, None], 2 + len(cap) // 1000)[:, 0], 0)
        for level, cap in zip(levels, caps, strict=True)
    ]
    gaps = [(1 - fit.overlap[side]) * (1 - caps[side]) * goes_on[1 - side][closest[side]] for side in (0, 1)]
    return sorted(float(level.areas @ gap) for level, gap in zip(levels, gaps, strict=True))


def measure_features(pair: Pair, fit: Registration, disagreement: np.ndarray | None) -> Features:
    """Misfits are logs, so that a weight says how much a ratio between two candidates counts.

    Only a full fit has a (k,) `disagreement` between its two directions.
    """
    found, areas = measure_misfit(fit), fit.source.areas * fit.overlap[0] + 1e-12
    ours, theirs, gaps = pair.source.embedding, pair.target.embedding, _unexplained_gaps(pair, fit)
    sides = zip((ours, theirs), (fit.source, fit.target), fit.overlap, strict=True)
    foreign = [(level.areas * overlap) @ each.foreign[level.proxy_of_node] for each, level, overlap in sides]
    logs = {
        # The mean of the roots is not ruled by a few parts that fit badly.
        "normal deviation": (found.weights @ np.sqrt(found.normal)) ** 2 + 1e-3,
        "round trip": found.weights @ found.round_trip + 0.05,
        "bending": np.average(bending_rates(fit.source, fit.rotations), weights=areas) / min(fit.scale, 1) + 0.1,
        "disagreement": 0.002 + (0 if disagreement is None else np.average(disagreement, weights=areas)),
        "least coverage": min(fit.coverage) + 0.01,
        "lesser unexplained gap": gaps[0] + 0.02,
        "greater unexplained gap": gaps[1] + 0.02,
        "foreign matched": sum(foreign) + 0.01,
    }
    known, spread = ours.known * theirs.known, ours.spread.mean() + theirs.spread.mean()
    distance, dropped, unlikely = _compare_embeddings(pair, fit) if known > 0.01 else (0, 0, 0)
    return {name: float(np.log(value)) for name, value in logs.items()} | {
        "embedding distance": known * float(np.log(distance / 0.15 + 0.1)),
        # Distances within the embedding's own error are no reason to prefer one candidate.
        "blurred embedding distance": known * float(np.log((distance + spread) / 0.4)),
        "wrongly dropped": known * dropped,
        "unlikely hypotheses": known * unlikely,
        "both known": known,
    }
