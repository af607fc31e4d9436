"""A binary min-heap in two arrays, for kernels: numba's heapq on tuples is several times slower."""

import numpy as np

from shapematch.jit import Index, Real, kernel


@kernel
def push(keys: np.ndarray, items: np.ndarray, size: Index, key: Real, item: Index) -> Index:
    """Add an entry and return the new size."""
    slot = size
    while slot > 0 and keys[(slot - 1) >> 1] > key:
        parent = (slot - 1) >> 1
        keys[slot], items[slot] = keys[parent], items[parent]
        slot = parent
    keys[slot], items[slot] = key, item
    return size + 1


@kernel
def drop_first(keys: np.ndarray, items: np.ndarray, size: Index) -> Index:
    """Remove the least entry, which is at slot 0, and return the new size."""
    size -= 1
    slot, child = 0, 1
    while child < size:
        child += keys[child + 1] < keys[child]
        if keys[child] >= keys[size]:
            break
        keys[slot], items[slot] = keys[child], items[child]
        slot, child = child, 2 * child + 1
    keys[slot], items[slot] = keys[size], items[size]
    return size
