"""`run_benchmark`. It imports little, so that a worker process can start while the rest is imported here."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from typing import TYPE_CHECKING

from shapematch.arguments import Progress, as_path, as_progress, require_choice
from shapematch.io.atomic import PathLike
from shapematch.workers import open_pool

if TYPE_CHECKING:
    from shapematch.evaluation.bench.results import Results

REDO = "failed", "all"


def _import_tasks(_: object) -> None:
    import_module("shapematch.evaluation.bench.tasks")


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
) -> "Results":
    """Score each method on a benchmark's pairs and write the reports into `output`. Call it again to resume.

    The arguments are the options of `shapematch bench`; docs/benchmarking.md explains them.
    """
    report, folder, output = as_progress(progress), as_path(folder, "folder"), as_path(output, "output")
    pair_list = None if pairs is None else as_path(pairs, "pairs")
    if redo is not None:
        require_choice(REDO, redo=redo)
    report("waiting for the cluster" if scheduler else "reading the benchmark", 0.0)
    with ThreadPoolExecutor(1) as background, open_pool(workers, scheduler) as pool:
        background.submit(list, pool.map(_import_tasks, [None]))
        from shapematch.evaluation.bench import benchmark, execution, jobs
        from shapematch.evaluation.bench.methods import parse_methods
        from shapematch.evaluation.reports import writing
        from shapematch.io.maps import Hint

        settings, hint = jobs.RunSettings(seed, shuffle, each_way, timeout), Hint(map_direction, map_base)
        chosen = parse_methods(methods)
        loading = background.submit(execution.load_methods, pool, chosen)
        opened = benchmark.open_benchmark(folder, protocol, pair_list, all_pairs, truth_base, split, task)
        results, store = execution.run_jobs(pool, opened, chosen, loading, settings, hint, output, redo, report)
    report("writing the reports", 1.0)
    writing.write_reports(results, store)
    return results
