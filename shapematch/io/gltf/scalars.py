"""Scalar fields as vertex attributes, which glTF limits to finite numbers of single precision."""

import numpy as np

from shapematch.io.gltf.document import Json

_EXACT_INTEGERS = 1 << 24
_LARGEST = np.finfo(np.float32).max
_STAND_INS = {"nan": -_LARGEST, "-inf": np.nextafter(-_LARGEST, np.float32(0)), "inf": _LARGEST}


def encode_scalar(name: str, values: np.ndarray) -> tuple[np.ndarray, Json]:
    """(n,) float32, and the note for the mesh's extras that `decode_scalar` restores the field by."""
    note: Json = {"name": name, "whole": values.dtype.kind != "f"}
    finite = np.isfinite(values)
    known = values[finite]
    with np.errstate(over="ignore"):
        stored = values.astype(np.float32)
    if np.abs(known.astype(np.float64)).max(initial=0) > _EXACT_INTEGERS and (note["whole"] or not (known % 1).any()):
        labels, stored[finite] = np.unique(known, return_inverse=True)
        note["labels"] = labels.tolist()
    for word, marks in ("nan", np.isnan(stored)), ("-inf", stored == -np.inf), ("inf", stored == np.inf):
        if marks.any():
            note[word] = float(_STAND_INS[word])
            stored[marks] = note[word]
    return stored, note


def decode_scalar(stored: np.ndarray, note: Json) -> np.ndarray:
    special = {word: stored == np.float32(note[word]) for word in _STAND_INS if word in note}
    values = np.where(np.any(list(special.values()), axis=0), 0, stored) if special else stored
    if "labels" in note:
        values = np.array(note["labels"])[values.astype(np.int64)]
    values = values.astype(np.int64 if note.get("whole", stored.dtype.kind != "f") else np.float64)
    for word, marks in special.items():
        values[marks] = float(word)
    return values
