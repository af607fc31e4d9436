"""`run_benchmark`: plan the jobs, run those that the store lacks, and write the reports."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from shapematch.arguments import (
    Progress,
    as_path,
    as_progress,
    require_choice,
    require_flag,
)
from shapematch.errors import InputError
from shapematch.evaluation.bench.benchmark import Benchmark, open_benchmark
from shapematch.evaluation.bench.jobs import Job, Outcome, Settings, Specimen, plan_jobs
from shapematch.evaluation.bench.labelled import open_labelled
from shapematch.evaluation.bench.methods import folder_maps, parse_methods
from shapematch.evaluation.bench.results import Results, Row
from shapematch.evaluation.bench.store import STORE_NAME, Store, open_store
from shapematch.evaluation.bench.supervision import check_method, run_job
from shapematch.evaluation.reports import REPORT_NAMES, write_reports
from shapematch.io.atomic import PathLike, check_outputs, make_folder
from shapematch.io.maps import Hint
from shapematch.io.shapenet_part import is_shapenet_part
from shapematch.workers import TaskFailure, check_pool_options, open_pool

TASKS = "geodesic", "labels"
REDO = "failed", "all"


def _opened(
    folder: Path, task: str | None, protocol: str | None, pairs: Path | None, all_pairs: bool, truth_base: int | None
) -> Benchmark:
    if task is None:
        task = "labels" if is_shapenet_part(folder) else "geodesic"
    require_choice(TASKS, task=task)
    require_flag(all_pairs=all_pairs)
    if pairs and all_pairs:
        raise InputError("--pairs: cannot be used with --all-pairs; choose one")
    if task == "geodesic":
        return open_benchmark(folder, protocol, pairs, all_pairs, Hint(base=truth_base).base)
    if protocol or truth_base is not None:
        raise InputError("--protocol and --truth-base: are for geodesic errors; leave them out to score part labels")
    return open_labelled(folder, pairs, all_pairs)


def _make_run_folder(folder: Path, benchmark: Benchmark) -> None:
    """Only an earlier run's files are ever replaced."""
    if folder.resolve() in (benchmark.layout.root.resolve(), benchmark.layout.shape_folder.resolve()):
        raise InputError(f"{folder}: is the benchmark itself; choose a new folder for the run")
    make_folder(folder)
    if not (folder / STORE_NAME).exists() and (taken := [name for name in REPORT_NAMES if (folder / name).exists()]):
        raise InputError(
            f"{folder / taken[0]}: is not from an earlier run and would be replaced; choose another folder"
        )
    check_outputs([folder / name for name in REPORT_NAMES], [benchmark.pair_list])


def _is_done(job: Job, store: Store, redo: str | None) -> bool:
    outcomes = None if redo == "all" else store.outcomes(job)
    return outcomes is not None and not (redo and outcomes[0].failure)


def _rows(jobs: list[Job], store: Store, benchmark: Benchmark) -> list[Row]:
    rows = {
        goal.pair: Row(
            job.method.label, *goal.pair, len(goal.truth.source), it.score, it.failure, it.seconds, way > 0, goal.key
        )
        for job in jobs
        for way, (goal, it) in enumerate(zip(job.goals, store.outcomes(job) or (), strict=True))
    }
    return [rows[pair] for pair in benchmark.truths]


def run_benchmark(
    folder: PathLike,
    output: PathLike,
    methods: Sequence[str] = ("auto",),
    *,
    task: str | None = None,
    protocol: str | None = None,
    pairs: PathLike | None = None,
    all_pairs: bool = False,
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
    report, settings = as_progress(progress), Settings(seed, shuffle, each_way, timeout)
    check_pool_options(workers, scheduler)
    if redo is not None:
        require_choice(REDO, redo=redo)
    chosen, hint, output = parse_methods(methods), Hint(map_direction, map_base), as_path(output, "output")
    report("reading the benchmark", 0.0)
    pair_list = None if pairs is None else as_path(pairs, "pairs")
    benchmark = _opened(as_path(folder, "folder"), task, protocol, pair_list, all_pairs, truth_base)
    given = [folder_maps(method, benchmark, hint) if method.kind == "maps" else {} for method in chosen]
    specimens = {name: Specimen.of(shape) for name, shape in benchmark.shapes.items()}
    _make_run_folder(output, benchmark)

    here, rows, total = str(Path.cwd()), [], len(chosen) * len(benchmark.truths)
    report("waiting for the cluster" if scheduler else "starting (the first run compiles for a minute)", 0.0)
    with open_store(output) as store:
        with open_pool(workers, scheduler) as pool:
            digests = {method.label: str(code) for method, code in pool.supervise(partial(check_method, here), chosen)}
            codes = [digests[method.label] for method in chosen]
            plans = [
                plan_jobs(benchmark, specimens, method, code, settings, maps)
                for method, code, maps in zip(chosen, codes, given, strict=True)
            ]
            left = [[job for job in jobs if not _is_done(job, store, redo)] for jobs in plans]
            done = reused = total - sum(len(job.goals) for jobs in left for job in jobs)
            for code, jobs, to_do in zip(codes, plans, left, strict=True):
                for job, found in pool.supervise(partial(run_job, here, code), to_do):
                    is_failed = isinstance(found, TaskFailure)
                    store.add(job, [Outcome(failure=str(found))] * len(job.goals) if is_failed else found)
                    done += len(job.goals)
                    report(f"{job.method.label}: {done:,} of {total:,}", done / total)
                rows += _rows(jobs, store, benchmark)
        report("writing the reports", 1.0)
        results = Results(benchmark, chosen, codes, settings, rows, reused, output)
        write_reports(results, store)
    return results
