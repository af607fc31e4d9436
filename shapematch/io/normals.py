"""Shading normals that follow a mesh as it moves, and the tangents that normal maps are read in."""

import numpy as np

from shapematch.io.distinct import distinct_rows
from shapematch.shape import Normals, Shape

_MOSTLY_SMOOTH = np.cos(np.radians(30))


def normalize(vectors: np.ndarray) -> np.ndarray:
    """Unit rows; a zero row stays zero."""
    return vectors / np.maximum(np.sqrt(np.einsum("...d,...d->...", vectors, vectors)), 1e-300)[..., None]


def _face_frames(vertices: np.ndarray, faces: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(m, 3, 3) rows: each face's first side, the direction across it, and its normal. Also twice its area."""
    a, b, c = (vertices.take(corner, axis=0) for corner in faces.T)
    crossed = np.cross(b - a, c - a)
    first, normal = normalize(b - a), normalize(crossed)
    return np.stack([first, np.cross(normal, first), normal], axis=1), np.einsum("md,md->m", crossed, normal)


def _sum_rows(groups: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    return np.column_stack([np.bincount(groups.ravel(), column, count) for column in values.reshape(-1, 3).T])


class NormalField:
    """A shape's shading normals in any pose of it. Hard edges stay hard, and seams stay smooth.

    Each face turns the normals at its corners, and corners that shared a normal take the mean, weighted by area.
    Where the file has no normal, it is the smooth one.
    """

    def __init__(self, shape: Shape) -> None:
        self._faces = faces = shape.faces
        given = shape.normals or Normals(np.zeros((1, 3)), np.zeros_like(faces), shape.vertices)
        values = normalize(np.nan_to_num(given.values.astype(np.float64), posinf=0, neginf=0))
        places, directions = distinct_rows(given.vertices)[1], distinct_rows(values.round(5))[1]
        keys = np.column_stack([places[faces].ravel(), directions[given.corners].ravel()])
        firsts, groups = distinct_rows(keys.astype(np.float64))
        self.corners = groups.reshape(-1, 3)  # (m, 3) the row of `at` for each corner
        self._given, self._reference = values[given.corners.ravel()[firsts]], given.vertices
        self._in_frames = self._given[self.corners] @ _face_frames(given.vertices, faces)[0].transpose(0, 2, 1)
        self._in_frames[~self._given.any(axis=1)[self.corners]] = 0, 0, 1

    def at(self, vertices: np.ndarray) -> np.ndarray:
        """(k, 3) unit normals, with the mesh at these (n, 3) vertices."""
        if self._given.any(axis=1).all() and np.array_equal(vertices, self._reference):
            return self._given
        frames, areas = _face_frames(vertices, self._faces)
        turned = self._in_frames @ (frames * areas[:, None, None])
        normals = normalize(_sum_rows(self.corners, turned, len(self._given)))
        fallback = np.where(self._given.any(axis=1, keepdims=True), self._given, (0, 0, 1))
        return np.where(normals.any(axis=1, keepdims=True), normals, fallback)


def current_normals(shape: Shape) -> Normals:
    """Its normals where its vertices are now; smooth ones if it has none."""
    field = NormalField(shape)
    return Normals(field.at(shape.vertices), field.corners, shape.vertices)


def is_smooth(shape: Shape) -> bool:
    """Whether its faces stand for a curved surface, rather than for flat sides with edges between them."""
    normals = current_normals(shape)
    flat = _face_frames(shape.vertices, shape.faces)[0][:, 2]
    return bool(np.median(np.einsum("mcd,md->mc", normals.values[normals.corners], flat)) > _MOSTLY_SMOOTH)


def corner_tangents(corners: np.ndarray, normals: np.ndarray, uvs: np.ndarray) -> np.ndarray:
    """(m, 3, 4) from (m, 3, d) positions, normals and UVs: the direction of rising u, and the bitangent's sign.

    As in MikkTSpace (Mikkelsen 2008), corners that agree in everything take the mean, weighted by their angles.
    """
    sides, steps = corners[:, 1:] - corners[:, :1], uvs[:, 1:] - uvs[:, :1]
    signs = np.where(steps[:, 0, 0] * steps[:, 1, 1] < steps[:, 0, 1] * steps[:, 1, 0], -1.0, 1.0)[:, None, None]
    along = (steps[:, 1, 1:] * sides[:, 0] - steps[:, 0, 1:] * sides[:, 1])[:, None] * signs
    along = normalize(along - normals * (along * normals).sum(axis=2, keepdims=True))
    onward = normalize(np.roll(corners, -1, axis=1) - corners)
    angles = np.arccos(np.clip(-(onward * np.roll(onward, 1, axis=1)).sum(axis=2, keepdims=True), -1, 1))
    signs = np.broadcast_to(signs, angles.shape)
    firsts, groups = distinct_rows(np.concatenate([corners, normals, uvs, signs], axis=2).reshape(-1, 9))
    tangents = _sum_rows(groups, along * angles, len(firsts))[groups].reshape(-1, 3, 3)
    across = np.cross(normals, np.eye(3)[np.abs(normals).argmin(axis=2)])  # any will do where the UVs have no area
    return np.concatenate([normalize(tangents + 1e-9 * across), signs], axis=2)
