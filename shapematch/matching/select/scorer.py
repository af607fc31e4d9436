"""The scorer: a conditional logit over a pair's candidates, and a logistic model of whether its choice is right.

`python -m shapematch.training.scorer` fits the weights in scorer.json. Scores are in units of log odds, and lower is
better, so what the files and the caller say beforehand is added in the same units.
"""

import json
from functools import cache
from pathlib import Path

import numpy as np

from shapematch.geometry.measures import lengths_of
from shapematch.matching.pair import Pair
from shapematch.matching.register.extremities import find_extremities
from shapematch.matching.register.registration import Registration
from shapematch.matching.select.features import Features

WEIGHTS = Path(__file__).with_name("scorer.json")
NEAR_TIE, WIDEST_MARGIN = 0.7, 15.0  # margins count about as their logs between these

MIRROR_UNASKED, MIRROR_ASKED, MIRROR_OF_BILATERAL = 1.0, 0.3, 8.0
MIRROR_OF_LIMBED, FEWEST_LIMBS = 6.0, 3  # an unknown creature may be bilateral, and only posed as the mirror image
MIRROR_OF_PIECES = 16.0  # times the coverage lacking: a symmetric thing, broken, may overlap its mirror image more
OVERRULING = 20.0  # for a map that goes against the caller's pins, or against `partial=True`
GAP_IN_CLOSED = 2.5  # two closed shapes are usually whole
NEARLY_WHOLE = 0.97
SAME_ORDER, SAME_ORDER_SURETY = 10.0, 3.0  # in the score, and in the reliability
ORDER_TOLERANCE = 0.06  # the mean distance, over √area, from a fit to the vertex order that it confirms
SAME_FRAME, FRAME_TOLERANCE = 1.0, np.radians(25)  # enough to break a near tie, and no more


@cache
def _weights() -> dict[str, Features]:
    return json.loads(WEIGHTS.read_text(encoding="utf-8"))


def feature_value(features: Features, name: str) -> float:
    """Where no embedding vouches for a map, its fit must: "X if unknown" is X where the shapes are no known bodies."""
    plain = name.removesuffix(" if unknown")
    return features[name] if name in features else (1 - features["both known"]) * features[plain]


def weighted_sum(weights: Features, features: Features) -> float:
    return sum(weight * feature_value(features, name) for name, weight in weights.items())


def follows_vertex_order(pair: Pair, fit: Registration) -> bool:
    if not pair.shares_order or fit.mirrored:
        return False
    same = pair.target.surface.frame(pair.source.surface.at_proxy(pair.target.vertices)[fit.source.proxy_of_node])
    return bool(fit.source.areas @ lengths_of(fit.positions - same) < ORDER_TOLERANCE)


def _keeps_heading(pair: Pair, fit: Registration) -> bool:
    left, _, right = np.linalg.svd(np.tensordot(fit.source.areas * fit.overlap[0], fit.rotations, 1))
    in_files = pair.target.surface.frame.rotation.T @ left @ right @ pair.source.surface.frame.rotation
    return bool(np.trace(in_files) > 1 + 2 * np.cos(FRAME_TOLERANCE))


def _mirror_cost(pair: Pair, fit: Registration) -> float:
    if not fit.mirrored or pair.flat:
        return 0.0
    limbed = all(len(list(find_extremities(shape))) >= FEWEST_LIMBS for shape in (pair.source, pair.target))
    usual = MIRROR_ASKED if pair.settings.mirror != "auto" else MIRROR_OF_LIMBED if limbed else MIRROR_UNASKED
    return (MIRROR_OF_BILATERAL if pair.bilateral else usual) + MIRROR_OF_PIECES * max(0.9 - min(fit.coverage), 0)


def is_whole_against_advice(pair: Pair, fit: Registration) -> bool:
    return pair.settings.partial is True and min(fit.coverage) > NEARLY_WHOLE


def prior_cost(pair: Pair, fit: Registration, missed_pins: float, features: Features) -> float:
    """What speaks for or against a map apart from its geometry."""
    closed = pair.source.surface.openness == pair.target.surface.openness == 0
    against = _mirror_cost(pair, fit) + OVERRULING * (missed_pins + is_whole_against_advice(pair, fit))
    against += features["unlikely hypotheses"] + GAP_IN_CLOSED * (closed and min(fit.coverage) < 0.999)
    return against - SAME_ORDER * follows_vertex_order(pair, fit) - SAME_FRAME * _keeps_heading(pair, fit)


def score(pair: Pair, fit: Registration, missed_pins: float, features: Features) -> float:
    return weighted_sum(_weights()["score"], features) + prior_cost(pair, fit, missed_pins, features)


def reliability_features(features: Features, margin: float | None) -> Features:
    """`margin` is how much worse the best distinct rival scores, or None where none was raised."""
    capped = 0.0 if margin is None else float(np.arcsinh(min(margin, WIDEST_MARGIN) / NEAR_TIE))
    return features | {"margin": capped, "unrivalled": float(margin is None), "constant": 1.0}


def reliability(features: Features, margin: float | None, prior: float = 0.0) -> float:
    log_odds = prior + weighted_sum(_weights()["reliability"], reliability_features(features, margin))
    return float((1 + np.tanh(log_odds / 2)) / 2)
