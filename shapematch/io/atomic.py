"""Outputs appear whole or not at all, and never replace an input."""

import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from shapematch.errors import InputError

PathLike = str | os.PathLike[str]


def check_output(path: PathLike, inputs: Iterable[PathLike | None] = ()) -> Path:
    """Refuse an output that cannot or must not be written. Cheap, so call it before long work."""
    path = Path(path)
    if path.is_dir():
        raise InputError(f"{path}: is a folder; give a file name")
    if not path.parent.is_dir():
        raise InputError(f"{path}: the folder {path.parent} does not exist; create it or choose another")
    if path.exists() and any(given and Path(given).exists() and path.samefile(given) for given in inputs):
        raise InputError(f"{path}: is one of the inputs; choose another name for the output")
    return path


def check_outputs(paths: Iterable[PathLike | None], inputs: Iterable[PathLike | None] = ()) -> None:
    """`check_output` for each path that is given; also, no two may be one file."""
    inputs = list(inputs)
    checked = [check_output(path, inputs).resolve() for path in paths if path]
    for path in checked:
        if checked.count(path) > 1:
            raise InputError(f"{path}: is named for two outputs; give each its own name")


@contextmanager
def atomic_output(path: PathLike, inputs: Iterable[PathLike | None] = ()) -> Iterator[Path]:
    """Yield a scratch path with the same suffix; it takes the place of `path` once the block succeeds."""
    path = check_output(path, inputs)
    scratch = path.with_name(f".{secrets.token_hex(6)}{path.suffix}")
    try:
        yield scratch
        scratch.replace(path)
    except OSError as error:
        raise InputError(f"{path}: cannot be written ({error.strerror}); choose another place") from error
    finally:
        if scratch.exists():
            scratch.unlink()
