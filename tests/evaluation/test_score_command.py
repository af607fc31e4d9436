import json

import numpy as np
import pytest
from bench_samples import map_between, nearest, write_numbers, write_set

from shapematch import InputError, Match, load
from shapematch.cli import main
from shapematch.io.maps import Hint, agreed_reading, load_template, read_map

MAP = [0, 3, 2, 2, 1]  # from 5 vertices onto 4


def decoded(path, hint=None, counts=(5, 4)):
    file = read_map(path, *counts)
    reading = agreed_reading([file], hint or Hint(), "--")
    return *reading, file.vertex_map(*reading).tolist()


@pytest.mark.parametrize(
    "content",
    [
        b"0\n3\n2\n2\n1\n",
        b"1\r\n4\r\n\r\n3\r\n3\r\n2",
        b"0 3 2 2 1",
        b"[0, 3, 2, 2, 1]",
        b"1;4;3;3;2\n",
        b"# made by tool 2\ntarget vertex\n0\n3\n2\n2\n1\n",
        b"0.000000e+00\n3.000000e+00\n2.0\n2\n1\n",
        b",0\n0,0\n1,3\n2,2\n3,2\n4,1\n",
        b'"","x"\n"1",1\n"2",4\n"3",3\n"4",3\n"5",2\n',
        b"target,source\n0,0\n3,1\n2,2\n2,3\n1,4\n",
        b"4\t1\n0\t0\n2\t2\n1\t3\n3\t2\n",
        "0\n3\n2\n2\n1\n".encode("utf-16"),
    ],
)
def test_a_map_reads_the_same_however_it_was_saved(tmp_path, content):
    (tmp_path / "map.txt").write_bytes(content)
    direction, _, vertex_map = decoded(tmp_path / "map.txt")
    assert (direction, vertex_map) == ("forward", MAP)


def test_npy_gaps_and_the_other_direction(tmp_path):
    np.save(tmp_path / "map.npy", np.array(MAP, np.uint16))
    assert decoded(tmp_path / "map.npy") == ("forward", 0, MAP)
    assert decoded(tmp_path / "map.npy", counts=(4, 5)) == ("backward", 0, MAP)
    for content in "NaN\n4\n-1\n3\nNA\n", "0\n4\n0\n3\n-1\n":
        (tmp_path / "gaps.txt").write_text(content)
        assert decoded(tmp_path / "gaps.txt") == ("forward", 1, [-1, 3, -1, 2, -1])


def test_what_the_file_does_not_show_is_asked_for(tmp_path):
    path = write_numbers(tmp_path / "map.txt", [1, 2, 3, 3, 1])
    with pytest.raises(InputError, match=r"counts from 0 or 1; add --base 0 or 1$"):
        decoded(path)
    with pytest.raises(InputError, match=r"--base.*--direction"):
        decoded(path, counts=(5, 5))
    assert decoded(path, Hint("backward", 1), (5, 5)) == ("backward", 1, [0, 1, 2, 2, 0])
    with pytest.raises(InputError, match="cannot be read forward from 1"):
        decoded(write_numbers(path, [0, 1, 2, 2, 1]), Hint("forward", 1))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("0\n1\n2\n", "3 entries"),
        ("0\n1\n2\n9\n1\n", "from 0 to 9"),
        ("0\n1.5\n2\n3\n1\n", "1.5"),
        ("0\n1\ninf\n3\n1\n", "inf"),
        ("0\n1\nthree\n3\n1\n", "three"),
        ("0\n1,203\n2\n3\n1\n", "unlike the others"),
        ("0,0\n3,0\n2,0\n4,0\n1,0\n", "decimal commas"),
        ("0 0 0\n1 1 1\n", "shape"),
        ("no numbers\n", "no line of vertex numbers"),
        ("source,target\nn/a,0\n1,3\n2,2\n", "neither a heading"),
        ("", "empty"),
    ],
)
def test_bad_maps_are_named(tmp_path, content, message):
    (tmp_path / "map.txt").write_text(content)
    with pytest.raises(InputError, match=f"map.txt: .*{message}"):
        decoded(tmp_path / "map.txt")


def test_templates_count_from_one_and_pickles_are_not_loaded(tmp_path):
    assert load_template(write_numbers(tmp_path / "a.vts", [1, 3, -1]), 4).tolist() == [0, 2, -1]
    with pytest.raises(InputError, match="--truth-base 0"):
        load_template(write_numbers(tmp_path / "a.vts", [0, 3]), 4)
    np.save(tmp_path / "map.npy", np.array(MAP, object))
    with pytest.raises(InputError, match="array of numbers"):
        read_map(tmp_path / "map.npy", 5, 4)


@pytest.fixture
def score(tmp_path, monkeypatch, capsys):
    """Runs the command on two sheets, with maps that are right but for a step of 1/11 along x."""
    monkeypatch.chdir(tmp_path)
    templates = write_set(tmp_path, "ab", ".", ".", mirrored=True)
    a, b = load("a.off"), load("b.off")
    write_numbers(tmp_path / "true.txt", map_between(templates["a"], templates["b"]))
    write_numbers(tmp_path / "ab.txt", nearest(a, b, 1 / 11) + 1)
    write_numbers(tmp_path / "ba.txt", nearest(b, a, -1 / 11) + 1)
    Match.from_map(b, a, nearest(b, a, -1 / 11)).save("ba.npz")

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main(["score", "a.off", "b.off", *" ".join(arguments).split()])
        return stop.value.code or capsys.readouterr().out

    return run


@pytest.mark.parametrize("truth", ["--marks a.vts b.vts", "--truth true.txt --truth-direction forward"])
@pytest.mark.parametrize(
    ("given", "heading"),
    [
        ("ab.txt --base 1 --direction forward", "a -> b"),
        ("ba.txt --base 1 --direction backward", "b -> a"),
        ("ba.npz", "b -> a"),
    ],
)
def test_any_map_against_any_truth(score, truth, given, heading):
    printed = score(given, truth, "--protocol remeshed")
    assert printed.startswith(heading)
    assert "error (remeshed, strict): mean 8.33, median 9.09" in printed
    assert ("flip-allowed" in printed) == ("vts" in truth)


def test_landmarks_round_trip_and_json(score, tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.csv").write_text("label,x,y,z\np,0,0,0\nq,1,0,0\nr,0,1,0\n")
    printed = score("ab.txt --base 1 --direction forward --marks a.csv b.csv --back ba.txt -o score.json")
    assert "mean 6.06" in printed
    assert "round-trip error (princeton, on the source, x100): 0.41" in printed
    saved = json.loads((tmp_path / "score.json").read_text())
    assert saved["score"]["strict"]["mean"] == pytest.approx(2 / 33, rel=1e-4)
    assert len(saved["score"]["strict"]["curve"]) == len(saved["thresholds"])


def test_the_command_asks_rather_than_guesses_and_spares_its_inputs(score):
    assert "--direction" in score("ab.txt")
    assert "--truth-direction" in score("ba.npz --truth true.txt")
    assert "one of the inputs" in score("ba.npz --marks a.vts b.vts -o b.sym.vts")


def test_a_saved_match_needs_no_shapes(score, capsys):
    for arguments, ending in (
        ("ba.npz --vts b.vts a.vts", "^0$"),
        ("ab.txt", "not a saved match"),
        ("a.off b.off", "MAP"),
    ):
        with pytest.raises(SystemExit, match=ending):
            main(["score", *arguments.split()])
    assert capsys.readouterr().out == score("ba.npz --vts a.vts b.vts")
