"""Run tasks in worker processes, on this machine's cores or on a Dask cluster.

Each thread, ours or a Dask worker's, supervises one single-process loky executor. loky breaks a whole executor when a
process dies, so one executor for each process is what keeps a crash or a timeout to one task.
"""

import faulthandler
import multiprocessing
import os
import secrets
import signal
import sys
import threading
import time
import traceback
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Executor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from multiprocessing import resource_tracker
from pathlib import Path
from typing import Any, TypeVar

import loky
import psutil

from shapematch.arguments import require_count, require_instance
from shapematch.errors import InputError
from shapematch.threads import MOST_THREADS, thread_count

Item = TypeVar("Item")
Result = TypeVar("Result")

MOST_WORKERS = 1024
CONNECT_SECONDS, FIRST_WORKER_SECONDS = 15, 600
_LONGEST_MESSAGE = 400
_ENVIRONMENT = {
    **{f"{library}_NUM_THREADS": "1" for library in ("OMP", "MKL", "OPENBLAS", "NUMBA")},
    "VECLIB_MAXIMUM_THREADS": "1",
    "PYTHONHASHSEED": "0",
    "PYTHONSAFEPATH": "1",  # or a user's random.py would be imported in place of Python's
    "PYTHONFAULTHANDLER": "",  # a crash is reported in one line
    "LOKY_MAX_MEMORY_LEAK_SIZE": str(10**15),  # tasks cache shapes, which loky would take for a leak
}


class TaskFailure(Exception):
    """Why a task gave no result, in one line: it raised, crashed or timed out."""


class WorkerKilled(TaskFailure):
    """Killed from outside, as when memory runs out. The task is tried once more."""


def _describe(error: BaseException) -> str:
    """An InputError's message; for any other error, also its type and the line that raised it."""
    text = str(error)
    if not isinstance(error, InputError):
        stack = traceback.extract_tb(error.__traceback__)
        frames = [frame for frame in stack if frame.filename != __file__ and Path(frame.filename).is_file()]
        has_place = frames and not isinstance(error, ImportError | SyntaxError)
        place = f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno})" if has_place else ""
        text = f"{type(error).__name__}: {text[:_LONGEST_MESSAGE]}{place}"
    return " ".join(text.split())


def _kill_tree(pid: int) -> None:
    """Kill a worker process and any programs that it started."""
    with suppress(OSError, psutil.Error):
        if sys.platform != "win32":
            os.killpg(pid, signal.SIGKILL)
        else:
            for process in [*psutil.Process(pid).children(recursive=True), psutil.Process(pid)]:
                process.kill()


def _exit_with_parent(parent: int) -> None:
    with suppress(psutil.Error):
        process = psutil.Process(parent)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.2)
    _kill_tree(os.getpid())


def _start_process(parent: int) -> None:
    """Leave Ctrl-C, standard input and standard output to the parent, and never outlive it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform != "win32":
        os.setsid()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    del os.environ["PYTHONSAFEPATH"]
    threading.Thread(target=_exit_with_parent, args=(parent,), daemon=True).start()


def _call_in_process(task: Callable[[], Result], timeout: float | None) -> Result:
    if timeout:  # ends an orphan that hangs while it holds the GIL, which no Python thread could
        faulthandler.dump_traceback_later(timeout + 10, exit=True)
    try:
        return task()
    except (Exception, SystemExit) as error:
        raise TaskFailure(_describe(error)) from None
    finally:
        faulthandler.cancel_dump_traceback_later()


def _digest_package() -> str:
    from shapematch.io.digest import code_digest  # and with it NumPy, which a new process need not wait for

    return code_digest()


class Worker:
    """One process, started on the first call and again after each crash or timeout."""

    def __init__(self, client_code: str | None) -> None:
        self.state: Any = None  # what the caller has set up in this process; None in a new one
        self._client_code = client_code
        self._executor: Any = None
        self._process: Any = None
        self._is_cancelled = False

    def call(self, function: Callable[..., Result], *arguments: Any, timeout: float | None = None) -> Result:
        """`function(*arguments)` in the process. Raises TaskFailure."""
        try:
            if not self._executor:
                self._start()
            if self._is_cancelled:
                raise CancelledError
            return self._executor.submit(_call_in_process, partial(function, *arguments), timeout).result(timeout)
        except TimeoutError:
            self.stop()
            raise TaskFailure(f"timed out after {timeout:g} s") from None
        except loky.BrokenProcessPool:
            status = self.stop()
        if status >= 0:
            raise TaskFailure(f"crashed: exit status {status}")
        kind = WorkerKilled if signal.Signals(-status).name in ("SIGKILL", "SIGTERM") else TaskFailure
        raise kind(f"crashed: {signal.strsignal(-status)}")

    def _start(self) -> None:
        # Dask's workers are daemons, which multiprocessing denies children lest they be orphaned. Ours never are.
        multiprocessing.current_process().daemon = False
        self._executor = loky.ProcessPoolExecutor(
            1, initializer=_start_process, initargs=(os.getpid(),), env=_ENVIRONMENT
        )
        if sys.platform != "win32":
            # The process inherits this thread's mask, which keeps Ctrl-C from it while it starts.
            resource_tracker.ensure_running()  # first, as starting it clears the mask
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        pid = self._executor.submit(os.getpid).result()
        self._process = next((child for child in multiprocessing.active_children() if child.pid == pid), None)
        if self._client_code and self._executor.submit(_digest_package).result() != self._client_code:
            self.stop()
            raise InputError("the cluster's shapematch differs from this machine's; install the same one on both")

    def cancel(self) -> None:
        """From another thread: end the running call, and refuse any more."""
        self._is_cancelled = True
        if process := self._process:
            _kill_tree(process.pid)

    def stop(self) -> int:
        """End the process, and return its exit status."""
        executor, process = self._executor, self._process
        self._executor = self._process = self.state = None
        if executor:
            # loky does not wait for the thread that frees its semaphores, and warns of a leak if we exit first.
            feeder = getattr(getattr(executor, "_call_queue", None), "_thread", None)
            executor.shutdown(kill_workers=True)
            if feeder:
                feeder.join(1)
        if process:
            _kill_tree(process.pid)
        return process.exitcode or 0 if process else 1


# By pool, in the process whose threads supervise them: ours, or a Dask worker.
_lock = threading.Lock()
_idle: dict[str, list[Worker]] = defaultdict(list)
_busy: dict[Worker, str] = {}
_closed: set[str] = set()


def _supervise(
    pool: str, client_code: str | None, routine: Callable[[Worker, Item], Result], item: Item
) -> Result | TaskFailure:
    with _lock:
        if pool in _closed:
            raise CancelledError
        worker = _idle[pool].pop() if _idle[pool] else Worker(client_code)
        _busy[worker] = pool
    try:
        with suppress(WorkerKilled):
            return routine(worker, item)
        return routine(worker, item)
    except TaskFailure as failure:
        return TaskFailure(str(failure))  # without the traceback, which holds the item
    finally:
        with _lock:
            del _busy[worker]
            if pool in _closed:
                worker.stop()
            else:
                _idle[pool].append(worker)


def _close(pool: str) -> None:
    with _lock:
        _closed.add(pool)
        for worker in _idle.pop(pool, []):
            worker.stop()
        for worker in [worker for worker, owner in _busy.items() if owner == pool]:
            worker.cancel()


def _record_warnings(function: Callable[[Item], Result], item: Item) -> tuple[Result, list[str]]:
    with warnings.catch_warnings(record=True) as caught:
        return function(item), [str(warning.message) for warning in caught]


def _call_once(function: Callable[[Item], Any], timeout: float | None, worker: Worker, item: Item) -> Any:
    return worker.call(_record_warnings, function, item, timeout=timeout)


@dataclass(frozen=True)
class WorkerPool:
    """Made by `open_pool`. Functions, items and results must pickle; a process keeps its caches between tasks."""

    name: str
    threads: Executor
    size: Callable[[], int]  # a cluster may grow or shrink
    client_code: str | None = None  # the digest that a cluster's copy of the package must have
    lost: tuple[type[Exception], ...] = ()  # raised for an item that took down every Dask worker that it ran on

    def map(
        self, function: Callable[[Item], Result], items: Iterable[Item], timeout: float | None = None
    ) -> Iterator[tuple[Item, Result | TaskFailure]]:
        """Each item with `function(item)`, or with why that failed, in the order of finishing."""
        for item, reply in self.supervise(partial(_call_once, function, timeout), items):
            result, messages = (reply, []) if isinstance(reply, TaskFailure) else reply
            for message in messages:
                warnings.warn(message, stacklevel=2)
            yield item, result

    def supervise(
        self, routine: Callable[[Worker, Item], Result], items: Iterable[Item]
    ) -> Iterator[tuple[Item, Result | TaskFailure]]:
        """As `map`, for tasks of several calls: `routine(worker, item)` makes them, each with its own time limit.

        Items are taken only a little ahead of the workers, so a generator of large ones keeps memory flat.
        """
        waiting, running = iter(items), dict[Future[Any], Item]()
        while True:
            for item in islice(waiting, max(2 * self.size() - len(running), not running)):
                # Inside a partial, Dask does not take the item apart.
                running[self.threads.submit(partial(_supervise, self.name, self.client_code, routine, item))] = item
            if not running:
                return
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                is_lost = isinstance(future.exception(), self.lost)
                failure = TaskFailure("crashed: each cluster worker that ran it died")
                yield running.pop(future), failure if is_lost else future.result()


def check_pool_options(workers: int | None, scheduler: str | None) -> None:
    require_instance(str | None, "the address of a Dask scheduler", scheduler=scheduler)
    if workers is not None:
        require_count(1, MOST_WORKERS, workers=workers)
        if scheduler:
            raise InputError("workers: a cluster brings its own; leave it out with a scheduler")


def worker_count() -> int:
    """One for each core that this process may use, or fewer if OMP_NUM_THREADS says so."""
    return min(loky.cpu_count(), thread_count() if thread_count() < MOST_THREADS else MOST_WORKERS)


@contextmanager
def open_pool(workers: int | None = None, scheduler: str | None = None) -> Iterator[WorkerPool]:
    """Single-threaded local processes, or those of the Dask cluster at `scheduler`. All end with the block."""
    check_pool_options(workers, scheduler)
    name = secrets.token_hex(8)
    if scheduler:
        yield from _cluster_pool(name, scheduler)
        return
    count = workers or worker_count()
    with ThreadPoolExecutor(count) as threads:
        try:
            yield WorkerPool(name, threads, lambda: count)
        finally:
            _close(name)


def _cluster_pool(name: str, address: str) -> Iterator[WorkerPool]:
    try:
        from distributed import Client, KilledWorker
        from distributed.comm import CommClosedError
    except ImportError as error:
        raise InputError('--scheduler: needs Dask; run pip install ".[cluster]" in a clone of shapematch') from error
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"{address}: no Dask scheduler answers there; check the address and the port") from error
    with client:
        try:
            client.wait_for_workers(1, FIRST_WORKER_SECONDS)
            threads = client.get_executor(pure=False)
            yield WorkerPool(name, threads, lambda: sum(client.nthreads().values()), _digest_package(), (KilledWorker,))
        except TimeoutError as error:
            raise InputError(f"{address}: the cluster has no workers; start some, then run again") from error
        except (CancelledError, CommClosedError, ConnectionError) as error:
            raise InputError(f"{address}: the cluster failed ({type(error).__name__}); run again to resume") from error
        finally:
            with suppress(OSError, RuntimeError):
                if client.status == "running":
                    client.run(_close, name, on_error="ignore")
