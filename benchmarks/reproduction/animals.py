"""min-GSGW's animal table, its comparison with POT, its picture of landmark lines, and its ablation."""

import time
from functools import cache

import numpy as np

import shapematch
from reproduction import table
from shapematch.figures import figure
from shapematch.matching.handedness import handedness
from shapematch.render import render_pair, save_image
from shapematch.transport.loss import exact_loss, feature_costs
from shapematch.transport.marginals import rounded_plan
from shapematch.transport.min_gsgw.anchors import ANCHORS, best_anchor_plan
from shapematch.transport.starts import random_start
from shapematch.transport.subsets import farthest_subset

KINDS = "horse-horse", "elephant-elephant", "cat-cat", "horse-elephant", "cat-horse", "cat-elephant"
PUBLISHED = {
    "gw": (11.2, 10.3, 7.9, 18.1, 20.8, 18.9),
    "sinkhorn": (17.8, 19.4, 13.8, 24.7, 28.1, 23.6),
    "low-rank": (14.3, 15.7, 10.3, 21.3, 24.1, 20.7),
    "sdp": (12.8, 13.4, 9.1, 19.6, 22.4, 19.3),
    "sagrow": (16.7, 18.2, 12.4, 23.1, 26.4, 22.1),
    "min-gsgw": (7.9, 9.1, 5.8, 13.8, 16.2, 12.4),
}
VARIANTS = {
    "GW start": {"steps": 0, "trials": 0},
    "GW start, LapSum": {"trials": 0},
    "GW start, search": {"steps": 0},
    "**GW start, LapSum, search**": {},
    "search": {"gw_start": False, "steps": 0},
    "LapSum, search": {"gw_start": False},
    "all three; independent": {"dependent": False},
    "all three; linear": {"linear": True},
    "all three; linear, independent": {"linear": True, "dependent": False},
    "LapSum, search; independent": {"gw_start": False, "dependent": False},
    "LapSum, search; linear": {"gw_start": False, "linear": True},
    "LapSum, search; linear, independent": {"gw_start": False, "linear": True, "dependent": False},
}
STARTS, COARSE_POINTS = 48, 64  # as in min-GSGW's own start


@cache
def from_files(folder, name):
    landmarks = np.loadtxt(folder / "corres" / f"{name}.vts", int) - 1
    return shapematch.prepare(folder / "off" / f"{name}.off"), landmarks


@cache
def from_figures(kind, pose):
    animal = figure(kind, pose)
    return shapematch.prepare(animal.shape), animal.landmarks


def pairs_of(kind, settings):
    """Pairs of (shape, landmark vertices)."""
    if settings.animals is None:
        first, second = kind.split("-")
        return [(from_figures(first, k + 1), from_figures(second, k + 2)) for k in range(settings.pairs)]
    folder = settings.animals / kind
    lines = (folder / "pairs.txt").read_text().splitlines()[: settings.pairs]
    return [tuple(from_files(folder, name) for name in line.split()) for line in lines]


@cache
def sampling(shape, count):
    return shape.sampled(count)


def plan_error(source, target, plan):
    """The mean geodesic error ×100 when each landmark goes where its sample sends most mass."""
    ours, theirs = sampling(source[0], plan.shape[0]), sampling(target[0], plan.shape[1])
    columns = np.ravel(plan.argmax(axis=1))[ours.sample_of_proxy[source[0].surface.proxy_of[source[1]]]]
    return 100 * shapematch.geodesic_error(target[0], theirs.vertex_of_sample[columns], target[1]).mean()


def spaces_of(source, target, **options):
    coupling = shapematch.couple(source[0], target[0], steps=0, trials=0, gw_start=False, **options)
    return coupling.source, coupling.target


def backends(settings):
    runs = [(method, {"samples": 10} if method == "sdp" else {}, published) for method, published in PUBLISHED.items()]
    runs += [("min-gsgw", {"learned": True}, None), ("sinkhorn", {"learned": True}, None)]
    runs += [("amortized", {"learned": False}, None), ("amortized", {"learned": True}, None), ("invariant", {}, None)]
    rows = []
    for method, options, published in runs:
        rows.append([f"`{method}`" + (", learned" if options.get("learned") else "")])
        for column, kind in enumerate(KINDS):
            errors = [
                plan_error(source, target, shapematch.couple(source[0], target[0], method, **options).plan)
                for source, target in pairs_of(kind, settings)
            ]
            rows[-1].append(f"{np.mean(errors):.1f}" + (f" ({published[column]})" if published else ""))
    yield table(["method", *KINDS], rows)


def pot(source, target, start=None):
    """POT's plan. Its fused loss, at α = ½, is half of ours."""
    import ot

    arguments = source.distances, target.distances, source.weights, target.weights
    if source.features is None:
        return ot.gromov.gromov_wasserstein(*arguments, G0=start, symmetric=True)
    return ot.gromov.fused_gromov_wasserstein(feature_costs(source, target), *arguments, G0=start, symmetric=True)


def objective(plan, source, target):
    return exact_loss(plan, source.distances, target.distances) + (plan * feature_costs(source, target)).sum()


def pot_from_coarse_plan(spaces, count, find_plan):
    """POT on all points, started from what `find_plan` gives on `count` farthest points."""
    subsets = [farthest_subset(space, count) for space in spaces]
    plan = find_plan(*(subset.coarsen(space) for subset, space in zip(subsets, spaces, strict=True)))
    density = (plan / np.outer(subsets[0].weights, subsets[1].weights))[np.ix_(subsets[0].cells, subsets[1].cells)]
    weights = [space.weights for space in spaces]
    return pot(*spaces, rounded_plan(density * np.outer(*weights), *weights))


def best_of_many_starts(source, target):
    """The least loss among POT's right-handed plans from random starts."""
    rng = np.random.default_rng(0)
    plans = [pot(source, target, random_start(source, target, rng)) for _ in range(STARTS)]
    return min(plans, key=lambda plan: (handedness(plan, source, target) < 0, objective(plan, source, target)))


def against_pot(settings):
    solvers = {
        "min-GSGW": lambda *spaces: shapematch.couple(*spaces).plan,
        "POT, its default start": pot,
        "POT, the same start": lambda *spaces: pot_from_coarse_plan(spaces, ANCHORS, best_anchor_plan),
        f"POT, {STARTS} starts": lambda *spaces: pot_from_coarse_plan(spaces, COARSE_POINTS, best_of_many_starts),
    }
    found = np.zeros((len(solvers), len(KINDS), 3))
    for column, kind in enumerate(KINDS):
        for source, target in pairs_of(kind, settings):
            spaces = spaces_of(source, target, learned=kind in ("horse-elephant", "cat-elephant"))
            if not found.any():
                for solver in solvers.values():  # to warm up
                    solver(*(space.subset(np.arange(40)) for space in spaces))
            for row, solver in enumerate(solvers.values()):
                start = time.process_time()
                plan = solver(*spaces)
                seconds = time.process_time() - start
                found[row, column] += objective(plan, *spaces), plan_error(source, target, plan), seconds
    for title, values, form in (
        ("min-GSGW's loss over that of", found[0, :, 0] / found[1:, :, 0], ".2f"),
        ("CPU time over min-GSGW's", found[1:, :, 2] / found[0, :, 2], ".1f"),
        ("error", found[:, :, 1] / settings.pairs, ".1f"),
    ):
        rows = zip(list(solvers)[-len(values) :], values, strict=True)
        yield table([title, *KINDS], [[name, *(format(value, form) for value in row)] for name, row in rows])


def ablation(settings):
    kinds = "horse-horse", "elephant-elephant", "cat-cat", "cat-horse"
    pairs, rows = [(*pair, spaces_of(*pair)) for kind in kinds for pair in pairs_of(kind, settings)], []
    for name, options in VARIANTS.items():
        found = []
        for source, target, spaces in pairs:
            start = time.process_time()
            coupling = shapematch.couple(*spaces, **options)
            found.append((time.process_time() - start, coupling.loss, plan_error(source, target, coupling.plan)))
        seconds, losses, errors = np.transpose(found)
        rows.append([name, f"{np.exp(np.log(losses).mean()):.4f}", f"{errors.mean():.1f}", f"{np.median(seconds):.2f}"])
    yield table(["parts", "loss, geometric mean", "error", "CPU seconds"], rows)


def landmark_lines(settings):
    (source, landmarks), (target, _) = pairs_of("cat-horse", settings)[0]
    pictures = []
    for method, name in (("gw", "POT"), ("min-gsgw", "min-GSGW")):
        images = shapematch.match(source, target, method, refine=False).vertex_map[landmarks]
        points = {"source_points": source.vertices[landmarks], "target_points": target.vertices[images]}
        pictures.append(render_pair(source, target, **points, join_points=True, captions=("", name), size=(1000, 420)))
    save_image(settings.output / "papers-lines.png", np.vstack(pictures))
    yield "![Landmark lines: POT above, min-GSGW below](papers-lines.png)"
