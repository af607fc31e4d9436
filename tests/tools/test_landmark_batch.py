"""A folder of specimens. They share one mesh, so that a stand-in for the matcher knows the true map."""

import csv
import os
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from io_samples import POLYGONS, VERTICES, fans
from numpy.testing import assert_allclose, assert_array_equal

from shapematch import InputError, Shape, load_landmarks
from shapematch.cli import main
from shapematch.geometry.closest import closest_points
from shapematch.io import Landmarks
from shapematch.tools.landmarks import landmark_specimens, transfer, transfer_landmarks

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
        return SimpleNamespace(
            transfer_points=lambda points: closest_points(source.vertices, FACES, points) @ target.vertices,
            points=target.vertices,
            mirrored=False,
            confidence=np.full(9, 0.2 if target.name == "odd" else 0.9),
            matched=(np.arange(9) != 4) | (target.name != "roofless"),
        )

    monkeypatch.setattr(transfer, "matching", SimpleNamespace(match=match, prepare=lambda shape: shape))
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
    assert "broken.ply: has no complete PLY header" in capsys.readouterr().out
    found = load_landmarks(study.out / "a.fcsv")
    assert_allclose(found.points, truth(2))
    assert (found.labels, found.system) == (LABELS, "LPS")
    titles, *rows = table(study.out / "landmarks.csv")
    assert titles[:5] == ["specimen", "floor_x", "floor_y", "floor_z", "'=wall_x"]
    assert_allclose(np.array(rows)[:, 1:].astype(float), [truth(2).ravel(), truth(3).ravel()])
    assert [row[0] for row in table(study.out / "review.csv")[1:]] == ["broken", "odd", "a"]
    assert sorted(path.name for path in (study.out / "pictures").iterdir()) == ["a.png", "odd.png"]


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
    os.utime(study.out / "pictures/a.png", (0, 0))
    Landmarks(house(2).vertices[:4], LABELS, "LPS").save(study.out / "a.fcsv")
    study.run(targets=study.scans / "a.ply", pictures=True)
    assert (study.out / "pictures/a.png").read_bytes() != before


def test_an_estimate_that_could_not_be_recorded_is_not_taken_for_a_correction(study, matches):
    (blocked := study.out / ".shapematch/specimens/a.json").mkdir(parents=True)
    assert statuses(study.run())["a"] == "failed"
    blocked.rmdir()
    assert statuses(study.run())["a"] == "new"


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
