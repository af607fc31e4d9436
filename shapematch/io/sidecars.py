"""The files that a mesh file names: materials, pictures and buffers."""

import hashlib
import os
import posixpath
import re
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from functools import reduce
from itertools import chain, count
from pathlib import Path
from typing import Any

import numpy as np

from shapematch.io.atomic import atomic_output
from shapematch.io.checks import check_size
from shapematch.io.conventions import fold_name
from shapematch.shape import Texture

_PICTURE_SUFFIXES = {".png", ".jpg", ".jpeg", ".bmp", ".tga", ".tif", ".tiff", ".webp", ".gif", ".ktx2"}


class SidecarReader:
    """Finds the files that a mesh names, and remembers them."""

    def __init__(self, mesh: Path) -> None:
        self._folder = mesh.absolute().parent
        self.found: tuple[Path, ...] = ()
        self._textures: dict[Path | None, Texture] = {}

    def find(self, name: str, may_climb: bool = True, named_in: Path | None = None) -> Path | None:
        """The file that `name` means, looked for only near the mesh: first from the folder `named_in`, if given.

        The name comes from someone else's file. An address, an absolute path or a path that climbs more than one folder
        is never followed: its last part is looked for beside the mesh, which is where it is once a model has moved.
        """
        name = name.strip().strip('"').replace("\\", "/")
        starts = dict.fromkeys([Path(os.path.relpath(named_in or self._folder, self._folder)).as_posix(), "."])
        last_part = re.split("[/:]", name)[-1]
        for ending in (last_part,) if ":" in name or name.startswith("/") else (name, last_part):
            for candidate in (posixpath.normpath(f"{start}/{ending}") for start in starts):
                with suppress(OSError):  # no such folder, or too long a name
                    is_near = not candidate.startswith("../.." if may_climb else "..")
                    if is_near and (path := reduce(_in_any_case, candidate.split("/"), self._folder)).is_file():
                        if path not in self.found:
                            check_size(path)
                            self.found += (path,)
                        return path
        return None

    def texture(self, name: str, named_in: Path | None = None) -> Texture | None:
        path = self.find(name, named_in=named_in)
        if path and path not in self._textures and path.suffix.lower() in _PICTURE_SUFFIXES:
            self._textures[path] = Texture(path.read_bytes())
        return self._textures.get(path)


def _in_any_case(folder: Path, name: str) -> Path:
    """Models made on Windows or macOS often name their files in another letter case."""
    if (exact := folder / name).exists():
        return exact
    return next((path for path in folder.iterdir() if fold_name(path.name) == fold_name(name)), exact)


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
        """Returns the file's name. It replaces nothing, not even one of ours: another model may rely on that."""
        if data not in self._names:
            stem = f"{self._stem}_{hashlib.sha256(data).hexdigest()[:8]}"
            stems = chain([self._stem, stem], (f"{stem}-{number}" for number in count(2)))
            path = next(path for each in stems if self._is_free(path := self._folder / (each + suffix), data))
            if not path.exists():
                self._pending.enter_context(atomic_output(path)).write_bytes(data)
            self._names[data] = path.name
        return self._names[data]

    def _is_free(self, path: Path, data: bytes) -> bool:
        if path.name in self._names.values():
            return False
        return not os.path.lexists(path) or (path.is_file() and path.read_bytes() == data)

    def texture(self, texture: Texture) -> str:
        data, kind = texture.portable
        return self.write(".png" if kind == "png" else ".jpg", data)
