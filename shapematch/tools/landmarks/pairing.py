"""Which landmark of one file is which of another."""

import numpy as np

from shapematch.errors import InputError
from shapematch.io import Landmarks


def points_in_order_of(reference: Landmarks, other: Landmarks) -> np.ndarray:
    """(len(reference), 3) points of `other`, NaN where it has none.

    By label when one file's labels are distinct and all appear once in the other; otherwise by position.
    """
    ours, theirs = set(reference.labels), set(other.labels)
    is_labelled = "" not in ours | theirs and (len(ours), len(theirs)) == (len(reference), len(other))
    if is_labelled and (ours <= theirs or theirs <= ours):
        places = {label: place for place, label in enumerate(other.labels)}
        return np.vstack([other.points, np.full(3, np.nan)])[[places.get(label, -1) for label in reference.labels]]
    if len(reference) != len(other):
        raise InputError(
            f"{other.path or 'landmarks'}: has {len(other)} landmarks but {reference.path or 'the other set'} has "
            f"{len(reference)}, and their labels do not pair them; give the same landmarks in the same order"
        )
    return other.points
