"""The schedule of registration: a short trial for each candidate, and the full course for one."""

from dataclasses import replace

from shapematch.matching.appraisal import score
from shapematch.matching.candidates import Candidate, Pair
from shapematch.matching.fit import Fit
from shapematch.matching.registration import Stage, registered

TRIAL = Stage(10, 3e-3, 1e-3, 4, momentum=0.6)
MIDDLE = Stage(12, 1.5e-3, 3e-4, 4, momentum=0.6)
FINE = Stage(8, 5e-4, 1e-4, 3, profile=0.05, momentum=0.6)


def _run(pair: Pair, fit: Fit, stage: Stage) -> Fit:
    if fit.partial:
        # Relief was measured at the piece's own size, and most of the whole has no business pulling on it.
        stage = stage._replace(relief=0.0, back_reach=0.04, rescale=True)
    return registered(fit, stage, pair.hints.anchors(fit.source))


def tried(pair: Pair, candidate: Candidate) -> Candidate:
    fit = _run(pair.swapped() if candidate.backwards else pair, candidate.fit, TRIAL)
    return replace(candidate, fit=fit, score=score(fit, candidate.relative_loss))


def refined(pair: Pair, fit: Fit) -> Fit:
    fit = _run(pair, fit, MIDDLE)
    return _run(pair, fit.lifted(pair.source.levels[-1], pair.target.levels[-1]), FINE)
