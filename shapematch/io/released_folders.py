"""What version 0.1 kept in its output folders, as a manifest holds it. The old files are left as they are."""

import itertools
import json
import sqlite3
import zlib
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import numpy as np

from shapematch.io.digest import file_digest

Files = dict[str, str]  # the SHA-256 of each file that is ours, by its name in the folder
Result = tuple[str, dict[str, Any], dict[str, np.ndarray] | None]

_LANDMARK_RECORDS, _BENCHMARK_DATABASE, _CHECKPOINT = (
    ".shapematch/specimens",
    "results.sqlite",
    "checkpoint.safetensors",
)
_BENCHMARK_FILES = "pairs.csv", "run.json", "table.tex", "curves.csv", "curves.pdf", "curves.png", "report.html"
_TRAINING_FILES = _CHECKPOINT, "weights.safetensors", "validation.csv"


def is_released_folder(folder: Path) -> bool:
    return any((folder / name).exists() for name in (_LANDMARK_RECORDS, _BENCHMARK_DATABASE, _CHECKPOINT))


def read_released_folder(folder: Path) -> tuple[Files, Iterable[Result]]:
    parts = _read_landmarks(folder), _read_benchmark(folder), _read_training(folder)
    files = {name: sha256 for own, _ in parts for name, sha256 in own.items()}
    return files, itertools.chain(*(results for _, results in parts))


def _read_landmarks(folder: Path) -> tuple[Files, list[Result]]:
    """A JSON record for the run and one for each specimen, each with the checksums of its files."""
    files, results, records = Files(), list[Result](), folder / _LANDMARK_RECORDS
    for path in [records.with_name("run.json"), *sorted(records.glob("[!.]*.json"))]:
        with suppress(OSError, ValueError, KeyError, TypeError):  # the files of a damaged record count as the user's
            entry = json.loads(path.read_bytes())
            if entry["version"] == 1:
                files |= {"pictures/" * name.endswith(".png") + name: sha for name, sha in entry.pop("files").items()}
                if "mesh" in entry:
                    results.append((f"released-specimen/{path.stem}", entry, None))
    return files, results


def _read_benchmark(folder: Path) -> tuple[Files, Iterable[Result]]:
    path = folder / _BENCHMARK_DATABASE
    if not path.is_file():
        return {}, []
    with suppress(sqlite3.Error), closing(sqlite3.connect(path)) as database:  # or it is someone else's file
        database.execute("SELECT key, score, failure, seconds, timeout, map FROM outcomes LIMIT 1")
        return _as_they_stand(folder, _BENCHMARK_FILES), _outcomes(path)
    return {}, []


def _outcomes(path: Path) -> Iterator[Result]:
    with closing(sqlite3.connect(path)) as database:
        for key, score, failure, seconds, timeout, packed in database.execute("SELECT * FROM outcomes"):
            record = {"score": score and json.loads(score), "failure": failure, "seconds": seconds, "timeout": timeout}
            yield f"outcome/{key}", record, packed and {"map": np.frombuffer(zlib.decompress(packed), "<i4")}


def _read_training(folder: Path) -> tuple[Files, list[Result]]:
    if not (folder / _CHECKPOINT).is_file():
        return {}, []
    from safetensors import SafetensorError, safe_open

    with suppress(SafetensorError, KeyError, ValueError), safe_open(folder / _CHECKPOINT, "numpy") as file:
        identity = json.loads((file.metadata() or {})["identity"])
        return _as_they_stand(folder, _TRAINING_FILES), [("settings/train", identity, None)]
    return {}, []


def _as_they_stand(folder: Path, names: Iterable[str]) -> Files:
    """These runs kept no checksums, and replaced such files whatever they held."""
    return {name: file_digest(folder / name) for name in names if (folder / name).is_file()}
