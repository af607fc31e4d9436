import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch
from bodies import disguised, error, horses, made, prepared, sheet, size, sphere
from numpy.testing import assert_allclose, assert_array_equal
from threadpoolctl import threadpool_info

from shapematch import InputError, Shape, match
from shapematch.figures import KINDS, true_map


@pytest.mark.parametrize("kind", KINDS)
def test_other_poses_and_bodies_are_matched(kind):
    result = match(prepared(kind, 1), prepared(kind, 4, 2))
    assert error(result.target, result.points, true_map(made(kind, 1), made(kind, 4, 2))) < 2.5
    assert result.matched.all()
    assert not result.mirrored and not result.poor


def test_a_disguised_copy_is_recovered_vertex_for_vertex():
    source = prepared("cat", 1)
    target, order = disguised(source, 3)
    assert (order[match(source, target).vertex_map] == np.arange(len(order))).mean() > 0.995


def test_pose_scale_and_vertex_order_do_not_matter():
    source, target, result, _ = horses()
    (other_source, rows), (other_target, columns) = disguised(source, 1), disguised(target, 2)
    other = match(other_source, other_target)
    assert (columns[other.vertex_map] == result.vertex_map[rows]).mean() > 0.9
    assert error(target, other.matrix @ target.vertices[columns], result.vertex_map[rows]) < 0.8


def test_calls_repeat_exactly_even_from_several_threads():
    source, target, result, _ = horses()
    with ThreadPoolExecutor(3) as pool:
        for other in pool.map(lambda _: match(source.replace(), target.replace()), range(3)):
            assert_array_equal(other.points, result.points)


def test_the_default_path_imports_no_torch(tmp_path):
    files = [str(Path(__file__).parents[2] / "assets" / f"horse-{pose}.ply") for pose in (2, 5)]
    script = f"import sys, shapematch; shapematch.match(*{files}).save('m.npz'); print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True).strip() == "False"


def test_pins_are_met_exactly_and_turn_the_whole_map():
    ball = sphere()
    ball = ball.with_vertices(ball.vertices * [3, 1.7, 1])
    for turn in ([1, -1, -1], [-1, -1, 1]):
        truth = np.linalg.norm(ball.vertices[:, None] * turn - ball.vertices, axis=2).argmin(axis=1)
        chosen = [ball.vertices[:, 0].argmax(), ball.vertices[:, 1].argmax()]
        result = match(ball, ball, pins=np.c_[chosen, truth[chosen]])
        assert_array_equal(result.points[chosen], ball.vertices[truth[chosen]])
        assert error(ball, result.points, truth) < 1


def test_pins_between_vertices_are_met_and_drag_their_neighbours():
    source, target, plain, truth = horses()
    corners = source.faces[100]
    here, there = (
        source.vertices[corners].mean(axis=0),
        plain.transfer_points(source.vertices[corners[0]] + 0.05 * size(source)),
    )
    result = match(source, target, pins=[[here, there]])
    assert_allclose(result.transfer_points(here), there)
    assert np.linalg.norm(result.points[corners].mean(axis=0) - there) < 0.01 * size(target)
    assert error(target, result.points, truth) < 3


def test_features_settle_a_symmetry():
    ball = sphere()
    ball = ball.with_vertices(ball.vertices * [3, 1.7, 1])
    turned = ball.vertices * [-1, 1, -1]
    result = match(ball, ball, features=(turned[:, :2] > 0, ball.vertices[:, :2] > 0))
    assert np.linalg.norm(result.points - turned, axis=1).mean() < 0.15


def test_a_noisy_map_is_refined():
    source, target, _, truth = horses()
    rng = np.random.default_rng(0)
    noisy = np.where(rng.random(len(truth)) < 0.2, rng.integers(len(target.vertices), size=len(truth)), truth)
    assert error(target, match(source, target, init=noisy).points, truth) < 1.5


@pytest.mark.parametrize("half_turn", [[1, 1, 1], [-1, 1, -1]])
def test_files_that_share_a_frame_are_matched_as_they_lie(half_turn):
    # An ellipsoid fits itself four ways; a sphere would also be free to drift.
    ball, finer = (each.with_vertices(each.vertices * [1, 0.7, 0.5]) for each in (sphere(), sphere(4)))
    result = match(ball, finer.with_vertices(1.05 * finer.vertices * half_turn), init="aligned")
    assert np.abs(result.points - 1.05 * ball.vertices).max() < 0.03


def test_masked_vertices_take_no_part():
    source, target, _, truth = horses()
    ball = sphere()
    joined = [
        Shape(np.r_[shape.vertices, ball.vertices], np.r_[shape.faces, ball.faces + len(shape.vertices)])
        for shape in (source, target)
    ]
    masks = [np.arange(len(whole.vertices)) < len(whole.vertices) - 642 for whole in joined]
    result = match(*joined, source_mask=masks[0], target_mask=masks[1])
    assert_array_equal(result.matched, masks[0])
    assert masks[1][result.vertex_map].all()
    assert error(target, result.points[masks[0]], truth) < 1.5


def test_unrefined_maps_come_straight_from_the_coupling():
    source, target, _, truth = horses()
    result = match(source, target, refine=False)
    plan = result.coupling
    assert_array_equal(result.vertex_map[plan.source_samples], plan.target_samples[plan.assignment])
    assert error(target, result.points, truth) < 6


TRIANGLE = Shape(np.eye(3), np.array([[0, 1, 2]]))
TETRAHEDRON = Shape(np.r_[np.eye(3), [[0, 0, 0]]], np.array([[0, 1, 2], [0, 3, 1], [1, 3, 2], [2, 3, 0]]))
NEEDLE = sphere(2).with_vertices(sphere(2).vertices * [1, 1e-4, 1e-4])
BLOB = Shape(np.random.default_rng(0).normal(size=(40, 3)))


@pytest.mark.parametrize("shape", [TRIANGLE, TETRAHEDRON, NEEDLE, BLOB, sheet(2), sheet(20), Shape(sheet(9).vertices)])
def test_awkward_shapes_still_get_a_valid_map(shape):
    for source, target in ((shape, shape), (shape, sphere(2)), (sphere(2), shape)):
        result = match(source, target)
        for each in (result, result.inverse()):
            assert np.isfinite(each.deformed).all()
            assert_allclose(each.matrix.sum(axis=1), 1)
            assert ((each.confidence >= 0) & (each.confidence <= 1)).all()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"pins": [[0, 10**6]]}, "vertices 0 to"),
        ({"pins": [[0, 1], [0, 2]]}, "two places"),
        ({"pins": [[0.5, 1]]}, "vertex numbers"),
        ({"pins": [[[0, 0, 0], [1, 2]]]}, "equal length"),
        ({"pins": np.full((1, 2, 3), 99.0)}, "far off"),
        ({"features": (np.ones(3), np.ones(3))}, "a row for each"),
        ({"features": np.ones(3)}, "a pair"),
        ({"init": "alined"}, "aligned"),
        ({"init": [1, 2]}, "one for each"),
        ({"source_mask": [True]}, "mask"),
        ({"method": "best"}, "best"),
        ({"device": "tpu"}, "device"),
        ({"seed": "one"}, "seed"),
        ({"miror": True}, "miror"),
        ({"mirror": "no"}, "True or False"),
        ({"partial": "yes"}, "True or False"),
        ({"alternative": 9}, "alternative"),
        ({"method": None}, "method"),
        ({"progress": 1}, "a function"),
        ({"source_mask": [[1], []]}, "mask"),
    ],
)
def test_bad_arguments_name_their_cause(options, words):
    with pytest.raises(InputError, match=words):
        match(*horses()[:2], **options)


def test_the_callers_thread_settings_are_restored():
    source, target, _, _ = horses()
    before = threadpool_info(), torch.get_num_threads()
    match(source, target)
    with pytest.raises(InputError):
        match(source, "missing.obj")
    assert (threadpool_info(), torch.get_num_threads()) == before


def test_a_sliver_is_refused():
    with pytest.raises(InputError, match="a mere line"):
        match(sheet(6), Shape(np.array([[0, 0, 0], [1, 0, 0], [1, 1e-13, 0]]), np.array([[0, 1, 2]])))
