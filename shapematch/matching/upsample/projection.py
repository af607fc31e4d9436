"""From a source that lies close to the target, to a point of the target for each of its vertices."""

import numpy as np
from scipy import sparse

from shapematch.geometry.closest import walk_to_closest, weight_matrix
from shapematch.geometry.measures import lengths_of
from shapematch.geometry.topology import connected_labels
from shapematch.matching.upsample.untangling import SurfaceMap, build_mesh, untangle

SHALLOW = 0.2  # over √area: the deepest overhang that is squeezed onto the target

Triangles = tuple[np.ndarray, np.ndarray]  # (n, 3) vertices, and (m, 3) faces that are welded and wound alike


def sliding_faces(faces: np.ndarray, matched: np.ndarray, gaps: np.ndarray) -> np.ndarray:
    """Those that are matched, or in a shallow overhang. A whole limb, pushed in, would crowd out what is matched."""
    if matched.all():
        return faces
    regions = connected_labels(faces, matched.astype(np.int64))
    deep = np.bincount(regions, ~matched & (gaps > SHALLOW)) > 0
    return faces[~deep[regions][faces].any(axis=1)]


def project_without_folds(
    source: Triangles,
    target: Triangles,
    deformed: np.ndarray,
    starts: np.ndarray,
    matched: np.ndarray,
    fixed: np.ndarray,
    size: float,
    effort: float = 1.0,
) -> sparse.csr_array:
    """(n, n_target) weights of the closest points to `deformed`, slid along the target wherever those would fold.

    Each is sought from its (n,) start vertex, and stays on that sheet. The (n,) `fixed` ones do not slide. `size` is
    the target's √area.
    """
    corners, weights = walk_to_closest(*target, deformed, starts[:, None])
    points = weight_matrix(corners, weights, len(target[0])) @ target[0]
    faces = sliding_faces(np.ascontiguousarray(source[1], np.int64), matched, lengths_of(points - deformed) / size)
    untangle(build_mesh(source[0], faces), build_mesh(*target), SurfaceMap(corners, weights, points), ~fixed, effort)
    return weight_matrix(corners, weights, len(target[0]))
