"""What scanners and exporters do to a mesh, each as a function of its vertices, its faces and a generator."""

import numpy as np
import trimesh
from scipy.spatial import KDTree

from shapematch import Shape, geodesic_matrix
from shapematch.figures.objects.making import surface_points
from shapematch.geometry.graph import link_lengths
from shapematch.geometry.measures import face_areas, face_sides, lengths_of
from shapematch.training.scorer.examples import damaged


def size_of(vertices, faces):
    return np.sqrt(face_areas(vertices, faces).sum())


def soup(vertices, faces, random):
    """Unwelded, with half of the faces turned inward."""
    faces = np.where(random.random((len(faces), 1)) < 0.5, faces, faces[:, ::-1])
    return vertices[faces.ravel()], np.arange(faces.size).reshape(-1, 3)


def debris(vertices, faces, random):
    """Thirty stray triangles, and a hundred faces repeated."""
    size = size_of(vertices, faces)
    specks = random.choice(vertices, (30, 1)) + size * (
        random.normal(0, 0.1, (30, 1, 3)) + random.random((30, 3, 3)) / 99
    )
    added = len(vertices) + np.arange(90).reshape(-1, 3)
    return np.r_[vertices, specks.reshape(-1, 3)], np.r_[faces, random.choice(faces, 100), added]


def noise(vertices, faces, random):
    """Of a fifth of an edge along each axis."""
    edge = link_lengths(vertices, face_sides(faces)).mean()
    return vertices + random.normal(0, edge / 5, vertices.shape), faces


def holes(vertices, faces, random):
    """Twelve, which take a tenth of the faces."""
    gaps = KDTree(random.choice(vertices, 12)).query(vertices[faces].mean(axis=1))[0]
    kept, faces = np.unique(faces[gaps > np.quantile(gaps, 0.1)], return_inverse=True)
    return vertices[kept], faces.reshape(-1, 3)


def glued(vertices, faces, random):
    """A tube joins the two faces that are nearest in space for their distance along the surface."""
    some = random.choice(len(faces), 500, replace=False)
    corners = faces[some, 0]
    along = geodesic_matrix((vertices, faces), corners)
    detours = along / (lengths_of(vertices[corners, None] - vertices[corners]) + 0.02 * size_of(vertices, faces))
    ends = some[list(divmod(detours.argmax(), len(some)))]
    a, b = faces[ends[0]], faces[ends[1], ::-1]
    tube = [face for k in range(3) for face in ([a[k - 1], a[k], b[k]], [a[k - 1], b[k], b[k - 1]])]
    return vertices, np.r_[np.delete(faces, ends, axis=0), tube]


def subdivided(vertices, faces, random):
    """Sixteen-fold."""
    return trimesh.remesh.subdivide(*trimesh.remesh.subdivide(vertices, faces))


def cloud(vertices, faces, random):
    """20,000 points and no faces."""
    return surface_points(vertices, faces, 20_000, random)[0], faces[:0]


def mirrored(vertices, faces, random):
    """A left one for a right one. The vertices are reflected when the shape is turned."""
    return vertices, faces[:, ::-1]


def from_zoo(name):
    def damage(vertices, faces, random):
        piece = damaged(Shape(vertices, faces), name, random)[0]
        return piece.vertices, piece.faces

    return damage


SOURCE_ONLY = {"view", "mirrored"}
DAMAGES = {"none": lambda vertices, faces, random: (vertices, faces)}
DAMAGES |= {damage.__name__: damage for damage in (soup, debris, noise, holes, glued, subdivided, cloud, mirrored)}
DAMAGES |= {name: from_zoo(name) for name in ("cut", "seal", "view")}
