import numpy as np
import potpourri3d
import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as st
from io_samples import POLYGONS, VERTICES, fans, house, texture
from numpy.testing import assert_allclose, assert_array_equal

from shapematch import InputError
from shapematch.io import WRITE_SUFFIXES, load, lost_attributes, shape_from_arrays, shape_to_arrays
from shapematch.io.polygons import polygon_layout
from shapematch.shape import Groups, Shape


def round_trip(shape, path):
    shape.save(path)
    return load(path)


@pytest.mark.parametrize("suffix", [".ply", ".obj"])
def test_polygon_formats_keep_the_attributes(tmp_path, suffix):
    shape, back = house(), round_trip(house(), tmp_path / f"my house{suffix}")
    for name in "vertices", "faces", "polygon_sizes", "uvs", "face_textures":
        assert_array_equal(getattr(back, name), getattr(shape, name))
    assert_allclose(back.colors, shape.colors, atol=1e-6)
    assert [t.data for t in back.textures] == [t.data for t in shape.textures]
    assert (back.groups.names, back.groups.ids.tolist(), back.system) == (
        shape.groups.names,
        shape.groups.ids.tolist(),
        "RAS",
    )


@pytest.mark.parametrize("suffix", WRITE_SUFFIXES)
def test_exactly_the_lost_attributes_are_lost(tmp_path, suffix):
    back = round_trip(house(), path := tmp_path / f"a{suffix}")
    everything = set(lost_attributes(house(), "a.stl"))
    assert len(everything) == 8
    assert set(lost_attributes(back, "a.stl")) == everything - set(lost_attributes(house(), path))


@pytest.mark.parametrize("suffix", [".ply", ".glb"])
def test_scalars_keep_their_kind(tmp_path, suffix):
    scalars = round_trip(house(), tmp_path / f"a{suffix}").scalars
    for name, values in house().scalars.items():
        assert (scalars[name][:9].tolist(), scalars[name].dtype) == (values.tolist(), values.dtype)


@pytest.mark.parametrize("faces", [fans(POLYGONS), None])
def test_ply_scalars_keep_any_name(tmp_path, faces):
    names = "u", "v", "s", "t", "r", "g", "b", "x", "nx", "U", "mean curvature", "épaisseur"
    scalars = {name: np.arange(9) + number for number, name in enumerate(names)}
    back = round_trip(Shape(VERTICES, faces, scalars=scalars), tmp_path / "a.ply")
    np.testing.assert_equal((back.scalars, back.uvs, back.colors), (scalars, None, None))


@pytest.mark.parametrize("suffix", [".ply", ".obj", ".off"])
@given(data=st.data())
def test_any_polygons_and_coordinates_come_back_exactly(tmp_path, suffix, data):
    vertices = np.array(data.draw(st.lists(st.tuples(*[st.floats(-1e20, 1e20)] * 3), min_size=1, max_size=9)))
    sizes = data.draw(st.lists(st.sampled_from([3, 3, 4, 4, 5, 7, 130, 260]), min_size=1, max_size=5))
    polygons = [np.random.default_rng(size).integers(0, len(vertices), size) for size in sizes]
    shape = Shape(
        vertices, fans(polygons), polygon_sizes=np.array(sizes), uvs=fans([np.c_[p, p / 8] for p in polygons])
    )
    back = round_trip(shape, tmp_path / f"a{suffix}")
    assert_array_equal(back.vertices, vertices)
    sizes, _, places = polygon_layout(back)
    assert_array_equal(back.faces.ravel()[places], np.concatenate(polygons))
    assert sizes.tolist() == list(map(len, polygons))
    assert suffix == ".off" or np.array_equal(back.uvs[..., 0], back.faces)


@pytest.mark.parametrize("suffix", WRITE_SUFFIXES)
def test_far_coordinates_keep_their_detail(tmp_path, suffix):
    shape = Shape(VERTICES + np.array([665187.522077, 5648349.895035, 0]), fans(POLYGONS))
    back = round_trip(shape, tmp_path / f"a{suffix}")
    assert_allclose(back.vertices[back.faces], shape.vertices[shape.faces], rtol=0, atol=1e-6)


@pytest.mark.parametrize("suffix", [".ply", ".obj", ".off", ".glb"])
def test_clouds(tmp_path, suffix):
    back = round_trip(Shape(VERTICES, colors=house().colors), tmp_path / f"a{suffix}")
    assert_allclose(np.c_[back.vertices, back.colors], np.c_[VERTICES, house().colors], atol=1e-6)
    assert back.faces.shape == (0, 3)


@pytest.mark.parametrize("suffix", [".ply", ".obj"])
def test_potpourri3d_reads_our_polygons(tmp_path, suffix):
    house().save(path := tmp_path / f"a{suffix}")
    vertices, polygons = potpourri3d.read_polygon_mesh(str(path))
    assert (vertices.tolist(), polygons) == (VERTICES.tolist(), POLYGONS)


@pytest.mark.parametrize("suffix", [".ply", ".obj", ".off", ".stl", ".glb"])
def test_trimesh_reads_our_triangles_and_texture(tmp_path, suffix):
    shape = Shape(VERTICES, fans(POLYGONS), uvs=house().uvs, textures=(texture(0),))
    shape.save(path := tmp_path / f"a{suffix}")
    (mesh,) = trimesh.load_scene(path, process=False).geometry.values()
    assert_allclose(mesh.triangles, VERTICES[shape.faces], atol=1e-6)
    if "UVs" not in lost_attributes(shape, path):
        assert_allclose(mesh.visual.uv[mesh.faces], shape.uvs, atol=1e-6)
        picture = mesh.visual.material.baseColorTexture if suffix == ".glb" else mesh.visual.material.image
        assert_array_equal(picture, texture(0).image)


def test_saving_harms_no_other_file(tmp_path):
    others = {"a.png": b"someone's picture", "a.mtl": b"someone's materials"}
    for name, content in others.items():
        (tmp_path / name).write_bytes(content)
    back = round_trip(house(), tmp_path / "a.obj")
    assert back.texture.data == house().texture.data
    assert {name: (tmp_path / name).read_bytes() for name in others} == others
    with pytest.raises(InputError, match="one of the inputs"):
        back.with_vertices(2 * back.vertices).save(tmp_path / "a.obj")


def test_a_link_is_written_through_and_a_private_file_stays_private(tmp_path):
    (tmp_path / "a.ply").touch(0o600)
    (tmp_path / "link.ply").symlink_to("a.ply")
    Shape(VERTICES).save(tmp_path / "link.ply")
    assert_array_equal(load(tmp_path / "a.ply").vertices, VERTICES)
    assert (tmp_path / "a.ply").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("suffix", [".ply", ".obj"])
def test_sidecars_are_found_in_any_letter_case_and_remembered(tmp_path, suffix):
    house().save(path := tmp_path / f"a{suffix}")
    (tmp_path / "a.png").rename(tmp_path / "A.PNG")
    assert len(load(path).textures) == 2
    assert set(load(path).files) == set(tmp_path.iterdir())


@pytest.mark.parametrize("suffix", [".ply", ".obj"])
def test_names_cannot_add_statements(tmp_path, suffix):
    groups = Groups(np.zeros(14, int), ("a\nv 9 9 9\nend_header\n",))
    back = round_trip(Shape(VERTICES, fans(POLYGONS), groups=groups), tmp_path / f"a{suffix}")
    assert (back.vertices.tolist(), back.groups.names) == (VERTICES.tolist(), ("a v 9 9 9 end_header",))


@pytest.mark.parametrize(("name", "cause"), [("a.fbx", "use one of"), ("a.stl", "cannot hold a point cloud")])
def test_a_refused_save_leaves_nothing(tmp_path, name, cause):
    with pytest.raises(InputError, match=cause):
        Shape(VERTICES).save(tmp_path / name)
    assert not list(tmp_path.iterdir())


def test_arrays_hold_everything_without_pickles(tmp_path):
    np.savez(tmp_path / "a.npz", allow_pickle=False, **shape_to_arrays(house()))
    shape, back = house(), shape_from_arrays(dict(np.load(tmp_path / "a.npz")))
    for name, value in shape.attributes().items():
        found = getattr(back, name)
        if name == "textures":
            found, value = [t.data for t in found], [t.data for t in value]
        np.testing.assert_equal(getattr(found, "__dict__", found), getattr(value, "__dict__", value))
