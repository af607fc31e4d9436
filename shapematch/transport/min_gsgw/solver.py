"""Start the lift h from a GW plan between anchors, train it through LapSum, then fit the slicer f by search."""

from dataclasses import replace

import numpy as np

from shapematch.arguments import require_count, require_instance
from shapematch.errors import InputError
from shapematch.transport.loss import exact_loss
from shapematch.transport.space import Space, finite_numbers
from shapematch.transport.subsets import draw_points, farthest_subset, leading_subset

from .anchors import ANCHORS, best_anchor_plan
from .growth import tree_plan
from .lift import Lift, Profiles, joint_matrices
from .slicer import SlicedCoupling, Slicer, fit_slicer
from .training import LossTerms, balance_lift, train_lift

TRAINING_POINTS = 1000
_DRAWN_POINTS = 20_000  # of a larger space, among which the training points are chosen


def solve(
    source: Space,
    target: Space,
    *,
    steps: int = 20,
    trials: int = 12,
    gw_start: bool = True,
    linear: bool = False,
    dependent: bool = True,
    slicer: Slicer | None = None,
    anchor_plan: np.ndarray | None = None,
    mirror: bool = False,
    seed: int = 0,
) -> SlicedCoupling:
    """Train h for `steps` LapSum steps and fit f with `trials` tries at each cut; or reuse a trained `slicer`.

    An `anchor_plan`, a (k, l) plan between each space's first points, starts h in place of the search for one; the
    points must then be in farthest-point order. With `gw_start=False`, h starts by pairing the principal components.
    `linear=True` (f is one projection) and `dependent=False` (a slicer for each space) are the paper's ablation.
    """
    require_count(0, steps=steps, trials=trials)
    if slicer is not None:
        require_instance(Slicer, "the .slicer of an earlier coupling", slicer=slicer)
        return slicer.couple(source, target, trials=trials, seed=seed)
    rng = np.random.default_rng(seed)
    if anchor_plan is not None:
        anchor_plan = _checked_anchor_plan(anchor_plan, source, target)
    counts = (None, None) if anchor_plan is None else anchor_plan.shape
    ours, theirs = _TrainingSet(source, counts[0], rng), _TrainingSet(target, counts[1], rng)
    if anchor_plan is None and gw_start:
        anchor_plan = best_anchor_plan(ours.anchors, theirs.anchors, mirror)
    if anchor_plan is None:
        matrices = ours.profiles.principal_matrix(), theirs.profiles.principal_matrix()
    else:
        matrices = joint_matrices(ours.profiles, theirs.profiles, anchor_plan)
    matrix, target_matrix = (each[:, :1].copy() if linear else each for each in matrices)
    places, trained = theirs.profiles.values @ target_matrix, matrix
    if steps:
        terms = ours.loss_terms(), theirs.loss_terms()
        trained = train_lift(ours.profiles, matrix, places, theirs.profiles.weights, terms, steps, dependent, rng)
    if dependent:
        trained = balance_lift(ours.profiles, trained, places, theirs.profiles.weights)
    # Between exact copies the start is right already, and any blur could only spoil it.
    before, after = (_hard_loss(ours, theirs, each, places) for each in (matrix, trained))
    matrix = matrix if before < after / 2 else trained
    return fit_slicer(source, target, (ours.lift(matrix), theirs.lift(target_matrix)), trials, seed, linear, dependent)


def _hard_loss(ours: "_TrainingSet", theirs: "_TrainingSet", matrix: np.ndarray, places: np.ndarray) -> float:
    plan = tree_plan(ours.profiles.values @ matrix, places, ours.space.weights, theirs.space.weights)
    return exact_loss(plan, ours.distances, theirs.distances)


def _checked_anchor_plan(given: np.ndarray, source: Space, target: Space) -> np.ndarray:
    plan, most = finite_numbers(given, "anchor_plan"), [min(len(space), TRAINING_POINTS) for space in (source, target)]
    if plan.ndim != 2 or np.greater(plan.shape, most).any() or not plan.any() or plan.min() < 0:
        raise InputError(
            f"anchor_plan: give a plan of at most {most[0]} by {most[1]}, with some mass and none negative"
        )
    return plan


class _TrainingSet:
    """At most TRAINING_POINTS of a space, its anchors among them, and the distance profiles to those."""

    def __init__(self, space: Space, given_anchors: int | None, rng: np.random.Generator) -> None:
        space, rows = draw_points(space, _DRAWN_POINTS if given_anchors is None else len(space), rng)
        choose = farthest_subset if given_anchors is None else leading_subset
        if len(space) > TRAINING_POINTS:
            subset = choose(space, TRAINING_POINTS)
            space, rows = subset.coarsen(space), rows[subset.indices]
        anchors = choose(space, given_anchors or ANCHORS)
        self.space, self.anchors, distances = space, anchors.coarsen(space), space.between()
        self.profiles = Profiles(space, distances, anchors.indices, rows)
        self.distances = distances / self.profiles.lift.scale

    def lift(self, matrix: np.ndarray) -> Lift:
        return replace(self.profiles.lift, matrix=matrix)

    def loss_terms(self) -> LossTerms:
        return LossTerms.of(self.distances.astype(np.float32), self.space.features)
