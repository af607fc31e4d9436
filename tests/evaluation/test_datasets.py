"""Each public layout in miniature. The shapes are unit sheets that lie on one another, so errors are known."""

import numpy as np
import pytest
from bench_samples import map_between, mirror_image, nearest, sheet, write_numbers
from scipy.io import savemat

from shapematch import InputError, Shape
from shapematch.evaluation import open_benchmark, score_map

SIDE, STEP = 6, 0.2
COUNT = SIDE * SIDE


def write_sheets(folder, names, suffix=".off"):
    """Each in its own vertex order. Returns each one's vertex for each grid point."""
    templates = {}
    for seed, name in enumerate(names):
        shape, templates[name] = sheet(SIDE, seed)
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shape.save(folder / f"{name}{suffix}")
    return templates


def write_rows(path, first, last):
    """The part of the sheet between two of its rows."""
    whole, low, high = sheet(SIDE)[0], first * SIDE, last * SIDE
    path.parent.mkdir(parents=True, exist_ok=True)
    Shape(whole.vertices[low:high], whole.faces[((whole.faces >= low) & (whole.faces < high)).all(axis=1)] - low).save(
        path
    )


def scores(benchmark, method=nearest, **options):
    found = {}
    for pair, truth in benchmark.truths.items():
        source, target = (benchmark.shapes[name] for name in pair)
        found[pair] = score_map(
            source, target, method(source, target, **options), truth, protocol=benchmark.protocol.name
        )
    return found


def errors(benchmark, **options):
    return {pair: pytest.approx(score.strict.mean, abs=1e-6) for pair, score in scores(benchmark, **options).items()}


def flip_errors(benchmark):
    return [(score.strict.mean, score.flip_allowed.mean) for score in scores(benchmark, mirror_image).values()]


SHIFTED = STEP * (SIDE - 1) / SIDE  # the mean error when all but the last row move by one
MIRRORED = pytest.approx((0.6, 0), abs=1e-6)


def test_shrec19_is_scored_against_the_files_name_and_without_shape_40(tmp_path):
    root = tmp_path / "SHREC19_r"
    templates = write_sheets(root / "off", ["1", "2", "40", "44"])
    for i, j in ("1", "2"), ("1", "40"), ("44", "1"):
        write_numbers(root / "corres" / f"{i}_{j}.map", map_between(templates[i], templates[j]) + 1)
    write_numbers(root / "corres" / "1_44.map", np.full(COUNT, templates["44"][0] + 1))  # all onto one corner
    benchmark = open_benchmark(root)
    # From 44 to 1, that corner is asked to be at every vertex of 1: the mean edge path from a corner.
    x, y = np.mgrid[:SIDE, :SIDE] * STEP
    from_corner = (np.abs(x - y) + np.sqrt(2) * np.minimum(x, y)).mean()
    assert errors(benchmark) == {("2", "1"): 0, ("44", "1"): from_corner, ("1", "44"): 0}
    assert (benchmark.protocol.name, benchmark.is_papers_split) == ("remeshed", False)
    assert "not the paper's split" in benchmark.origin
    assert ("1", "2") in open_benchmark(root.rename(tmp_path / "mine")).truths


def test_the_shrec19_track_is_scored_forward_on_its_own_points(tmp_path):
    (tmp_path / "mat").mkdir()
    templates = {}
    for name in "12":
        shape, templates[name] = sheet(SIDE, int(name))
        fields = {"Shape_df": {"VERT": shape.vertices, "TRIV": shape.faces + 1.0}, "name": "person"}
        savemat(tmp_path / "mat" / f"{name}.mat", fields | {"smpl_matches": templates[name][:SIDE] + 1.0})
    write_numbers(tmp_path / "matches" / "FARMgt_txt" / "1_2.txt", map_between(templates["1"], templates["2"]) + 1)
    (tmp_path / "PAIRS_list_SHREC19_connectivity.txt").write_text("1,2\n")
    assert errors(open_benchmark(tmp_path), shift=STEP) == {("1", "2"): STEP}


@pytest.mark.parametrize("repackaged", [False, True])
def test_topkids(tmp_path, repackaged):
    names = [f"kid{number:02}" for number in range(26)]
    templates = write_sheets(tmp_path / "off" if repackaged else tmp_path, names)
    for name in names[1:]:
        true = map_between(templates[name], templates["kid00"]) + 1
        if repackaged:
            write_numbers(tmp_path / "corres" / f"{name}_ref.vts", true)
        else:
            write_numbers(tmp_path / f"{name}_ref.txt", np.c_[np.arange(COUNT) + 1, true])
    null = sheet(SIDE, 0)[0]
    write_numbers(
        tmp_path / ("off" * repackaged) / "kid00_sym.txt", np.c_[np.arange(COUNT), mirror_image(null, null)] + 1
    )
    benchmark = open_benchmark(tmp_path)
    assert errors(benchmark, shift=STEP) == {(name, "kid00"): SHIFTED for name in names[1:]}
    assert flip_errors(benchmark)[0] == MIRRORED
    assert benchmark.is_papers_split and "not the paper's" not in benchmark.origin
    (tmp_path / "few.txt").write_text("kid01 kid00\n")
    assert "not the paper's split" in open_benchmark(tmp_path, pair_list=tmp_path / "few.txt").origin


@pytest.mark.parametrize("repackaged", [False, True])
def test_shrec16_pieces_go_onto_their_wholes(tmp_path, repackaged):
    inner = "off" * repackaged
    templates = write_sheets(tmp_path / "null" / inner, ["cat", "dog"])
    for seed, (part, whole) in enumerate([("cuts", "cat"), ("holes", "dog")]):
        name, true = f"{part}_{whole}_shape_1", templates[whole][: 3 * SIDE]
        write_rows(tmp_path / part / inner / f"{name}.off", 0, 3)
        if repackaged:
            write_numbers(tmp_path / part / "corres" / f"{name}.vts", true + 1)
            continue
        faces = sheet(SIDE, seed)[0].faces
        for ending, vertices in ("", true), ("_sym", templates[whole].reshape(SIDE, SIDE)[::-1].ravel()[: 3 * SIDE]):
            holders = (faces == vertices[:, None, None]).any(axis=2).argmax(axis=1)
            np.savetxt(
                tmp_path / part / f"{name}.baryc_gt{ending}",
                np.c_[holders + 1, 0.1 + 0.7 * (faces[holders] == vertices[:, None])],
            )
    benchmark, cuts = open_benchmark(tmp_path), ("cuts_cat_shape_1", "cat")
    assert errors(benchmark, shift=STEP) == {cuts: STEP, ("holes_dog_shape_1", "dog"): STEP}
    assert (list(benchmark.splits), benchmark.is_papers_split) == (["cuts", "holes"], False)
    assert repackaged or flip_errors(benchmark)[0] == MIRRORED
    assert (
        list(open_benchmark(tmp_path / "cuts").truths) == list(open_benchmark(tmp_path, split="cuts").truths) == [cuts]
    )
    with pytest.raises(InputError, match="choose from cuts, holes"):
        open_benchmark(tmp_path, split="tears")


@pytest.mark.parametrize(
    ("first", "second", "shapes", "suffix"),
    [("cuts_0_cougar_04", "cuts_14_horse_02", "shapes", ".vts"), ("cat-01", "cat-02", "off", ".map")],
)
def test_partial_to_partial_sets_give_the_overlap(tmp_path, first, second, shapes, suffix):
    root = tmp_path / "test"
    write_rows(root / shapes / f"{first}.off", 0, 4)
    write_rows(root / shapes / f"{second}.off", 2, 6)
    shared, none = np.arange(2 * SIDE), np.full(2 * SIDE, -1)
    forward, back = np.r_[none, shared], np.r_[shared + 2 * SIDE, none]
    if suffix == ".map":  # followed by the target's overlap, which here has one more row than the map back
        forward, back = np.r_[forward, back >= 0], np.r_[back, np.arange(4 * SIDE) >= SIDE]
    write_numbers(root / "maps" / f"{first}_{second}{suffix}", forward)
    write_numbers(root / "maps" / f"{second}_{first}{suffix}", back)
    benchmark = open_benchmark(tmp_path)
    assert errors(benchmark) == {(first, second): 0, (second, first): 0}
    assert errors(benchmark, shift=STEP)[first, second] == STEP / np.sqrt(0.6)
    assert [score.overlap_iou for score in scores(benchmark).values()] == [0.75 if suffix == ".map" else 0.5, 0.5]
    assert (benchmark.protocol.name, benchmark.is_papers_split) == ("echomatch", False)


def test_shrec20_pairs_the_markers_that_both_have(tmp_path):
    root, truths = tmp_path / "SHREC20b_lores", tmp_path / "SHREC20b_lores_gts"
    templates = write_sheets(root / "models", ["bear", "cow", "dog"], ".obj")
    (root / "test-sets").mkdir()
    (root / "test-sets" / "test-set0.txt").write_text("bear,cow\n")
    (root / "test-sets" / "test-set1.txt").write_text("dog,cow\n")
    with pytest.raises(InputError, match="unpack SHREC20b_lores_gts"):
        open_benchmark(root)
    truths.mkdir()
    for name, numbers in ("bear", [9, 2, 4]), ("cow", [1, 2, 9, 20]), ("dog", [20, 1, 2, 9]):
        savemat(truths / f"{name}.mat", {"points": np.c_[numbers], "verts": np.c_[templates[name][numbers] + 1.0]})
    benchmark = open_benchmark(tmp_path)
    assert errors(benchmark, shift=STEP) == {("bear", "cow"): STEP, ("dog", "cow"): STEP}
    assert [len(truth.source) for truth in benchmark.truths.values()] == [2, 4]
    assert benchmark.is_papers_split and open_benchmark(root, split="test-set1").is_papers_split


def test_dt4d_crosses_classes_through_their_templates(tmp_path):
    names = ["crypto/run", "crypto/sit", "drake/run", "pumpkinhulk/run", "drake/trained"]
    templates, order = write_sheets(tmp_path / "off", names), np.random.default_rng(0).permutation(COUNT)
    for name in names:
        write_numbers(tmp_path / "corres" / f"{name}.vts", templates[name][order if "drake" in name else ...] + 1)
    write_numbers(tmp_path / "corres" / "cross_category_corres" / "crypto_drake.vts", np.argsort(order) + 1)
    (tmp_path / "test.txt").write_text("\n".join(names[:4]))
    benchmark = open_benchmark(tmp_path)
    assert list(errors(benchmark, shift=STEP).values()) == [SHIFTED] * 7
    assert len(benchmark.splits["intra-class"]) == 5
    assert benchmark.splits["inter-class"] == [("drake/run", "crypto/run"), ("drake/run", "crypto/sit")]


def test_shrec07_stays_within_classes_and_allows_the_flip(tmp_path):
    templates, corners = write_sheets(tmp_path / "Meshes", ["1", "20", "21", "22"]), [0, 30, 5, 35]
    (tmp_path / "Corrs").mkdir()
    for seed, (name, template) in enumerate(templates.items()):
        rows = np.c_[template[corners], sheet(SIDE, seed)[0].vertices[template[corners]]]
        np.savetxt(tmp_path / "Corrs" / f"{name}.vts", rows, "%6d %12g %12g %12g")
    (tmp_path / "Corrs" / "1.sym.info").write_text("0 1\n2 3 \n\n")
    (tmp_path / "Corrs" / "2.sym.info").write_text("0 1 2 3\n")
    benchmark = open_benchmark(tmp_path)
    assert errors(benchmark) == dict.fromkeys([("1", "20"), ("20", "1"), ("21", "22"), ("22", "21")], 0)
    assert flip_errors(benchmark)[1:3] == [pytest.approx((1, 0)), pytest.approx((1, 1))]
    assert (list(benchmark.splits), benchmark.is_papers_split) == (["human", "cup"], False)
    assert len(open_benchmark(tmp_path, all_pairs=True).truths) == 4


@pytest.mark.parametrize("base", [0, 1])
def test_lists_of_corresponding_vertices(tmp_path, base):
    templates, points = write_sheets(tmp_path / "off", "ab"), [*range(COUNT), 7]
    write_numbers(tmp_path / "corres" / "a_b.txt", np.c_[templates["a"][points], templates["b"][points]] + base)
    for protocol in None, "remeshed":
        benchmark = open_benchmark(tmp_path, protocol)
        assert (errors(benchmark), benchmark.notes) == ({("a", "b"): 0}, [])
    assert benchmark.truths["a", "b"].overlap is None
    write_numbers(tmp_path / "corres" / "a_b.txt", [[1, 2], [3, 4]])
    assert "taken to count from 0" in open_benchmark(tmp_path).notes[0]
    assert open_benchmark(tmp_path, truth_base=1).truths["a", "b"].source.tolist() == [0, 2]
