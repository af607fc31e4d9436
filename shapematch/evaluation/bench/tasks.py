"""What runs inside a worker process. A process serves one method, and keeps the shapes that it has prepared."""

import importlib
import random
import sys
import sysconfig
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache, reduce
from pathlib import Path
from typing import Any

import numpy as np

import shapematch
from shapematch.errors import InputError
from shapematch.evaluation.bench.jobs import TILE, Goal, Job, Specimen
from shapematch.evaluation.bench.methods import Method
from shapematch.evaluation.labels import LabelScore, LabelTruth
from shapematch.evaluation.metric import SurfaceMetric, has_area
from shapematch.evaluation.protocols import PROTOCOLS
from shapematch.evaluation.records import digest, shape_digest
from shapematch.evaluation.scores import Score, measured
from shapematch.io.given import checked_map
from shapematch.shape import Shape

_PACKAGE = Path(shapematch.__file__).parent
_KEPT = 3 * TILE
_WARM_UP_SAMPLES = 6


@cache
def _function(name: str) -> Callable[..., Any]:
    module, _, function = name.rpartition(":")
    if module.endswith(".py"):
        sys.path.insert(0, str(Path(module).parent))
    found = importlib.import_module(Path(module).stem if module.endswith(".py") else module)
    if module.endswith(".py") and not Path(module).samefile(found.__file__ or _PACKAGE):
        raise InputError(f"another module is called {found.__name__}; rename the file")
    if not callable(called := reduce(getattr, function.split("."), found)):
        raise InputError(f"{function} is not a function")
    return called


def _imported_code(name: str) -> list[object]:
    """The source of the function's module and of the user's others that it imports; libraries by their versions."""
    before = set(sys.modules)
    home = getattr(_function(name), "__module__", None)
    installed = [_PACKAGE, *(Path(sysconfig.get_path(kind)) for kind in ("stdlib", "purelib", "platlib"))]
    parts: list[object] = []
    for module in sorted(sys.modules.keys() - before):
        fields = getattr(sys.modules[module], "__dict__", {})
        file = Path(fields.get("__file__") or "")
        if file.is_file() and (module == home or not any(map(file.is_relative_to, installed))):
            parts.append(file.read_bytes())
        elif "." not in module and isinstance(version := fields.get("__version__"), str):
            parts.append((module, version))
    return parts


def load_method(method: Method, folder: str) -> str:
    """Import it, looking in `folder` first, and return a digest of the code that its results depend on."""
    sys.path.insert(0, folder)
    parts = ("geometry",) if method.kind == "maps" else ("geometry", "transport", "matching")
    files = sorted(file for part in parts for file in (_PACKAGE / part).rglob("*"))
    ours = [file.read_bytes() for file in files if file.suffix in (".py", ".safetensors")]
    if method.kind == "ours" and method.name == "amortized":
        from shapematch.transport.amortized.weights import weights_file

        ours.append(weights_file(method.options.get("weights")).read_bytes())
    return digest(*ours, *(_imported_code(method.name) if method.kind == "function" else ()))


def warm_up(method: Method) -> None:
    """Compile our kernels, and find bad options, before any pair is timed."""
    across, along = np.mgrid[:36, :36].reshape(2, -1) / 36
    corners = np.arange(36 * 36).reshape(36, 36)[:-1, :-1].reshape(-1, 1)
    faces = np.concatenate([corners + np.array([0, 1, 37]), corners + np.array([0, 37, 36])])
    sheet = Shape(np.column_stack([across, 2 * along, across**2 + along**3]), faces)
    options = method.options if method.name == "auto" else {"samples": _WARM_UP_SAMPLES} | method.options
    _ = shapematch.match(sheet, sheet, method.name, **options).inverse().vertex_map


@dataclass(frozen=True, eq=False)
class _Disguise:
    """The shape as a method sees it: its vertex i is the file's vertex `order[i]`."""

    shape: Shape
    order: np.ndarray
    checksum: str


@lru_cache(_KEPT)
def _disguised(specimen: Specimen, seed: tuple[int, int] | None, prepared: bool) -> _Disguise:
    shape, order = specimen.shape, np.arange(len(specimen.shape.vertices))
    faces = shape.faces.copy()
    if seed is not None:
        shuffler = np.random.default_rng([*seed, int(digest(specimen.name, specimen.digest), 16)])
        order = shuffler.permutation(order)
        turns = (np.arange(3) + shuffler.integers(3, size=(len(faces), 1))) % 3
        faces = np.take_along_axis(np.argsort(order)[faces[shuffler.permutation(len(faces))]], turns, axis=1)
    shape = Shape(shape.vertices[order], faces, name=shape.name, path=shape.path if seed is None else None)
    return _Disguise(shapematch.prepare(shape) if prepared else shape, order, shape_digest(shape))


def _in_file_order(answer: object, source: _Disguise, target: _Disguise) -> np.ndarray:
    images = checked_map(answer, source.shape, target.shape, "the map", gaps=True)
    vertex_map = np.empty_like(source.order)
    vertex_map[source.order] = np.where(images < 0, -1, target.order[images])
    return vertex_map


def _call_users(job: Job, source: _Disguise, target: _Disguise) -> object:
    # Seeded for each pair, so that a result does not depend on which pairs the process had before.
    seed = int(digest(job.settings.seed, job.goals[0].pair), 16) % 2**32
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    if "torch" in sys.modules:
        sys.modules["torch"].manual_seed(seed)
    try:
        return _function(job.method.name)(source.shape, target.shape, **job.method.options)
    finally:
        if any(shape_digest(side.shape) != side.checksum for side in (source, target)):
            _disguised.cache_clear()


def solve(job: Job) -> tuple[list[np.ndarray], float]:
    """A map for each goal, and the seconds that each took, with any preparing that fell to this job."""
    start, settings, is_ours = time.perf_counter(), job.settings, job.method.kind == "ours"
    # A shape that is paired with itself is shuffled in two ways.
    source, target = (
        _disguised(specimen, (settings.seed, copy) if settings.shuffle else None, is_ours)
        for specimen, copy in ((job.source, 0), (job.target, int(job.source == job.target)))
    )
    if is_ours:
        options: dict[str, Any] = {"seed": settings.seed} | job.method.options
        match = shapematch.match(source.shape, target.shape, job.method.name, **options)
        maps = [_in_file_order(match, source, target)]
        maps += [_in_file_order(match.inverse(), target, source) for _ in job.goals[1:]]
    else:
        maps = [_in_file_order(_call_users(job, source, target), source, target)]
    return maps, (time.perf_counter() - start) / len(maps)


@lru_cache(_KEPT)
def _metric(specimen: Specimen) -> SurfaceMetric:
    return SurfaceMetric(specimen.shape)


def _scored(source: Specimen, target: Specimen, vertex_map: np.ndarray, goal: Goal, protocol: str) -> Score:
    if isinstance(truth := goal.truth, LabelTruth):
        labels = LabelScore.of(truth.carried(vertex_map), truth.source)
        return Score(protocol, int((vertex_map < 0).sum()), None, labels=labels)
    metric = _metric(source) if has_area(source.shape) else None
    return measured(metric, _metric(target), vertex_map, truth, PROTOCOLS[protocol])


def score(job: Job, maps: list[np.ndarray]) -> list[Score]:
    ways = [(job.source, job.target), (job.target, job.source)]
    return [
        _scored(source, target, vertex_map, goal, job.protocol)
        for (source, target), vertex_map, goal in zip(ways, maps, job.goals, strict=False)
    ]
