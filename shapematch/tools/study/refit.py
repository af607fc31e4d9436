"""Fit a match again from a source that already has the target's overall proportions.

Registration is as rigid as possible, so it finds only part of a stretch or a bend, and slides for the rest. In
statistics that pulls every specimen towards the template. A polynomial warp of the source takes up those motions at no
cost, as the affine part of a thin-plate spline does when semilandmarks slide.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from shapematch.geometry.graph import link_lengths
from shapematch.geometry.nearest import neighbour_links
from shapematch.geometry.rigid import fit_similarity
from shapematch.matching.pipeline import match
from shapematch.matching.result import Match
from shapematch.matching.upsample.fine import is_final, refine_match
from shapematch.shape import Shape
from shapematch.tools.study.options import prepare_masked

DEGREES = 1, 2  # of the warp, in each pass
_SAMPLES, _FEWEST_SAMPLES, _RIDGE = 600, 50, 1e-3

Warp = Callable[[np.ndarray], np.ndarray]


def fit_warp(result: Match, degree: int) -> Warp | None:
    """The polynomial motion of the source, in its own frame, that comes nearest to the map.

    None where it would leave more strain than it removes, as between two poses of one body.
    """
    some = np.random.default_rng(0).permutation(np.flatnonzero(result.matched))[:_SAMPLES]
    own, images = result.source.vertices[some], result.points[some]
    if len(some) < _FEWEST_SAMPLES:
        return None
    images = fit_similarity(images, own, mirror=result.mirrored)(images)
    centre, radius = own.mean(axis=0), np.sqrt(own.var(axis=0).sum())

    def terms(points: np.ndarray) -> np.ndarray:
        linear = (points - centre) / radius
        quadratic = [linear**2, linear * np.roll(linear, 1, axis=1)] if degree > 1 else []
        return np.column_stack([np.ones(len(points)), linear, *quadratic])

    design, links = terms(own), neighbour_links(own, 4)
    gram = design.T @ design + _RIDGE * len(own) * np.eye(design.shape[1])
    weights, lengths = np.linalg.solve(gram, design.T @ (images - own)), link_lengths(images, links)

    def strain(points: np.ndarray) -> float:
        ratios = np.log((lengths + 1e-9 * radius) / (link_lengths(points, links) + 1e-9 * radius))
        return float(np.abs(ratios - np.median(ratios)).mean())

    return (lambda points: points + terms(points) @ weights) if strain(own + design @ weights) < strain(own) else None


def refit_match(start: Match, mask: object, options: Mapping[str, Any], is_rough: bool = False) -> Match:
    """A smooth map at full resolution, with the reliability and pins of `start`. `mask` is the source's.

    A start that `is_rough`, as a chain of maps is, gets a new fit even where no warp helps.
    """
    kept, result = {name: value for name, value in options.items() if name in ("partial", "seed", "device")}, start

    def fit_from(source: Shape, warp: Warp) -> Match:
        pins = np.stack([warp(start.pins[:, 0]), start.pins[:, 1]], axis=1) if len(start.pins) else None
        return match(source, start.target, init=replace(result, source=source), pins=pins, **kept)

    for degree in () if is_final(start) else DEGREES:
        if warp := fit_warp(replace(result, source=start.source), degree):
            result = fit_from(prepare_masked(start.source.with_vertices(warp(start.source.vertices)), mask), warp)
    fine = refine_match(fit_from(start.source, np.copy) if is_rough and result is start else result)
    return replace(fine, source=start.source, pins=start.pins, reliability=start.reliability, doubt=start.doubt)
