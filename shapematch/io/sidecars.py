"""The files that a mesh file names: materials, pictures and buffers."""

import hashlib
import posixpath
import re
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np

from shapematch.io.atomic import atomic_output
from shapematch.io.checks import check_size
from shapematch.shape import Texture

_PICTURE_SUFFIXES = {".png", ".jpg", ".jpeg", ".bmp", ".tga", ".tif", ".tiff", ".webp", ".gif"}


class SidecarReader:
    """Finds the files that a mesh names, and remembers them."""

    def __init__(self, mesh: Path) -> None:
        self._folder = mesh.absolute().parent
        self.found: tuple[Path, ...] = ()

    def find(self, name: str, may_climb: bool = True) -> Path | None:
        """The file that `name` means, looked for only near the mesh.

        The name comes from someone else's file. An address, an absolute path or a path that climbs more than one folder
        is never followed: its last part is looked for beside the mesh, which is where it is once a model has moved.
        """
        name = posixpath.normpath(name.strip().strip('"').replace("\\", "/"))
        is_near = ":" not in name and not name.startswith(("/", "../.." if may_climb else ".."))
        last_part = re.split("[/:]", name)[-1]
        for candidate in (name, last_part) if is_near else (last_part,):
            with suppress(OSError):  # no such folder, or too long a name
                if (path := reduce(_in_any_case, candidate.split("/"), self._folder)).is_file():
                    check_size(path)
                    self.found += (path,)
                    return path
        return None

    def texture(self, name: str) -> Texture | None:
        path = self.find(name)
        return Texture(path.read_bytes()) if path and path.suffix.lower() in _PICTURE_SUFFIXES else None


def _in_any_case(folder: Path, name: str) -> Path:
    """Models made on Windows or macOS often name their files in another letter case."""
    if (exact := folder / name).exists():
        return exact
    return next((path for path in folder.iterdir() if path.name.casefold() == name.casefold()), exact)


def texture_fields(choices: Sequence[Texture | None], face_choices: np.ndarray) -> dict[str, Any]:
    """A Shape's `textures` and `face_textures`, from each triangle's index into `choices`."""
    used = np.bincount(face_choices, minlength=len(choices)) > 0
    kept = {choice.data: choice for choice, is_used in zip(choices, used, strict=True) if choice and is_used}
    places = {data: place for place, data in enumerate(kept)}
    ids = np.array([places.get(choice.data, -1) if choice else -1 for choice in choices], np.int64)[face_choices]
    return {"textures": tuple(kept.values()), "face_textures": ids if kept and ids.any() else None}


class SidecarWriter:
    """Writes beside a mesh, under its name. The files appear when `pending` closes without an error."""

    def __init__(self, mesh: Path, pending: ExitStack) -> None:
        self._folder, self._stem, self._pending = mesh.parent, re.sub(r"[^\w.-]", "_", mesh.stem), pending
        self._names: dict[bytes, str] = {}

    def write(self, suffix: str, data: bytes) -> str:
        """Returns the file's name. Another model may rely on a file that is there, so that one stays."""
        if data not in self._names:
            path = self._folder / (self._stem + suffix)
            is_foreign = path.exists() and not (path.is_file() and path.read_bytes() == data)
            if is_foreign or path.name in self._names.values():
                path = path.with_stem(f"{self._stem}_{hashlib.sha256(data).hexdigest()[:8]}")
            self._pending.enter_context(atomic_output(path)).write_bytes(data)
            self._names[data] = path.name
        return self._names[data]

    def texture(self, texture: Texture) -> str:
        data, kind = texture.portable
        return self.write(".png" if kind == "png" else ".jpg", data)
