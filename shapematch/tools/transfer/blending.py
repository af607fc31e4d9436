"""Which source vertices each target vertex draws on, and how their values are mixed or voted on."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from shapematch.geometry.closest import weight_matrix
from shapematch.geometry.measures import lengths_of
from shapematch.geometry.nearest import nearest_points
from shapematch.jit import kernel
from shapematch.matching import Match
from shapematch.matching.upsample.fine import refine_match
from shapematch.shape import Shape
from shapematch.tools.matches import is_read_from_plan, require_match, whole_surface
from shapematch.tools.nodes import nodes_at
from shapematch.tools.transfer.locating import WeldedMesh

PLAN_SENDERS = 8  # of each target sample, the heaviest; a dense plan's other entries are noise
CLOUD_NEIGHBOURS = 6


def fine_match(result: Match, source: Shape | None = None) -> Match:
    """The match after the fine stage, which is run once. `source` is the same mesh with other attributes."""
    require_match(result)
    fine = refine_match(result)
    if source is not None:
        fine = replace(fine, source=source)
        vars(fine)["_is_fine"] = True
    return fine


def _through_plan(result: Match) -> sparse.csr_array:
    """Weights from a coupling: its columns give them at the target's samples, and they are interpolated in between."""
    coupling, target = result.coupling, result.target
    assert coupling is not None and coupling.source_samples is not None and coupling.target_samples is not None
    arriving = sparse.csr_array(coupling.plan.T)
    senders, masses = heaviest(arriving, PLAN_SENDERS)
    reached = masses[:, 0] > 0
    samples = weight_matrix(coupling.source_samples[senders[reached]], masses[reached], len(result.source.vertices))
    return nodes_at(whole_surface(target), target.vertices, coupling.target_samples[reached]).blend() @ samples


def _from_cloud(result: Match) -> sparse.csr_array:
    """The counterpart's neighbours on the source, weighted by how near the fit brings each to the target vertex."""
    source, usable = result.source, np.flatnonzero(result.matched if result.matched.any() else ~result.matched)
    count = min(CLOUD_NEIGHBOURS, len(usable))
    near = usable[nearest_points(source.vertices[usable], result.inverse().points, count)[1].reshape(-1, count)]
    gaps = lengths_of(result.deformed[near] - result.target.vertices[:, None])
    weights = 1 / (gaps / (gaps.max(axis=1, keepdims=True) + 1e-300) + 1e-9) ** 2
    return weight_matrix(near, weights / weights.sum(axis=1, keepdims=True), len(source.vertices))


def source_weights(result: Match) -> sparse.csr_array:
    """(n_target, n_source), with rows that sum to 1."""
    if is_read_from_plan(result):
        return _through_plan(result)
    if not len(result.source.faces):
        return _from_cloud(result)
    mesh, matrix = WeldedMesh(result.source), result.inverse().matrix
    if (mesh.welded == np.arange(len(mesh.welded))).all():
        return matrix
    spots = mesh.spots(matrix)
    corners, weights = result.source.faces[spots.faces], spots.weights
    off_faces = ~weights.any(axis=1)
    corners[off_faces, 0], weights[off_faces, 0] = matrix.indices[matrix.indptr[:-1][off_faces]], 1
    return weight_matrix(corners, weights, len(result.source.vertices))


@kernel
def _heaviest(indptr: np.ndarray, indices: np.ndarray, data: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    columns, weights = np.zeros((len(indptr) - 1, count + 1), np.int64), np.zeros((len(indptr) - 1, count + 1))
    for row in range(len(columns)):
        for entry in range(indptr[row], indptr[row + 1]):
            rank = count
            while rank and weights[row, rank - 1] < data[entry]:
                columns[row, rank], weights[row, rank] = columns[row, rank - 1], weights[row, rank - 1]
                rank -= 1
            columns[row, rank], weights[row, rank] = indices[entry], data[entry]
    return columns, weights


def heaviest(matrix: sparse.csr_array, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each row's `count` largest entries, largest first: their columns, and their values scaled to sum to 1."""
    parts = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64), matrix.data.astype(np.float64)
    columns, weights = (found[:, :count] for found in _heaviest(*parts, count))
    return columns, weights / (weights.sum(axis=1, keepdims=True) + 1e-300)


def voted(weights: sparse.csr_array, labels: np.ndarray) -> np.ndarray:
    """(k,) the label with most weight in each of the (k, n) rows. Labels are of any kind that sorts."""
    names, numbers = np.unique(labels, return_inverse=True)
    ballots = weight_matrix(numbers[:, None], np.ones((len(numbers), 1)), len(names))
    return names[heaviest(weights @ ballots, 1)[0][:, 0]]


def blended(weights: sparse.csr_array, values: np.ndarray) -> np.ndarray:
    """(k, ...) means of (n, ...) values. A NaN spreads only to where most of the weight is NaN."""
    flat = values.reshape(len(values), -1)
    known = ~np.isnan(flat)
    mixed = weights @ np.where(known, flat, 0)
    if not known.all():
        shares = weights @ known.astype(np.float64)
        mixed = np.where(shares >= 0.5, mixed / np.maximum(shares, 0.5), np.nan)
    return mixed.reshape(-1, *values.shape[1:])
