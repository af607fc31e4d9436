"""The registration's derivatives and solver, against the energy as nonrigid_icp.py states it."""

from dataclasses import replace

import numpy as np
import pytest
from bodies import prepared
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.sparse.linalg import spsolve
from scipy.spatial.transform import Rotation

from shapematch.geometry.paths import nearest_sources
from shapematch.geometry.rigid import Similarity
from shapematch.matching.initialise.starts import from_motion, make_guides
from shapematch.matching.pair import Pair
from shapematch.matching.register.arap import add_spring_forces, link_vectors, local_maps, solve_step
from shapematch.matching.register.correspondences import WIDTH, improve_correspondences, nearest_rows
from shapematch.matching.register.nonrigid_icp import build_side, data_term, run_stage
from shapematch.matching.settings import MIDDLE

STIFFNESS, SCALE = 1e-3, 0.9


@pytest.fixture(scope="module", params=[0, 1])
def fit(request):
    """Two horses lying roughly on each other, with random rotations and overlap weights."""
    rng, pair = np.random.default_rng(request.param), Pair(prepared("horse", 2), prepared("horse", 5))
    start = from_motion(pair, Similarity(np.eye(3), SCALE, np.zeros(3)), make_guides(pair))
    turns = Rotation.from_rotvec(rng.normal(0, 0.2, start.positions.shape)).as_matrix().astype(np.float32)
    overlap = tuple(rng.random(len(each), np.float32) for each in start.overlap)
    return replace(start, rotations=turns, overlap=overlap)


def spring_energy(fit, positions):
    rows, columns, rest = fit.source.graph.rows, fit.source.graph.indices, fit.source.points.astype(float)
    turned = SCALE * np.einsum("nab,nb->na", fit.rotations[rows], rest[rows] - rest[columns])
    return fit.source.springs @ ((positions[rows] - positions[columns] - turned) ** 2).sum(axis=1) / 2


def data_energy(fit, positions):
    source, target = fit.source, fit.target
    nodes, others = np.r_[np.arange(len(fit.forward)), fit.backward], np.r_[fit.forward, np.arange(len(fit.backward))]
    weights = np.r_[source.areas * SCALE**2, target.areas * MIDDLE.backward]
    weights = weights * fit.overlap[0][nodes] * fit.overlap[1][others] / STIFFNESS
    offsets, slopes = target.points[others] - positions[nodes], target.curvature_slopes[others]
    gamma = MIDDLE.curvature**2 / (1 + MIDDLE.curvature**2 * (slopes**2).sum(axis=(1, 2)))
    gamma *= source.interior[nodes] * target.interior[others]
    curvature = source.curvature[nodes] - target.curvature[others] + np.einsum("ncd,nd->nc", slopes, offsets)
    to_plane, to_point = (offsets * target.normals[others]).sum(axis=1) ** 2, (offsets**2).sum(axis=1)
    return weights @ (to_plane + MIDDLE.point_to_point * to_point + gamma * (curvature**2).sum(axis=1))


def data_derivatives(fit):
    ours = build_side(fit.source, fit.forward, fit.overlap[0], fit.guides[0], MIDDLE)
    theirs = build_side(fit.target, fit.backward, fit.overlap[1], fit.guides[1], MIDDLE)
    ours.rows[:, :3] = fit.positions
    upper, forces = data_term(ours, theirs, SCALE, MIDDLE, STIFFNESS)
    return upper + np.triu(upper, 1).swapaxes(1, 2), forces


def spring_forces(fit):
    forces = np.zeros_like(fit.positions)
    energies = add_spring_forces(fit.source, link_vectors(fit.source), fit.positions, fit.rotations, SCALE, forces)
    return forces, energies


def differences(energy, fit, direction):
    """Half the slope and half the second derivative. The energies are quadratic, so any step is exact."""
    below, here, above = (energy(fit, fit.positions + step * direction) for step in (-1, 0, 1))
    return (above - below) / 4, (above + below - 2 * here) / 2


def directions(fit, forces):
    """Each is partly along the force, so that the slope is far from zero."""
    noise = np.random.default_rng(0).normal(size=(4, *fit.positions.shape))
    return 0.01 * (noise + forces / forces.std())


def test_the_data_term_has_the_energys_gradient_and_hessian(fit):
    hessians, forces = data_derivatives(fit)
    for direction in directions(fit, forces):
        expected = -np.vdot(forces, direction), np.einsum("na,nab,nb->", direction, hessians, direction)
        assert_allclose(differences(data_energy, fit, direction), expected, rtol=1e-3)


def test_the_springs_have_the_energys_value_and_gradient(fit):
    forces, energies = spring_forces(fit)
    assert_allclose(energies.sum(), spring_energy(fit, fit.positions), rtol=1e-3)
    for direction in directions(fit, forces):
        assert_allclose(differences(spring_energy, fit, direction)[0], -np.vdot(forces, direction), rtol=1e-3)


def test_the_step_is_scipys_solution_and_the_energys_minimum(fit):
    hessians, forces = data_derivatives(fit)
    forces += spring_forces(fit)[0]
    graph = fit.source.graph
    springs = sparse.csr_array((fit.source.springs.astype(float), graph.indices, graph.indptr))
    system = sparse.kron(sparse.diags_array(springs.sum(axis=1)) - springs, np.eye(3)) + sparse.block_diag(hessians)
    step = solve_step(fit.source, hessians, forces.copy(), 400)
    assert_allclose(step.ravel(), spsolve(system.tocsc(), forces.ravel()), atol=2e-3 * np.abs(step).max())

    moved = replace(fit, positions=fit.positions + step)
    for direction in directions(fit, forces):
        slopes = [sum(differences(e, at, direction)[0] for e in (data_energy, spring_energy)) for at in (fit, moved)]
        assert abs(slopes[1]) < 1e-3 * abs(slopes[0])


def test_local_maps_give_the_rotations_of_scipys_procrustes_fit(fit):
    level, rng = fit.source, np.random.default_rng(0)
    positions = (level.points + rng.normal(0, 0.005, level.points.shape)).astype(np.float32)
    maps = local_maps(level, link_vectors(level), positions)
    for node in range(0, len(positions), 97):
        links = slice(*level.graph.indptr[node : node + 2])
        now, before = (each[node] - each[level.graph.indices[links]] for each in (positions, level.points))
        left, _, right = np.linalg.svd(maps[node])
        left[:, 2] *= np.linalg.det(left @ right)
        assert_allclose(
            left @ right, Rotation.align_vectors(now, before, level.springs[links])[0].as_matrix(), atol=1e-3
        )


def test_walking_finds_the_closest_rows_from_nearby(fit):
    level = fit.source
    rows = np.zeros((len(level.points), WIDTH), np.float32)
    rows[:, :3] = level.points
    closest = level.graph.indices[level.graph.indptr[:-1]].astype(np.int64)
    improve_correspondences(rows, level.graph, rows, level.graph, closest)
    assert_array_equal(closest, nearest_rows(rows.astype(float), rows.astype(float)))


def test_a_shape_that_lies_on_itself_stays_there():
    pair = Pair(prepared("horse", 2), prepared("horse", 2))
    for optional in (0, 0), (1, 1):
        start = from_motion(pair, Similarity(np.eye(3), 1.0, np.zeros(3)), make_guides(pair, optional=optional))
        fit = run_stage(start, MIDDLE)
        assert_allclose(fit.positions, start.positions, atol=1e-4)
        assert_allclose([fit.scale, *fit.coverage], 1, atol=1e-3)


def test_many_nodes_sent_to_one_place_are_one_source(fit):
    distances, owners = nearest_sources(fit.target.graph, np.full(100_000, 7))
    assert_array_equal(distances, nearest_sources(fit.target.graph, [7])[0])
    assert (owners >= 0).all()
