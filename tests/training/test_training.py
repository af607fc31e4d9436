import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
import torch
from part_samples import write_shapenet_part

from shapematch.cli import main
from shapematch.errors import InputError
from shapematch.figures import figure
from shapematch.figures.objects import object_cloud
from shapematch.io.manifest import Manifest
from shapematch.training import Settings, folder_groups, procedural_groups, run, train
from shapematch.training.collection import TRAINED_SEEDS
from shapematch.training.examples import build_example
from shapematch.training.objective import PairBatch, SoftSort, slot_loss
from shapematch.transport import device
from shapematch.transport.amortized.network import Network
from shapematch.transport.amortized.solver import couple_batch
from shapematch.transport.amortized.weights import save_network
from shapematch.transport.loss import exact_loss

SHORT = Settings(steps=4, views=2, fresh=True)


@pytest.fixture(autouse=True)
def small_steps(monkeypatch):
    monkeypatch.setattr(run, "PAIRS_A_STEP", 4)


@pytest.fixture(scope="module")
def lamps(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lamps")
    for seed in range(5):
        object_cloud("lamp", seed, 300).shape.save(folder / f"{seed}.ply")
    return folder


def test_the_soft_loss_is_the_gw_loss_of_a_feasible_plan():
    random = np.random.default_rng(0)
    batch = PairBatch([[build_example(object_cloud("chair", seed).shape, False, random) for seed in (0, 1)]], "cpu")
    slots = SoftSort.apply(batch.basis[:, :, :3], batch.weights, 0.1, random)
    plan = (slots[0].T / slots[0].sum(1) @ slots[1]).numpy()
    np.testing.assert_allclose([plan.sum(axis=1), plan.sum(axis=0)], batch.weights, atol=1e-5)
    expected = exact_loss(plan, *batch.distances.double().numpy())
    assert slot_loss(slots, batch.weights, batch.distances).item() == pytest.approx(expected, abs=1e-4)


def test_training_lowers_both_held_out_losses(lamps, tmp_path):
    training = train(folder_groups(lamps), tmp_path, Settings(steps=20, views=2, fresh=True))
    assert training.best.gw_loss < training.checks[0].gw_loss
    assert training.best.twin_loss < training.checks[0].twin_loss
    assert len((tmp_path / "validation.csv").read_text().splitlines()) == 1 + len(training.checks) == 12


def test_an_interrupted_run_ends_as_an_unbroken_one_and_leaves_the_seed_alone(lamps, tmp_path):
    def interrupt(stage, _):
        if stage.startswith("step 2"):
            raise KeyboardInterrupt

    groups, state, stages = folder_groups(lamps), torch.get_rng_state(), []
    whole = train(groups, tmp_path / "whole", SHORT)
    with pytest.raises(KeyboardInterrupt):
        train(groups, tmp_path / "broken", SHORT, progress=interrupt)
    resumed = train(groups, tmp_path / "broken", SHORT, progress=lambda stage, _: stages.append(stage[:6]))
    assert resumed.checks == whole.checks
    assert [stage for stage in stages if stage.startswith("step")] == ["step 3", "step 4"]
    assert torch.equal(state, torch.get_rng_state())


def test_the_cpu_takes_over_from_a_card_that_fails(lamps, tmp_path, monkeypatch):
    def fail_once(stage, _):
        stages.append(stage[:6])
        if stage.startswith("step 2"):
            raise torch.OutOfMemoryError("CUDA out of memory")

    stages, on_cpu = [], run._train
    monkeypatch.setattr(device, "choose_device", lambda name: torch.device("cuda"))
    monkeypatch.setattr(run, "_train", lambda *given: on_cpu(*given[:3], "cpu", given[4]))
    with pytest.warns(UserWarning, match="continuing on the CPU"):
        assert train(folder_groups(lamps), tmp_path, SHORT, progress=fail_once).checks[-1].step == 4
    assert [stage for stage in stages if stage.startswith("step")] == [f"step {step}" for step in range(5)]


def test_another_runs_folder_is_never_overwritten(lamps, tmp_path):
    shapes, output, settings = shutil.copytree(lamps, tmp_path / "shapes"), tmp_path / "run", Settings(1, 2, True)
    kept = train(folder_groups(shapes), output, settings).weights.read_bytes()
    with pytest.raises(InputError, match="differs in steps"):
        train(folder_groups(shapes), output, SHORT)
    object_cloud("lamp", 9, 300).shape.save(shapes / "0.ply")
    with pytest.raises(InputError, match="differs in shapes"):
        train(folder_groups(shapes), output, settings)
    (output / "checkpoint.safetensors").unlink()
    with pytest.raises(InputError, match="no checkpoint"):
        train(folder_groups(shapes), output, settings)
    assert (output / "weights.safetensors").read_bytes() == kept


def test_the_folder_has_a_version_and_readable_settings(lamps, tmp_path):
    (tmp_path / "validation.csv").write_text("mine")
    train(folder_groups(lamps), tmp_path, Settings(1, 2, True))
    saved = json.loads((tmp_path / "settings.json").read_text())["train"]
    assert (saved["version"], saved["steps"], saved["fresh"]) == (2, 1, True)
    assert (tmp_path / "validation.csv").read_text() == "mine"
    Manifest(tmp_path).save_settings("train", saved | {"version": 3})
    with pytest.raises(InputError, match="newer shapematch"):
        train(folder_groups(lamps), tmp_path, Settings(1, 2, True))


def test_a_version_1_folder_resumes(tmp_path):
    """Its checkpoint is rebuilt around the metadata of a real one, since the weights are large."""
    zipfile.ZipFile(Path(__file__).with_name("run-version-1.zip")).extractall(tmp_path)
    (tmp_path / "run").mkdir()
    save_network(
        Network(0), tmp_path / "run/checkpoint.safetensors", **json.loads((tmp_path / "notes.json").read_text())
    )
    stages = []
    done = train(
        folder_groups(tmp_path / "shapes"),
        tmp_path / "run",
        Settings(2, 2, True),
        progress=lambda stage, _: stages.append(stage[:6]),
    )
    assert [check.step for check in done.checks] == [0, 1, 2]
    assert [stage for stage in stages if stage.startswith("step")] == ["step 2"]
    assert train(folder_groups(tmp_path / "shapes"), tmp_path / "run", Settings(2, 2, True)).checks == done.checks


def test_other_files_are_named(lamps, tmp_path):
    shutil.copytree(lamps, tmp_path / "lamps")
    (tmp_path / "lamps" / "sixth.fbx").touch()
    with pytest.warns(UserWarning, match=r"sixth\.fbx"):
        assert [group.name for group in folder_groups(tmp_path)] == ["lamps"]


def test_the_command_tunes_on_meshes_and_its_folder_serves_as_weights(tmp_path, capsys):
    for pose in range(4):
        figure("cat", pose, vertices=300).shape.save(tmp_path / f"cat{pose}.obj")
    with pytest.raises(SystemExit, match="0"):
        main(["train", str(tmp_path), "-o", str(tmp_path / "run"), "--steps", "1", "--views", "2"])
    assert "of 1 in" in capsys.readouterr().out
    points = object_cloud("chair", 0, 200).shape.vertices
    assert couple_batch([(points, points[::-1])], weights=tmp_path / "run")[0].loss < 1e-3


def test_shapenet_keeps_its_splits_and_needs_no_labels(tmp_path):
    shutil.rmtree(write_shapenet_part(tmp_path) / "03001627" / "points_label")
    chairs, _ = folder_groups(tmp_path)
    assert [member.load().name for member in chairs.training] == ["chair0", "chair1", "chair2"]
    assert [member.name for member in chairs.validation] == ["chair3", "chair4"]


def test_procedural_halves_are_apart_and_leave_seeds_for_testing():
    for group in procedural_groups():
        names = [member.name for member in (*group.training, *group.validation)]
        assert len(set(names)) == len(names) == 10 * len(group.validation)
        assert max(int(name.split("-")[1]) for name in names) < TRAINED_SEEDS


def test_folders_that_give_no_pairs_are_refused(tmp_path):
    with pytest.raises(InputError, match="holds no shapes"):
        folder_groups(tmp_path)
    object_cloud("lamp").shape.save(tmp_path / "only.ply")
    with pytest.raises(InputError, match="takes 4 shapes"):
        folder_groups(tmp_path)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda groups: Settings(steps=2.5), "steps"),
        (lambda groups: Settings(views=10**6), "from 2 to 10,000"),
        (lambda groups: Settings(fresh="no"), "True or False"),
        (lambda groups: train("lamps", "run"), "folder_groups"),
        (lambda groups: train([], "run"), "folder_groups"),
        (lambda groups: train(groups, None), "output"),
        (lambda groups: train(groups, "run", {"steps": 1}), "a Settings"),
        (lambda groups: train(groups, groups[0].training[0].path), "is a file"),
    ],
)
def test_bad_arguments_are_named(lamps, call, cause):
    with pytest.raises(InputError, match=cause):
        call(folder_groups(lamps))
