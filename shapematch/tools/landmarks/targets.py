"""Which files are specimens."""

from collections.abc import Iterable
from pathlib import Path
from stat import S_ISDIR

from shapematch.arguments import as_list, as_path
from shapematch.errors import InputError
from shapematch.io import READ_SUFFIXES
from shapematch.io.atomic import PathLike

# In a folder of specimens these are more often landmarks or notes than shapes. Named one by one, they are read.
_NOT_TAKEN_FROM_FOLDERS = {".csv", ".txt", ".pts", ".tri"}


def find_targets(targets: PathLike | Iterable[PathLike]) -> list[Path]:
    paths: dict[str, Path] = {}
    for given in as_list(targets, "targets"):
        target = as_path(given, "targets")
        try:
            found = sorted(filter(is_specimen, target.iterdir())) if S_ISDIR(target.stat().st_mode) else [target]
        except OSError as error:
            raise InputError(f"{target}: cannot be read ({error.strerror}); check its name and permissions") from error
        if not found:
            raise InputError(f"{target}: holds no meshes; give a folder of specimens, or name the files")
        for path in found:
            if (twin := paths.setdefault(path.stem.casefold(), path)).resolve() != path.resolve():
                raise InputError(f"{path}: has the same name as {twin}, so one's landmarks would be lost; rename one")
    if not paths:
        raise InputError("targets: is empty; give at least one file or folder")
    return list(paths.values())


def is_specimen(path: Path) -> bool:
    is_shape = path.suffix.lower() in set(READ_SUFFIXES) - _NOT_TAKEN_FROM_FOLDERS
    return is_shape and not path.name.startswith(".") and not path.is_dir()
