"""Raise every candidate for a pair, and label each from the truth."""

from dataclasses import dataclass, replace

import numpy as np

from shapematch.evaluation.truth import Truth
from shapematch.matching.pair import Pair
from shapematch.matching.prepare.prepared import prepare
from shapematch.matching.select.features import Features
from shapematch.matching.select.scorer import prior_cost
from shapematch.matching.select.search import Candidate, Search, are_rivals
from shapematch.threads import serial_blas
from shapematch.training.scorer.examples import ScorerExample

RIGHT, WRONG = 8.0, 10.0  # mean geodesic errors ×100; a map between them is left out of the reliability's fit
UNRELATED_ERROR = 100.0
FITTED = 3  # best trials get the full fit; so do the truly best, the best wrong one, and the leader after each round


@dataclass(frozen=True)
class LabelledCandidate:
    features: Features
    prior: float
    error: float
    overlap_error: float  # the share of the true points that it calls unmatched, and the reverse where that is known


@dataclass(frozen=True)
class LabelledPair:
    group: str
    trials: list[LabelledCandidate]
    rounds: list[int]  # in which each trial was raised
    full_fits: dict[int, LabelledCandidate]  # by the numbers of their trials
    rivals: np.ndarray  # (trials, trials)


def label_candidate(pair: Pair, candidate: Candidate, truth: Truth | None) -> LabelledCandidate:
    fit, prior = candidate.fit, prior_cost(pair, candidate.fit, candidate.missed_pins, candidate.features)
    if truth is None:
        return LabelledCandidate(candidate.features, prior, UNRELATED_ERROR, 0)
    some, sampling = slice(None, None, 1 + len(truth.source) // 400), pair.target.sampling
    ours, theirs = pair.source.surface.proxy_of[truth.source[some]], pair.target.surface.proxy_of[truth.target[some]]
    # By the triangle inequality, and close to exact with so many samples.
    errors = np.abs(sampling.fields[fit.images(ours)] - sampling.fields[theirs]).max(axis=1) * sampling.mean_distance
    matched = fit.overlap[0][fit.source.node_of_proxy] > 0.5
    missed = 1 - matched[ours].mean()
    if truth.overlap is not None:
        missed = (matched != truth.overlap[pair.source.surface.proxy.origin]).mean()
    return LabelledCandidate(candidate.features, prior, 100 * float(errors.mean()), float(missed))


@serial_blas
def label_pair(example: ScorerExample) -> LabelledPair:
    shapes = [prepare(example.source), prepare(example.target)]
    if example.blind:
        shapes = [replace(shape, embedding=replace(shape.embedding, known=0.0)) for shape in shapes]
    pair = Pair(shapes[0], shapes[1])
    search, raised_in = Search(pair), dict[Candidate, int]()
    for number in range(len(search.rounds)):
        search.run_round()
        raised_in = dict.fromkeys(search.trials, number) | raised_in
    trials = sorted(raised_in, key=lambda trial: trial.score)
    labels = [label_candidate(pair, trial, example.truth) for trial in trials]
    errors, rounds = np.array([label.error for label in labels]), [raised_in[trial] for trial in trials]
    kept = [number for number, trial in enumerate(trials) if trial in search.trials]
    leaders = (int((np.array(rounds) <= last).argmax()) for last in set(rounds))
    chosen = sorted({*kept[:FITTED], int(errors.argmin()), int((errors > WRONG).argmax()), *leaders})
    fitted = dict(zip(chosen, search.fit([trials[number] for number in chosen]), strict=True))
    latest = [fitted.get(number, trial) for number, trial in enumerate(trials)]
    rivals = np.array(
        [[number in fitted and are_rivals(one, other) for other in latest] for number, one in enumerate(latest)]
    )
    full_fits = {number: label_candidate(pair, full, example.truth) for number, full in fitted.items()}
    return LabelledPair(example.group, labels, rounds, full_fits, rivals)
