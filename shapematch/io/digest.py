"""Digests by content, which say whether a stored result still holds."""

import hashlib
import os
from collections.abc import Iterator, Mapping, Set
from dataclasses import fields, is_dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from shapematch.errors import InputError
from shapematch.shape import Groups, Shape

_PACKAGE = Path(__file__).parents[1]


def digest(*parts: object) -> str:
    """32 hex digits of the parts' content, the same in any process and on any machine.

    A part is None, a number, text, bytes, an array, a Path (the file's bytes, not its name), a Shape (its geometry,
    system and groups), or a list, tuple, set, dict or dataclass of those.
    """
    hasher = hashlib.sha256()
    for token in _tokens(parts):
        hasher.update(len(token).to_bytes(8))
        hasher.update(token)
    return hasher.hexdigest()[:32]


def file_digest(path: Path) -> str:
    """The SHA-256 of a file, as `sha256sum` prints it."""
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}); check its name and permissions") from error


@cache
def code_digest(*subpackages: str) -> str:
    """Of our own source and shipped weights: all of them, or those of the subpackages named."""
    folders = [_PACKAGE / name for name in subpackages] or [_PACKAGE]
    files = {file.relative_to(_PACKAGE).as_posix(): file for folder in folders for file in folder.rglob("*")}
    # A checkout on Windows has other line ends, and is the same code.
    source = {name: file.read_bytes().replace(b"\r\n", b"\n") for name, file in files.items() if file.suffix == ".py"}
    return digest(source, {name: file for name, file in files.items() if file.suffix == ".safetensors"})


def resolve_files(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options with each text that names a file as a Path, so that a digest covers the file's content."""
    # Path.is_file raises where the text is too long for a name.
    is_file = {name: isinstance(value, str) and os.path.isfile(value) for name, value in options.items()}  # noqa: PTH113
    return {name: Path(value) if is_file[name] else value for name, value in options.items()}


def describe(value: Any) -> Any:
    """A value as JSON holds it and a person can read it. Arrays, files and the like are named by their digests."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, Mapping):
        return {str(name): describe(item) for name, item in value.items()}
    if isinstance(value, list | tuple) and len(value) <= 1000:
        return [describe(item) for item in value]
    if isinstance(value, os.PathLike):
        path = Path(value)
        return {"file": str(path), "sha256": file_digest(path)} if path.is_file() else str(path)
    kind = f"array {value.shape}" if isinstance(value, np.ndarray) else type(value).__name__
    return {"kind": kind, "digest": digest(value)}


def _tokens(value: Any) -> Iterator[bytes]:
    """Each value's kind and size come before it, so that no two different values give the same tokens."""
    if isinstance(value, np.generic):
        value = value.item()
    match value:
        case None | bool() | int() | float():
            yield from (b"number", f"{value}".encode())
        case str():
            yield from (b"text", value.encode(errors="surrogatepass"))
        case bytes():
            yield from (b"bytes", value)
        case os.PathLike():
            yield from (b"file", file_digest(Path(value)).encode())
        case Shape():
            groups = [(each.ids, each.names) for each in value.attributes().values() if isinstance(each, Groups)]
            mask = getattr(getattr(value, "surface", None), "taking_part", None)  # of a prepared shape
            yield from _tokens((value.vertices, value.faces, value.system, groups, mask))
        case Mapping():
            yield b"mapping"
            yield from _tokens(set(map(digest, value.items())))
        case Set():
            yield b"set"
            yield from _tokens(sorted(map(digest, value)))
        case list() | tuple() | range():
            yield f"sequence {len(value)}".encode()
            for item in value:
                yield from _tokens(item)
        case _ if is_dataclass(value):
            members = {field.name: getattr(value, field.name) for field in fields(value) if field.compare}
            yield from _tokens({name: member for name, member in members.items() if not callable(member)})
        case _ if hasattr(value, "tocoo"):  # a sparse matrix
            entries = value.tocoo()
            yield from _tokens((entries.shape, entries.row, entries.col, entries.data))
        case _ if hasattr(value, "__array__"):
            yield from _array_tokens(np.asarray(value))
        case _:
            raise InputError(f"a {type(value).__name__} cannot be compared between runs; give an array or a file")


def _array_tokens(array: np.ndarray) -> Iterator[bytes]:
    yield f"array {array.shape}".encode()
    # The widest type of each kind, so that the platform's default integer does not matter.
    if widest := {"b": "?", "i": "<i8", "u": "<i8", "f": "<f8"}.get(array.dtype.kind):
        yield from (widest.encode(), array.astype(widest, copy=False).tobytes())
    else:
        yield from _tokens(array.tolist())
