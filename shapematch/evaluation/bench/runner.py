"""`run_benchmark`: plan the jobs, run those that the store lacks, and write the reports."""

import secrets
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from shapematch.errors import InputError
from shapematch.evaluation.bench.benchmark import Benchmark, open_benchmark
from shapematch.evaluation.bench.crew import Post, attempt, code_digest
from shapematch.evaluation.bench.jobs import Job, Outcome, Settings, Specimen, plan_jobs
from shapematch.evaluation.bench.labelled import open_labelled
from shapematch.evaluation.bench.methods import folder_maps, parse_methods
from shapematch.evaluation.bench.pools import cluster_pool, local_pool
from shapematch.evaluation.bench.results import Results, Row
from shapematch.evaluation.bench.store import STORE_NAME, Store, open_store
from shapematch.evaluation.reports import REPORT_NAMES, write_reports
from shapematch.io.atomic import PathLike, check_outputs
from shapematch.io.maps import Hint
from shapematch.io.shapenet_part import is_shapenet_part
from shapematch.transport.options import require_choice

LONGEST_TIMEOUT = 1e6
TASKS = "geodesic", "labels"
REDO = "failed", "all"
_LOST = Outcome(failure="crashed: each cluster worker that ran it died")


def _check_options(settings: Settings, workers: int | None, scheduler: str | None, redo: str | None) -> None:
    for is_wrong, message in (
        (
            not 0 < settings.timeout <= LONGEST_TIMEOUT,
            f"timeout: give more than 0 seconds, up to {LONGEST_TIMEOUT:.0f}",
        ),
        (settings.seed < 0, "seed: is negative; give a whole number from 0 up"),
        (workers is not None and workers < 1, "workers: give at least 1"),
        (workers and scheduler, "workers: a cluster brings its own; leave it out with a scheduler"),
        (redo not in (None, *REDO), f"redo: {redo!r} is not a choice; give {' or '.join(REDO)}"),
    ):
        if is_wrong:
            raise InputError(message)


def _opened(
    folder: Path, task: str | None, protocol: str | None, pairs: Path | None, all_pairs: bool, truth_base: int | None
) -> Benchmark:
    task = task or ("labels" if is_shapenet_part(folder) else "geodesic")
    require_choice("task", task, TASKS)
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
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{folder}: cannot be made a folder ({error.strerror}); choose another") from error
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
    progress: Callable[[str, float], None] | None = None,
) -> Results:
    """Score each method on a benchmark's pairs and write the reports into `output`. Call it again to resume.

    The arguments are the options of `shapematch bench`; docs/benchmarking.md explains them.
    """
    report, settings = progress or (lambda stage, done: None), Settings(seed, shuffle, each_way, float(timeout))
    _check_options(settings, workers, scheduler, redo)
    chosen = parse_methods([methods] if isinstance(methods, str) else methods)
    hint, output = Hint(map_direction, map_base), Path(output)
    report("reading the benchmark", 0.0)
    benchmark = _opened(Path(folder), task, protocol, Path(pairs) if pairs else None, all_pairs, truth_base)
    given = [folder_maps(method, benchmark, hint) if method.kind == "maps" else {} for method in chosen]
    specimens = {name: Specimen.of(shape) for name, shape in benchmark.shapes.items()}
    _make_run_folder(output, benchmark)

    run, rows, total = secrets.token_hex(8), [], len(chosen) * len(benchmark.truths)
    posts = [Post(run, str(Path.cwd()), method) for method in chosen]
    report("waiting for the cluster" if scheduler else "starting (the first run compiles for a minute)", 0.0)
    with open_store(output) as store:
        with cluster_pool(run, scheduler) if scheduler else local_pool(run, workers) as pool:
            digests = {post.method.label: future.result() for post, future in pool.finished(code_digest, posts)}
            codes = [digests[method.label] for method in chosen]
            plans = [
                plan_jobs(benchmark, specimens, method, code, settings, maps)
                for method, code, maps in zip(chosen, codes, given, strict=True)
            ]
            left = [[job for job in jobs if not _is_done(job, store, redo)] for jobs in plans]
            done = reused = total - sum(len(job.goals) for jobs in left for job in jobs)
            for post, code, jobs, to_do in zip(posts, codes, plans, left, strict=True):
                for job, future in pool.finished(partial(attempt, post, code), to_do):
                    is_lost = isinstance(future.exception(), pool.lost)
                    store.add(job, [_LOST] * len(job.goals) if is_lost else future.result())
                    done += len(job.goals)
                    report(f"{post.method.label}: {done:,} of {total:,}", done / total)
                rows += _rows(jobs, store, benchmark)
        report("writing the reports", 1.0)
        results = Results(benchmark, chosen, codes, settings, rows, reused, output)
        write_reports(results, store)
    return results
