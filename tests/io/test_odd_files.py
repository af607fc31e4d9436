"""Ordinary files with a feature that is easy to overlook, and what Windows and macOS do to their names."""

import base64
import json
import sys
import unicodedata

import numpy as np
import pytest
import trimesh
from io_samples import loaded, texture
from numpy.testing import assert_allclose, assert_array_equal

from shapematch import InputError, Shape, load, load_landmarks
from shapematch.io.atomic import atomic_output, check_outputs, replacing_through

CORNERS = np.eye(3, dtype="<f4")
TRIANGLE = Shape(CORNERS.astype(float), np.array([[0, 1, 2]]))
TEXTURED_OBJ = "mtllib {}\nv 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nusemtl skin\nf 1/1 2/1 3/1\n"


def embedded(data):
    return "data:application/octet-stream;base64," + base64.b64encode(data).decode()


def gltf(primitive, mesh=None, node=None, **tree):
    """One triangle. Accessor 0 has its corners, and accessor 1 reads the same bytes as UVs."""
    primitive = {"attributes": {"POSITION": 0, "TEXCOORD_0": 1}} | primitive
    tree |= {
        "scenes": [{"nodes": [0]}],
        "nodes": [{"mesh": 0} | (node or {})],
        "meshes": [{"primitives": [primitive]} | (mesh or {})],
        "accessors": [{"bufferView": 0, "componentType": 5126, "type": kind, "count": 3} for kind in ("VEC3", "VEC2")],
        "bufferViews": [{"buffer": 0, "byteLength": CORNERS.nbytes}],
        "buffers": [{"uri": embedded(CORNERS.tobytes())}],
    }
    return json.dumps(tree)


def test_a_specular_glossiness_material_gives_its_diffuse_texture(tmp_path):
    name = "KHR_materials_pbrSpecularGlossiness"
    text = gltf(
        {"material": 0},
        extensionsRequired=[name],
        materials=[{"extensions": {name: {"diffuseTexture": {"index": 0}}}}],
        textures=[{"source": 0}],
        images=[{"uri": embedded(texture(0).data)}],
    )
    assert [found.data for found in loaded(tmp_path, "a.gltf", text).textures] == [texture(0).data]


@pytest.mark.parametrize(("node", "scale"), [({}, 1.5), ({"weights": [0.25]}, 1.25)])
def test_default_morph_weights_shape_the_mesh_also_after_saving(tmp_path, node, scale):
    shape = loaded(tmp_path, "a.gltf", gltf({"targets": [{"POSITION": 0}]}, {"weights": [0.5]}, node))
    shape.save(tmp_path / "b.glb")
    for each in shape, load(tmp_path / "b.glb"):
        assert_allclose(each.vertices, scale * CORNERS)


def test_glb_scalars_keep_nan_and_large_labels_in_a_valid_file(tmp_path):
    scalars = {"depth": np.array([0.5, np.nan, np.inf]), "label": np.array([2**24 + 1, -1, 2**40 + 1])}
    TRIANGLE.replace(scalars=scalars).save(tmp_path / "a.glb")
    for name, values in load(tmp_path / "a.glb").scalars.items():
        assert_array_equal(values, scalars.pop(name))
    assert not scalars
    stored = trimesh.load_mesh(tmp_path / "a.glb", process=False).vertex_attributes
    assert len(stored) == 2 and all(np.isfinite(values).all() for values in stored.values())


def test_a_texture_is_found_beside_its_mtl_in_a_subfolder(tmp_path):
    (tmp_path / "materials").mkdir()
    (tmp_path / "materials" / "a.mtl").write_text("newmtl skin\nmap_Kd skin.png\n")
    (tmp_path / "materials" / "skin.png").write_bytes(texture(0).data)
    (tmp_path / "skin.png").write_bytes(texture(1).data)
    assert loaded(tmp_path, "a.obj", TEXTURED_OBJ.format("materials\\a.mtl")).textures[0].data == texture(0).data


def test_a_texture_is_found_though_macos_took_its_accents_apart(tmp_path):
    (tmp_path / "a.mtl").write_text("newmtl skin\nmap_Kd crâne.png\n", "utf-8")
    (tmp_path / unicodedata.normalize("NFD", "Crâne.png")).write_bytes(texture(0).data)
    assert len(loaded(tmp_path, "a.obj", TEXTURED_OBJ.format("a.mtl")).textures) == 1


@pytest.mark.parametrize("platform", ["win32", "darwin"])
def test_outputs_that_differ_only_in_case_are_one_file(tmp_path, monkeypatch, platform):
    with monkeypatch.context() as patch, pytest.raises(InputError, match="two outputs"):
        patch.setattr(sys, "platform", platform)
        check_outputs([tmp_path / "out.txt", tmp_path / "Out.txt"])


def test_a_file_that_another_program_holds_is_named_and_kept(tmp_path):
    def refuse(*_):
        raise PermissionError(13, "Access is denied")

    (path := tmp_path / "a.csv").write_text("old")
    with pytest.raises(InputError, match="close it"), replacing_through(refuse), atomic_output(path) as scratch:
        scratch.write_text("new")
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])


def test_landmarks_with_an_empty_third_column_are_not_all_missing(tmp_path):
    (tmp_path / "a.csv").write_text("0.5,1.5,\n2.5,3.5,\n")
    with pytest.raises(InputError, match="only two columns"):
        load_landmarks(tmp_path / "a.csv")


def test_stl_normals_are_those_of_the_faces(tmp_path):
    sphere = trimesh.creation.icosphere(4)
    Shape(np.array(sphere.vertices), np.array(sphere.faces)).save(tmp_path / "a.stl")
    stored = np.fromfile(tmp_path / "a.stl", [("normal", "<f4", 3), ("rest", "V38")], offset=84)
    assert_allclose(stored["normal"], sphere.face_normals, atol=1e-6)
