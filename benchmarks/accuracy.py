"""The matcher's error on benchmarks whose shapes are first damaged, shuffled, turned and scaled.

python benchmarks/accuracy.py FOLDER... [--damage KIND...] [--pairs N] [--straight] [--seed N]

A folder is in any layout that `shapematch bench` reads, with true points.
"""

import argparse
from itertools import islice
from pathlib import Path

import numpy as np
from damages import DAMAGES, SOURCE_ONLY, size_of
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

import shapematch
from shapematch.evaluation import open_benchmark

RIGHT, LOST = 5, 10
LEAST_SHARED = 0.3  # of the true points that the source has left; a pair that shares fewer is skipped
HEADINGS = "Set", "Damage", "Pairs", "Error", "Lost", "Silent", "False alarms", "Mirrored", "IoU", "Doubted tenth"


def disguised(shape, damage, random):
    """What the matcher is given, and where its vertices lie in the shape's own frame."""
    vertices, faces = DAMAGES[damage](shape.vertices, shape.faces, random)
    order, size = random.permutation(len(vertices)), random.uniform(0.1, 10) * (-1 if damage == "mirrored" else 1)
    moved = Rotation.random(random_state=random).apply(vertices[order]) * size
    return shapematch.Shape(moved, np.argsort(order)[faces]), vertices[order]


def stand_ins(shape, places, vertices):
    """The nearest of the places to each of a shape's vertices, and whether the damage left any near."""
    gaps, nearest = KDTree(places).query(shape.vertices[vertices])
    return nearest, gaps < 0.015 * size_of(shape.vertices, shape.faces)


def measure(source, target, truth, damage, straight, random):
    """The error, `poor`, `mirrored`, the overlap's IoU, and the errors of the least confident tenth and of the rest."""
    ours, our_places = disguised(source, damage, random)
    theirs, their_places = disguised(target, "none" if damage in SOURCE_ONLY else damage, random)
    result = shapematch.match(ours, theirs)
    rows, present = stand_ins(source, our_places, truth.source)
    shared = present & stand_ins(target, their_places, truth.target)[1]
    if shared.sum() < LEAST_SHARED * present.sum():
        return [np.nan] * 6
    matched = result.matched[rows] & present
    found, true = KDTree(target.vertices).query(their_places[result.vertex_map[rows[shared]]])[1], truth.target[shared]
    if straight:
        errors = np.linalg.norm(target.vertices[found] - target.vertices[true], axis=1)
        errors /= size_of(target.vertices, target.faces)
    else:
        errors = shapematch.geodesic_error(target, found, true, "remeshed")
    ranked, tenth = errors[np.argsort(result.confidence[rows[shared]])], max(len(errors) // 10, 1)
    overlap = (matched & shared).sum() / (matched | shared).sum()
    return (
        100 * errors.mean(),
        result.poor,
        result.mirrored,
        overlap,
        ranked[:tenth].mean(),
        ranked[-max(len(errors) - tenth, 1) :].mean(),
    )


def row(benchmark, damage, options):
    random, pairs = np.random.default_rng(options.seed), islice(benchmark.truths.items(), options.pairs)
    found = np.array(
        [
            measure(benchmark.shapes[source], benchmark.shapes[target], truth, damage, options.straight, random)
            for (source, target), truth in pairs
        ]
    )
    errors, poor, mirrored, overlap, doubted, rest = found[np.isfinite(found[:, 0])].T
    counts = errors > LOST, (errors > LOST) & (poor == 0), (errors < RIGHT) & (poor == 1), mirrored
    cells = benchmark.name, damage, len(errors), f"{errors.mean():.2f}", *(int(each.sum()) for each in counts)
    return *cells, f"{100 * overlap.mean():.0f}", f"{doubted.mean() / rest.mean():.1f}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--damage", nargs="+", choices=DAMAGES, default=["none"])
    parser.add_argument("--pairs", type=int, help="only the first so many")
    parser.add_argument("--straight", action="store_true", help="straight-line errors, for specimens")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    print(f"| {' | '.join(HEADINGS)} |\n{'|-' * len(HEADINGS)}|")
    for benchmark in map(open_benchmark, options.folders):
        for damage in options.damage:
            print(f"| {' | '.join(map(str, row(benchmark, damage, options)))} |", flush=True)
