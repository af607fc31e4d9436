"""A coarse mesh is matched through a finer one on the same surface, and the match is then put in the file's terms."""

from dataclasses import replace

import numpy as np

from shapematch.matching.candidates import Pair
from shapematch.matching.hints import checked_hints
from shapematch.matching.prepare.prepared import Prepared
from shapematch.matching.result import Match


def finer_pair(pair: Pair) -> Pair:
    """The pair itself, unless one of them is coarse."""
    if not (pair.source.finer or pair.target.finer):
        return pair
    source, target = (shape.finer.shape if shape.finer else shape for shape in (pair.source, pair.target))
    return Pair(source, target, checked_hints(source, target, pair.hints.pin_points(), None))


def _nearest_vertices(shape: Prepared, samples: np.ndarray | None) -> np.ndarray | None:
    return samples if shape.finer is None else np.ravel(shape.finer.weights[samples].argmax(axis=1))


def coarsened(fine: Match, source: Prepared, target: Prepared) -> Match:
    assert fine.coupling
    rows = slice(len(source.vertices))
    return replace(
        fine,
        source=source,
        target=target,
        matrix=fine.matrix[rows] if target.finer is None else fine.matrix[rows] @ target.finer.weights,
        deformed=fine.deformed[rows],
        confidence=fine.confidence[rows],
        matched=fine.matched[rows],
        coupling=replace(
            fine.coupling,
            source_samples=_nearest_vertices(source, fine.coupling.source_samples),
            target_samples=_nearest_vertices(target, fine.coupling.target_samples),
        ),
        repairs=(source.surface.repairs, target.surface.repairs),
        find_alternatives=lambda: [coarsened(other, source, target) for other in fine.alternatives],
    )
