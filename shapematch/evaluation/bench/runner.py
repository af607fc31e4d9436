"""`run_benchmark`: plan the jobs, run those that the store lacks, and write the reports."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from functools import partial
from pathlib import Path

from shapematch.arguments import Progress, as_path, as_progress, require_choice
from shapematch.errors import InputError
from shapematch.evaluation.bench.benchmark import Benchmark, open_benchmark
from shapematch.evaluation.bench.jobs import HashedShape, Job, PairOutcome, RunSettings, plan_jobs
from shapematch.evaluation.bench.methods import MethodSpec, parse_methods, read_folder_maps
from shapematch.evaluation.bench.results import Results, Row
from shapematch.evaluation.bench.store import OutcomeStore
from shapematch.evaluation.bench.supervision import check_imports, load_method, run_job
from shapematch.evaluation.reports.writing import REPORT_NAMES, write_reports
from shapematch.io.atomic import PathLike
from shapematch.io.manifest import Manifest
from shapematch.io.maps import Hint
from shapematch.io.shapenet_part import is_shapenet_part
from shapematch.workers import TaskFailure, WorkerPool, check_pool_options, open_pool

REDO = "failed", "all"


def _check_run_folder(folder: Path, benchmark: Benchmark) -> Manifest:
    if folder.resolve() in (benchmark.layout.root.resolve(), benchmark.layout.shape_folder.resolve()):
        raise InputError(f"{folder}: is the benchmark itself; choose a new folder for the run")
    manifest = Manifest(folder)
    manifest.check([folder / name for name in REPORT_NAMES], [benchmark.pair_list])
    return manifest


def _load_methods(pool: WorkerPool, methods: list[MethodSpec]) -> list[str]:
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
            measures = found.score, found.failure, found.seconds
            rows[way.pair] = Row(job.method.label, *way.pair, points, *measures, place > 0, way.key, found.verdict)
    return [rows[pair] for pair in benchmark.truths]


def _list_unused(benchmark: Benchmark, methods: list[MethodSpec]) -> list[str]:
    if is_shapenet_part(benchmark.layout.root):
        return []
    folders = [Path(method.name).absolute() for method in methods if method.kind == "maps"]
    files = benchmark.layout.unused_files([*benchmark.files, *filter(None, [benchmark.pair_list])], folders)
    return [f"{path.parent.name}/{path.name}" for path in files]


def run_benchmark(
    folder: PathLike,
    output: PathLike,
    methods: Sequence[str] = ("auto",),
    *,
    task: str | None = None,
    protocol: str | None = None,
    pairs: PathLike | None = None,
    all_pairs: bool = False,
    split: str | None = None,
    shuffle: bool = True,
    each_way: bool = False,
    seed: int = 0,
    timeout: float = 600.0,
    workers: int | None = None,
    scheduler: str | None = None,
    redo: str | None = None,
    map_base: int | None = None,
    map_direction: str | None = None,
    truth_base: int | None = None,
    progress: Progress | None = None,
) -> Results:
    """Score each method on a benchmark's pairs and write the reports into `output`. Call it again to resume.

    The arguments are the options of `shapematch bench`; docs/benchmarking.md explains them.
    """
    report, settings = as_progress(progress), RunSettings(seed, shuffle, each_way, timeout)
    check_pool_options(workers, scheduler)
    if redo is not None:
        require_choice(REDO, redo=redo)
    chosen, hint, output = parse_methods(methods), Hint(map_direction, map_base), as_path(output, "output")
    folder, pair_list = as_path(folder, "folder"), None if pairs is None else as_path(pairs, "pairs")
    report("waiting for the cluster" if scheduler else "reading the benchmark", 0.0)
    with ThreadPoolExecutor(1) as background, open_pool(workers, scheduler) as pool:
        loading = background.submit(_load_methods, pool, chosen)
        benchmark = open_benchmark(folder, protocol, pair_list, all_pairs, truth_base, split, task)
        given = [read_folder_maps(method, benchmark, hint) if method.kind == "maps" else {} for method in chosen]
        shapes = {name: HashedShape.of(shape) for name, shape in benchmark.shapes.items()}
        report("starting (the first run compiles for a minute)", 0.0)
        manifest, codes = _check_run_folder(output, benchmark), loading.result()
        described = {"benchmark": str(folder), "pairs": benchmark.origin, "protocol": benchmark.protocol.name}
        manifest.save_settings("bench", described | {"methods": [each.label for each in chosen]} | asdict(settings))

        store, here = OutcomeStore(manifest), Path.cwd()
        checks = pool.supervise(partial(check_imports, here), [entry for entry in store.imports.items() if entry[1]])
        changed = {key for (key, _), is_same in checks if is_same is not True}
        plans = [
            plan_jobs(benchmark, shapes, method, code, settings, maps)
            for method, code, maps in zip(chosen, codes, given, strict=True)
        ]
        left = [[job for job in jobs if redo == "all" or not store.is_done(job, changed, bool(redo))] for jobs in plans]
        total = len(chosen) * len(benchmark.truths)
        done = reused = total - sum(len(job.directions) for jobs in left for job in jobs)
        for code, jobs in zip(codes, left, strict=True):
            for job, found in pool.supervise(partial(run_job, here, code), jobs):
                if isinstance(found, TaskFailure):
                    found = [PairOutcome(failure=str(found))] * len(job.directions)
                store.add(job, found)
                done += len(job.directions)
                report(f"{job.method.label}: {done:,} of {total:,}", done / total)
    report("writing the reports", 1.0)
    rows = [row for jobs in plans for row in _collect_rows(jobs, store, benchmark)]
    results = Results(benchmark, chosen, codes, settings, rows, reused, output, _list_unused(benchmark, chosen))
    write_reports(results, store, manifest)
    return results
