import json
import os
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from shapematch import InputError, Shape
from shapematch.io.digest import digest, resolve_files
from shapematch.io.manifest import Manifest

TRIANGLE = Shape(np.eye(3), np.array([[0, 1, 2]]))


def save(manifest, size, name="a.ply"):
    with manifest.guard():
        TRIANGLE.with_vertices(size * np.eye(3)).save(manifest.folder / name)
    return manifest.folder / name


def test_only_our_own_unchanged_file_is_replaced(tmp_path):
    first = save(Manifest(tmp_path), 1).read_bytes()
    path = save(Manifest(tmp_path), 2)
    assert path.read_bytes() != first
    path.write_bytes(first)  # the user brings the old one back
    for replace in (lambda: save(Manifest(tmp_path), 3)), lambda: Manifest(tmp_path).check([path]):
        with pytest.raises(InputError, match="did not write it"):
            replace()
    Manifest(tmp_path).remove(path)
    assert path.read_bytes() == first
    assert Manifest(tmp_path).free_name(path).name == "a-2.ply"


def test_a_refusal_leaves_nothing_behind_and_an_equal_file_stays_the_users(tmp_path):
    TRIANGLE.save(path := tmp_path / "a.ply")
    with pytest.raises(InputError, match="did not write it"):
        Manifest(tmp_path).check([path])
    assert Manifest(tmp_path).is_foreign(save(Manifest(tmp_path), 1))
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("is_swapped", [False, True])
def test_a_kill_on_either_side_of_the_swap_leaves_the_file_ours(tmp_path, monkeypatch, is_swapped):
    def killed(scratch, path):
        if is_swapped:
            os.rename(scratch, path)  # noqa: PTH104
        raise KeyboardInterrupt

    path = save(Manifest(tmp_path), 1)
    monkeypatch.setattr(Path, "replace", killed)
    with pytest.raises(KeyboardInterrupt):
        save(Manifest(tmp_path), 2)
    assert path.exists()
    assert not Manifest(tmp_path).is_foreign(path)


def test_results_are_stored_all_or_none_and_move_with_the_folder(tmp_path):
    def interrupted():
        yield "pair/b", {}, None
        raise KeyboardInterrupt

    manifest, name = Manifest(tmp_path / "run"), "\udce9%"
    manifest.put(f"pair/{name}", {"error": 1.5}, {"map": np.arange(3)})
    with pytest.raises(KeyboardInterrupt):
        manifest.put_all(interrupted())
    save(manifest, 1)
    moved = Manifest(manifest.folder.rename(tmp_path / "moved"))
    assert moved.records("pair/") == {name: {"error": 1.5}}
    assert_array_equal(moved.arrays(f"pair/{name}")["map"], [0, 1, 2])
    assert not moved.is_foreign(moved.folder / "a.ply")


def test_settings_can_be_read_by_a_person(tmp_path):
    (tmp_path / "settings.json").write_text("mine")
    path = Manifest(tmp_path).save_settings("bench", {"seed": np.int64(3), "mask": np.ones(5, bool)})
    shown = json.loads(path.read_text())["bench"]
    assert (path.name, shown["seed"], shown["mask"]["kind"]) == ("settings-2.json", 3, "array (5,)")
    assert Manifest(tmp_path).settings("bench") == shown


def test_a_path_on_another_drive_is_stored_whole(tmp_path, monkeypatch):
    def on_another_drive(*paths):
        raise ValueError("path is on mount 'D:', start on mount 'C:'")

    manifest, scan = Manifest(tmp_path / "out"), tmp_path / "a.ply"
    assert manifest.relative(scan) == "../a.ply"
    monkeypatch.setattr(os.path, "relpath", on_another_drive)
    assert manifest.folder / manifest.relative(scan) == scan.resolve()


def test_a_newer_or_damaged_manifest_is_refused(tmp_path):
    Manifest(tmp_path).put("a", {})
    with closing(sqlite3.connect(path := tmp_path / ".shapematch/manifest.sqlite")) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(InputError, match="newer shapematch"):
        Manifest(tmp_path).get("a")
    path.write_text("damaged" * 100)
    with pytest.raises(InputError, match="cannot be used"):
        Manifest(tmp_path).get("a")


def test_digests_follow_content(tmp_path):
    mask = np.ones(5000, bool)
    changed = np.arange(5000) != 2500  # repr shows neither's middle
    different = [mask, changed, mask.astype(int), mask.reshape(50, 100), "1", 1, 1.5, True, None, "None", b"1"]
    different += [["a", "b"], ["ab"], [["a"], "b"], {"a": "b"}, {"b": "a"}, TRIANGLE, TRIANGLE.replace(system="RAS")]
    assert len(set(map(digest, different))) == len(different)
    assert digest({"a": 1, "b": np.arange(3, dtype="i4")}) == digest({"b": np.arange(3), "a": np.int8(1)})
    options = {"mask": str(tmp_path / "mask.txt"), "method": "x" * 5000}
    (tmp_path / "mask.txt").write_text("1")
    before = digest(resolve_files(options))
    (tmp_path / "mask.txt").write_text("0")
    assert digest(resolve_files(options)) != before


def test_released_folders_still_open(tmp_path):
    zipfile.ZipFile(Path(__file__).with_name("released-folders.zip")).extractall(tmp_path)
    (tmp_path / "landmarks/out/b.fcsv").write_text("corrected")
    landmarks, bench, training = (Manifest(tmp_path / name) for name in ("landmarks/out", "benchmark", "training"))
    foreign = [landmarks.is_foreign(landmarks.folder / name) for name in ("a.fcsv", "b.fcsv", "landmarks.csv")]
    assert foreign == [False, True, False]
    assert landmarks.records("released-specimen/")["a"]["mesh"] == "../scans/a.ply"
    key = next(key for key, outcome in bench.records("outcome/").items() if not outcome["failure"])
    assert sorted(bench.arrays(f"outcome/{key}")["map"]) == list(range(25))
    assert not bench.is_foreign(bench.folder / "pairs.csv")
    assert training.settings("train")["steps"] == 4
    assert not training.is_foreign(training.folder / "validation.csv")
