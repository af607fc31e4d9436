"""Which landmark of one file is which of another."""

import unicodedata
from dataclasses import replace

import numpy as np

from shapematch.errors import InputError
from shapematch.io import Landmarks


def in_order_of(reference: Landmarks, other: Landmarks) -> Landmarks:
    """`other` with the order, labels and kinds of `reference`, missing where it has no such landmark.

    By label when one file's labels are distinct and all appear once in the other; otherwise by position, where
    `other` may lack the surface semilandmarks that end the reference.
    """
    by_case = not (_plain_labels(reference, False) and _plain_labels(other, False))  # where a and A are two landmarks
    ours, theirs = _plain_labels(reference, by_case), _plain_labels(other, by_case)
    shared = set(ours) & set(theirs)
    if shared and len(shared) == min(len(ours), len(theirs)):
        places = {label: place for place, label in enumerate(theirs)}
        order = np.array([places.get(label, -1) for label in ours])
    elif len(other) > len(reference) or (reference.kinds[len(other) :] != "surface").any():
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
        order = np.pad(np.arange(len(other)), (0, len(reference) - len(other)), constant_values=-1)
    return replace(
        other,
        points=np.where(order[:, None] < 0, np.nan, other.points[order]),
        labels=reference.labels,
        descriptions=reference.descriptions,
        curves=reference.curves,
        estimated=other.estimated[order],
        vertices=None,
    )


def _plain_labels(landmarks: Landmarks, by_case: bool) -> list[str]:
    """Without regard to how accents are stored. There are none where any is empty or repeated."""
    labels = [unicodedata.normalize("NFC", label) for label in landmarks.labels]
    labels = labels if by_case else [label.casefold() for label in labels]
    return labels if all(labels) and len(set(labels)) == len(labels) else []
