"""Try many initial maps on a few points, anneal the best on more, and finish on all of them."""

import math
from dataclasses import dataclass, field

import numpy as np
import torch
from numpy.typing import ArrayLike
from scipy import sparse

from shapematch.arguments import require_count, require_flag, require_number
from shapematch.errors import InputError
from shapematch.transport.coupling import Coupling
from shapematch.transport.options import DENSE_POINTS
from shapematch.transport.space import Space, finite_numbers

from .alternation import Alternation, TensorCloud, alternate
from .initialisation import NormalisedSet, initial_maps, thin_out
from .retrieval import TREE_DIMENSIONS, csls_neighbours, nearest
from .sparse_stage import alternate_on_neighbours, at_unit_size, closest_fit, complete_plan, map_of_plan

MOST_PAIRS = 250_000**2
"""In more than TREE_DIMENSIONS dimensions every pair of items is compared, and this is the most."""

_EPSILON_RANGE = 1e-12, 1e12  # of what single precision can divide by
_BATCH_ENTRIES = 8_000_000
_LEAST_SHARE = 1e-6  # of its row, for an entry to stay in the plan


@dataclass(frozen=True, eq=False)
class InvariantCoupling(Coupling):
    """A sparse plan with its map. `matrix` is the (e, d) P in the Schatten ball, between the centred, scaled (and
    perhaps whitened) sets; `objective` is Σ T ⟨Px, y⟩ there. In the inputs' own units the map is x ↦ linear·x + shift.
    """

    matrix: np.ndarray = field(kw_only=True)
    objective: float = field(kw_only=True)
    linear: np.ndarray = field(kw_only=True)
    shift: np.ndarray = field(kw_only=True)

    def transform(self, points: ArrayLike) -> np.ndarray:
        """(k, d) points of the source's space, as (k, e) points of the target's."""
        points, dimension = finite_numbers(points, "points"), self.linear.shape[1]
        if points.shape[-1:] != (dimension,):
            raise InputError(f"points: shape {points.shape}; give a (k, {dimension}) array, like the source's")
        return points @ self.linear.T + self.shift

    def retrieve(self, count: int = 1) -> np.ndarray:
        """(n, count) target rows for each source row, best first, by CSLS: the way to translate with embeddings."""
        centre = self.target.weights @ self.target.coordinates
        return csls_neighbours(
            self.transform(self.source.coordinates) - centre, self.target.coordinates - centre, count
        )


def solve(
    source: Space,
    target: Space,
    *,
    p: float = math.inf,
    whiten: bool | None = None,
    proper: bool | None = None,
    mirror: bool = False,
    restarts: int = 4,
    steps: int = 20,
    epsilon: float | None = None,
    first_stage: int | None = None,
    seed: int = 0,
    device: str = "cpu",
) -> InvariantCoupling:
    """p = ∞ finds a rotation or reflection (only a rotation if `proper`), p = 2 any linear map, p = 1 one of rank 1.

    `proper` is the default between oriented spaces, such as shapes, unless `mirror`.
    `whiten`: both sets, neither, or by default the source when p is finite, which the closed form for P then needs.
    `restarts` random maps join the alignments of the axes. Each stage lowers ε in `steps` steps, the last to `epsilon`
    (by default low enough to tell neighbours apart). Sets larger than `first_stage` (by default 1,000 points, or 5,000
    in more than 8 dimensions) are solved on that many, and then in full from that map.
    """
    require_number(1, math.inf, p=p)
    wide = max(source.coordinates.shape[1], target.coordinates.shape[1]) > TREE_DIMENSIONS
    first_stage = (5000 if wide else 1000) if first_stage is None else first_stage
    require_count(0, restarts=restarts)
    require_count(2, steps=steps)
    require_count(2, DENSE_POINTS, first_stage=first_stage)
    if proper is None:
        proper = not mirror and source.orientation is not None and target.orientation is not None
    require_flag(whiten=False if whiten is None else whiten, proper=proper)
    if epsilon is not None:
        require_number(*_EPSILON_RANGE, epsilon=epsilon)
    if wide and len(source) * len(target) > MOST_PAIRS:
        raise InputError(f"invariant: {len(source):,} by {len(target):,} items; keep at most 250,000 of each")

    rng = np.random.default_rng(seed)
    first, second = (
        NormalisedSet(source, p < math.inf if whiten is None else whiten),
        NormalisedSet(target, bool(whiten)),
    )
    starts = initial_maps(first, second, proper, restarts, rng)
    maps = torch.tensor(starts, dtype=torch.float32)
    search = _Annealing(float(p), proper, wide, steps, torch.device(device))
    subsets = [side.subset(first_stage, wide, rng) for side in (first, second)]
    for size, keep in [(1000, 1)] if wide else [(256, 4), (1000, 1)]:
        maps = search.screen([thin_out(subset, size, wide, rng) for subset in subsets], maps, keep)
    found = search.finish(subsets, maps, epsilon)
    if max(len(source), len(target)) > first_stage:
        matrix = found.maps[0].cpu().numpy().astype(np.float64)
        matrix = matrix if wide else closest_fit(first.space, second.space, matrix, starts)
        plan, matrix = alternate_on_neighbours(first.space, second.space, matrix, p, proper)
    else:
        dense = found.plans[0].cpu()
        plan = sparse.csr_array((dense * (dense > _LEAST_SHARE * dense.sum(1, keepdim=True))).numpy(), dtype=np.float64)
        matrix = map_of_plan(plan, first.space, second.space, p, proper)
    return _in_given_frames(source, target, first, second, plan, matrix)


def _in_given_frames(
    source: Space,
    target: Space,
    first: NormalisedSet,
    second: NormalisedSet,
    plan: sparse.csr_array,
    matrix: np.ndarray,
) -> InvariantCoupling:
    """From a nearly feasible plan and its map between the two sides, to the inputs' own order and units."""
    moved = first.points @ matrix.T
    plan = complete_plan(plan, at_unit_size(moved, first.space.weights), first.space.weights, second.space)
    objective = float((moved * (plan @ second.points)).sum())
    size = np.sqrt(first.space.weights @ np.square(moved).sum(axis=1)) or 1.0
    linear = second.frame.inverse @ matrix @ first.frame.scaling / size
    shift = second.frame.centre - linear @ first.frame.centre
    plan = plan[np.argsort(first.order)][:, np.argsort(second.order)]
    return InvariantCoupling(plan, source, target, matrix=matrix, objective=objective, linear=linear, shift=shift)


@dataclass(frozen=True)
class _Annealing:
    p: float
    proper: bool
    wide: bool
    steps: int
    device: torch.device

    def screen(self, spaces: list[Space], maps: torch.Tensor, keep: int) -> torch.Tensor:
        """The `keep` best maps after annealing, without repeats."""
        batches = maps.split(max(1, _BATCH_ENTRIES // (len(spaces[0]) * len(spaces[1]))))
        results = (self._anneal(spaces, batch, self._epsilon(spaces[1], 0.25), sweeps=4) for batch in batches)
        maps, objectives = map(torch.cat, zip(*((found.maps, found.objectives) for found in results), strict=True))
        maps = maps[objectives.argsort(descending=True, stable=True)]
        repeated = (torch.cdist(maps.flatten(1), maps.flatten(1)) < 0.05).tril(-1).any(dim=1)
        return maps[~repeated][:keep]

    def finish(self, spaces: list[Space], maps: torch.Tensor, epsilon: float | None) -> Alternation:
        return self._anneal(spaces, maps, epsilon or self._epsilon(spaces[1], 0.02), sweeps=5 if self.wide else 20)

    def _anneal(self, spaces: list[Space], maps: torch.Tensor, last: float, sweeps: int) -> Alternation:
        source, target = (TensorCloud.of(space.coordinates, space.weights, self.device) for space in spaces)
        epsilons = np.geomspace(max(last, 0.7 if self.wide else 0.1), last, self.steps)
        norms = np.full(self.steps, self.p)
        if self.wide and self.p > 2:
            # An orthogonal map trusts every direction alike, and with hundreds it fits the noise of an early plan.
            norms[:-1] = (1 + 1 / np.linspace(1, 0, self.steps)[:-1]).clip(max=self.p)
        return alternate(source, target, maps.to(self.device), epsilons, norms, self.proper, sweeps)

    def _epsilon(self, target: Space, share: float) -> float:
        """That share of the squared distance between neighbours, in the units that `alternate` takes."""
        spacing = np.median(nearest(target.coordinates, target.coordinates[:500], 2)[0][:, -1])
        spread = np.linalg.norm(target.coordinates.T * target.weights @ target.coordinates) or 1.0
        return float(np.clip(share * spacing / spread, 1e-5, 0.2))
