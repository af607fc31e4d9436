"""Unique rows by hashing, in linear time and in order of first appearance. `numpy.unique` has to sort them."""

import numpy as np

_MIXER = np.uint64(0x9E3779B97F4A7C15)


def distinct_rows(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For (n, k) floats: the index of each distinct row's first appearance, and each row's number among those."""
    keys = np.ascontiguousarray((rows + 0).T).view(f"u{rows.itemsize}")  # adding zero makes -0.0 equal 0.0
    first_equal = np.empty(len(rows), np.int64)
    pending = np.arange(len(rows))
    salt = 0
    # Each slot of the table goes to the earliest row that hashes to it. Rows that collide with another are rehashed.
    while count := len(pending):
        salt += 1
        hashes = np.full(count, salt, np.uint64)
        for column in keys:
            hashes ^= column
            hashes *= _MIXER
            hashes ^= hashes >> np.uint64(29)
        slots = (hashes >> np.uint64(64 - count.bit_length())).view(np.int64)
        table = np.full(1 << count.bit_length(), count)
        np.minimum.at(table, slots, np.arange(count))
        holders = table[slots]
        first_equal[pending] = pending[holders]
        differs = np.logical_or.reduce([column != column[holders] for column in keys])
        pending, keys = pending[differs], keys[:, differs]
    is_first = first_equal == np.arange(len(rows))
    return np.flatnonzero(is_first), (np.cumsum(is_first) - 1)[first_equal]
