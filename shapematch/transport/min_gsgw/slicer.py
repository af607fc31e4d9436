"""A trained slicer, and the plan that sorting by it gives."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from shapematch.arguments import require_count
from shapematch.transport.coupling import Coupling
from shapematch.transport.monotone import monotone_plan
from shapematch.transport.space import Space

from .growth import TopCuts, grow_tree, no_cuts
from .lift import Lift
from .tree import Tree, balance, leaf_radii, score

_CHUNK = 65_536
_FULL_SEARCH_POINTS = 10_000  # in both spaces; above it the search takes fewer trials, and in the end none


@dataclass(frozen=True, eq=False)
class Slicer:
    """What training found: the two lifts and the top cuts. It couples any number of points of the same two spaces."""

    source_lift: Lift
    target_lift: Lift
    top: TopCuts
    linear: bool

    def couple(self, x: Space | ArrayLike, y: Space | ArrayLike, *, trials: int = 0, seed: int = 0) -> "SlicedCoupling":
        """Sort, in O(n log n). The cuts are placed anew on these points, and continued below the trained ones.

        With `trials`, each of the lower cuts is the best of that many.
        """
        require_count(0, trials=trials, seed=seed)
        source, target = Space.of(x), Space.of(y)
        lifted, weights = (self.source_lift(source), self.target_lift(target)), (source.weights, target.weights)
        trials = min(trials, trials * _FULL_SEARCH_POINTS // (len(source) + len(target)))
        trained_levels = len(self.top.fractions).bit_length()
        trials_by_depth = (*[0] * trained_levels, trials) if trials else ()
        tree, _ = grow_tree(lifted, weights, self.top, trials_by_depth, seed, self.linear)
        return self.sorted_by(source, target, lifted, tree)

    def sorted_by(
        self, source: Space, target: Space, lifted: tuple[np.ndarray, np.ndarray], tree: Tree
    ) -> "SlicedCoupling":
        scores = tree_scores(tree, *lifted)
        plan = monotone_plan(*scores, source.weights, target.weights)
        return SlicedCoupling(plan, source, target, slicer=self, source_scores=scores[0], target_scores=scores[1])


@dataclass(frozen=True, eq=False)
class SlicedCoupling(Coupling):
    """The plan is the monotone coupling of the (n,) values f(h(x)) and the (m,) values f(y)."""

    slicer: Slicer = field(kw_only=True)
    source_scores: np.ndarray = field(kw_only=True)
    target_scores: np.ndarray = field(kw_only=True)


def tree_scores(tree: Tree, source: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One function f, of the balanced source and of the target."""
    radii = leaf_radii(tree)

    def chunks(points: np.ndarray) -> list[np.ndarray]:
        return [points[start : start + _CHUNK] for start in range(0, len(points), _CHUNK)]

    return (
        np.concatenate([score(tree, radii, balance(tree, radii, chunk)) for chunk in chunks(source)]),
        np.concatenate([score(tree, radii, chunk.astype(np.float64)) for chunk in chunks(target)]),
    )


def tree_plan(
    source: np.ndarray, target: np.ndarray, source_weights: np.ndarray, target_weights: np.ndarray
) -> sparse.csr_array:
    """A sparse plan that pairs near points of two weighted sets in the same frame, of any equal total mass."""
    points = np.ascontiguousarray(source, np.float32), np.ascontiguousarray(target, np.float32)
    shares = source_weights / source_weights.sum(), target_weights / target_weights.sum()
    tree = grow_tree(points, shares, no_cuts(source.shape[1]))[0]
    return monotone_plan(*tree_scores(tree, *points), source_weights, target_weights)
