"""Start the lift from an anchor plan, train it and the cuts through LapSum, search, and keep the best hard plan."""

import math
from dataclasses import replace

import numpy as np
import torch

from shapematch.arguments import require_count, require_instance
from shapematch.errors import InputError
from shapematch.transport.loss import exact_loss
from shapematch.transport.marginals import positive
from shapematch.transport.monotone import monotone_plan
from shapematch.transport.space import Space, finite_numbers
from shapematch.transport.subsets import drawn, farthest_subset, leading_subset

from .anchors import ANCHORS, best_anchor_plan
from .growth import TopCuts, grow_tree
from .lift import joint_matrices, own_matrix, profile_lift
from .slicer import SlicedCoupling, Slicer, tree_scores
from .training import Parameters, Training, train

TRAINING_POINTS = 1000
_DRAWN_POINTS = 20_000  # of a larger space, among which the training points are chosen
_TRAINED_LEVELS = 5
_ALPHAS = 0.1, 0.02  # first and last, where the lifted points have unit variance
_LIFT_RATE, _CUT_RATE = 0.02, 1.5
_STEPS_A_CHECK = 3


def solve(
    source: Space,
    target: Space,
    *,
    steps: int = 8,
    trials: int = 16,
    linear: bool = False,
    dependent: bool = True,
    slicer: Slicer | None = None,
    anchor_plan: np.ndarray | None = None,
    seed: int = 0,
    device: str = "auto",
) -> SlicedCoupling:
    """Train for `steps` LapSum steps, with `trials` tries at each cut; or apply a trained `slicer`.

    `linear=True` (f is one projection) and `dependent=False` (no h: a slicer for each space) are the paper's ablation.
    An `anchor_plan`, a (k, l) plan between each space's first points, starts h in place of the search for one; the
    points must then be in farthest-point order.
    """
    require_count(0, steps=steps, trials=trials)
    if slicer is not None:
        require_instance(Slicer, "the .slicer of an earlier coupling", slicer=slicer)
        return slicer.couple(source, target, trials=trials if dependent else 0, seed=seed)
    rng = np.random.default_rng(seed)
    if anchor_plan is not None:
        anchor_plan = _checked_anchor_plan(anchor_plan, source, target)
    counts = (None, None) if anchor_plan is None else anchor_plan.shape
    source_side, target_side = _Side(source, counts[0], rng), _Side(target, counts[1], rng)
    training = Training(
        (source_side.profiles, target_side.profiles),
        (positive(source_side.space.weights), positive(target_side.space.weights)),
        (source_side.distances, target_side.distances),
        linear,
    )
    if dependent:
        if anchor_plan is None:
            anchor_plan = best_anchor_plan(source_side.anchors, target_side.anchors)
        rows = source_side.anchor_rows, target_side.anchor_rows
        matrices = joint_matrices(training.profiles, training.weights, rows, anchor_plan)
        best = _fit_shared(training, matrices, steps, trials, seed)
    else:
        best = _fit_separate(training, steps, trials, rng)
    matrices, top = best.parameters.matrices, best.parameters.top
    slicer = Slicer(
        replace(source_side.lift, matrix=matrices[0]), replace(target_side.lift, matrix=matrices[1]), top, linear
    )
    if source_side.space is source and target_side.space is target:
        return slicer.sorted_by(source, target, best.lifted, best.tree)
    return slicer.couple(source, target, trials=trials if dependent else 0, seed=seed)


def _checked_anchor_plan(given: np.ndarray, source: Space, target: Space) -> np.ndarray:
    plan, most = finite_numbers(given, "anchor_plan"), [min(len(space), TRAINING_POINTS) for space in (source, target)]
    if plan.ndim != 2 or np.greater(plan.shape, most).any() or not plan.any() or plan.min() < 0:
        raise InputError(
            f"anchor_plan: give a plan of at most {most[0]} by {most[1]}, with some mass and none negative"
        )
    return plan


class _Side:
    """One space's training points, their distances over the mean, and their profiles to its anchors."""

    def __init__(self, space: Space, given_anchors: int | None, rng: np.random.Generator) -> None:
        space, rows = drawn(space, _DRAWN_POINTS if given_anchors is None else len(space), rng)
        choose = farthest_subset if given_anchors is None else leading_subset
        if len(space) > TRAINING_POINTS:
            subset = choose(space, TRAINING_POINTS)
            space, rows = space.subset(subset.indices, subset.weights), rows[subset.indices]
        anchors = choose(space, given_anchors or ANCHORS)
        distances = space.between()
        self.space, self.anchor_rows = space, anchors.indices
        self.anchors = space.subset(anchors.indices, anchors.weights)
        self.lift = profile_lift(space, distances, anchors.indices, rows)
        self.profiles = self.lift.profiles(distances[:, anchors.indices])
        self.distances = distances / self.lift.scale


class _Sorting:
    """Some parameters, the tree that grows from them on the training points, and the loss of its hard plan."""

    def __init__(self, training: Training, start: Parameters, trials: tuple[int, ...] = (), seed: int = 0) -> None:
        self.lifted = training.profiles[0] @ start.matrices[0], training.profiles[1] @ start.matrices[1]
        self.tree, top = grow_tree(self.lifted, training.weights, start.top, trials, seed, training.linear)
        self.parameters = Parameters(start.matrices, top)
        plan = monotone_plan(*tree_scores(self.tree, *self.lifted), *training.weights)
        self.loss = exact_loss(plan, *training.distances)


def _best(*sortings: _Sorting) -> _Sorting:
    return min(sortings, key=lambda sorting: sorting.loss)


def _fit_shared(
    training: Training, matrices: tuple[np.ndarray, np.ndarray], steps: int, trials: int, seed: int
) -> _Sorting:
    """The gradient moves h and the top cuts; the search then finds what no gradient sees: a different cut."""
    trained = _trained(training, _untrained(training, matrices), steps, _LIFT_RATE)
    return _best(trained, _Sorting(training, trained.parameters, (trials,), seed))


def _fit_separate(training: Training, steps: int, trials: int, rng: np.random.Generator) -> _Sorting:
    """With no h, nothing says which cuts correspond but the loss itself: try random ones, from the root down."""
    # Side by side in a space of twice the dimension, the two share no coordinate, so one tree is two slicers.
    first, second = map(own_matrix, training.profiles, training.weights)
    best = _untrained(training, (np.hstack([first, 0 * first]), np.hstack([0 * second, second])))
    for cut in range(len(best.parameters.top.fractions)):
        level = (cut + 1).bit_length()
        for _ in range(math.ceil(trials / level**2)):
            directions, fractions = best.parameters.top.directions.copy(), best.parameters.top.fractions
            directions[cut], directions[cut + 1 :] = rng.normal(size=directions.shape[1]), 0
            best = _best(best, _Sorting(training, replace(best.parameters, top=TopCuts(directions, fractions))))
    return _trained(training, best, steps, 0.0)


def _untrained(training: Training, matrices: tuple[np.ndarray, np.ndarray]) -> _Sorting:
    levels = int(np.clip(min(map(len, training.weights)).bit_length() - 3, 1, _TRAINED_LEVELS))
    cuts = 1 if training.linear else 2**levels - 1
    top = TopCuts(np.zeros((cuts, matrices[0].shape[1]), np.float32), np.full(cuts, 0.5))
    return _Sorting(training, Parameters(matrices, top))


@torch.inference_mode(False)
def _trained(training: Training, best: _Sorting, steps: int, lift_rate: float) -> _Sorting:
    """The best hard plan among the start and the checks of the second half; the last iterate is often not it."""
    alphas = np.geomspace(*_ALPHAS, steps)
    for step, parameters in enumerate(train(training, best.parameters, alphas, lift_rate, _CUT_RATE), 1):
        if 2 * step > steps and (steps - step) % _STEPS_A_CHECK == 0:
            best = _best(best, _Sorting(training, parameters))
    return best
