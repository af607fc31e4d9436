"""One fine mesh for each kind, bound to its skeleton. Every figure is this mesh reshaped, posed and meshed anew."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import sparse

from shapematch.figures.anatomy import FRONT_LIMB, HIND_LIMB, Anatomy, Limb
from shapematch.figures.clay import distance_to, ease, sculpt
from shapematch.figures.halfedges import Halfedges, halfedges
from shapematch.geometry.measures import vertex_normals


@dataclass(frozen=True)
class TemplateBone:
    limb: Limb
    index: int  # within the limb
    side: int  # -1 on the right, otherwise 1
    parent: int  # -1 for the root; parents come first
    start: np.ndarray
    direction: np.ndarray


@dataclass(frozen=True)
class FigureTemplate:
    vertices: np.ndarray  # (n, 3) at rest
    normals: np.ndarray
    mesh: Halfedges
    sizes: np.ndarray  # (n,) relative edge length that each place deserves: less where it curves
    bones: list[TemplateBone]
    weights: np.ndarray  # (n, bones), rows sum to 1
    labels: np.ndarray  # (n,) into PARTS
    landmarks: np.ndarray  # (18,) vertices


@cache
def template(anatomy: Anatomy) -> FigureTemplate:
    vertices, faces = sculpt([stroke for limb in anatomy.limbs for stroke in limb.strokes], anatomy.voxel)
    starts, ends = faces.ravel(), faces[:, [1, 2, 0]].ravel()
    average = sparse.csr_array((1 / np.bincount(starts)[starts].astype(np.float32), (starts, ends)))
    for step in (0.6, -0.62) * 3:  # Taubin's smoothing evens out the grid's slivers and shrinks nothing
        vertices += step * (average @ vertices - vertices)
    normals = vertex_normals(vertices, faces)

    bend = np.linalg.norm(normals[starts] - normals[ends], axis=1)
    curvature = np.bincount(starts, bend) / np.bincount(
        starts, np.linalg.norm(vertices[starts] - vertices[ends], axis=1)
    )
    curvature = _diffuse(average, curvature, 8)
    sizes = (curvature / np.median(curvature)).clip(0.7, 5) ** -0.5

    bones = _skeleton(anatomy)
    weights = _diffuse(average, _bind(vertices, anatomy, bones), 8)
    parts = np.array([bone.limb.part + (bone.side < 0 and bone.limb.part in (FRONT_LIMB, HIND_LIMB)) for bone in bones])
    labels = (weights @ np.eye(parts.max() + 1, dtype=np.float32)[parts]).argmax(axis=1)

    wanted = [
        np.multiply(anatomy.landmarks[name.replace("right", "left")], (-1 if "right" in name else 1, 1, 1))
        for name in anatomy.landmark_names
    ]
    landmarks = np.array(
        [
            np.argmin(((vertices - point) ** 2) @ (1, 1, 1) + (point[0] == 0) * 20 * vertices[:, 0] ** 2)
            for point in wanted
        ]
    )
    return FigureTemplate(vertices, normals, halfedges(faces), sizes, bones, weights, labels, landmarks)


def _diffuse(average: sparse.csr_array, values: np.ndarray, steps: int) -> np.ndarray:
    for _ in range(steps):
        values = average @ values
    return values


def _skeleton(anatomy: Anatomy) -> list[TemplateBone]:
    bones: list[TemplateBone] = []
    first: dict[tuple[str, int], int] = {}
    for limb in anatomy.limbs:
        for side in (1, -1) if limb.paired else (1,):
            joints = np.array(limb.joints)[:, :3] * (side, 1, 1)
            first[limb.name, side] = len(bones)
            parent = first.get((limb.parent[0], side), first[limb.parent[0], 1]) + limb.parent[1] if limb.parent else -1
            for index, span in enumerate(np.diff(joints, axis=0)):
                bones.append(TemplateBone(limb, index, side, parent, joints[index], span / np.linalg.norm(span)))
                parent = len(bones) - 1
    return bones


def _bind(vertices: np.ndarray, anatomy: Anatomy, bones: list[TemplateBone]) -> np.ndarray:
    """Share each vertex among the limbs whose clay is nearest, then among a limb's bones by the joints it is past."""
    left = np.column_stack([np.abs(vertices[:, 0]), vertices[:, 1:]])
    distances = {
        limb.name: np.min([distance_to(stroke, left) for stroke in limb.strokes if not stroke.carve], axis=0)
        for limb in anatomy.limbs
    }
    nearest = np.min(list(distances.values()), axis=0)
    weights = np.zeros((len(bones), len(vertices)), np.float32)
    for number, bone in enumerate(bones):
        limb = bone.limb
        if bone.index == 0:
            weights[number] = ease(1 - (distances[limb.name] - nearest) / limb.fade)
            weights[number] *= bone.side * vertices[:, 0] > 0 if limb.paired else 1
        else:
            normal = bone.direction + bones[bone.parent].direction
            past = (vertices - bone.start) @ normal / np.linalg.norm(normal)
            weights[number] = weights[bone.parent] * ease(0.5 + past / (2 * limb.joints[bone.index][3]))
            weights[bone.parent] -= weights[number]
    return np.ascontiguousarray((weights / weights.sum(axis=0)).T)
