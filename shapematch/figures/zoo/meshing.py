"""A rig to a mesh: marching cubes over the capsules' blended distance fields, then linear blend skinning."""

from dataclasses import dataclass

import numpy as np

from shapematch.figures.zoo.rig import BLEND, BOXY, DEEP, GARMENT, HOLLOW, PROP, ROLE, SKIN, WIDE, Rig, rotation_of
from shapematch.geometry.fields import smoothed
from shapematch.geometry.graph import edge_graph
from shapematch.jit import kernel

THINNEST = 0.8  # radius, in voxels: thinner tubes would fall apart


@dataclass(frozen=True)
class RiggedMesh:
    """A closed mesh, wound outwards, bound to the bones of a rig."""

    vertices: np.ndarray
    faces: np.ndarray
    coordinates: np.ndarray  # (n, 3) on the canonical body
    foreign: np.ndarray  # (n,) True on props
    weights: np.ndarray  # (n, sided bones)
    frames: np.ndarray  # (sided bones, 4, 4) in the pose that was meshed

    def posed(self, frames: np.ndarray) -> np.ndarray:
        """(n, 3) vertices in another pose. Limbs may pass through each other."""
        motions = (frames @ np.linalg.inv(self.frames))[:, :3].reshape(-1, 12)
        blended = (self.weights @ motions).reshape(-1, 3, 4)
        return np.einsum("nab,nb->na", blended[:, :, :3], self.vertices) + blended[:, :, 3]


@kernel
def _capsule_distances(
    capsule: np.ndarray, to_bone: np.ndarray, xs: np.ndarray, ys: np.ndarray, zs: np.ndarray, out: np.ndarray
) -> None:
    """Signed distances from points of the world, exact only near the surface."""
    narrow, shallow, boxy, radius = 1 / capsule[WIDE], 1 / capsule[DEEP], capsule[BOXY], capsule[3]
    ax, ay, az, growth = capsule[0] * narrow, capsule[1] * shallow, capsule[2], capsule[7] - radius
    ux, uy, uz = capsule[4] * narrow - ax, capsule[5] * shallow - ay, capsule[6] - az
    squared_length = ux * ux + uy * uy + uz * uz + np.float32(1e-12)
    lean = growth / np.sqrt(max(squared_length - growth * growth, np.float32(1e-12)) * squared_length)
    m00, m01, m02, m03 = to_bone[0, 0], to_bone[0, 1], to_bone[0, 2], to_bone[0, 3]
    m10, m11, m12, m13 = to_bone[1, 0], to_bone[1, 1], to_bone[1, 2], to_bone[1, 3]
    m20, m21, m22, m23 = to_bone[2, 0], to_bone[2, 1], to_bone[2, 2], to_bone[2, 3]
    zero, one, tiny = np.float32(0), np.float32(1), np.float32(1e-12)
    narrow, shallow = np.float32(narrow), np.float32(shallow)
    ax, ay, ux, uy = np.float32(ax), np.float32(ay), np.float32(ux), np.float32(uy)
    squared_length, lean = np.float32(squared_length), np.float32(lean)
    for k in range(len(out)):
        x = (m00 * xs[k] + m01 * ys[k] + m02 * zs[k] + m03) * narrow - ax
        y = (m10 * xs[k] + m11 * ys[k] + m12 * zs[k] + m13) * shallow - ay
        z = m20 * xs[k] + m21 * ys[k] + m22 * zs[k] + m23 - az
        along = (x * ux + y * uy + z * uz) / squared_length
        off = x * x + y * y + z * z - along * along * squared_length
        t = along + lean * np.sqrt(off if off > zero else zero)  # a cone touches a ball off its equator
        t = t if t > zero else zero
        t = t if t < one else one
        x, y, z = x - t * ux, y - t * uy, z - t * uz
        x, y, z = x * x + tiny, y * y + tiny, z * z + tiny
        norm = np.sqrt(x + y + z)
        slope = np.sqrt(x * narrow * narrow + y * shallow * shallow + z) / norm
        norm += boxy * (np.sqrt(np.sqrt(x * x + y * y + z * z)) - norm)
        out[k] = (norm - radius - t * growth) / slope


@kernel
def _distance_field(capsules: np.ndarray, to_bones: np.ndarray, boxes: np.ndarray, size: np.ndarray) -> np.ndarray:
    """The smooth union on a grid of unit step, each capsule drawn only inside its box of cells."""
    field = np.full((size[0], size[1], size[2]), 1e3, np.float32)
    for row in range(len(capsules)):
        (x0, y0, z0), (x1, y1, z1) = boxes[row, 0], boxes[row, 1]
        count = (y1 - y0) * (z1 - z0)
        xs, distances = np.empty(count, np.float32), np.empty(count, np.float32)
        ys = (np.arange(count) // (z1 - z0) + y0).astype(np.float32)
        zs = (np.arange(count) % (z1 - z0) + z0).astype(np.float32)
        blend, sign = capsules[row, BLEND] + 1e-3, -1 if capsules[row, ROLE] == HOLLOW else 1
        for x in range(x0, x1):
            xs[:] = x
            _capsule_distances(capsules[row], to_bones[row], xs, ys, zs, distances)
            k = 0
            for y in range(y0, y1):
                for z in range(z0, z1):
                    before = sign * field[x, y, z]
                    overlap = max(blend - abs(before - distances[k]), 0)
                    field[x, y, z] = sign * (min(before, distances[k]) - overlap * overlap / (4 * blend))
                    k += 1
    return field


@kernel
def _bone_distances(
    capsules: np.ndarray, to_bones: np.ndarray, owners: np.ndarray, points: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """(bones, n) distances from (3, n) points to each bone's own capsules, and (n,) to any prop less to any skin."""
    table = np.full((count, points.shape[1]), 1e3, np.float32)
    by_role, distances = np.full((4, points.shape[1]), 1e3, np.float32), np.empty(points.shape[1], np.float32)
    for row in range(len(capsules)):
        role = int(capsules[row, ROLE])
        _capsule_distances(capsules[row], to_bones[row], points[0], points[1], points[2], distances)
        for k in range(len(distances)):
            by_role[role, k] = min(by_role[role, k], distances[k])
            if role in (SKIN, PROP):
                table[owners[row], k] = min(table[owners[row], k], distances[k])
    return table, by_role[PROP] - np.minimum(by_role[SKIN], by_role[GARMENT])


@kernel
def _canonical_coordinates(
    points: np.ndarray,
    weights: np.ndarray,
    to_bones: np.ndarray,
    sizes: np.ndarray,
    balls: np.ndarray,
    axes: np.ndarray,
) -> np.ndarray:
    """A point keeps its share of each bone's length, and its bearing from the bone. `sizes`: wide, deep, length."""
    coordinates = np.zeros((len(points), 3))
    local = np.empty(3)
    for point in range(len(points)):
        total = 0.0
        for bone in range(len(to_bones)):
            weight = weights[point, bone]
            if weight < 1e-3:
                continue
            for axis in range(3):
                row = to_bones[bone, axis]
                local[axis] = row[0] * points[point, 0] + row[1] * points[point, 1] + row[2] * points[point, 2] + row[3]
            t = min(max(local[2] / sizes[bone, 2], 0.0), 1.0)
            x, y, z = local[0] / sizes[bone, 0], local[1] / sizes[bone, 1], local[2] - t * sizes[bone, 2]
            radius = ((1 - t) * balls[bone, 0, 3] + t * balls[bone, 1, 3]) / np.sqrt(x * x + y * y + z * z + 1e-12)
            for axis in range(3):
                bearing = axes[bone, axis, 0] * x + axes[bone, axis, 1] * y + axes[bone, axis, 2] * z
                centre = (1 - t) * balls[bone, 0, axis] + t * balls[bone, 1, axis]
                coordinates[point, axis] += weight * (centre + radius * bearing)
            total += weight
        coordinates[point] /= total
    return coordinates


def _capsules_of(rig: Rig) -> tuple[np.ndarray, np.ndarray]:
    """(c, 13) capsules and (c,) their sided bones."""
    rows = []
    for owner, (bone, _) in enumerate(rig.sided_bones()):
        for capsule in bone.capsules:
            rows.append([*capsule, owner])
            if bone.mirrors_capsules and (capsule[0] or capsule[4]):
                rows.append([-capsule[0], *capsule[1:4], -capsule[4], *capsule[5:], owner])
    table = np.array(rows)
    return table[:, :-1], table[:, -1].astype(np.int64)


def _voxel_size(capsules: np.ndarray, vertices: int) -> float:
    """From a rough area: that of each bone's capsules, which overlap about as much as marching cubes oversamples."""
    radii = (capsules[:, 3] + capsules[:, 7]) / 2
    girths = np.pi * radii * (capsules[:, WIDE] + capsules[:, DEEP])
    return float(
        np.sqrt(girths @ (np.linalg.norm(capsules[:, 4:7] - capsules[:, :3], axis=1) + 0.5 * radii) / vertices)
    )


def _canonical_bones(rig: Rig) -> tuple[np.ndarray, np.ndarray]:
    """(sided bones, 2, 4) end balls and (sided bones, 3, 3) axes on the canonical body."""
    balls = np.array([bone.canonical for bone, _ in rig.sided_bones()])
    x, y, z = (balls[:, 1, :3] - balls[:, 0, :3]).T
    axes = rotation_of(np.degrees(np.column_stack([np.arctan2(y, z), np.arctan2(x, np.hypot(y, z)), 0 * x])))
    sides = np.array([side for _, side in rig.sided_bones()])[:, None]
    balls[:, :, 0] *= sides
    axes[:, 0] *= sides
    return balls, axes


def mesh_rig(rig: Rig, frames: np.ndarray, vertices: int) -> RiggedMesh:
    """Mesh a rig in a pose, with roughly that many vertices. Parts that touch in that pose are fused."""
    from skimage.measure import marching_cubes

    capsules, owners = _capsules_of(rig)
    step = _voxel_size(capsules, vertices)
    capsules[:, BLEND] *= rig.softness
    capsules[:, [0, 1, 2, 3, 4, 5, 6, 7, BLEND]] /= step  # lengths are in voxels from here on
    capsules[:, [3, 7]] = np.maximum(capsules[:, [3, 7]], THINNEST)
    capsules[:, [WIDE, DEEP]] = np.maximum(capsules[:, [WIDE, DEEP]], THINNEST / capsules[:, [3, 7]].min(1)[:, None])
    balls, in_grid = capsules[:, :8].reshape(-1, 2, 4), frames.copy()
    centres = balls[..., :3] @ frames[owners, :3, :3].mT + frames[owners, None, :3, 3] / step
    stretch = np.maximum(capsules[:, [WIDE, DEEP]].max(axis=1), 1) * (1 + 0.3 * capsules[:, BOXY])
    reach = balls[..., 3:] * stretch[:, None, None] + capsules[:, BLEND, None, None] + 2
    boxes = np.stack([(centres - reach).min(axis=1), (centres + reach).max(axis=1) + 1], axis=1)
    origin = boxes.min(axis=(0, 1))
    boxes, in_grid[:, :3, 3] = (boxes - origin).astype(np.int64), frames[:, :3, 3] / step - origin
    to_bones, capsules = np.linalg.inv(in_grid).astype(np.float32), capsules.astype(np.float32)

    points, faces = marching_cubes(_distance_field(capsules, to_bones[owners], boxes, boxes.max(axis=(0, 1))), 0.0)[:2]
    points, faces = np.ascontiguousarray(points, np.float32), np.array(faces, np.int64, order="C")
    distances, to_prop = _bone_distances(capsules, to_bones[owners], owners, points.T.copy(), len(frames))
    nearest = distances.min(axis=0)
    weights = np.exp(np.maximum((nearest - distances) / (0.4 + 0.3 * np.abs(nearest)), -30))
    weights = np.ascontiguousarray((weights / weights.sum(axis=0)).T)
    vertices_in_world = (points + origin) * step
    weights = smoothed(edge_graph(vertices_in_world, faces), weights, 3)

    sizes = np.array([[*bone.capsules[0][WIDE:BLEND], bone.length / step] for bone, _ in rig.sided_bones()])
    coordinates = _canonical_coordinates(points, weights, to_bones, sizes, *_canonical_bones(rig))
    return RiggedMesh(vertices_in_world, faces, coordinates, to_prop < 0, weights, frames)
