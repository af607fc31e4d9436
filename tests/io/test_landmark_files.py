import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from shapematch import InputError
from shapematch.io import Curve, Landmarks, load_landmarks, load_specimens
from shapematch.io.landmarks.files import POINT_SUFFIXES

POINTS = [[1.5, -2, 3], [np.nan] * 3, [-1, -1, -7.25]]
FCSV = "# Markups fiducial file version = 5.6\n# CoordinateSystem = {}\n# columns = id,x,y,z\n" + (
    '1,1.5,-2,3,0,0,0,1,1,1,0,a,,\r,2,0\n2,0,0,0,0,0,0,1,1,1,0,b,,,3,0\n3,-1,-1,-7.25,0,0,0,1,1,1,0,"c","x, y",,2,0\n'
)
MARKUPS = [
    {
        "controlPoints": [
            {"label": "a", "position": [1.5, -2, 3]},
            {"label": "b", "position": [0, 0, 0], "positionStatus": "preview"},
        ]
    },
    {
        "type": "Curve",
        "coordinateSystem": "RAS",
        "coordinateUnits": "um",
        "controlPoints": [{"label": "c", "position": [1000, 1000, -7250]}],
    },
]
PICKED = (
    '<!DOCTYPE PickedPoints>\n<PickedPoints><DocumentData><User name="someone"/></DocumentData>\n'
    '<point z="3" name="a" y="-2" x="1.5"/><point x="0" y="0" z="0" name="b" active="0"/>\n'
    '<point active="1" x="-1" y="-1" z="-7.25" name="c"/></PickedPoints>\n'
)
FILES = [  # name, text, labels, system
    ("a.fcsv", FCSV.format("0"), "abc", "RAS"),
    ("a.FCSV", FCSV.format("LPS"), "abc", "LPS"),
    ("slicer3.fcsv", "# name = L\na,1.5,-2,3,1,1\nb,nan,nan,nan,1,1\nc,-1,-1,-7.25,1,1\n", "abc", "RAS"),
    ("a.mrk.json", json.dumps({"markups": MARKUPS}), "abc", "LPS"),
    ("a.pp", PICKED, "abc", None),
    ("a.tps", "lm=2\n1.5e+000 -2 3\nNA NA NA\nCURVES=1\nPOINTS=1\n-1 -1 -7.25\nID=a", None, None),
    ("a.tps", "LM3=3\n1.5 -2 3\n-1.00000 -1.00000 -1.00000\n-1 -1 -7.25\n", None, None),
    ("a.csv", "label,x,y,z\na,1.5,-2,3\nb,,,\nc,-1,-1,-7.25\n,,,\nMean,.25,-1.5,-2.125\nMax,1.5,-1,3\n", "abc", None),
    ("a.csv", "a,1.5,-2,3\nb,#N/A,#N/A,#N/A\nc,-1,-1,-7.25\nTotal:,0.5,-3,-4.25\n", "abc", None),
    ("a.csv", "0,1,2\n1.5,-2.0,3.0\nNA,NA,NA\n-1.0,-1.0,-7.25\n", None, None),
    ("a.csv", ",0,1,2\na,1.5,-2,3\nb,,,\nc,-1,-1,-7.25\n", "abc", None),
    ("a.pts", "Version 1.0\n3\na  1.5 -2 3\nb 9999 9999 9999\nc -1 -1 -7.25 \n", "abc", None),
    ("a.csv", "label,r,a,s,defined\na,1.5,-2,3,1\nb,0,0,0,0\nc,-1,-1,-7.25,1\n", "abc", "RAS"),
    ("a.csv", "1.5,-2,3\nNA,NA,NA\n-1,-1,-7.25\n,,\n", None, None),
    ("a.csv", "a,1.5,-2,3\nb,,,\nc,-1,-1,-7.25\n", "abc", None),
    ("a.csv", "Skull 4;;;\n;;;\nName;Z (mm);Y (mm);X (mm)\na;3;-2;1,5\nb;;;\nc;-7,25;-1;-1\n", "abc", None),
    ("a.csv", '"","x","y","z"\n"a",1.5,-2,3\n"b",NA,NA,NA\n"c",-1,-1,-7.25\n', "abc", None),
    ("a.txt", '"x" "y" "z"\n"a" 1.5 -2 3\n"b" NA NA NA\n"c" -1 -1 -7.25\n', "abc", None),
    ("a.txt", "1.5\t-2\t3\nnan\tnan\tnan\n-1\t-1\t-7.25\n", None, None),
    ("a.txt", "1,5 -2,0 3,0\nNA NA NA\n-1,0 -1,0 -7,25\n", None, None),
]


def loaded(folder, name, text, encoding="utf-8", **options):
    (folder / name).write_bytes(text.encode(encoding))
    return load_landmarks(folder / name, **options)


@pytest.mark.parametrize(("encoding", "line_end"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\n\n")])
@pytest.mark.parametrize(("name", "text", "labels", "system"), FILES, ids=range(len(FILES)))
def test_order_labels_and_missing_points(tmp_path, name, text, labels, system, encoding, line_end):
    found = loaded(tmp_path, name, text.replace("\n", line_end), encoding)
    assert_array_equal(found.points, POINTS)
    assert (found.labels, found.system) == (tuple(labels or [""] * 3), system)


@pytest.mark.parametrize("suffix", POINT_SUFFIXES)
@given(
    rows=st.lists(
        st.tuples(
            st.text("ab1 é鼻,;\"'<&#=-\\", min_size=1, max_size=6).map(str.strip).filter(bool),
            st.just((np.nan,) * 3) | st.tuples(*[st.floats(-9e3, 9e3)] * 3),
        ),
        min_size=1,
        max_size=5,
    ),
    system=st.sampled_from(["RAS", "LPS"]),
)
def test_round_trip(tmp_path, suffix, rows, system):
    labels, points = zip(*rows, strict=True)
    Landmarks(points, labels, system).save(tmp_path / f"a{suffix}")
    back = load_landmarks(tmp_path / f"a{suffix}")
    assert_array_equal(back.points, points)
    held = {".tps": ("",) * len(rows), ".pts": tuple("_".join(label.split()) for label in labels)}
    assert back.labels == held.get(suffix, labels)
    assert back.system == (system if suffix in (".mrk.json", ".fcsv", ".csv") else None)


@pytest.mark.parametrize(
    ("label", "encoding"),
    [("乖埠令按", "utf-8"), ("a−b", "utf-8"), ("°", "utf-8"), ("épée’s", "cp1252"), ("a\x81", "latin-1")],
)
def test_labels_keep_their_letters(tmp_path, label, encoding):
    assert loaded(tmp_path, "a.csv", f"{label},1.5,2,3\n", encoding).labels == (label,)


def test_rows_that_only_look_like_something_else(tmp_path):
    assert loaded(tmp_path, "a.csv", "Mean,0,0,1\nNas,1,2,3\nMax,0,5,1\n").labels == ("Mean", "Nas", "Max")
    assert loaded(tmp_path, "a.csv", "NA,NA,NA\n1,2,3\n").present.tolist() == [False, True]
    Landmarks([[-1, -1, -1]]).save(tmp_path / "a.tps")
    assert load_landmarks(tmp_path / "a.tps").points.tolist() == [[-1, -1, -1]]


def study():
    """Two fixed landmarks, a surface semilandmark, and two curves."""
    return Landmarks(
        np.arange(24).reshape(8, 3),
        descriptions=("tip, left", "", "Semi", *[""] * 5),
        curves=(Curve(3, 5), Curve(5, 8, closed=True, name="orbit")),
        estimated=np.isin(range(8), [0, 2]),
    )


@pytest.mark.parametrize(
    ("suffix", "kinds"),
    [
        (".mrk.json", "ffsccccc"),
        (".pts", "ffsccccc"),
        (".tps", "fffccccc"),
        (".fcsv", "ffssssss"),
        (".csv", "ffssssss"),
    ],
)
def test_semilandmarks_stay_semilandmarks(tmp_path, suffix, kinds):
    study().save(tmp_path / f"a{suffix}")
    back = load_landmarks(tmp_path / f"a{suffix}")
    assert_array_equal(back.points, study().points)
    assert "".join(kind[0] for kind in back.kinds) == kinds
    assert [(curve.start, curve.stop) for curve in back.curves] == [(3, 5), (5, 8)] * ("c" in kinds)
    if suffix not in (".pts", ".tps"):
        assert (back.descriptions[:3], back.estimated.tolist()) == (
            study().descriptions[:3],
            study().estimated.tolist(),
        )


def test_markups_keep_curves_wherever_they_are(tmp_path):
    curves = Curve(0, 2, name="jaw"), Curve(4, 7, closed=True)
    replace(study(), curves=curves).with_points(np.ones((8, 3))).save(tmp_path / "a.mrk.json")
    back = load_landmarks(tmp_path / "a.mrk.json")
    assert (back.curves, back.descriptions, back.estimated.any()) == (curves, study().descriptions, False)
    with pytest.raises(InputError, match="curves"):
        Landmarks(np.ones((3, 3)), curves=curves)


def test_what_slicermorph_and_r_look_for(tmp_path):
    for suffix in ".mrk.json", ".fcsv", ".pp":
        Landmarks(POINTS).save(tmp_path / f"a{suffix}")
    points = json.loads((tmp_path / "a.mrk.json").read_text())["markups"][0]["controlPoints"]
    assert ([point["description"] for point in points], points[1]["position"]) == ([""] * 3, [None] * 3)
    assert "\n# CoordinateSystem = LPS\n" in (tmp_path / "a.fcsv").read_text()
    assert 'x="nan"' in (tmp_path / "a.pp").read_text()


def test_ras_and_lps_differ_by_a_half_turn():
    assert Landmarks([[1, 2, 3]], system="RAS").in_system("LPS").points.tolist() == [[-1, -2, 3]]


def test_several_specimens(tmp_path):
    text = "LM3=1\n1 1 1\nID=mus\nSCALE=0,5\n\nLM3=1\n2 2 2\nIMAGE=C:\\scans\\rattus.jpg\nID=1\n"
    with pytest.raises(InputError, match=r"2 specimens \(mus, rattus\)"):
        loaded(tmp_path, "a.tps", text)
    assert [specimen.scale for specimen in load_specimens(tmp_path / "a.tps")] == [0.5, 1]
    for choice in 1, "Rattus":
        assert load_landmarks(tmp_path / "a.tps", specimen=choice).points.tolist() == [[2, 2, 2]]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", "0\n-1\n12\n"),
        ("a.txt", "# mine\n0\n#N/A\n12\n"),
        ("a.vts", "1\nNA\n13\n"),
        ("a.txt", "0.000000e+00\nnan\n1.200000e+01\n"),
        ("a.csv", "name,vertex\nnose tip,0\ntail,-1\near 2,12\n"),
    ],
)
def test_vertex_lists(tmp_path, name, text):
    found = loaded(tmp_path, name, text)
    assert found.vertices.tolist() == [0, -1, 12]
    replace(found, path=None).save(tmp_path / "b.vts")
    assert (tmp_path / "b.vts").read_text() == "1\n-1\n13\n"


def test_output_holds_neither_login_names_nor_formulas(tmp_path):
    loaded(tmp_path, "a.pp", PICKED).save(tmp_path / "b.pp")
    assert "someone" not in (tmp_path / "b.pp").read_text()
    Landmarks([[1, 2, 3]], ("=1+1",)).save(tmp_path / "a.csv")
    assert "\n'=1+1," in (tmp_path / "a.csv").read_text()
