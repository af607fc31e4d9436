import numpy as np
import pytest
from carried_samples import run_command
from numpy.testing import assert_allclose
from scipy.linalg import orthogonal_procrustes
from scipy.spatial.distance import pdist, squareform
from study_samples import LANDMARKS, blob, moved, read_matrix, read_table, true_match

from shapematch import InputError, Landmarks, Shape, analyze, landmark_specimens, load
from shapematch.tools.analysis import asymmetry, pipeline
from shapematch.tools.analysis.groups import read_groups
from shapematch.tools.collection import correspond_specimens, tasks
from shapematch.tools.landmarks import transfer
from shapematch.tools.study import refit
from shapematch.tools.study.procrustes import principal_components, superimpose
from shapematch.tools.study.review import rank_specimens
from shapematch.tools.study.specimen import Specimen
from shapematch.tools.study.splines import estimate_missing

COUNT = 10
SCORES = np.random.default_rng(0).normal(size=(COUNT, 3)) * [0.15, 0.08, 0.03]
NAMES = [f"s{number}" for number in range(COUNT - 1)] + ["=<b>s9"]


def stand_in(source, target, init=None, **options):
    matched = np.arange(162) != 3 if target.name == "s4" else None
    return init or true_match(source, target, 0.1 if target.name == "bottle" else 0.95, matched)


def mirror_match(source, target, **options):
    ball = blob().vertices
    images = np.linalg.norm(ball[:, None] * [-1, 1, 1] - ball, axis=2).argmin(axis=1)
    return true_match(source, source).from_map(source, target, images)


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """A landmarks run and a collection of specimens that bulge on one side, from a template that does not."""
    root = tmp_path_factory.mktemp("study")
    (root / "scans").mkdir()
    for number, name in enumerate(NAMES):
        moved(blob(SCORES[number], lopsided=0.1), number, 2 + number / 10, number == 1).save(root / f"scans/{name}.ply")
    blob((1, 1, 1)).save(root / "scans/bottle.ply")
    rows = [f"{name}.ply;{'long' if score > 0 else 'short'}" for name, score in zip(NAMES, SCORES[:, 0], strict=True)]
    (root / "groups.csv").write_text("\r\n".join(["Specimen;Snout", *rows]), encoding="utf-8-sig")
    with pytest.MonkeyPatch.context() as patch:
        for module, match in (transfer, stand_in), (tasks, stand_in), (refit, stand_in), (asymmetry, mirror_match):
            patch.setattr(module, "match", match)
        options = {"pictures": False, "workers": 1}
        landmark_specimens([(blob(), blob().vertices[:42])], root / "scans", root / "landmarks", **options)
        correspond_specimens(root / "scans", root / "collection", template=root / "scans/s0.ply", **options)
        yield root, {name: analyze(root / name, root / "groups.csv") for name in ("landmarks", "collection")}


def test_procrustes_and_pca_agree_with_scipy_and_the_covariance():
    points = np.array([moved(blob(scores), n, 1 + n, n == 2).vertices[LANDMARKS] for n, scores in enumerate(SCORES)])
    fitted = superimpose(points, np.arange(COUNT) == 2, blob().vertices[LANDMARKS])
    centred = points - points.mean(axis=1, keepdims=True)
    assert_allclose(fitted.centroid_sizes, np.sqrt((centred**2).sum(axis=(1, 2))))
    pole = fitted.mean / np.linalg.norm(fitted.mean)
    for own, size, motion, raw, found in zip(
        centred, fitted.centroid_sizes, fitted.motions, points, fitted.coordinates, strict=True
    ):
        aligned = own / size @ orthogonal_procrustes(own, pole)[0]
        assert_allclose(motion(raw), aligned, atol=1e-9)
        assert_allclose(found, pole + aligned - (aligned * pole).sum() * pole, atol=1e-9)
    flat, components = fitted.coordinates.reshape(COUNT, -1), principal_components(fitted.coordinates)
    assert_allclose(components.variances[:3], np.linalg.eigvalsh(np.cov(flat.T))[::-1][:3])
    assert_allclose(
        np.tensordot(components.scores, components.loadings, 1) + fitted.mean, fitted.coordinates, atol=1e-8
    )


@pytest.mark.parametrize("flat", [False, True])
def test_a_missing_point_is_estimated_exactly_under_a_similarity(flat):
    reference = blob().vertices[LANDMARKS] * np.where(np.arange(12)[:, None] == 0, 1, [1, 1, 0 if flat else 1])
    true = moved(Shape(reference + [0, 0, 0.3] * (np.arange(12)[:, None] == 0)), 0, 5.0, mirrored=True).vertices
    reference[0, 2] += 0.3
    assert_allclose(estimate_missing(np.r_[[[np.nan] * 3], true[1:]], reference, True), true, atol=1e-5)


@pytest.mark.parametrize("name", ["landmarks", "collection"])
def test_the_tables_hold_the_true_modes_with_sides_reflected(runs, name):
    folder, analysis = runs[0] / name / "analysis", runs[1][name]
    order = [NAMES.index(each) for each in analysis.names]
    assert sorted(order) == list(range(COUNT))  # without the bottle
    scores, coordinates = read_matrix(folder / "pc_scores.csv"), read_matrix(folder / "procrustes.csv")
    design = np.c_[np.ones(COUNT), SCORES[order]]
    assert (np.linalg.lstsq(design, scores[:, :2])[1] < 0.01 * (scores[:, :2] ** 2).sum(axis=0)).all()
    assert_allclose(read_matrix(folder / "distances.csv"), squareform(pdist(coordinates)), atol=1e-7)
    table = read_table(folder / "specimens.csv")
    assert [each for each, row in table.items() if row["mirrored"] == "TRUE"] == ["s1"]
    assert [each for each, row in table.items() if row["estimated"] != "0"] == ["s4"]
    assert "'=<b>s9" in table


@pytest.mark.parametrize("name", ["landmarks", "collection"])
def test_the_maps_show_the_snout_and_the_bulge(runs, name):
    folder, ball = runs[0] / name / "analysis", blob().vertices
    outward = load(folder / "group_difference_1.ply").scalars["outward"]  # short against long
    assert ball[outward.argmin(), 2] > 0.9 * np.linalg.norm(ball[outward.argmin()])  # the mode's bump is along z
    outward = load(folder / "asymmetry.ply").scalars["outward"]
    assert ball[outward.argmax(), 0] > 0.4
    assert ball[outward.argmin(), 0] < -0.4
    assert (runs[1][name].asymmetries > 0).all()


def test_a_slip_in_the_template_is_no_asymmetry_of_the_specimens(tmp_path, monkeypatch):
    monkeypatch.setattr(transfer, "match", stand_in)
    monkeypatch.setattr(asymmetry, "match", mirror_match)
    monkeypatch.setattr(pipeline, "save_report", lambda *given: None)
    for number in range(4):
        blob(SCORES[number] / 3, lopsided=0.5 * (number == 3)).save(tmp_path / f"{number}.ply")
    shape = blob()
    points, corners = shape.vertices[:42].copy(), shape.vertices[shape.faces[(shape.faces == 0).any(axis=1)][0]]
    points[0] = corners.mean(axis=0)
    landmark_specimens([(shape, points)], tmp_path, tmp_path / "out", pictures=False)
    found = analyze(tmp_path / "out", exclude=["3"])
    assert found.names == ["0", "1", "2"]
    assert np.abs(found.directional_asymmetry).max() < 0.05 * np.linalg.norm(points[0] - shape.vertices[0])
    with pytest.raises(InputError, match="no specimen of this run"):
        analyze(tmp_path / "out", exclude=["4"])


def test_the_report_shows_everything_in_a_browser(runs, open_page):
    page = open_page(runs[1]["landmarks"].report)
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 500)") == [True] * 9
    assert page.locator("svg").first.locator(".dot").count() == COUNT
    dot = page.locator("svg").first.locator(".dot", has_text="=<b>s9")
    assert not dot.locator("text").is_visible()
    dot.locator("circle").hover(force=True)
    assert dot.locator("text").is_visible()
    assert "bottle" in page.inner_text("#notes")
    assert page.locator("#review td").all_inner_texts()[:2] == ["bottle", "poor"]
    links = page.evaluate("[...document.links].map(link => link.getAttribute('href'))")
    assert all((runs[1]["landmarks"].report.parent / link).is_file() for link in links)


def test_the_command_refuses_a_folder_with_no_run(tmp_path):
    assert "holds no finished run" in run_command(["analyze", str(tmp_path)])
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "text",
    [
        "001,f\n002,m\nb 3,F\n",
        "Mice of 2020\n\nid\tage\tGroup\n1\t\tf\n2\t5\tm\nB 3\t7\tf\nother\t1\tm\n",
        '"","name","sex"\n"1","scans/001.ply","f"\n"2","002","m"\n"3","b 3","f"\n',
    ],
)
def test_groups_as_people_save_them(tmp_path, text):
    (path := tmp_path / "groups.csv").write_text(text)
    assert read_groups(path, ["001", "002", "b 3"]) == {"001": "f", "002": "m", "b 3": "f"}
    with pytest.raises(InputError, match="no specimen's group"):
        read_groups(path, ["z"])


def test_planted_faults_lead_the_review_among_real_variation():
    rng = np.random.default_rng(0)
    points = [
        moved(blob(rng.normal(size=3) * 0.12), n).vertices[:42] + rng.normal(0, 0.005, (42, 3)) for n in range(40)
    ]
    points[0] = points[0] * 1000
    points[1][7] += 0.15
    points[2][:9] = np.nan
    specimens = [
        Specimen(str(n), "poor" if n == 3 else "new", Landmarks(each), size=4.0, confidence=np.ones(42))
        for n, each in enumerate(points)
    ]
    ranked = rank_specimens(specimens, blob().vertices[:42])
    assert {each.name for each in ranked[:4]} == set("0123")
    assert not any(each.notes for each in ranked[4:])
    by_name = {each.name: each for each in ranked}
    assert "check its units" in by_name["0"].notes[0]
    assert by_name["1"].doubt.argmax() == 7
