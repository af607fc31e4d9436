"""Which landmark of one file is which of another."""

import unicodedata
from dataclasses import replace

import numpy as np

from shapematch.errors import InputError
from shapematch.io import Landmarks
from shapematch.io.landmarks.record import MISSING


def in_order_of(reference: Landmarks, other: Landmarks) -> Landmarks:
    """`other` with the order and labels of `reference`, missing where it has no such landmark.

    By label when one file's labels are distinct and all appear once in the other; otherwise by position.
    """
    by_case = not (_plain_labels(reference, False) and _plain_labels(other, False))  # where a and A are two landmarks
    ours, theirs = _plain_labels(reference, by_case), _plain_labels(other, by_case)
    shared = set(ours) & set(theirs)
    if shared and len(shared) == min(len(ours), len(theirs)):
        named = dict(zip(theirs, other.points, strict=True))
        points = np.array([named.get(label, MISSING) for label in ours])
    elif len(reference) != len(other):
        raise InputError(
            f"{other.path or 'landmarks'}: has {len(other)} landmarks but {reference.path or 'the other set'} has "
            f"{len(reference)}, and their labels do not pair them; give the same landmarks in the same order"
        )
    elif [label for label in ours if label in shared] != [label for label in theirs if label in shared]:
        odd = next(label for label, plain in zip(other.labels, theirs, strict=True) if plain not in shared)
        raise InputError(
            f"{other.path or 'landmarks'}: is in another order than {reference.path or 'the other set'}, which has no "
            f"{odd!r}; give both the same labels"
        )
    else:
        points = other.points
    return replace(other, points=points, labels=reference.labels, vertices=None)


def _plain_labels(landmarks: Landmarks, by_case: bool) -> list[str]:
    """Without regard to how accents are stored. There are none where any is empty or repeated."""
    labels = [unicodedata.normalize("NFC", label) for label in landmarks.labels]
    labels = labels if by_case else [label.casefold() for label in labels]
    return labels if all(labels) and len(set(labels)) == len(labels) else []
