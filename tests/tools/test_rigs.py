"""Clips, blend shapes and poses."""

import numpy as np
import pytest
from carried_samples import LENGTH, RADIUS, bare, curled, elsewhere, exact_match, in_pieces, rigged, run_command, tube
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.transform import Rotation

import shapematch
from shapematch.shape import Animation, Shape
from shapematch.tools.transfer import transfer, transfer_poses, wrap
from shapematch.tools.transfer.retargeting import skin_vertices, to_local, to_world

OTHER = bare(tube(47, 17, twist=0.5))
TURN = Rotation.from_rotvec([0, 2, 0]).as_matrix()


def kicking():
    """Its knee bends by 60° about x while its hip travels 1 along z."""
    shape = rigged(bare(tube()))
    poses = np.array([to_local(shape.skin, shape.skin.rest)] * 2)
    poses[1, 1, :3, :3], poses[1, 0, 2, 3] = Rotation.from_euler("x", -60, True).as_matrix(), 1.5
    return shape.replace(animations=(Animation("kick", np.array([0.0, 1]), poses, {"swell": np.array([0.0, 1])}),))


def played(shape, key):
    return skin_vertices(shape.vertices, shape.skin, shape.animations[0].poses[key])


@pytest.mark.parametrize("flip", [1, -1])
@pytest.mark.parametrize("carry", [transfer, wrap])
def test_a_clip_plays_alike_in_other_units_and_heading(tmp_path, carry, flip):
    def move(points):
        return 100 * (points * [flip, 1, 1]) @ TURN.T + [500, 30, 0]

    source = kicking()
    carry(exact_match(source, OTHER, move, mirrored=flip < 0)).save(tmp_path / "a.glb")
    made = shapematch.load(tmp_path / "a.glb")
    straight = rigged(OTHER if carry is transfer else tube()).replace(animations=source.animations)
    assert_allclose(played(made, 1), move(played(straight, 1)), atol=100 * RADIUS / 4)
    assert_allclose(made.animations[0].weights["swell"], [0, 1])


def test_a_target_in_another_rest_pose_takes_the_clips_pose():
    source = kicking()
    bent = Animation("", np.zeros(1), to_local(source.skin, source.skin.rest)[None])
    bent.poses[0, 1, :3, :3] = Rotation.from_euler("y", 70, True).as_matrix()

    def move(points):
        return skin_vertices(points, rigged(Shape(points)).skin, bent.poses[0])

    made = transfer(exact_match(source, OTHER, move), ["animations"])
    assert not np.allclose(made.vertices, OTHER.vertices, atol=1)
    for key, degrees in enumerate((0, 60)):
        thigh, shin = np.diff(to_world(made.skin, made.animations[0].poses[key])[:, :3, 3], axis=0)
        assert_allclose([np.linalg.norm(thigh), np.linalg.norm(shin)], 2.5, rtol=0.06)
        assert abs(np.degrees(np.arccos(thigh @ shin / np.linalg.norm(thigh) / np.linalg.norm(shin))) - degrees) < 6


def test_clips_alone_play_on_the_targets_own_skeleton():
    target = rigged(OTHER)
    target = target.replace(skin=type(target.skin)(**vars(target.skin) | {"names": ("a", "b", "c")}))
    source = kicking()
    made = transfer(exact_match(source, target), ["animations"])
    assert made.skin is target.skin and made.morphs is target.morphs
    assert_allclose(played(made, 1), played(target.replace(animations=source.animations), 1), atol=RADIUS / 4)


def test_the_targets_own_clips_outlive_a_new_skin():
    target = kicking()
    made = transfer(exact_match(rigged(OTHER), target), ["skin"])
    assert_allclose(played(made, 1), played(target, 1), atol=RADIUS / 4)


def test_a_larger_part_gets_a_larger_blend_shape():
    def widen(points):
        return points * np.where([1, 1, 0], np.interp(points[:, 2:], (1, 3), (1, 2)), 1)

    source = bare(tube(90, 24))
    bulge = 0.3 * source.vertices * [1, 1, 0] * np.interp(source.vertices[:, 2:], (3.5, 4.5), (0, 1))
    made = transfer(exact_match(source.replace(morphs={"bulge": bulge}), OTHER, widen))
    sizes, heights = np.linalg.norm(made.morphs["bulge"], axis=1), OTHER.vertices[:, 2]
    assert_allclose(sizes[heights > 5], 2 * 0.3 * RADIUS, rtol=0.1)
    assert not sizes[heights < 3.3].any()


def test_a_vertex_mapped_to_the_wrong_side_of_an_opening_draws_no_strand():
    source = in_pieces(tube())
    upper = np.isin(np.arange(len(source.vertices)), source.faces[source.vertices[source.faces].mean(axis=1)[:, 2] > 3])
    same = shapematch.Match.from_map(
        source.replace(morphs={"open": upper[:, None] * [0, 0, 2.0]}), source, np.arange(len(upper))
    )
    back, rim = np.arange(len(upper)), np.flatnonzero(~upper)[-2]
    back[rim] = np.flatnonzero(upper)[np.linalg.norm(source.vertices[upper] - source.vertices[rim], axis=1).argmin()]
    wrong = shapematch.Match.from_map(source, same.source, back).inverse()
    assert np.abs(transfer(wrong, ["morphs"]).morphs["open"][rim]).max() < 0.1


@pytest.mark.parametrize("degrees", [90, 270])
def test_a_pose_is_taken_at_the_targets_own_proportions(degrees):
    def stretch(points):
        return points * [1, 1, 1.5]

    source = bare(tube(90, 24))
    result = exact_match(source, OTHER, lambda points: elsewhere(stretch(points)))
    [posed] = transfer_poses(result, [curled(source.vertices, degrees)])
    true = elsewhere(1.5 * curled(stretch(OTHER.vertices) / 1.5, degrees))
    errors = np.linalg.norm((posed.vertices - true) - (posed.vertices - true).mean(axis=0), axis=1)
    assert errors.mean() < 0.01 * 1000 * np.sqrt(2 * np.pi * RADIUS * 1.5 * LENGTH)


def test_the_command_carries_a_folder_of_poses(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    source = bare(tube())
    exact_match(source, OTHER, reliability=0.2).save("m.npz")
    (tmp_path / "poses").mkdir()
    (tmp_path / "poses/notes.doc").write_text("a note")
    source.with_vertices(curled(source.vertices, 90)).save("poses/curl.obj")
    for output in "out.glb", "out", "out.obj":
        run_command(["transfer", "m.npz", "--poses", "poses", "-o", output], 0)
        said = capsys.readouterr().out
        assert "notes.doc" in said and "poor" in said
    posed, shaped = shapematch.load("out/curl.ply"), shapematch.load("out.glb")
    assert_array_equal(posed.faces, OTHER.faces)
    assert_allclose(posed.vertices, curled(OTHER.vertices, 90), atol=RADIUS / 4)
    assert_allclose(shaped.vertices + shaped.morphs["curl"], posed.vertices, atol=1e-4)

    (tmp_path / "out_curl.obj").write_text("mine")
    assert "did not write" in run_command(["transfer", "m.npz", "--poses", "poses", "-o", "out.obj"])
    order = np.random.default_rng(0).permutation(len(source.vertices))
    Shape(source.vertices[order], np.argsort(order)[source.faces]).save("poses/shuffled.ply")
    assert "same order" in run_command(["transfer", "m.npz", "--poses", "poses", "-o", "out.glb"])
