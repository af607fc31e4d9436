"""What earlier runs wrote into a folder, so that a rerun can tell its own files from the user's."""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np

from shapematch.io.atomic import PathLike, atomic_output, make_folder

VERSION = 1


def digest(*parts: bytes | np.ndarray) -> str:
    hasher = hashlib.sha256()
    for part in parts:
        hasher.update(part if isinstance(part, bytes) else np.ascontiguousarray(part).tobytes())
    return hasher.hexdigest()


class Ledger:
    """A small JSON entry for each specimen and one for the run, in a hidden folder among the outputs."""

    def __init__(self, folder: PathLike) -> None:
        self.folder = make_folder(folder)
        self._entries = make_folder(self.folder / ".shapematch" / "specimens").parent

    def specimen_names(self) -> list[str]:
        return sorted(path.stem for path in (self._entries / "specimens").glob("[!.]*.json"))

    def read(self, specimen: str | None = None) -> dict[str, Any]:
        """Empty when there is none that this version understands: every file then counts as the user's."""
        try:
            entry = json.loads(self._path(specimen).read_bytes())
        except (OSError, ValueError):
            return {}
        return entry if isinstance(entry, dict) and entry.get("version") == VERSION else {}

    def update(self, specimen: str | None = None, written: Path | None = None, **values: Any) -> None:
        """Store `values`, and note that the file `written` is ours as it now stands."""
        entry: dict[str, Any] = {"version": VERSION, "files": {}} | self.read(specimen) | values
        try:
            if written:
                entry["files"][written.name] = digest(written.read_bytes())
            with atomic_output(self._path(specimen)) as scratch:
                scratch.write_text(json.dumps(entry))
        except BaseException:
            if written:  # or the next run would take it for the user's own work
                written.unlink(missing_ok=True)
            raise

    def is_users(self, path: Path, specimen: str | None = None) -> bool:
        """Whether the file exists and is anything but what a run left there."""
        return path.is_file() and self.read(specimen).get("files", {}).get(path.name) != digest(path.read_bytes())

    def _path(self, specimen: str | None) -> Path:
        return self._entries / ("run.json" if specimen is None else f"specimens/{specimen}.json")
