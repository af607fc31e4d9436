from dataclasses import replace

import bodies
import numpy as np
import pytest
import trimesh
from carried_samples import (
    AWKWARD,
    LENGTH,
    RADIUS,
    bare,
    cloud,
    curled,
    elsewhere,
    exact_match,
    paint,
    rigged,
    run_command,
    soup,
    texture_error,
    textured,
    tube,
)
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import shapematch
from shapematch.geometry.measures import face_normals, unit
from shapematch.io.values import load_values
from shapematch.shape import Groups, Shape
from shapematch.tools.transfer import transfer, transfer_labels, transfer_values, wrap
from shapematch.transport import Coupling, Space

OTHER = tube(47, 17, twist=0.5)


def far_curl(points):
    return elsewhere(curled(points, 120))


@pytest.mark.parametrize("spoil_target", AWKWARD)
@pytest.mark.parametrize("spoil_source", AWKWARD)
def test_colours_fields_and_labels_arrive(spoil_source, spoil_target):
    source, target = spoil_source(tube(90, 24)), spoil_target(OTHER)
    height = source.vertices[:, 2]
    scalars = {"height": height, "part": np.where(height < 2, 1, 9), "floats": np.where(height < 2, 1.0, 9.0)}
    made = transfer(exact_match(source.replace(colors=paint(source.vertices), scalars=scalars), target, far_curl))
    on_tube, height = np.hypot(*target.vertices[:, :2].T) > 0.9 * RADIUS, target.vertices[:, 2]
    assert_allclose(made.colors[on_tube], paint(target.vertices)[on_tube], atol=0.08)
    assert_allclose(made.scalars["height"][on_tube], height[on_tube], atol=0.04)
    clear = on_tube & (np.abs(height - 2) > 0.07)
    for name in "part", "floats":
        assert set(made.scalars[name][on_tube]) == {1, 9}
        assert_array_equal(made.scalars[name][clear], np.where(height < 2, 1, 9)[clear])


def test_a_label_wins_by_its_total_weight():
    source = Shape(np.array([[0.0, 0, 0], [1, 0, 0], [0, 1, 0]]), np.array([[0, 1, 2]]))
    target = source.with_vertices(np.array([[0.3, 0.3, 0], [0.1, 0.1, 0], [0.8, 0.1, 0]]))
    assert transfer_labels(exact_match(source, target), ["hoof", "leg", "leg"]).tolist() == ["leg", "hoof", "leg"]


def test_each_side_of_a_split_keeps_its_own_value():
    source = soup(tube())
    upper = np.repeat(source.vertices[source.faces][:, :, 2].mean(axis=1) > LENGTH * 30 / 59, 3)
    carried = transfer_values(exact_match(source, tube(200)), upper)
    assert_allclose(carried, tube(200).vertices[:, 2] > LENGTH * 30 / 59, atol=1e-9)


def test_a_gap_in_a_field_does_not_grow():
    source = tube()
    values = np.where(source.vertices[:, 2] > LENGTH / 2, np.nan, 0.5)
    carried = transfer_values(exact_match(source, tube(200)), values)
    assert_allclose(carried, np.where(tube(200).vertices[:, 2] > LENGTH / 2, np.nan, 0.5))


@pytest.mark.parametrize("as_plan", [np.array, sparse.csr_array])
def test_an_unrefined_match_votes_with_its_plans_mass(as_plan):
    shape, samples = tube(), np.array([0, 360, 708])
    plan = as_plan(np.array([[0.2, 0.12, 0], [0.05, 0.1, 0.1], [0.05, 0.1, 0.2]]))
    space = Space(shape.vertices[samples])
    result = shapematch.Match.from_map(shape, shape, np.zeros(720, int))
    result = replace(result, coupling=Coupling(plan, space, space, samples, samples))
    labels = np.where(np.arange(720) < 100, 3, 7)
    assert transfer_labels(result, labels, fill=True)[samples].tolist() == [3, 7, 7]


@pytest.mark.parametrize(
    ("kind", "method", "refine"), [(cloud, "auto", True), (bare, "auto", False), (cloud, "min-gsgw", False)]
)
def test_part_labels_pass_through_any_method(kind, method, refine):
    source, target = bodies.made("horse", 0), bodies.made("horse", 1, vertices=3300)
    result = shapematch.match(kind(source.shape), kind(target.shape), method, refine)
    assert (transfer_labels(result, source.labels) == target.labels).mean() > 0.85


@pytest.mark.parametrize("spoil", [lambda shape: shape, soup])
@pytest.mark.parametrize(("inset", "allowed"), [(0, 0.04), (0.1, 0.1)])
def test_no_face_smears_across_a_seam_or_shows_the_background(spoil, inset, allowed):
    made = transfer(exact_match(spoil(textured(tube(), inset)), OTHER.replace(uvs=None), far_curl))
    assert np.ptp(made.uvs, axis=1).max() < 0.1
    assert texture_error(made, OTHER) < allowed
    quads = made.uvs.reshape(-1, 6, 2)
    assert_array_equal(quads[:, [0, 2]], quads[:, [3, 4]])


def test_uvs_are_split_only_at_the_seam():
    made = transfer(exact_match(tube(), bare(OTHER)))
    assert np.ptp(made.uvs, axis=1).max() < 0.1 and 0 <= made.uvs.min() <= made.uvs.max() <= 1 + 1e-12
    assert len(np.unique(np.c_[made.faces.ravel(), made.uvs.reshape(-1, 2)], axis=0)) < 1.2 * len(made.vertices)


def test_each_face_keeps_its_texture_and_group():
    source = textured(tube())
    upper = (source.vertices[source.faces][:, :, 2].max(axis=1) > LENGTH / 2 + 0.1).astype(int)
    source = source.replace(textures=source.textures * 2, face_textures=upper, groups=Groups(upper, ("low", "high")))
    made = transfer(exact_match(source, OTHER))
    middles = np.repeat(OTHER.vertices[OTHER.faces][:, :, 2].reshape(-1, 6).mean(axis=1), 2)
    assert_array_equal(made.face_textures, middles > LENGTH * 30 / 59)
    assert_array_equal(made.groups.ids, made.face_textures)


def test_baking_keeps_the_targets_layout():
    target = OTHER.replace(uvs=0.2 + 0.6 * OTHER.uvs[:, :, ::-1])
    for source in textured(tube(), 0.1), bare(tube()).replace(colors=paint(tube().vertices)):
        made = transfer(exact_match(source, target, far_curl), bake=256)
        assert made.uvs is target.uvs and made.colors is None and made.texture.image.min() > 0
        assert texture_error(made, OTHER) < 0.04


def test_a_cloud_takes_a_textures_colours():
    made = transfer(exact_match(textured(tube(), 0.1), cloud(OTHER)))
    assert_allclose(made.colors, paint(OTHER.vertices), atol=0.03)


@pytest.mark.parametrize("carry", [transfer, wrap])
@pytest.mark.parametrize("flip", [1, -1])
def test_a_rig_turns_and_scales_with_the_surface(carry, flip):
    def move(points):
        return far_curl(points) * [flip, 1, 1]

    made = carry(exact_match(rigged(tube(90, 24)), OTHER, move, mirrored=flip < 0))
    straight = OTHER if carry is transfer else tube(90, 24)
    expected = rigged(straight)
    assert not made.morphs["nothing"].any()
    swell = move(straight.vertices + expected.morphs["swell"]) - move(straight.vertices)
    assert_allclose(made.morphs["swell"], swell, atol=0.1 * np.abs(swell).max())
    assert_allclose(made.skin.weights.sum(axis=1), 1)
    assert_allclose((made.skin.weights * (made.skin.joints == 1)).sum(axis=1), expected.skin.weights[:, 1], atol=0.03)
    joints = expected.skin.rest[:, :3, 3]
    assert_allclose(made.skin.rest[:, :3, 3], move(joints), atol=1000 * RADIUS / 5)
    assert_allclose(np.linalg.det(made.skin.rest), 1, atol=1e-6)
    assert_allclose(made.skin.rest[2, :3, 2], unit(move(joints + np.array([0, 0, 0.01])) - move(joints))[2], atol=0.1)


def test_what_has_no_counterpart_is_marked_unless_filled():
    whole = textured(tube())
    kept = whole.vertices[whole.faces][:, :, 2].max(axis=1) < LENGTH / 2
    count = whole.faces[kept].max() + 1
    half = whole.replace(
        vertices=whole.vertices[:count], faces=whole.faces[kept], uvs=whole.uvs[kept], polygon_sizes=None
    )
    scalars = {"part": np.full(count, 200, np.uint8), "field": np.full(count, 0.5)}
    half = rigged(half).replace(scalars=scalars, groups=Groups(np.zeros(kept.sum(), int), ("leg",)))
    result, beyond = exact_match(half, OTHER), OTHER.vertices[:, 2] > 0.55 * LENGTH
    made, filled, bare_faces = transfer(result), transfer(result, fill=True), beyond[OTHER.faces].all(axis=1)
    assert (made.scalars["part"][beyond] == -1).all() and np.isnan(made.scalars["field"][beyond]).all()
    assert (made.face_textures[bare_faces] == -1).all() and made.groups.names[made.groups.ids[-1]] == "unmatched"
    assert_allclose(made.skin.weights.sum(axis=1), 1)
    assert (filled.scalars["part"] == 200).all() and filled.face_textures is None


def test_a_speck_with_no_counterpart_leaves_no_hole():
    result = exact_match(textured(tube()), tube(200, 24))
    result.inverse().matched[[2000, 2001, 2024, 2025]] = False
    assert transfer(result).face_textures is None


def test_a_wrap_keeps_quads_and_faces_outward_on_a_mirror_image(tmp_path):
    source = textured(tube())
    for flip in 1, -1:
        result = exact_match(source, OTHER, lambda points, flip=flip: points * [flip, 1, 1], mirrored=flip < 0)
        wrap(result).save(tmp_path / "wrapped.obj")
        made = shapematch.load(tmp_path / "wrapped.obj")
        assert_allclose(made.vertices, result.points, atol=1e-6)
        assert_array_equal(made.polygon_sizes, source.polygon_sizes)
        assert (
            (face_normals(made.vertices, made.faces) * made.vertices[made.faces[:, 0]])[:, :2].sum(axis=1) > 0
        ).all()
        assert texture_error(made, source) < 0.04


def test_nothing_matched_is_no_crash():
    source = rigged(textured(tube(20)))
    result = replace(exact_match(source, OTHER), matched=np.zeros(len(source.vertices), bool))
    assert (transfer(result).face_textures == -1).all()
    assert_allclose(wrap(result).vertices, result.deformed)


@pytest.mark.parametrize("text", ["1\n2\n-3\n", 'label\r\n"1",\r\n\r\n2;\r\n-3.0e0', "\ufeff# parts\n1 \n2\n-3\n\n"])
def test_values_read_as_people_save_them(tmp_path, text):
    (tmp_path / "v.txt").write_text(text, "utf-8")
    values = load_values(tmp_path / "v.txt", Shape(np.eye(3)))
    assert values.tolist() == [1, 2, -3] and values.dtype == np.int64


@pytest.mark.parametrize(
    ("text", "cause"), [("1\n2\n", "2 values"), ("0,5\n1,5\n2,5", "one column"), ("a\nb", "no line")]
)
def test_unclear_values_are_refused(tmp_path, text, cause):
    (tmp_path / "v.txt").write_text(text)
    with pytest.raises(shapematch.InputError, match=cause):
        load_values(tmp_path / "v.txt", Shape(np.eye(3)))


def test_the_command_writes_what_other_programs_read(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    source = rigged(textured(tube(), 0.1))
    exact_match(source, bare(OTHER)).save("m.npz")
    for name in "out.obj", "out.ply", "out.glb":
        run_command(["transfer", "m.npz", "-o", name, "--picture", "out.png"], 0)
        assert ("left out" in capsys.readouterr().out) == (name != "out.glb")
        mesh = trimesh.load_mesh(name, process=False)
        read = Shape(mesh.vertices, mesh.faces, uvs=mesh.visual.uv[mesh.faces], textures=source.textures)
        assert texture_error(read, read) < 0.1
    assert shapematch.load("out.glb").skin.names == source.skin.names

    np.savetxt("parts.seg", source.vertices[:, 2] > LENGTH / 2 + 0.06, "%d")
    run_command(["transfer", "m.npz", "--values", "parts.seg", "-o", "parts.txt"], 0)
    assert_array_equal(np.loadtxt("parts.txt"), OTHER.vertices[:, 2] > LENGTH * 30.5 / 59)
    run_command(["transfer", "m.npz", "--wrap", "-o", "wrapped.obj", "--picture", "out.png"], 0)
    assert_array_equal(shapematch.load("wrapped.obj").faces, source.faces)

    for arguments, cause in [
        (["--only", "skin", "-o", "a.obj"], "cannot hold skin"),
        (["--only", "colors", "-o", "a.obj"], "has no 'colors'"),
        (["--stiffness", "2", "-o", "a.obj"], "goes with --wrap"),
        (["--values", "parts.seg", "-o", "parts.seg"], "one of the inputs"),
        (["out.obj", "-o", "a.obj"], "holds both"),
    ]:
        assert cause in run_command(["transfer", "m.npz", *arguments])
