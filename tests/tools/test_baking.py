"""Materials and their maps, carried with the UVs or baked."""

from dataclasses import replace

import numpy as np
import pytest
from carried_samples import LENGTH, RADIUS, bare, curled, exact_match, texture_error, textured, tube
from numpy.testing import assert_allclose, assert_array_equal

import shapematch
from shapematch.io.materials import BASE_COLOR, EMISSIVE, METALLIC_ROUGHNESS, NORMAL, OCCLUSION, get_setting
from shapematch.io.normals import corner_tangents, current_normals
from shapematch.shape import Material, Materials, Shape, Texture, TextureMap
from shapematch.tools.transfer import transfer
from shapematch.tools.transfer.locating import SurfacePoints
from shapematch.tools.transfer.texels import MaterialSampler

OTHER = tube(47, 17, twist=0.5)
HEIGHTS = OTHER.vertices[OTHER.faces][:, :, 2].mean(axis=1)


def plain(*texel):
    return TextureMap(Texture.from_image(np.full((2, 2, len(texel)), texel, np.uint8)))


def colored(*color, **settings):
    return Material({"pbrMetallicRoughness": {"baseColorFactor": list(color)}, **settings})


def dressed(shape, *materials, ids=None):
    ids = np.zeros(len(shape.faces), int) if ids is None else ids.astype(int)
    return shape.replace(materials=Materials(ids, tuple("abc"[: len(materials)]), materials))


def shown(shape, slot):
    """(m, 4) at the middle of each face."""
    middles = SurfacePoints(np.arange(len(shape.faces)), np.full((len(shape.faces), 3), 1 / 3))
    return MaterialSampler(shape).sample(slot, middles)


@pytest.mark.parametrize("bake", [None, 128])
@pytest.mark.parametrize("flip", [1, -1])
@pytest.mark.parametrize("layout", [lambda uvs: uvs[:, :, ::-1], lambda uvs: uvs[:, :, ::-1] * [-1, 1], lambda _: None])
def test_a_normal_map_leans_the_same_way_on_the_surface(layout, flip, bake):
    source = dressed(textured(tube()), Material({}, {NORMAL: plain(128, 204, 230)}))  # it leans 0.6 along z
    result = exact_match(source, OTHER.replace(uvs=layout(OTHER.uvs)), lambda p: p * [flip, 1, 1], mirrored=flip < 0)
    made = transfer(result, bake=bake and 4 * bake)
    field = current_normals(made)
    normals = field.values[field.corners]
    tangents = corner_tangents(made.vertices[made.faces], normals, made.uvs)[:, 0]
    x, y = 2 * shown(made, NORMAL)[:, :2].T - 1
    lean = x[:, None] * tangents[:, :3] + y[:, None] * np.cross(normals[:, 0], tangents[:, :3]) * tangents[:, 3:]
    assert np.quantile(np.abs(lean - [0, 0, 0.6]).max(axis=1), 0.95) < 0.08


@pytest.mark.parametrize("bake", [None, 128])
def test_every_map_and_factor_arrives_through_a_file(tmp_path, bake):
    coat = "extensions/KHR_materials_clearcoat/clearcoatTexture"
    maps = {METALLIC_ROUGHNESS: plain(0, 200, 100), EMISSIVE: plain(9, 90, 9), OCCLUSION: plain(50, 0, 0)}
    settings = {"emissiveFactor": [1, 1, 1], "extensions": {"KHR_materials_clearcoat": {"clearcoatFactor": 1}}}
    source = textured(tube())
    upper = source.vertices[source.faces][:, :, 2].max(axis=1) > LENGTH / 2 + 0.1
    source = dressed(source, colored(0.5, 0.5, 0.5, 1), Material(settings, maps | {coat: plain(77, 0, 0)}), ids=upper)
    transfer(exact_match(source, OTHER), bake=bake).save(tmp_path / "a.glb")
    made = shapematch.load(tmp_path / "a.glb")
    heights = made.vertices[made.faces][:, :, 2].mean(axis=1)
    for ours, theirs in (heights > 3.3, upper), (heights < 2.7, ~upper):
        for slot, channels in (METALLIC_ROUGHNESS, [1, 2]), (EMISSIVE, [1]), (OCCLUSION, [0]), (coat, [0]):
            assert np.abs(shown(made, slot)[ours] - shown(source, slot)[theirs][0])[:, channels].max() < 0.01
        means = (shown(shape, BASE_COLOR)[rows].mean(axis=0) for shape, rows in ((made, ours), (source, theirs)))
        assert_allclose(*means, atol=0.04)


def test_a_target_with_no_uvs_is_unwrapped_and_keeps_its_quads(tmp_path):
    target = tube(47, 17, twist=0.5).replace(uvs=None)
    made = transfer(exact_match(textured(tube()), target, lambda points: curled(points, 300) / 1e4), bake=512)
    made.save(tmp_path / "a.obj")
    back = shapematch.load(tmp_path / "a.obj")
    assert_array_equal(back.polygon_sizes, target.polygon_sizes)
    assert texture_error(back, OTHER) < 0.05


def with_band(band, colour):
    """A blue tube, with a loose band just above it around z = 3."""
    skin = bare(tube(60, 24))
    ring = tube(4, 24).vertices * [1.12, 1.12, 1 / LENGTH] + [0, 0, 2.5]
    vertices, faces = np.vstack([skin.vertices, ring]), np.vstack([skin.faces, tube(4, 24).faces + len(skin.vertices)])
    shape = Shape(vertices, faces) if band else skin
    return dressed(shape, colored(0, 0, 1, 1), colour, ids=np.arange(len(shape.faces)) >= len(skin.faces))


@pytest.mark.parametrize("alpha", [1, 0.1])
def test_a_loose_layer_is_baked_where_it_shows_and_nowhere_else(alpha):
    source = with_band(True, colored(1, 0, 0, alpha, alphaMode="BLEND"))
    red = shown(transfer(exact_match(source, OTHER), bake=256), BASE_COLOR)[:, 0]
    assert_allclose(red[np.abs(HEIGHTS - 3) < 0.45], alpha == 1, atol=0.01)
    assert_allclose(red[np.abs(HEIGHTS - 3) > 0.55], 0, atol=0.01)


def test_a_layer_that_the_target_has_too_is_not_baked_under_itself():
    shape = with_band(True, colored(1, 0, 0, 1))
    made = transfer(exact_match(shape, bare(shape)), bake=512)
    assert_allclose(shown(made, BASE_COLOR)[:, 0], shape.materials.ids, atol=0.05)


@pytest.mark.parametrize("bake", [None, 128])
def test_faces_with_no_counterpart_keep_their_own_look(bake):
    target = dressed(OTHER.replace(textures=(plain(0, 255, 0).texture,)), Material())
    result = replace(exact_match(textured(tube()), target), covered=OTHER.vertices[:, 2] < 3)
    colors = shown(transfer(result, bake=bake), BASE_COLOR)[:, :3]
    assert np.abs(colors[HEIGHTS > 3.2] - [0, 1, 0]).max() < 0.01 and colors[HEIGHTS < 2.8, 2].min() > 0.05


def test_a_bake_keeps_the_targets_holes_relief_and_names():
    own = Material({"alphaMode": "MASK"}, {NORMAL: plain(99, 99, 240)})
    target = dressed(OTHER.replace(textures=(plain(1, 1, 1, 51).texture,)), own)
    made = transfer(exact_match(dressed(textured(tube()), colored(1, 1, 1, 1)), target), bake=64)
    [material] = made.materials.definitions
    assert made.materials.names == ("a",) and material.maps[NORMAL] is own.maps[NORMAL]
    assert get_setting(material, "alphaMode") == "MASK" and (made.texture.pixels[..., 3] == 51).all()


def test_materials_whose_uvs_overlap_get_a_picture_each():
    target = dressed(OTHER.replace(uvs=OTHER.uvs * [1, 2]), Material(), Material(), ids=HEIGHTS > 3)
    made = transfer(exact_match(textured(tube()), target), bake=128)
    assert len(made.textures) == 2
    assert_allclose(shown(made, BASE_COLOR)[:, 2], 0.5 + 0.4 * np.sin(HEIGHTS), atol=0.05)
    assert len(transfer(exact_match(textured(tube()), target.replace(uvs=OTHER.uvs)), bake=32).textures) == 1


def test_arriving_colours_are_not_tinted():
    source = bare(tube()).replace(colors=np.full((720, 3), RADIUS))
    made = transfer(exact_match(source, dressed(OTHER, colored(1, 0, 0, 1))))
    assert_allclose(shown(made, BASE_COLOR)[:, :3], RADIUS, atol=0.01)
