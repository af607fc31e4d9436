import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from io_samples import POLYGONS, VERTICES, fans, foreign_files, loaded, ply_header, rows, texture
from numpy.testing import assert_allclose, assert_array_equal

from shapematch.io import list_meshes, load
from shapematch.io.distinct import distinct_rows
from shapematch.shape import Shape

FILES = foreign_files()
TRIANGLE = "v 0 0 0\nv 1 0 0\nv 0 1 0\n"
RESAVED = {
    "utf-8 mark": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "tabs": lambda text: text.replace(" ", "\t"),
    "indented, with empty lines": lambda text: text.replace("\n", " \n\n  "),
    "no last line end": str.rstrip,
}


def assert_is_house(shape):
    assert_array_equal(shape.vertices, VERTICES)
    assert shape.faces.tolist() == ([] if shape.name.startswith("cloud") else fans(POLYGONS).tolist())


@pytest.mark.parametrize("name", FILES)
def test_vertices_and_faces_are_in_file_order(tmp_path, name):
    assert_is_house(loaded(tmp_path, name.replace(name[-3:], name[-3:].upper()), FILES[name]))


@pytest.mark.parametrize("how", RESAVED)
@pytest.mark.parametrize("name", ["a.obj", "a.off", "text.ply", "cloud.xyz", "cloud.pts", "cloud_text.pcd"])
def test_text_saved_another_way_reads_the_same(tmp_path, name, how):
    assert_is_house(loaded(tmp_path, name, RESAVED[how](FILES[name].decode())))


def test_vert_and_tri_are_read_from_either_name(tmp_path):
    (tmp_path / "a.tri").write_text(rows(fans(POLYGONS) + 1))
    assert_is_house(loaded(tmp_path, "a.vert", rows(VERTICES.tolist())))
    assert_is_house(load(tmp_path / "a.tri"))


def test_obj_corners_of_every_form(tmp_path):
    text = (
        TRIANGLE
        + "vt .1 .2\nvt .3 .4 0\nvn 0 0 1\nf 1/1/1 2//1 \\\n 3/2 # note\nv 1 1 0\nf -1/-1 -2/-2/-1 2\nv 5 5 5\n"
    )
    shape = loaded(tmp_path, "a.obj", "# from C:\\scans\\\n" + text)
    assert len(shape.vertices) == 5
    assert shape.faces.tolist() == [[0, 1, 2], [3, 2, 1]]
    assert shape.uvs.tolist() == [[[0.1, 0.2], [0, 0], [0.3, 0.4]], [[0.3, 0.4], [0.1, 0.2], [0, 0]]]


def test_obj_names_that_are_not_utf8(tmp_path):
    shape = loaded(tmp_path, "a.obj", (TRIANGLE + "f 1 2 3\ng tête\nf 3 2 1\n").encode("cp1252"))
    assert (shape.groups.names, shape.groups.ids.tolist()) == (("default", "tête"), [0, 1])


@pytest.mark.parametrize(
    ("picture", "is_found"),
    [
        ("-s 1 1 1 -clamp on my skin.png", True),
        ("C:\\Users\\me\\my skin.png", True),  # moved beside the mesh since
        ("..\\near.png", True),
        ("../../far.png", False),
        ("{root}/far.png", False),
        ("file://{root}/far.png", False),
        ("absent.png", False),
    ],
)
def test_pictures_are_only_looked_for_near_the_mesh(tmp_path, picture, is_found):
    (folder := tmp_path / "model" / "meshes").mkdir(parents=True)
    for path in folder / "my skin.png", folder.parent / "near.png", tmp_path / "far.png":
        path.write_bytes(texture(0).data)
    (folder / "my a.mtl").write_text(f"newmtl Material #2\nmap_Kd {picture.format(root=tmp_path)}\n")
    shape = loaded(folder, "a.obj", "mtllib my a.mtl\n" + TRIANGLE + "vt 0 0\nusemtl Material #2\nf 1/1 2/1 3/1\n")
    assert [found.data for found in shape.textures] == [texture(0).data] * is_found


def test_ply_with_faces_first_and_other_elements(tmp_path):
    header = (
        "element face 2\nproperty int flag\nproperty list uchar uint vertex_index\nelement edge 1\nproperty int a\n"
    )
    header += "element vertex 4\n" + rows(["z", "y", "x", "s", "t", "quality"], "property float ", "")
    body = "7 3 0 1 2\n7 4 3 2 1 0\n5\n" + rows(np.arange(24).reshape(4, 6))
    shape = loaded(tmp_path, "a.ply", f"ply\nformat ascii 1.0\ncomment SPACE=LPS\n{header}end_header\n{body}")
    assert shape.vertices[1].tolist() == [8, 7, 6]
    assert shape.faces.tolist() == [[0, 1, 2], [3, 2, 1], [3, 1, 0]]
    assert shape.uvs[0].tolist() == [[3, 4], [9, 10], [15, 16]]
    assert (shape.scalars["quality"].tolist(), shape.system) == ([5, 11, 17, 23], "LPS")


def test_ply_strips_keep_one_winding(tmp_path):
    text = ply_header("ascii", faces=1).replace("face", "tristrips") + rows(VERTICES) + "9 0 1 2 3 4 -1 5 6 7\n"
    assert loaded(tmp_path, "a.ply", text).faces.tolist() == [[0, 1, 2], [1, 3, 2], [2, 3, 4], [5, 6, 7]]


def test_off_with_glued_counts_comments_and_colours(tmp_path):
    text = "# made by hand\nCOFF3 1 0\n0 0 0 255 0 0 255\n1 0 0 0 51 0 255 # b\n0 1 0 0 0 0 255\n3 0 1 2 0.5 0.5 0.5\n"
    shape = loaded(tmp_path, "a.off", text)
    assert (shape.faces.tolist(), shape.colors[:2].tolist()) == ([[0, 1, 2]], [[1, 0, 0], [0, 0.2, 0]])


def test_stl_vertices_are_numbered_by_first_appearance(tmp_path):
    def solid(corners):
        return f"solid vertex\nfacet normal 0 0 0\nouter loop\n{rows(corners, ' vertex ')}endloop\nendfacet\nendsolid\n"

    shape = loaded(
        tmp_path, "a.stl", solid([[9, 0, 0], [0, 0, 0], [0, 1, 0]]) + solid([[0, 1, 0], [-0.0, 0, 0], [0, 0, 1]])
    )
    assert shape.vertices.tolist() == [[9, 0, 0], [0, 0, 0], [0, 1, 0], [0, 0, 1]]
    assert shape.faces.tolist() == [[0, 1, 2], [2, 1, 3]]
    shape.save(tmp_path / "b.stl")
    binary = b"solid facet".ljust(80) + (tmp_path / "b.stl").read_bytes()[80:]
    assert_array_equal(loaded(tmp_path, "c.stl", binary).vertices, shape.vertices)


@pytest.mark.parametrize(
    "text",
    [
        "1.5,2,3\n4,5,-6.25\n",
        "1.5, 2, 3\n4, 5, -6.25\n",
        "1,5;2;3\n4;5;-6,25\n",
        "1,5 2 3\n4 5 -6,25\n",
        "Scan 12 of 2020\n//X Y Z Nx\n1.5 2 3 0\n4 5 -6.25 1\n",
        'id,"z (mm)","y (mm)","x (mm)"\n7,3,2,1.5\n9,-6.25,5,4\n',
        ",x,y,z\n0,1.5,2,3\n1,4,5,-6.25\n",
        "1\n1.5 2 3\n1\n4 5 -6.25\n",
        "0,1,2\n1.5,2.0,3.0\n4.0,5.0,-6.25\n",
        "0;1;2;3\n1,5;2,0;3,0;7\n4,0;5,0;-6,25;7\n",
        "x,y,z,note\n1.5,2,3,left ear\n4,5,-6.25,\n",
        ",0,1,2\n0,1.5,2,3\n1,4,5,-6.25\n",
        "\t0\t1\t2\t3\n0\t1.5\t2\t3\t7\n1\t4\t5\t-6.25\t7\n",
    ],
)
def test_cloud_tables(tmp_path, text):
    assert loaded(tmp_path, "a.xyz", text).vertices.tolist() == [[1.5, 2, 3], [4, 5, -6.25]]


def test_a_titled_cloud_may_start_at_0_1_2(tmp_path):
    assert loaded(tmp_path, "a.csv", "x,y,z\n0,1,2\n3.5,4.5,5.5\n").vertices[0].tolist() == [0, 1, 2]


@pytest.mark.parametrize("has_count", [True, False])
@pytest.mark.parametrize("padding", [b"", b"\0", b"\r\n", bytes(100), b"\x1a" * 77, b"endsolid a\n"])
def test_binary_stl_with_padding_or_no_count(tmp_path, padding, has_count):
    Shape(VERTICES, fans(POLYGONS)).save(tmp_path / "a.stl")
    data = (tmp_path / "a.stl").read_bytes()
    shape = loaded(
        tmp_path, "b.stl", b"solid a".ljust(80) + (data[80:84] if has_count else bytes(4)) + data[84:] + padding
    )
    assert_allclose(shape.vertices[shape.faces], VERTICES[fans(POLYGONS)], atol=1e-6)


def test_no_file_in_a_folder_is_skipped_without_a_word(tmp_path):
    meshes, others = ["A.VTK", "b.ply", "c.vert", "d.surf.gii"], [".e.ply", "c.tri", "d.func.gii", "f.fbx", "notes.txt"]
    for name in *meshes, *others, "._b.ply", ".DS_Store", "Thumbs.db":
        (tmp_path / name).touch()
    (tmp_path / "more.ply").mkdir()
    listing = list_meshes(tmp_path)
    assert [path.name for path in listing.meshes] == meshes
    named = [name for note in listing.notes() for name in note.rpartition(": ")[2].split(", ")]
    assert sorted(named) == sorted([*others, "more.ply"])


def test_cloud_colours(tmp_path):
    assert_allclose(loaded(tmp_path, "a.pts", "1\n1 2 3 -900 255 51 0\n").colors, [[1, 0.2, 0]])
    assert loaded(tmp_path, "a.xyz", "1 2 3 0 0 1\n").colors is None  # a normal
    header = "FIELDS x y z rgb\nSIZE 4 4 4 4\nTYPE F F F F\nWIDTH 1\nHEIGHT 1\nDATA ascii\n1 2 3 "
    for packed in 0xFF3300, np.uint32(0xFF3300).view(np.float32):
        assert_allclose(loaded(tmp_path, "a.pcd", f"{header}{packed}\n").colors, [[1, 0.2, 0]])


@given(
    arrays(
        np.float64,
        st.tuples(st.integers(0, 300), st.just(3)),
        elements=st.sampled_from([0.0, -0.0, 1, 2, 1e-9]),
        fill=st.nothing(),
    )
)
def test_distinct_rows_agree_with_a_dictionary(values):
    seen = {}
    expected = [seen.setdefault(tuple(row), len(seen)) for row in values.tolist()]
    firsts, numbers = distinct_rows(values)
    assert numbers.tolist() == expected
    assert firsts.tolist() == [expected.index(number) for number in range(len(seen))]


def test_common_formats_import_nothing_slow(tmp_path):
    loaded(tmp_path, "a.obj", FILES["a.obj"])
    script = """
import sys, shapematch
for suffix in "ply", "off", "stl", "glb":
    shapematch.load("a.obj").save("b." + suffix)
    shapematch.load("b." + suffix)
print(*{"scipy", "trimesh", "numba", "torch", "PIL", "vtkmodules", "nibabel"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path).strip() == b""
