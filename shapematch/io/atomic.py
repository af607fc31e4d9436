"""Outputs appear whole or not at all, and never replace an input."""

import os
import secrets
import shutil
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from shapematch.arguments import as_list, as_path
from shapematch.errors import InputError
from shapematch.io.conventions import fold_name

PathLike = str | os.PathLike[str]
_replace: ContextVar[Callable[[Path, Path], object]] = ContextVar("replace", default=os.replace)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Name `path` in whatever the system refuses inside the block."""
    try:
        yield
    except OSError as error:
        # Windows refuses to replace a file that a spreadsheet has open.
        fix = "close it in any other program, or " * isinstance(error, PermissionError) + "choose another place"
        raise InputError(f"{path}: cannot be written ({error.strerror or error}); {fix}") from error


def make_folder(path: PathLike) -> Path:
    """With any that it lies in. It may be there already."""
    path = as_path(path, "folder")
    with writing(path):
        if path.exists() and not path.is_dir():
            raise InputError(f"{path}: is a file; name a folder")
        path.mkdir(parents=True, exist_ok=True)
    _check_writable(path)
    return path


def _check_writable(path: Path) -> None:
    if not os.access(path, os.W_OK):
        raise InputError(f"{path.absolute()}: is read-only; choose another place, or allow writing to it")


def check_output(path: PathLike, inputs: Iterable[PathLike | None] = ()) -> Path:
    """Refuse an output that cannot or must not be written. Cheap, so call it before long work."""
    path = as_path(path)
    if not path.parent.is_dir():
        raise InputError(f"{path}: the folder {path.parent} does not exist; create it or choose another")
    if path.exists():
        if not path.is_file():
            raise InputError(f"{path}: is a {'folder' if path.is_dir() else 'device or pipe'}; give a file name")
        if any(_is_same_file(path, given) for given in as_list(inputs, "inputs") if given is not None):
            raise InputError(f"{path}: is one of the inputs; choose another name for the output")
        _check_writable(path)
    _check_writable(path.parent)
    return path


def _is_same_file(path: Path, other: PathLike) -> bool:
    with suppress(OSError):  # an input that is not there is reported by its reader
        return path.samefile(as_path(other, "inputs"))
    return False


def check_outputs(paths: Iterable[PathLike | None], inputs: Iterable[PathLike | None] = ()) -> None:
    """`check_output` for each path that is given; also, no two may be one file."""
    inputs = list(inputs)
    checked = [os.path.realpath(check_output(path, inputs)) for path in paths if path]
    names = checked if sys.platform == "linux" else list(map(fold_name, checked))
    counts = Counter(names)
    for path, name in zip(checked, names, strict=True):
        if counts[name] > 1:
            raise InputError(f"{path}: is named for two outputs; give each its own name")


@contextmanager
def atomic_output(path: PathLike, inputs: Iterable[PathLike | None] = ()) -> Iterator[Path]:
    """Yield a scratch path with the same suffix; it takes the place of `path` once the block succeeds.

    A link is followed, and a file that is replaced keeps its permissions.
    """
    path = check_output(path, inputs)
    final = Path(os.path.realpath(path))
    scratch = final.with_name(f".{secrets.token_hex(6)}{path.suffix}")
    try:
        with writing(path):
            yield scratch
            with suppress(OSError):  # nothing is replaced, or the disk has no permissions
                shutil.copymode(final, scratch)
            _replace.get()(scratch, final)
    finally:
        with suppress(OSError):
            scratch.unlink()


@contextmanager
def replacing_through(replace: Callable[[Path, Path], object]) -> Iterator[None]:
    """Inside the block, `atomic_output` ends with `replace(scratch, path)`. A manifest sees every writer this way."""
    token = _replace.set(replace)
    try:
        yield
    finally:
        _replace.reset(token)
