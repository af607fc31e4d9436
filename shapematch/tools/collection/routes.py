"""Choose among whole maps from the template to one shape: the direct one, and those by way of other shapes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from shapematch.geometry.measures import lengths_of
from shapematch.matching.inversion import size_of
from shapematch.matching.result import Match

_DISAGREEMENT = 0.1  # over √area: routes that end this far apart on average have gone different ways
_WRONG_ANSWERS = 3  # about how many there are for a route to end at
_SUREST, _SURE_ENOUGH, _SAMPLES = 0.99, 0.9, 200


@dataclass(frozen=True, eq=False)
class Route:
    """As much of a map as a comparison needs. The map itself is in the manifest, under `key`."""

    key: str
    ends: np.ndarray  # (s, 3) where some vertices of the template land, over √area; NaN where they have no counterpart
    mirrored: bool
    reliability: float

    @classmethod
    def of(cls, key: str, result: Match) -> "Route":
        some = np.random.default_rng(0).permutation(len(result.matched))[:_SAMPLES]
        ends = np.where(result.matched[some, None], result.points[some], np.nan) / size_of(result.target)
        return cls(key, ends, bool(result.mirrored), float(result.reliability))


@dataclass(frozen=True)
class Vote:
    route: Route
    reliability: float  # raised by a route that agrees, and lowered by those that do not
    is_confirmed: bool  # another route agrees, and little doubt is left

    @property
    def poor(self) -> bool:
        return self.reliability < 0.5


def _agreement(first: Route, second: Route) -> float:
    gaps = lengths_of(first.ends - second.ends)
    if first.mirrored != second.mirrored or np.isnan(gaps).all():
        return float(first is second)
    return float(np.exp(-((np.nanmean(gaps) / _DISAGREEMENT) ** 4)))


def choose_route(routes: Sequence[Route]) -> Vote:
    """The one that most agree with, each counting by its odds of being right. The first wins a tie."""
    reliabilities = np.array([route.reliability for route in routes])
    odds = np.clip(reliabilities, 1e-6, _SUREST) / (1 - np.clip(reliabilities, 0, _SUREST))
    agreements = np.array([[_agreement(first, second) for second in routes] for first in routes])
    shares = agreements @ odds / odds.sum()
    best = int(shares.argmax())
    allies = agreements[best] > 0.5
    # A second route would seldom make the same mistake. Further ones add little, as they pass through like shapes.
    second, first = np.sort(np.append(odds[allies], 0))[-2:]
    support = first * max(1, _WRONG_ANSWERS * second)
    reliability = float(support / (1 + support + odds[~allies].sum()))
    return Vote(routes[best], reliability, bool(allies.sum() > 1 and reliability > _SURE_ENOUGH))
