"""What runs inside a worker process. A process serves one method, and keeps the shapes that it has prepared."""

import importlib
import random
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, lru_cache, reduce
from pathlib import Path
from typing import Any

import numpy as np

import shapematch
from shapematch.errors import InputError
from shapematch.evaluation.bench.imports import Imports, list_imports
from shapematch.evaluation.bench.jobs import TILE, Direction, HashedShape, Job, PairOutcome, Prediction, Verdict
from shapematch.evaluation.bench.methods import MethodSpec
from shapematch.evaluation.labels import LabelScore, LabelTruth
from shapematch.evaluation.metric import SurfaceMetric, has_area
from shapematch.evaluation.protocols import PROTOCOLS
from shapematch.evaluation.scores import Score, checked_overlap, measure_map, predicted_overlap
from shapematch.io.digest import code_digest, digest, resolve_files
from shapematch.io.given import checked_map
from shapematch.shape import Shape

_KEPT = 3 * TILE
_WARM_UP_SAMPLES = 6
_modules_before_method: set[str] = set()


@cache
def _import_function(name: str) -> Callable[..., Any]:
    module, _, function = name.rpartition(":")
    if module.endswith(".py"):
        sys.path.insert(0, str(Path(module).parent))
    found = importlib.import_module(Path(module).stem if module.endswith(".py") else module)
    if module.endswith(".py") and not Path(module).samefile(found.__file__ or __file__):
        raise InputError(f"another module is called {found.__name__}; rename the file")
    if not callable(called := reduce(getattr, function.split("."), found)):
        raise InputError(f"{function} is not a function")
    return called


def list_method_imports(method: MethodSpec, folder: Path) -> Imports:
    """All that a user's method has imported so far, whether on loading or while it ran."""
    package = str(getattr(_import_function(method.name), "__module__", "")).partition(".")[0]
    return list_imports(sys.modules.keys() - _modules_before_method, package, folder)


def load_method(method: MethodSpec, folder: Path) -> str:
    """Import it, looking in `folder` first, and return a digest of the code that its results depend on."""
    inputs: dict[str, object] = {}
    if method.kind == "function":
        _modules_before_method.update(sys.modules)
        sys.path.insert(0, str(folder))
        inputs |= {name: source for name, (_, source) in list_method_imports(method, folder).items()}
    elif method.kind == "ours":
        _warm_up(method)
        inputs |= {name: file for name, file in resolve_files(method.options).items() if isinstance(file, Path)}
        if method.name == "amortized":
            from shapematch.transport.amortized.weights import weights_file

            inputs["weights"] = weights_file(method.options.get("weights"))
    return digest(code_digest(), inputs)


def _warm_up(method: MethodSpec) -> None:
    """Compile our kernels, and find bad options, before any pair is timed."""
    across, along = np.mgrid[:36, :36].reshape(2, -1) / 36
    corners = np.arange(36 * 36).reshape(36, 36)[:-1, :-1].reshape(-1, 1)
    faces = np.concatenate([corners + np.array([0, 1, 37]), corners + np.array([0, 37, 36])])
    sheet = Shape(np.column_stack([across, 2 * along, across**2 + along**3]), faces)
    options = method.options if method.name == "auto" else {"samples": _WARM_UP_SAMPLES} | method.options
    options = {name: value for name, value in options.items() if name != "alternative"}  # the sheet may have none
    _ = shapematch.match(sheet, sheet, method.name, **options).inverse().vertex_map


@dataclass(frozen=True, eq=False)
class _Shuffled:
    """The shape as a method sees it: its vertex i is the file's vertex `order[i]`."""

    shape: Shape
    order: np.ndarray
    checksum: str


@lru_cache(_KEPT)
def _shuffle(hashed: HashedShape, seed: tuple[int, int] | None, prepared: bool) -> _Shuffled:
    shape, order = hashed.shape, np.arange(len(hashed.shape.vertices))
    faces = shape.faces.copy()
    if seed is not None:
        shuffler = np.random.default_rng([*seed, int(digest(hashed.name, hashed.digest), 16)])
        order = shuffler.permutation(order)
        turns = (np.arange(3) + shuffler.integers(3, size=(len(faces), 1))) % 3
        faces = np.take_along_axis(np.argsort(order)[faces[shuffler.permutation(len(faces))]], turns, axis=1)
    missing = None if shape.missing is None else shape.missing[order]
    shape = Shape(shape.vertices[order], faces, name=shape.name, path=None if seed else shape.path, missing=missing)
    return _Shuffled(shapematch.prepare(shape) if prepared else shape, order, digest(shape))


def _read_answer(answer: Any, source: _Shuffled, target: _Shuffled) -> Prediction:
    """From a Match, a map, or a map and the source's overlap."""
    given, mask = answer if isinstance(answer, tuple) and len(answer) == 2 else (answer, None)
    images = checked_map(given, source.shape, target.shape, "the map", gaps=True)
    overlap = predicted_overlap(given, images) if mask is None else checked_overlap(mask, source.shape)
    is_match = hasattr(given, "reliability")
    verdict = Verdict(float(given.reliability), bool(given.poor), bool(given.mirrored)) if is_match else None
    places = np.argsort(source.order)
    return Prediction(np.where(images < 0, -1, target.order[images])[places], overlap[places], verdict=verdict)


def _call_function(job: Job, source: _Shuffled, target: _Shuffled) -> object:
    # Seeded for each pair, so that a result does not depend on which pairs the process had before.
    seed = int(digest(job.settings.seed, job.directions[0].pair), 16) % 2**32
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    if "torch" in sys.modules:
        sys.modules["torch"].manual_seed(seed)
    try:
        return _import_function(job.method.name)(source.shape, target.shape, **job.method.options)
    finally:
        if any(digest(side.shape) != side.checksum for side in (source, target)):
            _shuffle.cache_clear()


def solve(job: Job) -> list[Prediction]:
    """One for each direction. Their seconds include any preparing that fell to this job."""
    start, settings, is_ours = time.perf_counter(), job.settings, job.method.kind == "ours"
    # A shape that is paired with itself is shuffled in two ways.
    source, target = (
        _shuffle(hashed, (settings.seed, copy) if settings.shuffle else None, is_ours)
        for hashed, copy in ((job.source, 0), (job.target, int(job.source == job.target)))
    )
    if is_ours:
        options: dict[str, Any] = {"seed": settings.seed} | job.method.options
        match = shapematch.match(source.shape, target.shape, job.method.name, **options)
        found = [_read_answer(match, source, target)]
        found += [_read_answer(match.inverse(), target, source) for _ in job.directions[1:]]
    else:
        found = [_read_answer(_call_function(job, source, target), source, target)]
    seconds = (time.perf_counter() - start) / len(found)
    return [replace(prediction, seconds=seconds) for prediction in found]


@lru_cache(_KEPT)
def _metric(hashed: HashedShape) -> SurfaceMetric:
    return SurfaceMetric(hashed.shape)


def _measure(source: HashedShape, target: HashedShape, found: Prediction, direction: Direction, protocol: str) -> Score:
    if isinstance(truth := direction.truth, LabelTruth):
        labels = LabelScore.of(truth.carried(found.vertex_map), truth.source)
        return Score(protocol, int((found.vertex_map < 0).sum()), None, labels=labels)
    metric = _metric(source) if has_area(source.shape) else None
    return measure_map(metric, _metric(target), found.vertex_map, found.overlap, truth, PROTOCOLS[protocol])


def score(job: Job, predictions: list[Prediction]) -> list[PairOutcome]:
    ways = [(job.source, job.target), (job.target, job.source)]
    return [
        PairOutcome(_measure(*way, found, direction, job.protocol), "", found.seconds, found.vertex_map, found.verdict)
        for way, found, direction in zip(ways, predictions, job.directions, strict=False)
    ]
