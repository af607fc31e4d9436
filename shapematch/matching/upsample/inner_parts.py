"""Places for the vertices that do not steer the fit: hidden layers, eyes, teeth, cards and small loose parts.

They follow the outer surface around them. A shell that is hidden whole then goes to its counterpart on the target, if
there is one. Lengths are in units of √area.
"""

from typing import NamedTuple, Protocol

import numpy as np
from scipy import sparse

from shapematch.geometry.closest import walk_to_closest, weight_matrix
from shapematch.geometry.fields import smoothed
from shapematch.geometry.measures import lengths_of, mean_by, sum_by, unit, vertex_areas, vertex_normals
from shapematch.geometry.nearest import KDTree, nearest_points
from shapematch.geometry.rotations import nearest_rotations
from shapematch.geometry.surface import Surface
from shapematch.jit import kernel

DEEP = 0.04  # from this depth on, a point follows a wide region of the surface
OTHER_LIMB = 0.1  # surface that would move a point this far from where its own would is on another limb
SMALL_SHELL = 0.12  # a shell of less radius moves in one piece; a larger one bends with the surface
MOST_GROWTH = 1.8  # between a shell and its counterpart, in radius
NORMAL_WEIGHT = 0.01
CANDIDATES, ICP_ROUNDS, ICP_POINTS = 6, 6, 150
APART = 100.0  # shells lie this far apart along an added axis, so that one tree serves the searches within each


class MappedShape(Protocol):
    @property
    def vertices(self) -> np.ndarray: ...
    @property
    def surface(self) -> Surface: ...


class _Shells(NamedTuple):
    """k vertices on p shells."""

    vertices: np.ndarray  # (k,) in the file's numbering
    shell: np.ndarray  # (k,) from 0 to p − 1
    areas: np.ndarray  # (k,)

    def means(self, values: np.ndarray) -> np.ndarray:
        means = mean_by(self.shell, values.reshape(len(values), -1), self.areas, self.shell.max() + 1)
        return means.reshape(-1, *values.shape[1:])

    def moments(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each shell's centre, its root-mean-square radius, and its covariance over that radius squared."""
        centres = self.means(points[self.vertices])
        offsets = points[self.vertices] - centres[self.shell]
        covariances = self.means(offsets[:, :, None] * offsets[:, None])
        squares = np.trace(covariances, axis1=1, axis2=2) + 1e-20
        return centres, np.sqrt(squares), covariances / squares[:, None, None]

    def subset(self, kept: np.ndarray) -> "_Shells":
        return _Shells(self.vertices[kept], np.unique(self.shell[kept], return_inverse=True)[1], self.areas[kept])

    def fit(self, points: np.ndarray, goals: np.ndarray, mirrored: bool) -> np.ndarray:
        """(p, 3, 4) for each shell, the similarity that takes its (k, 3) points nearest to their goals."""
        centres, goal_centres = self.means(points), self.means(goals)
        offsets = points - centres[self.shell]
        covariances = self.means((goals - goal_centres[self.shell])[:, :, None] * offsets[:, None])
        covariances /= self.means(lengths_of(offsets) ** 2)[:, None, None] + 1e-20
        rotations = nearest_rotations(covariances, mirrored)
        linear = rotations * np.einsum("pab,pab->p", rotations, covariances)[:, None, None]
        return np.concatenate([linear, goal_centres[:, :, None] - linear @ centres[:, :, None]], axis=2)

    def move(self, motions: np.ndarray, points: np.ndarray) -> np.ndarray:
        return np.einsum("kab,kb->ka", motions[self.shell, :, :3], points) + motions[self.shell, :, 3]


def hidden_shells(surface: Surface, points: np.ndarray, least_share: float) -> _Shells:
    """Those with at least this share of their vertices hidden."""
    shell = surface.shell + 1
    chosen = (np.bincount(shell, surface.hidden) >= least_share * np.maximum(np.bincount(shell), 1))[shell]
    areas = vertex_areas(points, surface.faces[chosen[surface.faces[:, 0]]]) + 1e-18
    return _Shells(np.arange(len(shell)), shell, areas).subset(chosen)


@kernel
def _blend(
    motions: np.ndarray, points: np.ndarray, owners: np.ndarray, near: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """The weighted mean of where the affine motions near each point take it, among those that agree with its owner."""
    moved, own, place = np.zeros_like(points), np.empty(3), np.empty(3)
    for row in range(len(points)):
        total = 0.0
        for rank in range(-1, near.shape[1]):
            node, miss = owners[row] if rank < 0 else near[row, rank], 0.0
            for axis in range(3):
                place[axis] = motions[node, axis, 3]
                for k in range(3):
                    place[axis] += motions[node, axis, k] * points[row, k]
                own[axis] = place[axis] if rank < 0 else own[axis]
                miss += (place[axis] - own[axis]) ** 2
            weight = 1e-9 if rank < 0 else weights[row, rank] * max(1 - miss / OTHER_LIMB**2, 0.0)
            total += weight
            for axis in range(3):
                moved[row, axis] += (place[axis] - moved[row, axis]) * weight / total
    return moved


def _follow_surface(
    surface: Surface, fitted: np.ndarray, points: np.ndarray, owners: np.ndarray, mirrored: bool
) -> np.ndarray:
    """Where (k, 3) points go when the proxy's vertices go to `fitted`. Each belongs to the limb of its owner."""
    rest, graph = surface.proxy.points, surface.proxy.graph()
    rows, columns = graph.rows, graph.indices
    before, after = rest[columns] - rest[rows], fitted[columns] - fitted[rows]
    products = np.column_stack([(after[:, :, None] * before[:, None]).reshape(-1, 9), lengths_of(before) ** 2])
    sums = smoothed(graph, sum_by(rows, products, len(rest)), 12)
    covariances = (sums[:, :9] / (sums[:, 9:] + 1e-20)).reshape(-1, 3, 3)
    rotations = nearest_rotations(covariances, mirrored)
    linear = rotations * np.einsum("pab,pab->p", rotations, covariances)[:, None, None]
    motions = np.concatenate([linear, fitted[:, :, None] - linear @ rest[:, :, None]], axis=2)

    def blend(step: int, count: int) -> tuple[np.ndarray, np.ndarray]:
        gaps, near = nearest_points(rest[::step], points, count)
        weights = (1 / (gaps + 1e-9) - 1 / (gaps[:, -1:] + 1e-9)) ** 2  # Shepard's, which leave no steps
        return _blend(motions, points, owners, step * near, weights), gaps[:, :1]

    (close, depths), (wide, _) = blend(1, 6), blend(20, 16)
    return close + (wide - close) * np.minimum(depths / DEEP, 1)


def _pair_shells(ours: _Shells, moved: np.ndarray, theirs: _Shells, goals: np.ndarray) -> np.ndarray:
    """(p,) the counterpart of each of our shells, or -1: the nearest that is alike in size and shape."""
    (centres, radii, spreads), (their_centres, their_radii, their_spreads) = ours.moments(moved), theirs.moments(goals)
    counts, their_counts = np.bincount(ours.shell), np.bincount(theirs.shell)
    partners, taken = np.full(len(centres), -1), np.zeros(len(their_centres), bool)
    tree, shifts = KDTree(their_centres), np.zeros_like(centres)
    # Large shells go first, and show where to look for the small ones beside them: the gums for the teeth.
    octaves = np.log2(radii.max() / radii).astype(int)
    for octave in np.unique(octaves):
        shells, paired = np.flatnonzero(octaves == octave), np.flatnonzero(partners >= 0)
        if len(paired):
            gaps, near = nearest_points(centres[paired], centres[shells])
            guides = paired[near]
            shifts[shells] = (their_centres[partners[guides]] - centres[guides]) * (gaps < 2 * radii[guides])[:, None]
        gaps, near = tree.query(centres[shells] + shifts[shells], CANDIDATES)
        offsets, growth = (
            gaps / (2 * radii[shells, None] + 0.02),
            np.abs(np.log(their_radii[near] / radii[shells, None])),
        )
        unlike = np.linalg.norm(their_spreads[near] - spreads[shells, None], axis=(2, 3))
        costs = offsets + growth + unlike + 0.3 * (their_counts[near] != counts[shells, None])
        rows, ranks = np.nonzero((offsets < 1) & (growth < np.log(MOST_GROWTH)) & (unlike < 0.5))
        order = np.argsort(costs[rows, ranks], kind="stable")
        for shell, other in zip(shells[rows[order]], near[rows, ranks][order], strict=True):
            if partners[shell] < 0 and not taken[other]:
                partners[shell], taken[other] = other, True
    return partners


def _align_shells(
    ours: _Shells, moved: np.ndarray, partners: np.ndarray, theirs: _Shells, goals: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Local ICP of each shell onto its partner: its (k, 3) points, and the target vertex nearest to each."""
    (centres, radii, _), (their_centres, their_radii, _) = ours.moments(moved), theirs.moments(goals)
    growth = (their_radii[partners] / radii)[ours.shell, None]
    points = (moved[ours.vertices] - centres[ours.shell]) * growth + their_centres[partners][ours.shell]
    tree = KDTree(np.column_stack([goals[theirs.vertices], APART * theirs.shell]))

    def nearest(shells: _Shells, places: np.ndarray) -> np.ndarray:
        return theirs.vertices[tree.query(np.column_stack([places, APART * partners[shells.shell]]))[1]]

    order, counts = np.argsort(ours.shell, kind="stable"), np.bincount(ours.shell)
    ranks = np.arange(len(order)) - np.repeat(np.cumsum(counts) - counts, counts)
    some = order[ranks % np.repeat(-(-counts // ICP_POINTS), counts) == 0]
    samples, places = ours.subset(some), points[some]
    for _ in range(ICP_ROUNDS):
        motions = samples.fit(points[some], goals[nearest(samples, places)], False)
        places = samples.move(motions, points[some])
    points = ours.move(motions, points)
    return points, nearest(ours, points)


def _hidden_normals(surface: Surface, points: np.ndarray) -> np.ndarray:
    a, b, c = surface.hidden[surface.faces.T]
    return vertex_normals(points, surface.faces[a | b | c])[surface.welded[surface.hidden]]


def place_inner_parts(
    source: MappedShape, target: MappedShape, deformed: np.ndarray, matrix: sparse.csr_array, mirrored: bool = False
) -> tuple[np.ndarray, sparse.csr_array]:
    """The fitted (n, 3) vertices and the (n, n_target) map, with the rows of the source's hidden vertices redone."""
    ours, theirs = source.surface, target.surface
    rows = np.flatnonzero(ours.hidden)
    if not len(rows):
        return deformed, matrix
    rest, moved, goals = ours.frame(source.vertices), theirs.frame(deformed), theirs.frame(target.vertices)
    moved[rows] = _follow_surface(ours, ours.at_proxy(moved), rest[rows], ours.proxy_of[ours.welded[rows]], mirrored)
    shells, starts = hidden_shells(ours, rest, 1), np.full(len(rest), -1)
    if len(shells.vertices):
        points = rest[shells.vertices]
        rigid = shells.move(shells.fit(points, moved[shells.vertices], mirrored), points)
        small = (shells.moments(rest)[1] < SMALL_SHELL)[shells.shell]
        moved[shells.vertices[small]] = rigid[small]
        others = hidden_shells(theirs, goals, 0.3)
        if len(others.vertices) and (partners := _pair_shells(shells, moved, others, goals)).max() >= 0:
            paired = shells.subset(partners[shells.shell] >= 0)
            aligned = _align_shells(paired, moved, partners[partners >= 0], others, goals)
            moved[paired.vertices], starts[paired.vertices] = aligned

    # The others go to the nearest layer that faces the same way: skin under clothes to skin, where the target has it.
    places, normals = (
        np.r_[theirs.proxy.points, goals[theirs.hidden]],
        np.r_[unit(theirs.proxy.facing), _hidden_normals(theirs, goals)],
    )
    queries = np.column_stack([moved[rows], (-1 if mirrored else 1) * NORMAL_WEIGHT * _hidden_normals(ours, moved)])
    unpaired = starts[rows] < 0
    nearest = nearest_points(np.column_stack([places, NORMAL_WEIGHT * normals]), queries[unpaired])[1]
    starts[rows[unpaired]] = np.r_[theirs.proxy.origin, np.flatnonzero(theirs.hidden)][nearest]
    found = walk_to_closest(goals, theirs.faces, moved[rows], theirs.welded[starts[rows]][:, None])

    deformed, order = deformed.copy(), np.arange(len(rest))
    deformed[rows], order[rows] = theirs.frame.inverse()(moved[rows]), len(rest) + np.arange(len(rows))
    return deformed, sparse.vstack([matrix, weight_matrix(*found, len(goals))], format="csr")[order]
