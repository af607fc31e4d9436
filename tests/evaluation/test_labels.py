import json

import numpy as np
import pytest
from bench_samples import read_pairs
from part_samples import write_shapenet_part

import shapematch
from shapematch import InputError
from shapematch.evaluation import open_benchmark, run_benchmark
from shapematch.evaluation.labels import LabelScore
from shapematch.figures.objects import object_cloud
from shapematch.io.manifest import Manifest
from shapematch.tools.transfer import transfer_labels
from shapematch.transport import Coupling, Space


def test_scores_of_a_known_case():
    """Part 0 has 1 right of a union of 2, part 5 has 2 of 4; the unlabelled vertex does not count."""
    score = LabelScore.of(np.array([0, 5, 5, 5, 9, 0]), np.array([0, 0, 5, 5, 5, -1]))
    assert score == LabelScore(3 / 5, (1 / 2 + 2 / 4) / 2)


def test_labels_are_voted_through_a_coupling():
    plan = np.array([[0.2, 0, 0], [0.2, 0.1, 0], [0.3, 0.2, 0]])
    coupling = Coupling(plan, Space(np.eye(3)), Space(np.eye(3)))
    assert transfer_labels(coupling, ["leg", "leg", "seat"]).tolist() == ["leg", "seat", ""]
    with pytest.raises(InputError, match="plan of 3 rows"):
        transfer_labels(coupling, [1, 2])


def test_shapenet_is_paired_within_the_test_split_of_each_category(tmp_path):
    pairs = list(open_benchmark(write_shapenet_part(tmp_path)).truths)
    assert pairs[:2] == [("Chair/chair5", "Chair/chair6"), ("Chair/chair6", "Chair/chair5")]
    assert len(pairs) == 4


@pytest.fixture
def twins(tmp_path):
    """One chair, and the same with its points in reverse order."""
    folder, chair = tmp_path / "twins", object_cloud("chair", 1, 200)
    folder.mkdir()
    for name, order in ("a", slice(None)), ("b", slice(None, None, -1)):
        shapematch.Shape(chair.shape.vertices[order]).save(folder / f"{name}.ply")
        np.savetxt(folder / f"{name}.labels", chair.labels[order], "%d")
    return folder


def test_a_run_reports_accuracy_and_draws_the_clouds(twins, tmp_path):
    for name, images in ("true", np.arange(200)[::-1]), ("blind", np.arange(200)):
        (tmp_path / name).mkdir()
        for pair in "a_b", "b_a":
            np.savetxt(tmp_path / name / f"{pair}.txt", images, "%d")
    methods, output = [str(tmp_path / "true"), str(tmp_path / "blind")], tmp_path / "run"
    Manifest(output).write_text("curves.png", "an earlier run's")
    results = run_benchmark(twins, output, methods, task="labels", workers=1, seed=np.int64(1), map_direction="forward")
    labels = np.loadtxt(twins / "a.labels")
    assert [total.accuracy for total in results.totals] == [1, (labels == labels[::-1]).mean()]
    assert "mIoU %" in results.summary() and "princeton" not in results.summary()
    assert read_pairs(output)[0]["mean_iou"] == "1.000000"
    assert json.loads((output / "run.json").read_text())["methods"][0]["mean_iou"] == 1
    assert (output / "report.html").read_text().count("data:image/jpeg") == 2 * 4
    assert not (output / "curves.png").exists()


def test_labels_are_the_task_where_a_folder_has_no_other_truth(twins):
    assert open_benchmark(twins).is_labelled
    with pytest.raises(InputError, match="no two shapes have ground truth"):
        open_benchmark(twins, task="geodesic")
    with pytest.raises(InputError, match="are for geodesic errors"):
        open_benchmark(twins, "remeshed", task="labels")


def test_missing_or_fractional_labels_are_named(twins):
    (twins / "b.labels").write_text("0.5\n" * 200)
    with pytest.raises(InputError, match="does not hold part labels"):
        open_benchmark(twins)
    (twins / "b.labels").unlink()
    with pytest.raises(InputError, match=r"add b\.labels"):
        open_benchmark(twins)
