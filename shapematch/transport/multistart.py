"""Entropic Gromov-Wasserstein from many starts at once: on a few points first, and the best plans on all.

With K = height·exp(−d / reach) − slope·(d − 1), and an orientation table A that changes sign under a mirror, a plan T
is scored by ‖K₁ − K₂‖²_T + ‖A₁ − A₂‖²_T, where ‖X − Y‖²_T = Σ (X_ik − Y_jl)² T_ij T_kl. Both tables are held at low
rank (Scetbon, Peyré and Cuturi 2022). The problems have a few hundred points, so they run in NumPy on the CPU.
"""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import permutations, product

import numpy as np

from shapematch.geometry.measures import mean_by

from .loss import squared_gaps
from .marginals import centred, positive
from .sinkhorn import sinkhorn

_STARTS_PER_PLAN, _LIFTED_PER_PLAN = 10, 1.5  # for each plan that is asked for
_START_EPSILON = 0.02
# Two plans differ when they send this share of the mass this many mean distances apart: a limb, rather than a jitter.
_DISTINCT_SHARE, _DISTINCT_DISTANCE = 0.05, 0.5


@dataclass(frozen=True)
class Descent:
    """The tables and the steps at one resolution."""

    epsilons: tuple[float, ...]  # one step for each
    height: float
    reach: float
    slope: float
    orientation_weight: float
    rank: int = 24
    sweeps: int = 15


@dataclass(frozen=True)
class Schedule:
    coarse_points: int
    coarse: Descent
    fine: Descent


def leading_basis(table: np.ndarray, rank: int) -> np.ndarray:
    """(k, rank) orthonormal columns near the leading right singular vectors of an (n, k) table, strongest first.

    Subspace iteration from the first rows, which for farthest-point samples are a good start already.
    """
    basis = np.linalg.qr(table.T @ (table @ table[: rank + 4].T))[0]
    projected = table @ basis
    return basis @ np.linalg.eigh(projected.T @ projected)[1][:, ::-1][:, :rank]


@dataclass(frozen=True)
class LowRankTables:
    """n weighted points whose tables are K ≈ kernel · basisᵀ and A ≈ orientation · basisᵀ; all three are (n, r)."""

    weights: np.ndarray
    basis: np.ndarray
    kernel: np.ndarray
    orientation: np.ndarray

    @classmethod
    def of(cls, distances: np.ndarray, weights: np.ndarray, turns: np.ndarray, descent: Descent) -> "LowRankTables":
        roots = np.sqrt(weights).astype(np.float32)[:, None]
        kernel = descent.height * np.exp(distances / -descent.reach) - descent.slope * (distances - 1)
        directions = leading_basis(roots * kernel * roots.T, descent.rank)
        reading = directions * roots
        parts = weights, directions / roots, kernel @ reading, descent.orientation_weight * turns @ reading
        return cls(*(np.ascontiguousarray(part, np.float32) for part in parts))

    @cached_property
    def squares(self) -> np.ndarray:
        """(n, n) the symmetric part of K² + A², entry by entry."""
        squares = np.square(self.kernel @ self.basis.T) + np.square(self.orientation @ self.basis.T)
        return (squares + squares.T) / 2


@dataclass(frozen=True)
class Pyramid:
    """A space in farthest-point order, at the two resolutions of a schedule."""

    schedule: Schedule
    distances: np.ndarray  # (n, n), whose mean is about 1
    parents: np.ndarray  # (n,) each point's nearest among the coarse ones
    coarse: LowRankTables
    fine: LowRankTables

    @classmethod
    def of(cls, distances: np.ndarray, weights: np.ndarray, turns: np.ndarray | None, schedule: Schedule) -> "Pyramid":
        """`turns` is the (n, n) orientation table. Without one, mirror images score alike."""
        count, weights = min(schedule.coarse_points, len(weights)), positive(weights)
        distances, turns = distances.astype(np.float32), np.zeros_like(distances) if turns is None else turns
        parents = np.r_[np.arange(count), distances[count:, :count].argmin(axis=1)]
        few = (
            distances[:count, :count],
            np.bincount(parents, weights),
            mean_by(parents, turns[:, :count], weights, count),
        )
        coarse, fine = (
            LowRankTables.of(*few, schedule.coarse),
            LowRankTables.of(distances, weights, turns, schedule.fine),
        )
        return cls(schedule, distances, parents, coarse, fine)

    def mirrored(self) -> "Pyramid":
        coarse, fine = (replace(tables, orientation=-tables.orientation) for tables in (self.coarse, self.fine))
        return replace(self, coarse=coarse, fine=fine)

    @property
    def coarse_distances(self) -> np.ndarray:
        return self.distances[: len(self.coarse.weights), : len(self.coarse.weights)]


@cache
def _arrangements(choices: int, count: int) -> np.ndarray:
    return np.array(list(permutations(range(choices), count)))


def _extremity_costs(ours: np.ndarray, theirs: np.ndarray, starts: int) -> np.ndarray:
    """(starts, n, m) from the least distorting ways to pair our first four points with four of their first eight.

    The first farthest-point samples of a shape are its extremities.
    """
    count = min(4, len(ours), len(theirs))
    pairings = _arrangements(min(8, len(theirs)), count)
    distortion = (theirs[pairings[:, :, None], pairings[:, None, :]] - ours[:count, :count]) ** 2
    pairings = pairings[np.argsort(distortion.sum(axis=(1, 2)), kind="stable")[:starts]]
    return squared_gaps(ours[:, :count], theirs[pairings].swapaxes(1, 2)) / count


def _main_axes(space: Pyramid) -> np.ndarray:
    """(k, 3) coordinates of the coarse points, by classical scaling."""
    weights = space.coarse.weights
    values, vectors = np.linalg.eigh(centred(-(space.coarse_distances**2) / 2, weights, weights))
    axes = (vectors * np.sqrt(values.clip(0)) * np.where(vectors[0] < 0, -1, 1))[:, :-4:-1]
    return np.pad(axes, ((0, 0), (0, 3 - axes.shape[1])))


def _axis_costs(source: Pyramid, target: Pyramid) -> np.ndarray:
    return (
        squared_gaps(_main_axes(source) * np.array(list(product((1, -1), repeat=3)))[:, None], _main_axes(target)) / 2
    )


def _gains(source: LowRankTables, target: LowRankTables, plans: np.ndarray) -> np.ndarray:
    """(s, n, m) 2·K₁TK₂ + A₁TA₂ᵀ + A₁ᵀTA₂: what mass at each entry earns, given each of (s, n, m) plans."""
    forward, backward = source.basis.T @ (plans @ target.basis), source.orientation.T @ (plans @ target.orientation)
    left = np.concatenate([2 * source.kernel @ forward, source.orientation @ forward, source.basis @ backward], axis=2)
    return left @ np.concatenate([target.kernel, target.orientation, target.basis], axis=1).T


def _descend(
    source: LowRankTables, target: LowRankTables, plans: np.ndarray, descent: Descent, costs: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Improve (s, n, m) plans by mirror descent (Peyré, Cuturi and Solomon 2016). Returns them with their losses."""
    duals = descent.epsilons[0] * np.log(target.weights) - target.weights @ target.squares
    for epsilon in descent.epsilons:
        gain = _gains(source, target, plans) - costs
        plans, duals = sinkhorn(gain, source.weights, target.weights, duals, epsilon, descent.sweeps)
    rows, columns = plans.sum(axis=2), plans.sum(axis=1)
    own = ((rows @ source.squares) * rows).sum(axis=1) + ((columns @ target.squares) * columns).sum(axis=1)
    return plans, own - np.einsum("snm,snm->s", _gains(source, target, plans) - 2 * costs, plans)


def _distinct(
    plans: np.ndarray, losses: np.ndarray, weights: np.ndarray, distances: np.ndarray, keep: int
) -> list[int]:
    """The best plans, leaving out any that repeats a better one."""
    images = plans.argmax(axis=2)
    kept: list[int] = []
    for index in np.argsort(losses, kind="stable"):
        if ((distances[images[index], images[kept]] > _DISTINCT_DISTANCE) @ weights > _DISTINCT_SHARE).all():
            kept.append(int(index))
        if len(kept) == keep:
            break
    return kept


def best_plans(
    source: Pyramid,
    target: Pyramid,
    keep: int,
    costs: np.ndarray | None = None,
    start_costs: np.ndarray | None = None,
) -> list[tuple[np.ndarray, float]]:
    """At most `keep` distinct (n, m) plans with their losses, best first.

    The starts pair the extremities in many ways, and line up the main axes; (s, k, l) `start_costs` between the coarse
    points take the place of those axes. (n, m) `costs`, from features or pins, make it fused GW (Vayer et al. 2019).
    """
    schedule, ours, theirs = source.schedule, source.coarse_distances, target.coarse_distances
    costs = np.zeros((len(source.parents), len(target.parents)), np.float32) if costs is None else costs
    few_costs, each_way = costs[: len(ours), : len(theirs)], _STARTS_PER_PLAN * keep // 2
    # Both ways round, as only one of the spaces may have clear extremities.
    starts = (
        _extremity_costs(ours, theirs, each_way),
        _extremity_costs(theirs, ours, each_way).swapaxes(1, 2),
        _axis_costs(source, target) if start_costs is None else start_costs,
    )
    gain, weights = (
        -np.concatenate(starts, dtype=np.float32) - few_costs,
        (source.coarse.weights, target.coarse.weights),
    )
    plans = sinkhorn(gain, *weights, np.zeros_like(weights[1]), _START_EPSILON, 15)[0]
    plans, losses = _descend(source.coarse, target.coarse, plans, schedule.coarse, few_costs)

    densities = plans[_distinct(plans, losses, weights[0], theirs, int(_LIFTED_PER_PLAN * keep))] / np.outer(*weights)
    plans = densities.take(source.parents, 1).take(target.parents, 2) * np.outer(
        source.fine.weights, target.fine.weights
    )
    plans, losses = _descend(source.fine, target.fine, plans, schedule.fine, costs)
    kept = _distinct(plans, losses, source.fine.weights, target.distances, keep)
    return [(plans[index], float(losses[index])) for index in kept]
