import json
import re
import zipfile
from pathlib import Path

import numpy as np
import pytest
from bench_samples import map_between, read_pairs, sheet, write_numbers, write_set
from PIL import Image

import shapematch
from shapematch import InputError
from shapematch.cli import main
from shapematch.cli.commands.bench import _add_flags
from shapematch.cli.matching_flags import MatchingFlags
from shapematch.evaluation import run_benchmark, write_figure_benchmark
from shapematch.evaluation.bench import tasks
from shapematch.evaluation.bench.benchmark import open_benchmark
from shapematch.evaluation.bench.jobs import HashedShape, RunSettings, Verdict, plan_jobs
from shapematch.evaluation.bench.methods import parse_methods, read_folder_maps
from shapematch.evaluation.bench.results import Row, total_of
from shapematch.evaluation.protocols import PROTOCOLS
from shapematch.evaluation.reports import pictures, writing
from shapematch.evaluation.scores import Accuracy, Score
from shapematch.io.manifest import Manifest
from shapematch.io.maps import Hint

ODD_NAMES = "=1+1", "<img src=x onerror=f()>", r"$a_{%&#^~é"


@pytest.fixture
def no_reports(monkeypatch):
    monkeypatch.setattr(writing, "write_reports", lambda *_: None)


def jobs_for(folder, method, protocol=None, code="", **settings):
    benchmark = open_benchmark(folder, protocol)
    shapes = {name: HashedShape.of(shape) for name, shape in benchmark.shapes.items()}
    return plan_jobs(benchmark, shapes, parse_methods([method])[0], code, RunSettings(**settings), {})


def errors_of(jobs):
    return [found.score.strict.mean for job in jobs for found in tasks.score(job, tasks.solve(job))]


def test_the_command_writes_every_report_and_names_stay_text(tmp_path, capsys, open_page):
    templates, run = write_set(tmp_path / "set", ODD_NAMES, mirrored=True), tmp_path / "run"
    first, second, third = ODD_NAMES
    write_numbers(tmp_path / third / f"{first}_{second}.txt", map_between(templates[first], templates[second]) + 1)
    (tmp_path / "set" / "off" / "d.fbx").touch()
    (tmp_path / third / "typo_x.txt").touch()
    methods = ["-m", "bench_samples:mirrored_match", "-m", str(tmp_path / third), "--map-direction", "forward"]
    with pytest.raises(SystemExit, match="0"):
        main(["bench", str(tmp_path / "set"), "-o", str(run), "--workers", "1", *methods])

    printed = capsys.readouterr().out
    assert "remeshed protocol" in printed
    assert re.search(r"bench_samples:mirrored_match +6 +0 +54\.5\d +0\.00 ", printed)
    assert re.search(re.escape(third) + r"\* +6 +5 +0\.00 +0\.00 +0\.167 ", printed)
    assert "it called 6 of its matches poor, and mirrored 6" in printed
    assert f"Files not used: off/d.fbx, {third}/typo_x.txt." in printed
    rows = read_pairs(run)
    assert (rows[0]["poor"], rows[0]["mirrored"], rows[-1]["poor"]) == ("1", "1", "")
    assert {row["source"] for row in rows} == {"'=1+1", second, third}
    assert [row["status"] for row in rows].count("failed") == 5
    assert float(rows[0]["error"]) == pytest.approx(6 / 11, rel=1e-3)
    saved = json.loads((run / "run.json").read_text())
    assert (saved["versions"]["numpy"], saved["settings"]["shuffle"]) == (np.__version__, True)
    assert saved["methods"][1]["strict"]["curve"] == pytest.approx([1 / 6] * 40)
    assert r"\$a\_\{\%\&\#\textasciicircum{}\textasciitilde{}é{*} & 5 & 0.00" in (run / "table.tex").read_text("utf-8")
    assert np.asarray(Image.open(run / "curves.png")).std() > 10
    assert (run / "curves.pdf").read_bytes().startswith(b"%PDF")
    page = open_page(run / "report.html")
    assert set(ODD_NAMES) <= set(page.locator("td").all_text_contents())
    assert page.evaluate("[...document.images].every(image => image.naturalWidth)")
    captions = page.locator(".pair").first.locator("figcaption")
    assert captions.locator("b").all_text_contents() == ["Source", "bench_samples:mirrored_match", third, "Target"]
    assert "(poor, mirrored)" in captions.nth(1).text_content()
    page.locator("#pairs th", has_text="error").click()
    assert page.locator("#pairs tbody tr").first.locator("td").nth(3).text_content() == "0.00"


def test_shuffling_hides_the_order_even_from_self_pairs(tmp_path):
    for name in "ab":
        sheet(bend=0.001 * (name == "b"))[0].save(tmp_path / f"{name}.off")
    (tmp_path / "pairs.txt").write_text("a b\na a\n")
    assert errors_of(jobs_for(tmp_path, "bench_samples:by_order", shuffle=False)) == [0, 0]
    assert min(errors_of(jobs_for(tmp_path, "bench_samples:by_order"))) > 0.4
    assert errors_of(jobs_for(tmp_path, "bench_samples:nearest")) == [0, 0]


def test_our_method_prepares_each_shape_once_and_inverts_for_the_way_back(tmp_path, monkeypatch):
    folder, prepared, prepare = write_figure_benchmark(tmp_path, "cat", 3, 1000), [], shapematch.prepare
    monkeypatch.setattr(shapematch, "prepare", lambda shape: prepared.append(shape.name) or prepare(shape))
    jobs = jobs_for(folder, "auto")
    errors = errors_of(jobs)
    assert (len(jobs), len(errors), sorted(prepared)) == (3, 6, ["cat-1", "cat-2", "cat-3"])
    assert max(errors) < 0.05
    assert len(jobs_for(folder, "auto", each_way=True)) == len(jobs_for(folder, "auto,refine=False")) == 6


def test_a_key_changes_with_all_that_a_result_depends_on(tmp_path):
    templates = write_set(tmp_path, "ab")

    def keys(method="auto", **changes):
        return {
            direction.pair: direction.key
            for job in jobs_for(tmp_path, method, **changes)
            for direction in job.directions
        }

    usual = keys()
    assert keys(timeout=5) == usual
    assert keys(each_way=True)["a", "b"] == usual["a", "b"]
    others = [keys(each_way=True), keys(seed=1), keys(shuffle=False), keys(code="new"), keys(protocol="princeton")]
    others += [keys("gw"), keys("auto,mirror=True")]
    write_numbers(tmp_path / "corres" / "a.sym.vts", templates["a"] + 1)
    others.append(keys())
    sheet(seed=0, bend=0.1)[0].save(tmp_path / "off" / "a.off")
    others.append(keys())
    assert len({found["b", "a"] for found in [usual, *others]}) == 1 + len(others)


def test_a_rerun_redoes_only_what_changed(tmp_path, monkeypatch, no_reports):
    monkeypatch.chdir(tmp_path)
    write_set(tmp_path / "set")
    (tmp_path / "helper.py").write_text("SHIFT = 0\n")
    code = "def match(a, b):\n    import helper, bench_samples as s\n    return s.nearest(a, b, helper.SHIFT)\n"
    (tmp_path / "mine.py").write_text(code)

    def rerun(**options):
        results = run_benchmark("set", "run", ["mine.py:match"], workers=1, **options)
        return results.reused, round(results.totals[0].strict.mean, 3)

    assert rerun() == (0, 0)
    sheet(seed=2, bend=0.01)[0].save(tmp_path / "set" / "off" / "c.off")
    assert rerun() == (2, 0)
    (tmp_path / "helper.py").write_text("SHIFT = 1 / 11\n")
    assert rerun() == (0, 0.083)


def test_a_run_goes_on_in_a_version_1_folder_and_reports_the_overlap(tmp_path, monkeypatch):
    monkeypatch.setattr(pictures, "draw_worst_pairs", lambda *_: [])
    zipfile.ZipFile(Path(__file__).parents[1] / "io" / "released-folders.zip").extractall(tmp_path)
    templates, run = write_set(tmp_path / "set", "ab"), tmp_path / "benchmark"
    earlier, x = Manifest(run).records("outcome/"), sheet(seed=0)[0].vertices[:, 0]
    write_numbers(tmp_path / "set/corres/a_b.map", np.where(x < 0.25, map_between(templates["a"], templates["b"]), -1))
    results = run_benchmark(tmp_path / "set", run, ["bench_samples:half_overlap"], workers=1, truth_base=0)
    assert (results.totals[0].overlap_iou, results.totals[0].strict.mean) == (0.5, 0)
    assert read_pairs(run)[0]["overlap_iou"] == "0.500000"
    assert "IoU %</th>" in results._repr_html_() and "<td>50.0</td>" in results._repr_html_()
    assert earlier and earlier.items() < Manifest(run).records("outcome/").items()
    assert json.loads((run / "settings.json").read_text())["bench"]["methods"] == ["bench_samples:half_overlap"]


def test_the_matching_flags_reach_our_methods_only():
    flags = MatchingFlags(mirror=True, aligned=True)
    found = [method.options for method in parse_methods(_add_flags(["auto", "auto,mirror=False", "mine:f"], flags))]
    assert found == [{"mirror": True, "init": "aligned"}, {"mirror": False, "init": "aligned"}, {}]
    with pytest.raises(InputError, match="belong to one pair"):
        _add_flags(["auto"], MatchingFlags(source_mask="head"))


def test_cut_pieces_are_drawn_the_way_up_that_their_set_stands():
    whole = shapematch.figures.figure("horse", vertices=1000).shape
    upside_down = whole.with_vertices(whole.vertices * [1, -1, -1])
    assert pictures.find_shared_up([upside_down] * 6).tolist() == [0, -1, 0]
    assert pictures.find_shared_up([upside_down, whole] * 3) is None


def test_a_folder_of_maps_shows_its_conventions_together(tmp_path):
    templates, maps = write_set(tmp_path / "set"), tmp_path / "maps"
    true = map_between(templates["a"], templates["b"])
    write_numbers(maps / "b_a.txt", true + 1)
    write_numbers(maps / "a_to_c.map", np.full(144, 7))
    write_numbers(maps / "b_c.txt", [1, 2, 3])
    arguments = parse_methods([str(maps)])[0], open_benchmark(tmp_path / "set")
    with pytest.raises(InputError, match="add --map-direction"):
        read_folder_maps(*arguments, Hint())
    found = read_folder_maps(*arguments, Hint("backward"))
    assert (found["a", "b"].tolist(), found["c", "a"].tolist()) == (true.tolist(), [6] * 144)
    assert "3 entries" in found["c", "b"]
    assert "no map" in found["b", "a"]


@pytest.mark.parametrize(("protocol", "mean", "auc"), [("remeshed", 0.125, 3 / 8), ("diffusionnet", 0.25, 1 / 3)])
def test_protocols_average_over_points_or_pairs(protocol, mean, auc):
    rules = PROTOCOLS[protocol]
    scores = [Score(protocol, 0, 1, strict=Accuracy.of(errors, rules)) for errors in (np.zeros(3), np.full(1, 0.5))]
    rows = [Row("m", "a", "b", *entry, "", 1, False, "") for entry in zip((3, 1, 4), [*scores, None], strict=True)]
    total = total_of(rows, rules, {})
    assert (total.pairs, total.failed, total.strict.mean, total.strict.auc) == pytest.approx((3, 1, mean, auc))


def test_losses_are_silent_unless_the_match_was_called_poor():
    def row(error, verdict):
        score = Score("princeton", 0, 1, strict=Accuracy.of(np.full(1, error), PROTOCOLS["princeton"]))
        return Row("m", "a", "b", 1, score, "", 1, False, "", verdict)

    sure, poor = Verdict(0.9, False, False), Verdict(0.1, True, False)
    rows = [row(0.3, sure), row(0.3, poor), row(0.2, poor), row(0.07, poor), row(0.01, poor), row(0.01, sure)]
    total = total_of(rows, PROTOCOLS["princeton"], {})
    assert (total.lost, total.silent, total.poor, total.false_alarms) == (3, 1, 4, 1)
    assert [each.flags for each in rows[:2]] == ["lost in silence", "poor"]
    plain = total_of([row(0.3, None)], PROTOCOLS["princeton"], {})
    assert (plain.lost, plain.silent) == (1, None)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"methods": ["best"]}, "not a folder of maps, module:function, or one of auto"),
        ({"methods": ["bench_samples:absent"]}, "cannot be started: AttributeError.*absent"),
        ({"timeout": 0}, "timeout"),
        ({"timeout": "long"}, "timeout"),
        ({"workers": 0}, "workers"),
        ({"workers": 1.5}, "workers"),
        ({"seed": None}, "seed"),
        ({"shuffle": "no"}, "True or False"),
        ({"methods": None}, "give a list"),
        ({"pairs": 3}, "pairs"),
        ({"progress": True}, "progress"),
        ({"redo": "some"}, "failed, all"),
        ({"protocol": "mine"}, "princeton, remeshed"),
    ],
)
def test_bad_options_are_named(tmp_path, options, message):
    write_set(tmp_path / "set")
    with pytest.raises(InputError, match=message):
        run_benchmark(tmp_path / "set", tmp_path / "run", **options)


def test_no_file_of_the_users_is_replaced(tmp_path):
    write_set(tmp_path / "set")
    (tmp_path / "table.tex").write_text("my paper")
    for output, message in (tmp_path, "did not write it"), (tmp_path / "set", "the benchmark itself"):
        with pytest.raises(InputError, match=message):
            run_benchmark(tmp_path / "set", output, ["bench_samples:nearest"])
    assert (tmp_path / "table.tex").read_text() == "my paper"
