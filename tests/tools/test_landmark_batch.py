"""A folder of specimens. They share one mesh, so that a stand-in for the matcher knows the true map."""

import csv
import json
import zipfile
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from io_samples import POLYGONS, VERTICES, fans
from numpy.testing import assert_allclose, assert_array_equal
from study_samples import read_matrix, read_table, true_match

from shapematch import InputError, Shape, load_landmarks
from shapematch.cli import main
from shapematch.io import Landmarks
from shapematch.io.manifest import Manifest
from shapematch.tools.landmarks import LandmarkFolder, landmark_specimens, transfer, transfer_landmarks
from shapematch.tools.study import options as match_options

FACES = fans(POLYGONS)
LABELS = "floor", "=wall", "roof", "gable"


def house(size):
    return Shape(VERTICES * [size, 2, 3], FACES, system="LPS")


def truth(size):
    return np.array([0.5, 0.25, 0.25]) @ house(size).vertices[FACES[[0, 2, 4, 6]]]


@pytest.fixture
def matches(monkeypatch):
    """The names of the targets matched so far. One named "roofless" has no counterpart for vertex 4."""
    names = []

    def match(source, target, **options):
        names.append(target.name)
        result = true_match(source, target, 0.1 if target.name == "bottle" else 0.9)
        confidence, matched = np.full(9, 0.2 if target.name == "odd" else 0.9), np.arange(9) != 4
        return replace(result, confidence=confidence, matched=matched | (target.name != "roofless"))

    monkeypatch.setattr(transfer, "match", match)
    monkeypatch.setattr(match_options, "prepare", lambda shape, mask: shape)
    return names


@pytest.fixture
def study(tmp_path):
    (scans := tmp_path / "scans").mkdir()
    house(1).save(tmp_path / "template.ply")
    Landmarks(truth(1), LABELS, "LPS").in_system("RAS").save(tmp_path / "template.fcsv")
    for name, size in ("a", 2), ("odd", 3):
        house(size).save(scans / f"{name}.ply")
    (scans / "notes.txt").write_text("not a specimen")
    template = tmp_path / "template.ply", tmp_path / "template.fcsv"

    def run(templates=(template,), targets=scans, **options):
        return landmark_specimens(templates, targets, tmp_path / "out", **{"pictures": False} | options)

    return SimpleNamespace(run=run, scans=scans, out=tmp_path / "out", template=template)


def statuses(batch):
    return {specimen.name: specimen.status for specimen in batch.specimens}


def table(path):
    return list(csv.reader(path.read_text().splitlines()))


def test_the_command_goes_on_past_a_bad_specimen(study, matches, capsys):
    (study.scans / "broken.ply").write_text("ply\n")
    with pytest.raises(SystemExit) as stop:
        main(["landmarks", "--template", *map(str, study.template), str(study.scans), "-o", str(study.out)])
    assert stop.value.code == 1
    printed = capsys.readouterr().out
    assert "Failed: " in printed.partition("broken.ply")[0]
    assert "notes.txt" in printed
    found = load_landmarks(study.out / "a.fcsv")
    assert_allclose(found.points, truth(2))
    assert (found.labels, found.system) == (LABELS, "LPS")
    titles, *rows = table(study.out / "landmarks.csv")
    assert titles[:5] == ["specimen", "floor_x", "floor_y", "floor_z", "'=wall_x"]
    assert_allclose(np.array(rows)[:, 1:].astype(float), [truth(2).ravel(), truth(3).ravel()])
    assert [row[0] for row in table(study.out / "review.csv")[1:]] == ["broken", "odd", "a"]
    assert sorted(path.name for path in (study.out / "pictures").iterdir()) == ["a.png", "odd.png"]
    assert (study.out / "contact_sheet.png").exists()
    assert set(statuses(study.run(mirror="auto")).values()) == {"unchanged", "failed"}  # Python and the command agree


def test_a_rerun_does_only_what_is_new_or_changed(study, matches):
    study.run()
    before = (study.out / "landmarks.csv").read_text()
    assert statuses(study.run()) == {"a": "unchanged", "odd": "unchanged"}
    assert (matches, (study.out / "landmarks.csv").read_text()) == (["a", "odd"], before)
    house(5).save(study.scans / "a.ply")
    house(6).save(study.scans / "b.ply")
    batch = study.run(targets=[study.scans / "a.ply", study.scans / "b.ply"])
    assert statuses(batch) == {"a": "new", "b": "new", "odd": "unchanged"}
    assert_allclose(load_landmarks(study.out / "a.fcsv").points, truth(5))
    assert set(statuses(study.run([(house(4), truth(4))])).values()) == {"new"}


@pytest.mark.parametrize("name", ["a.fcsv", "a.mrk.json"])
def test_a_corrected_file_is_kept_and_used(study, matches, name):
    study.run()
    corrected = Landmarks(np.r_[house(2).vertices[:1], truth(2)[1:]], LABELS, "LPS")
    corrected.in_system("RAS").save(study.out / name)
    content = (study.out / name).read_bytes()
    for options in {}, {"templates": [(house(4), truth(4))]}, {"suffix": "mrk.json"}:
        assert statuses(study.run(**options))["a"] == "corrected"
        assert (study.out / name).read_bytes() == content
        assert_array_equal(np.array(table(study.out / "landmarks.csv")[1][1:], float), corrected.points.ravel())


def test_a_correction_is_drawn(study, matches):
    study.run(targets=study.scans / "a.ply", pictures=True)
    before = (study.out / "pictures/a.png").read_bytes()
    Landmarks(house(2).vertices[:4], LABELS, "LPS").save(study.out / "a.fcsv")
    study.run(targets=study.scans / "a.ply", pictures=True)
    assert (study.out / "pictures/a.png").read_bytes() != before


def test_a_kill_just_after_a_file_appears_does_not_make_it_a_correction(study, matches, monkeypatch):
    def killed(*arguments, **scores):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(LandmarkFolder, "put_specimen", killed)
        study.run()
    assert (study.out / "a.fcsv").exists()
    assert statuses(study.run())["a"] == "new"


def test_earlier_specimens_stay_when_their_meshes_move_and_the_options_change(study, matches):
    study.run()
    done = study.scans.rename(study.scans.with_name("done"))
    study.scans.mkdir()
    house(5).save(study.scans / "b.ply")
    assert statuses(study.run(mirror=True)) == {"a": "earlier", "odd": "earlier", "b": "new"}
    assert_allclose(read_matrix(study.out / "landmarks.csv"), [truth(size).ravel() for size in (2, 5, 3)])
    assert statuses(study.run(targets=done)) == {"a": "unchanged", "odd": "unchanged", "b": "earlier"}
    (study.out / "b.fcsv").unlink()
    assert set(statuses(study.run(targets=done))) == {"a", "odd"}


def test_a_namesake_gets_a_number_and_a_converted_mesh_does_not(study, matches):
    study.run()
    (other := study.scans.with_name("other")).mkdir()
    Shape(house(7).vertices + 0.3, FACES).save(other / "a.ply")
    Shape(house(3).vertices + 1e-7, FACES).save(other / "odd.obj")
    for _ in range(2):
        assert set(statuses(study.run(targets=other))) == {"a", "a-2", "odd"}
    assert_allclose(load_landmarks(study.out / "a.fcsv").points, truth(2))
    assert_allclose(load_landmarks(study.out / "a-2.fcsv").points, truth(7) + 0.3, atol=1e-6)


def test_a_changed_mask_is_noticed_and_another_format_needs_no_match(study, matches):
    path = study.scans.with_name("mask.txt")
    for mask, expected in ("1" * 9, "new"), ("1" * 9, "unchanged"), ("1" * 8 + "0", "new"):
        path.write_text("\n".join(mask))
        assert statuses(study.run(target_mask=str(path)))["a"] == expected
    assert json.loads((study.out / "settings.json").read_text())["landmarks"]["target_mask"]["file"] == str(path)
    assert statuses(study.run(target_mask=path, suffix="pp"))["a"] == "unchanged"
    assert [file.name for file in study.out.glob("a.*")] == ["a.pp"]


def test_poor_and_mirrored_matches_show_in_the_summary_and_the_table(study, matches):
    house(4).save(study.scans / "bottle.ply")
    Shape(house(2).vertices * [-1, 1, 1], FACES[:, ::-1].copy()).save(study.scans / "left.ply")
    for _ in range(2):
        summary, review = study.run().summary(), read_table(study.out / "review.csv")
        assert "1 poor" in summary
        assert "template): left" in summary
        assert next(iter(review)) == "bottle"
        flags = {name: (row["poor"], row["mirrored"]) for name, row in review.items()}
        assert (flags["bottle"], flags["left"], flags["a"]) == (("TRUE", "FALSE"), ("FALSE", "TRUE"), ("FALSE",) * 2)


def test_a_released_folder_keeps_its_specimens_and_corrections(tmp_path, matches):
    zipfile.ZipFile(Path(__file__).parents[1] / "io/released-folders.zip").extractall(tmp_path)
    root = tmp_path / "landmarks"
    Landmarks(house(3).vertices[:4], LABELS, "LPS").save(root / "out/b.fcsv")
    (root / "scans/a.ply").unlink()
    house(5).save(root / "c.ply")
    batch = landmark_specimens([(root / "template.ply", root / "template.fcsv")], root / "c.ply", root / "out")
    assert statuses(batch) == {"a": "earlier", "b": "corrected", "c": "new"}
    expected = [truth(2), house(3).vertices[:4], truth(5)]
    assert_allclose(read_matrix(root / "out/landmarks.csv"), np.reshape(expected, (3, -1)))


def test_a_correction_saved_through_the_folder_reaches_the_table_and_is_kept(study, matches):
    study.run()
    folder, points = LandmarkFolder(study.out), np.r_[[[np.nan] * 3], truth(2)[1:]]
    assert Manifest(study.out).is_foreign(folder.save_correction("a", points))
    assert_allclose(read_matrix(study.out / "landmarks.csv")[0], points.ravel())
    folder.save_correction("odd", truth(3))  # approved as it was
    assert set(statuses(study.run(mirror=True)).values()) == {"corrected"}


def test_folders_give_templates_and_manual_landmarks(study, matches):
    (known := study.scans.with_name("known")).mkdir()
    for size in 4, 5:
        house(size).save(known / f"t{size}.ply")
        Landmarks(truth(size), LABELS).save(known / f"T{size}.mrk.json")
    Landmarks(np.r_[house(2).vertices[:1], truth(2)[1:]], LABELS).save(known / "a.pp")
    batch = study.run([(known, known)], manual=known)
    error = np.linalg.norm(house(2).vertices[0] - truth(2)[0])
    assert batch.template_names == ("t4", "t5")
    assert_allclose(read_matrix(study.out / "errors.csv"), [[error / 4, error, 0, 0, 0]], atol=1e-5)
    assert float(read_table(study.out / "errors_by_landmark.csv")["floor"]["mean"]) == pytest.approx(error, abs=1e-5)


def test_files_that_no_run_wrote_are_never_replaced(study, matches):
    study.out.mkdir()
    for name in "a.fcsv", "landmarks.csv":
        (study.out / name).write_text("mine")
    assert statuses(study.run()) == {"a": "failed", "odd": "new"}
    assert [(study.out / name).read_text() for name in ("a.fcsv", "landmarks.csv")] == ["mine", "mine"]
    assert table(study.out / "landmarks-2.csv")[1][0] == "odd"


def test_an_output_can_become_a_template(study, matches):
    study.run()
    batch = study.run([study.template, (study.scans / "a.ply", study.out / "a.fcsv")])
    assert statuses(batch) == {"a": "corrected", "odd": "new"}


def test_a_slip_in_one_template_shows_in_its_error_and_the_uncertainty(study, matches):
    slipped = np.r_[house(5).vertices[:1], truth(5)[1:]]
    templates = [study.template, (house(4), Landmarks(truth(4)[::-1], LABELS[::-1])), (house(5), slipped)]
    batch = study.run(templates)
    assert_allclose(batch.left_out_errors[2], np.linalg.norm(slipped - truth(5), axis=1), atol=1e-6)
    found = next(specimen for specimen in batch.specimens if specimen.name == "a")
    assert_allclose(found.landmarks.points, truth(2), atol=1e-4)
    slip = np.linalg.norm(house(2).vertices[0] - truth(2)[0])
    assert_allclose(found.uncertainty, [slip / 3**0.5, 0, 0, 0], atol=1e-4)
    count = len(matches)
    assert_array_equal(study.run(templates).left_out_errors, batch.left_out_errors)
    assert len(matches) == count


def test_missing_landmarks_keep_their_slots(matches):
    known = Landmarks(np.r_[[[np.nan] * 3], truth(1)[1:]], LABELS)
    found = transfer_landmarks([(house(1), known)], replace(house(2), name="roofless")).landmarks
    assert found.present.tolist() == [False, True, False, True]
    assert transfer_landmarks([(house(1), known), (house(3), truth(3))], house(2)).landmarks.present.all()


def test_specimens_of_one_name_are_refused_before_any_work(study, matches):
    house(2).save(study.scans / "A.obj")
    with pytest.raises(InputError, match="same name"):
        study.run()
    assert not matches
