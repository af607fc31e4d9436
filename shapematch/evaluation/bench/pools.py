"""Where jobs run: on this machine's threads or a Dask cluster's. Either way each thread minds one child process."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Executor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import TypeVar

from shapematch.errors import InputError
from shapematch.evaluation.bench.crew import dismiss

Item = TypeVar("Item")
Result = TypeVar("Result")

CONNECT_SECONDS, WORKER_SECONDS = 15, 600


@dataclass(frozen=True)
class Pool:
    executor: Executor
    slots: Callable[[], int]  # a cluster may grow or shrink
    lost: tuple[type[Exception], ...] = ()  # raised for an item that took down every worker that it ran on

    def finished(
        self, function: Callable[[Item], Result], items: Iterable[Item]
    ) -> Iterator[tuple[Item, Future[Result]]]:
        """In the order of finishing. Few are sent ahead, since each carries its shapes."""
        waiting, running = iter(items), dict[Future[Result], Item]()
        while True:
            for item in islice(waiting, max(2 * self.slots() - len(running), not running)):
                # Inside a partial, Dask does not take the item apart.
                running[self.executor.submit(partial(function, item))] = item
            if not running:
                return
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                yield running.pop(future), future


@contextmanager
def local_pool(run: str, workers: int | None) -> Iterator[Pool]:
    count = workers or (len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)
    with ThreadPoolExecutor(count) as executor:
        try:
            yield Pool(executor, lambda: count)
        finally:
            dismiss(run)


@contextmanager
def cluster_pool(run: str, address: str) -> Iterator[Pool]:
    try:
        from distributed import Client, KilledWorker
    except ImportError as error:
        raise InputError('--scheduler: needs Dask; run pip install ".[cluster]" in a clone of shapematch') from error
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"{address}: no Dask scheduler answers there; check the address and the port") from error
    with client:
        try:
            client.wait_for_workers(1, WORKER_SECONDS)
            yield Pool(client.get_executor(pure=False), lambda: sum(client.nthreads().values()), (KilledWorker,))
        except TimeoutError as error:
            raise InputError(f"{address}: the cluster has no workers; start some, then run again") from error
        except (CancelledError, OSError, KilledWorker) as error:
            raise InputError(f"{address}: the cluster failed ({type(error).__name__}); run again to resume") from error
        finally:
            with suppress(OSError, RuntimeError):
                if client.status == "running":
                    client.run(dismiss, run, on_error="ignore")
