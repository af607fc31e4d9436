"""An output folder's manifest: which files are ours, and which results are finished.

It upholds one rule for every command: a file whose name the user did not give never replaces a file that we did not
write. It is also what every long job resumes from.
"""

import io
import itertools
import json
import os
import sqlite3
from collections.abc import Container, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from shapematch.arguments import as_path
from shapematch.errors import InputError
from shapematch.io.atomic import PathLike, atomic_output, check_outputs, make_folder, replacing_through
from shapematch.io.digest import describe, file_digest
from shapematch.io.released_folders import is_released_folder, read_released_folder

VERSION = 1
_SCHEMA = (
    "CREATE TABLE files (name TEXT, sha256 TEXT, PRIMARY KEY (name, sha256))",
    "CREATE TABLE results (name TEXT PRIMARY KEY, record TEXT, arrays BLOB)",
    f"PRAGMA user_version = {VERSION}",
)
Record = dict[str, Any]
Arrays = Mapping[str, np.ndarray]


class Manifest:
    """FOLDER/.shapematch/manifest.sqlite, made at the first write. Each change is one transaction.

    It holds no open connection, so threads and processes can share it.
    """

    def __init__(self, folder: PathLike) -> None:
        self.folder = as_path(folder, "folder")
        self._root = self.folder.absolute()
        self._database = self._root / ".shapematch" / "manifest.sqlite"

    # Files

    def is_foreign(self, path: Path) -> bool:
        """Whether something is at `path` other than a file just as we wrote it."""
        if not os.path.lexists(path):
            return False
        written = self._select("SELECT sha256 FROM files WHERE name = ?", self._name(path))
        return not (written and path.is_file() and (file_digest(path),) in written)

    def check(self, paths: Iterable[Path], inputs: Iterable[PathLike | None] = ()) -> None:
        """Refuse derived names that are taken by an input or a foreign file. Call it before long work."""
        taken = [path for path in paths if os.path.lexists(path)]
        check_outputs(taken, inputs)
        for path in taken:
            self._refuse_foreign(path)

    def free_name(self, path: Path) -> Path:
        """`path`, or NAME-2.SUFFIX and so on where that is foreign."""
        numbered = (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))
        return next(each for each in itertools.chain([path], numbered) if not self.is_foreign(each))

    @contextmanager
    def guard(self) -> Iterator[None]:
        """Every file that this thread saves inside the block is recorded as ours, and replaces nothing foreign."""
        with replacing_through(self._replace):
            yield

    def write_text(self, name: str, text: str) -> Path:
        return self.write_bytes(name, text.encode(errors="replace"))

    def write_bytes(self, name: str, data: bytes) -> Path:
        """Write a file of the folder, under the name that `free_name` gives."""
        path = self.free_name(make_folder((self.folder / name).parent) / Path(name).name)
        with self.guard(), atomic_output(path) as scratch:
            scratch.write_bytes(data)
        return path

    def remove(self, path: Path) -> None:
        """Delete an output that is out of date, unless it is foreign."""
        if not self.is_foreign(path):
            path.unlink(missing_ok=True)

    def disown(self, path: Path) -> None:
        """From now on the file is the user's, even if it is just as we wrote it."""
        with self._transaction() as database:
            database.execute("DELETE FROM files WHERE name = ?", [self._name(path)])

    def _refuse_foreign(self, path: Path) -> None:
        if self.is_foreign(path):
            raise InputError(
                f"{path}: would be replaced, but shapematch did not write it, or it has changed since; "
                "move it, or choose another place for the output"
            )

    def _replace(self, scratch: Path, path: Path) -> None:
        name, written = self._name(path), file_digest(scratch)
        if path.is_file() and file_digest(path) == written:
            return  # whoever owns it still does
        self._refuse_foreign(path)
        # Both versions are on record while the file is swapped, so a kill leaves it ours either way.
        with self._transaction() as database:
            database.execute("REPLACE INTO files VALUES (?, ?)", (name, written))
        scratch.replace(path)
        with self._transaction() as database:
            database.execute("DELETE FROM files WHERE name = ? AND sha256 != ?", (name, written))

    def _name(self, path: Path) -> str:
        return _storable(self.relative(path))

    def relative(self, path: Path) -> str:
        """A path to store, which `manifest.folder / text` turns back. It survives moving both together."""
        path = path.parent.resolve() / path.name
        try:
            return Path(os.path.relpath(path, self._root.resolve())).as_posix()
        except ValueError:  # on another Windows drive
            return path.as_posix()

    # Results

    def put(self, name: str, record: Record, arrays: Arrays | None = None) -> None:
        """Store a finished result: what JSON can hold, and any arrays. Put its inputs' digest in its name or record."""
        self.put_all([(name, record, arrays)])

    def put_all(self, results: Iterable[tuple[str, Record, Arrays | None]]) -> None:
        """A kill leaves all of them or none."""
        with self._transaction() as database:
            _insert(database, results)

    def get(self, name: str) -> Record | None:
        rows = self._select("SELECT record FROM results WHERE name = ?", _storable(name))
        return json.loads(rows[0][0])[1] if rows else None

    def records(self, prefix: str = "") -> dict[str, Record]:
        """All whose names start with `prefix`, by the rest of the name."""
        start = _storable(prefix)
        rows = self._select("SELECT record FROM results WHERE substr(name, 1, ?) = ? ORDER BY name", len(start), start)
        return {name.removeprefix(prefix): record for name, record in (json.loads(text) for (text,) in rows)}

    def delete_others(self, prefix: str, kept: Container[str]) -> None:
        """Delete the results whose names start with `prefix`, unless the rest of the name is in `kept`."""
        names = self._select("SELECT name FROM results WHERE substr(name, 1, ?) = ?", len(prefix), prefix)
        self.delete(name for (name,) in names if name.removeprefix(prefix) not in kept)

    def arrays(self, name: str) -> dict[str, np.ndarray]:
        """Those stored with a result; empty if there are none."""
        rows = self._select("SELECT arrays FROM results WHERE name = ? AND arrays NOT NULL", _storable(name))
        return dict(np.load(io.BytesIO(rows[0][0]))) if rows else {}

    def delete(self, names: Iterable[str]) -> None:
        with self._transaction() as database:
            database.executemany("DELETE FROM results WHERE name = ?", [(_storable(name),) for name in names])

    # Settings

    def settings(self, command: str) -> Record | None:
        """What `save_settings` last stored for that command."""
        return self.get(f"settings/{command}")

    def save_settings(self, command: str, settings: Mapping[str, Any]) -> Path:
        """Store them as `describe` gives them, and write settings.json for people to read."""
        self.put(f"settings/{command}", describe(settings))
        shown = {"format": VERSION, "shapematch": metadata.version("shapematch"), **self.records("settings/")}
        return self.write_text("settings.json", json.dumps(shown, indent=1, ensure_ascii=False) + "\n")

    # The database

    def _select(self, query: str, *values: object) -> list[tuple]:
        if not (self._database.exists() or is_released_folder(self._root)):
            return []
        with self._connect() as database:
            return database.execute(query, values).fetchall()

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with self._connect() as database, database:
            yield database

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        if not self._database.exists():
            make_folder(self.folder)
            make_folder(self._database.parent)
        try:
            with closing(sqlite3.connect(self._database, timeout=60)) as database:
                if (version := _version(database)) > VERSION:
                    raise InputError(f"{self.folder}: was written by a newer shapematch; upgrade, or choose another")
                if not version:
                    self._create(database)
                yield database
        except sqlite3.Error as error:
            problem = f"{self._database}: cannot be used ({error}); check the disk, or choose another folder"
            raise InputError(problem) from error

    def _create(self, database: sqlite3.Connection) -> None:
        with database:
            database.execute("BEGIN IMMEDIATE")
            if not _version(database):  # or another process was first
                for statement in _SCHEMA:
                    database.execute(statement)
                files, results = read_released_folder(self._root)
                rows = [(_storable(name), sha256) for name, sha256 in files.items()]
                database.executemany("REPLACE INTO files VALUES (?, ?)", rows)
                _insert(database, results)


def _version(database: sqlite3.Connection) -> int:
    return database.execute("PRAGMA user_version").fetchone()[0]


def _storable(name: str) -> str:
    """SQLite refuses the surrogates that stand for a file name's stray bytes."""
    return name.encode(errors="backslashreplace").decode()


def _insert(database: sqlite3.Connection, results: Iterable[tuple[str, Record, Arrays | None]]) -> None:
    rows = ((_storable(name), json.dumps([name, record]), _packed(arrays)) for name, record, arrays in results)
    database.executemany("REPLACE INTO results VALUES (?, ?, ?)", rows)


def _packed(arrays: Arrays | None) -> bytes | None:
    if not arrays:
        return None
    # Coordinates hardly shrink, and are slow to deflate.
    save = np.savez if any(array.dtype.kind == "f" for array in arrays.values()) else np.savez_compressed
    save(buffer := io.BytesIO(), **arrays)  # type: ignore[arg-type]
    return buffer.getvalue()
