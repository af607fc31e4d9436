import numpy as np
import pytest
from bench_samples import map_between, sheet, write_numbers, write_set

from shapematch import InputError, Shape
from shapematch.evaluation.bench.benchmark import open_benchmark
from shapematch.evaluation.bench.truths import TruthReader


def pairs_of(benchmark):
    """The pairs, once it is checked that each truth joins points that lie on one another."""
    for (source, target), truth in benchmark.truths.items():
        ours, theirs = benchmark.shapes[source].vertices[truth.source], benchmark.shapes[target].vertices[truth.target]
        assert ours[:, :2] == pytest.approx(theirs[:, :2])
    return ["".join(pair) for pair in benchmark.truths]


@pytest.mark.parametrize(
    ("shapes", "truth"),
    [
        ("off", "corres"),
        ("shapes_test", "corres"),
        ("vtx_5k", "vtx_5k/corres"),
        ("shapes", "correspondences"),
        ("OFF", "Corres"),
        (".", "."),
    ],
)
def test_the_usual_layouts(tmp_path, shapes, truth):
    write_set(tmp_path, "abc", shapes, truth, mirrored=True)
    for folder in tmp_path, tmp_path / shapes:
        benchmark = open_benchmark(folder)
        assert pairs_of(benchmark) == ["ab", "ac", "ba", "bc", "ca", "cb"]
        assert benchmark.protocol.name == "remeshed"
        assert all(truth.mirrored for truth in benchmark.truths.values())


@pytest.mark.parametrize(
    "content",
    [
        "c a\nb a\n",
        "c\ta\r\n\r\nb\ta\r\n\r\n",
        "\ufeffsource,target\nc,a\nb,a\nb,a\n",
        'My three pairs\n# note\n"c";"a";\n"B";"A";\n',
        "Target,checked,Source\na,yes,c\na,no,b\n",
        "c.off  a.off\noff/b.off off\\a.off",
    ],
)
def test_the_folders_own_list_however_it_was_saved(tmp_path, content):
    write_set(tmp_path)
    (tmp_path / "test_pairs.txt").write_text(content, "utf-8")
    assert pairs_of(open_benchmark(tmp_path)) == ["ca", "ba"]


def test_pairs_and_all_pairs_override_the_folders_list(tmp_path):
    write_set(tmp_path)
    (tmp_path / "pairs.txt").write_text("a b\n")
    (tmp_path / "mine.txt").write_text("b c\n")
    assert pairs_of(open_benchmark(tmp_path, "remeshed", tmp_path / "mine.txt")) == ["bc"]
    assert "not the paper's" in open_benchmark(tmp_path, "remeshed", tmp_path / "mine.txt").origin
    assert len(open_benchmark(tmp_path, all_pairs=True).truths) == 6


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a b\nb z\n", "line 2 names 'z'"),
        ("x y\na b\n", "line 1 names 'x'"),
        ("a b\nc\n", "line 2 has 1"),
        ("#\n", "no"),
    ],
)
def test_a_bad_list_is_named(tmp_path, content, message):
    write_set(tmp_path)
    (tmp_path / "pairs.txt").write_text(content)
    with pytest.raises(InputError, match=f"pairs.txt: .*{message}"):
        open_benchmark(tmp_path)


def test_named_protocols_fix_the_split_and_the_pairs(tmp_path):
    write_set(tmp_path, [f"mesh{number}" for number in range(71)], side=4)
    (tmp_path / "pairs.txt").write_text("mesh0 mesh1\n")
    tested = {f"mesh{number}" for number in range(51, 71)}
    remeshed, diffusionnet = open_benchmark(tmp_path, "remeshed"), open_benchmark(tmp_path, "diffusionnet")
    assert (len(remeshed.truths), set(remeshed.shapes)) == (400, tested)
    assert (len(diffusionnet.truths), set(diffusionnet.shapes)) == (190, tested)
    assert all(source > target for source, target in diffusionnet.truths)
    (tmp_path / "off" / "mesh2.off").unlink()
    assert "not the paper's split" in open_benchmark(tmp_path, "remeshed").origin
    (tmp_path / "pairs.txt").unlink()
    with pytest.raises(InputError, match="no test split"):
        open_benchmark(tmp_path, "remeshed")
    (tmp_path / "test.txt").write_text("mesh3\nmesh9\n")
    assert pairs_of(open_benchmark(tmp_path, "diffusionnet")) == ["mesh9mesh3"]


def test_shapes_on_different_templates_are_not_paired(tmp_path):
    templates = write_set(tmp_path, "abcd", side=20)
    other = np.random.default_rng(9).permutation(400)
    for name in "cd":
        write_numbers(tmp_path / "corres" / f"{name}.vts", templates[name][other] + 1)
    benchmark = open_benchmark(tmp_path)
    assert pairs_of(benchmark) == ["ab", "ba", "cd", "dc"]
    assert "less 8" in benchmark.origin


@pytest.mark.parametrize("base", [0, 1])
def test_partial_shapes_with_maps(tmp_path, base):
    whole = sheet()[0]
    (tmp_path / "shapes").mkdir()
    whole.save(tmp_path / "shapes" / "w.off")
    for name, first, last in ("p", 12, 72), ("q", 72 * base, 72 + 72 * base):  # only q shows the base
        faces = whole.faces[((whole.faces >= first) & (whole.faces < last)).all(axis=1)]
        Shape(whole.vertices[first:last], faces - first).save(tmp_path / "shapes" / f"{name}.off")
        write_numbers(tmp_path / "maps" / f"{name}_w.map", np.arange(first, last) + base)
    assert pairs_of(open_benchmark(tmp_path)) == ["pw", "qw"]
    assert pairs_of(open_benchmark(tmp_path, all_pairs=True)) == ["pw", "qw", "wp", "wq"]


def test_poses_of_one_mesh(tmp_path):
    for name, side, bend in ("a", 12, 0), ("b", 12, 0.3), ("c", 9, 0), ("d", 9, 0.3):
        sheet(side, bend=bend)[0].save(tmp_path / f"{name}.obj")
    sheet(12, seed=1)[0].save(tmp_path / "e.ply")
    benchmark = open_benchmark(tmp_path)
    assert (pairs_of(benchmark), benchmark.protocol.name) == (["ab", "ba", "cd", "dc"], "princeton")


def test_a_plain_list_of_files_with_maps_or_landmarks(tmp_path):
    templates = {}
    for seed, name in enumerate("xyz"):
        (tmp_path / name).mkdir()
        shape, templates[name] = sheet(seed=seed)
        shape.save(tmp_path / name / "my scan.ply")
        (tmp_path / name / "my scan.csv").write_text("label,x,y,z\np,0,0,0\nq,1,0,0\nr,0,1,0\n")
    write_numbers(tmp_path / "true.txt", map_between(templates["x"], templates["y"]))
    (tmp_path / "list.csv").write_text("x/my scan.ply,y/my scan.ply,true.txt\nz/my scan.ply,y/my scan.ply\n")
    benchmark = open_benchmark(tmp_path / "list.csv")
    assert pairs_of(benchmark) == ["x/my scany/my scan", "z/my scany/my scan"]
    assert [len(truth.source) for truth in benchmark.truths.values()] == [144, 3]


def test_missing_truth_or_shapes_are_named(tmp_path):
    with pytest.raises(InputError, match="holds no shapes"):
        open_benchmark(tmp_path)
    write_set(tmp_path, "ab")
    (tmp_path / "corres" / "b.vts").unlink()
    with pytest.raises(InputError, match="no two shapes have ground truth"):
        open_benchmark(tmp_path)
    (tmp_path / "pairs.txt").write_text("a b")
    with pytest.raises(InputError, match="a and b have no ground truth"):
        open_benchmark(tmp_path)


def test_too_many_pairs_are_refused_before_any_is_looked_for(tmp_path, monkeypatch):
    for number in range(501):
        (tmp_path / f"{number}.off").touch()
    monkeypatch.delattr(TruthReader, "pair_file")
    with pytest.raises(InputError, match="250,500 pairs"):
        open_benchmark(tmp_path)


def test_a_list_finds_names_whose_accents_macos_took_apart(tmp_path):
    write_set(tmp_path, ["cra\u0302ne", "b"])
    (tmp_path / "pairs.txt").write_text("crâne b\n", "utf-8")
    assert list(open_benchmark(tmp_path).truths) == [("cra\u0302ne", "b")]
