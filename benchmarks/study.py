"""Does a study recover known variation? Procedural specimens with three modes, mixed sides and five planted faults.

python benchmarks/study.py FOLDER [--count 100] [--command collection|landmarks]

The specimens and the runs are kept in FOLDER, so a second call only measures.
"""

import argparse
from pathlib import Path

import numpy as np
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

import shapematch
from shapematch.geometry.measures import face_normals, unit
from shapematch.tools.study.procrustes import principal_components, superimpose

VERTICES = 2500
# A bone-like blob with no symmetry: each bump's direction, height and sharpness.
BUMPS = [
    ((1, 0.2, 0.1), 0.55, 9),
    ((-0.9, 0.5, 0.2), 0.45, 16),
    ((-0.7, -0.6, 0.4), 0.3, 22),
    ((0.2, 1, -0.4), 0.4, 20),
    ((0.3, -0.4, 1), 0.5, 18),
    ((0, -0.8, -0.7), -0.22, 14),
    ((-0.4, 0.1, -1), 0.25, 26),
]
LANDMARKS = unit(np.array([direction for direction, _, _ in BUMPS] + [(0.5, -1, 0), (0, 0.6, 1), (0.7, 0, -1)], float))
DEVIATIONS = np.array([0.13, 0.09, 0.1])
FAULTS = "unrelated", "units", "broken", "dented", "crushed"


def bump(directions, centre, sharpness):
    return np.exp(sharpness * (directions @ unit(np.array(centre, float)) - 1))


def surface(directions, scores):
    """The point of a specimen in each direction. The modes lengthen it, bend it and raise one process."""
    radii = 1 + sum(height * bump(directions, centre, sharpness) for centre, height, sharpness in BUMPS)
    points = directions * (radii + scores[2] * bump(directions, BUMPS[4][0], 5))[:, None] * [1.3, 0.9, 0.75]
    points[:, 1] += 0.8 * scores[1] * points[:, 0] ** 2
    return points * [np.exp(scores[0]), 1, 1]


def mesh_sphere(random):
    """Evenly spread directions, different each time, and their triangles."""
    z, angle = 1 - (2 * np.arange(VERTICES) + 1) / VERTICES, 2.399963 * np.arange(VERTICES)
    spiral = np.column_stack([np.sqrt(1 - z * z) * np.cos(angle), np.sqrt(1 - z * z) * np.sin(angle), z])
    directions = random.permutation(Rotation.random(random_state=random).apply(spiral))
    faces = ConvexHull(directions).simplices.astype(np.int64)
    is_inward = (face_normals(directions, faces) * directions[faces[:, 0]]).sum(axis=1) < 0
    return directions, np.where(is_inward[:, None], faces[:, ::-1], faces)


def make_specimen(scores, mirrored, fault, random):
    directions, faces = mesh_sphere(random)
    points = surface(directions, scores)
    if fault == "unrelated":
        shape = shapematch.figures.figure("cat", vertices=VERTICES).shape
        points, faces = shape.vertices, shape.faces
    elif fault == "broken":
        used, faces = np.unique(faces[(points[faces, 0] < 0.5).all(axis=1)], return_inverse=True)
        points, faces = points[used], faces.reshape(-1, 3)
    elif fault == "dented":
        points = points * (1 - 0.4 * bump(directions, (0, 0.6, 1), 15))[:, None]
    elif fault == "crushed":
        points = points @ np.array([[1, 0, 0], [0, 1, 0], [0, 0.35, 0.7]])
    scale = random.uniform(9, 11) * (25.4 if fault == "units" else 1)
    points = scale * Rotation.random(random_state=random).apply(points * [-1 if mirrored else 1, 1, 1])
    return shapematch.Shape(points + random.normal(0, 50, 3), faces[:, ::-1].copy() if mirrored else faces)


def main(folder, count, command):
    random, scans, run = np.random.default_rng(0), folder / "scans", folder / command
    scores, mirrored = random.normal(size=(count, 3)) * DEVIATIONS, random.random(count) < 0.5
    names = [f"bad-{fault}" for fault in FAULTS] + [f"{number:03}" for number in range(len(FAULTS), count)]
    scans.mkdir(parents=True, exist_ok=True)
    for name, own, side in zip(names, scores, mirrored, strict=True):
        make_specimen(own, side, name.removeprefix("bad-"), random).save(scans / f"{name}.ply")
    if command == "collection":
        found = shapematch.correspond_specimens(scans, run, pictures=False)
        template_side = mirrored[names.index(found.names[found.template])]
        directions = mesh_sphere(random)[0]
    else:
        directions, faces = mesh_sphere(random)
        template = shapematch.Shape(surface(directions, DEVIATIONS), faces), surface(LANDMARKS, DEVIATIONS)
        found = shapematch.landmark_specimens([template], scans, run, pictures=False)
        template_side, directions = False, LANDMARKS
    first = [specimen.name for specimen in found.specimens[: len(FAULTS)]]
    sides = [
        each.mirrored == (mirrored[names.index(each.name)] != template_side)
        for each in found.specimens
        if not each.poor
    ]

    # As a user would after the review, set the bad ones aside.
    for path in [*run.glob("bad-*.ply"), *run.glob("bad-*.csv")]:
        path.unlink()
    analysis = shapematch.analyze(
        run, {name: "long" if own[0] > 0 else "short" for name, own in zip(names, scores, strict=True)}
    )
    true_points = np.array([surface(directions, scores[names.index(name)]) for name in analysis.names])
    true = principal_components(superimpose(true_points, np.zeros(len(true_points), bool), true_points[0]).coordinates)
    ours = analysis.components
    correlations = [abs(np.corrcoef(ours.scores[:, axis], true.scores[:, axis])[0, 1]) for axis in range(3)]
    print(f"specimens analysed: {len(analysis.names)} of {count}; sides right: {sum(sides)} of {len(sides)}")
    print("correlation of the first three components with the true ones:", *(f"{value:.3f}" for value in correlations))
    print("their variance over the true:", *(f"{value:.2f}" for value in ours.variances[:3] / true.variances[:3]))
    print(f"total variance over the true: {ours.variances.sum() / true.variances.sum():.2f}")
    print("first five to review:", ", ".join(first))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--command", choices=["collection", "landmarks"], default="collection")
    main(**vars(parser.parse_args()))
