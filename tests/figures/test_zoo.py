import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from shapematch.errors import InputError
from shapematch.figures.zoo import DAMAGES, PLANS, draw_pair, draw_specimen
from shapematch.figures.zoo.drawing import RIGS
from shapematch.figures.zoo.meshing import mesh_rig
from shapematch.figures.zoo.rig import Rig
from shapematch.geometry.measures import face_areas, face_normals, face_sides
from shapematch.geometry.nearest import nearest_points


def area(specimen):
    return face_areas(specimen.vertices, specimen.faces)[~specimen.foreign[specimen.faces].any(axis=1)].sum()


def is_closed(specimen):
    return set(map(tuple, face_sides(specimen.faces))) == set(map(tuple, face_sides(specimen.faces)[:, ::-1]))


def test_a_capsule_has_its_area_and_volume():
    rig = Rig("unknown")
    rig.add("rod", None, 1, 30, ((0, 0, 0, 1), (0, 0, 1, 1)), start=(0, 0, 0)).taper(0.25, 0.25)
    skin = mesh_rig(rig, rig.frames(), 3000)
    volume = (face_normals(skin.vertices, skin.faces) * skin.vertices[skin.faces[:, 0]]).sum() / 3
    assert face_areas(skin.vertices, skin.faces).sum() == pytest.approx(0.75 * np.pi, rel=0.01)
    assert volume == pytest.approx(np.pi / 12, rel=0.02)


@pytest.mark.parametrize("plan", PLANS[:-1])
def test_a_body_at_rest_has_its_coordinates_on_its_own_side(plan):
    rig = RIGS[plan](np.random.default_rng(1))
    skin = mesh_rig(rig, rig.frames(), 3000)
    sideways, canonical = skin.vertices[~skin.foreign, 0], skin.coordinates[~skin.foreign, 0]
    assert np.corrcoef(sideways, canonical)[0, 1] > 0.7
    assert np.percentile(nearest_points(skin.coordinates, skin.coordinates * [-1, 1, 1])[0], 90) < 0.05


def test_a_pose_keeps_the_bones_joined_and_knees_bend_one_way():
    random = np.random.default_rng(0)
    rig = RIGS["biped"](random)
    rows = {(bone.name, side): row for row, (bone, side) in enumerate(rig.sided_bones())}
    for _ in range(10):
        frames = rig.frames(rig.draw_pose(random))
        for side in (1, -1):
            thigh, shin = frames[rows["thigh", side]], frames[rows["shin", side]]
            length = rig.sided_bones()[rows["thigh", side]][0].length
            assert_allclose(thigh @ [0, 0, length, 1], shin[:, 3], atol=1e-9)
            assert shin[:3, 2] @ thigh[:3, 1] < 0.05


@pytest.mark.parametrize("damage", DAMAGES)
def test_damage_leaves_the_share_that_it_says(damage):
    whole, damaged = (draw_specimen(2, "quadruped", each, vertices=2000) for each in ("whole", damage))
    assert is_closed(whole)
    assert np.percentile(nearest_points(whole.coordinates, damaged.coordinates[~damaged.foreign])[0], 95) < 0.06
    if len(damaged.faces):
        assert damaged.share == pytest.approx(area(damaged) / area(whole))
        assert is_closed(damaged) == (damage in ("whole", "seal"))
        assert damaged.foreign.any() == (damage == "seal")


def test_a_seed_gives_one_specimen():
    assert_array_equal(
        draw_specimen(3, "fish", vertices=1000).vertices, draw_specimen(3, "fish", vertices=1000).vertices
    )


def test_a_piece_overlaps_wholly_and_the_whole_by_the_pieces_share():
    pair = draw_pair(1, "quadruped", ("cut", "whole"), same_body=True, vertices=3000)
    assert pair.source_overlap.mean() > 0.97
    assert pair.target_overlap.mean() == pytest.approx(pair.source.share, abs=0.08)
    misses = np.linalg.norm(pair.target.coordinates[pair.true_map] - pair.source.coordinates, axis=1)
    assert np.median(misses) < 0.03


@pytest.mark.parametrize("options", [{"plan": "dragon"}, {"damages": ("cut", "burn")}, {"vertices": 5}])
def test_a_bad_option_is_named(options):
    with pytest.raises(InputError, match=next(iter(options))):
        draw_pair(0, **options)
