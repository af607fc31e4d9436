"""Do `confidence` and `matched` tell the truth?

python benchmarks/trust.py FOLDER...

A folder has off/NAME.off and pairs.txt, with corres/NAME.vts (1-based) or corres/PIECE_WHOLE.map (0-based).
"""

import sys
from pathlib import Path

import numpy as np

import shapematch
from shapematch.geometry.closest import closest_points
from shapematch.geometry.measures import face_areas


def doubted_and_rest(source, target, source_truth, target_truth):
    """The mean error of the least confident tenth of the true points, and of the others."""
    result = shapematch.match(source, target)
    errors = shapematch.geodesic_error(target, result.vertex_map[source_truth], target_truth)
    errors = errors[np.argsort(result.confidence[source_truth])]
    return errors[: len(errors) // 10].mean(), errors[len(errors) // 10 :].mean()


def overlap(piece, whole, true_map):
    """Intersection over union, by vertices, of what is matched on the whole and what the piece truly covers."""
    image = whole.vertices[true_map]
    gaps = np.linalg.norm(closest_points(image, piece.faces, whole.vertices) @ image - whole.vertices, axis=1)
    region = gaps < 0.005 * np.sqrt(face_areas(whole.vertices, whole.faces).sum())
    matched = shapematch.match(whole, piece).matched
    return (matched & region).sum() / (matched | region).sum()


def report(folder):
    pairs = [line.split() for line in (folder / "pairs.txt").read_text().splitlines()]
    shapes = {name: shapematch.prepare(folder / "off" / f"{name}.off") for pair in pairs for name in pair}
    if any(folder.glob("corres/*.map")):
        found = [overlap(shapes[a], shapes[b], np.loadtxt(folder / "corres" / f"{a}_{b}.map", int)) for a, b in pairs]
        return f"mean IoU {np.mean(found):.2f}, median {np.median(found):.2f}"
    truths = {name: np.loadtxt(folder / "corres" / f"{name}.vts", int) - 1 for name in shapes}
    doubted, rest = np.array([doubted_and_rest(shapes[a], shapes[b], truths[a], truths[b]) for a, b in pairs]).T
    pooled, usual = doubted.mean() / rest.mean(), np.median(doubted / rest)
    return f"least confident tenth over the rest: {pooled:.2f} (median pair {usual:.2f})"


if __name__ == "__main__":
    for path in map(Path, sys.argv[1:]):
        print(f"{path.name}: {report(path)}", flush=True)
