"""Make a mesh's faces usable: welded, each there once, and wound outward. Vertex numbers stay as they are."""

from dataclasses import dataclass, replace

import numpy as np

from shapematch.geometry.measures import face_normals, lengths_of, mean_by, sum_by
from shapematch.geometry.topology import CROWDED, OPEN, piece_labels, side_twins, sides_where
from shapematch.io.distinct import distinct_rows
from shapematch.jit import kernel

# Under this volume / area^1.5 (a sphere has 0.094) a piece is too flat to tell its sides, and its file's word stands.
FLAT, FLAT_SHEET = 0.003, 0.02
SHEET = 0.45  # an open piece whose mean normal is longer than this faces one way


@dataclass(frozen=True)
class Repair:
    faces: np.ndarray  # (m, 3) over the file's vertices
    welded: np.ndarray  # (n,) the vertex that stands for each one in `faces`
    boundary: np.ndarray  # (k, 2) the sides that no other face shares
    flipped: np.ndarray  # (m,) True where the file has the face the other way round
    inside_out: np.ndarray  # (m,) True where it has most of that face's piece so
    dropped: int  # faces
    crowded: int  # edges

    @property
    def notes(self) -> tuple[str, ...]:
        return (
            *count_note(int((self.welded != np.arange(len(self.welded))).sum()), "welded {} repeated vertices"),
            *count_note(self.dropped, "dropped {} repeated or collapsed faces"),
            *count_note(int(self.flipped.sum()), "turned {} faces outward"),
            *count_note(self.crowded, "kept {} edges that more than two faces share"),
        )

    def with_cavities(self, enclosed: np.ndarray) -> "Repair":
        """Pieces on (n,) enclosed vertices that the file winds against the rest are inner walls: wind them inward."""
        if not enclosed.any():
            return self
        inner = enclosed[self.faces[:, 0]]
        walls = inner & (self.inside_out != (self.inside_out[~inner].mean() > 0.5))
        faces = np.where(walls[:, None], self.faces[:, ::-1], self.faces)
        return replace(self, faces=faces, flipped=self.flipped ^ walls, inside_out=self.inside_out ^ walls)


def count_note(count: int, text: str) -> tuple[str, ...]:
    """A line of the summary, or none where there was nothing to do."""
    return (text.format(f"{count:,}"),) if count else ()


def first_equal_rows(rows: np.ndarray) -> np.ndarray:
    """For each row, the first row equal to it."""
    firsts, numbers = distinct_rows(rows.astype(np.float64))
    return firsts[numbers]


def _with_three_corners(faces: np.ndarray) -> np.ndarray:
    a, b, c = faces.T
    proper = (a != b) & (b != c) & (c != a)
    return faces if proper.all() else faces[proper]


def weld(vertices: np.ndarray, faces: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Join seams and drop repeated or collapsed faces: the faces, each vertex's stand-in, and the sides' twins."""
    faces, welded = _with_three_corners(faces), np.arange(len(vertices))
    twins = side_twins(faces, len(vertices))
    if (twins >= 0).all() and 3 * len(vertices) < 2 * len(faces):
        return faces, welded, twins
    # Only vertices on a seam are joined, so closed parts that merely touch stay apart. A face with its own back
    # side has no open edge, but is on a seam all the same.
    opposite = faces[:, [2, 0, 1]].ravel()
    loose = (twins < 0) | (opposite[np.maximum(twins, 0)] == opposite)
    seam = np.flatnonzero(np.bincount(sides_where(faces, loose).ravel(), minlength=len(vertices)))
    welded[seam] = seam[first_equal_rows(vertices[seam])]
    suspects = np.flatnonzero(loose.reshape(-1, 3).all(axis=1))
    faces = welded[faces]
    repeated = first_equal_rows(np.sort(faces[suspects], axis=1)) != np.arange(len(suspects))
    faces = _with_three_corners(np.delete(faces, suspects[repeated], axis=0))
    return faces, welded, side_twins(faces, len(vertices))


@kernel
def _against_majority(faces: np.ndarray, twins: np.ndarray) -> np.ndarray:
    """(m,) True for the faces that are wound against most of their piece."""
    flipped, seen = np.zeros(len(faces), np.bool_), np.zeros(len(faces), np.bool_)
    queue = np.empty(len(faces), np.int64)
    for seed in range(len(faces)):
        if seen[seed]:
            continue
        queue[0], seen[seed] = seed, True
        head, tail, flips = 0, 1, 0
        while head < tail:
            face = queue[head]
            head += 1
            flips += flipped[face]
            for k in range(3):
                twin = twins[3 * face + k]
                if twin >= 0 and not seen[twin // 3]:
                    flipped[twin // 3] = flipped[face] != (faces[twin // 3, twin % 3] == faces[face, k])
                    queue[tail], seen[twin // 3] = twin // 3, True
                    tail += 1
        if 2 * flips > tail:
            for face in queue[:tail]:
                flipped[face] = not flipped[face]
    return flipped


def _inside_out(vertices: np.ndarray, faces: np.ndarray, flipped: np.ndarray) -> np.ndarray:
    """(m,) True for the faces of pieces whose volume, about their own centre, is negative.

    Sheets that the file winds consistently are judged together, since a part of a scan may well be concave.
    """
    piece = piece_labels(faces, len(vertices))[faces[:, 0]]
    normals, corners = face_normals(vertices, faces), vertices.take(faces[:, 0], axis=0)
    normals[flipped] *= -1
    face_areas = lengths_of(normals)
    areas = np.bincount(piece, face_areas)
    corners -= mean_by(piece, corners, face_areas, len(areas)).take(piece, axis=0)
    volumes = np.bincount(piece, np.einsum("md,md->m", normals, corners)) / 3
    sheets = (lengths_of(sum_by(piece, normals, len(areas))) > SHEET * areas) & (flipped.mean() < 0.05)
    together = volumes[sheets].sum() < -FLAT_SHEET * (areas[sheets] ** 1.5).sum()
    return np.where(sheets, together, volumes < -FLAT * areas**1.5)[piece]


def repair(vertices: np.ndarray, file_faces: np.ndarray) -> Repair:
    faces, welded, twins = weld(vertices, file_faces)
    flipped = _against_majority(faces, twins)
    inside_out = _inside_out(vertices, faces, flipped) if len(faces) else flipped
    flipped = flipped ^ inside_out
    boundary = sides_where(faces, twins == OPEN)
    boundary = np.where(flipped[np.flatnonzero(twins == OPEN) // 3, None], boundary[:, ::-1], boundary)
    crowded = len(np.unique(np.sort(sides_where(faces, twins == CROWDED), axis=1), axis=0))
    outward = np.where(flipped[:, None], faces[:, ::-1], faces) if flipped.any() else faces
    return Repair(outward, welded, boundary, flipped, inside_out, len(file_faces) - len(faces), crowded)
