"""Between 4×4 matrices and the translation, rotation (x, y, z, w) and scale that glTF's nodes have."""

import numpy as np

from shapematch.io.gltf.document import Json

AT_REST = {"translation": (0.0, 0.0, 0.0), "rotation": (0.0, 0.0, 0.0, 1.0), "scale": (1.0, 1.0, 1.0)}


def compose(translation: np.ndarray, rotation: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """(..., 4, 4); the three broadcast."""
    quaternion = rotation / np.linalg.norm(rotation, axis=-1, keepdims=True)
    cross = np.cross(np.eye(3), quaternion[..., None, :3])
    linear = (np.eye(3) + 2 * quaternion[..., None, 3:] * cross + 2 * cross @ cross) * scale[..., None, :]
    matrices = np.zeros((*np.broadcast_shapes(linear.shape[:-2], translation.shape[:-1]), 4, 4))
    matrices[..., :3, :3], matrices[..., :3, 3], matrices[..., 3, 3] = linear, translation, 1
    return matrices


def decompose(matrices: np.ndarray) -> dict[str, np.ndarray]:
    """The inverse of `compose` for (f, 4, 4) matrices, less any shear. Quaternions keep their sign between keys."""
    linear = matrices[:, :3, :3].astype(np.float64)
    scale = np.linalg.norm(linear, axis=1)
    scale[np.linalg.det(linear) < 0, 0] *= -1
    turns = np.where(scale.all(axis=1)[:, None, None], linear / np.where(scale, scale, 1)[:, None], np.eye(3))
    # The quaternion is the leading eigenvector of this form (Bar-Itzhack 2000), even where the turn is not quite one.
    trace, form = np.trace(turns, axis1=1, axis2=2), np.empty((len(turns), 4, 4))
    form[:, :3, :3] = turns + turns.transpose(0, 2, 1) - trace[:, None, None] * np.eye(3)
    form[:, 3, :3] = form[:, :3, 3] = turns[:, [2, 0, 1], [1, 2, 0]] - turns[:, [1, 2, 0], [2, 0, 1]]
    form[:, 3, 3] = trace
    rotation = np.linalg.eigh(form)[1][:, :, -1]
    agreement = np.r_[rotation[0, 3], np.einsum("fd,fd->f", rotation[1:], rotation[:-1])]
    rotation = np.clip(rotation * np.cumprod(np.where(agreement < 0, -1, 1))[:, None], -1, 1)
    return {"translation": matrices[:, :3, 3].astype(np.float64), "rotation": rotation, "scale": scale}


def node_parts(node: Json) -> dict[str, np.ndarray]:
    return {key: np.array(node.get(key, default), float).reshape(len(default)) for key, default in AT_REST.items()}


def node_matrix(node: Json) -> np.ndarray:
    """From its own frame to its parent's."""
    return np.array(node["matrix"], float).reshape(4, 4).T if "matrix" in node else compose(**node_parts(node))


def place_node(node: Json, matrix: np.ndarray) -> None:
    """As translation, rotation and scale: glTF forbids a matrix on a node that is animated."""
    node.pop("matrix", None)
    node |= {key: values[0].tolist() for key, values in decompose(matrix[None]).items()}


def apply_linear(linear: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """(n, 3) vectors under one (3, 3) matrix, or under (n, 3, 3)."""
    return vectors @ linear.T if linear.ndim == 2 else np.einsum("nij,nj->ni", linear, vectors)


def normal_matrix(linear: np.ndarray) -> np.ndarray:
    """The inverse transposes of (..., 3, 3), up to a positive factor; they exist even for singular ones."""
    cofactors = np.cross(linear[..., [1, 2, 0], :], linear[..., [2, 0, 1], :])
    return cofactors * np.where((cofactors[..., 0, :] * linear[..., 0, :]).sum(axis=-1) < 0, -1, 1)[..., None, None]
