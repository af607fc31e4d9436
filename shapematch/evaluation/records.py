"""Results as text and JSON files."""

import json
import platform
from importlib import metadata
from typing import Any

from shapematch.io.atomic import PathLike, atomic_output

FORMAT = 1  # of the JSON files; raise it too when a measure's definition changes


def versions() -> dict[str, str]:
    libraries = {name: metadata.version(name) for name in ("shapematch", "numpy", "scipy", "numba", "torch")}
    return libraries | {"python": platform.python_version()}


def save_text(path: PathLike, text: str) -> None:
    with atomic_output(path) as scratch:
        scratch.write_bytes(text.encode(errors="replace"))


def save_json(path: PathLike, fields: dict[str, Any]) -> None:
    save_text(path, json.dumps({"format": FORMAT, "versions": versions()} | fields, indent=1, allow_nan=False) + "\n")
