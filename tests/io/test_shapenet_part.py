import numpy as np
import pytest
from part_samples import write_shapenet_part

from shapematch.errors import InputError
from shapematch.figures.objects import object_cloud
from shapematch.io.shapenet_part import list_shapenet_part


@pytest.mark.parametrize(("normals", "first_label"), [(False, 1), (True, 12)])
def test_both_releases_give_the_points_labels_and_splits(tmp_path, normals, first_label):
    clouds, made = list_shapenet_part(write_shapenet_part(tmp_path, normals)), object_cloud("lamp", 6, 300)
    assert [cloud.category for cloud in clouds] == 7 * ["Chair"] + 7 * ["Lamp"]
    assert [cloud.split for cloud in clouds[:7]] == 3 * ["train"] + 2 * ["val"] + 2 * ["test"]
    np.testing.assert_allclose(clouds[-1].shape().vertices, made.shape.vertices, atol=1e-5)
    np.testing.assert_array_equal(clouds[-1].labels(), made.labels + first_label)


@pytest.mark.parametrize(
    "text", ["\ufeffChair 03001627\r\n\r\nLamp 03636649", "name,id\nChair,3001627\nLamp,3636649\n"]
)
def test_a_resaved_category_list_reads_the_same(tmp_path, text):
    clean = list_shapenet_part(write_shapenet_part(tmp_path))
    (tmp_path / "synsetoffset2category.txt").write_text(text, encoding="utf-8")
    assert list_shapenet_part(tmp_path) == clean


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("03001627/points_label/chair0.seg", "1\n2\n", "each of the 300 points"),
        ("03001627/points_label/chair0.seg", "0.5\n" * 300, "whole number"),
        ("03001627/points/chair0.pts", "1 2\n", "fewer than 3"),
        ("train_test_split/shuffled_val_file_list.json", "[1, 2]", "not a JSON list"),
        ("synsetoffset2category.txt", "Cap 02954340\n", "names no folder"),
    ],
)
def test_damage_is_named(tmp_path, name, text, cause):
    (write_shapenet_part(tmp_path) / name).write_text(text)
    with pytest.raises(InputError, match=cause):
        list_shapenet_part(tmp_path)[0].labels()
