"""The matcher's error on a benchmark whose shapes are first damaged, shuffled, turned and scaled.

python benchmarks/accuracy.py FOLDER... [--damage KIND...] [--pairs N] [--unlisted] [--straight] [--mirror]

A folder has off/NAME.off and pairs.txt, with corres/NAME.vts (1-based) or corres/SOURCE_TARGET.map (0-based).
"""

import argparse
from itertools import permutations
from pathlib import Path

import numpy as np
from damages import DAMAGES, size_of
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

import shapematch

LOST = 10


def disguised(shape, damage, random):
    """What the matcher is given, and where its vertices lie in the shape's own frame."""
    vertices, faces = DAMAGES[damage](shape.vertices, shape.faces, random)
    order = random.permutation(len(vertices))
    moved = Rotation.random(random_state=random).apply(vertices[order]) * random.uniform(0.1, 10)
    return shapematch.Shape(moved, np.argsort(order)[faces]), vertices[order]


def true_pairs(folder, names):
    if (dense := folder / "corres" / f"{'_'.join(names)}.map").exists():
        images = np.loadtxt(dense, int)
        return np.arange(len(images)), images
    return [np.loadtxt(folder / "corres" / f"{name}.vts", int) - 1 for name in names]


def error_of(folder, names, damage, options, random):
    source, target = (shapematch.load(folder / "off" / f"{name}.off") for name in names)
    (ours, our_places), (theirs, their_places) = (disguised(shape, damage, random) for shape in (source, target))
    vertex_map = shapematch.match(ours, theirs, mirror=options.mirror).vertex_map
    points, truth = true_pairs(folder, names)
    gaps, stand_ins = KDTree(our_places).query(source.vertices[points])
    present = gaps < 0.015 * size_of(source.vertices, source.faces)  # not in a hole
    found, truth = KDTree(target.vertices).query(their_places[vertex_map[stand_ins[present]]])[1], truth[present]
    if not options.straight:
        return 100 * shapematch.geodesic_error(target, found, truth, "remeshed").mean()
    misses = np.linalg.norm(target.vertices[found] - target.vertices[truth], axis=1)
    return 100 * misses.mean() / size_of(target.vertices, target.faces)


def pairs_of(folder, options):
    listed = [tuple(line.split()[:2]) for line in (folder / "pairs.txt").read_text().splitlines()]
    if not options.unlisted:
        return listed[: options.pairs]
    others = sorted(set(permutations({name for pair in listed for name in pair}, 2)) - set(listed))
    return np.random.default_rng(0).permutation(others)[: options.pairs]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--damage", nargs="+", choices=DAMAGES, default=["none"])
    parser.add_argument("--pairs", type=int, help="only the first so many")
    parser.add_argument(
        "--unlisted", action="store_true", help="the pairs of the same shapes that pairs.txt leaves out"
    )
    parser.add_argument("--straight", action="store_true", help="straight-line errors, for specimens")
    parser.add_argument("--mirror", action="store_true")
    options = parser.parse_args()
    print("| Set | Damage | Pairs | Error | Lost |\n|---|---|---|---|---|")
    for folder in options.folders:
        for damage in options.damage:
            random = np.random.default_rng(0)
            errors = np.array([error_of(folder, names, damage, options, random) for names in pairs_of(folder, options)])
            print(
                f"| {folder.name} | {damage} | {len(errors)} | {errors.mean():.2f} | {sum(errors > LOST)} |", flush=True
            )
