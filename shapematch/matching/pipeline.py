"""`match`: prepare, propose, try each proposal briefly, finish the best."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from shapematch.geometry.closest import weight_matrix
from shapematch.geometry.nearest import nearest_points
from shapematch.geometry.paths import nearest_sources
from shapematch.io import as_shape
from shapematch.matching.appraisal import confidence, score
from shapematch.matching.candidates import Candidate, from_coupling, from_map
from shapematch.matching.carrying import carried
from shapematch.matching.hints import Hints, checked_hints, checked_init
from shapematch.matching.pinning import pinned
from shapematch.matching.prepared import Prepared, prepare
from shapematch.matching.proposals import proposed_plans
from shapematch.matching.registration import Stage, registered
from shapematch.matching.result import Match
from shapematch.threads import thread_map
from shapematch.transport import Coupling
from shapematch.transport.device import choose_device
from shapematch.transport.multistart import losses

TRIAL = Stage(10, 3e-3, 1e-3, 4, momentum=0.6)
MIDDLE = Stage(12, 1.5e-3, 3e-4, 4, momentum=0.6)
FINE = Stage(8, 5e-4, 1e-4, 3, profile=0.05, momentum=0.6)


def _finish(source: Prepared, target: Prepared, candidate: Candidate, hints: Hints, method: str, refine: bool) -> Match:
    fit, coupling = candidate.fit, candidate.coupling
    if refine:
        fit = registered(fit, MIDDLE, hints.anchors(fit.source))
        fit = fit.lifted(source.levels[2], target.levels[2])
        fit = registered(fit, FINE, hints.anchors(fit.source))
        deformed, matrix = carried(source, target, fit)
    else:
        assert coupling is not None and coupling.target_samples is not None
        cells = nearest_sources(source.surface.geodesic, source.surface.patch_of[coupling.source_samples])[1]
        images = coupling.target_samples[coupling.assignment][cells[source.surface.patch_of]]
        deformed, matrix = (
            target.vertices[images],
            weight_matrix(images[:, None], np.ones((len(images), 1)), len(target.vertices)),
        )
    matched = source.surface.taking_part.copy()
    trust = confidence(fit)[fit.source.cells[source.surface.patch_of]] * matched
    pins = np.empty((0, 2, 3))
    if hints.pins:
        deformed, matrix, vertices = pinned(deformed, matrix, hints.pins, target.vertices)
        matched[vertices], trust[vertices] = True, 1
        pins = np.stack([side.points for side in hints.pins], axis=1)
    repairs = source.surface.repairs, target.surface.repairs
    return Match(
        source,
        target,
        matrix,
        deformed,
        trust,
        matched,
        mirrored=fit.mirrored,
        method=method,
        coupling=coupling,
        pins=pins,
        repairs=repairs,
    )


def match(
    source: object,
    target: object,
    method: str = "auto",
    refine: bool = True,
    pins: object = None,
    mirror: bool = False,
    init: object = None,
    features: object = None,
    source_mask: np.ndarray | None = None,
    target_mask: np.ndarray | None = None,
    seed: int = 0,
    device: str = "auto",
    progress: Callable[[str, float], None] | None = None,
    **options: Any,
) -> Match:
    """Say which point of the target each vertex of the source is."""
    report = progress or (lambda stage, done: None)
    where = choose_device(device)
    report("preparing the shapes", 0.0)
    jobs = (source, "source", source_mask), (target, "target", target_mask)
    ours, theirs = thread_map(lambda job: prepare(as_shape(job[0], job[1]), job[2]), jobs)
    hints = checked_hints(ours, theirs, pins, features)
    report("finding candidates", 0.3)
    hands = (False, True) if mirror else (False,)
    candidates = []
    if init is not None:
        if isinstance(init, str) and init == "aligned":
            images = nearest_points(
                theirs.surface.patches.points, theirs.surface.frame(ours.vertices[ours.surface.patches.origin])
            )[1]
        else:
            images = theirs.surface.patch_of[checked_init(ours, theirs, init)[ours.surface.patches.origin]]
        candidates = [from_map(ours, theirs, images, hints, hand) for hand in hands]
    elif method == "auto":
        for hand in hands:
            plans = proposed_plans(ours, theirs, hints.sample_features(ours, theirs), hand, 6, where)
            structure = ours.structures[1].mirrored() if hand else ours.structures[1]
            for plan, loss in zip(
                plans, losses(structure, theirs.structures[1], torch.from_numpy(plans)).tolist(), strict=True
            ):
                coupling = Coupling(
                    plan,
                    ours.sampling.space(),
                    theirs.sampling.space(),
                    ours.sampling.vertices,
                    theirs.sampling.vertices,
                )
                candidates.append(replace(from_coupling(ours, theirs, coupling, hints, hand), loss=loss))
    else:
        from shapematch.matching.coupled import couple_shapes

        coupling = couple_shapes(ours, theirs, method, mirror=mirror, seed=seed, device=device, **options)
        candidates = [from_coupling(ours, theirs, coupling, hints, hand) for hand in hands]

    def tried(candidate: Candidate) -> Candidate:
        fit = registered(candidate.fit, TRIAL, hints.anchors(candidate.fit.source))
        return replace(candidate, fit=fit, score=score(fit, candidate.loss))

    report("choosing", 0.55)
    best, *others = sorted(thread_map(tried, candidates), key=lambda candidate: candidate.score)
    report("fitting", 0.75)
    result = _finish(ours, theirs, best, hints, method, refine)
    return replace(
        result, find_alternatives=lambda: [_finish(ours, theirs, other, hints, method, refine) for other in others[:3]]
    )
