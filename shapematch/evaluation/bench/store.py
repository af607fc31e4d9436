"""Every finished pair, in one SQLite file, under a digest of all that it depends on."""

import json
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict
from pathlib import Path

import numpy as np

from shapematch.errors import InputError
from shapematch.evaluation.bench.jobs import Job, Outcome
from shapematch.evaluation.records import FORMAT
from shapematch.evaluation.scores import Score

STORE_NAME = "results.sqlite"


class Store:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def add(self, job: Job, outcomes: list[Outcome]) -> None:
        """In one transaction, so a kill leaves all of the job or none."""
        with self._database:
            for goal, it in zip(job.goals, outcomes, strict=True):
                score = it.score and json.dumps(asdict(it.score))
                packed = None if it.vertex_map is None else zlib.compress(it.vertex_map.astype("<i4").tobytes(), 1)
                failure = it.failure.encode(errors="replace").decode()
                row = goal.key, score, failure, it.seconds, job.settings.timeout, packed
                self._database.execute("REPLACE INTO outcomes VALUES (?, ?, ?, ?, ?, ?)", row)

    def outcomes(self, job: Job) -> list[Outcome] | None:
        """Without their maps. None unless all are there, and would be the same under the job's time limit."""
        found, limit = [], job.settings.timeout
        for goal in job.goals:
            query = "SELECT score, failure, seconds, timeout FROM outcomes WHERE key = ?"
            if not (row := self._database.execute(query, [goal.key]).fetchone()):
                return None
            score, failure, seconds, old_limit = row
            if old_limit != limit and (failure or (seconds or 0) > limit):
                return None
            found.append(Outcome(score and Score.from_dict(json.loads(score)), failure, seconds))
        return found

    def vertex_map(self, key: str) -> np.ndarray:
        (packed,) = self._database.execute("SELECT map FROM outcomes WHERE key = ?", [key]).fetchone()
        return np.frombuffer(zlib.decompress(packed), "<i4").astype(np.int64)


@contextmanager
def open_store(folder: Path) -> Iterator[Store]:
    path = folder / STORE_NAME
    try:
        with closing(sqlite3.connect(path, timeout=60)) as database:
            if database.execute("PRAGMA user_version").fetchone()[0] > FORMAT:
                raise InputError(f"{path}: was written by a newer shapematch; upgrade, or choose another folder")
            database.execute(f"PRAGMA user_version = {FORMAT}")
            columns = "key TEXT PRIMARY KEY, score TEXT, failure TEXT, seconds REAL, timeout REAL, map BLOB"
            database.execute(f"CREATE TABLE IF NOT EXISTS outcomes ({columns})")
            yield Store(database)
    except sqlite3.Error as error:
        raise InputError(f"{path}: cannot be used ({error}); check the disk, or choose another folder") from error
