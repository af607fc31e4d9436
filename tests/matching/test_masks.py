import numpy as np
import pytest
from numpy.testing import assert_array_equal

from shapematch import InputError, Shape
from shapematch.matching.prepare.masks import resolve_mask
from shapematch.shape import Groups

NAMES = "Body", "Eye.L", "Eye.R", "hat, red"
DOLL = Shape(np.arange(36.0).reshape(12, 3), np.arange(12).reshape(4, 3), groups=Groups(np.arange(4), NAMES))


@pytest.mark.parametrize(
    ("mask", "parts"),
    [
        ("Body", [0]),
        ("body, Eye.R,", [0, 2]),
        ("!eye*", [0, 3]),
        (["Eye*", "!Eye.L"], [2]),
        ("hat, red", [3]),
        ([1] * 3 + [0] * 9, [0]),
    ],
)
def test_names_choose_their_faces_corners(mask, parts):
    assert_array_equal(resolve_mask(mask, DOLL), np.isin(np.arange(12) // 3, parts))


def test_a_file_holds_a_value_for_each_vertex(tmp_path):
    path = tmp_path / "keep.csv"
    path.write_bytes(b"keep\r\n" + b"0\r\n" * 6 + b"1\r\n" * 6)
    for given in (path, str(path)):
        assert_array_equal(resolve_mask(given, DOLL), np.arange(12) >= 6)


@pytest.mark.parametrize(
    ("mask", "cause"),
    [
        ("Nose", "it has Body, Eye.L"),
        ("lost.txt", "no such file"),
        ("!*", "no surface"),
        (" ,", "empty"),
        ([2] * 12, "True or"),
    ],
)
def test_a_bad_mask_names_its_cause(mask, cause):
    with pytest.raises(InputError, match=cause):
        resolve_mask(mask, DOLL)
