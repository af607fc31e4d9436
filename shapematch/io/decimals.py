"""Plain decimal numbers, parsed eight digits at a time as 64-bit integers. The rest are left to Python."""

import numpy as np

_TENS = 10 ** np.arange(17)
_LAST_BYTES = np.array([2**64 - 2 ** (64 - 8 * count) for count in range(9)], np.uint64)
_EACH_BYTE = 0x0101010101010101
_EXACT_DIGITS = 15  # such a mantissa and its power of ten are exact doubles, so their quotient is correctly rounded
_MARGIN = 16  # bytes before the first word, since digits are read backwards from a word's end
_BLOCK = 16_384  # words; keeps the temporaries in the cache


def parse_numbers(text: bytes, starts: np.ndarray, ends: np.ndarray, kind: type) -> np.ndarray:
    """Each word text[start:end] as `kind`, int or float, would read it; raises what that would raise."""
    values: np.ndarray = np.empty(len(starts), kind)
    for first in range(0, len(starts), _BLOCK):
        block = slice(first, first + _BLOCK)
        piece, shift = text[starts[first] : ends[block][-1]], _MARGIN - starts[first]
        found = values[block]
        others = np.arange(len(found))
        if len(piece) < (_EXACT_DIGITS + 2) * len(found):
            letters = np.frombuffer(bytes(_MARGIN) + piece, np.uint8)
            found[:], is_plain = _parse_plain(letters, starts[block] + shift, ends[block] + shift, kind)
            others = others[~is_plain]
        if len(others) > len(found) // 4:
            found[:] = np.fromiter(map(kind, piece.split()), kind).reshape(len(found))
        else:
            found[others] = [kind(text[starts[first + word] : ends[first + word]]) for word in others.tolist()]
    return values


def _parse_plain(
    letters: np.ndarray, starts: np.ndarray, ends: np.ndarray, kind: type
) -> tuple[np.ndarray, np.ndarray]:
    """Each word's value, and whether it is plain (as -12 and 3.25 are) so that the value holds."""
    is_negative = letters[starts] == ord("-")
    points = ends
    if kind is float and len(found := np.flatnonzero(letters == ord("."))):
        points = found
        if len(found) != len(starts) or ((found < starts) | (found >= ends)).any():
            points = ends.copy()
            points[np.searchsorted(ends, found)] = found
    digit_count = points - starts - is_negative
    values, is_plain = _digits(letters, points, digit_count)
    if points is not ends:
        places = np.maximum(ends - points - 1, 0)
        fraction, is_plain_fraction = _digits(letters, ends, places)
        tens = _TENS[np.minimum(places, 16)]
        values, is_plain, digit_count = (
            (values * tens + fraction) / tens,
            is_plain & is_plain_fraction,
            digit_count + places,
        )
    is_plain &= (digit_count > 0) & (digit_count <= _EXACT_DIGITS)
    return values * (kind(1) - 2 * is_negative) if is_negative.any() else values, is_plain


def _digits(letters: np.ndarray, ends: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The numbers that the `counts` letters before `ends` spell (up to 16 of them), and whether all were digits."""
    values, are_digits = _eight_digits(letters, ends, counts)
    if counts.max() > 8:
        high, high_are_digits = _eight_digits(letters, ends - 8, counts - 8)
        return high * 10**8 + values, are_digits & high_are_digits
    return values, are_digits


def _eight_digits(letters: np.ndarray, ends: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    at_every_byte = np.ndarray(len(letters) - 7, "<u8", letters.data, 0, (1,))
    packed = at_every_byte[ends - 8] ^ np.uint64(ord("0") * _EACH_BYTE)
    packed &= _LAST_BYTES.take(counts, mode="clip")
    are_digits = ((packed + np.uint64((0x7F - 9) * _EACH_BYTE)) | packed) & np.uint64(0x80 * _EACH_BYTE) == 0
    # Neighbouring digits merge into pairs, the pairs into fours, and the fours into one number.
    for bits, mask in (8, 0x00FF00FF00FF00FF), (16, 0x0000FFFF0000FFFF), (32, 0xFFFFFFFF):
        packed *= np.uint64((10 ** (bits // 8) << bits) + 1)
        packed >>= np.uint64(bits)
        packed &= np.uint64(mask)
    return packed.view(np.int64), are_digits
