"""`shapematch compile`."""

import time

from typer import echo


def run() -> None:
    """Compile every feature's kernels now, on all cores, so that no later run waits for that.

    For container images and clusters. Set NUMBA_CACHE_DIR to choose where they are kept.
    """
    from loky import ProcessPoolExecutor

    from shapematch.cli.workloads import PHASES, run_quietly
    from shapematch.threads import thread_count

    start = time.perf_counter()
    with ProcessPoolExecutor(min(thread_count(), max(map(len, PHASES)))) as pool:
        for phase in PHASES:
            echo(f"compiling {', '.join(workload.__name__ for workload in phase)}")
            list(pool.map(run_quietly, phase))
    echo(f"done in {time.perf_counter() - start:.0f} s")
