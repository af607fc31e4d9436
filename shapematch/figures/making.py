"""A figure from its seeds, and the truth about two figures."""

from dataclasses import dataclass

import numpy as np

from shapematch.arguments import require_choice, require_count, require_instance
from shapematch.errors import InputError
from shapematch.figures.kinds.cat import CAT
from shapematch.figures.kinds.elephant import ELEPHANT
from shapematch.figures.kinds.horse import HORSE
from shapematch.figures.kinds.person import PERSON
from shapematch.figures.posing import posed_vertices
from shapematch.figures.remeshing import remesh
from shapematch.figures.template import template
from shapematch.geometry.measures import vertex_normals
from shapematch.geometry.nearest import nearest_points
from shapematch.shape import Shape
from shapematch.threads import serial_blas

_ANATOMIES = {"horse": HORSE, "cat": CAT, "elephant": ELEPHANT, "person": PERSON}
KINDS = tuple(_ANATOMIES)

_FEWEST, _MOST = 100, 5_000_000
_MOST_REMESHED = 16_000  # more than this come from subdividing, as the template has only about twice as many


@dataclass(frozen=True, eq=False)
class Figure:
    """A closed mesh in metres, standing on y = 0 and facing +z, with +x to its left."""

    kind: str
    shape: Shape
    landmarks: np.ndarray  # (18,) vertices, each exactly on its landmark; named by landmark_names
    labels: np.ndarray  # (n,) each vertex's part, an index into PARTS
    address: np.ndarray  # (n, 6) where each vertex lies on its kind at rest: position, then a short normal

    @property
    def landmark_names(self) -> tuple[str, ...]:
        return _ANATOMIES[self.kind].landmark_names

    @property
    def landmark_points(self) -> np.ndarray:
        """(18, 3) positions."""
        return self.shape.vertices[self.landmarks]


@serial_blas
def figure(kind: str, pose: int = 0, body: int = 0, vertices: int = 5000, *, meshing: int = 0) -> Figure:
    """A horse, cat, elephant or person. Pose 0 is at rest and body 0 is the standard one; other seeds draw at random.

    Each figure is meshed by itself, in random vertex order; `meshing` seeds another mesh of the same surface.
    """
    require_choice(KINDS, kind=kind)
    require_count(0, pose=pose, body=body, meshing=meshing)
    require_count(_FEWEST, _MOST, vertices=vertices)
    anatomy = _ANATOMIES[kind]
    fine = template(anatomy)
    surface = posed_vertices(fine, pose, body)
    splits = max(int(np.ceil(np.log(vertices / _MOST_REMESHED) / np.log(4))), 0)
    random = np.random.default_rng([pose, body, meshing])
    count = round((vertices - 2) / 4**splits) + 2
    corners, weights, faces, landmarks = remesh(surface, fine.mesh, fine.sizes, fine.landmarks, count, random)

    # The normal keeps the two sides of an ear apart.
    fine_address = np.hstack([fine.vertices, anatomy.voxel * fine.normals])
    points = np.einsum("nc,ncd->nd", weights, surface[corners])
    address = np.einsum("nc,ncd->nd", weights, fine_address[corners])
    labels = fine.labels[corners[np.arange(len(corners)), weights.argmax(axis=1)]]
    for _ in range(splits):
        points, faces, ends = _subdivide(points, faces)
        address, labels = np.vstack([address, address[ends].mean(axis=1)]), np.append(labels, labels[ends[:, 0]])
    shape = Shape(points, faces, name=f"{kind}-{pose}" + (f"-body-{body}" if body else ""))
    return Figure(kind, shape, landmarks, labels, address)


def true_map(source: Figure, target: Figure) -> np.ndarray:
    """(n_source,) the target vertex nearest to each source vertex's own place on the skin."""
    require_instance(Figure, "what `figure` returns", source=source, target=target)
    if source.kind != target.kind:
        raise InputError(
            f"target: {source.kind} and {target.kind} share only landmarks and labels; give two of one kind"
        )
    return nearest_points(target.address, source.address)[1]


def _subdivide(points: np.ndarray, faces: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Split each triangle in four, on the cubic that each edge's normals suggest. Also returns the split edges."""
    start, end = faces, faces[:, [1, 2, 0]]
    keys, middle = np.unique(np.minimum(start, end) * len(points) + np.maximum(start, end), return_inverse=True)
    ends = np.column_stack(np.divmod(keys, len(points)))
    normals, tips = vertex_normals(points, faces)[ends], points[ends]
    bulge = np.einsum("ec,ecd->ed", np.einsum("ecd,ecd->ec", tips - tips[:, ::-1], normals), normals) / 8
    six = np.hstack([faces, middle.reshape(-1, 3) + len(points)])
    quarters = six[:, [[0, 3, 5], [1, 4, 3], [2, 5, 4], [3, 4, 5]]].reshape(-1, 3)
    return np.vstack([points, tips.mean(axis=1) + bulge]), quarters, ends
