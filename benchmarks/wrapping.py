"""`match` and `wrap` together, beside trimesh's two non-rigid ICPs: error, folds, self-intersections and CPU time.

python benchmarks/wrapping.py [VERTICES]

trimesh is given the 18 true landmarks, and starts from the similarity that fits them best.
"""

import sys
import time

import numpy as np
import trimesh

import shapematch
from shapematch.figures import figure, true_map
from shapematch.geometry.intersections import crossing_faces, morton_order
from shapematch.geometry.measures import face_areas, lengths_of
from shapematch.geometry.rigid import fit_similarity

PAIRS = {  # the kind, and the target's pose and body
    "another person": ("person", 0, 1),
    "another horse, posed": ("horse", 5, 2),
    "another cat, posed": ("cat", 3, 1),
}


def ours(template, target, pins=None):
    return shapematch.wrap(shapematch.match(template.shape, target.shape, pins=pins)).vertices


def with_trimesh(register, template, target):
    aligned = fit_similarity(template.landmark_points, target.landmark_points)(template.shape.vertices)
    source = trimesh.Trimesh(aligned, template.shape.faces, process=False)
    goal = trimesh.Trimesh(target.shape.vertices.copy(), target.shape.faces, process=False)
    return register(source, goal, template.landmarks, target.landmark_points)


METHODS = {
    "shapematch": ours,
    "shapematch, 18 pins": lambda a, b: ours(a, b, np.column_stack([a.landmarks, b.landmarks])),
    "nricp_amberg": lambda a, b: with_trimesh(trimesh.registration.nricp_amberg, a, b),
    "nricp_sumner": lambda a, b: with_trimesh(trimesh.registration.nricp_sumner, a, b),
}


def folds(shape, points):
    """Of the edges that bend under 60°, how many in a thousand bend over 120° at `points`."""
    before, after = (
        trimesh.Trimesh(each, shape.faces, process=False).face_adjacency_angles for each in (shape.vertices, points)
    )
    return 1000 * (after[before < np.radians(60)] > np.radians(120)).mean()


def crossings(shape, points):
    faces = shape.faces[morton_order(points[shape.faces[:, 0]])]
    return len(crossing_faces(np.array(points), faces, np.ones(len(faces), bool)))


def main(vertices=2000):
    print(
        "| Target | Method | Error | Folds | Crossing pairs of faces | Time, against ours |\n|---|---|---|---|---|---|"
    )
    for name, (kind, pose, body) in PAIRS.items():
        template, target = figure(kind, 0, 0, vertices), figure(kind, pose, body, vertices)
        dense = figure(kind, pose, body, 10 * vertices)  # the truth is the nearest vertex, so the finer the better
        true = dense.shape.vertices[true_map(template, dense)]
        size, times = np.sqrt(face_areas(target.shape.vertices, target.shape.faces).sum()), []
        for method, run in METHODS.items():
            for _ in range(2 if method.startswith("shapematch") else 1):  # the first run loads or compiles kernels
                start = time.process_time()
                points = run(template, target)
            times.append(time.process_time() - start)
            error = 100 * lengths_of(points - true).mean() / size
            faults = f"{folds(template.shape, points):.1f} | {crossings(template.shape, points)}"
            print(f"| {name} | {method} | {error:.2f} | {faults} | {times[-1] / times[0]:.1f} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
