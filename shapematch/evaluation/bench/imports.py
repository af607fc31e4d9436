"""Digests of the modules that a user's method imports, so that a change to any of them is noticed."""

import sys
import sysconfig
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path

from shapematch.io.digest import digest

Imports = dict[str, tuple[str, str]]  # by module: its file, from the run's own folder if within it, and its digest

_LIBRARY_FOLDERS = [Path(sysconfig.get_path(kind)) for kind in ("purelib", "platlib")]


@cache
def module_digest(name: str, file: Path) -> str:
    """Of its source when this process first looked, and of its version if it is a library."""
    version = None
    if "." not in name and any(map(file.is_relative_to, _LIBRARY_FOLDERS)):
        with suppress(metadata.PackageNotFoundError):
            version = metadata.version(name)
    return digest(file, version) if file.is_file() else ""


def list_imports(names: Iterable[str], package: str, folder: Path) -> Imports:
    """All of the user's own modules and of `package`; of any other library, only the top one."""
    found = {}
    for name in names:
        top, file = name.partition(".")[0], Path(getattr(sys.modules.get(name), "__dict__", {}).get("__file__") or "")
        is_library = top != package and any(map(file.is_relative_to, _LIBRARY_FOLDERS))
        is_pythons = top in sys.stdlib_module_names and file.is_relative_to(sysconfig.get_path("stdlib"))
        if top != "shapematch" and not is_pythons and not (is_library and top != name) and file.is_absolute():
            stored = file.relative_to(folder) if file.is_relative_to(folder) else file
            found[name] = stored.as_posix(), module_digest(name, file)
    return found


def are_unchanged(imports: Imports, folder: Path) -> bool:
    return all(module_digest(name, folder / file) == stored for name, (file, stored) in imports.items())
