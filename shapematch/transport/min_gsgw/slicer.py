"""The fitted maps h and f, and the plan that sorting by them gives."""

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike

from shapematch.arguments import require_count, require_flag
from shapematch.transport.coupling import Coupling
from shapematch.transport.monotone import monotone_plan
from shapematch.transport.space import Space

from .growth import Partition, grow_partition
from .lift import Lift
from .tree import LEAF, Tree, move_into_leaves

_FULL_SEARCH_POINTS = 10_000  # in both spaces; above it the search takes fewer trials, and in the end none
_NEIGHBOURS = 8


@dataclass(frozen=True, eq=False)
class Correction:
    """A displacement field that takes (n, k) `sites` to their `images`, and is continuous between them."""

    sites: np.ndarray
    images: np.ndarray

    def __call__(self, points: np.ndarray) -> np.ndarray:
        """Shepard interpolation, with the local weights of Franke and Nielson (1980)."""
        from scipy.spatial import KDTree

        ranks = range(1, min(_NEIGHBOURS, len(self.sites)) + 1)
        distances, rows = KDTree(self.sites).query(points, list(ranks))
        inverses = 1 / (distances + 1e-30)
        weights = np.square(inverses - inverses[:, -1:]) + 1e-30
        moves = np.einsum("pn,pnk->pk", weights, self.images[rows] - self.sites[rows])
        return points + moves / weights.sum(axis=1, keepdims=True)


@dataclass(frozen=True, eq=False)
class Slicer:
    """h and f, as functions of any point of the two spaces. The plan sorts f(h(x)) against f(coordinates(y)).

    With `dependent=False` there is no correction, and `source_f` scores the source in place of f.
    """

    lift: Lift  # the smooth part of h
    coordinates: Lift  # of the target, in which f and the values of h are written
    f: Tree
    correction: Correction | None = None
    source_f: Tree | None = None
    linear: bool = False

    def h(self, x: Space | ArrayLike) -> np.ndarray:
        """(n, k) where each source point lies in the target's coordinates."""
        lifted = self.lift(x)
        return self.correction(lifted) if self.correction else lifted

    def couple(
        self, x: Space | ArrayLike, y: Space | ArrayLike, *, refit: bool = True, trials: int = 0, seed: int = 0
    ) -> "SlicedCoupling":
        """Couple any points of the same two spaces, in O(n log n).

        The two lifts are kept. With `refit`, f and h's correction are fitted to these points, by `trials` tries a cut.
        """
        require_count(0, trials=trials, seed=seed)
        require_flag(refit=refit)
        source, target = Space.of(x), Space.of(y)
        if not refit:
            return self._sort(source, target, self.h(source), self.coordinates(target))
        trials = min(trials, trials * _FULL_SEARCH_POINTS // (len(source) + len(target)))
        lifts, dependent = (self.lift, self.coordinates), self.source_f is None
        return fit_slicer(source, target, lifts, trials, seed, self.linear, dependent)

    def _sort(self, source: Space, target: Space, images: np.ndarray, places: np.ndarray) -> "SlicedCoupling":
        scores = (self.source_f or self.f)(images), self.f(places)
        plan = monotone_plan(*scores, source.weights, target.weights)
        return SlicedCoupling(plan, source, target, slicer=self, source_scores=scores[0], target_scores=scores[1])


@dataclass(frozen=True, eq=False)
class SlicedCoupling(Coupling):
    """The plan is the monotone coupling of the (n,) values f(h(x)) and the (m,) values f(y)."""

    slicer: Slicer = field(kw_only=True)
    source_scores: np.ndarray = field(kw_only=True)
    target_scores: np.ndarray = field(kw_only=True)


def fit_slicer(
    source: Space, target: Space, lifts: tuple[Lift, Lift], trials: int, seed: int, linear: bool, dependent: bool
) -> SlicedCoupling:
    """Grow f over the lifted points, and correct h so that each cut of f has equal source and target mass before it.

    Surplus mass at one cut would shift the rest of the order, and pair far points at every later cut.
    """
    lifted, places = lifts[0](source), lifts[1](target)
    partition = grow_partition((lifted, places), (source.weights, target.weights), trials, seed, linear)
    leaves, centres = _find_leaves(partition)
    f = partition.tree
    f.thresholds[leaves] = (centres * f.directions)[leaves].sum(axis=1)
    slicer = Slicer(*lifts, f, linear=linear)
    if not dependent:
        own = replace(slicer, source_f=f._replace(thresholds=partition.source_thresholds))
        return own._sort(source, target, lifted, places)
    wanted = np.repeat(leaves, np.diff(partition.places[leaves, 0], append=len(source)))
    images = move_into_leaves(f, lifted, partition.source.order, wanted, centres)
    return replace(slicer, correction=Correction(lifted, images))._sort(source, target, images, places)


def _find_leaves(partition: Partition) -> tuple[np.ndarray, np.ndarray]:
    """The leaves in order, and a (nodes, k) table with the mean of each one's target points."""
    children, nodes, found = partition.tree.children, partition.tree.children[0, :1], []
    while len(nodes):
        is_leaf = children[nodes, 0] == LEAF
        found.append(nodes[is_leaf])
        nodes = children[nodes[~is_leaf]].ravel()
    leaves, target = np.sort(np.concatenate(found)), partition.target
    starts, centres = partition.places[leaves, 1], np.zeros(partition.tree.directions.shape)
    sums = np.add.reduceat(target.points[target.order], starts, dtype=np.float64)
    centres[leaves] = sums / np.diff(starts, append=len(target.order))[:, None]
    return leaves, centres
