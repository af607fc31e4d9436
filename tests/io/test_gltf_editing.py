"""What a file holds beyond its mesh outlives an edit."""

import copy

import DracoPy
import meshopt
import numpy as np
import pytest
from io_samples import POLYGONS, VERTICES, fans, house, loaded, texture
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.transform import Rotation

from shapematch import InputError
from shapematch.io import load
from shapematch.io.gltf.document import DRACO, MESHOPT, VERTEX_DATA, Document
from shapematch.io.losses import list_losses
from shapematch.io.normals import current_normals
from shapematch.shape import Animation, Shape

FACES = fans(POLYGONS)
TURN = Rotation.from_rotvec([0.3, 1, 0.2]).as_matrix()


def artists_file():
    """Two meshes under a moving group, with a camera, two UV sets, vertex alpha, extensions and a default morph."""
    document, random = Document(), np.random.default_rng(0)
    normals = VERTICES - VERTICES.mean(axis=0)
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    values = {"POSITION": VERTICES, "NORMAL": normals, "COLOR_0": random.random((9, 4))}
    values |= {"TANGENT": np.tile([1, 0, 0, 1], (9, 1)), "TEXCOORD_0": VERTICES[:, :2], "TEXCOORD_1": VERTICES[:, 1:]}
    for number in 0, 1:
        attributes = {key: document.add_array(each, "<f4", VERTEX_DATA, True) for key, each in values.items()}
        primitive = {"attributes": attributes, "indices": document.add_array(FACES.ravel(), "<u2"), "material": number}
        primitive["targets"] = [{"POSITION": document.add_array(np.tile([0, 0, 1], (9, 1)))}]
        document.add("meshes", {"name": f"mesh {number}", "primitives": [primitive], "weights": [0.5 * number]})
        image = {"bufferView": document.add_bytes(texture(number).data), "mimeType": "image/png"}
        document.add("textures", {"source": document.add("images", image)})
    glossy = {"KHR_materials_pbrSpecularGlossiness": {"diffuseTexture": {"index": 1}}}
    keys = {"input": document.add_array(np.arange(2), bounds=True), "output": document.add_array(np.eye(3)[:2])}
    document.tree |= {
        "extensionsUsed": list(glossy),
        "materials": [
            {"name": "wall", "alphaMode": "BLEND", "occlusionTexture": {"index": 0, "texCoord": 1}},
            {"name": "roof", "extensions": glossy},
        ],
        "cameras": [{"type": "perspective", "perspective": {"yfov": 1, "znear": 1}}],
        "nodes": [
            {"name": "street", "children": [1, 2, 3], "scale": [2, 2, 2], "extras": {"by": "me"}},
            {"name": "left", "mesh": 0},
            {"name": "right", "mesh": 1, "translation": [5, 0, 0]},
            {"name": "eye", "camera": 0},
        ],
        "scenes": [{"nodes": [0]}],
        "animations": [
            {
                "name": "pan",
                "samplers": [keys],
                "channels": [{"sampler": 0, "target": {"node": 3, "path": "translation"}}],
            }
        ],
    }
    return document


def opened(folder, document):
    return loaded(folder, "given.glb", b"".join(document.pieces()))


def written(folder, shape):
    shape.save(folder / "made.glb")
    return Document((folder / "made.glb").read_bytes()), load(folder / "made.glb")


def attribute(document, mesh, key):
    return document.array(document.tree["meshes"][mesh]["primitives"][0]["attributes"][key])


def test_glossy_textures_and_default_morph_weights_are_read(tmp_path):
    shape = opened(tmp_path, artists_file())
    assert shape.texture.data == texture(1).data and shape.face_textures.tolist() == [-1] * 14 + [0] * 14
    assert_allclose(shape.vertices, 2 * np.vstack([VERTICES, np.add(VERTICES, [5, 0, 0.5])]), atol=1e-6)


def test_a_new_skin_and_clip_leave_all_else_as_it_was(tmp_path):
    given = artists_file()
    shape, skin = opened(tmp_path, given), house().skin
    skin = type(skin)(**vars(skin) | {key: np.tile(getattr(skin, key), (2, 1)) for key in ("joints", "weights")})
    poses = np.tile(np.eye(4), (2, 6, 1, 1))
    poses[1, :, :3, :3] = TURN
    clips = *shape.animations, Animation("turn", np.array([0.0, 1]), poses)
    made, back = written(tmp_path, shape.replace(skin=skin, animations=clips))
    for key in "materials", "cameras", "extensionsUsed", "textures":
        assert made.tree[key] == given.tree[key]
    assert [node["name"] for node in made.tree["nodes"][:4]] == ["street", "left", "right", "eye"]
    assert made.tree["nodes"][0] == given.tree["nodes"][0] and not any("matrix" in node for node in made.tree["nodes"])
    assert made.tree["animations"][0]["channels"] == given.tree["animations"][0]["channels"]
    for key in "NORMAL", "TANGENT", "COLOR_0", "TEXCOORD_0", "TEXCOORD_1":
        assert_allclose(attribute(made, 1, key), attribute(given, 1, key), atol=1e-6)
    assert_allclose(back.vertices, shape.vertices, atol=1e-5)
    assert_allclose(back.animations[1].poses, poses, atol=1e-5)

    again, _ = written(tmp_path, load(tmp_path.joinpath("made.glb").rename(tmp_path / "b.glb")).replace(skin=None))
    assert "skins" not in again.tree and len(again.tree["nodes"]) <= 5


def test_normals_follow_moved_vertices_and_alpha_outlives_new_colours(tmp_path):
    given = artists_file()
    shape = opened(tmp_path, given)
    made, back = written(tmp_path, shape.replace(vertices=shape.vertices @ TURN.T, colors=np.zeros((18, 3))))
    assert made.tree["nodes"] == given.tree["nodes"] and made.tree["materials"] == given.tree["materials"]
    assert_allclose(back.vertices, shape.vertices @ TURN.T, atol=1e-5)
    assert_allclose(back.normals.values, shape.normals.values @ TURN.T, atol=1e-5)
    assert_allclose((attribute(made, 0, "TANGENT")[:, :3] * attribute(made, 0, "NORMAL")).sum(axis=1), 0, atol=1e-4)
    assert_array_equal(attribute(made, 0, "COLOR_0"), attribute(given, 0, "COLOR_0") * [0, 0, 0, 1])


def test_what_another_format_cannot_hold_is_named(tmp_path):
    shape = opened(tmp_path, artists_file())
    assert not list_losses(shape, tmp_path / "a.glb")
    expected = {"morphs", "animations", "occlusion maps", "cameras", "further UV sets", "vertex alpha", "tangents"}
    assert expected <= set(list_losses(shape, tmp_path / "a.obj"))


def test_scalars_that_single_precision_cannot_hold_come_back(tmp_path):
    scalars = {"gaps": np.r_[np.nan, np.inf, -np.inf, np.arange(6) / 2], "ids": 2**40 + np.arange(9)}
    made, back = written(tmp_path, Shape(VERTICES, FACES, scalars=scalars))
    assert np.isfinite(attribute(made, 0, "_GAPS")).all()
    for name, values in scalars.items():
        assert_array_equal(back.scalars[name], values)


@pytest.mark.parametrize("codec", [DRACO, *MESHOPT])
def test_compressed_files_are_read_and_damage_is_named(tmp_path, codec):
    document = Document()
    primitive = {"attributes": {"POSITION": document.add_array(VERTICES, bounds=True)}}
    document.tree |= {"meshes": [{"primitives": [primitive]}], "nodes": [{"mesh": 0}], "extensionsRequired": [codec]}
    primitive["indices"] = document.add_array(FACES.ravel(), "<u4")
    if codec == DRACO:
        packed = DracoPy.encode(VERTICES, FACES, quantization_bits=20, preserve_order=True)
        place = document.add_bytes(packed)
        primitive["extensions"] = {DRACO: {"bufferView": place, "attributes": {"POSITION": 0}}}
    else:
        packed, place = bytes(meshopt.encode_vertex_buffer(VERTICES.astype("<f4"))), 0
        how = {"buffer": 0, "byteLength": len(packed), "byteStride": 12, "count": 9, "mode": "ATTRIBUTES"}
        document.tree["bufferViews"][0] = {"data": memoryview(packed), "extensions": {codec: how}}
    shape = opened(tmp_path, document)
    assert_allclose(shape.vertices[shape.faces], VERTICES[FACES], atol=1e-4)
    assert "extensionsRequired" not in written(tmp_path, shape)[0].tree
    damaged = copy.copy(document)
    damaged.tree["bufferViews"][place]["data"] = memoryview(bytes(len(packed)))
    with pytest.raises(InputError, match="damaged"):
        opened(tmp_path, damaged)


def test_an_obj_keeps_its_materials_and_normals_when_it_moves(tmp_path):
    (tmp_path / "looks").mkdir()
    for number, name in enumerate(("wall.png", "shine.png")):
        (tmp_path / "looks" / name).write_bytes(texture(number).data)
    (tmp_path / "looks/a.mtl").write_text("newmtl brick\nNs 12\nillum 2\nmap_Kd wall.png\nmap_Ks -s 2 2 shine.png\n")
    text = "mtllib looks/a.mtl\no wall\nv 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nvn 0.6 0 0.8\n"
    text += "usemtl brick\nf 1/1/1 2/1/1 3/1/1\n"
    shape = loaded(tmp_path, "a.obj", text)
    assert shape.texture.data == texture(0).data
    shape.with_vertices(shape.vertices @ TURN.T).save(tmp_path / "b.obj")
    back = load(tmp_path / "b.obj")
    assert back.materials.names == ("brick",) and back.parts.names == ("wall",)
    assert back.materials.definitions[0].key == shape.materials.definitions[0].key
    assert_allclose(current_normals(back).values, [TURN @ [0.6, 0, 0.8]] * 3, atol=1e-4)
