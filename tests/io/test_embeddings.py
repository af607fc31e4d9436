import numpy as np
import pytest
from numpy.testing import assert_array_equal

from shapematch.errors import InputError
from shapematch.io.embeddings import load_embeddings

ROWS = "chat 1 2.5 -3\nété 4e-1 5 6\n"


@pytest.mark.parametrize(
    "text",
    [
        ROWS,
        "2 3\n" + ROWS,
        "\ufeff2 3\r\n" + ROWS.replace("\n", " \r\n"),
        "\n" + ROWS.replace(" ", "\t").replace("\n", "\n\n"),
        ROWS.rstrip(),
        ROWS.replace("\n", "\r"),
    ],
)
def test_text_is_read_however_it_was_saved(tmp_path, text):
    (tmp_path / "a.vec").write_bytes(text.encode())
    table = load_embeddings(tmp_path / "a.vec")
    assert table.words == ("chat", "été")
    assert_array_equal(table, np.float32([[1, 2.5, -3], [0.4, 5, 6]]))


def test_words_may_be_numbers_or_hold_spaces(tmp_path):
    (tmp_path / "a.txt").write_bytes("1984 1 2\n\u00a0 3 4\n. . . 5 6\nnan 7 8\n".encode())
    assert load_embeddings(tmp_path / "a.txt").words == ("1984", "\u00a0", ". . .", "nan")


def test_a_limit_keeps_the_first_rows(tmp_path):
    (tmp_path / "a.vec").write_bytes(f"2 3\n{ROWS}".encode())
    np.save(tmp_path / "a.npy", np.arange(6).reshape(3, 2))
    assert load_embeddings(tmp_path / "a.vec", limit=1).words == ("chat",)
    assert_array_equal(load_embeddings(tmp_path / "a.npy", limit=2).vectors, [[0, 1], [2, 3]])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"\n", "no vectors"),
        (b"3 2\na 1 2\n", "announces 3 words"),
        (b"a 1 2\nb 3\n", "b 3"),
        (b"a 1 2\nb 3 4 5\n", "b 3 4 5"),
        (b"a 1,5 2,5\n", "2 numbers"),
        (b"a 1 nan\n", "NaN"),
        (b"0.5 1.5 2.5\n3.5 4.5 5.5\n", "no words"),
        (b"1 2\na " + np.float32([1, 2]).tobytes(), "word2vec text"),
    ],
)
def test_bad_text_is_refused_with_its_cause(tmp_path, content, cause):
    (tmp_path / "a.vec").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        load_embeddings(tmp_path / "a.vec")


@pytest.mark.parametrize("array", [np.array([[{}]]), np.ones(3), np.array([["a"]])])
def test_a_bad_array_is_refused_and_no_pickle_is_loaded(tmp_path, array):
    np.save(tmp_path / "a.npy", array)
    with pytest.raises(InputError, match=r"a\.npy"):
        load_embeddings(tmp_path / "a.npy")
