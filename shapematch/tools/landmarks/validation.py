"""Checks against landmarks that people placed: errors, and pairs that were swapped."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from shapematch.errors import InputError
from shapematch.geometry.measures import lengths_of
from shapematch.io import Landmarks, load
from shapematch.tools.landmarks.pairing import in_order_of
from shapematch.tools.landmarks.placement import place_landmarks
from shapematch.tools.study.specimen import Specimen

_CLEARLY_NEARER = 3


def find_swaps(own: np.ndarray, expected: np.ndarray) -> list[tuple[int, int]]:
    """The pairs among (k, 3) landmarks of which each lies where the other is expected."""
    gaps = np.nan_to_num(lengths_of(own[:, None] - expected), nan=np.inf)
    errors = np.nan_to_num(lengths_of(own - expected))
    usual = np.median(errors)  # two landmarks closer than this trade places by chance
    is_swap = (_CLEARLY_NEARER * gaps < errors[:, None]) & (errors > _CLEARLY_NEARER * usual)
    return [(int(first), int(second)) for first, second in np.argwhere(np.triu(is_swap & is_swap.T, 1))]


def describe_swaps(owner: str, titles: Sequence[str], swaps: Iterable[tuple[int, int]], witness: str) -> list[str]:
    pairs = ", ".join(f"{titles[first]} and {titles[second]}" for first, second in swaps)
    return [f"{owner} seems to have {pairs} swapped, against {witness}"] * bool(pairs)


def compare_with_manual(
    specimens: Sequence[Specimen], titles: Sequence[str], manual: dict[str, Path | Landmarks]
) -> tuple[dict[str, np.ndarray], list[str]]:
    """(k,) distances to the manual landmarks for each specimen that a match placed, and notes on what seems wrong."""
    errors, swaps, notes = {}, {}, []
    for specimen in sorted(specimens, key=lambda specimen: specimen.name):
        if not (specimen.name in manual and specimen.landmarks and specimen.mesh and specimen.confidence is not None):
            continue
        try:
            placed = in_order_of(specimen.landmarks, place_landmarks(manual[specimen.name], load(specimen.mesh)))
        except InputError as error:
            notes.append(f"Not compared: {error}")
            continue
        errors[specimen.name] = lengths_of(specimen.landmarks.points - placed.points)
        swaps[specimen.name] = find_swaps(placed.points, specimen.landmarks.points)
    counts = Counter(pair for pairs in swaps.values() for pair in pairs)
    shared = [pair for pair, count in counts.items() if count > max(len(swaps) / 2, 1)]
    notes += describe_swaps("The template", titles, shared, "most manual files")
    for name, pairs in swaps.items():
        notes += describe_swaps(name, titles, (pair for pair in pairs if pair not in shared), "the templates")
    return errors, notes
