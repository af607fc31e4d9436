"""Make a mesh's faces usable: welded, each there once, and wound outward. Vertex numbers stay as they are."""

from dataclasses import dataclass, replace

import numpy as np

from shapematch.geometry.measures import dots, lengths_of, mean_by, sum_by, vertex_areas_and_normals
from shapematch.geometry.topology import CROWDED, OPEN, piece_labels, side_twins, sides_where
from shapematch.io.distinct import distinct_rows
from shapematch.jit import kernel

# Under this volume / area^1.5 (a sphere has 0.094) a piece is too flat to tell its sides, and keeps the file's winding.
FLAT, FLAT_SHEET = 0.003, 0.02
SHEET = 0.45  # an open piece whose mean normal is longer than this faces one way


@dataclass(frozen=True)
class Repair:
    faces: np.ndarray  # (m, 3) over the file's vertices
    welded: np.ndarray  # (n,) the vertex that stands for each one in `faces`
    boundary: np.ndarray  # (k, 2) the sides that no other face shares
    shell: np.ndarray  # (n,) the connected piece of each vertex; -1 where no face uses it
    areas: np.ndarray  # (n,)
    facing: np.ndarray  # (n, 3) the outward normal, summed over each vertex's area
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
        faces = flip_faces(self.faces, walls)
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
    return faces if proper.all() else faces.compress(proper, axis=0)


def weld(vertices: np.ndarray, faces: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Join seams and drop repeated or collapsed faces: the faces, each vertex's stand-in, and the sides' twins."""
    faces, welded = _with_three_corners(faces), np.arange(len(vertices))
    twins = side_twins(faces, len(vertices))
    if (twins >= 0).all() and 3 * len(vertices) < 2 * len(faces):
        return faces, welded, twins
    # Only vertices on a seam are joined, so closed parts that merely touch stay apart. A face with its own back
    # side has no open edge, but is on a seam all the same.
    opposite = faces.take([2, 0, 1], axis=1).ravel()
    loose = (twins < 0) | (opposite.take(twins, mode="clip") == opposite)
    seam = np.flatnonzero(np.bincount(sides_where(faces, loose).ravel(), minlength=len(vertices)))
    welded[seam] = seam[first_equal_rows(vertices[seam])]
    suspects = np.flatnonzero(loose[::3] & loose[1::3] & loose[2::3])
    repeated = first_equal_rows(np.sort(welded[faces[suspects]], axis=1)) != np.arange(len(suspects))
    if (welded[seam] == seam).all() and not repeated.any():
        return faces, welded, twins
    faces = _with_three_corners(np.delete(welded.take(faces), suspects[repeated], axis=0))
    return faces, welded, side_twins(faces, len(vertices))


@kernel
def _is_consistent(starts: np.ndarray, twins: np.ndarray) -> bool:
    """Whether each side, which starts at one of the (3m,) vertices, runs against its twin."""
    clashes = 0
    for side in range(len(twins)):
        clashes += twins[side] >= 0 and starts[twins[side]] == starts[side]
    return clashes == 0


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


def _inside_out(
    points: np.ndarray, shell: np.ndarray, areas: np.ndarray, facing: np.ndarray, trusted: bool
) -> np.ndarray:
    """For each shell, whether its volume about its own centre is negative.

    Where the file's winding is `trusted`, open sheets are judged together, since a part of a scan may well be concave.
    """
    totals = np.bincount(shell, areas)
    centres, normals = mean_by(shell, points, areas, len(totals)), sum_by(shell, facing, len(totals))
    volumes = (np.bincount(shell, dots(facing, points)) - dots(normals, centres)) / 3
    sheets = (lengths_of(normals) > SHEET * totals) & trusted
    together = volumes[sheets].sum() < -FLAT_SHEET * (totals[sheets] ** 1.5).sum()
    return np.where(sheets, together, volumes < -FLAT * totals**1.5)


def flip_faces(faces: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """With the faces, or sides, that an (m,) mask picks wound the other way."""
    return np.where(chosen[:, None], faces[:, ::-1], faces) if chosen.any() else faces


def repair(vertices: np.ndarray, file_faces: np.ndarray) -> Repair:
    faces, welded, twins = weld(vertices, file_faces)
    flipped = np.zeros(len(faces), bool) if _is_consistent(faces.ravel(), twins) else _against_majority(faces, twins)
    areas, facing = vertex_areas_and_normals(vertices, flip_faces(faces, flipped))
    shell = piece_labels(faces, len(vertices))
    turned = _inside_out(vertices, shell, areas, facing, flipped.sum() < 0.05 * len(faces))[shell]
    facing[turned] *= -1
    inside_out, used = turned[faces[:, 0]], np.bincount(shell) > 1
    flipped ^= inside_out
    is_open = twins == OPEN
    return Repair(
        faces=flip_faces(faces, flipped),
        welded=welded,
        boundary=flip_faces(sides_where(faces, is_open), flipped[np.flatnonzero(is_open) // 3]),
        shell=np.where(used, np.cumsum(used) - 1, -1)[shell],
        areas=areas,
        facing=facing,
        flipped=flipped,
        inside_out=inside_out,
        dropped=len(file_faces) - len(faces),
        crowded=len(np.unique(np.sort(sides_where(faces, twins == CROWDED), axis=1) @ [len(vertices), 1])),
    )
