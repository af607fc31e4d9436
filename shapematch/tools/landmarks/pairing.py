"""Which landmark of one file is which of another."""

from dataclasses import replace

import numpy as np

from shapematch.errors import InputError
from shapematch.io import Landmarks
from shapematch.io.landmarks.record import MISSING


def in_order_of(reference: Landmarks, other: Landmarks) -> Landmarks:
    """`other` with the order and labels of `reference`, missing where it has no such landmark.

    By label when one file's labels are distinct and all appear once in the other; otherwise by position.
    """
    ours, theirs = set(reference.labels), set(other.labels)
    points = other.points
    is_labelled = "" not in ours | theirs and (len(ours), len(theirs)) == (len(reference), len(other))
    if is_labelled and (ours <= theirs or theirs <= ours):
        named = dict(zip(other.labels, other.points, strict=True))
        points = np.array([named.get(label, MISSING) for label in reference.labels])
    elif len(reference) != len(other):
        raise InputError(
            f"{other.path or 'landmarks'}: has {len(other)} landmarks but {reference.path or 'the other set'} has "
            f"{len(reference)}, and their labels do not pair them; give the same landmarks in the same order"
        )
    return replace(other, points=points, labels=reference.labels, vertices=None)
