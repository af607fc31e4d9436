"""The course of a registration: a short trial for each candidate, and the full fit for the finalists."""

from dataclasses import replace

import numpy as np

from shapematch.geometry.fields import smoothed
from shapematch.geometry.measures import lengths_of
from shapematch.matching.pair import Pair
from shapematch.matching.prepare.levels import COARSE, FINE
from shapematch.matching.register.boundaries import boundary_anchors
from shapematch.matching.register.extremities import find_extremities, fit_cost, reseat, twist_limb
from shapematch.matching.register.nonrigid_icp import run_stage
from shapematch.matching.register.registration import Registration
from shapematch.matching.settings import Stage
from shapematch.threads import thread_map

ROUGH = 0.12  # see measure_roughness
MISSED_PIN = 0.12  # over √area
DISAGREEMENT = 0.08  # two fits farther apart than this at a node have chosen differently there; no mean suits both


def adapt_stage(pair: Pair, stage: Stage, stiffness: float) -> Stage:
    """Where a surface has detail finer than its nodes, normals and curvature are noise: trust rigidity instead."""
    noise = 1 + (max(pair.source.roughness, pair.target.roughness) / ROUGH) ** 4
    stiffness = max(stiffness, noise**0.5)
    return stage._replace(
        first_stiffness=stage.first_stiffness * stiffness,
        last_stiffness=stage.last_stiffness * stiffness,
        normal=stage.normal / noise**0.5,
        curvature=stage.curvature / noise,
    )


def _run(pair: Pair, fit: Registration, stage: Stage, nodes: int) -> Registration:
    fit = fit.on_levels(*pair.levels(nodes, fit.scale))
    anchors = pair.hints.anchors(fit.source).joined(boundary_anchors(pair, fit))
    return run_stage(fit, adapt_stage(pair, stage, fit.stiffness), anchors)


def missed_pins(pair: Pair, fit: Registration) -> float:
    """The share of the pins that a fit leaves far from their goals."""
    if not (pins := pair.hints.pins):
        return 0.0
    moved = fit.move(fit.source.node_of_proxy[pins[0].on_proxy], pins[0].placed)
    return float((lengths_of(moved - pins[1].placed) > MISSED_PIN * max(fit.scale, 1)).mean())


def run_trial(pair: Pair, start: Registration) -> Registration:
    return (
        start if pair.hints.fitted and not missed_pins(pair, start) else _run(pair, start, pair.settings.trial, COARSE)
    )


def _untwist(pair: Pair, fit: Registration) -> Registration:
    """Turn each hand or foot that fits clearly better so. What the caller said of one is not overruled."""
    if pair.hints.features or pair.hints.aligned or pair.hints.fitted:
        return fit
    pinned = pair.hints.pins[0].on_proxy if pair.hints.pins else np.empty(0, int)
    fine = fit.on_levels(*pair.levels(FINE, fit.scale))
    ends = find_extremities(pair.source, min(fit.scale, 1.0))
    free = [end for end in ends if not (end.from_tip[pinned] < end.length).any()]
    for end, seat in zip(free, thread_map(lambda end: reseat(fine, end), free), strict=True):
        if seat:
            twisted = twist_limb(fit, end, *seat)
            fit = min(thread_map(lambda each: _run(pair, each, pair.settings.middle, COARSE), twisted), key=fit_cost)
    return fit


def _fit_one_way(pair: Pair, fit: Registration, fitted: bool) -> Registration:
    fit = fit if fitted else _run(pair, fit, pair.settings.middle, COARSE)
    return _run(pair, fit, pair.settings.fine, FINE)


def _average(pair: Pair, there: Registration, back: Registration) -> tuple[Registration, np.ndarray]:
    reverse = back.on_levels(there.target, there.source).reversed()
    shift = reverse.positions - there.positions
    apart = lengths_of(shift) / max(there.scale, 1)
    agreed = (apart < DISAGREEMENT) * np.minimum(there.overlap[0], reverse.overlap[0])
    shift = smoothed(there.source.graph, shift * agreed[:, None], 1)
    shift[pair.hints.anchors(there.source).nodes] = 0
    overlap = (there.overlap[0] + reverse.overlap[0]) / 2, (there.overlap[1] + reverse.overlap[1]) / 2
    return replace(there, positions=there.positions + shift / 2, overlap=overlap), apart


def fit_fully(pair: Pair, trials: list[Registration]) -> list[tuple[Registration, np.ndarray]]:
    """For each, the mean of fitting either shape to the other, whose errors partly cancel; and how far apart the two
    put each source node."""
    fits, swapped = thread_map(lambda fit: _untwist(pair, fit), trials), pair.swapped()
    jobs = [job for fit in fits for job in ((pair, fit), (swapped, fit.reversed()))]
    both = thread_map(lambda job: _fit_one_way(*job, pair.hints.fitted), jobs)
    return [_average(pair, there, back) for there, back in zip(both[::2], both[1::2], strict=True)]
