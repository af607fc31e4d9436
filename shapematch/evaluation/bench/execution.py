"""Plan a benchmark's jobs, and run those that the store lacks."""

from concurrent.futures import Future
from dataclasses import asdict
from functools import partial
from pathlib import Path

from shapematch.arguments import Progress
from shapematch.errors import InputError
from shapematch.evaluation.bench.benchmark import Benchmark
from shapematch.evaluation.bench.jobs import HashedShape, Job, PairOutcome, RunSettings, plan_jobs
from shapematch.evaluation.bench.methods import MethodSpec, read_folder_maps
from shapematch.evaluation.bench.results import Results, Row
from shapematch.evaluation.bench.store import OutcomeStore
from shapematch.evaluation.bench.supervision import check_imports, load_method, run_job
from shapematch.evaluation.reports.writing import REPORT_NAMES
from shapematch.io.manifest import Manifest
from shapematch.io.maps import Hint
from shapematch.io.shapenet_part import is_shapenet_part
from shapematch.workers import TaskFailure, WorkerPool


def _check_run_folder(folder: Path, benchmark: Benchmark) -> Manifest:
    if folder.resolve() in (benchmark.layout.root.resolve(), benchmark.layout.shape_folder.resolve()):
        raise InputError(f"{folder}: is the benchmark itself; choose a new folder for the run")
    manifest = Manifest(folder)
    manifest.check([folder / name for name in REPORT_NAMES], [benchmark.pair_list])
    return manifest


def load_methods(pool: WorkerPool, methods: list[MethodSpec]) -> list[str]:
    """The digest of each one's code. The first is loaded last, so that its worker can go straight on."""
    codes = {}
    for method, code in pool.supervise(partial(load_method, Path.cwd()), methods[::-1]):
        if isinstance(code, TaskFailure):
            raise InputError(f"method {method.label}: cannot be started: {code}")
        codes[method.label] = code
    return [codes[method.label] for method in methods]


def _collect_rows(jobs: list[Job], store: OutcomeStore, benchmark: Benchmark) -> list[Row]:
    rows = {}
    for job in jobs:
        for place, way in enumerate(job.directions):
            found, points = store.outcome(way.key), len(way.truth.source)
            measures = points, found.score, found.failure, found.seconds
            rows[way.pair] = Row(
                job.method.label, way.pair[0], way.pair[1], *measures, place > 0, way.key, found.verdict
            )
    return [rows[pair] for pair in benchmark.truths]


def _list_unused(benchmark: Benchmark, methods: list[MethodSpec]) -> list[str]:
    if is_shapenet_part(benchmark.layout.root):
        return []
    folders = [Path(method.name).absolute() for method in methods if method.kind == "maps"]
    files = benchmark.layout.unused_files([*benchmark.files, *filter(None, [benchmark.pair_list])], folders)
    return [f"{path.parent.name}/{path.name}" for path in files]


def run_jobs(
    pool: WorkerPool,
    benchmark: Benchmark,
    methods: list[MethodSpec],
    loading: Future[list[str]],
    settings: RunSettings,
    hint: Hint,
    output: Path,
    redo: str | None,
    report: Progress,
) -> tuple[Results, OutcomeStore]:
    """`loading` is `load_methods`, under way."""
    given = [read_folder_maps(method, benchmark, hint) if method.kind == "maps" else {} for method in methods]
    shapes = {name: HashedShape.of(shape) for name, shape in benchmark.shapes.items()}
    report("starting (the first run compiles for a minute)", 0.0)
    manifest, codes = _check_run_folder(output, benchmark), loading.result()
    described = {
        "benchmark": str(benchmark.layout.root),
        "pairs": benchmark.origin,
        "protocol": benchmark.protocol.name,
    }
    manifest.save_settings("bench", described | {"methods": [each.label for each in methods]} | asdict(settings))

    store, here = OutcomeStore(manifest), Path.cwd()
    checks = pool.supervise(partial(check_imports, here), [entry for entry in store.imports.items() if entry[1]])
    changed = {key for (key, _), is_same in checks if is_same is not True}
    plans = [
        plan_jobs(benchmark, shapes, method, code, settings, maps)
        for method, code, maps in zip(methods, codes, given, strict=True)
    ]
    left = [[job for job in jobs if redo == "all" or not store.is_done(job, changed, bool(redo))] for jobs in plans]
    total = len(methods) * len(benchmark.truths)
    done = reused = total - sum(len(job.directions) for jobs in left for job in jobs)
    for code, jobs in zip(codes, left, strict=True):
        for job, found in pool.supervise(partial(run_job, here, code), jobs):
            if isinstance(found, TaskFailure):
                found = [PairOutcome(failure=str(found))] * len(job.directions)
            store.add(job, found)
            done += len(job.directions)
            report(f"{job.method.label}: {done:,} of {total:,}", done / total)
    rows = [row for jobs in plans for row in _collect_rows(jobs, store, benchmark)]
    return Results(benchmark, methods, codes, settings, rows, reused, output, _list_unused(benchmark, methods)), store
