"""Maps and values that have been through a spreadsheet or pandas."""

import pytest
from io_samples import VERTICES, loaded

from shapematch import InputError
from shapematch.io.lists import read_name_rows
from shapematch.io.maps import FORWARD, read_map
from shapematch.io.values import load_values
from shapematch.shape import Shape


def vertex_map(path):
    return read_map(path, 3, 9).vertex_map(FORWARD, 0).tolist()


@pytest.mark.parametrize(
    "text",
    ["5\n#N/A\n8\n", "# A!\n5\nNA # none\n8\n", "0\n5\n-1\n8\n", "0,1\n0,5\n1,-1\n2,8\n", ",0\n0,5\n1,#N/A\n2,8\n"],
)
def test_the_same_map(tmp_path, text):
    assert loaded(tmp_path, "a.csv", text, vertex_map) == [5, -1, 8]


@pytest.mark.parametrize("error", ["#REF!", "#DIV/0!", "#NAME?", "#VALUE!", "#WERT!", "#¡REF!"])
@pytest.mark.parametrize("text", ["{},5\n1,7\n", "0,5\n{},7\n2,8\n", "5\n7\n8\n{}\n"])
def test_a_row_with_an_error_is_not_dropped(tmp_path, text, error):
    with pytest.raises(InputError, match="spreadsheet error"):
        loaded(tmp_path, "a.csv", text.format(error), vertex_map)


def test_an_empty_column_is_not_the_identity_map(tmp_path):
    with pytest.raises(InputError, match="only one"):
        loaded(tmp_path, "a.csv", "source,target\n0,\n1,\n2,\n", vertex_map)


def test_lists_of_names_can_keep_their_columns(tmp_path):
    (path := tmp_path / "a.txt").write_text("# note\na,,b\n,,\n\tc\td\ne  f \n")
    assert read_name_rows(path) == [(2, ["a", "b"]), (4, ["c", "d"]), (5, ["e", "f"])]
    assert read_name_rows(path, keep_empty=True)[:2] == [(2, ["a", "", "b"]), (4, ["", "c", "d"])]


def test_values_under_pandas_title(tmp_path):
    values = loaded(tmp_path, "a.csv", "0\n7\n8\n", lambda path: load_values(path, Shape(VERTICES[:2])))
    assert values.tolist() == [7, 8]
