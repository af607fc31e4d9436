"""Fit the two models of `matching.select.scorer` to labelled candidates."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_softmax, softmax

from shapematch.matching.select.features import Features
from shapematch.matching.select.scorer import feature_value, reliability_features, weighted_sum
from shapematch.training.scorer.labels import RIGHT, WRONG, LabelledCandidate, LabelledPair

# The features of each model, with the sign that its weight must have: 1, -1, or 0 for either.
SCORE_SIGNS = {
    "normal deviation": 1,
    "round trip": 1,
    "bending": 1,
    "least coverage if unknown": -1,
    "lesser unexplained gap": 1,
    "greater unexplained gap": 1,
    "blurred embedding distance": 1,
    "wrongly dropped": 1,
    "foreign matched": 1,
}
RELIABILITY_SIGNS = {
    "constant": 0,
    "margin": 1,
    "unrivalled": 0,
    "disagreement": -1,
    "bending": 0,
    "least coverage": 1,
    "lesser unexplained gap": -1,
    "both known": 0,
    "embedding distance": -1,
    "blurred embedding distance": 0,
    "margin if unknown": 1,
    "normal deviation if unknown": -1,
    "bending if unknown": -1,
}
RIDGE = 0.06  # on weights of features scaled to unit spread, against a loss summed over the pairs
HOPEFUL = 2 * WRONG  # where even the best candidate has a larger error, the choice teaches nothing
OVERLAP_COST = 4.0  # in log error, for all of the overlap wrong
TOLERANCE = 0.3  # in log error: a candidate this much worse than the best is still about a third as welcome
# How much each kind of verdict counts.
KINDS = {
    "final": 1.0,  # after the whole search
    "early": 0.3,  # after an earlier round
    "withheld": 0.6,  # after a search without the right candidates
    "alone": 0.3,  # on the best right or wrong candidate without its rivals, as when the caller gives the start
}

Loss = Callable[[np.ndarray], tuple[float, np.ndarray]]  # from weights to a value and its gradient


class Selection(NamedTuple):
    """The candidate that a search would return."""

    features: Features  # of the reliability model
    error: float
    kind: str  # one of KINDS


def _table(rows: list[Features], names: dict[str, int]) -> np.ndarray:
    return np.array([[feature_value(row, name) for name in names] for row in rows])


def _solve(loss: Loss, signs: dict[str, int], spread: np.ndarray) -> Features:
    """Minimise a loss, with a ridge and under the signs."""

    def penalised(scaled: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = loss(scaled / spread)
        return value + RIDGE * scaled @ scaled, gradient / spread + 2 * RIDGE * scaled

    bounds = [(0 if sign > 0 else None, 0 if sign < 0 else None) for sign in signs.values()]
    found = minimize(penalised, np.zeros(len(signs)), jac=True, bounds=bounds).x / spread
    return {name: round(float(weight), 3) for name, weight in zip(signs, found, strict=True)}


def _log_welcome(candidates: list[LabelledCandidate]) -> np.ndarray:
    costs = np.array([np.log(each.error + 1.5) + OVERLAP_COST * each.overlap_error for each in candidates])
    return -np.minimum(((costs - costs.min()) / TOLERANCE) ** 2, 30)


def fit_score(pairs: list[LabelledPair]) -> Features:
    """A conditional logit (McFadden 1974) that maximises how welcome the candidate it picks is expected to be."""
    groups = [each for pair in pairs for each in (pair.trials, list(pair.full_fits.values()))]
    groups = [group for group in groups if len(group) > 1 and min(each.error for each in group) < HOPEFUL]
    # Groups are padded to one length with candidates that cannot be picked.
    shape = len(groups), max(map(len, groups))
    tables, priors, welcome = np.zeros((*shape, len(SCORE_SIGNS))), np.full(shape, 1e3), np.zeros(shape)
    for row, group in enumerate(groups):
        table = _table([each.features for each in group], SCORE_SIGNS)
        tables[row, : len(group)], welcome[row, : len(group)] = table - table.mean(axis=0), _log_welcome(group)
        priors[row, : len(group)] = [each.prior for each in group]

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        picked = log_softmax(-(tables @ weights + priors), axis=1)
        joint = picked + welcome
        value = (log_softmax(joint, axis=1) - joint)[:, 0].sum()
        return value, np.einsum("gc,gcf->f", softmax(joint, axis=1) - np.exp(picked), tables)

    return _solve(loss, SCORE_SIGNS, tables[priors < 1e3].std(axis=0) + 1e-6)


def _verdict(pair: LabelledPair, weights: Features, allowed: np.ndarray, kind: str) -> Iterator[Selection]:
    """What `Search` would find, were only the allowed trials raised."""

    def score(candidate: LabelledCandidate) -> float:
        return weighted_sum(weights, candidate.features) + candidate.prior

    if full := {number: score(each) for number, each in pair.full_fits.items() if allowed[number]}:
        best = min(full, key=full.__getitem__)
        margins = [
            full[rival] - full[best] if rival in full else score(pair.trials[rival]) - score(pair.trials[best])
            for rival in map(int, np.flatnonzero(pair.rivals[best] & allowed))
        ]
        chosen, margin = pair.full_fits[best], None if kind == "alone" else min(margins, default=None)
        yield Selection(reliability_features(chosen.features, margin), chosen.error, kind)


def verdicts(pair: LabelledPair, weights: Features) -> Iterator[Selection]:
    rounds = np.array(pair.rounds)
    for last in np.unique(rounds):
        yield from _verdict(pair, weights, rounds <= last, "final" if last == rounds.max() else "early")
    wrong = np.array([pair.full_fits.get(number, trial).error > WRONG for number, trial in enumerate(pair.trials)])
    if not wrong.all():
        yield from _verdict(pair, weights, wrong, "withheld")
    for side in wrong, ~wrong:
        yield from _verdict(pair, weights, side, "alone")


def fit_reliability(found: list[Selection]) -> Features:
    """A logistic regression. Maps between right and wrong are left out."""
    found = [each for each in found if not RIGHT <= each.error <= WRONG]
    table = _table([each.features for each in found], RELIABILITY_SIGNS)
    signs = np.array([1 if each.error < RIGHT else -1 for each in found])
    counts = np.array([KINDS[each.kind] for each in found])

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        odds = signs * (table @ weights)
        return counts @ np.logaddexp(0, -odds), -(counts * signs * expit(-odds)) @ table

    return _solve(loss, RELIABILITY_SIGNS, table.std(axis=0) + 0.02)


def fit_weights(pairs: list[LabelledPair]) -> dict[str, Features]:
    score = fit_score(pairs)
    return {"score": score, "reliability": fit_reliability([each for pair in pairs for each in verdicts(pair, score)])}
