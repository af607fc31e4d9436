import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shapematch.io.checks import Unusable
from shapematch.io.text import Words, format_rows


def test_numbers_are_bit_for_bit_pythons():
    random = np.random.default_rng(0)
    values = random.normal(size=40_000) * 10.0 ** random.integers(-4, 9, 40_000)
    words = [f"{value:.{places}f}" for value, places in zip(values, random.integers(0, 12, len(values)), strict=True)]
    words += ["-0", "-0.0", ".5", "-5.", "+3", "1e-3", "0.30000000000000004", "9007199254740993", "-inf"]
    assert Words(" ".join(words).encode()).numbers().tobytes() == np.array(list(map(float, words))).tobytes()
    whole = values.astype(int).tolist()
    assert Words("\n".join(map(str, whole)).encode()).numbers(int).tolist() == whole


@pytest.mark.parametrize("kind", [int, float])
@settings(max_examples=300)
@given(word=st.text("0199..-+e/:é", min_size=1, max_size=12), company=st.sampled_from(["", "1 2 3 4 5 6 7 "]))
def test_a_word_is_a_number_only_if_python_says_so(kind, word, company):
    words = Words(f"{company}{word} 8".encode())
    try:
        expected = kind(word)
    except ValueError:
        with pytest.raises(Unusable):
            words.numbers(kind)
    else:
        assert words.numbers(kind)[-2] == expected


@settings(max_examples=200)
@given(st.text("1 \t\n", max_size=20))
def test_words_in_each_line(text):
    assert Words(text.encode()).sizes.tolist() == [len(line.split()) for line in text.split("\n") if line.split()]


@given(st.lists(st.tuples(st.floats(), st.floats()), max_size=5))
def test_written_rows_read_back_exactly(pairs):
    lines = [line.split(" ") for line in format_rows("v %r %r\n", np.reshape(pairs, (-1, 2))).decode().splitlines()]
    np.testing.assert_equal([(start, float(x), float(y)) for start, x, y in lines], [("v", *pair) for pair in pairs])
