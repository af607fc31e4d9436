import pickle
from dataclasses import replace

import numpy as np
import pytest
from carried_samples import AWKWARD, LENGTH, RADIUS, cloud, curled, elsewhere, exact_match, rigged, run_command, tube
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import shapematch
from shapematch.figures import figure, true_map
from shapematch.geometry.measures import face_areas, face_normals
from shapematch.geometry.rigid import fit_similarity
from shapematch.shape import Shape
from shapematch.tools.interpolation import METHODS, Morph, save_morph
from shapematch.transport import Coupling, Space


def misfit(points, onto):
    """The largest distance left after a rigid alignment."""
    return np.linalg.norm(fit_similarity(points, onto, scale=False)(points) - onto, axis=1).max()


def bend(shape, degrees=120, **changes):
    return exact_match(shape, shape, lambda points: curled(points, degrees), **changes)


def area_and_volume(shape):
    normals = face_normals(shape.vertices, shape.faces)
    return np.array([np.linalg.norm(normals, axis=1).sum(), (normals * shape.vertices[shape.faces[:, 0]]).sum() / 3])


@pytest.mark.parametrize("degrees", [90, 270, 500])
def test_a_curl_unrolls_at_its_own_length(degrees):
    straight = tube(120)
    morph = Morph(bend(straight, degrees))
    for t in 0.25, 0.5, 0.8:
        assert misfit(morph.vertices(t), curled(straight.vertices, t * degrees)) < 0.01 * LENGTH


@pytest.mark.parametrize("spoil", AWKWARD)
def test_awkward_shapes_curl_alike(spoil):
    straight = spoil(tube())
    half = Morph(bend(straight)).vertices(0.5)
    # The last vertex may be a stray one inside the tube, which the map takes to the surface.
    assert misfit(half[:-1], curled(straight.vertices, 60)[:-1]) < 0.001 * LENGTH
    assert misfit(half, curled(straight.vertices, 60)) < RADIUS


def test_copies_of_a_vertex_stay_together():
    straight = AWKWARD[1](tube())
    half = shapematch.interpolate(bend(straight), 0.5).vertices
    assert len(np.unique(half, axis=0)) == len(tube().vertices)


@pytest.mark.parametrize("method", METHODS)
def test_the_ends_are_the_inputs_and_are_reached_smoothly(method):
    result = exact_match(tube(), tube(41, 9), lambda points: elsewhere(curled(points, 100)))
    morph = Morph(result, method)
    assert_array_equal(morph.vertices(0), result.source.vertices)
    assert_array_equal(morph.vertices(1), result.points)
    assert_allclose(morph.vertices(1e-12), result.source.vertices, atol=1e-4)
    assert_allclose(morph.vertices(1 - 1e-12), result.points, atol=1e-4)
    half = morph.shape(0.5)
    assert half.faces is result.source.faces and half.uvs is result.source.uvs


def test_a_horse_keeps_its_area_and_volume():
    first, second = figure("horse", 1, vertices=1500), figure("horse", 3, vertices=6000)
    result = shapematch.Match.from_map(first.shape, second.shape, true_map(first, second))
    start, half, end = (area_and_volume(shapematch.interpolate(result, t)) for t in (0, 0.5, 1))
    assert_allclose(half, (start + end) / 2, rtol=0.02)


@given(st.floats(0, 1), st.sampled_from(METHODS))
def test_a_rigid_motion_stays_rigid(t, method):
    result = exact_match(tube(20), tube(20), lambda points: elsewhere(points) / 1000)
    assert misfit(shapematch.interpolate(result, t, method).vertices, result.source.vertices) < 1e-6


@pytest.mark.parametrize("method", METHODS)
def test_aligning_removes_frame_units_and_mirror(method):
    near = bend(tube())
    far = exact_match(tube(), tube(), lambda points: elsewhere(curled(points, 120)))
    mirrored = exact_match(tube(), tube(), lambda points: curled(points, 120) * [1, -1, 1], mirrored=True)
    expected = Morph(near, method, align=True).vertices(0.6)
    for morph in Morph(far, method, align=None), Morph(mirrored, method):
        assert morph.aligned == (True,)
        assert_allclose(morph.vertices(0.6), expected, atol=1e-6)
    assert Morph(bend(tube(), 40), method, align=None).aligned == (False,)


def test_a_part_with_no_counterpart_swings_along_rigidly():
    straight = tube()
    known = straight.vertices[:, 2] < LENGTH / 2
    result = bend(straight, matched=known)
    junk = result.matrix[np.where(known, np.arange(len(known)), 0)]
    result = replace(result, matrix=junk, deformed=junk @ result.target.vertices)
    for t in 0.5, 1:
        moved = shapematch.interpolate(result, t)
        assert misfit(moved.vertices[~known], straight.vertices[~known]) < 0.01 * LENGTH
        ratios = face_areas(moved.vertices, straight.faces) / face_areas(straight.vertices, straight.faces)
        assert 0.75 < ratios.min() < ratios.max() < 1.25
    assert_array_equal(moved.vertices[known], result.points[known])


def test_a_mesh_lands_on_a_sparser_cloud_without_collapsing():
    fine = tube(90, 24)
    end = Morph(exact_match(fine, cloud(tube(45, 12)))).vertices(1)
    assert (face_areas(end, fine.faces) / face_areas(fine.vertices, fine.faces)).min() > 0.3


def test_barycentric_takes_each_sample_to_its_plans_mean():
    source = tube()
    target = source.with_vertices(curled(source.vertices, 90))
    samples = np.arange(0, len(source.vertices), 5)
    plan = (3 * np.eye(len(samples)) + np.eye(len(samples), k=1)) / len(samples) / 4
    spaces = Space(source.vertices[samples]), Space(target.vertices[samples])
    result = shapematch.Match.from_map(source, target, np.arange(len(source.vertices)))
    morph = Morph(replace(result, coupling=Coupling(plan, *spaces, samples, samples)), "barycentric")
    assert_allclose(morph.vertices(1)[samples], plan @ target.vertices[samples] / plan.sum(axis=1)[:, None], atol=1e-9)


def test_barycentric_moves_in_straight_lines_once_aligned():
    morph = Morph(bend(tube()), "barycentric", align=True)
    assert_allclose(morph.vertices(0.33), 0.67 * morph.vertices(0) + 0.33 * morph.vertices(1), atol=1e-9)


def test_several_poses_are_passed_in_turn():
    straight = tube()
    morph = Morph([bend(straight, 60), bend(straight, 180)])
    assert_allclose(morph.times(3), [0, 0.5, 1, 1.5, 2])
    assert misfit(morph.vertices(1.5), curled(straight.vertices, 120)) < 0.01 * LENGTH


@pytest.mark.parametrize("method", METHODS)
def test_a_map_onto_one_point_and_a_single_triangle_give_finite_frames(method):
    triangle = Shape(np.eye(3), np.array([[0, 1, 2]]))
    for source in tube(10), triangle:
        result = shapematch.Match.from_map(source, triangle, np.zeros(len(source.vertices), int))
        assert np.isfinite(shapematch.interpolate(result, 0.5, method).vertices).all()


@pytest.mark.parametrize("arguments", [(1.5,), (-0.1,), (np.nan,), ("half",), (0.5, "spline")])
def test_bad_arguments_are_named(arguments):
    with pytest.raises(shapematch.InputError, match=r"^(t|method)="):
        shapematch.interpolate(bend(tube(10)), *arguments)


def test_matches_must_share_a_source():
    with pytest.raises(shapematch.InputError, match="one source"):
        Morph([bend(tube(10)), bend(tube(11))])


def test_each_output_holds_the_frames(tmp_path):
    morph = Morph(bend(tube(20)))
    for name in "walk.obj", "folder":
        paths = save_morph(morph, tmp_path / name, 3)
        assert len(paths) == 3
        middle = shapematch.load(paths[1])
        assert_allclose(middle.vertices, morph.vertices(0.5), atol=1e-6)
        assert (middle.polygon_sizes == 4).all()
    animation = shapematch.load(save_morph(Morph(bend(AWKWARD[0](tube(20)))), tmp_path / "walk.glb", 3)[0])
    assert_allclose(animation.vertices + animation.morphs["frame 2"], morph.vertices(1), atol=1e-5)
    with Image.open(save_morph(morph, tmp_path / "walk.gif", 3)[0]) as film:
        assert film.n_frames == 4
        for frame in range(4):
            film.seek(frame)
            drawn = np.asarray(film.convert("L")) < 240
            assert drawn.mean() > 0.01 and not (drawn[[0, -1]].any() or drawn[:, [0, -1]].any())


def test_frames_of_a_longer_run_are_not_mixed_in(tmp_path):
    morph = Morph(bend(tube(10)))
    save_morph(morph, tmp_path / "a.ply", 4)
    save_morph(morph, tmp_path / "a.ply", 4)
    with pytest.raises(shapematch.InputError, match=r"a_003\.ply"):
        save_morph(morph, tmp_path / "a.ply", 3)


def test_frames_never_replace_a_file_that_we_did_not_write(tmp_path):
    morph = Morph(bend(tube(10)))
    (mine := tmp_path / "a_001.ply").write_text("mine")
    with pytest.raises(shapematch.InputError, match=r"a_001\.ply"):
        save_morph(morph, tmp_path / "a.ply", 3)
    assert list(tmp_path.iterdir()) == [mine] and mine.read_text() == "mine"
    save_morph(morph, tmp_path / "b.ply", 3)
    paths = save_morph(Morph(bend(tube(10), 60)), tmp_path / "b.ply", 3)
    paths[2].write_text("edited since")
    with pytest.raises(shapematch.InputError, match=r"b_002\.ply"):
        save_morph(morph, tmp_path / "b.ply", 3)


@pytest.mark.parametrize("method", METHODS)
def test_a_morph_and_its_match_pickle(method):
    result = bend(tube(10))
    half = shapematch.interpolate(result, 0.5, method).vertices
    assert_array_equal(pickle.loads(pickle.dumps(Morph(result, method))).vertices(0.5), half)
    assert_array_equal(shapematch.interpolate(pickle.loads(pickle.dumps(result)), 0.5, method).vertices, half)


def test_a_rig_follows_to_each_frame():
    source = rigged(tube())
    half = shapematch.interpolate(bend(source), 0.5)
    on_axis = np.vstack([source.vertices, source.skin.rest[:, :3, 3]])
    assert misfit(np.vstack([half.vertices, half.skin.rest[:, :3, 3]]), curled(on_axis, 60)) < RADIUS / 5
    assert_allclose(np.linalg.norm(half.morphs["swell"], axis=1), 0.2 * RADIUS, rtol=0.1)


def test_two_expressions_of_one_mesh_end_on_the_second():
    first = figure("cat", 0, vertices=900).shape
    second = first.with_vertices(first.vertices + [0, 0.01, 0] * np.sin(20 * first.vertices[:, 2:]))
    assert_allclose(shapematch.interpolate(shapematch.match(first, second), 1).vertices, second.vertices, atol=1e-9)


def test_a_gif_shows_the_cautions(tmp_path):
    for reliability in 1.0, 0.1:
        save_morph(Morph(bend(tube(10), reliability=reliability)), tmp_path / "a.gif", 2)
        with Image.open(tmp_path / "a.gif") as film:
            red, _, blue = film.convert("RGB").getpixel((1, 1))
        assert (red > blue + 30) == (reliability < 0.5)


def test_the_command_takes_shapes_or_saved_matches(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    horses = [figure("horse", pose, vertices=900 + 100 * pose).shape for pose in range(3)]
    horses[2] = horses[2].with_vertices(elsewhere(horses[2].vertices))
    for name, horse in zip("abc", horses, strict=True):
        horse.save(f"{name}_000.ply")
    run_command(["interpolate", "a_000.ply", "b_000.ply", "c_000.ply", "--frames", "3", "-o", "out"], 0)
    assert capsys.readouterr().out.count("brought") == 1
    areas = [area_and_volume(shapematch.load(path))[0] for path in sorted(tmp_path.glob("out/*.ply"))]
    assert_allclose(areas, [area_and_volume(horses[0])[0]] * 5, rtol=0.1)
    assert "one of the inputs" in run_command(["interpolate", "a_000.ply", "b_000.ply", "-o", "a.ply"])
    assert "only one shape" in run_command(["interpolate", "a_000.ply", "-o", "a.glb"])

    bend(tube(20), 40).save("bend.npz")
    run_command(["interpolate", "bend.npz", "--at", "0.5", "-o", "half.obj"], 0)
    assert misfit(shapematch.load("half.obj").vertices, curled(tube(20).vertices, 20)) < 0.01 * LENGTH
    assert "as it is" in run_command(["interpolate", "bend.npz", "--mirror", "-o", "a.glb"])
