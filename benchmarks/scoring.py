"""Scoring one pair against the usual way, an all-pairs scipy Dijkstra; and our distances against exact geodesics.

python benchmarks/scoring.py [FOLDER...]

A folder is a benchmark with .vts files, whose first pair is used. With none, two of our own figures are.
"""

import sys
import tempfile
import time
from pathlib import Path

import igl
import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

import shapematch
from shapematch.evaluation import open_benchmark, write_figure_benchmark
from shapematch.geometry.measures import face_areas, mesh_edges


def timed(function, *arguments, repeats=3):
    """The least processor time, and the result."""
    seconds = []
    for _ in range(repeats):
        start = time.process_time()
        result = function(*arguments)
        seconds.append(time.process_time() - start)
    return min(seconds), result


def at_unit_area(shape):
    return shape.vertices / np.sqrt(face_areas(shape.vertices, shape.faces).sum())


def all_pairs(shape):
    points, edges = at_unit_area(shape), mesh_edges(shape.faces)
    lengths = np.linalg.norm(points[edges[:, 0]] - points[edges[:, 1]], axis=1)
    return dijkstra(csr_array((lengths, edges.T), (len(points),) * 2), directed=False)


def excess_over_exact(shape):
    """Of Princeton distances from four vertices to all the others."""
    everyone, ratios = np.arange(len(shape.vertices)), []
    for start in np.random.default_rng(0).choice(everyone, 4):
        exact = igl.exact_geodesic(at_unit_area(shape), shape.faces, VS=np.array([start]), VT=everyone)
        ours = shapematch.geodesic_error(shape, everyone, np.full_like(everyone, start))
        ratios.append(ours[exact > 0] / exact[exact > 0])
    return np.concatenate(ratios) - 1


def growth():
    """Of a random map's Princeton errors with the vertices, and how much waypoints lengthen the paths."""
    print("\n| Vertices | Random map, s | Over the graph's shortest, mean | Largest |\n|---|---|---|---|")
    for count in 5000, 50_000:
        shape = shapematch.figures.figure("person", 1, vertices=count).shape
        true = np.arange(len(shape.vertices))
        images = np.random.default_rng(0).integers(len(true), size=len(true))
        seconds, errors = timed(shapematch.geodesic_error, shape, images, true, repeats=2)
        some = np.flatnonzero(images != true)[:: len(true) // 500]  # few enough to be measured without waypoints
        excess = errors[some] / shapematch.geodesic_error(shape, images[some], true[some]) - 1
        print(f"| {count:,} | {seconds:.2f} | {excess.mean():.3%} | {excess.max():.2%} |", flush=True)


def main(folders):
    print("| Set | Map | Error x100 | Differs from scipy | scipy, s | remeshed | princeton |\n" + "|---" * 7 + "|")
    targets = {}
    for folder in folders:
        benchmark = open_benchmark(folder)
        pair, truth = next(iter(benchmark.truths.items()))
        source, target = (benchmark.shapes[name] for name in pair)
        usual, table = timed(all_pairs, target, repeats=1)
        anywhere = np.random.default_rng(0).integers(len(target.vertices), size=len(source.vertices))
        for name, vertex_map in ("ours", shapematch.match(source, target).vertex_map), ("random", anywhere):
            ends = vertex_map[truth.source], truth.target
            edges, errors = timed(shapematch.geodesic_error, target, *ends, "remeshed")
            geodesics, _ = timed(shapematch.geodesic_error, target, *ends, "princeton")
            gap = abs(errors.mean() / table[ends].mean() - 1)
            speeds = f"{usual:.1f} | {usual / edges:.0f}x faster | {usual / geodesics:.0f}x faster"
            print(f"| {folder.name} | {name} | {100 * errors.mean():.2f} | {gap:.4%} | {speeds} |", flush=True)
        targets[folder.name] = target
    print("\n| Set | Princeton over exact, mean | Largest |\n|---|---|---|")
    for name, target in targets.items():
        excess = excess_over_exact(target)
        print(f"| {name} | {excess.mean():.2%} | {excess.max():.2%} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main([*map(Path, sys.argv[1:])] or [write_figure_benchmark(Path(scratch, "people"), poses=2, vertices=5000)])
    growth()
