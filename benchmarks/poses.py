"""How far a pose carried between two bodies lies from the true one, by deformation transfer and by turning offsets.

python benchmarks/poses.py

The two bodies are of one kind, with other proportions, meshes, frames and units. They are matched at rest.
"""

import numpy as np
from scipy.spatial.transform import Rotation

import shapematch
from shapematch.figures import figure
from shapematch.figures.making import _ANATOMIES
from shapematch.figures.posing import posed_vertices
from shapematch.figures.template import template
from shapematch.geometry.measures import face_areas, lengths_of
from shapematch.geometry.nearest import nearest_points
from shapematch.tools.matches import whole_surface
from shapematch.tools.transfer.frames import local_rotations

POSES = 1, 2, 3, 4
ELSEWHERE = 100 * Rotation.from_rotvec([0.3, 2.0, 0.5]).as_matrix()


def one_mesh_in_poses(kind, body, count):
    """The shape at rest, and its (n, 3) vertices in each pose."""
    made, fine = figure(kind, 0, body, count), template(_ANATOMIES[kind])
    nearest = nearest_points(fine.vertices, made.address[:, :3])[1]
    rest = posed_vertices(fine, 0, body)[nearest]
    return made.shape, [made.shape.vertices + posed_vertices(fine, pose, body)[nearest] - rest for pose in POSES]


def turned_offsets(result, poses):
    target, back = result.target, result.inverse()
    surface = whole_surface(target)
    turns = local_rotations(surface, back.points, target.vertices)[surface.proxy_of]
    scale = np.sqrt(face_areas(target.vertices, target.faces).sum() / face_areas(back.points, target.faces).sum())
    moves = (back.to_source(pose - result.source.vertices) for pose in poses)
    return [target.vertices + scale * np.einsum("nab,nb->na", turns, each) for each in moves]


def errors(found, true, size):
    """Each pose's mean distance, in % of √area, with the centres of the two brought together."""
    return [100 * lengths_of((a - b) - (a - b).mean(axis=0)).mean() / size for a, b in zip(found, true, strict=True)]


def cases():
    for kind, body in ("horse", 2), ("cat", 3), ("elephant", 4):
        (source, poses), (target, true) = one_mesh_in_poses(kind, 0, 4000), one_mesh_in_poses(kind, body, 5000)
        result = shapematch.match(source, target.with_vertices(target.vertices @ ELSEWHERE))
        yield kind, result, poses, [pose @ ELSEWHERE for pose in true]


if __name__ == "__main__":
    print("| Kind | Left at rest | Offsets turned | Deformation transfer | Its worst pose |\n|---|---|---|---|---|")
    for kind, result, poses, true in cases():
        size = np.sqrt(face_areas(result.target.vertices, result.target.faces).sum())
        carried = [shape.vertices for shape in shapematch.transfer_poses(result, poses)]
        ways = [result.target.vertices] * len(true), turned_offsets(result, poses), carried
        found = [errors(each, true, size) for each in ways]
        print(f"| {kind} | " + " | ".join(f"{x:.2f}" for x in (*np.mean(found, axis=1), max(found[2]))) + " |")
