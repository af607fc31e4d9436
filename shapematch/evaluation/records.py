"""Fingerprints of inputs, and results as JSON."""

import hashlib
import json
import platform
from importlib import metadata
from typing import Any

import numpy as np

from shapematch.io.atomic import PathLike, atomic_output
from shapematch.shape import Shape

FORMAT = 1  # of the JSON files and the results database; raise it too when a measure's definition changes


def digest(*parts: object) -> str:
    """Of arrays, bytes, and anything else by its `repr`."""
    hasher = hashlib.sha256()
    for part in parts:
        data = _bytes_of(part)
        hasher.update(len(data).to_bytes(8) + data)
    return hasher.hexdigest()[:32]


def _bytes_of(part: object) -> bytes:
    if isinstance(part, np.ndarray):
        return part.tobytes()
    return part if isinstance(part, bytes) else repr(part).encode()


def shape_digest(shape: Shape) -> str:
    return digest(shape.vertices, shape.faces)


def versions() -> dict[str, str]:
    libraries = {name: metadata.version(name) for name in ("shapematch", "numpy", "scipy", "numba", "torch")}
    return libraries | {"python": platform.python_version()}


def save_text(path: PathLike, text: str) -> None:
    with atomic_output(path) as scratch:
        scratch.write_bytes(text.encode(errors="replace"))


def save_json(path: PathLike, fields: dict[str, Any]) -> None:
    save_text(path, json.dumps({"format": FORMAT, "versions": versions()} | fields, indent=1, allow_nan=False) + "\n")
