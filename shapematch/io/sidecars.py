"""The files that a mesh file names: materials, pictures and buffers."""

import hashlib
import posixpath
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from shapematch.io.atomic import atomic_output
from shapematch.io.checks import check_size
from shapematch.shape import Texture

_PICTURE_SUFFIXES = {".png", ".jpg", ".jpeg", ".bmp", ".tga", ".tif", ".tiff", ".webp", ".gif"}


def find_sidecar(folder: Path, name: str, may_climb: bool = True) -> Path | None:
    """The file that `name` means, looked for only near the mesh.

    The name comes from someone else's file. An address, an absolute path or a path that climbs more than one folder
    is never followed: its last part is looked for beside the mesh, which is where it is once a model has been moved.
    """
    name = posixpath.normpath(name.strip().strip('"').replace("\\", "/"))
    is_near = ":" not in name and not name.startswith(("/", "../.." if may_climb else ".."))
    for candidate in [name] * is_near + [re.split("[/:]", name)[-1]]:
        try:
            if (path := folder / candidate).is_file():
                check_size(path)
                return path
        except OSError:  # too long for a file's name
            continue
    return None


def read_texture(folder: Path, name: str) -> Texture | None:
    path = find_sidecar(folder, name)
    return Texture(path.read_bytes()) if path and path.suffix.lower() in _PICTURE_SUFFIXES else None


def texture_fields(choices: Sequence[Texture | None], face_choices: np.ndarray) -> dict[str, Any]:
    """A Shape's `textures` and `face_textures`, from each triangle's index into `choices`."""
    used = np.bincount(face_choices, minlength=len(choices)) > 0
    kept = {choice.data: choice for choice, is_used in zip(choices, used, strict=True) if choice and is_used}
    places = {data: place for place, data in enumerate(kept)}
    ids = np.array([places.get(choice.data, -1) if choice else -1 for choice in choices], np.int64)[face_choices]
    return {"textures": tuple(kept.values()), "face_textures": ids if kept and ids.any() else None}


def portable(texture: Texture) -> tuple[bytes, str]:
    """The picture as every program reads it, and "png" or "jpeg"."""
    if texture.data.startswith(b"\xff\xd8"):
        return texture.data, "jpeg"
    return (texture if texture.data.startswith(b"\x89PNG") else Texture.from_image(texture.image)).data, "png"


def write_sidecar(mesh_path: Path, suffix: str, data: bytes) -> str:
    """Write beside the mesh and return the name. Another model may rely on a file that is there, so that one stays."""
    stem = re.sub(r"[^\w.-]", "_", mesh_path.stem)
    path = mesh_path.with_name(stem + suffix)
    if path.exists() and not (path.is_file() and path.read_bytes() == data):
        path = mesh_path.with_name(f"{stem}_{hashlib.sha256(data).hexdigest()[:8]}{suffix}")
    with atomic_output(path) as scratch:
        scratch.write_bytes(data)
    return path.name


def write_textures(mesh_path: Path, textures: Sequence[Texture]) -> list[str]:
    return [
        write_sidecar(mesh_path, ".png" if kind == "png" else ".jpg", data) for data, kind in map(portable, textures)
    ]
