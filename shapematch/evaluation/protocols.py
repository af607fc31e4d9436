"""The ways in which papers measure and average geodesic error."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np

from shapematch.arguments import require_choice

Pairing = Callable[[Sequence[str]], list[tuple[str, str]]]


@dataclass(frozen=True)
class Protocol:
    name: str
    along_edges: bool  # paths keep to the mesh's edges, and so run about 5% longer than geodesics
    pooled: bool  # every point weighs the same, rather than every pair
    curve_end: float
    curve_steps: int
    pairing: Pairing | None = None  # the paper's (source, target) pairs among its test shapes

    @property
    def thresholds(self) -> np.ndarray:
        return np.linspace(0, self.curve_end, self.curve_steps)

    @property
    def measure(self) -> str:
        return f"{'edge-path' if self.along_edges else 'geodesic'} distance on the target over the root of its area"

    def curve(self, errors: np.ndarray) -> np.ndarray:
        """The fraction of the errors that is within each threshold."""
        return np.searchsorted(np.sort(errors), self.thresholds, side="right") / len(errors)

    def auc(self, curve: np.ndarray) -> float:
        """The area under a curve, as a fraction of what a perfect map has."""
        return float(np.trapezoid(curve, self.thresholds) / self.curve_end)


def _with_self_pairs(names: Sequence[str]) -> list[tuple[str, str]]:
    return list(product(names, names))


def _later_onto_earlier(names: Sequence[str]) -> list[tuple[str, str]]:
    return [(later, earlier) for earlier, later in combinations(names, 2)]


PROTOCOLS = {
    protocol.name: protocol
    for protocol in (
        Protocol("princeton", False, False, 0.25, 101),  # Kim, Lipman and Funkhouser 2011
        Protocol("remeshed", True, True, 0.10, 40, _with_self_pairs),  # Cao, Roetzer and Bernard 2023
        Protocol("diffusionnet", False, False, 0.10, 40, _later_onto_earlier),  # Sharp et al. 2022
        Protocol("dijkstra", True, False, 0.25, 101),  # Princeton's, along edges as Kim et al.'s benchmark is set up
        Protocol("echomatch", True, True, 0.25, 40),  # Xie et al. 2025
    )
}


def protocol_named(name: str) -> Protocol:
    require_choice(PROTOCOLS, protocol=str(name).lower())
    return PROTOCOLS[name.lower()]
