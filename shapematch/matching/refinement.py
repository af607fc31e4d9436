"""The schedule of registration: a short trial for each candidate, and the full course for one."""

from dataclasses import replace

import numpy as np

from shapematch.geometry.fields import smoothed
from shapematch.geometry.measures import lengths_of
from shapematch.matching.appraisal import score
from shapematch.matching.candidates import Candidate, Pair
from shapematch.matching.fit import Fit
from shapematch.matching.prepare.levels import as_piece
from shapematch.matching.registration import Stage, registered
from shapematch.matching.twists import better_seat, ends_of, twists
from shapematch.threads import thread_map

TRIAL = Stage(10, 1.5e-3, 1e-3, 4, normal=0.08, curvature=0.045, profile=0.45)
MIDDLE = Stage(10, 1e-3, 3e-4, 4, curvature=0.045, iterations=10, yielding=0.6)
FINE = Stage(10, 4e-4, 1.6e-4, 4, grip=0.04, curvature=0.04, profile=0.05, momentum=0.8, yielding=0.6)
DISAGREEMENT = 0.08  # two fits farther apart than this at a node have chosen differently there; a mean suits neither
HEAD_START, FAR_SPECIES_STRAINS = 0.75, (0.35, 0.6)  # in score; it grows from nothing between these strains
SOLID_STIFFNESS = 0.02
ROUGH = 0.12  # skin has a roughness of about 0.04, and a CT skull 0.25


def suited(pair: Pair, stage: Stage) -> Stage:
    """Where a surface has detail finer than its nodes, their normals and curvature are noise: trust rigidity instead."""
    if pair.solid:
        return stage._replace(
            first_stiffness=SOLID_STIFFNESS, last_stiffness=SOLID_STIFFNESS, normal=0.0, curvature=0.0, grip=1.0
        )
    noise = 1 + (max(pair.source.roughness, pair.target.roughness) / ROUGH) ** 4
    return stage._replace(
        first_stiffness=stage.first_stiffness * noise**0.5,
        last_stiffness=stage.last_stiffness * noise**0.5,
        normal=stage.normal / noise**0.5,
        curvature=stage.curvature / noise,
    )


def _run(pair: Pair, fit: Fit, stage: Stage) -> Fit:
    stage = suited(pair, stage)
    if fit.partial:
        stage = stage._replace(back_reach=0.04, rescale=True)  # most of the whole has no business pulling on a piece
    return registered(fit, stage, pair.hints.anchors(fit.source))


def _finest(pair: Pair, fit: Fit, stage: Stage) -> Fit:
    level = as_piece(pair.source.levels, fit.scale) if fit.partial else pair.source.levels[-1]
    return _run(pair, fit.lifted(level, pair.target.levels[-1]), stage)


def _head_start(pair: Pair, candidate: Candidate, fit: Fit) -> float:
    """Between far species every fit strains and scores say little, so there the atlas has the benefit of the doubt."""
    if not candidate.learned or pair.hints.pins or pair.hints.features:
        return 0
    return float(np.interp(np.median(fit.strain), FAR_SPECIES_STRAINS, (0, HEAD_START)))


def tried(pair: Pair, candidate: Candidate) -> Candidate:
    pair, partial = candidate.facing(pair), candidate.fit.partial
    # Relief, and a fair score, need a piece at the whole's resolution, which its scale must settle first.
    fit = _run(pair, candidate.fit, TRIAL._replace(curvature=0.0) if partial else TRIAL)
    if partial:
        fit = _finest(pair, fit, MIDDLE)
    return replace(candidate, fit=fit, score=score(fit, candidate.relative_loss) - _head_start(pair, candidate, fit))


def examined(pair: Pair, candidate: Candidate) -> Candidate:
    """With its score after the full course, where fingers, toes and faces count.

    Between surfaces its proposer's loss no longer does: to distances, a body bent forward is one bent back and
    turned round.
    """
    pair = candidate.facing(pair)
    fit, loss = _run(pair, candidate.fit, MIDDLE), candidate.relative_loss if pair.solid else 1
    return replace(candidate, fit=fit, score=score(_finest(pair, fit, FINE), loss) - _head_start(pair, candidate, fit))


def _untwisted(pair: Pair, fit: Fit) -> Fit:
    """With each hand or foot turned that fits clearly better so. What the caller said of one is not overruled."""
    if pair.solid or pair.hints.features:
        return fit
    pinned = pair.hints.pins[0].on_proxy if pair.hints.pins else np.empty(0, int)
    ends = [end for end in ends_of(pair.source) if not (end.from_tip[pinned] < end.length).any()]
    fine = fit.lifted(pair.source.levels[-1], pair.target.levels[-1])
    for end in ends:
        if seat := better_seat(fine, end):
            fits = thread_map(lambda each: _run(pair, each, MIDDLE), twists(fit, end, *seat))
            fit = min(fits, key=score)
    return fit


def refined(pair: Pair, fit: Fit) -> tuple[Fit, np.ndarray | None]:
    """The mean of fitting each shape to the other, whose errors partly cancel; and (k,) how far the two disagree."""
    if fit.partial:
        return _finest(pair, _run(pair, fit, MIDDLE), FINE), None
    fit = _untwisted(pair, fit)
    jobs = [(pair, fit), (pair.swapped(), fit.reversed())]
    there, back = thread_map(lambda job: _finest(job[0], _run(*job, MIDDLE), FINE), jobs)
    shift = back.reversed().positions - there.positions
    apart = lengths_of(shift)
    shift = smoothed(there.source.graph, shift * (apart < DISAGREEMENT)[:, None], 1)
    shift[pair.hints.anchors(there.source).nodes] = 0
    return replace(there, positions=there.positions + shift / 2), apart
