"""`geodesic_matrix` between 1,000 vertices, beside potpourri3d's heat method, and both against exact geodesics.

python benchmarks/geodesics.py [MESH...]
"""

import sys
import time

import igl
import numpy as np
import potpourri3d

import shapematch

COUNT, EXACT_ROWS = 1000, 12


def heat_matrix(shape, chosen):
    solver = potpourri3d.MeshHeatMethodDistanceSolver(shape.vertices, shape.faces)
    return np.array([solver.compute_distance(vertex)[chosen] for vertex in chosen])


def timed(function, *arguments):
    start = time.perf_counter()
    return function(*arguments), time.perf_counter() - start


def row(shape):
    chosen = np.random.default_rng(0).choice(len(shape.vertices), COUNT, replace=False)
    none = np.empty(0, np.int64)
    exact = np.array(
        [igl.exact_geodesic(shape.vertices, shape.faces, chosen[[k]], none, chosen, none) for k in range(EXACT_ROWS)]
    )
    shapematch.geodesic_matrix(shape, chosen[:2])
    ours, our_time = min((timed(shapematch.geodesic_matrix, shape, chosen) for _ in range(3)), key=lambda run: run[1])
    heat, heat_time = min((timed(heat_matrix, shape, chosen) for _ in range(2)), key=lambda run: run[1])
    errors = [100 * np.abs(found[:EXACT_ROWS][exact > 0] / exact[exact > 0] - 1).mean() for found in (ours, heat)]
    times = f"{our_time:.3f} | {heat_time:.2f} | {heat_time / our_time:.0f}x"
    return f"| {shape.name} | {len(shape.vertices):,} | {times} | {errors[0]:.2f}% | {errors[1]:.2f}% |"


if __name__ == "__main__":
    figures = (
        shapematch.figures.figure(kind, 2, vertices=count).shape
        for kind, count in (("horse", 5000), ("person", 40_000))
    )
    print("| shape | vertices | ours, s | heat, s | ratio | our error | heat's error |\n|---|---|---|---|---|---|---|")
    for shape in map(shapematch.load, sys.argv[1:]) if sys.argv[1:] else figures:
        print(row(shape), flush=True)
