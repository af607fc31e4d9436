"""Does a study recover known variation? Procedural specimens with three modes, mixed sides and five planted faults.

python benchmarks/study.py FOLDER [--count 100] [--vertices 2500] [--command collection|landmarks]

The specimens and the runs are kept in FOLDER, so a second call only measures.
"""

import argparse
from pathlib import Path

import numpy as np
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

import shapematch
from shapematch.figures import figure
from shapematch.geometry.measures import face_normals, unit
from shapematch.geometry.rigid import fit_similarity
from shapematch.tools.study.procrustes import principal_components, superimpose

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


def mesh_sphere(count, random):
    """Evenly spread directions, different each time, and their triangles."""
    z, angle = 1 - (2 * np.arange(count) + 1) / count, 2.399963 * np.arange(count)
    spiral = np.column_stack([np.sqrt(1 - z * z) * np.cos(angle), np.sqrt(1 - z * z) * np.sin(angle), z])
    directions = random.permutation(Rotation.random(random_state=random).apply(spiral))
    faces = ConvexHull(directions).simplices.astype(np.int64)
    is_inward = (face_normals(directions, faces) * directions[faces[:, 0]]).sum(axis=1) < 0
    return directions, np.where(is_inward[:, None], faces[:, ::-1], faces)


def make_specimen(scores, mirrored, fault, vertices, random):
    directions, faces = mesh_sphere(vertices, random)
    points = surface(directions, scores)
    if fault == "unrelated":
        shape = figure("cat", vertices=vertices).shape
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


def write_specimens(scans, count, vertices, deviations, mixed):
    """Each one's scores on the modes, and whether it is mirrored, by name. The faulty ones come first."""
    random, truths = np.random.default_rng(0), {}
    scans.mkdir(parents=True, exist_ok=True)
    for name in [f"bad-{fault}" for fault in FAULTS] + [f"{number:03}" for number in range(len(FAULTS), count)]:
        truths[name] = random.normal(size=3) * deviations, random.random() < 0.5 and mixed
        make_specimen(*truths[name], name.removeprefix("bad-"), vertices, random).save(scans / f"{name}.ply")
    return truths


def measure(folder, count, command, vertices=2500, deviations=DEVIATIONS, **options):
    odd = 1.5 * np.array(deviations)  # the template's scores: far from the mean, so that any pull towards it shows
    scans, run = folder / "scans", folder / command
    truths = write_specimens(scans, count, vertices, deviations, options.get("mirror") is not False)
    directions, faces = mesh_sphere(vertices, np.random.default_rng(1))
    shapematch.Shape(10 * surface(directions, odd), faces).save(template := folder / "template.ply")
    if command == "collection":
        found = shapematch.correspond_specimens(scans, run, template=template, pictures=False, **options)
        directions = directions[found.samples]
    else:
        directions = LANDMARKS
        templates = [(template, 10 * surface(LANDMARKS, odd))]
        found = shapematch.landmark_specimens(templates, scans, run, pictures=False, **options)
    sound = [name for name in truths if not name.startswith("bad-")]
    groups = {name: "long" if truths[name][0][0] > 0 else "short" for name in sound}
    # As a user would after the review.
    analysis = shapematch.analyze(run, groups, exclude={each.name for each in found.specimens} - set(sound))

    points = np.array([surface(directions, truths[name][0]) for name in analysis.names])
    start = surface(directions, odd)
    fitted = superimpose(points, np.zeros(len(points), bool), start)
    ours, true = analysis.components, principal_components(fitted.coordinates)
    bias, offset = (
        fit_similarity(each, fitted.mean)(each) - fitted.mean for each in (analysis.coordinates.mean(axis=0), start)
    )
    return {
        "sound specimens analysed, of all": (len(analysis.names), len(sound)),
        "wrong sides": sum(each.mirrored != truths[each.name][1] for each in analysis.specimens),
        "correlations": np.abs(np.corrcoef(ours.scores[:, :3].T, true.scores[:, :3].T).diagonal(3)),
        "variances over the true": ours.variances[:3] / true.variances[:3],
        "total variance over the true": ours.variances.sum() / true.variances.sum(),
        "pull of the mean towards the template": (bias * offset).sum() / (offset**2).sum(),
        "first to review": [each.name for each in found.specimens[: len(FAULTS)]],
        "sound specimens flagged": sum(each.is_flagged for each in analysis.specimens),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--vertices", type=int, default=2500)
    parser.add_argument("--command", choices=["collection", "landmarks"], default="collection")
    with np.printoptions(precision=3):
        for title, value in measure(**vars(parser.parse_args())).items():
            print(f"{title}: {value:.3f}" if isinstance(value, float) else f"{title}: {value}")
