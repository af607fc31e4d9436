import base64
import json

import numpy as np
import pytest
import trimesh
from io_samples import POLYGONS, VERTICES, fans, house, loaded
from numpy.testing import assert_allclose, assert_array_equal

from shapematch import InputError
from shapematch.io import load, save_animation
from shapematch.io.gltf.document import Document
from shapematch.shape import Shape

SQUARE = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [1, 1, 0]], "<f4")
BUFFER = SQUARE.tobytes() + bytes([3, 0, 0, 0])


def scene(nodes=({"mesh": 0},), roots=(0,), uri=None, mode=5, **accessor):
    uri = uri or "data:application/octet-stream;base64," + base64.b64encode(BUFFER).decode()
    tree = {
        "scenes": [{"nodes": roots}],
        "nodes": nodes,
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}, "mode": mode}]}],
        "accessors": [{"bufferView": 0, "componentType": 5126, "type": "VEC3", "count": 4} | accessor],
        "bufferViews": [{"buffer": 0, "byteLength": len(BUFFER)}],
        "buffers": [{"uri": uri}],
    }
    return json.dumps(tree)


def test_nodes_are_placed_and_visited_depth_first(tmp_path):
    quarter_turn = [0, 0, 0.5**0.5, 0.5**0.5]
    nodes = [
        {"mesh": 0, "name": "mirrored", "scale": [-1, 1, 1]},
        {"children": [2], "rotation": quarter_turn, "translation": [0, 0, 5]},
        {"mesh": 0, "name": "child", "matrix": [2, 0, 0, 0, 0, 2, 0, 0, 0, 0, 2, 0, 7, 0, 0, 1]},
        {"mesh": 0, "name": "in no scene"},
    ]
    shape = loaded(tmp_path, "a.gltf", scene(nodes, [1, 0]))
    assert_allclose(shape.vertices[:4], [[0, 7, 5], [0, 9, 5], [-2, 7, 5], [-2, 9, 5]], atol=1e-12)
    assert_array_equal(shape.vertices[4:], SQUARE * [-1, 1, 1])
    assert_allclose(trimesh.Trimesh(shape.vertices, shape.faces).face_normals, [[0, 0, 1]] * 4, atol=1e-12)
    assert (shape.groups.names, shape.groups.ids.tolist()) == (("child", "mirrored"), [0, 0, 1, 1])


def test_a_scene_that_trimesh_wrote(tmp_path):
    theirs = trimesh.Scene()
    for seed in 0, 1:
        move = trimesh.transformations.rotation_matrix(1 + seed, [1, 2, 3], [seed, 4, 0])
        theirs.add_geometry(trimesh.Trimesh(VERTICES, fans(POLYGONS)), transform=move)
    shape = loaded(tmp_path, "a.glb", theirs.export(file_type="glb"))
    assert_allclose(np.sort(shape.vertices[shape.faces], axis=0), np.sort(theirs.triangles, axis=0), atol=1e-5)


def test_fans_and_sparse_values(tmp_path):
    sparse = {
        "count": 1,
        "indices": {"bufferView": 0, "byteOffset": 48, "componentType": 5121},
        "values": {"bufferView": 0},
    }
    shape = loaded(tmp_path, "a.gltf", scene(mode=6, sparse=sparse))
    assert (shape.vertices.tolist(), shape.faces.tolist()) == (SQUARE[[0, 1, 2, 0]].tolist(), [[0, 1, 2], [0, 2, 3]])


def test_buffers_come_only_from_the_files_own_folder(tmp_path):
    (folder := tmp_path / "model").mkdir()
    (folder / "my data.bin").write_bytes(BUFFER)
    (outside := tmp_path / "other.bin").write_bytes(BUFFER)
    assert_array_equal(loaded(folder, "a.gltf", scene(uri="my%20data.bin")).vertices, SQUARE)
    for uri in "../other.bin", "%2e%2e/other.bin", str(outside), outside.as_uri():
        with pytest.raises(InputError, match="not in its folder"):
            loaded(folder, "a.gltf", scene(uri=uri))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (scene([{"mesh": 0, "children": [0]}]), "own ancestor"),
        (scene([{"children": [1, 1]}, {"mesh": 0}]), "two parents"),
        (scene([{}]), "no mesh"),
        (scene(count=5), "does not fit its buffer"),
        (scene(count=10**9), "limit"),
        (scene([{"mesh": 0}] * 100, list(range(100)), count=10**6), "limit"),
        ('{"extensionsRequired": ["EXT_mesh_gpu_instancing"]}', "requires the extension"),
        ("[" * 10**5, "not valid glTF"),
    ],
    ids=lambda value: value[:24],
)
def test_bad_scenes(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        loaded(tmp_path, "a.gltf", text)


@pytest.mark.parametrize("shift", [0, 1000])
def test_a_rigged_textured_shape_comes_back(tmp_path, shift):
    shape = house().with_vertices(VERTICES + shift)
    shape.save(tmp_path / "a.glb")
    back, order = load(tmp_path / "a.glb"), np.argsort(shape.groups.ids, kind="stable")
    assert_allclose(back.vertices[:9], shape.vertices, atol=1e-3)  # the copies for seams come after these
    assert_allclose(back.uvs, shape.uvs[order], atol=1e-6)
    assert_array_equal(back.face_textures, shape.face_textures[order])
    assert (back.groups.names, back.skin.names, list(back.morphs)) == (
        shape.groups.names,
        shape.skin.names,
        ["lean", "sag"],
    )

    def per_vertex(s):
        return np.c_[s.vertices - shift, s.colors, s.morphs["sag"], s.skin.joints[:, :5], s.skin.weights[:, :5]]

    assert_allclose(per_vertex(back)[back.faces], per_vertex(shape)[shape.faces[order]], atol=1e-3)
    assert_allclose(back.skin.rest, shape.skin.rest, atol=1e-9)
    assert_array_equal(back.skin.parents, shape.skin.parents)


def test_each_key_of_an_animation_shows_its_frame(tmp_path):
    frames = VERTICES + np.random.default_rng(0).normal(size=(4, 9, 3))
    save_animation(Shape(VERTICES, fans(POLYGONS)), frames, path := tmp_path / "a.glb", fps=10)
    shape, document = load(path), Document(path.read_bytes())
    (animation,) = document.tree["animations"]
    assert animation["channels"][0]["target"] == {"node": 0, "path": "weights"}
    times, weights = (document.array(animation["samplers"][0][key]) for key in ("input", "output"))
    assert_allclose(times[:, 0], [0, 0.1, 0.2, 0.3], atol=1e-7)
    played = shape.vertices + np.tensordot(weights.reshape(4, -1), list(shape.morphs.values()), 1)
    assert_allclose(played, frames, atol=1e-5)
