"""The meshes in a folder, and why each other file is not one."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from shapematch.arguments import as_path
from shapematch.errors import InputError
from shapematch.io.atomic import PathLike
from shapematch.io.files import READ_SUFFIXES

_TABLE_SUFFIXES = ".csv", ".txt", ".pts"
_GIFTI_DATA = ".func.gii", ".shape.gii", ".label.gii", ".time.gii"


@dataclass(frozen=True)
class MeshListing:
    """A folder's meshes and clouds in order of name, and the reason for skipping each other entry."""

    meshes: tuple[Path, ...]
    skipped: Mapping[Path, str]

    def notes(self) -> list[str]:
        """Lines to show the user: one for each reason, which names every file that it applies to."""
        names: dict[tuple[Path, str], list[str]] = {}
        for path, reason in self.skipped.items():
            names.setdefault((path.parent, reason), []).append(path.name)
        return [f"Skipped in {folder} ({reason}): {', '.join(each)}" for (folder, reason), each in names.items()]


def list_meshes(folder: PathLike) -> MeshListing:
    """List what `load` can read in a folder, by suffix alone. Only the system's own files go unmentioned."""
    folder = as_path(folder, "folder")
    try:
        reasons = {path: _reason_to_skip(path) for path in sorted(folder.iterdir()) if not _is_system_file(path)}
    except OSError as error:
        raise InputError(f"{folder}: cannot be listed ({error.strerror}); check its name and permissions") from error
    meshes = tuple(path for path, reason in reasons.items() if not reason)
    return MeshListing(meshes, {path: reason for path, reason in reasons.items() if reason})


def _is_system_file(path: Path) -> bool:
    """macOS puts ._a.ply beside a.ply on other systems' disks."""
    is_hidden = path.name.startswith("." if path.suffix.lower() not in READ_SUFFIXES else "._")
    return is_hidden or path.name.lower() in ("thumbs.db", "desktop.ini", "__macosx")


def _reason_to_skip(path: Path) -> str | None:
    suffix = path.suffix.lower()
    if path.is_dir():
        return "folders are not searched"
    if suffix not in READ_SUFFIXES or path.name.lower().endswith(_GIFTI_DATA):
        return "not in a mesh format"
    if suffix in _TABLE_SUFFIXES:
        return "more often landmarks or notes; name one to read it as a cloud"
    if suffix == ".tri":
        return "read only with its .vert file"
    return "hidden" if path.name.startswith(".") else None
