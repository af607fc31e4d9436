import igl
import numpy as np
import pytest
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st

from shapematch.errors import InputError
from shapematch.figures import KINDS, PARTS, figure, true_map

every_kind = pytest.mark.parametrize("kind", KINDS)


def as_mesh(made):
    return trimesh.Trimesh(made.shape.vertices, made.shape.faces, process=False)


def assert_sphere(mesh):
    assert mesh.is_watertight and mesh.is_winding_consistent
    assert (mesh.body_count, mesh.euler_number) == (1, 2)
    assert mesh.volume > 0


@settings(max_examples=8)
@given(st.sampled_from(KINDS), st.integers(0, 10**6), st.integers(0, 10**6), st.integers(100, 6000))
def test_every_figure_is_a_sphere_wound_outwards(kind, pose, body, count):
    mesh = as_mesh(figure(kind, pose, body, count))
    assert_sphere(mesh)
    assert len(mesh.vertices) == count


def test_fine_figures_are_the_same_surface():
    coarse, fine = figure("cat", 2), figure("cat", 2, vertices=70_000)
    assert_sphere(as_mesh(fine))
    assert len(fine.shape.vertices) == pytest.approx(70_000, abs=8)
    assert as_mesh(fine).volume == pytest.approx(as_mesh(coarse).volume, rel=0.03)
    assert np.abs(fine.shape.vertices[true_map(coarse, fine)] - coarse.shape.vertices).max() < 0.005


@every_kind
def test_triangles_are_well_shaped_and_limbs_stay_out_of_each_other(kind):
    mesh = as_mesh(figure(kind, 6, 6))
    assert np.percentile(np.degrees(mesh.face_angles.min(axis=1)), 1) > 25
    outside = mesh.vertices + 1e-3 * mesh.scale * mesh.vertex_normals
    assert (igl.fast_winding_number(np.array(mesh.vertices), np.array(mesh.faces), outside) > 0.5).mean() < 0.002


def test_two_meshings_of_one_surface_differ_and_the_truth_joins_them():
    one, other = figure("elephant", 3, 2, 3000), figure("elephant", 3, 2, 3000, meshing=1)
    edge = as_mesh(other).edges_unique_length
    assert np.linalg.norm(one.shape.vertices - other.shape.vertices, axis=1).mean() > 10 * edge.mean()
    gaps = np.linalg.norm(one.shape.vertices - other.shape.vertices[true_map(one, other)], axis=1)
    assert 0.1 * edge.mean() < gaps.mean() < 0.5 * edge.mean()
    assert gaps.max() < edge.max()


@every_kind
def test_the_truth_keeps_parts_landmarks_and_neighbours_across_poses(kind):
    source, target = figure(kind, 1, 1, 2000), figure(kind, 2, 2)
    truth, mesh = true_map(source, target), as_mesh(source)
    assert (target.labels[truth] == source.labels).mean() > 0.97
    assert np.array_equal(truth[source.landmarks], target.landmarks)
    starts, ends = target.shape.vertices[truth[mesh.edges_unique.T]]
    assert np.median(np.linalg.norm(starts - ends, axis=1) / mesh.edges_unique_length) == pytest.approx(1, abs=0.25)


@every_kind
def test_landmarks_are_where_their_names_say(kind):
    made = figure(kind)
    point = dict(zip(made.landmark_names, made.landmark_points, strict=True))
    part = dict(zip(made.landmark_names, np.array(PARTS)[made.labels[made.landmarks]], strict=True))
    height = made.shape.vertices[:, 1].max()
    assert len(set(made.landmarks)) == len(point) == 18
    for name, (x, y, _) in point.items():
        side = name.split()[0]
        assert x > 0 if side == "left" else x < 0 if side == "right" else abs(x) < 0.02 * height
        if "sole" in name:
            assert y < 0.01 * height
            assert part[name] == f"{side} {'front' if 'fore' in name else 'hind'} limb"
    assert (part["nose"], part["left ear"], part["back"]) == ("head", "head", "torso")
    assert point["nose"][2] > point["crown"][2] > point["back"][2]


def test_animals_share_their_landmarks():
    names = {figure(kind, vertices=200).landmark_names for kind in ("horse", "cat", "elephant")}
    assert len(names) == 1


def test_seeds_repeat_and_matter():
    def size(**seeds):
        return np.ptp(figure("horse", vertices=500, **seeds).shape.vertices, axis=0)

    assert np.array_equal(size(pose=4, body=4), size(pose=4, body=4))
    assert np.abs(size(pose=4) - size()).max() > 0.1
    assert np.abs(size(body=4) - size()).max() > 0.05


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(("dog",), "choose from horse"), (("cat", -1), "pose"), (("cat", 0, 0.5), "body"), (("cat", 0, 0, 3), "vertices")],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(InputError, match=message):
        figure(*arguments)


def test_no_truth_is_claimed_between_kinds():
    with pytest.raises(InputError, match="one kind"):
        true_map(figure("cat", vertices=200), figure("horse", vertices=200))
