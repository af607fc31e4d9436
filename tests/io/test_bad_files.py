"""A damaged file gives a usable shape or a one-line InputError that names it, and nothing else."""

import re

import numpy as np
import pytest
from io_samples import VERTICES, foreign_files, house, loaded, pcd_header, ply_header, saved

from shapematch import InputError
from shapematch.io import READ_SUFFIXES, WRITE_SUFFIXES, load, load_specimens
from shapematch.io.checks import MAX_FILE_BYTES
from shapematch.io.landmarks.files import POINT_SUFFIXES
from shapematch.io.landmarks.record import Landmarks

pytestmark = pytest.mark.filterwarnings("error")

TRIANGLE = "v 0 0 0\nv 1 0 0\nv 0 1 0\n"
SHAPE_NAMES = [
    name
    for name in (*foreign_files(), *(f"ours{suffix}" for suffix in WRITE_SUFFIXES), "far.stl")
    if not name.endswith((".mat", ".vtk", ".vtp"))  # each read of these starts a process: see test_library_formats.py
]
LANDMARK_NAMES = [f"marks{suffix}" for suffix in (*POINT_SUFFIXES, ".vts")]
SPLINTERS = [
    b"",
    b"-1",
    b"0",
    b"1",
    b"2.5",
    b"nan",
    b"1e999",
    b"9" * 25,
    b"\n",
    b"/",
    b'"',
    b"[]",
    b"{}",
    b"null",
    b"\xff\xff\xff\x7f",
]


@pytest.fixture(scope="module")
def whole_files(tmp_path_factory):
    folder, files = tmp_path_factory.mktemp("whole"), foreign_files()
    marks = Landmarks([[1, 2, 3.5], [np.nan] * 3, [-4, 5, 6]], ("a", "b", "c"), "RAS", vertices=np.array([0, -1, 2]))
    for name in [name for name in SHAPE_NAMES + LANDMARK_NAMES if name not in files]:
        (marks if name in LANDMARK_NAMES else house().with_vertices(VERTICES + 1e6 * ("far" in name))).save(
            folder / name
        )
        files[name] = (folder / name).read_bytes()
    return files


def damaged(content, random):
    """Words swapped for awkward ones, bytes overwritten, or pieces cut out."""
    for _ in range(random.integers(1, 4)):
        words = list(re.finditer(rb"[-.\w]+", content))
        start = random.integers(len(content) + 1)
        splinter = SPLINTERS[random.integers(len(SPLINTERS))] if random.random() < 0.7 else random.bytes(1)
        if words and random.random() < 0.5:
            start, end = words[random.integers(len(words))].span()
            splinter = splinter.ljust(end - start) if content.startswith(b"glTF") else splinter
        else:
            end = start + random.choice([len(splinter), len(splinter), 0, 30])
        content = content[:start] + splinter + content[end:]
    return content


def assert_read_or_refused(path):
    try:
        if path.name in LANDMARK_NAMES:
            assert not any(np.isinf(specimen.points).any() for specimen in load_specimens(path))
        else:
            shape = load(path)
            assert np.isfinite(shape.vertices[shape.faces]).all()
    except InputError as error:
        assert str(error).startswith(f"{path}: ")
        assert "\n" not in str(error)


@pytest.mark.parametrize("name", SHAPE_NAMES + LANDMARK_NAMES)
def test_fuzzed(tmp_path, whole_files, name):
    random = np.random.default_rng(0)
    for _ in range(40):
        (tmp_path / name).write_bytes(damaged(whole_files[name], random))
        assert_read_or_refused(tmp_path / name)


@pytest.mark.parametrize("name", [name for name in SHAPE_NAMES if not name.endswith((".obj", ".xyz"))])
def test_a_file_with_counts_cannot_be_cut_short(tmp_path, whole_files, name):
    content = whole_files[name]
    for length in range(1, len(content) - 40, len(content) // 20):
        with pytest.raises(InputError):
            loaded(tmp_path, name, content[:length])


@pytest.mark.parametrize("suffix", READ_SUFFIXES)
def test_missing_and_empty(tmp_path, suffix):
    with pytest.raises(InputError, match="no such file"):
        load(tmp_path / f"a{suffix}")
    with pytest.raises(InputError, match="is empty"):
        loaded(tmp_path, f"a{suffix}", b"")


BAD_SHAPES = [
    ("a.obj", TRIANGLE + "v nan 0 0\nf 1 2 4\n", "every face has a vertex that is not finite"),
    ("a.csv", "0,1,2\n3,4,5\n", "a point or column titles"),
    ("a.csv", "x,y,z\n1,2,3\n#REF!,5,6\n", "spreadsheet error #REF! in line 3"),
    ("a.csv", "#DIV/0!,2,3\n4,5,6\n", "spreadsheet error"),
    ("a.stl", bytes(80) + b"\1\0\0\0" + np.ones(25, "<f4").tobytes(), "more than the 1 triangles"),
    ("a.gii", "<GIFTI/>", "0 surfaces"),
    ("a.obj", TRIANGLE + "v 1 x 0\n", "'x' in the line '1 x 0'"),
    ("a.obj", TRIANGLE + "v 1 0", "fewer than 3 numbers"),
    ("a.obj", TRIANGLE + "f 1 2 3\nf 1 2", "cut short"),
    ("a.obj", TRIANGLE + "f 0 1 2\n", "counts from 1"),
    ("a.obj", TRIANGLE + "f 1 2 4\n", "refers to vertex 3"),
    ("a.obj", TRIANGLE + "f 1 2 -4\n", "refers to vertex -1"),
    ("a.obj", TRIANGLE + f"f 1 2 {2**64 + 3}\n", "where a whole number should be"),
    ("a.obj", "version https://git-lfs\nsize 12\n", "no vertices"),
    ("a.off", "OFF\n3 1 0\n0 0 0\n1 0 0\n0 1 0\n3 1 2 3\n", "refers to vertex 3"),
    ("a.off", "OFF\n3 1 0\n0 0 0\n1 0 0\n0 1 0\n3 0 1 1.5\n", "not whole"),
    ("a.ply", ply_header("ascii", 1, 0) + "0 0 0\n1 1 1\n", "more data"),
    ("a.xyz", "1 2 inf\n", "not finite"),
    ("a.xyz", "1 2 x\n1 2 3\n", "'x' in the line"),
    ("a.csv", "x,y,z\nn/a,2,3\n1,2,3\n", "neither a title nor a point"),
    ("a.xyz", "1 2 3\n1 2\n", "does not have 3"),
    ("a.xyz", "1 5 5 5\n2 6 6 6\n3 7 7 7\n4 8 8 8\n", "row numbers"),
    ("a.pts", "Version 1.0\n1\nS0 1 2 3\n", "Landmark Editor"),
    ("a.pcd", pcd_header("ascii", 1) + "nan nan nan\n", "not finite"),
    ("a.npy", saved(np.save, np.array([[None] * 3])), "array of numbers"),
    ("a.npy", saved(np.save, np.zeros((3, 9))), r"shape \(3, 9\)"),
    ("a.vert", "0 0 0\n", "needs a.tri"),
    ("a.fbx", "?", "known format"),
    ("a.ply", ply_header("binary_little_endian", 10**12), "limit is 50,000,000"),
    ("a.ply", ply_header("ascii", 9, 10**12), "limit"),
    ("a.off", "OFF\n50000001 1 0\n", "limit"),
    ("a.stl", bytes(80) + b"\xff" * 4, "limit"),
    ("a.pts", "90000000\n1 2 3\n", "limit"),
    ("a.pcd", pcd_header("binary", 10**9), "limit"),
]
BAD_LANDMARKS = [
    ("a.tps", "LM=1\n1 2\n", "two coordinates"),
    ("a.tps", "LM3=2\n1 2 3\n", "promises 2"),
    ("a.pts", "1\n1 2 3\n", "may be a scan"),
    ("a.fcsv", "# CoordinateSystem = 2\na,1,2,3,1,1\n", "RAS or LPS"),
    ("a.csv", "1,2,3\n,,\n4,5,6\n", "empty row"),
    ("a.csv", "1.5,2,3,0.9\n", "title line"),
    ("a.csv", "1,2,x\n4,5,6\n", "finite numbers"),
    ("a.csv", "1,2,3\n4,5\n", "finite numbers"),
    ("a.txt", "1 5\n2 7\n", "two numbers"),
    ("a.txt", "1\n#REF!\n7\n", "spreadsheet error"),
    ("a.csv", "1,2,3\n#REF!,#REF!,#REF!\n4,5,6\n", "spreadsheet error"),
    ("a.csv", "0,1,2\n3,4,5\n", "a point or column titles"),
    ("a.vts", "0\n", "counts from 1"),
    ("a.json", '{"markups": []}', "no landmarks"),
    ("a.pp", '<!DOCTYPE a [<!ENTITY b "c">]><a/>', "entities"),
]


@pytest.mark.parametrize(
    ("read", "name", "content", "cause"),
    [(load, *row) for row in BAD_SHAPES] + [(load_specimens, *row) for row in BAD_LANDMARKS],
    ids=lambda value: getattr(value, "__name__", str(value)[-20:]),
)
def test_the_cause_is_named(tmp_path, read, name, content, cause):
    with pytest.raises(InputError, match=cause):
        loaded(tmp_path, name, content, read)


def test_an_oversized_file_is_not_read(tmp_path):
    with (tmp_path / "a.obj").open("wb") as stream:
        stream.truncate(MAX_FILE_BYTES + 1)  # sparse
    with pytest.raises(InputError, match="limit"):
        load(tmp_path / "a.obj")
